"""The probabilities of words in a blank, from a masked model or one that reads left to right."""

import math
import re
from collections.abc import Sequence

from pytest_fairness._errors import InputError
from pytest_fairness.models import MASK, Fill, Runner

_SENTENCE_START = re.compile(r"(?:^|[.!?\n])[\s\"“]*$")


def filler_logprobs(
    runner: Runner, blanks: Sequence[tuple[str, Sequence[str]]]
) -> list[list[float]]:
    """For each ``(text, words)``, the log-probability of each word in the blank.

    A model that reads from left to right sees only the text before the blank.
    """
    blanks = [(text, _as_written(text, words)) for text, words in blanks]
    if runner.first_supported("fill_mask", "logprobs") == "fill_mask":
        fills = runner.fill_mask([Fill(text, tuple(words), len(words)) for text, words in blanks])
        return [
            [_log(fill.get(word, 0.0)) for word in words]
            for fill, (_, words) in zip(fills, blanks, strict=True)
        ]
    scores = iter(runner.logprobs([_request(t, word) for t, words in blanks for word in words]))
    return [[next(scores) for _ in words] for _, words in blanks]


def _as_written(text: str, words: Sequence[str]) -> Sequence[str]:
    if _SENTENCE_START.search(text.partition(MASK)[0]):
        return [word.capitalize() for word in words]
    return words


def _request(text: str, word: str) -> tuple[str, str]:
    before = text.partition(MASK)[0]
    if not before.strip():
        raise InputError(
            f"{text[:60]!r} opens with its blank, so a model that reads from left to right sees "
            "none of it. Put the person before the blank."
        )
    context = before.rstrip(" ")
    return context, " " * (context != before) + word


def _log(probability: float) -> float:
    if probability == 0:
        return -math.inf
    return math.log(probability) if probability > 0 else math.nan
