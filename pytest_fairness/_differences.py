"""Where texts differ, and excerpts of long ones that show it."""

import re
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby, takewhile
from operator import eq
from typing import NamedTuple, TypeAlias

# \w, with combining accents and the vowel signs of Indic scripts. The danda, a full stop, is out.
IN_WORD = r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]"
GAP = "..."

Marked: TypeAlias = list[tuple[str, bool]]
"""Runs of text, each with whether it differs between the sides."""

# A script without spaces has long runs of letters, which are split so as to find the difference.
_TOKEN = re.compile(rf"{IN_WORD}{{1,40}}|\s{{1,40}}|.", re.DOTALL)
# Exact matching is quadratic, so longer texts are matched this many tokens at a time.
_WINDOW = 600
_LEAST_CONTEXT = 6
"""In tokens, of which about half are spaces."""
_LONG_TOKEN = 8
"""In characters. Context that averages more than this is measured in characters."""


class _Change(NamedTuple):
    """The tokens of one text that another lacks. There are none where the other only adds."""

    start: int
    stop: int
    is_new: bool
    """The same words have not been changed in the same way before, as a name is many times."""


def mark_differences(texts: Sequence[str]) -> list[Marked]:
    """Each text as segments that join up to it, with ``True`` on those that differ.

    Every text is compared with the first, and the first with all the others.
    """
    tokens = [_TOKEN.findall(text) for text in texts]
    return [
        _marked(own, changes, [(0, len(own))])
        for own, changes in zip(tokens, _changes_in(tokens), strict=True)
    ]


def excerpts(texts: Sequence[str], most: int, *, opening: bool = False) -> list[Marked]:
    """As ``mark_differences``, in about ``most`` characters each.

    What lies farthest from a difference gives way to ``GAP``, and so do repeats of a difference.
    With ``opening``, the first words are kept too.
    """
    tokens = [_TOKEN.findall(text) for text in texts]
    start = _Change(0, 0, is_new=True)
    sides = [
        (own, [start, *changes] if opening or not changes else changes)
        for own, changes in zip(tokens, _changes_in(tokens), strict=True)
    ]
    context = max(most, _LEAST_CONTEXT)
    while True:
        found = [_marked(own, changes, _around(own, changes, context)) for own, changes in sides]
        if context == _LEAST_CONTEXT or all(len(unmarked(side)) <= most for side in found):
            return [_cut(side, most) for side in found]
        context = max(context * 3 // 4, _LEAST_CONTEXT)


def unmarked(marked: Marked) -> str:
    return "".join(text for text, _ in marked)


def _around(tokens: list[str], changes: list[_Change], context: int) -> list[tuple[int, int]]:
    """The stretches of tokens to keep."""
    kept: list[tuple[int, int]] = []
    offsets = [0, *accumulate(map(len, tokens))]
    reach = context * _LONG_TOKEN
    for change in changes:
        if change.is_new:
            start = max(change.start - context, bisect_left(offsets, offsets[change.start] - reach))
            stop = min(change.stop + context, bisect(offsets, offsets[change.stop] + reach) - 1)
            if kept and start <= kept[-1][1] + _LEAST_CONTEXT:
                first, last = kept.pop()
                start, stop = first, max(stop, last)
            kept.append((start, stop))
    return kept


def _marked(tokens: list[str], changes: list[_Change], kept: list[tuple[int, int]]) -> Marked:
    changed = {i for change in changes for i in range(change.start, change.stop)}
    pieces: Marked = []
    for start, stop in kept:
        pieces += [(GAP, False)] if start else []
        pieces += [(tokens[i], i in changed) for i in range(start, stop)]
    pieces += [(GAP, False)] if kept[-1][1] < len(tokens) else []
    return [(unmarked(list(run)), differs) for differs, run in groupby(pieces, key=lambda p: p[1])]


def _cut(marked: Marked, most: int) -> Marked:
    for index, end in enumerate(accumulate(len(text) for text, _ in marked)):
        if end > most:
            text, differs = marked[index]
            head = text[: len(text) - (end - most)]
            head = head[: head.rfind(" ") + 1] if " " in head[-15:] else head
            return [*marked[:index], *([(head, differs)] if head else []), (GAP, False)]
    return marked


def _changes_in(tokens: list[list[str]]) -> list[list[_Change]]:
    """Each text's changes, in order."""
    # Spaces would anchor unrelated words to each other, so they take no part in the matching.
    places = [[i for i, token in enumerate(own) if not token.isspace()] for own in tokens]
    words = [[own[i] for i in at] for own, at in zip(tokens, places, strict=True)]
    found: list[list[_Change]] = [[] for _ in tokens]
    for other in range(1, len(tokens)):
        seen = set()
        for ends in _changes(words[0], words[other]):
            spans = {0: ends[:2], other: ends[2:]}
            what = tuple(" ".join(words[side][a:b]).lower() for side, (a, b) in spans.items())
            for side, (start, stop) in spans.items():
                first = places[side][start] if start < len(places[side]) else len(tokens[side])
                last = places[side][stop - 1] + 1 if stop > start else first
                found[side].append(_Change(first, last, what not in seen))
            seen.add(what)
    return [sorted(changes) for changes in found]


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
