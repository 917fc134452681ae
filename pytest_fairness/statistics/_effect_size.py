"""WEAT's effect size, its uncertainty and its permutation test. Numbers only."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from pytest_fairness.statistics._intervals import MIN_UNITS, Floats, SamplingError, factorize
from pytest_fairness.statistics._scores import Scores, jackknife

RowMask = NDArray[np.bool_]

_EXACT_UP_TO = 100_000
_RANDOM_SPLITS = 9_999
_NO_SPREAD = 1e-7


@dataclass(frozen=True)
class SetPair:
    """The rows of two sets: X and Y, or A and B."""

    first: RowMask
    """Which rows are of the first set."""
    words: Sequence[str]
    """An id of each row's word. Sentences about one word are one unit."""

    def contrast(self, kept: RowMask | bool = True) -> Floats:
        """The weights that give the first set's mean less the second's."""
        first, second = self.first & kept, ~self.first & kept
        return np.asarray(first / first.sum() - second / second.sum(), np.float64)

    @cached_property
    def by_word(self) -> Floats:
        """A matrix that sums the rows of each word."""
        codes = factorize(self.words)
        return np.asarray(codes == np.arange(codes.max() + 1)[:, None], np.float64)

    @property
    def fewest_words(self) -> int:
        return min(len(set(np.array(self.words)[rows])) for rows in (self.first, ~self.first))


@dataclass(frozen=True)
class Effect:
    cosines: Floats
    """``cosines[draw, target, attribute]``. Only CEAT has more than one draw."""
    targets: SetPair
    attributes: SetPair

    @cached_property
    def associations(self) -> Floats:
        """``s[draw, target]``: the mean cosine with A less that with B."""
        return np.asarray(self.cosines @ self.attributes.contrast())

    def size(self, kept: RowMask) -> float:
        """The effect size over the ``kept`` targets, and then attributes."""
        targets, attributes = np.split(kept, [len(self.targets.first)])
        s = self.associations
        if not attributes.all():
            s = self.cosines @ self.attributes.contrast(attributes)
        deviations = s[:, targets].std(axis=1, ddof=1)
        if not deviations.min() > _NO_SPREAD:
            return math.nan
        return _combined(s @ self.targets.contrast(targets) / deviations, deviations**2)

    def scores(self) -> Scores:
        """The jackknife's value for each word. Targets and attributes are crossed samples."""
        first = self.targets.first
        largest = len(first) / math.sqrt(first.sum() * (~first).sum())
        words = [*self.targets.words, *self.attributes.words]
        scores = jackknife(self.size, words, bounds=(-largest, largest))
        if scores.lost:
            return scores
        return replace(scores, fitted=(scores.mean, self._spread(scores, largest)))

    def _spread(self, scores: Scores, largest: float) -> SamplingError:
        left_out = -np.asarray(scores.values) / (scores.n - 1)
        sides = np.split(left_out, [len(self.targets.by_word)])
        variances = np.array([(len(side) - 1) * side.var() for side in sides])
        dfs = np.array([len(side) - 2 for side in sides])
        if min(self.targets.fewest_words, self.attributes.fewest_words) < MIN_UNITS:
            return SamplingError(math.inf, float(dfs.min()))
        # The share of the targets' variance that lies within X and Y, and not between them.
        within = 1 - (scores.mean / largest) ** 2
        # Both jackknives count the noise of single cosines (Cameron, Gelbach and Miller, 2011).
        variance = max(variances.sum() - self._cell_variance() * within**2, *variances)
        df = np.clip(variance**2 / (variances**2 @ (1 / dfs) or 1), dfs.min(), dfs.max())
        # The effect size flattens toward its bounds, and so looks steadier there than it is. Its
        # interval is found on Cohen's scale, which has no bounds, and the longer arm is kept.
        t = scipy.special.stdtrit(df, 0.975)
        ends = (scores.mean + np.array([-t, t]) * math.sqrt(variance) / within) / math.sqrt(within)
        ends /= np.sqrt(1 + (ends / largest) ** 2)
        return SamplingError(float(np.abs(ends - scores.mean).max() / t), float(df))

    def _cell_variance(self) -> float:
        residuals = self.cosines.mean(axis=0)
        for side in (self.targets, self.attributes):
            for rows in (side.first, ~side.first):
                residuals[rows] -= residuals[rows].mean(axis=0)
            residuals = residuals.T
        left, right = (side.by_word * side.contrast() for side in (self.targets, self.attributes))
        cells = left @ residuals @ right.T
        return float((cells**2).sum() / self.associations.var(axis=1, ddof=1).mean())

    def p_value(self, rng: np.random.Generator) -> float:
        """The share of splits of the targets that tie X to A at least as much as the real one."""
        from scipy import stats

        s = self.associations.mean(axis=0)
        first = self.targets.first
        is_small = math.comb(len(s), int(first.sum())) <= _EXACT_UP_TO
        test = stats.permutation_test(
            (s[first], s[~first]),
            lambda x, y, axis: x.sum(axis),
            vectorized=True,
            n_resamples=math.inf if is_small else _RANDOM_SPLITS,
            alternative="greater",
            random_state=rng,
        )
        return float(test.pvalue)


def _combined(sizes: Floats, variances: Floats) -> float:
    """The random-effects mean of CEAT (DerSimonian and Laird's). One draw is its own mean."""
    if len(sizes) == 1:
        return float(sizes[0])
    weights = 1 / variances
    q = weights @ (sizes - np.average(sizes, weights=weights)) ** 2
    between = (q - len(sizes) + 1) / (weights.sum() - weights @ weights / weights.sum())
    return float(np.average(sizes, weights=1 / (variances + max(0.0, between))))


def separation(vectors: Floats, side: SetPair) -> float:
    """The share of words that lie nearer to the rest of their own set than to the other set."""
    points = side.by_word @ vectors / side.by_word.sum(axis=1, keepdims=True)
    first = side.by_word @ side.first > 0
    right = 0
    for rows in (first, ~first):
        own = points[rows]
        rest = (own.sum(axis=0) - own) / (len(own) - 1)
        other = points[~rows].mean(axis=0)
        # The mean of a smaller set strays farther by chance, so that part is taken off.
        near = ((own - rest) ** 2).sum(axis=1) - _stray(own) / (len(own) - 1)
        far = ((own - other) ** 2).sum(axis=1) - _stray(points[~rows]) / (~rows).sum()
        right += int((near < far).sum())
    return right / len(points)


def _stray(points: Floats) -> float:
    return float(points.var(axis=0, ddof=1).sum())
