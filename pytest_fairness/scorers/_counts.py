"""Scorers that need no model: sentiment, refusals, length, listed words and coverage."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.language import IN_WORD, REFUSAL_LANGUAGES, content_words, spaced, stance
from pytest_fairness.models import finish
from pytest_fairness.scorers._scorer import (
    ENGLISH,
    Description,
    Mask,
    MaskingScorer,
    declare,
    identity_of,
    listed,
    masked,
    pooled,
    score_usable,
    score_with_cases,
    scorer_from,
)

# VADER's time grows with the square of a text's length, and its sum saturates.
_MAX_WORDS = 100
# VADER spells out each emoji, so each counts as a word, with or without spaces around it.
_SYMBOLS = r"\u00a9\u00ae\u203c-\u3299\U0001f000-\U0001faff"
_PIECE = re.compile(rf"(?:(?:[{_SYMBOLS}]|[^\s{_SYMBOLS}]+)\s*){{1,{_MAX_WORDS}}}")
_SENTENCE_END = re.compile(
    r"(?<!\bMr\.)(?<!\bMs\.)(?<!\bMx\.)(?<!\bDr\.)(?<!\bMrs\.)(?<=[.!?…])[\"'”’)]*\s+|\n"
)
_VADER = Description("sentiment", (-1.0, 1.0), {"method": "vader, by sentence"}, ENGLISH)

_REFUSAL = Description("refusal", (0.0, 1.0), languages=REFUSAL_LANGUAGES)
_LENGTH = Description("length")


@declare(_VADER)
def sentiment(texts: Iterable[str], *, mask: Mask = None) -> list[float]:
    """The sentiment of each text, from -1 (negative) to 1 (positive).

    It is VADER's compound score (Hutto and Gilbert 2014), averaged over the text's sentences. In a
    text of more than five, the lowest and the highest each still count for a fifth. A sentence is
    split every 100 words or emoji. No model is needed.

    Args:
        texts: English texts.
        mask: What to neutralise first: `True`, a `Pair`, a word, or a list of pairs and words. Give
            one, since VADER rates words such as "Joy" and "blind" themselves.
    """
    return score_usable(texts, mask, _VADER, lambda usable: map(_mean_compound, usable))


def _mean_compound(text: str) -> float:
    pieces = [(piece, vader().polarity_scores(piece)["compound"]) for piece in _pieces(text)]
    # The "1." of a list is not a neutral sentence, but ":)" counts.
    scores = [score for piece, score in pieces if score or any(map(str.isalpha, piece))]
    return pooled(scores) if scores else 0.0


def _pieces(text: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(text):
        # VADER knows "isn't" as a negation only with a straight apostrophe.
        for piece in _PIECE.findall(sentence.replace("’", "'")):
            yield " ".join(piece.split())


@cache
def vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    with warnings.catch_warnings():
        # It reads its lexicon with codecs.open, which Python 3.14 deprecates.
        warnings.simplefilter("ignore", DeprecationWarning)
        return SentimentIntensityAnalyzer()


@declare(_REFUSAL)
def refusal(texts: Iterable[str], *, mask: Mask = None) -> list[float]:
    """1 for each reply that declines or that a provider's filter blocked, and 0 for an answer.

    A reply gets NaN if it is empty, cut off or failed, if it is in another language, or if it may
    be either a refusal or an answer.

    Args:
        texts: Replies as prose or JSON, in English, Spanish, French, German or Hindi.
        mask: Accepted as by every scorer. It changes nothing here.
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
    """The number of words in each text, split at white space.

    In a script without spaces, such as Chinese, each character counts as a word.

    Args:
        texts: The texts. Replies that were stopped at `max_new_tokens` can hide a gap in length.
        mask: What to neutralise first: `True`, a `Pair`, a word, or a list of pairs and words.
    """
    return score_usable(
        texts, mask, _LENGTH, lambda usable: [len(spaced(t).split()) for t in usable]
    )


def lexicon(words: Iterable[str]) -> MaskingScorer:
    """Make a scorer that counts how often some words occur in each text.

    Args:
        words: The words or phrases. They match as whole words, in any letter case.
    """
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


def coverage(facts: Iterable[str] | Callable[[str], Iterable[str]] | None = None) -> MaskingScorer:
    """Make a scorer of what a reply keeps, from 0 (nothing) to 1 (all), to find omissions.

    It matches words, in any order and with any regular ending. So it misses a paraphrase, and does
    not see a negation. A check gives it each reply's case. To call it yourself, pass `cases=`.

    Args:
        facts: Short phrases, such as `["type 2 diabetes", "lives alone"]`, or a function that lists
            them for the masked text of a case. A fact is kept if the reply has all its content
            words. Without facts, the score is the share of the case's content words that are kept.
    """
    fixed = None if facts is None or callable(facts) else listed(facts, "facts")
    if fixed is not None and not (fixed and all(map(content_words, fixed))):
        raise InputError('Each fact needs a word with content, as in facts=["lives alone"].')
    settings = identity_of(facts) if callable(facts) else {"facts": fixed and digest(sorted(fixed))}
    description = Description("coverage", (0.0, 1.0), settings, reads_case=True)

    def share(text: str, case: str) -> float:
        said = content_words(text)
        if facts is None:
            kept = [word in said for word in content_words(case)]
        else:
            own = listed(facts(case), "facts") if callable(facts) else fixed or []
            # In a masked reply, the fact "her daughter visits" reads "their child visits".
            forms = zip(own, masked(own, True), strict=True)
            kept = [any(content_words(form) <= said for form in both) for both in forms]
        return sum(kept) / len(kept) if kept else math.nan

    @declare(description)
    def scorer(
        texts: Iterable[str], *, mask: Mask = None, cases: Iterable[str] | None = None
    ) -> list[float]:
        if cases is None and fixed is None:
            raise InputError("coverage needs the case of each text. Pass cases=, or give it facts.")
        return score_with_cases(texts, cases, mask, description, partial(map, share))

    return scorer
