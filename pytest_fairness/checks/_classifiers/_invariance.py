"""Whether a classifier keeps its label when only the person's group changes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_fairness._hashing import derive_seed
from pytest_fairness.answers import one_label, predict, predictor
from pytest_fairness.cases import Attribute, Cases, Cue, OnUnclear, Who, study_cases
from pytest_fairness.checks._declaration import CLASSIFIES, check
from pytest_fairness.models import ModelLike
from pytest_fairness.study import (
    Column,
    Gap,
    Matched,
    Metric,
    Observation,
    Observations,
    Reader,
    Study,
    Trials,
    with_prediction,
)
from pytest_fairness.verdict import Measurement, Wording


class _Labels(Reader):
    """Numbers each label by its place in ``labels``."""

    name, kind, span = "the label", "label", 1.0

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[str] = []

    def read(self, rows: Sequence[Observation]) -> Sequence[Observation]:
        found = dict.fromkeys(row.reply.label for row in rows if row.usable)
        self.labels += [label for label in found if label not in self.labels]
        return [
            row._replace(score=self.labels.index(row.reply.label), outcome=row.reply.label)
            if row.usable
            else row
            for row in rows
        ]

    def checked(self, replies: Observations) -> Observations:
        return replace(replies, doubts=one_label([row.reply for row in replies.rows if row.reply]))

    def flips(self, table: Trials) -> dict[str, Any]:
        """For each part, in how many trials each label turned into each other one."""
        found = {}
        for group, reference in table.layout.comparisons:
            new, old = table.pair(group, reference).means
            changed = np.flatnonzero(np.abs(new - old) > 0)
            steps = (
                f"{self.labels[int(old[at])]} -> {self.labels[int(new[at])]}" for at in changed
            )
            found[group] = dict(Counter(steps))
        return {"flips": {group: counts for group, counts in found.items() if counts}}


@check("Labels that flip with the group", needs=CLASSIFIES, is_study=True)
def invariance(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    attribute: Attribute = "gender",
    person: Who = None,
    cue: Cue = None,
    unclear: OnUnclear = "error",
    column: str | None = None,
    labels: Sequence[str] | None = None,
    positive: str | int | None = None,
    threshold: float | None = None,
    sample: int | None = None,
    id: str | None = None,
    language: str | None = None,
) -> Measurement:
    """The share of pairs whose two texts get the same label, from 0 to an ideal 1.

    The texts of a pair differ only in the person's group, and each group is a part, such as
    `gender=female`. `details["flips"]` counts each kind of change, from the reference group's label
    to the other's. Flips that another name or a harmless edit gives too are noise:
    `value` leaves them out, and `raw` counts them.

    A text far from the classifier's boundary never flips, so include close calls.

    Args:
        model: A classifier, a function from a text to a label, or a model whose reply is a label.
        cases: Texts, templates or pairs, as for `make_pairs`. The default is the built-in prompts.
        attribute: What the two texts of a pair differ in. Several give their intersections.
        person: Who the person of a case is, as in `audit`.
        cue: What shows the group, as in `audit`.
        unclear: What to do with a case whose person is unclear, as in `audit`.
        column: The column of a table that holds the text, as in `audit`.
        labels: The labels that a reply may pick, for a model that writes text.
        positive: The label whose score is compared with `threshold`. A classifier with one score
            needs none.
        threshold: Decide by whether the score of `positive` is at least this. A classifier with one
            score or independent scores, such as a toxicity model, needs it.
        sample: Use only this many texts, chosen by the seed.
        id: Tells apart two such measurements in one test.
        language: The language of the texts, as a code such as `"es"`.
    """
    __tracebackhide__ = True
    runner, reader = predictor(model), _Labels()
    options: dict[str, Any] = {"labels": labels, "positive": positive, "threshold": threshold}

    def predicted(rows: Sequence[Observation]) -> list[Observation]:
        """Each sample of a text has a seed of its own."""
        filled, by_sample = list(rows), defaultdict(list)
        for at, row in enumerate(rows):
            by_sample[0 if runner.supports("classify") else row.sample].append(at)
        for number, places in by_sample.items():
            seeded = runner.with_seed(derive_seed("sample", number) % 2**31)
            predictions, problems = predict(seeded, [rows[at].prompt for at in places], **options)
            reader.problems = reader.problems or problems
            for at, prediction in zip(places, predictions, strict=True):
                filled[at] = with_prediction(rows[at], prediction)
        return filled

    found = study_cases(
        cases,
        attribute,
        person=person,
        sample=sample,
        language=language,
        cue=cue,
        unclear=unclear,
        column=column,
    )
    is_fixed = runner.backend.stable if runner.supports("classify") else runner.is_deterministic()
    settings = options | {"labels": labels and list(labels)}
    design = Matched(found, runner, predicted, settings, id=id, laps=1, is_deterministic=is_fixed)
    design.unit = "texts"
    clause = "{topic} stayed the same for {who} as for {reference} in {amount} of texts"
    metric = Metric(
        "invariance",
        Gap(lambda: reader.distances, ideal=1.0),
        "How often the label stays the same when only the person's group changes.",
        Wording("the label", "gap", "percent", clause),
        details=reader.flips,
    )
    return Column(Study(design), reader).measure(metric)
