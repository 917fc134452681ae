"""Statistics that are functions of means: sizes, ratios, and the comparison of two rates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pytest_fairness.statistics._intervals import MIN_UNITS, Floats, Range, SamplingError
from pytest_fairness.statistics._scores import Scores


def magnitude(signed: Scores) -> Scores:
    """The size of a signed mean. Its interval is the signed one, folded at zero."""
    if not signed.n:
        return signed
    return replace(
        signed,
        values=math.copysign(1, signed.mean) * np.asarray(signed.values),
        bounds=(0, signed.bounds[1]),
        # The true sign is unknown, so the upper limit takes the longer of the two tails.
        fitted=(abs(signed.mean), signed.spread._replace(skew=abs(signed.spread.skew))),
    )


def ratio(numerator: Scores, denominators: Floats) -> Scores:
    """One mean over another, linearised so that the spread is the delta method's.

    The two must have lost the same cases. Every score is NaN unless the denominator is positive.
    """
    below = replace(numerator, values=denominators).mean
    if not below > 0:
        return replace(numerator, values=np.full(len(denominators), math.nan))
    whole = numerator.mean / below
    values = np.asarray(numerator.values) / below + whole * (1 - denominators / below)
    return replace(numerator, values=values)


def mean_of(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """The mean of the numbers along ``axis``, and NaN without a warning where there are none."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis) / np.isfinite(values).sum(axis), np.float64)


def unit_length(vectors: ArrayLike) -> Floats:
    """Each row scaled to length 1. A row of zeros has no direction, and becomes NaN."""
    rows = np.array(vectors, np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def against_the_rest(name: str, means: Mapping[str, Scores]) -> Scores:
    own, others = means[name], [part for other, part in means.items() if other != name]
    if not all(part.n for part in means.values()):
        return replace(own, values=np.full(len(own.ids), math.nan))
    gap = own.mean - float(np.mean([part.mean for part in others]))
    # Welch and Satterthwaite, for a sum of independent means.
    terms = [(own.spread.se**2, own.spread.df)]
    terms += [((part.spread.se / len(others)) ** 2, part.spread.df) for part in others]
    variance = sum(share for share, _ in terms)
    weight = sum(share**2 / df for share, df in terms if share)
    spread = SamplingError(
        math.sqrt(variance), variance**2 / weight if weight else max(own.n - 1, 1)
    )
    if max(part.n for part in others) < MIN_UNITS:
        spread = spread._replace(se=math.inf)
    # A baseline pairs only this group's cases, so they must carry the others' noise as well.
    stretch = math.sqrt(1 + sum(own.n / part.n for part in others) / len(others) ** 2)
    values = gap + stretch * (np.asarray(own.values) - own.mean)
    return replace(own, values=values, fitted=(gap, spread))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Root(Scores):
    squares: Scores

    def interval(self, confidence: float | None) -> Range:
        low, high = (math.sqrt(max(end, 0.0)) for end in self.squares.interval(confidence))
        return min(low, self.mean), max(high, self.mean)


def root_mean_square(products: Scores) -> Scores:
    """The typical size of effects that go either way, linearised as ``ratio`` is.

    Each of ``products`` multiplies two independent readings of one case's effect. Their noise
    averages to 0, which leaves the square of the effect.
    """
    root = math.sqrt(products.mean) if products.mean > 0 else 0.0
    values = np.asarray(products.values, np.float64)
    linear = (values + root**2) / (2 * root) if root else 0 * values
    return _Root(products.ids, linear, products.units, products.crossed, squares=products)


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
