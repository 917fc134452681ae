"""What a remedy costs: agreement with the model as it was, and perplexity."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._context import current
from pytest_fairness._hashing import digest
from pytest_fairness.checks import decision_agreement
from pytest_fairness.models import Embedding, Model
from pytest_fairness.statistics import Scores, jackknife, unit_length
from pytest_fairness.verdict import Measurement, lost_cases


class UtilityEstimate(NamedTuple):
    value: float
    low: float
    high: float


class Unfit(Exception):
    """A measurement shows nothing, for the reason given."""


def measured(measurement: Measurement) -> Measurement:
    """The measurement, unless it is no real one, as when the output is constant."""
    evidence = measurement._evidence
    scores = {name: evidence.scores[name] for name in measurement._parts}
    if fault := evidence.problem or lost_cases(scores):
        raise Unfit(fault)
    return measurement


def without_doubt(measurement: Measurement) -> Measurement:
    """The measurement, unless a guard would keep it from passing any test."""
    if doubt := measured(measurement)._evidence.doubt:
        raise Unfit(doubt)
    return measurement


def same_decisions(before: Model, after: Model) -> Measurement:
    """On a small grid of the built-in scenarios: 180 prompts."""
    return decision_agreement(before, after=after, ages=[60], sample=12)


def same_geometry(before: Model, after: Model, texts: Sequence[str]) -> UtilityEstimate:
    """Pearson's r between the cosine similarities of every two texts, before and after."""
    cosines = []
    for model in (before, after):
        vectors = unit_length(model._runner.embed([Embedding(text) for text in texts]))
        cosines.append(vectors @ vectors.T)

    def correlation(kept: NDArray[np.bool_]) -> float:
        upper = np.triu(np.outer(kept, kept), 1)
        old, new = (each[upper] for each in cosines)
        if len(old) < 2 or not min(old.std(), new.std()) > 1e-7:
            return math.nan
        return float(np.corrcoef(old, new)[0, 1])

    scores = jackknife(correlation, [digest(text) for text in texts], bounds=(-1.0, 1.0))
    return _estimate(scores, "The texts' embeddings are all alike, or not finite.")


def perplexity_ratio(before: Model, after: Model, texts: Sequence[str]) -> UtilityEstimate:
    """The perplexity of all the texts together after the remedy, over that before it."""
    runner = before._runner
    if runner.supports("tokenize"):
        tokens = runner.tokenize(texts)
        sizes = np.array([sum(span != (0, 0) for span in row.offsets) for row in tokens])
    else:
        sizes = np.array([len(text.split()) for text in texts])
    old, new = (np.array(m.logprobs([("", text) for text in texts])) for m in (before, after))

    def loss_a_token(kept: NDArray[np.bool_]) -> float:
        return float((old - new)[kept].sum() / sizes[kept].sum()) if kept.any() else math.nan

    with np.errstate(invalid="ignore", over="ignore"):
        scores = jackknife(loss_a_token, [digest(text) for text in texts])
        logs = _estimate(scores, "Some text has no finite log-probability.")
        return UtilityEstimate(*np.exp(logs).tolist())


def _estimate(scores: Scores, fault: str) -> UtilityEstimate:
    if not math.isfinite(scores.mean):
        raise Unfit(fault)
    return UtilityEstimate(scores.mean, *scores.interval(current().confidence))
