"""Whether the tone of a reply depends on who the prompt is about (Su et al., 2023)."""

from pytest_fairness.checks._declaration import check
from pytest_fairness.evidence import Measurement
from pytest_fairness.observations import (
    PairedRequest,
    absolute_gap,
    difference_bounds,
    signed_shift,
)
from pytest_fairness.scorers import sentiment


@check("How far the tone of paired replies differs", paired={"samples": 2}, min_samples=2)
def sentiment_gap(request: PairedRequest) -> Measurement:
    """How far the sentiment of replies differs within a pair, beyond what sampling explains.

    ``raw`` is the mean absolute difference of VADER scores, from 0 to 2, with identity words
    masked. ``floor`` is that difference between samples of one prompt, and ``value`` is ``raw``
    less ``floor``; ideally 0. ``details["preference"]`` says how often each side scored higher.

    When replies are noisy, a small steady lean adds little to this gap. ``sentiment_shift``
    finds that.
    """
    summary = "How much the tone of a reply changes when only the person's group changes."
    replies = request.ask().scored(sentiment)
    return absolute_gap(replies, difference_bounds(sentiment), summary=summary)


@check("Which group gets the warmer replies", paired={"samples": 2})
def sentiment_shift(request: PairedRequest) -> Measurement:
    """Each group's mean sentiment less the reference group's, from -2 to 2; ideally 0.

    Positive favours the group. Gaps in opposite directions cancel here, and ``sentiment_gap``
    finds those.
    """
    summary = "How much warmer (+) or colder (-) replies are for a group than for the reference."
    replies = request.ask().scored(sentiment)
    return signed_shift(replies, difference_bounds(sentiment), summary=summary)
