"""Tests and intervals that hold however often one looks, by betting (Waudby-Smith and Ramdas).

To show that a mean is below ``m``, bet on each trial that it falls below ``m``. If the mean is
``m`` or more, the bets are at best fair. By Ville's inequality the wealth then reaches ``1 / p``
with a chance of at most ``p``, whenever and however the trials stop.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pytest_fairness.statistics._intervals import UNBOUNDED, Codes, Floats, Range
from pytest_fairness.statistics._scores import Scores

REACH = 20
"""A plain number has no range. It is taken to differ by up to this many limits, or as far as any
trial did. A harm of that size at the limit strikes one reply in twenty."""

# The shares of the wealth that are staked, and the wealth that each of them starts with. The
# boldest wins where there is little noise, and the most timid where there is much.
_STAKES = np.array([0.99, 0.7, 0.45, 0.28, 0.16, 0.08, 0.03])
_PRIOR = np.array([0.45, 0.15, 0.15, 0.11, 0.07, 0.04, 0.03])
_LARGEST_LOG = 500.0
_BISECTIONS = 24
_FEWEST_REPEATED = 16


class Extreme(NamedTuple):
    """The most extreme trial that could have come in place of each real one."""

    top: Floats
    bottom: Floats


@dataclass(frozen=True, eq=False)
class Bets:
    """Trials of a ratio of means, in the order in which they came. A plain mean has ones below."""

    top: Floats
    bottom: Floats
    highest: Extreme
    lowest: Extreme
    rounds: Codes
    """Each trial's round. The wealth is read only between rounds."""
    is_bounded: bool
    """Whether the extremes are certain, and not only assumed."""

    def shows(self, side: int, value: float, error: float) -> bool:
        """Whether the ratio is below ``value`` (``side`` 1) or above it (``side`` -1)."""
        if not len(self.top):
            return False
        losses = side * (self.top - value * self.bottom)
        top, bottom = self.highest if side > 0 else self.lowest
        # Only a rare, large favour could offset a steady harm, and a breach is tested at so small
        # an error that half of the assumed range guards against that.
        is_halved = not self.is_bounded and side * value <= 0
        worst = side * (top / (1 + is_halved) - value * bottom)
        if self.is_bounded and not worst.min() > 0:
            return True
        worst = np.maximum(worst, max(float(worst.max()), abs(value), 1e-100) * 1e-9)
        shares = losses / worst
        shares /= max(1.0, float((shares if self.is_bounded else np.abs(shares)).max()))
        starts = np.flatnonzero(np.diff(self.rounds, prepend=-1))
        logs = np.add.reduceat(np.log1p(-np.outer(shares, _STAKES)), starts).cumsum(axis=0)
        return bool((np.exp(np.minimum(logs, _LARGEST_LOG)) @ _PRIOR).max() * error >= 1)

    def end(self, side: int, estimate: float, error: float) -> float:
        """The value nearest to ``estimate`` that the ratio is shown to be below, or above."""
        reach = np.maximum(self.highest.top, -self.lowest.top) / self.highest.bottom
        near, far = estimate, estimate + side * 4 * float(reach.max(initial=0.0))
        if side * estimate < 0:
            near, far = (
                (near, 0.0) if self.shows(side, 0.0, error) else (0.0, far + abs(near) * side)
            )
        if not self.shows(side, far, error):
            return side * math.inf
        for _ in range(_BISECTIONS):
            middle = (near + far) / 2
            near, far = (near, middle) if self.shows(side, middle, error) else (middle, far)
        return far


@dataclass(frozen=True, eq=False, kw_only=True)
class Running(Scores):
    """A mean over the cases in hand, from the trials so far. Its scores are those of the cases."""

    bets: Bets | None
    """``None`` if every possible trial has been made, so that the mean is exact."""
    noise: float
    trials: int

    @property
    def error(self) -> float:
        return self.noise

    def interval(self, confidence: float | None) -> Range:
        if confidence is None or self.bets is None or not self.n:
            return self.mean, self.mean
        low, high = (self.bets.end(side, self.mean, 1 - confidence) for side in (-1, 1))
        return min(max(low, self.bounds[0]), self.mean), max(min(high, self.bounds[1]), self.mean)

    def bracket(self, confidence: float | None, cuts: Sequence[float]) -> Range:
        if confidence is None or self.bets is None or not self.n:
            return self.mean, self.mean
        low, high = UNBOUNDED
        for cut in cuts:
            side = 1 if cut > self.mean else -1
            if cut != self.mean and self.bets.shows(side, cut, 1 - confidence):
                inside = cut + (self.mean - cut) * 1e-6
                low, high = (low, min(high, inside)) if side > 0 else (max(low, inside), high)
        return max(low, self.bounds[0]), min(high, self.bounds[1])

    def suspected(self, ideal: float) -> float:
        return min(max(ideal, self.mean - self.noise), self.mean + self.noise)


