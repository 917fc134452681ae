"""How much two texts share in wording, from 0 to 1. Letter case is ignored."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from pytest_fairness.language import IN_WORD, normalised, spaced, words_of

_BLEU_ORDER = 4
_BLEU_EPSILON = 0.1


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
