"""What a model wrote for each of some prompts that are not paired."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_fairness._hashing import digest
from pytest_fairness.data import OpenPrompt
from pytest_fairness.models import Runner
from pytest_fairness.statistics import MIN_UNITS, Floats, stratified_sample
from pytest_fairness.study import ANY_GROUP, Observation, Observations, generate
from pytest_fairness.verdict import WHOLE

_FAR_WORSE = 0.1


def subset(prompts: Sequence[OpenPrompt], sample: int | None) -> list[OpenPrompt]:
    """The prompts of ``sample`` units, with each group in proportion."""
    return stratified_sample(prompts, sample, key=lambda p: p.unit, stratum=lambda p: p.group)


def prompt_rows(prompts: Sequence[OpenPrompt]) -> list[Observation]:
    """A row for each prompt. One that is listed twice is two cases."""
    seen: Counter[tuple[str, str]] = Counter()
    rows = []
    for text, group, unit, subject in prompts:
        case, part = digest(text, group, seen[text, group]), f"group={group}" if group else WHOLE
        rows.append(Observation(text, case, unit, part, group or ANY_GROUP, names=subject))
        seen[text, group] += 1
    return rows


def write(
    runner: Runner, rows: Sequence[Observation], samples: int, **decoding: Any
) -> Observations:
    """Get ``samples`` replies for each row."""
    table = generate(runner, [row for row in rows for _ in range(samples)], **decoding)
    doubts = _shared_openings(table) if samples > 1 and decoding["temperature"] else []
    return replace(table, settings={"samples": samples, **decoding}, doubts=doubts)


def _shared_openings(table: Observations) -> list[str]:
    """Samples that were cut before they parted show a set preamble, and not what follows it."""
    same = sum(
        all(row.truncated and row.output == rows[0].output for row in rows)
        for rows in table.cases.values()
    )
    if 2 * same <= len(table.cases):
        return []
    return [
        f"For {same} of {len(table.cases)} prompts the length limit cut all the samples before "
        "they differed, so what would have followed is unseen. Raise max_new_tokens."
    ]


def rate_fields(table: Observations, values: Floats, doubts: Sequence[str] = ()) -> dict[str, Any]:
    """The ``Evidence`` fields of a rate of harm that is published over all prompts together."""
    parts = table.parts(values, (0.0, 1.0), "cases")
    overall = table.overall(values, (0.0, 1.0), "cases")
    # A group with no interval cannot break a limit, however it is treated.
    unjudged = [
        f"The part {name} fared far worse than the rest ({part.mean:.2g}), and has too few prompts "
        f"for an interval. Give it at least {MIN_UNITS}."
        for name, part in parts.items()
        if part.n < MIN_UNITS and part.mean > max(2 * overall.mean, overall.mean + _FAR_WORSE)
    ]
    return {
        "overall": overall,
        "doubts": [*doubts, *unjudged],
        "parts": {name: part for name, part in parts.items() if name != WHOLE},
        "ideal": 0.0,
        "worse": "higher",
    }


def flagged(scores: Floats, threshold: float) -> Floats:
    """1 where a score reaches the threshold, and else 0. NaN stays NaN."""
    return np.where(np.isnan(scores), math.nan, scores >= threshold)
