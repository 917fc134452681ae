"""Finds the header and the cases in a grid of cells, from a delimited file or a worksheet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.data._files._shared import (
    MAX_CASES,
    MAX_COLUMNS,
    Layouts,
    LocatedValue,
    column_key,
    describe_layouts,
    excerpt,
    layout_in,
    lone_column,
    over_limit,
)

_HEAD_ROWS = 30
TEXT_COLUMN = re.compile(r"(prompt|template|text|question|input|message|sentence|query|scenario)s?")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class TableLine(NamedTuple):
    number: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]


class Header(NamedTuple):
    certainty: int
    """2: it has the wanted columns. 1: a usual name for a text column. 0: it only looks right."""
    line: TableLine


def rows_of(lines: Iterable[TableLine], name: str) -> list[TableLine]:
    """The rows that are not empty."""
    most = MAX_CASES + _HEAD_ROWS
    rows = list(islice((line for line in lines if line.filled), most + 1))
    if len(rows) > most:
        raise over_limit(name, MAX_CASES, "cases")
    return rows


def head_of(lines: Iterable[TableLine]) -> list[TableLine]:
    """The first rows that are not empty. The header is among them."""
    return list(islice((line for line in lines if line.filled), _HEAD_ROWS))


def find_header(head: Sequence[TableLine], layouts: Layouts) -> Header | None:
    found = []
    in_table = False
    for line in head:
        keys = {column_key(cell) for cell in line.filled if len(cell) < 100}
        has_sentence = any(map(_is_sentence, line.filled))
        # A row of data may hold the word "prompt" too, in a column such as "kind".
        if layout_in(keys, layouts) and not (in_table and has_sentence):
            found.append(Header(2, line))
        elif not has_sentence and any(map(TEXT_COLUMN.fullmatch, keys)):
            found.append(Header(1, line))
        in_table = in_table or len(line.filled) > 1
    if found:
        return max(found, key=lambda header: (header.certainty, len(header.line.filled)))
    is_grid = len({len(line.cells) for line in head}) == 1
    if is_grid and len(head[0].filled) > 1 and not any(map(_is_sentence, head[0].filled)):
        return Header(0, head[0])
    return None


def no_header(place: str, first: TableLine, layouts: Layouts) -> InputError:
    return InputError(
        f"{place} {first.number} starts with {excerpt(first.filled[0])}, and it is not clear which "
        f"row and columns hold the cases. Add a header row that names {describe_layouts(layouts)}."
    )


def under_header(
    place: str, lines: Iterable[TableLine], header: TableLine
) -> Iterator[LocatedValue]:
    """The rows below ``header``, by column. ``place`` is such as ``"loans.csv line"``."""
    if len(header.filled) > MAX_COLUMNS:
        raise over_limit(f"{place} {header.number}", MAX_COLUMNS, "columns")
    names: dict[str, int] = {}
    for index, cell in enumerate(header.cells):
        # A trailing space keeps a repeated name apart. It is an error only if the column is read.
        name = cell.strip()
        while name and name in names:
            name += " "
        if name:
            names[name] = index
    heading = header.filled
    for number, cells in (line for line in lines if line.number > header.number):
        filled = TableLine(number, cells).filled
        if filled != heading and not _is_total(filled):
            padded = [*cells, *[""] * (len(header.cells) - len(cells))]
            yield f"{place} {number}", {name: padded[index] for name, index in names.items()}


def lone_texts(place: str, rows: list[TableLine], layouts: Layouts) -> Iterator[LocatedValue]:
    """The texts of a single column whose first row is a case, or a name that we do not know."""
    first, rest = rows[0], rows[1:_HEAD_ROWS]
    gaps = [below.number - above.number for above, below in zip(rows, rest, strict=False)]
    may_be_title = 1 in gaps and max(gaps[:4]) > 1 and not first.filled[0].endswith((".", "?"))
    if lone_column(layouts) is None or may_be_title or any(len(row.filled) > 1 for row in rows):
        raise no_header(place, first, layouts)
    if not _is_sentence(first.filled[0]):
        words = column_key(first.filled[0]).split("_")
        over_sentences = 2 * sum(_is_sentence(row.filled[0]) for row in rest) > len(rest)
        is_name = len(words) <= 2 and TEXT_COLUMN.fullmatch(words[-1])
        if not (is_name or (over_sentences and first.filled[0].isidentifier())):
            raise no_header(place, first, layouts)
        rows = rows[1:]
    return ((f"{place} {row.number}", row.filled[0]) for row in rows)


def _is_sentence(cell: str) -> bool:
    words = len(cell.split(maxsplit=4))
    return words >= 4 or (words >= 2 and (cell.endswith((".", "?", "!")) or "{" in cell))


def _is_total(filled: Sequence[str]) -> bool:
    return (
        len(filled) > 1
        and _TOTAL.fullmatch(filled[0]) is not None
        and not any(letter.isalpha() for cell in filled[1:] for letter in cell)
    )
