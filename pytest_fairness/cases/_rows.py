"""Turns one case, as a file or the user's code gives it, into a row of texts."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from numbers import Real
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.cases._conversations import has_turns
from pytest_fairness.cases._files._shared import (
    MAX_BYTES,
    MAX_TEXT,
    Layouts,
    Unreadable,
    column_key,
    describe_layouts,
    excerpt,
    layout_in,
    lone_column,
    over_limit,
)
from pytest_fairness.cases._files._workbook import UNCALCULATED
from pytest_fairness.cases._leaves import role_of
from pytest_fairness.cases._variables import Variables

_SHEET_ERRORS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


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


class ConversationFound(InputError):
    """For a reader of single texts. One that can take conversations reads the cases again."""


def refuse_conversation(where: str, case: Any) -> None:
    """Refuse a case that is a chat message, or that is or holds a list of them."""
    values = [case, *case.values()] if isinstance(case, Mapping) else [case]
    if _is_message(case) or any(map(has_turns, values)):
        raise ConversationFound(
            f"{where} holds chat messages, but this check reads one text for each case. Give the "
            "user's turn as the text, and add the other turns in the function that you test."
        )


def _is_message(value: Any) -> bool:
    return role_of(value) is not None and bool(value.keys() & {"content", "parts", "value"})


class RowBuilder:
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
            refuse_conversation(where, case)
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
                refuse_conversation(where, value)
                value = [self._text(item, where, column) for item in value]
            else:
                value = self._text(value, where, column)
                if column in self._prompts:
                    value = self.filled(value, where, case, source)
            if value and not (isinstance(value, str) and value.isspace()):
                row[column] = value
            elif column in layout:
                raise InputError(f"{where} has an empty {column!r}. Fill it in or remove the case.")
        return row

    def filled(self, prompt: str, where: str, case: Mapping[Any, Any], source: Any) -> str:
        def text_of(value: Any, name: str) -> str:
            refuse_conversation(where, value)
            text = self._text(value, where, name)
            if not text.strip():
                raise InputError(
                    f"{where} has an empty {name!r}, which its prompt uses. Fill it in, or take "
                    "the variable out of that prompt."
                )
            return text

        others = {name: value for name, value in case.items() if name != source}
        filled = self._variables.fill(where, prompt, others, text_of)
        if len(filled) > MAX_TEXT:
            raise over_limit(f"The filled prompt of {where}", MAX_TEXT, "characters")
        return filled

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
            refuse_conversation(where, case)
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
        text = value if isinstance(value, str) else self._scalar_text(value, where, column)
        if len(text) > MAX_TEXT:
            raise over_limit(f"The {column!r} of {where}", MAX_TEXT, "characters")
        # YAML aliases and a workbook's shared strings can make a small file expand.
        self._characters += len(text) + 1
        if self._characters > MAX_BYTES:
            raise over_limit(self._name, MAX_BYTES, "characters")
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise InputError(f"{where} has half of a \\u escape pair in {column!r}. Retype it.")
        return tidied(text, where, column) if self._tidy else str(text)

    def _scalar_text(self, value: Any, where: str, column: str) -> str:
        if isinstance(value, Unreadable):
            raise InputError(value.message)
        if isinstance(value, Enum):
            value = value.value
        is_missing_in_pandas = type(value).__name__ in ("NAType", "NaTType")
        if value is None or is_missing_in_pandas or (isinstance(value, Real) and value != value):
            return ""
        if isinstance(value, Real) or getattr(value, "dtype", None) == "bool":
            return str(value).lower()
        if isinstance(value, str) or _prints_as_a_value(value):
            return str(value)
        kind = "mapping" if isinstance(value, Mapping) else type(value).__name__
        advice = "Convert it to text."
        if self._name.lower().endswith((".yaml", ".yml")):
            advice = "In YAML, put quotation marks around a text with '{' or ': '."
        raise InputError(
            f"{where} has a {'nested list' if isinstance(value, list) else kind} in {column!r}, "
            f"where a text belongs. {advice}"
        )


def _prints_as_a_value(value: object) -> bool:
    """Such as a date, a ``Decimal`` or an age band from ``pandas.cut``."""
    has_own_text = type(value).__str__ is not object.__str__
    return has_own_text and not isinstance(value, Iterable | os.PathLike)


def tidied(text: str, where: str, column: str) -> str:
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
