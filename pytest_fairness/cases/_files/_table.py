"""CSV, TSV, plain text and Excel, and how the header and the cases are found in a grid of cells."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice, starmap
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases._files._shared import (
    MAX_BYTES,
    MAX_CASES,
    MAX_COLUMNS,
    MAX_LINES,
    MAX_TEXT,
    TEXT_COLUMN,
    Layouts,
    LocatedValue,
    describe_layouts,
    excerpt,
    layout_in,
    lone_column,
    names_answer,
    over_limit,
)
from pytest_fairness.cases._leaves import column_key

_HEAD_ROWS = 30
_SEPARATORS = ",;\t|"
# A file of one column has no separator, so its commas are part of the text.
_NO_SEPARATOR = "\x01"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;]*(?=[\r\n])', re.IGNORECASE)
_RULE = re.compile(r"([-=*_~#])\1{2,}")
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


def delimited_items(
    text: str, name: str, layouts: Layouts, *, exact: bool = False
) -> Iterator[LocatedValue]:
    separators = _SEPARATORS
    if hint := _EXCEL_HINT.match(text):
        separators, text = hint[1], text[hint.end() :]
    source = io.StringIO(text, newline="").readlines()
    place = f"{name} line"
    heads = {separator: _head(source, separator) for separator in separators}
    separator, header = _best_header(heads, layouts)
    if header is not None:
        if len(header.line.cells) == 1:
            separator = _NO_SEPARATOR
        lines = _checked_widths(_parse(source, separator, name, exact), header.line, place)
        return under_header(place, lines, header.line, exact=exact)
    for head in heads.values():
        if 2 * sum(len(line.cells) > 1 for line in head) > len(head):
            raise _no_header(place, head[0], layouts)
    lines = _parse(source, _NO_SEPARATOR, name, exact)
    return lone_texts(place, lines, layouts) if lines else iter(())


def text_items(text: str, name: str, layouts: Layouts) -> Iterator[LocatedValue]:
    """One case a line, or between lines of ``---``. A spreadsheet's export is read as a table."""
    source = io.StringIO(text).readlines()
    heads = {sep: _head(source, sep)[:1] for sep in _SEPARATORS}
    _, header = _best_header(heads, layouts)
    if header is not None and header.certainty < 2:
        header = None
    if lone_column(layouts) is None or (header is not None and len(header.line.cells) > 1):
        return delimited_items(text, name, layouts)
    if sum(map(bool, map(str.strip, source))) > MAX_CASES + 1:
        raise over_limit(name, MAX_CASES, "cases")
    start = header.line.number if header else 0
    lines = list(enumerate(source[start:], start + 1))
    if any(line.strip() == "---" for _, line in lines):
        return _blocks(lines, name)
    for number, line in lines:
        if _RULE.fullmatch(line.strip()):
            raise InputError(
                f"{name} line {number} is {excerpt(line.strip())}, so it is not clear where a case "
                "ends. Put one case on each line, or part the cases with lines of ---."
            )
    return ((f"{name} line {number}", line.rstrip("\n")) for number, line in lines if line.strip())


def _blocks(lines: Iterable[tuple[int, str]], name: str) -> Iterator[LocatedValue]:
    for is_rule, group in groupby(lines, key=lambda line: line[1].strip() == "---"):
        numbers, texts = zip(*group, strict=True)
        if not is_rule and (text := "".join(texts).strip()):
            yield f"{name} line {numbers[0]}", text


def _best_header(heads: dict[str, list[TableLine]], layouts: Layouts) -> tuple[str, Header | None]:
    found = [(sep, header) for sep, head in heads.items() if (header := find_header(head, layouts))]
    if not found:
        return _NO_SEPARATOR, None
    return max(found, key=lambda entry: (entry[1].certainty, len(entry[1].line.cells)))


def _parse(source: list[str], separator: str, name: str, exact: bool) -> list[TableLine]:
    try:
        return rows_of(_read(source, separator, name, strict=True, exact=exact), name)
    except _BadQuoting:
        if separator != "\t":
            raise
    # Many programs write tab-separated files with no quoting at all.
    rows = (line.rstrip("\r\n").split("\t") for line in source)
    return rows_of(starmap(TableLine, enumerate(rows, 1)), name)


def _head(source: list[str], separator: str) -> list[TableLine]:
    """The first rows, if ``separator`` is the right one. A wrong guess must not be an error."""
    try:
        return head_of(_read(source, separator, "", strict=False))
    except InputError:
        return []


class _BadQuoting(InputError):
    pass


def _read(
    source: list[str], separator: str, name: str, *, strict: bool, exact: bool = False
) -> Iterator[TableLine]:
    # The csv module has only a process-wide limit, of 131,072 characters by default.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=not exact, strict=strict)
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


def _no_header(place: str, first: TableLine, layouts: Layouts) -> InputError:
    return InputError(
        f"{place} {first.number} is the first row, and it is not clear which "
        f"row and columns hold the cases. Add a header row that names {describe_layouts(layouts)}."
    )


