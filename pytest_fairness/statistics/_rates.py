"""The difference or the ratio between the rates of two groups of different cases."""

import math
from dataclasses import dataclass

import numpy as np

from pytest_fairness.statistics._intervals import Range
from pytest_fairness.statistics._scores import Scores


@dataclass(frozen=True, eq=False, kw_only=True)
class _Comparison(Scores):
    """Its interval comes from the two rates' own, which hold near 0 and 1 and in small groups."""

    lower: Scores
    higher: Scores
    as_ratio: bool

    def interval(self, confidence: float | None) -> Range:
        if confidence is None or self.fitted is None:
            return super().interval(confidence)
        if self.as_ratio:
            low = _least_ratio(self.lower, self.higher, confidence)
            inverse = _least_ratio(self.higher, self.lower, confidence)
            return min(low, inverse), 1 / max(inverse, 1.0)
        low, high = difference_interval(self.higher, self.lower, confidence)
        return max(low, 0.0), max(high, -low)


def compare_rates(a: Scores, b: Scores, *, as_ratio: bool) -> Scores:
    """The higher rate less the lower, or the lower over the higher.

    Each case's score is the estimate plus that case's influence on it.
    """
    lower, higher = sorted((a, b), key=lambda rate: rate.mean)
    ids = [*lower.ids, *higher.ids]
    if not (a.n and b.n) or (as_ratio and not higher.mean):
        return Scores(ids, [math.nan] * len(ids))
    value = lower.mean / higher.mean if as_ratio else higher.mean - lower.mean
    slopes = (1 / higher.mean, -value / higher.mean) if as_ratio else (-1.0, 1.0)
    kept = len(a.by_id) + len(b.by_id)
    influences = [
        slope * kept / len(rate.by_id) * (np.asarray(rate.values) - rate.mean)
        for slope, rate in zip(slopes, (lower, higher), strict=True)
    ]
    values = value + np.concatenate(influences)
    units = [*(lower.units or lower.ids), *(higher.units or higher.ids)]
    return _Comparison(
        ids,
        values,
        units,
        bounds=(0, 1),
        weigh="cases",
        fitted=(value, Scores(ids, values, units, weigh="cases").spread),
        lower=lower,
        higher=higher,
        as_ratio=as_ratio,
    )


def difference_interval(a: Scores, b: Scores, confidence: float) -> Range:
    """Of ``a`` less ``b``, by Newcombe's (1998) square-and-add method."""
    (a_low, a_high), (b_low, b_high) = a.interval(confidence), b.interval(confidence)
    difference = a.mean - b.mean
    return (
        difference - math.hypot(a.mean - a_low, b_high - b.mean),
        difference + math.hypot(a_high - a.mean, b.mean - b_low),
    )


def _least_ratio(a: Scores, b: Scores, confidence: float) -> float:
    """The r at which square-and-add puts the lower limit of a - r * b at 0 (Donner, Zou, 2012)."""
    a_low, b_high = a.interval(confidence)[0], b.interval(confidence)[1]
    constant = a_low * (2 * a.mean - a_low)
    if constant <= 0:
        return 0.0
    product = a.mean * b.mean
    root = math.sqrt(max(0.0, product**2 - constant * b_high * (2 * b.mean - b_high)))
    return constant / (product + root)
