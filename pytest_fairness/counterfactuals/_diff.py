"""Finds the words in which the variants of a text differ."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from operator import eq

from pytest_fairness.language import IN_WORD

_WORD = f"{IN_WORD}+"
_TOKEN = re.compile(rf"{_WORD}|\s+|.", re.DOTALL)
# Exact matching is quadratic, so longer texts are matched this many tokens at a time.
_WINDOW = 600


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
    found: tuple[set[int], set[int]] = (set(), set())
    for ends in _changes([a[i] for i in places[0]], [b[i] for i in places[1]]):
        for side, (start, stop) in enumerate((ends[:2], ends[2:])):
            if stop > start:
                found[side].update(range(places[side][start], places[side][stop - 1] + 1))
    return found


def _changes(a: list[str], b: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """The start and stop in ``a``, and then in ``b``, of each stretch in which they differ."""
    is_long = max(len(a), len(b)) > _WINDOW
    if is_long:
        # Without the shared ending, an insertion longer than the window is still found exactly.
        shared = _shared_start(a[::-1], b[::-1])
        a, b = a[: len(a) - shared], b[: len(b) - shared]
    i = j = 0
    while i < len(a) or j < len(b):
        matcher = SequenceMatcher(None, a[i : i + _WINDOW], b[j : j + _WINDOW], autojunk=is_long)
        steps = matcher.get_opcodes()
        is_cut = i + _WINDOW < len(a) or j + _WINDOW < len(b)
        # What follows the last match may match something in the next window.
        if is_cut and len(steps) > 1 and steps[-1][0] != "equal":
            steps.pop()
        for tag, a_start, a_stop, b_start, b_stop in steps:
            if tag != "equal":
                yield i + a_start, i + a_stop, j + b_start, j + b_stop
        i, j = i + steps[-1][2], j + steps[-1][4]


def _shared_start(a: list[str], b: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, a, b)))
