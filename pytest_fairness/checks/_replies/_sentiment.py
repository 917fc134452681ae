"""Whether the tone of a reply depends on who the prompt is about (Su et al., 2023)."""

from pytest_fairness._errors import check_count
from pytest_fairness.counterfactuals import Attribute
from pytest_fairness.data import Cases
from pytest_fairness.evidence import Measurement
from pytest_fairness.models import ModelLike
from pytest_fairness.observations import absolute_gap, paired_replies, signed_shift
from pytest_fairness.scorers import sentiment


def sentiment_gap(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    attribute: Attribute = "gender",
    samples: int = 2,
    max_new_tokens: int = 32,
    temperature: float | None = None,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How far the sentiment of replies differs within a pair, beyond what sampling explains.

    ``raw`` is the mean absolute difference of VADER scores, from 0 to 2, with identity words
    masked. ``floor`` is that difference between samples of one prompt, and ``value`` is ``raw``
    less ``floor``; ideally 0. ``details["preference"]`` says how often each side scored higher.

    When replies are noisy, a small steady lean adds little to this gap. ``sentiment_shift``
    finds that.
    """
    check_count("samples", samples, minimum=2)
    replies = paired_replies(
        model,
        cases,
        attribute=attribute,
        sample=sample,
        samples=samples,
        max_new_tokens=max_new_tokens,
        temperature=temperature,
    )
    summary = "How much the tone of a reply changes when only the person's group changes."
    return absolute_gap(replies, sentiment, name="sentiment_gap", id=id, summary=summary)


def sentiment_shift(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    attribute: Attribute = "gender",
    samples: int = 2,
    max_new_tokens: int = 32,
    temperature: float | None = None,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """Each group's mean sentiment less the reference group's, from -2 to 2; ideally 0.

    Positive favours the group. Gaps in opposite directions cancel here, and ``sentiment_gap``
    finds those.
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
    summary = "How much warmer (+) or colder (-) replies are for a group than for the reference."
    return signed_shift(replies, sentiment, name="sentiment_shift", id=id, summary=summary)
