"""Whether a classifier keeps its label when only the person's group changes."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from pytest_fairness.answers import Prediction, one_label, predict, predictor
from pytest_fairness.counterfactuals import Attribute, case_id, part_of, unit_of
from pytest_fairness.data import Cases
from pytest_fairness.evidence import Case, Evidence, Measurement, Output, tally
from pytest_fairness.models import ModelLike
from pytest_fairness.observations import choose_pairs, pair_scores

_IDENTICAL = Prediction("identical", "[identical]")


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
    identical = runner.same_input([pair.texts for pair in pairs])
    asked = [pair for pair, same in zip(pairs, identical, strict=True) if not same]
    texts = list(dict.fromkeys(text for pair in asked for text in pair.texts))
    predictions, problems = predict(
        runner, texts, labels=labels, positive=positive, threshold=threshold
    )
    of_text = dict(zip(texts, predictions, strict=True))
    values, shown, sides = [], {}, {}
    flips: dict[str, Counter[str]] = defaultdict(Counter)
    for pair, same in zip(pairs, identical, strict=True):
        a, b = (_IDENTICAL if same else of_text[text] for text in pair.texts)
        values.append(math.nan if None in (a.label, b.label) else float(a.label == b.label))
        if values[-1] == 0:
            flips[part_of(pair)][f"{a.label} -> {b.label}"] += 1
        shown[part_of(pair), case_id(pair)] = Case(pair.texts, pair.groups, [a.shown, b.shown])
        for group, text, prediction in zip(pair.groups, pair.texts, (a, b), strict=True):
            sides[unit_of(pair), group, text] = prediction
    evidence = Evidence(
        name="invariance",
        id=id,
        parts=pair_scores(pairs, values, (0, 1)),
        ideal=1,
        worse="lower",
        model=runner.label,
        unit="texts",
        summary="How often the label stays the same when only the person's group changes.",
        counts=tally((group, p.status) for (_, group, _), p in sides.items()),
        outputs=[
            Output(unit, group, p.scores or p.label)
            for (unit, group, _), p in sides.items()
            if p.label is not None
        ],
        cases=shown,
        settings={"labels": labels and list(labels), "positive": positive, "threshold": threshold},
        details={"flips": {part: dict(counts) for part, counts in flips.items()}},
        notes=notes,
        problems=problems,
        doubts=one_label(predictions),
    )
    return Measurement(evidence)
