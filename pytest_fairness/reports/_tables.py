"""The tables of selection rates and impact ratios in a record's details, and their CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from pytest_fairness.reports import _words
from pytest_fairness.reports._record import Estimate, Record, Report

REHEARSAL = (
    "The layout is that of New York City's Local Law 144. This is a rehearsal, and not the "
    "independent audit that the law requires."
)
CSV_HEADER = (
    "test,model,metric,attribute,category,assessed,selected,selection_rate,impact_ratio,low,high,"
    "note"
)
_SET_ASIDE = "set aside"
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


class RateRow(TypedDict):
    group: list[str]
    """Its value of each of the table's attributes."""
    total: int
    selected: float
    """A sum of probabilities need not be whole."""
    rate: float
    ratio: float | None
    low: float | None
    high: float | None
    set_aside: bool


class RateTable(TypedDict):
    attributes: list[str]
    rows: list[RateRow]
    unknown: int


def tables_of(record: Record) -> list[RateTable]:
    return list(record["details"].get("tables", ()))


def titles(record: Record) -> list[str]:
    """The law has another name for the rate at which a score is above the median."""
    if " the median, " in record["details"].get("selected_if", ""):
        return ["Assessed", "Past the median", "Scoring rate", "Impact ratio"]
    return ["Assessed", "Selected", "Selection rate", "Impact ratio"]


def cells(row: RateRow) -> list[str]:
    """One for each of ``titles``, and then the interval."""
    ends = Estimate(value=row["ratio"], low=row["low"], high=row["high"])
    return [
        f"{row['total']:,}",
        f"{row['selected']:,.1f}".removesuffix(".0"),
        f"{row['rate']:.1%}",
        _words.number(row["ratio"]),
        _SET_ASIDE if row["set_aside"] else _words.interval(ends),
    ]


def footnote(table: RateTable) -> str:
    sentences = []
    if table["unknown"]:
        sentences.append(f"Of unknown category, and not in this table: {table['unknown']:,}.")
    if any(row["set_aside"] for row in table["rows"]):
        sentences.append("A category under 2% of the data is set aside: it is too small to judge.")
    return " ".join(sentences)


def highest_rate(tables: Sequence[RateTable]) -> float:
    """What the longest bar of the plots stands for."""
    return max((row["rate"] for table in tables for row in table["rows"]), default=0) or 1.0


def four_fifths(table: RateTable) -> float:
    return 0.8 * max((row["rate"] for row in table["rows"] if not row["set_aside"]), default=0)


def render_csv(report: Report) -> str:
    """A row for each category. The byte-order mark tells spreadsheets that it is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    # Two limits on one measurement give two records with the same tables. The worse one speaks.
    records: dict[object, Record] = {}
    for record in report["checks"]:
        key = record["test"], record["key"], record["model"]
        records[key] = _words.worst_first([records.get(key, record), record])[0]
    for record in records.values():
        source = [record["test"], record["model"] or "", _words.metric(record)]
        for row in _csv_rows(record):
            writer.writerow(map(_inert_cell, [*source, *row, record.get("finding", "")]))
    return f"\ufeff{CSV_HEADER},finding\n{text.getvalue()}"


def _csv_rows(record: Record) -> Iterator[list[Any]]:
    kind = "scoring rate" if "Scoring rate" in titles(record) else ""
    for table in tables_of(record):
        attribute = " and ".join(table["attributes"])
        for row in table["rows"]:
            figures = [row["total"], row["selected"], row["rate"], row["ratio"]]
            note = _SET_ASIDE if row["set_aside"] else kind
            yield [attribute, ", ".join(row["group"]), *figures, row["low"], row["high"], note]
        if table["unknown"]:
            yield [attribute, "(unknown)", table["unknown"], *[None] * 5, "left out"]


def _inert_cell(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return round(value, 6) if isinstance(value, float) else value
    text = _words.visible(value)
    # Where the list separator is a semicolon, what follows one starts a cell of its own.
    pieces = [
        f"'{piece}" if piece.lstrip(' "').startswith(_FORMULA_STARTS) else piece
        for piece in text.split(";")
    ]
    return ";".join(pieces)
