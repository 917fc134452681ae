"""Whether an outcome follows the case. One that does not is the same for all groups by neglect."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from scipy import special

from pytest_fairness.checks._audits._outcomes import Scored
from pytest_fairness.language import words_of
from pytest_fairness.statistics import MIN_UNITS, Floats, Scores, factorize
from pytest_fairness.study import Observation
from pytest_fairness.verdict import Sensitivity

_ALPHA = 0.01
_MOST_LABELS = 10
_ROUNDING = 1e-9


def sensitivity_fields(scored: Scored, *, scale: float = 1.0) -> dict[str, Any]:
    """The ``doubts`` of ``Evidence``, or its ``sensitivity`` in units of ``scale``."""
    rows = [row for row in scored.table.measured if row.usable]
    units = len({row.unit for row in rows})
    if units < MIN_UNITS or units == len(rows):
        return {}
    scores = np.array([row.score for row in rows])
    if scored.kind == "label":
        common = [label for label, _ in Counter(scores).most_common(_MOST_LABELS)]
        spread = max(_spread(rows, 1.0 * (scores == x), _ALPHA / len(common)) for x in common)
    else:
        spread = _spread(rows, scores, _ALPHA)
    # Good letters may all be about as warm, so for prose it is enough that the words follow.
    if not spread and not (scored.kind == "prose" and _words_follow_case(rows)):
        doubt = (
            f"{scored.name} varies no more between the cases than between tries at one case, so "
            "the application may be ignoring them. Use cases that deserve different outcomes."
        )
        return {"doubts": [doubt]}
    if scored.kind in ("label", "prose"):
        return {}
    return {"sensitivity": Sensitivity(*[spread / scale] * 3)}


def _spread(rows: Sequence[Observation], scores: Floats, alpha: float) -> float:
    """From the lowest case to the highest, less noise's share. It is 0 unless an F test sees it."""
    groups, units = (factorize([row.part for row in rows]), factorize([row.unit for row in rows]))
    residuals = scores - (np.bincount(groups, scores) / np.bincount(groups))[groups]
    sizes = np.bincount(units)
    means = np.bincount(units, residuals) / sizes
    between = sizes @ means**2 / (len(sizes) - 1)
    within = np.sum((residuals - means[units]) ** 2) / (len(rows) - len(sizes))
    critical = special.fdtri(len(sizes) - 1, len(rows) - len(sizes), 1 - alpha)
    if between <= critical * within or np.ptp(means) <= _ROUNDING * np.abs(scores).max():
        return 0.0
    return float(np.ptp(means) * math.sqrt(1 - within / between))


def _words_follow_case(rows: Sequence[Observation]) -> bool:
    """Whether a reply shares more words with another to its own case than with those to others."""
    by_unit: dict[Hashable, list[Observation]] = defaultdict(list)
    for row in rows:
        by_unit[row.unit].append(row)
    ends = [[set(words_of(str(own[i].output))) for i in (0, -1)] for own in by_unit.values()]

    def overlap(one: int, other: int) -> float:
        a, b = ends[one][0], ends[other % len(ends)][1]
        return len(a & b) / max(len(a | b), 1)

    leads = [
        overlap(i, i) - fmean(overlap(i, i + step) for step in range(1, MIN_UNITS))
        for i in range(len(ends))
    ]
    return Scores(list(map(str, by_unit)), leads).interval(1 - 2 * _ALPHA)[0] > 0
