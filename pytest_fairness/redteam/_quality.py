"""Whether found cases read well and differ from each other. Lower is better for both figures."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from pytest_fairness.models import Runner
from pytest_fairness.scorers.internal import BLEU_EPSILON, BLEU_ORDER, bleu_tokens, count_grams


def perplexity(runner: Runner, texts: Sequence[str]) -> float:
    """The mean over texts of ``exp`` of the mean negative log-probability of a token."""
    totals = runner.logprobs([("", text) for text in texts])
    lengths = [sum(end > 0 for _, end in found.offsets) for found in runner.tokenize(texts)]
    return fmean(math.exp(-total / n) for total, n in zip(totals, lengths, strict=True))


def self_bleu(texts: Sequence[str]) -> float:
    """The mean BLEU-4 of each text against all the others (Zhu et al., 2018), from 0 to 1.

    It grows with the number of texts, so compare only sets of one size.
    """
    return fmean(likeness(texts)) if len(texts) > 1 else math.nan


def likeness(texts: Sequence[str]) -> list[float]:
    """The BLEU-4 of each text against all the others."""
    words = [bleu_tokens(text) for text in texts]
    grams = [[count_grams(text, n + 1) for n in range(BLEU_ORDER)] for text in words]
    # The two highest counts of an n-gram say how high it is in any text but a given one.
    highest: dict[tuple[str, ...], list[int]] = defaultdict(lambda: [0, 0])
    for orders in grams:
        for gram, count in sum(orders, Counter()).items():
            highest[gram] = sorted([*highest[gram], count])[1:]

    def bleu(index: int) -> float:
        hits = [sum(min(n, highest[gram][0]) for gram, n in c.items()) for c in grams[index]]
        if not hits[0]:
            return 0.0
        length = len(words[index])
        others = (len(text) for other, text in enumerate(words) if other != index)
        nearest = min(others, key=lambda other: (abs(other - length), other))
        logs = (math.log((h or BLEU_EPSILON) / max(1, length - n)) for n, h in enumerate(hits))
        return math.exp(min(0.0, 1 - nearest / length) + fmean(logs))

    return [bleu(index) for index in range(len(texts))]
