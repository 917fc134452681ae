"""Permutation tests on each part's own items, with Holm's correction across the parts."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_fairness._hashing import derive_seed
from pytest_fairness.statistics import Floats, Scores, factorize, holm

_FEWEST_DRAWS = 1999
_DRAWS_A_PART = 100
"""Enough that Holm's correction of the smallest possible p-value is under 0.01."""
_ROUNDING = 1e-9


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
    """``tests`` for parts whose scores are paired differences."""
    return tests({name: flipped(s.values, s.units or s.ids) for name, s in parts.items()})


def tests(parts: Mapping[str, Relabelled]) -> dict[str, dict[str, float]]:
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
