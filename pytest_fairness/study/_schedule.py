"""Which cases a study asks in each round. It depends on the seed and on earlier rounds alone."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_fairness._hashing import derive_seed
from pytest_fairness.statistics import REACH, Codes, Floats, mean_of
from pytest_fairness.study._trials import Layout, Trials

FEWEST_TRIALS = 8
_MOST_TRIALS = 32
_REQUESTS_A_ROUND = 96
_GROWTH = 6
"""A round adds a sixth of the trials so far, so that a long study needs few looks."""
_TILTS = (0.5, 0.75)
_WORTH_TILTING = 1.2
_WORTH_AIMING = 0.6


class Round(NamedTuple):
    cases: Codes
    tilt: Floats | None = None
    """Each case's weight, if some were likelier to be drawn than others."""
    is_repeat: bool = False
    aims: Sequence[str] = ()
    """For each case, the slice that it was drawn from, if the round is for some slices alone."""


class Schedule:
    """Goes through the cases in a random order, lap after lap."""

    def __init__(self, layout: Layout, order: Codes, first: int) -> None:
        self._layout, self._order, self._first = layout, order, first
        self._position, self._aimed = 0, Counter[str]()

    @staticmethod
    def order_of(layout: Layout) -> Codes:
        """By each case's own id, so that a change to some cases keeps the order of the others."""
        if layout.slots > 1:
            return np.arange(len(layout.ids))
        return np.argsort([derive_seed("order", case) for case in layout.ids])

    @staticmethod
    def first_size(layout: Layout) -> int:
        """How many trials the first round has. With few cases, it is whole laps."""
        size = min(max(_REQUESTS_A_ROUND // len(layout.groups), FEWEST_TRIALS), _MOST_TRIALS)
        cases = len(layout.ids)
        return size if cases > size else cases * round(size / cases)

    def _size(self, table: Trials | None) -> int:
        if table is None:
            return self._first
        return max(self.first_size(self._layout), len(table.cases) // _GROWTH)

    def plain(self, table: Trials | None = None, most: int | None = None) -> Round:
        size, cases = self._size(table), len(self._order)
        # A round ends with the first lap, after which a study may be exact or have a pass.
        if self._position < cases < self._position + size + size // 4 and table is not None:
            size = cases - self._position
        size = size if most is None else min(size, most)
        self._position += size
        return Round(self._order[np.arange(self._position - size, self._position) % cases])

    def copy(self) -> "Schedule":
        """One that can go on without moving this one."""
        other = Schedule(self._layout, self._order, self._first)
        other._position, other._aimed = self._position, self._aimed.copy()
        return other

    def second_readings(self, table: Trials) -> Round | None:
        """Cases that have been asked once, if the next lap is too far off to wait for."""
        once = np.bincount(table.cases, minlength=len(self._order))[self._order] == 1
        if len(self._order) - self._position <= 2 * self._size(table) or not once.any():
            return None
        return Round(self._order[once][: self._size(table) // 2 + 1], is_repeat=True)

    def aimed(self, table: Trials, names: Sequence[str]) -> Round | None:
        """A round within these slices, unless they are most of the whole."""
        share = sum(table.strata[name].share for name in names)
        if self._layout.slots > 1 or share > _WORTH_AIMING:
            return None
        size, cases = math.ceil(self._size(table) / (2 * len(names))), []
        for name in names:
            inside = self._layout.domains.get(name, np.ones(len(self._order), bool))
            order = self._order[inside[self._order]][::-1]
            cases.append(order[(self._aimed[name] + np.arange(size)) % len(order)])
            self._aimed[name] += size
        return Round(np.concatenate(cases), None, True, np.repeat(names, size).tolist())

    def tilted(self, table: Trials, *, is_relative: bool, is_rate: bool) -> Round | None:
        """A round that favours the cases whose outcome varies, if that decides clearly sooner."""
        size = len(self._order)
        if self._position < size or not table.scale or self._layout.slots > 1:
            return None
        values = table.values[:, :-1, 0]
        means = mean_of(values, axis=1)
        squares = 2 * mean_of((values - means[:, None]) ** 2, axis=1)
        is_known = np.isfinite(squares)
        cases, counts = table.cases[is_known], np.bincount(table.cases[is_known], minlength=size)
        levels = np.bincount(cases, np.abs(means[is_known]), size) / np.maximum(counts, 1)
        own = np.bincount(cases, squares[is_known], size)
        pooled = float(np.mean(own / np.maximum(counts, 1)))
        margin = table.scale * (levels.mean() if is_relative or is_rate else 1.0)
        variances = (own + pooled / 2) / (counts + 0.5)
        if is_relative or is_rate:
            variances += (table.scale * levels) ** 2
        if not pooled or not margin:
            return None
        reach = REACH * table.scale * levels if is_relative else 1.0 if is_rate else table.reach

        def growth(weights: Floats, most: float) -> float:
            """How fast a bet on a fair application would win."""
            variance = float(np.mean(weights * variances)) + margin**2
            stake = min(margin / variance, 1 / most)
            return float(stake * margin - stake**2 * variance / 2)

        spreads = np.sqrt(variances) / np.sqrt(variances).mean()
        tilts = [1 / (1 - share + share * spreads) for share in _TILTS]
        best = max(tilts, key=lambda weights: growth(weights, float((weights * reach).max())))
        plain = growth(np.ones(size), max(float(np.mean(reach)), math.sqrt(variances.max()) * 2))
        if growth(best, float((best * reach).max())) < _WORTH_TILTING * plain:
            return None
        # Systematic sampling draws each case as nearly as often as its chance says.
        count, start = self._size(table), derive_seed("tilt", len(table.cases)) / 2**63
        ends = np.cumsum(1 / best[self._order]) / size
        places = np.searchsorted(ends, (start + np.arange(count)) / count)
        return Round(self._order[np.minimum(places, size - 1)], best)
