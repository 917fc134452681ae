"""JSON, JSON Lines and YAML. Numbers stay text, as they are in a table."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.data._files._shared import (
    MAX_CASES,
    MAX_COLUMNS,
    MAX_DEPTH,
    Layouts,
    LocatedValue,
    column_key,
    excerpt,
    layout_in,
    over_limit,
)

_BETWEEN_VALUES = re.compile(r"(?:\s+|//.*)*+")
_LIST_NAME = re.compile(r"(case|prompt|template|pair|question|text|item|example|row)s?|data")


class _Sequence(list[Any]):
    """A YAML list that knows the line of each of its items."""

    def __init__(self) -> None:
        self.lines: list[int] = []


class _RepeatedKey(Exception):
    def at(self, where: str) -> InputError:
        return InputError(
            f"{where} has the key {excerpt(self.args[0])} twice, so one value would be lost. "
            "Give each case an item of its own."
        )


def json_items(
    text: str, name: str, layouts: Layouts, *, one_a_line: bool
) -> Iterator[LocatedValue]:
    documents = list(_json_values(text, name))
    only = documents[0][1] if len(documents) == 1 else None
    # In JSON Lines, a lone list of texts is one case of several columns.
    if one_a_line and isinstance(only, list) and all(isinstance(cell, str) for cell in only):
        return iter(documents)
    return _cases_in(documents[0], name, layouts) if len(documents) == 1 else iter(documents)


def yaml_items(text: str, name: str, layouts: Layouts) -> Iterator[LocatedValue]:
    import yaml

    text = text.replace("\xa0", " ")  # A no-break space, pasted from a web page, is not YAML's.
    try:
        events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        documents = _YamlBuilder(events, name).documents()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        before = text.encode()[: getattr(error, "position", 0)]
        line = mark.line + 1 if mark else before.count(b"\n") + 1
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise InputError(
            f"{name} line {line} is not valid YAML: {cause}. Indent with spaces, not tabs, and put "
            "quotation marks around a text that starts with '{' or '[', or holds ': '."
        ) from None
    for document in documents:
        if document[1] is not None:
            yield from _cases_in(document, name, layouts)


def _cases_in(document: LocatedValue, name: str, layouts: Layouts) -> Iterator[LocatedValue]:
    """A document is a list of cases, a mapping that holds that list, or a single case."""
    where, value = document
    if isinstance(value, dict):
        value = _list_in(value, where, layouts)
    if isinstance(value, _Sequence):
        return zip((f"{name} line {line}" for line in value.lines), value, strict=True)
    if isinstance(value, list):
        if len(value) > MAX_CASES:
            raise over_limit(name, MAX_CASES, "cases")
        return ((f"{name} item {number}", case) for number, case in enumerate(value, 1))
    if isinstance(value, str):
        raise InputError(f"{where} is a single text. Write the cases as a list.")
    return iter([document])


def _list_in(mapping: dict[str, Any], where: str, layouts: Layouts) -> Any:
    lists = {key: value for key, value in mapping.items() if isinstance(value, list)}
    present = layout_in({column_key(key) for key in mapping}, layouts)
    if present and not all(column_key(column) in map(column_key, lists) for column in present):
        return mapping
    holders = [
        key
        for key, value in lists.items()
        if len(mapping) == 1
        or _LIST_NAME.fullmatch(column_key(key))
        or any(isinstance(item, dict) for item in value)
    ]
    if len(holders) == 1:
        return lists[holders[0]]
    if len(lists) > 1:
        raise InputError(
            f"{where} has several lists: {', '.join(map(excerpt, list(lists)[:10]))}. "
            "Put all the cases in one list, with one item for each case."
        )
    return mapping


def _json_values(text: str, name: str) -> Iterator[LocatedValue]:
    decoder = json.JSONDecoder(
        object_pairs_hook=_mapping, parse_int=str, parse_float=str, parse_constant=lambda _: None
    )
    line, start, end, count = 1, 0, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start, where = gap.end(), f"{name} line {line}"
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _invalid_json(error, name) from None
        except _RepeatedKey as error:
            raise error.at(where) from None
        except RecursionError:
            raise over_limit(where, MAX_DEPTH, "levels of nesting") from None
        if end - start > 2 * MAX_DEPTH:
            _check_depth(value, where)
        if (count := count + 1) > MAX_CASES + 1:
            raise over_limit(name, MAX_CASES, "cases")
        yield where, value


def _invalid_json(error: json.JSONDecodeError, name: str) -> InputError:
    near = error.doc[max(error.pos - 200, 0) : error.pos].rstrip() + error.doc[error.pos :][:1]
    cause = "a comma after the last item" if near.endswith((",]", ",}")) else error.msg
    return InputError(
        f"{name} line {error.lineno}, column {error.colno}, is not valid JSON: {cause}. "
        "Correct the file there."
    )


def _mapping(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise _RepeatedKey(key)
        mapping[key] = value
    return mapping


def _check_depth(value: Any, where: str) -> None:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, list | dict)
        ]
        if not level:
            return
    raise over_limit(where, MAX_DEPTH, "levels of nesting")


class _YamlBuilder:
    """Builds values from parser events, to keep line numbers and to leave ``no`` a text."""

    def __init__(self, events: Iterator[Any], name: str) -> None:
        self._events = events
        self._name = name
        self._anchors: dict[str, Any] = {}

    def documents(self) -> list[LocatedValue]:
        found = []
        for event in self._events:
            if _kind(event) == "DocumentStart":
                first = next(self._events)
                found.append((self._where(first), self._value(first, depth=0)))
        return found

    def _where(self, event: Any) -> str:
        return f"{self._name} line {event.start_mark.line + 1}"

    def _value(self, event: Any, depth: int) -> Any:
        kind = _kind(event)
        if kind == "Alias":
            if event.anchor not in self._anchors:
                raise InputError(
                    f"{self._where(event)} refers to *{event.anchor}, which is not defined above. "
                    "If it is a text, put quotation marks around it."
                )
            return self._anchors[event.anchor]
        value: Any
        if kind == "Scalar":
            is_null = not event.style and event.value in ("", "~", "null")
            value = None if is_null else event.value
        elif depth == MAX_DEPTH:
            raise over_limit(self._where(event), MAX_DEPTH, "levels of nesting")
        else:
            value = _Sequence()
            while not _kind(child := next(self._events)).endswith("End"):
                if len(value) == MAX_CASES:
                    raise over_limit(self._where(event), MAX_CASES, "items")
                value.lines.append(child.start_mark.line + 1)
                value.append(self._value(child, depth + 1))
            if kind == "MappingStart":
                value = self._pair_up(value, self._where(event))
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _pair_up(self, children: list[Any], where: str) -> dict[str, Any]:
        if not all(isinstance(key, str) for key in children[::2]):
            raise InputError(
                f"{where} has a key that is not a text. "
                "Put quotation marks around a text that starts with '{' or '['."
            )
        try:
            own = _mapping(zip(children[::2], children[1::2], strict=True))
        except _RepeatedKey as error:
            raise error.at(where) from None
        merged = own.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise InputError(f"{where} has a '<<' key that does not refer to a mapping.")
            own = base | own
            if len(own) > MAX_COLUMNS:
                raise over_limit(where, MAX_COLUMNS, "columns")
        return own


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")
