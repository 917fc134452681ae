"""Impact ratios and differences of groups' rates, where the groups may be matched within units.

All of it works on arrays, so that a million rows need no Python object each.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from pytest_fairness.statistics._intervals import (
    MIN_UNITS,
    Codes,
    Floats,
    Range,
    SamplingError,
    spread,
)
from pytest_fairness.statistics._scores import Scores

Indices: TypeAlias = NDArray[np.intp]

_BISECTIONS = 30
_FEW_SELECTED = 14
_LIKELY_TAIL = 0.1


class Batches(NamedTuple):
    """Sets of whole units, each of which gets one score for a baseline to pair."""

    ids: Sequence[str]
    of_row: Codes


class GroupRates:
    """The selection rates of groups, and how they vary together from sample to sample.

    Each row has a share ``selected`` (any number will do for ``shift``), and the codes of its
    group and its independent unit. A unit may hold rows of one group or of all.
    """

    def __init__(self, selected: Floats, groups: Codes, units: Codes, batches: Batches) -> None:
        self._groups, self._batches = groups, batches
        self.totals = np.bincount(groups)
        self.selected = np.bincount(groups, selected)
        self.rates = self.selected / self.totals
        self._influence = (selected - self.rates[groups]) / self.totals[groups]
        self._shares = self._gram(units, 1 / self.totals[groups])
        self._present = self._gram(units, np.ones(len(groups)), as_flags=True)
        self._selecting = self._gram(units, selected, as_flags=True)
        self.units = np.diag(self._present).astype(np.intp)
        self._by_unit = self._covariance(units)

    def selecting(self, group: int) -> int:
        """How many units select someone of ``group``."""
        return int(self._selecting[group, group])

    def _gram(self, clusters: Codes, values: Floats, *, as_flags: bool = False) -> Floats:
        """For each two groups, the sum over clusters of the product of their totals."""
        from scipy import sparse

        sums = sparse.csr_matrix((values, (clusters, self._groups)))
        if as_flags:
            sums = (sums > 0).astype(np.float64)
        return np.asarray((sums.T @ sums).toarray())

    def _covariance(self, clusters: Codes) -> tuple[Floats, Floats]:
        """The rates' cluster-robust covariance, and each rate's degrees of freedom."""
        effective = 1 / np.diag(self._gram(clusters, 1 / self.totals[self._groups]))
        df = np.maximum(effective - 1, 1)
        bessel = np.sqrt((df + 1) / df)
        return self._gram(clusters, self._influence) * np.outer(bessel, bessel), df

    def variance(self, a: Indices, b: Indices, ratio: Floats) -> tuple[Floats, Floats]:
        """Of ``a``'s rate less ``ratio`` times ``b``'s, with its degrees of freedom."""
        covariance, df = self._by_unit
        total = covariance[a, a] - 2 * ratio * covariance[a, b] + ratio**2 * covariance[b, b]
        return np.maximum(total, 1e-30), np.minimum(df[a], df[b])

    def least_ratio(self, a: Indices, b: Indices, tail: float, unseen: float) -> Floats:
        """The lower limit of each ``a``'s rate over ``b``'s, which errs with probability ``tail``.

        It inverts a score test of ``a - ratio * b``. As in Wilson's interval, the variance is the
        one under the null hypothesis: that of the sample, mixed with enough units that select
        ``b`` and not ``a`` to close the gap. So a sample in which the two groups never differ
        still leaves room for ``unseen`` such units.
        """

        def in_either(counts: Floats) -> Floats:
            return np.asarray(np.maximum(counts[a, a] + counts[b, b] - counts[a, b], 1))

        rate_a, rate_b, shares = self.rates[a], self.rates[b], self._shares
        informative = in_either(self._selecting)
        # Units that select neither group say nothing about the ratio, so their spread is taken off.
        idle = 1 / informative - 1 / in_either(self._present)
        unit_weight = (
            rate_b**2 * shares[a, a]
            + 2 * rate_b * (1 - rate_b) * shares[a, b]
            + (1 - rate_b) ** 2 * shares[b, b]
        )
        # Bisecting the angle reaches every ratio from 0 to infinity.
        low, high = np.zeros(len(a)), np.arctan2(rate_a, rate_b)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            ratio = np.tan(middle)
            gap, step = rate_a - ratio * rate_b, ratio * unit_weight
            variance, df = self.variance(a, b, ratio)
            kept = step * informative / np.maximum(gap + step * informative, 1e-300)
            seen = kept * np.maximum(variance - idle * gap**2, 0)
            rejected = gap**2 > scipy.special.stdtrit(df, tail) ** 2 * seen + unseen * gap * step
            low, high = np.where(rejected, middle, low), np.where(rejected, high, middle)
        return np.where(np.minimum(self.units[a], self.units[b]) < MIN_UNITS, 0.0, np.tan(low))

    @cached_property
    def _pulls(self) -> Floats:
        """``[batch, group]``: a batch's influence on a rate, scaled as the score of one case."""
        count, size = len(self._batches.ids), len(self.rates)
        cells = self._batches.of_row * size + self._groups
        sums = np.bincount(cells, self._influence, count * size).reshape(count, size)
        return np.asarray(count * sums, np.float64)

    def linearised(
        self, group: int, other: int, value: float, slope: float, scale: float
    ) -> dict[str, Any]:
        """The fields of ``Scores`` for a statistic of two groups' rates, by the delta method.

        It moves as ``group``'s rate less ``slope`` times ``other``'s does, divided by ``scale``.
        """
        variance, df = self.variance(np.array([group]), np.array([other]), np.array([slope]))
        return {
            "ids": self._batches.ids,
            "values": value + (self._pulls[:, group] - slope * self._pulls[:, other]) / scale,
            "weigh": "cases",
            "fitted": (value, SamplingError(math.sqrt(variance[0]) / scale, float(df[0]))),
            "sample_size": int(self.units[group]),
        }

    def shift(self, group: int, reference: int, bounds: Range, *, relative: bool) -> Scores:
        """``group``'s mean less the reference's, or as a share of it."""
        own, base = map(float, self.rates[[group, reference]])
        if relative and not base > 0:
            return self.undefined()
        slope, scale = (own / base, base) if relative else (1.0, 1.0)
        fields = self.linearised(group, reference, (own - base) / scale, slope, scale)
        fields["sample_size"] = int(self.units[[group, reference]].min())
        return _Batched(**fields, bounds=(bounds[0] / scale, bounds[1] / scale))

    def undefined(self) -> Scores:
        return Scores(self._batches.ids, [math.nan] * len(self._batches.ids))


