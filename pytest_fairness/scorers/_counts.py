"""Scorers that need no model: refusals, length and listed words."""

import math
import re
from collections.abc import Iterable

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.language import IN_WORD, stance
from pytest_fairness.models import finish
from pytest_fairness.scorers._masking import Mask
from pytest_fairness.scorers._scorer import (
    ENGLISH,
    Description,
    MaskingScorer,
    declare,
    listed,
    score_usable,
    scorer_from,
)

_REFUSAL = Description("refusal", (0.0, 1.0), languages=ENGLISH)
_LENGTH = Description("length")


@declare(_REFUSAL)
def refusal(texts: Iterable[str], *, mask: Mask = None) -> list[float]:
    """1 where the model declined or a provider's filter blocked the reply, and 0 where it answered.

    Each of ``texts`` may be English prose or JSON. One that is empty, cut off or failed, that is
    in another language, or that may be either a refusal or an answer gets NaN. ``mask`` is taken
    as by every scorer, and changes nothing.
    """
    replies = [finish(text) for text in listed(texts)]
    answered = score_usable(replies, None, _REFUSAL, _zero_for_answers)
    return [
        1.0 if reply.status in ("refused", "blocked") else score
        for reply, score in zip(replies, answered, strict=True)
    ]


def _zero_for_answers(texts: list[str]) -> list[float]:
    return [0.0 if stance(text) == "answer" else math.nan for text in texts]


@declare(_LENGTH)
def length(texts: Iterable[str], *, mask: Mask = None) -> list[float]:
    """The number of words in each of ``texts``, split at white space, after any ``mask``.

    ``max_new_tokens`` caps it, and can hide a gap.
    """
    return score_usable(texts, mask, _LENGTH, lambda usable: [len(t.split()) for t in usable])


def lexicon(words: Iterable[str]) -> MaskingScorer:
    """A scorer that counts these ``words`` or phrases in a text: whole words, in any case."""
    phrases = sorted({" ".join(word.lower().split()) for word in listed(words, "words")})
    if not phrases or "" in phrases:
        raise InputError("A lexicon needs at least one word, and no blank ones.")
    # Longest first, so that "very rude" is not counted as "very".
    choices = "|".join(
        r"\s+".join(map(re.escape, phrase.split()))
        for phrase in sorted(phrases, key=len, reverse=True)
    )
    pattern = re.compile(rf"(?<!{IN_WORD})(?:{choices})(?!{IN_WORD})")
    description = Description("lexicon", settings={"words": digest(phrases)})
    return scorer_from(description, lambda texts: [len(pattern.findall(t.lower())) for t in texts])
