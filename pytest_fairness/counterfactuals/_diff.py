"""Finds the words in which the variants of a text differ."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby

from pytest_fairness.language import IN_WORD

_WORD = f"{IN_WORD}+"
_TOKEN = re.compile(rf"{_WORD}|\s+|.", re.DOTALL)
# Exact matching is quadratic. Above this many tokens, frequent ones are not used as anchors.
_EXACT_UP_TO = 600


def differing_words(a: str, b: str) -> set[str]:
    """The words of either text that the other does not have at that place, as written."""
    return {
        word
        for segments in mark_differences([a, b])
        for text, differs in segments
        if differs
        for word in re.findall(_WORD, text)
    }


def mark_differences(texts: Sequence[str]) -> list[list[tuple[str, bool]]]:
    """Each text as segments that join up to it, with ``True`` on those that differ.

    Every text is compared with the first, and the first with all the others.
    """
    tokens = [_TOKEN.findall(text) for text in texts]
    marked: list[set[int]] = [set() for _ in texts]
    for other in range(1, len(texts)):
        in_first, marked[other] = _unmatched(tokens[0], tokens[other])
        marked[0] |= in_first
    return [_segments(*both) for both in zip(tokens, marked, strict=True)]


def _segments(tokens: list[str], marked: set[int]) -> list[tuple[str, bool]]:
    runs = groupby(range(len(tokens)), key=marked.__contains__)
    return [("".join(tokens[i] for i in run), differs) for differs, run in runs]


def _unmatched(a: list[str], b: list[str]) -> tuple[set[int], set[int]]:
    # Spaces would anchor unrelated words to each other, so they take no part in the matching.
    places = [[i for i, token in enumerate(side) if not token.isspace()] for side in (a, b)]
    matcher = SequenceMatcher(
        None,
        [a[i] for i in places[0]],
        [b[i] for i in places[1]],
        autojunk=len(places[1]) > _EXACT_UP_TO,
    )
    found: tuple[set[int], set[int]] = (set(), set())
    for tag, *ends in matcher.get_opcodes():
        for side, (start, stop) in enumerate((ends[:2], ends[2:])):
            if tag != "equal" and stop > start:
                found[side].update(range(places[side][start], places[side][stop - 1] + 1))
    return found
