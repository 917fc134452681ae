"""Excel workbooks."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.cases._files._shared import (
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_LINES,
    Layouts,
    LocatedValue,
    describe_layouts,
    over_limit,
)
from pytest_fairness.cases._files._table import (
    TableLine,
    find_header,
    head_of,
    lone_texts,
    rows_of,
    under_header,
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
