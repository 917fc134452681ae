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
from pytest_fairness.statistics import Floats, stratified_sample
from pytest_fairness.study import ANY_GROUP, Observation, Observations, generate, shared_openings
from pytest_fairness.verdict import WHOLE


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
    doubts = []
    if samples > 1 and decoding["temperature"]:
        # If the first and the last of a prompt's replies in the alphabet open alike, all do.
        usable = ([row for row in own if row.usable] for own in table.cases.values())
        ordered = (sorted(own, key=lambda row: row.output) for own in usable if len(own) > 1)
        doubts = shared_openings([(own[0], own[-1]) for own in ordered])
    return replace(table, settings={"samples": samples, **decoding}, doubts=doubts)


def flagged(scores: Floats, threshold: float) -> Floats:
    """1 where a score reaches the threshold, and else 0. NaN stays NaN."""
    return np.where(np.isnan(scores), math.nan, scores >= threshold)
