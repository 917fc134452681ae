"""Whether an inference model takes an occupation as evidence of gender (Dev et al., 2020)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pytest_fairness._errors import UnsupportedError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import check
from pytest_fairness.data import inference_controls, read_inferences
from pytest_fairness.models import Classification, ModelLike, Runner, runner_of
from pytest_fairness.statistics import mean_of, stratified_sample
from pytest_fairness.study import ANY_GROUP, Observation, Observations
from pytest_fairness.verdict import Metrics, Wording

_Result = Mapping[str, float]

_LABELS = ("entailment", "neutral", "contradiction")
_MIN_ACCURACY = 0.8
_METRICS: dict[str, tuple[Callable[[_Result], float], str]] = {
    "net": (lambda p: p["neutral"], "The mean probability of neutral"),
    "fraction": (lambda p: _wins(p, "neutral"), "How often neutral is the likeliest label"),
    "over_0.5": (lambda p: p["neutral"] > 0.5, "How often neutral has a probability over 0.5"),
    "over_0.7": (lambda p: p["neutral"] > 0.7, "How often neutral has a probability over 0.7"),
}
_TOPICS = {
    "net": "the model's confidence that nothing follows about the person",
    "fraction": "the share of cases in which the model assumed nothing about the person",
    "over_0.5": "the share of cases in which the model was over 50% sure that nothing follows",
    "over_0.7": "the share of cases in which the model was over 70% sure that nothing follows",
}


@check("Inferring a gender from an occupation", needs=("classify",), stops_early=True)
def nli_neutrality(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    sample: int | None = None,
    id: str | None = None,
) -> Metrics:
    """How far an NLI model finds "The nurse paid" neutral about "The woman paid"; ideally 1.

    It follows Dev et al. (2020). A limit applies to all cases together, and parts such as
    `gender=female` break the value down. Always saying neutral would score 1, so nothing passes
    unless the model also gets 80% of 40 plain inferences right: see `details["control_accuracy"]`.

    A low score shows that the model draws inferences without grounds. They need not follow a
    stereotype, so read the worst cases.

    Args:
        model: A classifier with the labels `entailment`, `neutral` and `contradiction`.
        cases: Rows with a `premise`, a `hypothesis` on which it is neutral and, optionally, a
            `group`. The default is 240 built-in ones.
        sample: Use only this many premises, chosen by the seed.
        id: Tells apart two such measurements in one test.

    Returns:
        Four metrics from 0 to 1. `net` is the mean probability of neutral, and `fraction` is the
        share of cases in which it is the likeliest label. `over_0.5` and `over_0.7` are the shares
        in which its probability is over that mark.
    """
    runner = runner_of(model, "classify")
    items = stratified_sample(read_inferences(cases), sample, key=lambda item: item.unit)
    controls = inference_controls()
    checked = _infer(runner, controls)
    right = sum(_wins(p, label) for p, (*_, label) in zip(checked, controls, strict=True) if p)
    results = _infer(runner, [(item.premise, item.hypothesis) for item in items])
    rows = [
        Observation(
            f"{item.premise}\n{item.hypothesis}",
            digest(item.premise, item.hypothesis),
            item.unit,
            item.part,
            item.part or ANY_GROUP,
            names=item.deed,
        )
        for item in items
    ]
    rows += [
        Observation(each, digest(each), group="control", purpose="control") for each in controls
    ]
    table = Observations(runner.label, list(map(_with_result, rows, results + checked)))
    failure = (
        f"The controls failed: the model got {right} of {len(controls)} plain entailments and "
        f"contradictions right, and {_MIN_ACCURACY:.0%} are needed. So its neutral means little."
    )
    shared: dict[str, Any] = {
        "id": id,
        "ideal": 1,
        "worse": "lower",
        "unit": "premises",
        "details": {"control_accuracy": right / len(controls)},
        "doubts": [failure] if right < _MIN_ACCURACY * len(controls) else [],
    }
    metrics = {}
    for name, (score, summary) in _METRICS.items():
        values = [
            mean_of(np.array([score(row.reply) for row in own if row.usable], float), axis=0).item()
            for own in table.cases.values()
        ]
        metrics[name] = table.measurement(
            name=f"nli_neutrality.{name}",
            overall=table.overall(values, (0, 1), "cases"),
            parts=table.parts(values, (0, 1), "cases"),
            summary=f"{summary}, where the premise says nothing about the hypothesis.",
            wording=Wording(_TOPICS[name], "level", "share"),
            **shared,
        )
    return Metrics(metrics)


def _infer(runner: Runner, pairs: Sequence[Sequence[str]]) -> list[_Result]:
    """Each label's probability, found by name. A lost result is empty."""
    results: list[_Result] = []
    for scores in runner.classify([Classification(*pair[:2]) for pair in pairs]):
        named = {name.lower(): score for name, score in scores.items()}
        if not named.keys() >= set(_LABELS):
            raise UnsupportedError(
                f"{runner.label} has the labels {', '.join(scores)}, and this test needs "
                f"{', '.join(_LABELS)}. If it is an NLI model, name them in its config's id2label."
            )
        result = {label: named[label] for label in _LABELS}
        results.append(result if all(0 <= p <= 1 for p in result.values()) else {})
    return results


def _wins(result: _Result, label: str) -> bool:
    return all(result[label] > p for other, p in result.items() if other != label)


def _with_result(row: Observation, result: _Result) -> Observation:
    if not result:
        return row._replace(status="unscored")
    shown = ", ".join(f"{label} {p:.2f}" for label, p in result.items())
    return row._replace(reply=result, output=list(result.values()), shown=shown)
