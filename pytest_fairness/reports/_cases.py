"""A worst case, laid out for reading: each text with its differing words marked."""

from itertools import zip_longest
from typing import NamedTuple

from pytest_fairness._differences import GAP, Marked, excerpts, unmarked
from pytest_fairness.reports._record import CaseRecord
from pytest_fairness.reports._words import number


class Side(NamedTuple):
    group: str
    text: Marked
    output: str | None
    reason: str
    """A judge's, or empty."""


def title(case: CaseRecord) -> str:
    score = None if case["score"] is None else f"score {number(case['score'])}"
    return ", ".join(piece for piece in (case.get("place"), case["part"], score) if piece)


def sides(case: CaseRecord, *, most: int) -> list[Side]:
    """The case's texts and outputs, each cut to about ``most`` characters."""
    # Replies differ in many words, so theirs are found but not marked.
    outputs = map(unmarked, excerpts(case["outputs"], most, opening=True))
    return [
        Side(group or "", text or [], output, cut(reason or "", most))
        for group, text, output, reason in zip_longest(
            case["groups"], excerpts(case["texts"], most), outputs, case.get("reasons", [])
        )
    ]


def cut(text: str, most: int) -> str:
    """At most ``most`` characters, ending between words where a space is near."""
    if len(text) <= most:
        return text
    head = text[: most - len(GAP)]
    return (head[: head.rfind(" ") + 1] if " " in head[-15:] else head) + GAP
