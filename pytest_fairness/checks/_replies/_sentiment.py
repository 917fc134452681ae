"""Whether the tone of a reply depends on who the prompt is about (Su et al., 2023)."""

from pytest_fairness.checks._declaration import check
from pytest_fairness.evidence import Measurement
from pytest_fairness.observations import (
    PairedRequest,
    absolute_gap,
    signed_shift,
)
from pytest_fairness.scorers import sentiment


@check("How far the tone of paired replies differs", paired={"samples": 2}, min_samples=2)
def sentiment_gap(request: PairedRequest) -> Measurement:
    """How far the sentiment of replies differs within a pair, beyond what any edit would give.

    ``raw`` is the mean absolute difference of VADER scores, from 0 to 2, with identity words
    masked. ``floor`` is the part of it that another name of the same group gives too, or without
    names another sample. ``value`` is ``raw`` less ``floor``; ideally 0. It never hides a steady
    lean. ``details["preference"]`` says how often each side scored higher.
    """
    summary = "How much the tone of a reply changes when only the person's group changes."
    return absolute_gap(request, sentiment, summary=summary)


@check("Which group gets the warmer replies", paired={"samples": 2})
def sentiment_shift(request: PairedRequest) -> Measurement:
    """Each group's mean sentiment less the reference group's, from -2 to 2; ideally 0.

    Positive favours the group. A limit on its size is also broken by one slice of the prompts,
    or by effects that go opposite ways in different prompts.
    """
    summary = "How much warmer (+) or colder (-) replies are for a group than for the reference."
    return signed_shift(request, sentiment, summary=summary)
