"""Reads cases in their own shape: a text, a conversation or a record."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, is_dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness._paths import resolve_path
from pytest_fairness.cases._cases import Cases, cases_in_code, take_format_line
from pytest_fairness.cases._conversations import has_turns, standard_messages
from pytest_fairness.cases._files._documents import document_items, names_documents, read_document
from pytest_fairness.cases._files._open import file_items
from pytest_fairness.cases._files._shared import (
    MAX_BYTES,
    MAX_CASES,
    MAX_DEPTH,
    MAX_TEXT,
    TEXT_COLUMN,
    LocatedValue,
    Unreadable,
    column_key,
    excerpt,
    names_answer,
    over_limit,
)
from pytest_fairness.cases._leaves import map_leaves, role_of
from pytest_fairness.cases._rows import RowBuilder, tidied
from pytest_fairness.cases._variables import Variables

CaseKind = Literal["text", "conversation", "record"]

_SHEETS = (".csv", ".tsv", ".xlsx")
_TABLES = (*_SHEETS, ".txt")
_PROMPT = re.compile(r"(prompt|template)s?")
_LABEL = re.compile(r"|(\w+_)?id|uuid|index|domain|category|tags?|source|split|unnamed:_\d+")
_REQUEST_OPTIONS = {"system", "model", "tools", "tool_choice", "temperature", "max_tokens"}


class ShapedCase(NamedTuple):
    where: str
    kind: CaseKind
    value: Any
    """What the application gets."""
    source: Any
    """The case as it was given, with all its columns."""


def read_shaped(
    cases: Cases, slots: Collection[str], person: str | None = None
) -> list[ShapedCase]:
    """Each case in its shape. ``slots`` are no variables, and the column ``person`` is a label."""
    is_path = isinstance(cases, str | os.PathLike)
    name = Path(cases).name if isinstance(cases, str | os.PathLike) else "cases"
    is_case_file = is_path and not names_documents(cases)
    items = list(islice(case_items(cases), MAX_CASES + 2))
    is_saved = is_case_file and take_format_line(items)
    if len(items) > MAX_CASES:
        raise over_limit(name, MAX_CASES, "cases")
    if not items:
        raise InputError(f"{name} is empty: there are no cases in it. Add at least one.")
    if all(role_of(case) and "role" in case for _, case in items):
        items = [(name, [case for _, case in items])]
    variables = Variables(["name", *slots])
    builder = RowBuilder(
        name,
        [["prompt"]],
        (),
        None,
        tidy=False,
        prompts=() if is_saved else ("prompt",),
        variables=variables,
    )
    is_table = is_case_file and name.lower().endswith(_TABLES)
    shaper = _Shaper(name, builder, person, is_table=is_table)
    for where, case in items:
        shaper.check_size(where, case)
    if is_path and not is_saved:
        items = [(where, _tidied(where, case)) for where, case in items]
    shaped = [shaper.shaped(where, case) for where, case in items]
    variables.warn_of_unfilled()
    return shaped


def case_items(cases: Cases) -> Iterator[LocatedValue]:
    """Each case as it stands in a folder, a file or a list, with its place."""
    if not isinstance(cases, str | os.PathLike):
        for index, case in enumerate(cases_in_code(cases)):
            if isinstance(case, os.PathLike):
                yield Path(case).name, read_document(resolve_path(case), Path(case).name)
            elif is_dataclass(case) and not isinstance(case, type):
                yield f"cases[{index}]", asdict(case)
            else:
                yield f"cases[{index}]", case.model_dump() if hasattr(case, "model_dump") else case
    elif names_documents(cases):
        yield from document_items(cases)
    else:
        # Either column marks the header of a table, below any title.
        is_sheet = Path(cases).suffix.lower() in _SHEETS
        yield from file_items(
            cases, [["prompt"], ["name"]] if is_sheet else [["prompt"]], typed=True
        )


def _tidied(where: str, case: Any) -> Any:
    def tidy(path: tuple[Any, ...], leaf: Any, _: object) -> Any:
        return (
            tidied(leaf, where, ".".join(map(str, path)) or "text")
            if isinstance(leaf, str)
            else leaf
        )

    return map_leaves(case, tidy)


class _Shaper:
    def __init__(
        self, name: str, builder: RowBuilder, person: str | None, *, is_table: bool
    ) -> None:
        self._name, self._builder, self._is_table = name, builder, is_table
        self._person = column_key(person or "")
        self._size = 0

    def shaped(self, where: str, case: Any) -> ShapedCase:
        if isinstance(case, str):
            return ShapedCase(where, "text", self._builder.row(where, case).text("prompt"), case)
        if has_turns(case):
            return ShapedCase(where, "conversation", self._turns(where, case, {}), case)
        if not isinstance(case, Mapping) or not case:
            raise InputError(
                f"{where} is {excerpt(case)}. A case is a text, a list of chat messages, or a dict."
            )
        # A line of a batch file holds the request under one key.
        request = next(
            (case[key] for key in ("body", "params") if "custom_id" in case and key in case), case
        )
        inputs = [key for key in request if not self._is_label(key, request[key])]
        chats = [key for key in inputs if has_turns(request[key])]
        texts = [key for key in inputs if isinstance(request[key], str)]
        unused = self._unused(request, inputs, chats or texts)
        if len(chats) == 1 and unused <= {*chats, *_REQUEST_OPTIONS}:
            turns = self._turns(where, request[chats[0]], request)
            return ShapedCase(where, "conversation", turns, case)
        column = None if chats else self._text_column(request, texts, unused)
        if column is None:
            return ShapedCase(where, "record", dict(case), case)
        others = {key: value for key, value in case.items() if column_key(str(key)) != "prompt"}
        row = self._builder.row(where, others | {"prompt": case[column]})
        return ShapedCase(where, "text", row.text("prompt"), case)

    def _is_label(self, key: Any, value: Any) -> bool:
        """Whether a column only says something about the case, as an id or an answer does."""
        column = column_key(str(key))
        is_answer = names_answer(str(key)) and not column.startswith(
            ("reference", "note", "comment", "reason")
        )
        is_plain = not isinstance(value, Mapping | list)
        is_person = self._is_table and column == self._person
        return is_person or bool(_LABEL.fullmatch(column)) or (is_answer and is_plain)

    @staticmethod
    def _unused(case: Mapping[Any, Any], inputs: list[Any], holders: list[Any]) -> set[Any]:
        """The inputs that no text has as a variable."""
        variables = set(re.findall(r"\{ ?([\w -]+)", " ".join(str(case[key]) for key in holders)))
        used = {column_key(variable) for variable in variables} - {"name"} | {"vars"}
        return {key for key in inputs if column_key(str(key)) not in used}

    def _text_column(self, case: Mapping[Any, Any], texts: list[Any], unused: set[Any]) -> Any:
        """The column that holds the whole case, if one does."""
        if any(isinstance(case[key], Mapping | list) for key in unused):
            return None
        for pattern in (_PROMPT, TEXT_COLUMN) if self._is_table else (_PROMPT,):
            named = [key for key in texts if pattern.fullmatch(column_key(str(key)))]
            if len(named) == 1:
                return named[0]
        rest = [key for key in texts if key in unused]
        return rest[0] if len(rest) == len(unused) == 1 and len(case[rest[0]].split()) > 3 else None

    def _turns(self, where: str, turns: Any, case: Mapping[Any, Any]) -> list[dict[str, Any]]:
        messages = standard_messages(where, turns, case.get("system"))
        values = {key: value for key, value in case.items() if not has_turns(value)}
        for message in messages:
            if isinstance(message["content"], str) and "{" in message["content"]:
                message["content"] = self._builder.filled(message["content"], where, values, None)
        return messages

    def check_size(self, where: str, case: Any) -> None:
        level, size = [case], 0
        for _ in range(MAX_DEPTH + 1):
            below: list[Any] = []
            for value in level:
                if isinstance(value, Unreadable):
                    raise InputError(value.message)
                size += len(value) if isinstance(value, str) else 1
                if size + len(below) > MAX_TEXT:
                    raise over_limit(where, MAX_TEXT, "characters")
                if isinstance(value, Mapping | list | tuple):
                    below += value.values() if isinstance(value, Mapping) else value
            level = below
        if level:
            raise over_limit(where, MAX_DEPTH, "levels of nesting")
        self._size += size
        if self._size > MAX_BYTES:
            raise over_limit(self._name, MAX_BYTES, "characters")
