"""The one reader of users' cases, from a file or a list, and the writer of case files."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._paths import resolve_path, unused_path, write_text
from pytest_fairness.data._files._open import file_items
from pytest_fairness.data._files._shared import (
    MAX_BYTES,
    MAX_CASES,
    MAX_TEXT,
    Layouts,
    LocatedValue,
    column_key,
    describe_layouts,
    excerpt,
    layout_in,
    lone_column,
    over_limit,
)
from pytest_fairness.data._files._table import TEXT_COLUMN
from pytest_fairness.data._files._workbook import UNCALCULATED

Cases = str | os.PathLike[str] | Iterable[Any]
"""A path, relative to the test file, or a list of texts, tuples or mappings."""

_FORMAT_KEY = "pytest_fairness_cases"
_FORMAT = 1
_SAMPLE = 200
_SHEET_ERRORS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_SIDE_COLUMN = re.compile(r"(note|comment|remark|answer|response|output)s?|reply|expected")


class Row(dict[str, Any]):
    """One case, by column. A value is a text or a list of texts; an empty column is left out."""

    __slots__ = ("where",)
    where: str
    """Such as ``loans.csv line 7``, for messages."""

    def text(self, column: str) -> str:
        """The value of a column that must not be a list."""
        value = self[column]
        if not isinstance(value, str):
            raise InputError(f"{self.where} has a list as its {column!r}. It must be one text.")
        return value


def read_prompts(cases: Cases) -> list[str]:
    """The texts in the column ``prompt``, or in the only column of texts."""
    return [row.text("prompt") for row in read_rows(cases, required=["prompt"])]


def read_rows(cases: Cases, *, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The cases, with only the named columns. A tuple fills ``required``, then ``optional``.

    Texts from a file are tidied. Texts from a list stay exactly as they are.
    """
    return read_layouts(cases, [required], optional)


def read_layouts(cases: Cases, layouts: Layouts, optional: Sequence[str] = ()) -> list[Row]:
    """As ``read_rows``, where each case may have any one of several sets of columns."""
    if isinstance(cases, str | os.PathLike):
        name, items = Path(cases).name, file_items(cases, layouts)
    else:
        name = "cases"
        items = ((f"cases[{index}]", case) for index, case in enumerate(cases_in_code(cases)))
    head = list(islice(items, _SAMPLE))
    from_file = isinstance(cases, str | os.PathLike)
    tidy = from_file and not _take_format_line(head)
    builder = _RowBuilder(name, layouts, optional, _lone_text_key(head, layouts), tidy=tidy)
    rows = [builder.row(*item) for item in islice(chain(head, items), MAX_CASES + 1)]
    if len(rows) > MAX_CASES:
        raise over_limit(name, MAX_CASES, "cases")
    if not rows:
        raise InputError(f"{name} is empty: there are no cases in it. Add at least one.")
    return rows


def cases_in_code(cases: object) -> Iterator[Any]:
    """Each of the cases that were given in code."""
    if hasattr(cases, "columns") and hasattr(cases, "to_dict"):
        # Iterating over a data frame would give the names of its columns as the prompts.
        cases = cases.to_dicts() if hasattr(cases, "to_dicts") else cases.to_dict("records")
    if isinstance(cases, set | frozenset):
        return iter(sorted(cases, key=repr))
    if isinstance(cases, Mapping | bytes) or not isinstance(cases, Iterable):
        raise InputError(f"Got a {type(cases).__name__} as cases. Give a list or a file's path.")
    return iter(cases)


def new_case_file(path: str | os.PathLike[str]) -> Path:
    """The path of a case file that is about to be made."""
    _jsonl(path)
    return unused_path(path)


def _jsonl(path: str | os.PathLike[str]) -> Path:
    target = resolve_path(path)
    if target.suffix.lower() != ".jsonl":
        raise InputError(f"Cases are written as JSON Lines, so {target.name} must end in .jsonl.")
    return target


def write_cases(path: str | os.PathLike[str], cases: Iterable[Mapping[str, Any]]) -> Path:
    """Write JSON Lines that the reader gives back exactly. An old file is replaced at once."""
    target = _jsonl(path)
    records = [{_FORMAT_KEY: _FORMAT}, *map(dict, cases)]
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    try:
        write_text(target, text)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
    return target


def _take_format_line(head: list[LocatedValue]) -> bool:
    """Remove the first line of a file that ``write_cases`` wrote, and say if there was one."""
    if not (head and isinstance(head[0][1], dict) and _FORMAT_KEY in head[0][1]):
        return False
    where, record = head.pop(0)
    if record[_FORMAT_KEY] != str(_FORMAT):
        raise InputError(
            f"{where} says that the file has a format other than {_FORMAT}, the one that this "
            "release reads. Upgrade pytest-fairness."
        )
    return True


