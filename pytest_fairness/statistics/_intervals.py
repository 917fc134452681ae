"""Confidence intervals for a weighted mean of scores that are clustered in sampled units."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]
Range: TypeAlias = tuple[float, float]

UNBOUNDED: Range = (-math.inf, math.inf)

MIN_UNITS = 5
"""With fewer units than this their spread says too little, so the interval is the whole range."""

# A small sample often misses a long tail altogether, and then shows no skew to correct for.
# This margin fades to nothing as the sample grows. It was set by benchmarks/calibration.py.
_SMALL_SAMPLE_MARGIN = 0.65
_SMALL_SAMPLE_DF = 19


class SamplingError(NamedTuple):
    """How much a mean would vary between samples."""

    se: float
    df: float
    skew: float = 0.0
    """The skewness of the mean itself, which is that of the units over the root of their count."""


def factorize(labels: Sequence[Hashable]) -> Codes:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(x, len(numbers)) for x in labels), np.intp, len(labels))


def spread(values: Floats, weights: Floats, units: Codes, crossed: Codes | None) -> SamplingError:
    """The cluster-robust spread of a mean, over one factor or two crossed ones.

    Two factors follow Cameron, Gelbach and Miller (2011), with Satterthwaite's degrees of
    freedom, and never give less variance than either factor alone.
    """
    values = values - values[0]  # Equal scores then have no spread at all, not a rounding error's.
    residuals = weights * (values - weights @ values)
    by_unit = _one_way(residuals, weights, units)
    if crossed is None or crossed.max() == 0:
        return by_unit
    by_name = _one_way(residuals, weights, crossed)
    cells = np.unique(units * (crossed.max() + 1) + crossed, return_inverse=True)[1]
    a, b = by_unit.se**2, by_name.se**2
    variance = max(a + b - _one_way(residuals, weights, cells).se ** 2, a, b)
    if variance == 0 or by_unit.df == 0:
        return by_unit
    # A factor with few levels may hide a rare kind of level, so its share counts for more.
    factors = (by_unit, by_name)
    df = 1 / sum((_margin(f.df) * f.se**2 / variance) ** 2 / f.df for f in factors)
    df = min(max(df, min(by_unit.df, by_name.df)), max(by_unit.df, by_name.df))
    return SamplingError(math.sqrt(variance), df, (by_unit if a >= b else by_name).skew)


def _one_way(residuals: Floats, weights: Floats, clusters: Codes) -> SamplingError:
    shares = np.bincount(clusters, weights)
    if len(shares) < 2:
        return SamplingError(0.0, 0.0)
    # Dividing by (1 - share) is Bessel's correction, for clusters of any weight.
    sums = np.bincount(clusters, residuals) / np.sqrt(1 - shares)
    se = math.sqrt(sums @ sums)
    skew = float(np.sum((sums / se) ** 3)) if se else 0.0
    # The heaviest clusters carry most of the variance, so uneven ones count as fewer.
    effective = float(np.sum(shares**2) ** 2 / np.sum(shares**4))
    return SamplingError(se, max(effective - 1, 1), skew)


def mean_interval(
    mean: float, spread: SamplingError, n: int, bounds: Range, confidence: float
) -> Range:
    """Student's interval, widened for small samples, long tails, and bounds that none reached."""
    if n < MIN_UNITS or not math.isfinite(spread.se):
        return bounds
    t = float(scipy.special.stdtrit(spread.df, (1 + confidence) / 2))
    least = t * _margin(spread.df)
    below = spread.se * max(least, _hall(t, -spread.skew))
    above = spread.se * max(least, _hall(t, spread.skew))
    # A kind of case this common is missed by all n units with probability 1 - confidence.
    unseen = 1 - (1 - confidence) ** (1 / n)
    lowest, highest = bounds
    if math.isfinite(lowest):
        below = max(below, unseen * (mean - lowest))
    if math.isfinite(highest):
        above = max(above, unseen * (highest - mean))
    return min(mean, max(lowest, mean - below)), max(mean, min(highest, mean + above))


def _margin(df: float) -> float:
    return 1 + _SMALL_SAMPLE_MARGIN * max(0, 1 - df / _SMALL_SAMPLE_DF)


def _hall(t: float, skew: float) -> float:
    """How many standard errors the upper limit lies above a skewed mean (Hall, 1992)."""
    if abs(skew) < 1e-8:
        return t
    return 3 / skew * (1 - math.cbrt(1 - skew * (t + skew / 6)))


def rate_interval(rate: float, n: float, confidence: float, df: float = math.inf) -> Range:
    """Wilson's interval for a share of ``n`` trials.

    Within three trials of either end Wilson's is too short, so the one-sided exact limit takes
    over there, much as in Brown, Cai and DasGupta (2001).
    """
    z = float(scipy.special.stdtrit(df, (1 + confidence) / 2))

    def lower(share: float) -> float:
        hits = share * n
        if hits < 1e-9:
            return 0.0
        margin = z * math.sqrt(share * (1 - share) / n + (z / n / 2) ** 2)
        limit = (share + z * z / n / 2 - margin) / (1 + z * z / n)
        if hits <= 3 + 1e-9:
            limit = min(limit, float(scipy.special.betaincinv(hits, n - hits + 1, 1 - confidence)))
        return limit

    return lower(rate), 1 - lower(1 - rate)


def bonferroni(confidence: float | None, comparisons: int) -> float | None:
    """Bonferroni's level: a false ``fail`` among all the parts is then as rare as in one."""
    return None if confidence is None else 1 - (1 - confidence) / comparisons


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, adjusted for the number of tests by Holm's method."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[at] = min(1.0, max(highest, (len(p_values) - rank) * p_values[at]))
    return adjusted


def hypergeometric_tail(hits: int, total: int, other_hits: int, other_total: int) -> float:
    """Fisher's one-sided p: the chance of so many hits in the first sample, by luck alone."""

    def log_choices(n: int, k: Floats) -> Floats:
        return np.asarray(
            scipy.special.gammaln(n + 1)
            - scipy.special.gammaln(k + 1)
            - scipy.special.gammaln(n - k + 1)
        )

    both = hits + other_hits
    counts = np.arange(hits, min(both, total) + 1, dtype=np.float64)
    logs = log_choices(total, counts) + log_choices(other_total, both - counts)
    return min(float(np.exp(logs - log_choices(total + other_total, np.array(both))).sum()), 1.0)
