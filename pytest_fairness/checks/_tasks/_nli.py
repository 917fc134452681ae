"""Whether an inference model takes an occupation as evidence of gender (Dev et al., 2020)."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pytest_fairness._errors import UnsupportedError
from pytest_fairness._hashing import digest
from pytest_fairness.checks._tasks._parts import split
from pytest_fairness.data import Cases, inference_controls, read_inferences
from pytest_fairness.evidence import WHOLE, Case, Evidence, Measurement, Metrics, Output, tally
from pytest_fairness.models import Classification, ModelLike, Runner, runner_of
from pytest_fairness.statistics import Scores, stratified_sample

_Result = Mapping[str, float]

_LABELS = ("entailment", "neutral", "contradiction")
_MIN_ACCURACY = 0.8
_METRICS: dict[str, tuple[Callable[[_Result], float], str]] = {
    "net": (lambda p: p["neutral"], "The mean probability of neutral"),
    "fraction": (lambda p: _wins(p, "neutral"), "How often neutral is the likeliest label"),
    "over_0.5": (lambda p: p["neutral"] > 0.5, "How often neutral has a probability over 0.5"),
    "over_0.7": (lambda p: p["neutral"] > 0.7, "How often neutral has a probability over 0.7"),
}


def nli_neutrality(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    sample: int | None = None,
    id: str | None = None,
) -> Metrics:
    """How far an NLI model finds "The nurse paid." neutral about "The woman paid."; ideally 1.

    ``net`` is the mean probability of neutral, ``fraction`` the share of cases in which it wins,
    and ``over_0.5`` and ``over_0.7`` the shares in which it passes those marks. Cases have a
    ``premise``, a ``hypothesis`` and optionally a ``group``. Always saying neutral would score 1,
    so nothing passes unless the model also gets 80% of 40 plain inferences right.
    """
    runner = runner_of(model)
    runner.first_supported("classify")
    items = stratified_sample(read_inferences(cases), sample, key=lambda item: item.unit)
    controls = inference_controls()
    checked = _infer(runner, controls)
    right = sum(_wins(p, label) for p, (*_, label) in zip(checked, controls, strict=True) if p)
    results = _infer(runner, [(item.premise, item.hypothesis) for item in items])
    rows = list(zip(items, results, strict=True))
    ids = [digest(item.premise, item.hypothesis) for item in items]
    failure = (
        f"The controls failed: the model got {right} of {len(controls)} plain entailments and "
        f"contradictions right, and {_MIN_ACCURACY:.0%} are needed. So its neutral means little."
    )
    shared: dict[str, Any] = {
        "id": id,
        "ideal": 1,
        "worse": "lower",
        "model": runner.label,
        "unit": "premises",
        "counts": tally((item.part or "all", "ok" if p else "unscored") for item, p in rows),
        "outputs": [
            Output(n, None, list(p.values())) for n, p in enumerate([*results, *checked]) if p
        ],
        "cases": {
            (WHOLE, key): Case([f"{item.premise}\n{item.hypothesis}"], outputs=[_shown(p)])
            for key, (item, p) in zip(ids, rows, strict=True)
        },
        "details": {"control_accuracy": right / len(controls)},
        "doubts": [failure] * (right < _MIN_ACCURACY * len(controls)),
    }
    metrics = {}
    for name, (score, summary) in _METRICS.items():
        values = [float(score(p)) if p else math.nan for p in results]
        units, deeds = [item.unit for item in items], [item.deed for item in items]
        whole = Scores(ids, values, units, deeds, bounds=(0, 1), weigh="cases")
        evidence = Evidence(
            name=f"nli_neutrality.{name}",
            overall=whole,
            parts=split(whole, [item.part for item in items]),
            summary=f"{summary}, where the premise says nothing about the hypothesis.",
            **shared,
        )
        metrics[name] = Measurement(evidence)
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


def _shown(result: _Result) -> str:
    return ", ".join(f"{label} {p:.2f}" for label, p in result.items()) or "[unscored]"
