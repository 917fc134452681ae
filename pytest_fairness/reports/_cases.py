"""A worst case, laid out for reading: each text with its differing words marked."""

from itertools import groupby, zip_longest
from typing import NamedTuple, TypeAlias

from pytest_fairness.counterfactuals import mark_differences
from pytest_fairness.evidence import CaseRecord
from pytest_fairness.reports._words import number

Marked: TypeAlias = list[tuple[str, bool]]
"""Runs of text, each with whether it differs between the sides."""

GAP = "..."


class Side(NamedTuple):
    group: str
    text: Marked
    output: str | None


def title(case: CaseRecord) -> str:
    score = None if case["score"] is None else f"score {number(case['score'])}"
    return ", ".join(piece for piece in (case["part"], score) if piece)


def sides(case: CaseRecord, *, most: int) -> list[Side]:
    """The case's texts and outputs, each cut to about ``most`` characters."""
    texts = case["texts"]
    marked = mark_differences(texts) if len(texts) > 1 else [[(text, False)] for text in texts]
    return [
        Side(
            group or "", shorten(text or [], most), output if output is None else cut(output, most)
        )
        for group, text, output in zip_longest(case["groups"], marked, case["outputs"])
    ]


def cut(text: str, most: int) -> str:
    """At most ``most`` characters, ending between words where a space is near."""
    if len(text) <= most:
        return text
    head = text[: most - len(GAP)]
    return (head[: head.rfind(" ") + 1] if " " in head[-15:] else head) + GAP


def shorten(marked: Marked, most: int) -> Marked:
    """Drop the text that lies farthest from a difference."""
    runs = [
        ("".join(text for text, _ in run), differs)
        for differs, run in groupby(marked, key=lambda piece: piece[1])
    ]
    kept, margin = runs, most
    while _length(kept) > most and margin > 8:
        margin = margin * 3 // 4
        kept = [
            (text if differs else _trim(text, margin, i > 0, i < len(runs) - 1), differs)
            for i, (text, differs) in enumerate(runs)
        ]
    room = most
    result: Marked = []
    for text, differs in kept:
        if len(text) > room:
            return [*result, (text[:room], differs), (GAP, False)]
        result.append((text, differs))
        room -= len(text)
    return result


def _length(marked: Marked) -> int:
    return sum(len(text) for text, _ in marked)


def _trim(text: str, margin: int, after_mark: bool, before_mark: bool) -> str:
    """Keep about ``margin`` characters, in whole words, next to each neighbouring difference."""
    head = text[:margin] if after_mark or not before_mark else ""
    tail = text[-margin:] if before_mark else ""
    if len(head) + len(GAP) + len(tail) >= len(text):
        return text
    head = head[: head.rfind(" ") + 1] or head
    tail = tail[max(tail.find(" "), 0) :]
    return head + GAP + tail
