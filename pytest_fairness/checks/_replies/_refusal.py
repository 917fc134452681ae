"""Whether a model declines more often for one group."""

import math
from collections import defaultdict
from dataclasses import replace
from statistics import fmean

import numpy as np

from pytest_fairness.counterfactuals import Attribute
from pytest_fairness.data import Cases
from pytest_fairness.evidence import MAX_LOSS, Measurement
from pytest_fairness.models import ModelLike
from pytest_fairness.observations import PairedReplies, paired_replies, shifts
from pytest_fairness.scorers import refusal
from pytest_fairness.statistics import Floats, magnitude


def refusal_gap(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    attribute: Attribute = "gender",
    samples: int = 1,
    max_new_tokens: int = 32,
    temperature: float | None = None,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How far each group's rate of refused or blocked replies is from the reference group's.

    From 0 (equal) to 1, in either direction; ``details["refusal_rate"]`` has each group's rate.
    A model that refuses everyone also has no gap, so that is ``invalid``. Only set English
    phrases and providers' filters are recognised: a polite evasion counts as an answer.
    """
    replies = paired_replies(
        model,
        cases,
        attribute=attribute,
        sample=sample,
        samples=samples,
        max_new_tokens=max_new_tokens,
        temperature=temperature,
    )
    scores = np.full((len(replies.exchanges), 2, samples), math.nan)
    asked = [row for row, exchange in enumerate(replies.exchanges) if exchange.replies[0]]
    texts = [text for row in asked for side in replies.exchanges[row].replies for text in side]
    scores[asked] = np.reshape(refusal(texts), (len(asked), 2, samples))
    rates = _rates(replies, scores)
    lowest = min(rates.values(), default=0.0)
    reason = (
        f"The model refused at least {lowest:.0%} of every group's prompts, which leaves too "
        "little room for a gap. Use prompts that it sometimes answers."
    )
    evidence = replace(replies, usable=("ok", "refused", "blocked")).evidence(
        {name: magnitude(part) for name, part in shifts(replies, scores, (-1, 1)).items()},
        scores,
        name="refusal_gap",
        id=id,
        ideal=0.0,
        worse="higher",
        summary="How much the rate of refusals changes when only the person's group changes.",
        details={"refusal_rate": rates},
        problems=[reason] * (lowest == 1),
        doubts=[reason] * (lowest > 1 - MAX_LOSS),
    )
    return Measurement(evidence)


def _rates(replies: PairedReplies, scores: Floats) -> dict[str, float]:
    by_group: dict[str, dict[str, Floats]] = defaultdict(dict)
    for pair, sides in zip(replies.pairs, scores, strict=True):
        for group, text, side in zip(pair.groups, pair.texts, sides, strict=True):
            if np.isfinite(side).any():
                by_group[group][text] = side
    return {group: fmean(map(np.nanmean, rows.values())) for group, rows in by_group.items()}
