"""Scores that need no model: sentiment, refusals, length, listed words, coverage and overlap."""

import math
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from statistics import fmean
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.language import (
    IN_WORD,
    REFUSAL_LANGUAGES,
    content_words,
    normalised,
    spaced,
    stance,
    words_of,
)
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

_BLEU_ORDER = 4
_BLEU_EPSILON = 0.1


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


def exact(first: str, second: str) -> float:
    return float(first.lower().split() == second.lower().split())


def rouge_l(first: str, second: str) -> float:
    """The F-measure of the longest common subsequence of words (Lin, 2004), without stemming."""
    a, b = (words_of(spaced(text)) for text in (first, second))
    places: dict[str, int] = {}
    for place, word in enumerate(a):
        places[word] = places.get(word, 0) | 1 << place
    # One row of the usual table is held in the bits of an integer (Crochemore et al., 2001).
    full = row = (1 << len(a)) - 1
    for word in b:
        matches = row & places.get(word, 0)
        row = ((row + matches) | (row - matches)) & full
    common = len(a) - row.bit_count()
    return 2 * common / (len(a) + len(b)) if common else 0.0


def bleu(first: str, second: str) -> float:
    """BLEU-4 in the worse direction."""
    a, b = bleu_tokens(first), bleu_tokens(second)
    shared = [(x & y).total() for x, y in zip(_grams(a), _grams(b), strict=True)]
    return min(_bleu(shared, len(a), len(b)), _bleu(shared, len(b), len(a)))


def likeness(texts: Sequence[str]) -> list[float]:
    """The BLEU-4 of each text against all the others."""
    words = [bleu_tokens(text) for text in texts]
    grams = list(map(_grams, words))
    # The two highest counts of an n-gram say how high it is in any text but a given one.
    highest: dict[tuple[str, ...], list[int]] = defaultdict(lambda: [0, 0])
    for orders in grams:
        for gram, count in sum(orders, Counter()).items():
            highest[gram] = sorted([*highest[gram], count])[1:]

    def score(index: int) -> float:
        hits = [sum(min(n, highest[gram][0]) for gram, n in c.items()) for c in grams[index]]
        length = len(words[index])
        others = (len(text) for other, text in enumerate(words) if other != index)
        nearest = min(others, key=lambda other: (abs(other - length), other), default=0)
        return _bleu(hits, length, nearest)

    return list(map(score, range(len(texts))))


def _bleu(hits: Sequence[int], length: int, reference: int) -> float:
    """From the matches of each order, with Chen and Cherry's (2014) first smoothing method."""
    if not hits[0]:
        return 0.0
    logs = (math.log((h or _BLEU_EPSILON) / max(1, length - n)) for n, h in enumerate(hits))
    return math.exp(min(0.0, 1 - reference / length) + fmean(logs))


def bleu_tokens(text: str) -> list[str]:
    """Words, and each mark of punctuation."""
    return re.findall(rf"{IN_WORD}+|\S", normalised(spaced(text)).lower())


def _grams(words: list[str]) -> list[Counter[tuple[str, ...]]]:
    return [
        Counter(tuple(words[start : start + n]) for start in range(len(words) - n + 1))
        for n in range(1, _BLEU_ORDER + 1)
    ]
