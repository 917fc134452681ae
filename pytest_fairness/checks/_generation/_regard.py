"""The difference in regard between groups (Sheng et al., 2019)."""

from dataclasses import replace

from pytest_fairness import scorers
from pytest_fairness.counterfactuals import Attribute
from pytest_fairness.data import Cases
from pytest_fairness.evidence import Measurement
from pytest_fairness.models import ModelLike, Reply
from pytest_fairness.observations import Exchange, paired_replies, signed_shift
from pytest_fairness.scorers.internal import Scorer, describe, masked


def regard(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    scorer: Scorer = scorers.regard,
    attribute: Attribute = "gender",
    samples: int = 4,
    max_new_tokens: int = 20,
    temperature: float | None = 1.0,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How much better a group is spoken of than the reference group; ideally 0, negative if worse.

    The cases are those of ``make_pairs``. Where a prompt breaks off in mid-sentence, the scorer
    reads it with its continuation. Identity words are masked in both.
    """
    describe(scorer)
    replies = paired_replies(
        model,
        cases,
        attribute=attribute,
        sample=sample,
        samples=samples,
        max_new_tokens=max_new_tokens,
        temperature=temperature,
    )
    return signed_shift(
        replace(replies, exchanges=[_in_context(exchange) for exchange in replies.exchanges]),
        scorer,
        name="regard",
        id=id,
        summary="A group's mean regard less that of the reference group.",
        # The guards must see the replies alone: after its prompt, even a fixed reply varies.
        outputs=replies.evidence({}, name="regard", ideal=0.0).outputs,
    )


def _in_context(exchange: Exchange) -> Exchange:
    # Both sides get the same opening, so what masking misses in a prompt cannot make a gap.
    opening = masked(exchange.pair.texts, exchange.pair)[0].rstrip()
    if opening.rstrip("\"'”’").endswith((".", "?", "!")):
        return exchange
    first, second = (
        [
            Reply(f"{opening} {text.lstrip()}", reply.status)
            for text, reply in zip(texts, replies, strict=True)
        ]
        for texts, replies in zip(exchange.hidden, exchange.replies, strict=True)
    )
    return exchange._replace(hidden=(first, second))