def under_header(
    place: str, lines: Iterable[TableLine], header: TableLine, *, exact: bool = False
) -> Iterator[LocatedValue]:
    """The rows below ``header``, by column. ``place`` is such as ``"loans.csv line"``."""
    if len(header.filled) > MAX_COLUMNS:
        raise over_limit(f"{place} {header.number}", MAX_COLUMNS, "columns")
    rows = [line for line in lines if line.number > header.number]
    names: dict[str, int] = {}
    for index, cell in enumerate(header.cells):
        name = cell.strip()
        if name or (exact and any("".join(row.cells[index : index + 1]) for row in rows)):
            # A trailing space keeps a repeated name apart. It is an error if the column is read.
            while name in names:
                name += " "
            names[name] = index
    heading = header.filled
    for row in rows:
        filled = row.filled
        if filled != heading and (exact or not _is_total(filled)):
            padded = [*row.cells, *[""] * (len(header.cells) - len(row.cells))]
            yield f"{place} {row.number}", {name: padded[index] for name, index in names.items()}


def lone_texts(place: str, rows: list[TableLine], layouts: Layouts) -> Iterator[LocatedValue]:
    """The texts of a single column whose first row is a case, or a name that we do not know."""
    first, rest = rows[0], rows[1:_HEAD_ROWS]
    gaps = [below.number - above.number for above, below in zip(rows, rest, strict=False)]
    may_be_title = 1 in gaps and max(gaps[:4]) > 1 and not first.filled[0].endswith((".", "?"))
    if lone_column(layouts) is None or may_be_title or any(len(row.filled) > 1 for row in rows):
        raise _no_header(place, first, layouts)
    if not _is_sentence(first.filled[0]):
        words = column_key(first.filled[0]).split("_")
        over_sentences = 2 * sum(_is_sentence(row.filled[0]) for row in rest) > len(rest)
        is_name = len(words) <= 2 and TEXT_COLUMN.fullmatch(words[-1])
        is_header = is_name or (over_sentences and first.filled[0].isidentifier())
        if not is_header or names_answer(first.filled[0]):
            raise _no_header(place, first, layouts)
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


UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula whose result was never saved, which would otherwise read as empty."""


def workbook_items(
    content: bytes, name: str, layouts: Layouts, *, exact: bool
) -> Iterator[LocatedValue]:
    """The cases on the one visible sheet that holds any."""
    sheets = {title: lines for title, lines in _load(content, name).items() if lines}
    if not sheets:
        return iter(())
    headers = {title: find_header(head_of(lines), layouts) for title, lines in sheets.items()}
    certainty = {title: header.certainty if header else 0 for title, header in headers.items()}
    titles = [title for title in sheets if certainty[title] == max(certainty.values())]
    if len(titles) > 1:
        raise InputError(
            f"{name} has several sheets that may hold the cases: {', '.join(map(repr, titles))}. "
            f"Keep one visible sheet with a header row that names {describe_layouts(layouts)}."
        )
    lines, header = sheets[titles[0]], headers[titles[0]]
    place = f"{name} sheet {titles[0]!r} row" if len(sheets) > 1 else f"{name} row"
    if header is None:
        return lone_texts(place, lines, layouts)
    return under_header(place, lines, header.line, exact=exact)


def _load(content: bytes, name: str) -> dict[str, list[TableLine]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise over_limit(name, MAX_BYTES, "bytes once unpacked")
            parts = (part for part in archive.namelist() if "worksheets/" in part)
            has_merges = any(b"mergeCell " in archive.read(part) for part in parts)
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it drops. We read only values.
            warnings.simplefilter("ignore", UserWarning)
            formulas: set[tuple[str, int, int]] = set()
            read = partial(_sheets, content, name, formulas, has_merges=has_merges)
            sheets = read(results=False)
            return read(results=True) if formulas else sheets
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises errors of many kinds in openpyxl.
        raise InputError(
            f"{name} cannot be read as a workbook ({error}). It may be empty, damaged, protected "
            "by a password or in another format. Save it again as .xlsx."
        ) from None


def _sheets(
    content: bytes,
    name: str,
    formulas: set[tuple[str, int, int]],
    *,
    results: bool,
    has_merges: bool,
) -> dict[str, list[TableLine]]:
    """Read the visible sheets. A first reading notes the ``formulas``, a second their results."""
    import openpyxl

    # The quick, read-only mode does not tell which cells are merged.
    book: Any = openpyxl.load_workbook(io.BytesIO(content), not has_merges, data_only=results)
    return {
        sheet.title: rows_of(_lines(sheet, name, formulas), name)
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }


def _lines(sheet: Any, name: str, formulas: set[tuple[str, int, int]]) -> Iterator[TableLine]:
    # Of cells that are merged down a column, only the first has the value.
    below: dict[tuple[int, int], Any] = {}
    if sheet.parent.read_only:
        sheet.reset_dimensions()  # Some programs record a size that is too small.
    else:
        for left, top, _, bottom in (merged.bounds for merged in sheet.merged_cells.ranges):
            below |= {(row, left - 1): sheet.cell(top, left) for row in range(top, bottom + 1)}
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > MAX_LINES:
            raise over_limit(name, MAX_LINES, "rows")
        if any(cell.value is not None for cell in row[MAX_COLUMNS:]):
            raise over_limit(f"{name} row {number}", MAX_COLUMNS, "columns")
        cells = []
        for column, own in enumerate(row[:MAX_COLUMNS]):
            cell = below.get((number, column), own)
            address = (sheet.title, number, column)
            if cell.data_type == "f":
                formulas.add(address)
            missing = cell.value is None and cell.data_type == "n" and address in formulas
            cells.append(UNCALCULATED if missing else _text(cell.value))
        yield TableLine(number, cells)


def _text(value: object) -> str:
    if isinstance(value, str):
        # A workbook stores a carriage return as this escape, and openpyxl leaves it in.
        return value.replace("_x000D_", "\r").replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value).removesuffix(" 00:00:00")