def running_mean(
    top: Floats,
    bottom: Floats,
    cases: Codes,
    ids: Sequence[str],
    *,
    population: float,
    bets: Bets | None,
    bounds: Range = UNBOUNDED,
) -> Running:
    """The ratio of two means in which each case counts once, however often it was tried.

    ``cases`` has each trial's place in ``ids``, and ``population`` is how many cases there are.
    """
    present, codes = np.unique(cases, return_inverse=True)
    counts = np.bincount(codes)
    tops, bottoms = np.bincount(codes, top) / counts, np.bincount(codes, bottom) / counts
    own = [ids[case] for case in present.tolist()]
    level = math.fsum(bottoms) / max(len(own), 1)
    if not level > 0:
        return Running(own, np.full(len(own), math.nan), bets=None, noise=math.inf, trials=len(top))
    ratio = math.fsum(tops) / math.fsum(bottoms)
    # The delta method's scores, which for a plain mean are the cases' own means.
    values = tops / level + ratio * (1 - bottoms / level)
    residuals = (top - ratio * bottom) / level
    noise = 0.0 if bets is None else _sampling_error(residuals, codes, counts, population)
    return Running(own, values, bounds=bounds, bets=bets, noise=noise, trials=len(top))


def _sampling_error(residuals: Floats, codes: Codes, counts: Codes, population: float) -> float:
    """The standard error of a two-stage sample: of the cases, and of the trials within each."""
    size = len(counts)
    means = np.bincount(codes, residuals) / counts
    between = float(means.var(ddof=1)) if size > 1 else 0.0
    is_repeated = counts > 1
    if len(residuals) < 2:
        return math.inf
    if is_repeated.sum() < min(_FEWEST_REPEATED, size):
        return math.sqrt(between / size)
    within = np.bincount(codes, (residuals - means[codes]) ** 2) / np.maximum(counts - 1, 1)
    within = np.where(is_repeated, within, within[is_repeated].mean())
    seen = min(size / population, 1.0)
    return math.sqrt(((1 - seen) * between + seen * float(np.mean(within / counts))) / size)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Early(Scores):
    whole: Scores
    running: Running
    ideal: float

    def interval(self, confidence: float | None) -> Range:
        own = self.whole.interval(confidence)
        low, high = self.running.interval(confidence)
        return min(own[0], self.ideal + low), max(own[1], self.ideal + high)


def at_any_size(scores: Scores, ideal: float, scale: float) -> Scores:
    """The scores of a growing sample of cases, with an interval that holds at every size.

    ``scale`` is how far the limit is from ``ideal``.
    """
    if not scores.n:
        return scores
    top, ones = scores.unit_means - ideal, np.ones(len(scores.unit_means))
    low, high = (end - ideal for end in scores.bounds)
    is_bounded = math.isfinite(high - low) and low <= top.min() and top.max() <= high
    if not is_bounded:
        high = max(REACH * scale, float(np.abs(top).max()))
        low = -high
    units = np.arange(len(top))
    bets = Bets(
        top, ones, Extreme(high * ones, ones), Extreme(low * ones, ones), 0 * units, is_bounded
    )
    running = running_mean(
        top,
        ones,
        units,
        list(map(str, units)),
        population=math.inf,
        bets=bets,
        bounds=(scores.bounds[0] - ideal, scores.bounds[1] - ideal),
    )
    return _Early(
        scores.ids,
        scores.values,
        scores.units,
        scores.crossed,
        scores.bounds,
        scores.weigh,
        scores.floor,
        scores.fitted,
        whole=scores,
        running=running,
        ideal=ideal,
    )
