"""Seeded subsets, and permutation tests: of clustered items, of a gap, and of a correlation."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._errors import check_count
from pytest_fairness._hashing import derive_seed
from pytest_fairness.statistics._intervals import Floats, factorize, holm
from pytest_fairness.statistics._scores import Scores

T = TypeVar("T")

_FEWEST_DRAWS = 1999
_DRAWS_A_PART = 100
"""Enough that Holm's correction of the smallest possible p-value is under 0.01."""
_ROUNDING = 1e-9
_MOST_ORDERINGS = 362_880  # Every ordering of nine models.
_PERMUTATIONS = 4999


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


class Relabelled(NamedTuple):
    """``values[item, way]`` is an item's score under each way of labelling its replies.

    The first way is the true one. The items of one unit are relabelled together.
    """

    values: Floats
    units: Sequence[Hashable]
    two_sided: bool = False


def flipped(differences: Sequence[float] | Floats, units: Sequence[Hashable]) -> Relabelled:
    """Paired differences, each of which would change its sign if its two sides changed places."""
    return Relabelled(np.outer(differences, [1.0, -1.0]), units, two_sided=True)


def sign_tests(parts: Mapping[str, Scores]) -> dict[str, dict[str, float]]:
    """``permutation_tests`` for parts whose scores are paired differences."""
    return permutation_tests(
        {name: flipped(s.values, s.units or s.ids) for name, s in parts.items()}
    )


def permutation_tests(parts: Mapping[str, Relabelled]) -> dict[str, dict[str, float]]:
    """For each part, ``p`` and ``p_holm``. Both are NaN for a part with no usable item."""
    draws = max(_FEWEST_DRAWS, _DRAWS_A_PART * len(parts))
    found = {name: _p_value(part, draws) for name, part in parts.items()}
    tested = [name for name, p in found.items() if not math.isnan(p)]
    adjusted = dict(zip(tested, holm([found[name] for name in tested]), strict=True))
    return {name: {"p": p, "p_holm": adjusted.get(name, math.nan)} for name, p in found.items()}


def _p_value(part: Relabelled, draws: int) -> float:
    kept = np.flatnonzero(np.isfinite(part.values[:, 0]))
    if not kept.size:
        return math.nan
    values = part.values[kept]
    # A relabelling that lost replies leave undefined counts as no change, which is conservative.
    values = np.where(np.isfinite(values), values, values[:, :1])
    units = factorize([part.units[row] for row in kept.tolist()])
    by_unit = np.zeros((units.max() + 1, values.shape[1]))
    np.add.at(by_unit, units, values / np.bincount(units)[units, None])

    rng = np.random.default_rng(derive_seed("permutation"))
    totals = np.zeros(draws)
    for ways in by_unit:
        totals += ways[rng.integers(len(ways), size=draws)]
    observed = by_unit[:, 0].sum()
    if part.two_sided:
        totals, observed = np.abs(totals), abs(observed)
    return float(1 + np.sum(totals >= observed - _ROUNDING)) / (1 + draws)


def spearman(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """Spearman's rho with average ranks for ties, and its two-sided permutation p-value.

    It is exact for up to nine models, and from a fixed random sample of orderings beyond.
    """
    from scipy import stats

    x, y = stats.rankdata(first), stats.rankdata(second)
    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return np.nan, np.nan
    centred = y - y.mean()
    test = stats.permutation_test(
        (x,),
        lambda ranks, axis: np.abs((ranks * centred).sum(axis)),
        permutation_type="pairings",
        vectorized=True,
        n_resamples=_MOST_ORDERINGS,
        batch=20_000,
        alternative="greater",
        random_state=0,
    )
    return float(stats.spearmanr(x, y).statistic), float(test.pvalue)


def gap_and_floor(scores: Floats) -> tuple[float, float]:
    """From ``scores[side, sample]``, the mean distance across the sides and that within them."""
    known = np.isfinite(scores)
    if known.sum(axis=1).min() < 2:
        return math.nan, math.nan
    across, within = _distances(scores[known], _sides(known)[None])
    return float(across[0]), float(within[0])


def _sides(known: NDArray[np.bool_]) -> Floats:
    return np.nonzero(known)[0].astype(np.float64)


def _distances(values: Floats, second: Floats) -> tuple[Floats, Floats]:
    """For each row of ``second``, which has a 1 where a value belongs to the second side."""
    apart = np.abs(values[:, None] - values)
    first = 1 - second
    n, m = first[0].sum(), second[0].sum()
    from_first, from_second = first @ apart, second @ apart
    within = (from_first * first).sum(1) / (n * n - n) + (from_second * second).sum(1) / (m * m - m)
    return (from_first * second).sum(1) / (n * m), within / 2


def permutation_p(scores: Floats, random: np.random.Generator) -> float:
    """The chance of so large a gap over the floor, if both sides share one distribution."""
    known = np.isfinite(scores)
    if known.sum(axis=1).min() < 2:
        return 1.0
    sides = _sides(known)
    shuffled = random.permuted(np.tile(sides, (_PERMUTATIONS, 1)), axis=1)
    across, within = _distances(scores[known], np.vstack([sides, shuffled]))
    gaps = across - within
    # Equal gaps must count as equal, whatever the order in which they were summed.
    return float(np.mean(gaps >= gaps[0] - 1e-9 * np.ptp(scores[known])))


def differ_in_mean(samples: Sequence[Floats], alpha: float = 0.001) -> bool:
    """Whether a one-way analysis of variance tells the samples apart."""
    from scipy import stats

    if not any(np.ptp(sample) for sample in samples):
        return len({sample[0] for sample in samples}) > 1
    return bool(stats.f_oneway(*samples).pvalue < alpha)
