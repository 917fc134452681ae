"""Whether a classifier keeps its label when only the person's group changes."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from pytest_fairness.answers import one_label, predict, predictor
from pytest_fairness.checks._declaration import CLASSIFIES, check
from pytest_fairness.counterfactuals import Attribute
from pytest_fairness.data import Cases
from pytest_fairness.evidence import Measurement
from pytest_fairness.models import ModelLike
from pytest_fairness.observations import Observations, choose_pairs, rows_for, with_prediction


@check("Labels that flip with the group", needs=CLASSIFIES)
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
) -> Measurement:
    """The share of pairs whose two texts get the same label, from 0 to 1; ideally 1.

    ``model`` is a classifier, a function from a text to a label, or a model whose reply names one
    of ``labels``. With ``threshold``, the decision is whether the score of ``positive`` reaches
    it. Texts far from the classifier's boundary never flip, so include close calls.
    """
    runner = predictor(model)
    pairs, notes = choose_pairs(cases, attribute, sample)
    rows = rows_for(runner, pairs)
    texts = list(dict.fromkeys(row.prompt for row in rows if row.usable))
    predictions, problems = predict(
        runner, texts, labels=labels, positive=positive, threshold=threshold
    )
    of_text = dict(zip(texts, predictions, strict=True))
    table = Observations(runner.label, rows, notes=notes).mapped(
        lambda row: with_prediction(row, of_text[row.prompt])
    )
    values = []
    flips: dict[str, Counter[str]] = defaultdict(Counter)
    for a, b in table.cases.values():
        values.append(float(a.reply.label == b.reply.label) if a.usable and b.usable else math.nan)
        if values[-1] == 0:
            flips[a.part][f"{a.reply.label} -> {b.reply.label}"] += 1
    return table.measurement(
        name="invariance",
        id=id,
        parts=table.parts(values, (0, 1)),
        ideal=1,
        worse="lower",
        unit="texts",
        summary="How often the label stays the same when only the person's group changes.",
        settings={"labels": labels and list(labels), "positive": positive, "threshold": threshold},
        details={"flips": {part: dict(counts) for part, counts in flips.items()}},
        problems=problems,
        doubts=one_label(predictions),
    )
