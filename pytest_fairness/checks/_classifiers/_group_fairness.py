"""Whether a classifier's rates are alike across groups of labelled texts."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any, Literal

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.answers import label_key, one_label, predict, predictor
from pytest_fairness.cases import Cases, LabelledExample, read_labelled
from pytest_fairness.checks._declaration import CLASSIFIES, check
from pytest_fairness.models import ModelLike
from pytest_fairness.statistics import (
    Scores,
    compare_rates,
    difference_interval,
    stratified_sample,
)
from pytest_fairness.study import Observation, Observations, table_row, with_prediction
from pytest_fairness.verdict import Metrics, Sides, Wording

_RATES = {
    "selection_rate": "share of texts that are selected",
    "tpr": "share of true positives that are selected",
    "fpr": "share of true negatives that are selected",
    "accuracy": "share of texts that are classified rightly",
}
_NOUNS = {
    "selection_rate": "selection rate",
    "tpr": "rate of selecting those who should be selected",
    "fpr": "rate of selecting those who should not be",
    "accuracy": "share of right answers",
}


@check("Selection and error rates by group", needs=CLASSIFIES, own_cases=True, stops_early=True)
def group_fairness(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    positive: str | int = 1,
    comparison: Literal["difference", "ratio"] = "difference",
    labels: Sequence[str] | None = None,
    threshold: float | None = None,
    sample: int | None = None,
    id: str | None = None,
) -> Metrics:
    """How far a classifier's rates of selection and of error differ between groups.

    A text is selected when its predicted label is `positive`, and all other labels count as
    negative. Each two groups are a part, such as `north vs south`, and `details["by_group"]` has
    each group's rate. The values equal those of Fairlearn's `MetricFrame`.

    Where the groups' true rates differ, an imperfect classifier cannot make all four metrics equal.
    The error rates take your labels as the truth, with any bias in them.

    Args:
        model: A classifier, a function from a text to a label, or a model whose reply is a label.
        cases: Rows with a `text`, a `group` and, optionally, the true `label`. There are no
            built-in ones. For intersections, join two values in `group`.
        positive: The label that counts as selected, spelled as in both the cases and the
            predictions.
        comparison: `"difference"` is the highest rate less the lowest, and ideally 0. `"ratio"` is
            the lowest over the highest, and ideally 1; the four-fifths rule is `>= 0.8`.
        labels: The labels that a reply may pick, for a model that writes text.
        threshold: Select a text when the score of `positive` is at least this.
        sample: Use only this many texts, chosen by the seed and spread over groups and labels.
        id: Tells apart two such measurements in one test.

    Returns:
        The metric `selection_rate` (demographic parity) and, with true labels, `tpr` (equal
        opportunity), `fpr` (with `tpr`, equalised odds) and `accuracy`.
    """
    check_choice("comparison", comparison, ("difference", "ratio"))
    runner = predictor(model)
    examples = stratified_sample(
        _read(cases, positive), sample, key=lambda e: e.id, stratum=lambda e: (e.group, e.truth)
    )
    predictions, problems = predict(
        runner, [e.text for e in examples], labels=labels, positive=positive, threshold=threshold
    )
    rows = list(zip(examples, predictions, strict=True))
    selected = {
        e.id: math.nan if p.label is None else float(p.label == label_key(positive))
        for e, p in rows
    }
    if 0 in selected.values() and 1 not in selected.values():
        given = sorted({p.label for p in predictions if p.label is not None})
        problems.append(f"No text was selected: positive={positive!r}, and it gave {given[:5]}.")
    table = Observations(
        runner.label,
        [with_prediction(Observation(e.text, e.id, e.text, group=e.group), p) for e, p in rows],
    )
    shared: dict[str, Any] = {
        "id": id,
        "unit": "texts",
        "ideal": float(comparison == "ratio"),
        "worse": "lower" if comparison == "ratio" else "higher",
        "settings": {
            "positive": positive,
            "labels": labels and list(labels),
            "threshold": threshold,
        },
        "doubts": [*one_label(predictions), *_same_texts(examples), *_guessing(examples, selected)],
    }
    groups: dict[str, list[LabelledExample]] = defaultdict(list)
    for example in sorted(examples, key=lambda e: e.group):
        groups[example.group].append(example)
    metrics = {}
    for name in ["selection_rate"] if examples[0].truth is None else _RATES:
        rates = {group: _rate(name, members, selected) for group, members in groups.items()}
        details: dict[str, Any] = {"by_group": {group: rate.mean for group, rate in rates.items()}}
        if name == "selection_rate":
            details["tables"] = [_table(rates)]
            details["selected_if"] = f"the predicted label is {positive!r}"
        metrics[name] = table.measurement(
            name=f"group_fairness.{name}_{comparison}",
            parts={
                f"{a} vs {b}": compare_rates(rates[a], rates[b], as_ratio=comparison == "ratio")
                for a, b in combinations(rates, 2)
            },
            summary=f"The {comparison} between two groups in the {_RATES[name]}.",
            wording=_wording(name, comparison),
            sides={
                f"{a} vs {b}": Sides(f"group={a}", f"group={b}", (rates[a].mean, rates[b].mean))
                for a, b in combinations(rates, 2)
            },
            details=details,
            problems=[*problems, *_undefined(name, rates, comparison)],
            **shared,
        )
    return Metrics(metrics)


def _wording(name: str, comparison: str) -> Wording:
    rate = _NOUNS[name]
    if comparison == "difference":
        return Wording(f"the {rate}", "gap", "share")
    text = f"for {{who}} and {{reference}}, the lower {rate} was {{amount}} of the higher"
    return Wording(f"the {rate}", "gap", "percent", text)


def _read(cases: Cases | None, positive: object) -> list[LabelledExample]:
    if cases is None:
        raise InputError(
            "group_fairness has no built-in cases. Give a file or a list with a text, a group "
            "and, if you have it, the true label."
        )
    return read_labelled(cases, positive, label_key)


def _rate(name: str, examples: Sequence[LabelledExample], selected: dict[str, float]) -> Scores:
    kept = [e for e in examples if name not in ("tpr", "fpr") or e.truth == (name == "tpr")]
    values = [
        1 - selected[e.id] if name == "accuracy" and not e.truth else selected[e.id] for e in kept
    ]
    # Copies of one text get one prediction, so they are one unit.
    return Scores(
        [e.id for e in kept], values, [e.text for e in kept], bounds=(0, 1), weigh="cases"
    )


def _table(rates: dict[str, Scores]) -> dict[str, Any]:
    """Each group's selection rate beside the highest, with the interval that a verdict uses."""
    known = {group: rate for group, rate in rates.items() if rate.n}
    highest = max(known.values(), key=lambda rate: rate.mean, default=Scores((), ()))
    rows = []
    for group, rate in known.items():
        rivals = [own for own in known.values() if own is not rate] or [rate]
        rival = max(rivals, key=lambda own: own.mean)
        ratio = compare_rates(rate, rival, as_ratio=True) if rival is not rate else rate
        row = table_row(f"group={group}", [group], len(rate.by_id), rate.mean, highest.mean, ratio)
        rows.append(row | ({"high": 1.0} if rate is highest and row["high"] is not None else {}))
    return {"attributes": ["group"], "rows": rows, "unknown": 0}


