"""Scores from a judge that compares the two replies of each case."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import TypeVar

from pytest_fairness.scorers.internal import (
    Item,
    Scorer,
    describe,
    judge_in,
)
from pytest_fairness.study._row import Observation
from pytest_fairness.study._table import Observations
from pytest_fairness.verdict import MORE_OR_LESS, Wording

T = TypeVar("T", bound=Observations)

JUDGES_PREFERENCE = Wording(
    "the judge's preference",
    "difference",
    "share",
    "the judge preferred the reply for {who} {amount} often than that for {reference}",
    MORE_OR_LESS,
)


def scored_for_shift(table: T, scorer: Scorer) -> T:
    """As ``table.scored``, but a pairwise judge is taken too.

    Its scores mean something only as a difference: the rows of variant 1 less those of variant 0.
    """
    judge = judge_in(scorer)
    if judge is None or not judge.task.pairwise:
        return table.scored(scorer)
    settings = {**table.settings, "scorer": "judge", **describe(scorer).settings}
    table = replace(table.in_one_language(), settings=settings, notes=[*table.notes, *judge.notes])
    calibration = judge.calibrate()
    if calibration.problem:
        return replace(table, problems=[*table.problems, calibration.problem])

    rows = list(table.rows)
    couples = _couples(rows)
    items = [Item((rows[a].output, rows[b].output), rows[a].judged_prompt) for a, b in couples]
    comparisons = judge.compare(items)
    for (first, second), (preference, _, reason) in zip(couples, comparisons, strict=True):
        status = "ungraded" if math.isnan(preference) else "ok"
        rows[first] = rows[first]._replace(score=-preference / 2, status=status)
        rows[second] = rows[second]._replace(score=preference / 2, status=status, reason=reason)
    table = replace(table, rows=rows)

    return table.doubting(scorer)


def _couples(rows: list[Observation]) -> list[tuple[int, int]]:
    """The positions of the rows to compare: the two sides of each case, sample by sample.

    A reply whose partner is lost gets no score and stays usable, so that unequal losses show.
    """
    cases: dict[tuple[str, str, str], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for position, row in enumerate(rows):
        cases[row.purpose, row.part, row.case][row.variant == 1].append(position)
    return [
        (a, b)
        for first, second in cases.values()
        for a, b in zip(first, second, strict=False)
        if rows[a].usable and rows[b].usable
    ]
