"""Absolute gaps between groups, over the floor that noise alone gives them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._hashing import derive_seed
from pytest_fairness.statistics._derived import magnitude
from pytest_fairness.statistics._intervals import Floats, Range, factorize
from pytest_fairness.statistics._scores import Scores

_NO_FLOOR = (
    "These prompts have no name to vary and always get the same reply, so the effect of the group "
    "cannot be told from that of any other edit. Put a {name} in them, or let the model sample."
)

_PERMUTATIONS = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class Gap(Scores):
    """The scores are ``ideal + step * gap``. The fields below are on the scale of the gap.

    An excess over a floor understates a steady lean, and without a floor it overstates anything.
    """

    excess: Scores
    proven: Scores
    """The excess, with 0 for each case that has no floor."""
    leans: Sequence[Scores]
    """The sizes of signed shifts of the same replies, the largest first."""
    is_lean: bool
    """Whether the scores are a lean's, since that is surely larger than the excess."""
    ideal: float
    step: float

    def interval(self, confidence: float | None) -> Range:
        gap = (self.mean - self.ideal) / self.step
        if not self.n:
            return gap, gap
        lean_lows = [lean.interval(confidence)[0] for lean in self.leans]
        low = max(self.proven.interval(confidence)[0], *filter(None, lean_lows), -math.inf)
        high = max(self.excess.interval(confidence)[1], *(x.mean for x in self.leans[:1]), low)
        if self.is_lean:
            high = max(high, *(lean.interval(confidence)[1] for lean in self.leans))
        if confidence is None:
            low = gap = high
        ends = (self.ideal + self.step * end for end in (min(low, gap), max(high, gap)))
        first, second = sorted(ends)
        return min(first, self.mean), max(second, self.mean)

    def remark(self, decided: bool) -> str:
        if self.is_lean:
            lean = (
                "This is the steady lean of the replies, which the noise floor would have hidden."
            )
            return lean if decided else f"{lean} Add cases to settle it."
        if decided:
            return ""
        if self.proven.mean < self.excess.mean:
            return _NO_FLOOR
        if self.leans and self.leans[0].mean > self.excess.interval(0.95)[1]:
            size = self.leans[0].mean
            return f"The same replies lean {size:.3g} to one side. Add cases to settle it."
        return ""

    def subset(self, positions: Sequence[int]) -> Scores:
        leans = [magnitude(lean.subset(positions)) for lean in self.leans]
        excess, proven = self.excess.subset(positions), self.proven.subset(positions)
        return _gap(excess, proven, leans, None, self.ideal, self.step)


def gap_over_floor(
    excess: Scores,
    *,
    raw: float,
    has_floor: NDArray[np.bool_],
    shifts: Sequence[Scores] = (),
    ideal: float = 0.0,
    step: float = 1.0,
) -> Scores:
    """A mean absolute gap as the scores ``ideal + step * gap``, of which ``raw`` is published.

    ``shifts`` are signed differences in the same cases. The true gap is never less than their size.
    """
    values = np.asarray(excess.values, np.float64)
    proven = replace(excess, values=np.where(has_floor, values, np.minimum(values, 0)))
    # Only the first can stop a pass.
    leans = sorted(map(magnitude, shifts), key=lambda lean: -lean.mean)
    return _gap(excess, proven, leans, raw, ideal, step)


def _gap(
    excess: Scores,
    proven: Scores,
    leans: Sequence[Scores],
    raw: float | None,
    ideal: float,
    step: float,
) -> Gap:
    leans = [lean for lean in leans if lean.n]
    most = max(excess.interval(0.95)[1], 0)
    larger = [lean for lean in leans if lean.interval(0.95)[0] > most]
    source = larger[0] if larger else excess
    values = ideal + step * np.asarray(source.values, np.float64)
    low, high = sorted(ideal + step * end for end in excess.bounds)
    scores = Gap(
        excess.ids,
        values,
        excess.units,
        excess.crossed,
        (low, high),
        excess.weigh,
        excess=excess,
        proven=proven,
        leans=leans,
        is_lean=bool(larger),
        ideal=ideal,
        step=step,
    )
    return scores if raw is None else replace(scores, floor=round(raw - scores.mean, 12) + 0.0)


def transport_scores(shifts: Scores, scores: Floats) -> Scores:
    """The distance less its permutation floor, from ``scores[pair, side, sample]``.

    ``shifts`` has the same pairs' signed differences, and gives their ids and units. The distance
    is the mean difference of Kantorovich's potential, so each pair has a score of its own.
    """
    if not shifts.n:
        return shifts
    kept = np.isfinite(shifts.values)
    scores = scores[kept]
    units = factorize([u for u, keep in zip(shifts.units or shifts.ids, kept, strict=True) if keep])
    found = np.isfinite(scores)
    # Within its pair, a score of the group counts as a positive share and the reference's negative.
    shares = found / found.sum(axis=2, keepdims=True) * np.array([[-1], [1]])
    masses = shares / (np.bincount(units)[units] * shifts.n)[:, None, None]
    levels, places = np.unique(scores[found], return_inverse=True)
    steps = np.diff(levels)

    def surplus(signs: Floats) -> Floats:
        """The reference's distribution function less the group's, between each two levels."""
        moved = (masses * signs[units, None, None])[found]
        return -np.cumsum(np.bincount(places, moved), dtype=np.float64)[:-1].round(12)

    potential = np.zeros(scores.shape)
    slopes = np.sign(surplus(np.ones(shifts.n)))
    potential[found] = np.concatenate([[0.0], np.cumsum(slopes * steps)])[places]
    rng = np.random.default_rng(derive_seed("wasserstein"))
    swaps = rng.choice([-1.0, 1.0], (_PERMUTATIONS, shifts.n))
    floor = float(np.mean([np.abs(surplus(signs)) @ steps for signs in swaps]))

    values = np.full(len(kept), math.nan)
    values[kept] = (shares * potential).sum(axis=(1, 2)) - floor
    excess = replace(shifts, values=values, floor=floor)
    # Noise inflates a small distance by the floor and a large one hardly at all, so the true
    # distance may be as high as the raw one. Two standard errors must reach that far.
    spread = excess.spread._replace(se=excess.spread.se + floor / 1.96)
    return replace(excess, fitted=(excess.mean, spread))