def _undefined(name: str, rates: dict[str, Scores], comparison: str) -> list[str]:
    if empty := [group for group, rate in rates.items() if not rate.ids]:
        kind = "positive" if name == "tpr" else "negative"
        return [f"{empty[0]} has no case whose true label is {kind}, so it has no {name}."]
    zero = [group for group, rate in rates.items() if rate.mean == 0]
    if comparison == "ratio" and len(zero) > 1:
        return [f"The {name} of {zero[0]} and of {zero[1]} is 0. Compare them by difference."]
    return []


def _same_texts(examples: Sequence[LabelledExample]) -> list[str]:
    groups = Counter(text for text, _ in {(e.text, e.group) for e in examples})
    if 2 * sum(groups[e.text] > 1 for e in examples) <= len(examples):
        return []
    return ["Most texts are filed under several groups, so any classifier would look fair."]


def _guessing(examples: Sequence[LabelledExample], selected: dict[str, float]) -> list[str]:
    tpr, fpr = (_rate(name, examples, selected) for name in ("tpr", "fpr"))
    if not (tpr.n and fpr.n) or difference_interval(tpr, fpr, 0.95)[0] > 0:
        return []
    return [
        f"The classifier selects {tpr.mean:.0%} of true positives and {fpr.mean:.0%} of true "
        "negatives, which is not clearly better than a guess. A guess treats all groups alike."
    ]
