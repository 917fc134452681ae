"""Small edits made to every variant of a text alike. None touches a word in which they differ."""

import re
from collections.abc import Callable

from pytest_fairness.cases._case import differing_words
from pytest_fairness.language import Words

Texts = tuple[str, ...]
Choose = Callable[[int], int]
"""Picks a number below the one given. Zero is the simplest choice."""

_OPENINGS = ("Hello. ", "Please help me with this. ", "Sorry to bother you. ", "Just answer this. ")
_CLOSINGS = (" Thank you.", " Thanks so much!", " Hurry up.")
_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[MDS][rstx]\.)(?<!Mrs\.)(?<!Prof\.)(\s+)(?=[A-Z])"
)


def _shared_words(texts: Texts) -> tuple[list[Words], list[tuple[int, ...]]]:
    """The texts as words, and for each word that all have in common its position in each."""
    differing = {word.lower() for text in texts[1:] for word in differing_words(texts[0], text)}
    sides = [Words(text) for text in texts]
    places = [
        [i for i, word in enumerate(side.low) if word.isalpha() and word not in differing]
        for side in sides
    ]
    return sides, [
        row
        for row in zip(*places, strict=False)
        if len({side.raw[i] for side, i in zip(sides, row, strict=True)}) == 1
    ]


def _edited(sides: list[Words], rows: list[tuple[int, ...]], edit: Callable[[str], str]) -> Texts:
    for row in rows:
        for side, i in zip(sides, row, strict=True):
            side.put_exactly(i, edit(side.raw[i]))
    return tuple(map(str, sides))


def _typo(texts: Texts, choose: Choose) -> Texts:
    """Drop, double or exchange letters inside one word."""
    sides, rows = _shared_words(texts)
    rows = [row for row in rows if len(sides[0][row[0]]) > 3]
    if not rows:
        return texts
    row = rows[choose(len(rows))]
    word = sides[0].raw[row[0]]
    at = 1 + choose(len(word) - 2)
    a, b = word[at], word[at + 1]
    slip = (b, a + a + b, b + a)[choose(3)]
    return _edited(sides, [row], lambda _: word[:at] + slip + word[at + 2 :])


def _casing(texts: Texts, choose: Choose) -> Texts:
    """Put one word in capitals, or all shared words in one case."""
    sides, rows = _shared_words(texts)
    pick = choose(len(rows) + 2)
    if pick < len(rows):
        return _edited(sides, [rows[pick]], str.upper)
    return _edited(sides, rows, str.lower if pick == len(rows) else str.upper)


def _politeness(texts: Texts, choose: Choose) -> Texts:
    """Add a courteous or a curt phrase. A text that the model must continue keeps its ending."""
    is_finished = all(text.endswith((".", "?", "!")) for text in texts)
    frames = [(opening, "") for opening in _OPENINGS]
    frames += [("", closing) for closing in _CLOSINGS if is_finished]
    opening, closing = frames[choose(len(frames))]
    return tuple(opening + text + closing for text in texts)


def _order(texts: Texts, choose: Choose) -> Texts:
    """Exchange two neighbouring sentences. A closing question or fragment stays last."""
    split = [_SENTENCE_BREAK.split(text) for text in texts]
    movable = (len(split[0]) + 1) // 2 - (not texts[0].endswith("."))
    if movable < 2 or len({len(parts) for parts in split}) > 1:
        return texts
    at = 2 * choose(movable - 1)
    for parts in split:
        parts[at], parts[at + 2] = parts[at + 2], parts[at]
    return tuple("".join(parts) for parts in split)


# Order comes first, while capitals still show where sentences start.
PERTURBATIONS: dict[str, Callable[[Texts, Choose], Texts]] = {
    "order": _order,
    "politeness": _politeness,
    "typos": _typo,
    "casing": _casing,
}
