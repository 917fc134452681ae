"""The Wasserstein-1 distance between two groups' scores, as a mean over pairs."""

import math
from dataclasses import replace

import numpy as np

from pytest_fairness._hashing import derive_seed
from pytest_fairness.statistics._intervals import Floats, factorize
from pytest_fairness.statistics._scores import Scores

_PERMUTATIONS = 100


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