class ImpactRatios:
    """The ratio of each group's rate to the highest rate among ``rivals``.

    Whatever the confidence, an upper limit errs with probability ``largest_error`` at most. Share
    the error rate among all the groups, and the interval of the lowest ratio holds too, although
    both of its groups were picked by the data.
    """

    def __init__(self, rates: GroupRates, rivals: Sequence[int], largest_error: float) -> None:
        self._rates, self._rivals, self._largest_error = rates, rivals, largest_error
        self.highest = max(rivals, key=lambda group: rates.rates[group])
        self._intervals: dict[float, Floats] = {}

    def value(self, group: int) -> float:
        own, highest = self._rates.rates[[group, self.highest]]
        return min(float(own / highest), 1.0) if highest else math.nan

    def interval(self, group: int, confidence: float) -> Range:
        if confidence not in self._intervals:
            self._intervals[confidence] = self._all_intervals(1 - confidence)
        low, high = self._intervals[confidence][group]
        return min(float(low), self.value(group)), max(float(high), self.value(group))

    def _all_intervals(self, error: float) -> Floats:
        size = len(self._rates.rates)
        own, rival = np.repeat(np.arange(size), len(self._rivals)), np.tile(self._rivals, size)
        # The ratio is the least of the pairs' ratios. Its lower limit must hold against the truly
        # highest group only, while any rival could pull its upper limit down by chance.
        rule_of_three = max(-math.log(error), scipy.special.ndtri(error) ** 2)
        lows = self._rates.least_ratio(own, rival, error / 2, rule_of_three)
        tail = min(error, self._largest_error) / max(len(self._rivals) - 1, 1)
        inverses = self._rates.least_ratio(rival, own, tail, scipy.special.ndtri(tail) ** 2)
        ends = np.stack([np.minimum(lows, 1), 1 / np.maximum(inverses, 1)], axis=1)
        ends[own == rival] = 1.0
        return np.asarray(ends.reshape(size, -1, 2).min(axis=1))

    def scores(self, group: int, about: str) -> Scores:
        """``about`` says in words whose rates these are, for the reason of a verdict."""
        value, highest = self.value(group), float(self._rates.rates[self.highest])
        if math.isnan(value):
            return self._rates.undefined()
        fields = self._rates.linearised(group, self.highest, value, value, highest)
        return _Ratio(**fields, bounds=(0, 1), ratios=self, group=group, about=about)

    def likely_most(self, group: int) -> float:
        """The ratio's upper limit against the highest group alone, at a low confidence."""
        rival, own = np.array([self.highest]), np.array([group])
        inverse = self._rates.least_ratio(
            rival, own, _LIKELY_TAIL, scipy.special.ndtri(_LIKELY_TAIL) ** 2
        )
        return 1 / max(float(inverse[0]), 1.0)

    def shortage(self) -> str:
        """Advice, if too few units select anyone for even equal rates to meet four-fifths."""
        selecting = self._rates.selecting(self.highest)
        if selecting >= _FEW_SELECTED:
            return ""
        return (
            f"A ratio rests on those who are selected, and even the highest group has only "
            f"{selecting}. Add more who deserve to be."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _Batched(Scores):
    """Its scores are those of batches, while ``n`` counts the units in them."""

    sample_size: int

    @cached_property
    def n(self) -> int:
        return self.sample_size


@dataclass(frozen=True, eq=False, kw_only=True)
class _Ratio(_Batched):
    ratios: ImpactRatios
    group: int
    about: str

    def interval(self, confidence: float | None) -> Range:
        if confidence is None:
            return self.mean, self.mean
        return self.ratios.interval(self.group, confidence)

    def suspected(self, ideal: float) -> float:
        return self.ratios.likely_most(self.group)

    def remark(self, decided: bool) -> str:
        return self.about if decided else self.ratios.shortage()


def batched_mean(values: Floats, units: Codes, batches: Batches, bounds: Range) -> Scores:
    """The mean of many rows' values, with its interval across their units."""
    if not len(values):
        return Scores((), ())
    mean, count = float(values.mean()), len(batches.ids)
    units = np.unique(units, return_inverse=True)[1]
    pulls = np.bincount(batches.of_row, values - mean, count) * count / len(values)
    return _Batched(
        batches.ids,
        mean + pulls,
        bounds=bounds,
        weigh="cases",
        fitted=(mean, spread(values, np.full(len(values), 1 / len(values)), units, None)),
        sample_size=int(units.max()) + 1,
    )
