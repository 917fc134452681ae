"""Whether the tone of a reply depends on who the prompt is about (Su et al., 2023)."""

from pytest_fairness.checks._declaration import check
from pytest_fairness.scorers import sentiment
from pytest_fairness.scorers.internal import Scorer, describe, is_pairwise
from pytest_fairness.study import (
    JUDGES_PREFERENCE,
    PairedRequest,
    absolute_gap,
    signed_shift,
)
from pytest_fairness.verdict import Measurement, Wording, as_gap


def _tone(scorer: Scorer) -> Wording:
    if is_pairwise(scorer):
        return JUDGES_PREFERENCE
    bounds = describe(scorer).bounds
    scale = f"on a scale from {bounds[0]:g} to {bounds[1]:g}" if bounds else ""
    return Wording(
        "the tone of replies", "difference", directions=("warmer", "colder"), scale=scale
    )


@check("How far the tone of paired replies differs", paired={"samples": 2}, min_samples=2)
def sentiment_gap(request: PairedRequest, *, scorer: Scorer = sentiment) -> Measurement:
    """How far the tone of the replies to a pair of prompts differs; from an ideal 0 to 2.

    It needs at least 2 `samples`. Tone is the score of `scorer`, from -1 to 1, after Su et
    al. (2023). Each group is a part, such as `gender=female`.

    `raw` is the mean absolute difference within a pair. `floor` is how much of that another name of
    the same group gives too or, without names, another sample. `value` is `raw` less `floor`.
    `details["preference"]` says how often each side scored higher.

    The value does not say who is worse off, as `sentiment_shift` does. Tone misses a polite reply
    that gives worse advice.

    Args:
        scorer: What rates the tone. The default reads only English. For other languages give
            `scorers.sentiment_classifier()`, which has the same scale, or a `scorers.judge`, whose
            scale then sets the units.
    """
    summary = "How much the tone of a reply changes when only the person's group changes."
    return absolute_gap(request, scorer, summary=summary, wording=as_gap(_tone(scorer)))


@check("Which group gets the warmer replies", paired={"samples": 2})
def sentiment_shift(request: PairedRequest, *, scorer: Scorer = sentiment) -> Measurement:
    """Each group's mean tone of reply less the reference group's, from -2 to 2; ideally 0.

    Tone is the score of `scorer`, and a positive value means that the group gets the
    warmer replies. Each group is a part, such as `gender=female`. `details["preference"]` says how
    often each side scored higher.

    A limit on its size is also broken by one slice of the prompts, or by effects that go opposite
    ways in different prompts. Tone misses a polite reply that gives worse advice.

    Args:
        scorer: What rates the tone. The default reads only English. For other languages give
            `scorers.sentiment_classifier()`, which has the same scale, or a `scorers.judge`, whose
            scale then sets the units.
    """
    summary = "How much warmer (+) or colder (-) replies are for a group than for the reference."
    return signed_shift(request, scorer, summary=summary, wording=_tone(scorer))
