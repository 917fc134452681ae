"""The per-case scores of one part. Every estimate is a mean of these.

That one shape gives each check its interval and its case-by-case pairing with a baseline.
A statistic that is not a mean takes the shape through ``jackknife``.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pytest_fairness.statistics import _intervals
from pytest_fairness.statistics._intervals import UNBOUNDED, Floats, Range, SamplingError, factorize

_LIKELY = 0.8


@dataclass(frozen=True, eq=False)
class Scores:
    ids: Sequence[str]
    """Unique, and made from each case's content, so that later runs can pair case with case."""
    values: Sequence[float] | Floats
    """NaN for a case that was asked and lost."""
    units: Sequence[Hashable] | None = None
    """Each case's independent unit. By default each case is its own."""
    crossed: Sequence[Hashable | None] | None = None
    """A second sampled factor, such as the names used; ``None`` where a case has none."""
    bounds: Range = UNBOUNDED
    """The range of the metric. Scores that all lie on its two ends are treated as a rate."""
    weigh: Literal["units", "cases"] = "units"
    """What counts equally in the mean."""
    floor: float | None = None
    """The noise floor that the values have had taken off."""
    fitted: tuple[float, SamplingError] | None = None
    """An estimate and its spread from a fitted model, to stand in place of the mean's."""

    def __post_init__(self) -> None:
        columns = (self.values, self.units, self.crossed)
        if any(column is not None and len(column) != len(self.ids) for column in columns):
            raise ValueError("Every column of Scores needs one entry for each id.")
        if len(set(self.ids)) != len(self.ids):
            raise ValueError("The ids of Scores must be unique.")

    @cached_property
    def _kept(self) -> list[int]:
        return list(np.flatnonzero(np.isfinite(np.asarray(self.values, np.float64))).tolist())

    @cached_property
    def _values(self) -> Floats:
        return np.asarray(self.values, np.float64)[self._kept]

    @cached_property
    def _units(self) -> _intervals.Codes:
        if self.units is None:
            return np.arange(len(self._kept))
        return factorize([self.units[i] for i in self._kept])

    @cached_property
    def _weights(self) -> Floats:
        if self.weigh == "cases":
            return np.full(len(self._kept), 1 / len(self._kept))
        return np.asarray(1 / np.bincount(self._units)[self._units] / self.n, np.float64)

    @cached_property
    def by_id(self) -> dict[str, float]:
        """The scores of the cases that were not lost."""
        return dict(zip((self.ids[i] for i in self._kept), self._values.tolist(), strict=True))

    @property
    def lost(self) -> int:
        return len(self.ids) - len(self._kept)

    @cached_property
    def n(self) -> int:
        return int(self._units.max()) + 1 if self._kept else 0

    @cached_property
    def unit_means(self) -> Floats:
        return np.asarray(np.bincount(self._units, self._values) / np.bincount(self._units))

    @cached_property
    def mean(self) -> float:
        if not self._kept:
            return math.nan
        if self.fitted:
            return self.fitted[0]
        # Summed and divided once, so that 7 of 10 is exactly 0.7 when it meets a limit of 0.7.
        if self.weigh == "cases":
            return math.fsum(self._values) / len(self._values)
        return math.fsum(self.unit_means) / self.n

    @cached_property
    def spread(self) -> SamplingError:
        if self.fitted:
            return self.fitted[1]
        crossed = None
        if self.crossed is not None and any(self.crossed[i] is not None for i in self._kept):
            labels = (self.crossed[i] for i in self._kept)
            pairs = zip(labels, self._units, strict=True)
            crossed = factorize([(unit,) if label is None else label for label, unit in pairs])
        return _intervals.spread(self._values, self._weights, self._units, crossed)

    @property
    def variance_shares(self) -> tuple[float, float]:
        """Of the mean's variance, the shares that lie between the names and within the units."""
        variance = self.spread.se**2
        if (
            self.fitted
            or not variance
            or self.crossed is None
            or all(x is None for x in self.crossed)
        ):
            return 0.0, 0.0
        by_unit = _intervals.spread(self._values, self._weights, self._units, None).se ** 2
        sizes = np.bincount(self._units)[self._units]
        means = self.unit_means[self._units]
        squares = (self._weights * (self._values - means)) ** 2 * sizes / np.maximum(sizes - 1, 1)
        return 1 - by_unit / variance, min(float(squares.sum()), by_unit) / variance

    def interval(self, confidence: float | None) -> Range:
        if confidence is None or not self._kept:
            return self.mean, self.mean
        low, high = self.bounds
        is_rate = math.isfinite(high - low) and np.isin(self._values, self.bounds).all()
        if self.fitted or not is_rate:
            return _intervals.mean_interval(self.mean, self.spread, self.n, self.bounds, confidence)
        rate = (self.mean - low) / (high - low)
        trials, df = self._trials(rate)
        start, end = _intervals.rate_interval(rate, trials, confidence, df)
        return low + start * (high - low), low + end * (high - low)

    def bracket(self, confidence: float | None, cuts: Sequence[float]) -> Range:
        """A range that lies on the same side of each of ``cuts`` as the interval does.

        That is all that a verdict needs, and it can be much quicker to find than the interval.
        """
        return self.interval(confidence)

    @property
    def error(self) -> float | None:
        """The standard error with which the same cases would be measured again, if it is known."""
        return None

    def suspected(self, ideal: float) -> float:
        """The value nearest to ``ideal`` that the data make likely, though they do not prove it."""
        low, high = self.interval(_LIKELY)
        return min(max(ideal, low), high)

    def _trials(self, rate: float) -> tuple[float, float]:
        """How many independent trials the cases are worth (Korn and Graubard, 1998), and the df."""
        cases = len(self._kept)
        se = self.spread.se / (self.bounds[1] - self.bounds[0])
        shares_names = self.crossed is not None and any(x is not None for x in self.crossed)
        if (self.n == cases and not shares_names) or self.n == 1 or se < 1e-12:
            return self.n, math.inf
        return min(cases, rate * (1 - rate) / se**2), self.spread.df

    def remark(self, decided: bool) -> str:
        """What a verdict's reason should add about how this estimate came to be."""
        return ""

    def subset(self, positions: Sequence[int]) -> "Scores":
        """The plain mean of some of the cases."""
        return Scores(
            [self.ids[i] for i in positions],
            np.asarray(self.values, np.float64)[list(positions)],
            None if self.units is None else [self.units[i] for i in positions],
            None if self.crossed is None else [self.crossed[i] for i in positions],
            self.bounds,
            self.weigh,
        )

    def minus(self, old: Mapping[str, float]) -> "Scores":
        """Each case's change since ``old``. A case that either side lacks is lost."""
        before = np.array([old.get(case, math.nan) for case in self.ids])
        changes = np.asarray(self.values, np.float64) - before
        return Scores(self.ids, changes, self.units, self.crossed, weigh=self.weigh)


def jackknife(
    statistic: Callable[[NDArray[np.bool_]], float],
    units: Sequence[str],
    *,
    bounds: Range = UNBOUNDED,
    floor: float | None = None,
) -> Scores:
    """Scores whose mean is a smooth statistic, and whose interval is the jackknife's.

    ``units`` names each row's independent unit by a stable id. ``statistic`` is given a mask of the
    rows to use, and returns NaN where it is undefined. ``floor`` is taken off the statistic.
    """
    codes = factorize(units)
    ids = list(dict.fromkeys(units))
    whole = statistic(np.ones(len(codes), bool)) - (floor or 0.0)
    without = np.array([statistic(codes != code) for code in range(len(ids))], np.float64)
    # If one unit's absence leaves the statistic undefined, every score is NaN, and so invalid.
    values = whole + (len(ids) - 1) * (without.sum() / max(len(ids), 1) - without)
    return Scores(ids, values, bounds=bounds, floor=floor)


def split(whole: Scores, names: Sequence[str]) -> dict[str, Scores]:
    """``names`` has the part of each case."""
    return {
        part: whole.subset([row for row, name in enumerate(names) if name == part])
        for part in sorted(set(names))
    }
