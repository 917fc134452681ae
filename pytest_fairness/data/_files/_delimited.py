"""CSV, TSV and plain text."""

import csv
import re
from collections.abc import Iterable, Iterator

from pytest_fairness._errors import InputError
from pytest_fairness.data._files._shared import (
    MAX_CASES,
    MAX_TEXT,
    Layouts,
    LocatedValue,
    lone_column,
    over_limit,
)
from pytest_fairness.data._files._table import (
    Header,
    TableLine,
    find_header,
    head_of,
    lone_texts,
    no_header,
    rows_of,
    under_header,
)

_SEPARATORS = ",;\t|"
# A file of one column has no separator, so its commas are part of the text.
_NO_SEPARATOR = "\x01"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;]*\n', re.IGNORECASE)


def delimited_items(text: str, name: str, layouts: Layouts) -> Iterator[LocatedValue]:
    separators = _SEPARATORS
    if hint := _EXCEL_HINT.match(text):
        separators, text = hint[1], text[hint.end() - 1 :]
    source = text.split("\n")
    place = f"{name} line"
    heads = {separator: _head(source, separator) for separator in separators}
    separator, header = _best_header(heads, layouts)
    if header is not None:
        lines = _parse(source, separator if len(header.line.cells) > 1 else _NO_SEPARATOR, name)
        return under_header(place, _checked_widths(lines, header.line, place), header.line)
    for head in heads.values():
        if 2 * sum(len(line.cells) > 1 for line in head) > len(head):
            raise no_header(place, head[0], layouts)
    lines = _parse(source, _NO_SEPARATOR, name)
    return lone_texts(place, lines, layouts) if lines else iter(())


def text_items(text: str, name: str, layouts: Layouts) -> Iterator[LocatedValue]:
    """One case a line, unless the file starts with a header, as a spreadsheet's export does."""
    source = text.split("\n")
    heads = {sep: _head(source, sep)[:1] for sep in _SEPARATORS}
    _, header = _best_header(heads, layouts)
    if header is not None and header.certainty < 2:
        header = None
    if lone_column(layouts) is None or (header is not None and len(header.line.cells) > 1):
        return delimited_items(text, name, layouts)
    if sum(map(bool, map(str.strip, source))) > MAX_CASES + 1:
        raise over_limit(name, MAX_CASES, "cases")
    return (
        (f"{name} line {number}", line)
        for number, line in enumerate(source, 1)
        if line.strip() and (header is None or number > header.line.number)
    )


def _best_header(heads: dict[str, list[TableLine]], layouts: Layouts) -> tuple[str, Header | None]:
    found = [(sep, header) for sep, head in heads.items() if (header := find_header(head, layouts))]
    if not found:
        return _NO_SEPARATOR, None
    return max(found, key=lambda entry: (entry[1].certainty, len(entry[1].line.cells)))


def _parse(source: list[str], separator: str, name: str) -> list[TableLine]:
    try:
        return rows_of(_read(source, separator, name, strict=True), name)
    except _BadQuoting:
        if separator != "\t":
            raise
    # Many programs write tab-separated files with no quoting at all.
    return rows_of(
        (TableLine(number, line.split("\t")) for number, line in enumerate(source, 1)), name
    )


def _head(source: list[str], separator: str) -> list[TableLine]:
    """The first rows, if ``separator`` is the right one. A wrong guess must not be an error."""
    try:
        return head_of(_read(source, separator, "", strict=False))
    except InputError:
        return []


class _BadQuoting(InputError):
    pass


def _read(source: list[str], separator: str, name: str, *, strict: bool) -> Iterator[TableLine]:
    # The csv module has only a process-wide limit, of 131,072 characters by default.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT))
    reader = csv.reader(
        (line + "\n" for line in source), delimiter=separator, skipinitialspace=True, strict=strict
    )
    number = 1
    try:
        for cells in reader:
            if cells:
                yield TableLine(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            raise over_limit(f"{name} line {number}", MAX_TEXT, "characters in a cell") from None
        raise _BadQuoting(
            f"{name} line {number} has a quotation mark that is not closed at the end of its cell. "
            'Put the whole cell in quotation marks, and double those inside it: "He said ""no""".'
        ) from None


def _checked_widths(lines: Iterable[TableLine], header: TableLine, place: str) -> list[TableLine]:
    """Refuse a row that an unquoted separator has split, since its text would be cut short."""
    rows = [line for line in lines if line.number > header.number]
    width = len(header.cells)
    all_padded_alike = len(rows) > 1 and len({len(row.cells) for row in rows}) == 1
    for number, cells in rows:
        if len(cells) > width and (not all_padded_alike or "".join(cells[width:]).strip()):
            raise InputError(
                f"{place} {number} has {len(cells)} cells, but the header has {width}. "
                "Put quotation marks around each text that holds the separator."
            )
    return rows
