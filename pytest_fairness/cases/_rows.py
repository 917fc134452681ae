"""Cases with named columns, from a file or a list, and the writer of case files."""

import json
import os
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeGuard

from pytest_fairness import _context
from pytest_fairness._errors import FairnessWarning, InputError, plural
from pytest_fairness._paths import resolve_path, unused_path, write_text
from pytest_fairness.cases._files._open import file_items
from pytest_fairness.cases._files._shared import (
    MAX_BYTES,
    MAX_CASES,
    MAX_TEXT,
    TEXT_COLUMN,
    Layouts,
    LocatedValue,
    cell_text,
    describe_layouts,
    excerpt,
    layout_in,
    lone_column,
    names_answer,
    names_text,
    over_limit,
)
from pytest_fairness.cases._files._table import UNCALCULATED
from pytest_fairness.cases._leaves import column_key, has_turns, role_of
from pytest_fairness.cases._templates import slots_in
from pytest_fairness.cases._variables import FILL_THEM, Variables

Cases = str | os.PathLike[str] | Iterable[Any]
"""A path, relative to the test file, or a list of texts, tuples or mappings."""

_FORMAT_KEY = "pytest_fairness_cases"
_FORMAT = 1
_SAMPLE = 200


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


def is_path(cases: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(cases, str | os.PathLike)


def read_prompts(cases: Cases, slots: Collection[str] = ()) -> list[str]:
    """The texts in the column ``prompt``, or the only one of texts. ``slots`` stay unfilled."""
    return [row.text("prompt") for row in read_layouts(cases, [["prompt"]], slots=slots)]


def read_rows(cases: Cases, *, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The cases, with only the named columns. A tuple fills ``required``, then ``optional``.

    Texts from a file are tidied. Texts from a list stay exactly as they are.
    """
    return read_layouts(cases, [required], optional)


def read_layouts(
    cases: Cases,
    layouts: Layouts,
    optional: Sequence[str] = (),
    *,
    prompts: Collection[str] = ("prompt",),
    slots: Collection[str] = (),
) -> list[Row]:
    """As ``read_rows``, where each case may have any one of several sets of columns.

    Variables in the columns ``prompts`` are filled from the case's other columns, and one that
    stays is an error. The built-in slots, and the caller's own ``slots``, are not variables.
    """
    if isinstance(cases, str | os.PathLike):
        name, items = Path(cases).name, file_items(cases, layouts)
    else:
        name = "cases"
        items = ((f"cases[{index}]", case) for index, case in enumerate(cases_in_code(cases)))
    head = list(islice(items, _SAMPLE))
    from_file = isinstance(cases, str | os.PathLike)
    is_saved = from_file and take_format_line(head)
    variables = Variables(slots)
    builder = _RowBuilder(
        name,
        layouts,
        optional,
        _lone_text_key(head, layouts),
        tidy=from_file and not is_saved,
        prompts=() if is_saved else prompts,
        variables=variables,
    )
    rows = [builder.row(*item) for item in islice(chain(head, items), MAX_CASES + 1)]
    if len(rows) > MAX_CASES:
        raise over_limit(name, MAX_CASES, "cases")
    if not rows:
        raise InputError(f"{name} is empty: there are no cases in it. Add at least one.")
    for where, placeholders in variables.unfilled(len(rows)).items():
        slots_in(" ".join(placeholders))  # A misspelt slot has its own error.
        raise InputError(f"{where}: nothing fills {', '.join(placeholders[:5])}. {FILL_THEM}")
    _context.current().rows_read.extend((row.where, row) for row in rows if from_file)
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


def take_format_line(head: list[LocatedValue]) -> bool:
    """Remove the first line of a file that ``write_cases`` wrote, and say if there was one."""
    if not (head and isinstance(head[0][1], dict) and _FORMAT_KEY in head[0][1]):
        return False
    where, record = head.pop(0)
    if str(record[_FORMAT_KEY]) != str(_FORMAT):
        raise InputError(
            f"{where} says that the file has a format other than {_FORMAT}, the one that this "
            "release reads. Upgrade pytest-fairness."
        )
    return True


def _lone_text_key(head: Sequence[LocatedValue], layouts: Layouts) -> str | None:
    """The only column of prose, where no case has the columns that we look for."""
    columns: dict[str, list[Any]] = {}
    names: dict[str, str] = {}
    for _, case in head:
        if not isinstance(case, Mapping):
            return None
        for name, value in case.items():
            names[column_key(str(name))] = str(name)
            columns.setdefault(column_key(str(name)), []).append(value)
    if lone_column(layouts) is None or layout_in(columns, layouts):
        return None
    for where, case in head:
        _refuse_conversation(where, case)
    prose = [
        key
        for key, values in columns.items()
        if not names_answer(names[key])
        and _is_prose(values, len(head), len(columns) == 1 or bool(TEXT_COLUMN.fullmatch(key)))
    ]
    if len(prose) != 1:
        return None
    key = prose[0]
    others = [value for other in columns.keys() - {key} for value in columns[other]]
    # Beside ids and numbers it is the only candidate. Beside words, those may be the input.
    if not names_text(names[key]) and any(map(_may_be_input, others)):
        warnings.warn(
            f"{head[0][0]} has no {lone_column(layouts)!r}, so {excerpt(names[key])} is read in "
            f"its place. If that is right, rename it to {lone_column(layouts)!r}.",
            FairnessWarning,
            stacklevel=2,
        )
    return key


def _may_be_input(value: Any) -> bool:
    if isinstance(value, str):
        return any(map(str.isalpha, value.split()))
    return isinstance(value, Mapping)


def _is_prose(values: Iterable[Any], cases: int, expected: bool) -> bool:
    """Whether over a third of the cases have three words here, or one where text is expected."""
    texts = (value for value in values if isinstance(value, str))
    counts = (sum(any(map(str.isalpha, word)) for word in text[:500].split()) for text in texts)
    return 3 * sum(count >= (1 if expected else 3) for count in counts) > cases


_SHEET_ERRORS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


def _refuse_conversation(where: str, case: Any) -> None:
    """Refuse a case that is a chat message, or that is or holds a list of them."""
    values = [case, *case.values()] if isinstance(case, Mapping) else [case]
    if _is_message(case) or any(map(has_turns, values)):
        raise InputError(
            f"{where} holds chat messages, but this check reads one text for each case. Give the "
            "user's turn as the text, and add the other turns in the function that you test."
        )


def _is_message(value: Any) -> bool:
    return role_of(value) is not None and bool(value.keys() & {"content", "parts", "value"})


class _RowBuilder:
    def __init__(
        self,
        name: str,
        layouts: Layouts,
        optional: Sequence[str],
        lone: str | None,
        *,
        tidy: bool,
        prompts: Collection[str],
        variables: Variables,
    ) -> None:
        self._name, self._layouts, self._optional = name, layouts, optional
        self._lone, self._tidy = lone, tidy
        self._prompts, self._variables = prompts, variables
        self._characters = 0
        self._plans: dict[tuple[Any, ...], tuple[Sequence[str], dict[str, Any]]] = {}

    def row(self, where: str, case: Any) -> Row:
        if not isinstance(case, Mapping):
            _refuse_conversation(where, case)
            case = self._by_position(where, case)
        names = tuple(case)
        if names not in self._plans:
            self._plans[names] = self._plan(where, case)
        layout, sources = self._plans[names]
        row = Row()
        row.where = where
        for column, source in sources.items():
            value = case[source]
            if isinstance(value, list | tuple):
                _refuse_conversation(where, value)
                value = [self._text(item, where, column) for item in value]
            else:
                value = self._text(value, where, column)
                if column in self._prompts:
                    others = {name: item for name, item in case.items() if name != source}
                    value = self._variables.fill(where, value, others)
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
            f"{where} has {plural(len(values), 'value')}, "
            f"but a case needs {describe_layouts(self._layouts)}."
        )

    def _plan(self, where: str, case: Mapping[Any, Any]) -> tuple[Sequence[str], dict[str, Any]]:
        """The layout of cases that have these keys, and the key from which each column comes."""
        found: dict[str, list[Any]] = {}
        for name in case:
            key = column_key(str(name))
            if key == self._lone:
                key = column_key(lone_column(self._layouts) or key)
            found.setdefault(key, []).append(name)
        layout = layout_in(found, self._layouts)
        if layout is None:
            _refuse_conversation(where, case)
            names = list(case)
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
        text = cell_text(value, where, column)
        if len(text) > MAX_TEXT:
            raise over_limit(f"The {column!r} of {where}", MAX_TEXT, "characters")
        # YAML aliases and a workbook's shared strings can make a small file expand.
        self._characters += len(text) + 1
        if self._characters > MAX_BYTES:
            raise over_limit(self._name, MAX_BYTES, "characters")
        return tidied(text, where, column) if self._tidy else text


def as_typed(text: str) -> str:
    """Undo what editors and exports do to a text unseen, since a model would see it."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return _COLOUR_CODE.sub("", text).strip().strip("\0").strip()


def tidied(text: str, where: str, column: str) -> str:
    """The text as it was typed, unless it is a spreadsheet's sign of a missing value."""
    text = as_typed(text)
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
