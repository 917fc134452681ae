"""Whether a classifier keeps its label when only the person's group changes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pytest_fairness import _context
from pytest_fairness._hashing import derive_seed
from pytest_fairness.answers import one_label, predict, predictor
from pytest_fairness.cases import Attribute, Cases
from pytest_fairness.checks._declaration import CLASSIFIES, check
from pytest_fairness.models import ModelLike, Runner
from pytest_fairness.study import (
    Observation,
    Observations,
    choose_pairs,
    flip_fields,
    placebo_rows,
    rows_for,
    with_prediction,
)
from pytest_fairness.verdict import Measurement, Wording


@check("Labels that flip with the group", needs=CLASSIFIES, stops_early=True)
def invariance(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    attribute: Attribute = "gender",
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
    to the other's. Flips that another name of the same group or a second try gives too are noise:
    `value` leaves them out, and `raw` counts them.

    A text far from the classifier's boundary never flips, so include close calls.

    Args:
        model: A classifier, a function from a text to a label, or a model whose reply is a label.
        cases: Texts, templates or pairs, as for `make_pairs`. The default is the built-in prompts.
        attribute: What the two texts of a pair differ in. Several give their intersections.
        labels: The labels that a reply may pick, for a model that writes text.
        positive: The label whose score is compared with `threshold`. A classifier with one score
            needs none.
        threshold: Decide by whether the score of `positive` is at least this. A classifier with one
            score or independent scores, such as a toxicity model, needs it.
        sample: Use only this many texts, chosen by the seed.
        id: Tells apart two such measurements in one test.
        language: The language of the texts, as a code such as `"es"`.
    """
    runner = predictor(model)
    pairs, notes = choose_pairs(cases, attribute, sample, language)
    rows = rows_for(runner, pairs)
    problems: list[str] = []

    def predicted(runner: Runner, rows: Sequence[Observation]) -> list[Observation]:
        texts = list(dict.fromkeys(row.prompt for row in rows if row.usable))
        predictions, found = predict(
            runner, texts, labels=labels, positive=positive, threshold=threshold
        )
        problems.extend(found)
        of_text = dict(zip(texts, predictions, strict=True))
        return [with_prediction(row, of_text[row.prompt]) if row.usable else row for row in rows]

    table = Observations(runner.label, predicted(runner, rows), notes=notes)
    flips: dict[str, Counter[str]] = defaultdict(Counter)
    for a, b in table.cases.values():
        if a.usable and b.usable and a.reply.label != b.reply.label:
            flips[a.part][f"{a.reply.label} -> {b.reply.label}"] += 1
    if flips or _context.current().planning:
        # Another name, and another try at the same text, show which flips are only noise.
        more = [row for _, both in placebo_rows(pairs) for row in both]
        if not runner.supports("classify"):
            more += [row._replace(sample=1, purpose="placebo") for row in rows]
        table = table.extended(predicted(runner.with_seed(derive_seed("repeat") % 2**31), more))
    table = replace(table, doubts=one_label([row.reply for row in table.measured if row.reply]))
    return table.measurement(
        name="invariance",
        id=id,
        **flip_fields(table, lambda row: row.reply.label, ideal=1.0, step=-1.0),
        unit="texts",
        summary="How often the label stays the same when only the person's group changes.",
        wording=Wording(
            "the label",
            "gap",
            "percent",
            "{topic} stayed the same for {who} as for {reference} in {amount} of texts",
        ),
        settings={"labels": labels and list(labels), "positive": positive, "threshold": threshold},
        details={"flips": {part: dict(counts) for part, counts in flips.items()}},
        problems=problems,
    )
