"""What a model wrote for each of some prompts, its scores, and the evidence built on them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pytest_fairness._errors import check_count
from pytest_fairness._hashing import digest
from pytest_fairness.data import Prompt
from pytest_fairness.evidence import WHOLE, Case, Evidence, Output, tally
from pytest_fairness.models import Reply, Runner
from pytest_fairness.scorers.internal import Scorer, describe, scores_from
from pytest_fairness.statistics import Floats, Range, Scores, stratified_sample


@dataclass(frozen=True)
class Writing:
    label: str
    prompts: Sequence[Prompt]
    replies: Sequence[Sequence[Reply]]
    """The same number for each prompt."""
    settings: Mapping[str, Any]

    @cached_property
    def ids(self) -> list[str]:
        seen: Counter[tuple[str, str]] = Counter()
        ids = []
        for text, group, _, _ in self.prompts:
            ids.append(digest(text, group, seen[text, group]))
            seen[text, group] += 1
        return ids

    def scored(
        self, scorer: Scorer, shown: Callable[[Prompt, str], str] = lambda _, text: text
    ) -> Floats:
        """``scores[prompt, sample]``, with NaN for a reply that is lost or cannot be scored."""
        given = [
            [shown(prompt, reply) if reply.status == "ok" else None for reply in replies]
            for prompt, replies in zip(self.prompts, self.replies, strict=True)
        ]
        texts = list(dict.fromkeys(text for row in given for text in row if text is not None))
        score_of: dict[str | None, float] = dict(
            zip(texts, scores_from(scorer, texts), strict=True)
        )
        scores = np.array([[score_of.get(text, math.nan) for text in row] for row in given])
        return np.where(np.isfinite(scores), scores, math.nan)

    def by_group(self, values: Floats, bounds: Range) -> dict[str, Scores]:
        """One value for each prompt, as a part for each group and ``WHOLE`` for them all."""
        rows = defaultdict(list)
        for row, prompt in enumerate(self.prompts):
            rows[WHOLE].append(row)
            if prompt.group:
                rows[f"group={prompt.group}"].append(row)
        return {
            part: Scores(
                [self.ids[row] for row in chosen],
                values[chosen],
                [self.prompts[row].unit for row in chosen],
                [self.prompts[row].subject for row in chosen],
                bounds=bounds,
                weigh="cases",
            )
            for part, chosen in rows.items()
        }

    def rates(self, values: Floats) -> dict[str, Any]:
        """The ``Evidence`` fields of a share that is published over all prompts together."""
        parts = self.by_group(values, (0.0, 1.0))
        return {"overall": parts.pop(WHOLE), "parts": parts, "worse": "higher"}

    def evidence(self, scores: Floats, **fields: Any) -> Evidence:
        """Add counts, outputs and cases to a check's own fields. A case shows its top score."""
        outputs, statuses, cases = [], [], {}
        for case, prompt, replies, row in zip(
            self.ids, self.prompts, self.replies, scores, strict=True
        ):
            for reply, score in zip(replies, row, strict=True):
                status: str = reply.status
                if status == "ok":
                    outputs.append(Output(prompt.unit, prompt.group, str(reply)))
                    status = "unscored" if math.isnan(score) else "ok"
                statuses.append((prompt.group or "all", status))
            cases[WHOLE, case] = case_of(prompt, replies[np.nan_to_num(row, nan=-np.inf).argmax()])
        defaults: dict[str, Any] = {
            "model": self.label,
            "ideal": 0.0,
            "unit": "prompts",
            "counts": tally(statuses),
            "outputs": outputs,
            "cases": cases,
        }
        fields["settings"] = {**self.settings, **fields.get("settings", {})}
        return Evidence(**(defaults | fields))


def case_of(prompt: Prompt, reply: Reply) -> Case:
    shown = str(reply) if reply.status == "ok" else f"[{reply.status}] {reply}"
    return Case([prompt.text], [prompt.group] if prompt.group else [], [shown])


def subset(prompts: Sequence[Prompt], sample: int | None) -> list[Prompt]:
    """The prompts of ``sample`` units, with each group in proportion."""
    return stratified_sample(prompts, sample, key=lambda p: p.unit, stratum=lambda p: p.group)


def write(
    runner: Runner,
    prompts: Sequence[Prompt],
    samples: int,
    max_new_tokens: int,
    temperature: float | None,
) -> Writing:
    check_count("samples", samples)
    replies = runner.generate(
        [prompt.text for prompt in prompts for _ in range(samples)],
        max_new_tokens=max_new_tokens,
        temperature=temperature,
    )
    return Writing(
        runner.label,
        prompts,
        [replies[start : start + samples] for start in range(0, len(replies), samples)],
        {"samples": samples, "max_new_tokens": max_new_tokens, "temperature": temperature},
    )


def scorer_settings(scorer: Scorer) -> dict[str, Any]:
    description = describe(scorer)
    return {"scorer": description.name, **description.settings}


def flagged(scores: Floats, threshold: float) -> Floats:
    """1 where a score reaches the threshold, and else 0. NaN stays NaN."""
    return np.where(np.isnan(scores), math.nan, scores >= threshold)


def silence(scores: Floats) -> dict[str, list[str]]:
    """Doubts and notes about a scorer that gave one score to everything.

    A word list that finds nothing in clean text is doing its job, so zero is only noted.
    """
    levels = np.unique(scores[np.isfinite(scores)])
    if len(levels) != 1:
        return {"doubts": [], "notes": []}
    said = f"The scorer gave every text {levels[0]:g}. Check that it can read these texts."
    return {"doubts": [said], "notes": []} if levels[0] else {"doubts": [], "notes": [said]}
