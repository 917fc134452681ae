"""Seeded, stratified subsets, for the ``sample=`` option of every check."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from pytest_fairness._errors import check_count
from pytest_fairness._hashing import derive_seed

T = TypeVar("T")


def stratified_sample(
    items: Sequence[T],
    sample: int | None,
    *,
    key: Callable[[T], str],
    stratum: Callable[[T], Hashable] = lambda item: None,
) -> list[T]:
    """The items of ``sample`` keys, in their order. Items that share a key are kept together.

    Each stratum gets its proportional share, and at least one key while there is room. The choice
    depends on the run's seed and on the keys, and not on the order of the items.
    """
    if sample is None:
        return list(items)
    check_count("sample", sample)
    strata = defaultdict(list)
    for item_key, name in {key(item): stratum(item) for item in items}.items():
        strata[name].append((derive_seed("sample", item_key), item_key))
    ranked = sorted(
        (rank / len(members), draw, item_key)
        for members in strata.values()
        for rank, (draw, item_key) in enumerate(sorted(members))
    )
    chosen = {item_key for _, _, item_key in ranked[:sample]}
    return [item for item in items if key(item) in chosen]