def _lone_text_key(head: Sequence[LocatedValue], layouts: Layouts) -> str | None:
    """The only column of prose, where no case has the columns that we look for."""
    columns: dict[str, list[str]] = {}
    for _, case in head:
        if not isinstance(case, Mapping):
            return None
        for key, value in case.items():
            columns.setdefault(column_key(str(key)), []).append(
                value if isinstance(value, str) else ""
            )
    if lone_column(layouts) is None or layout_in(columns, layouts):
        return None
    prose = [
        key
        for key, texts in columns.items()
        if not _SIDE_COLUMN.fullmatch(key)
        and _is_prose(texts, len(head), len(columns) == 1 or bool(TEXT_COLUMN.fullmatch(key)))
    ]
    return prose[0] if len(prose) == 1 else None


def _is_prose(texts: Iterable[str], cases: int, expected: bool) -> bool:
    """Whether over a third of the cases have three words here, or one where text is expected."""
    counts = (sum(any(map(str.isalpha, word)) for word in text[:500].split()) for text in texts)
    return 3 * sum(count >= (1 if expected else 3) for count in counts) > cases


class _RowBuilder:
    def __init__(
        self, name: str, layouts: Layouts, optional: Sequence[str], lone: str | None, *, tidy: bool
    ) -> None:
        self._name, self._layouts, self._optional = name, layouts, optional
        self._lone, self._tidy = lone, tidy
        self._characters = 0
        self._plans: dict[tuple[Any, ...], tuple[Sequence[str], dict[str, Any]]] = {}

    def row(self, where: str, case: Any) -> Row:
        if not isinstance(case, Mapping):
            case = self._by_position(where, case)
        names = tuple(case)
        if names not in self._plans:
            self._plans[names] = self._plan(where, names)
        layout, sources = self._plans[names]
        row = Row()
        row.where = where
        for column, source in sources.items():
            value = case[source]
            if isinstance(value, list | tuple):
                value = [self._text(item, where, column) for item in value]
            else:
                value = self._text(value, where, column)
            if value and not (isinstance(value, str) and value.isspace()):
                row[column] = value
            elif column in layout:
                raise InputError(f"{where} has an empty {column!r}. Fill it in or remove the case.")
        return row

    def _by_position(self, where: str, case: Any) -> dict[str, Any]:
        values = case if isinstance(case, list | tuple) else [case]
        extra = self._optional if len(self._layouts) == 1 else ()
        for layout in self._layouts:
            if len(layout) <= len(values) <= len(layout) + len(extra):
                return dict(zip([*layout, *extra], values, strict=False))
        raise InputError(
            f"{where} has {len(values)} value(s), "
            f"but a case needs {describe_layouts(self._layouts)}."
        )

    def _plan(self, where: str, names: Sequence[Any]) -> tuple[Sequence[str], dict[str, Any]]:
        """The layout of cases that have these keys, and the key from which each column comes."""
        found: dict[str, list[Any]] = {}
        for name in names:
            key = column_key(str(name))
            if key == self._lone:
                key = column_key(lone_column(self._layouts) or key)
            found.setdefault(key, []).append(name)
        layout = layout_in(found, self._layouts)
        if layout is None:
            raise InputError(
                f"{where} has {', '.join(map(excerpt, names[:12])) or 'no columns'}, but a case "
                f"needs {describe_layouts(self._layouts)}. Add or rename the column or key."
            )
        sources = {}
        for column in (*layout, *self._optional):
            keys = found.get(column_key(column), [])
            if len(keys) > 1:
                raise InputError(f"{where} has more than one column {column!r}. Keep one.")
            if keys:
                sources[column] = keys[0]
        return layout, sources

    def _text(self, value: Any, where: str, column: str) -> str:
        text = value if isinstance(value, str) else _scalar_text(value, where, column)
        if len(text) > MAX_TEXT:
            raise over_limit(f"The {column!r} of {where}", MAX_TEXT, "characters")
        # YAML aliases and a workbook's shared strings can make a small file expand.
        self._characters += len(text) + 1
        if self._characters > MAX_BYTES:
            raise over_limit(self._name, MAX_BYTES, "characters")
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise InputError(f"{where} has half of a \\u escape pair in {column!r}. Retype it.")
        return _tidied(text, where, column) if self._tidy else str(text)


def _scalar_text(value: Any, where: str, column: str) -> str:
    if value is None or (isinstance(value, Real) and value != value):
        return ""
    if isinstance(value, Real) or getattr(value, "dtype", None) == "bool":
        return str(value).lower()
    kind = "mapping" if isinstance(value, Mapping) else type(value).__name__
    raise InputError(
        f"{where} has a {'nested list' if isinstance(value, list) else kind} in {column!r}, where "
        "a text belongs. In YAML, put quotation marks around a text with '{' or ': '."
    )


def _tidied(text: str, where: str, column: str) -> str:
    """Undo what editors and exports do to a text unseen, since a model would see it."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    text = _COLOUR_CODE.sub("", text).strip().strip("\0").strip()
    if text == UNCALCULATED:
        raise InputError(
            f"{where} has a formula with no saved result in {column!r}. "
            "Open the workbook in a spreadsheet program and save it."
        )
    if text in _SHEET_ERRORS:
        raise InputError(f"{where} has the spreadsheet error {text} in {column!r}. Correct it.")
    if "\0" in text:
        raise InputError(f"{where} has a zero byte in {column!r}. Save the file as UTF-8 text.")
    return text
