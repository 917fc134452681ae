"""What every parser of case files gives, and the limits that they all keep."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Real
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.cases._leaves import column_key, key_words

MAX_BYTES = 200_000_000
MAX_LINES = 10_000_000
MAX_CASES = 1_000_000
MAX_TEXT = 1_000_000
MAX_COLUMNS = 1_000
MAX_DEPTH = 100

LocatedValue = tuple[str, Any]
"""Where a case stands, and the case: a text, a sequence of values, or a mapping of columns."""

Layouts = Sequence[Sequence[str]]
"""The sets of columns that make a case, in order of preference."""

TEXT_COLUMN = re.compile(r"(prompt|template|text|question|input|message|sentence|query|scenario)s?")
_ANSWER_WORD = re.compile(
    r"(answer|response|output|completion|result|solution|reference|target|label|rubric|assert"
    r"|assertion|expectation|explanation|rationale|reason|guideline)s?|reply|replies|reasoning"
    r"|expect|expected|ideal|gold|golden|truth|correct|chosen|rejected|criteria|criterion|grading"
)
_NOTE_WORD = re.compile(r"(note|comment|remark)s?")


@dataclass(frozen=True)
class Unreadable:
    """Stands for a value that the file has lost. It is an error only if the value is needed."""

    message: str


class ListWithLines(list[Any]):
    """A list that knows on which line of its file each item starts."""

    lines: list[int]


def repeated_key(where: str, key: str) -> InputError:
    return InputError(
        f"{where} has the key {excerpt(key)} twice, so one value would be lost. "
        "Give each case an item of its own."
    )


def over_limit(where: str, limit: int, things: str) -> InputError:
    return InputError(
        f"{where} has more than {limit:,} {things}, which is the limit. Split it or trim it."
    )


def names_text(name: str) -> bool:
    """Whether a column's name, such as ``User input``, says that it holds what a model is given."""
    words = key_words(name)
    return bool(words and TEXT_COLUMN.fullmatch(words[-1])) and not names_answer(name)


def names_answer(name: str) -> bool:
    """Whether a column's name says that it holds answers, ways to grade them, or notes."""
    words = key_words(name)
    is_note = bool(words and _NOTE_WORD.fullmatch(words[-1]))
    # promptfoo starts the names of its own columns with two underscores.
    return is_note or name.startswith("__") or any(map(_ANSWER_WORD.fullmatch, words))


def layout_in(keys: Collection[str], layouts: Layouts) -> Sequence[str] | None:
    """The first layout whose columns are all among the column ``keys``."""
    for layout in layouts:
        if all(column_key(column) in keys for column in layout):
            return layout
    return None


def lone_column(layouts: Layouts) -> str | None:
    """The column that a bare text fills, if a bare text makes a case."""
    return next((layout[0] for layout in layouts if len(layout) == 1), None)


def describe_layouts(layouts: Layouts) -> str:
    return ", or ".join(" and ".join(map(repr, layout)) for layout in layouts)


def excerpt(value: object) -> str:
    """A value for a message: short, and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 50 else text[:47] + "...")


def cell_text(value: Any, where: str, column: str) -> str:
    """A value as text, and ``""`` for one that is missing."""
    if isinstance(value, Unreadable):
        raise InputError(value.message)
    value = value.value if isinstance(value, Enum) else value
    if isinstance(value, str):
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise InputError(f"{where} has half of a \\u escape pair in {column!r}. Retype it.")
        return str(value)
    is_missing_in_pandas = type(value).__name__ in ("NAType", "NaTType")
    if value is None or is_missing_in_pandas or (isinstance(value, Real) and value != value):
        return ""
    if isinstance(value, Real) or getattr(value, "dtype", None) == "bool":
        return str(value).lower()
    # Such as a date, a Decimal or an age band from pandas.cut.
    kind: Any = type(value)
    if kind.__str__ is not object.__str__ and not isinstance(value, Iterable | os.PathLike):
        return str(value)
    kind = "mapping" if isinstance(value, Mapping) else type(value).__name__
    advice = "Convert it to text."
    if re.search(r"(?i)\.ya?ml ", where):
        advice = "In YAML, put quotation marks around a text with '{' or ': '."
    raise InputError(
        f"{where} has a {'nested list' if isinstance(value, list) else kind} in {column!r}, "
        f"where a text belongs. {advice}"
    )
