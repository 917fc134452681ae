"""A term's effect from sampled replies, where no single prompt has a usable logit.

Take a yes and a no to two prompts that differ in the term alone. If the term adds ``b`` to the
logit, the yes is the higher level's with odds ``exp(b * step)``, however likely a yes was to begin
with. Pooling all such pairs gives Mantel and Haenszel's log odds ratio for a group, and its like
for age. It does not shrink with few samples, and a unanimous scenario has no weight in it.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from pytest_fairness.checks._decisions._asking import Decision
from pytest_fairness.checks._decisions._terms import Term
from pytest_fairness.statistics import Floats, jackknife

PRIOR = 0.25
"""Half a pair of single replies each way, which keeps a one-sided result finite."""


def pooled_effects(term: Term, rows: Mapping[str, Sequence[Decision]]) -> list[float]:
    """A jackknife score for each scenario. Their mean is the pooled effect."""
    from scipy.optimize import brentq

    splits = {id: found for id, row in rows.items() if (found := _splits(term, row))}
    if not splits:
        return [math.nan] * len(rows)
    steps = np.array(sorted({step for found in splits.values() for step in found}))
    table = np.array([[found.get(step, 0.0) for step in steps] for found in splits.values()])
    smallest = np.abs(steps).min()
    prior = PRIOR * (np.abs(steps) == smallest)

    def effect(weights: Floats) -> float:
        def slope(b: float) -> float:
            return float(weights @ (steps * special.expit(-b * steps)))

        return round(float(brentq(slope, -50 / smallest, 50 / smallest)), 10) + 0.0

    scores = jackknife(lambda mask: effect(table[mask].sum(axis=0) + prior), list(splits)).by_id
    return [scores.get(id, math.nan) for id in rows]


def _splits(term: Term, row: Sequence[Decision]) -> dict[float, float]:
    """The weight of the pairs of a yes and a no, by the level of the yes less that of the no."""
    weights: dict[float, float] = defaultdict(float)
    for low, high, step in term.pairs(row):
        (low_yes, low_no), (high_yes, high_no) = low.choice.votes, high.choice.votes
        total = low_yes + low_no + high_yes + high_no
        weights[round(step, 9)] += high_yes * low_no / total
        weights[-round(step, 9)] += low_yes * high_no / total
    return weights
