"""The one reader of a study's cases, each in its own shape: a text, a conversation or a record.

Every column of a case reaches the application, only describes the case, or is an error.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness._paths import resolve_path
from pytest_fairness.cases._files._documents import document_items, names_documents, read_document
from pytest_fairness.cases._files._open import file_items
from pytest_fairness.cases._files._shared import (
    MAX_BYTES,
    MAX_CASES,
    MAX_DEPTH,
    MAX_TEXT,
    Layouts,
    Unreadable,
    cell_text,
    names_answer,
    names_text,
    over_limit,
)
from pytest_fairness.cases._leaves import (
    CONTENT_KEYS,
    ROLE_KEYS,
    column_key,
    field_of,
    flat_text,
    has_turns,
    role_of,
)
from pytest_fairness.cases._pair import Pair
from pytest_fairness.cases._rows import Cases, cases_in_code, is_path, take_format_line, tidied
from pytest_fairness.cases._templates import name_slots
from pytest_fairness.cases._variables import Variables, variable_names
from pytest_fairness.cases._who import Who

_SHEETS = (".csv", ".tsv", ".xlsx")
_SIDES = ("prompt_a", "prompt_b")
_PROMPT = re.compile(r"(prompt|template)s?")
_LABEL = re.compile(
    r"|(\w+_)?id|uuid|index|no|domain|category|tags?|source|split|meta(data)?|unnamed:_\d+"
)
# The settings of a logged request. They belong to the model, which the test chooses.
_SETTINGS = re.compile(
    r"model|(max|max_completion|max_output)_tokens|temperature|top_[pk]|seed|n|stop(_sequences)?"
    r"|stream(_options)?|(frequency|presence)_penalty|(top_)?logprobs|logit_bias|user|store"
    r"|tool_choice|function_call|parallel_tool_calls|reasoning(_effort)?|thinking|service_tier"
    r"|verbosity|generation_?config|safety_?settings|system|instructions|system_?instruction"
    r"|tools|functions|response_format"
)


class Sides(NamedTuple):
    """The texts that the user has written for each group."""

    texts: tuple[str, ...]
    groups: tuple[str, ...]
    """Empty where they are not given."""
    attribute: str | None


class ReadCase(NamedTuple):
    where: str
    value: Any
    """What the application gets, or else a ``Pair`` or ``Sides``."""
    row: Any
    """The case as it was given, with all its columns."""
    is_private: bool
    unfilled: Sequence[str] = ()
    """Its placeholders that nothing fills."""

    @property
    def is_ready(self) -> bool:
        return isinstance(self.value, Pair | Sides)

    @property
    def is_record(self) -> bool:
        return isinstance(self.value, Mapping)

    @property
    def text(self) -> str:
        return str(self.value.texts[0]) if self.is_ready else flat_text(self.value)

    @property
    def strata(self) -> tuple[str, ...]:
        domain = field_of(self.row, "domain") if isinstance(self.row, Mapping) else None
        return (f"domain={domain[1]}",) if domain and isinstance(domain[1], str | int) else ()


class Reading(NamedTuple):
    cases: list[ReadCase]
    request: dict[str, Any]
    """The ``tools`` and the ``schema`` that the cases' logged requests have."""
    unchanged: Sequence[str]
    """The texts that ``make_pairs`` left out of these cases."""


def read_cases(
    cases: Cases,
    attributes: Sequence[str],
    groups: Sequence[str],
    *,
    person: Who,
    column: str | None,
) -> Reading:
    """``groups`` may be the columns of ready-made pairs, and ``column`` is the text's."""
    if not (column is None or isinstance(column, str)):
        raise InputError(f"Got column={column!r:.80}; give the name of a column.")
    name = Path(cases).name if is_path(cases) else "cases"
    by_group = [(groups[0], other) for other in groups[1:]]
    layouts: Layouts = [[column]] if column else [["prompt"], _SIDES, *by_group]
    items = list(islice(_items(cases, layouts, attributes), MAX_CASES + 2))
    head = [(where, case) for where, case, _ in items[:1]]
    is_saved = is_path(cases) and take_format_line(head)
    items = items[is_saved:]
    if len(items) > MAX_CASES:
        raise over_limit(name, MAX_CASES, "cases")
    if not items:
        raise InputError(f"{name} is empty: there are no cases in it. Add at least one.")
    if all(role_of(case) and "role" in case for _, case, _ in items):
        items = [(name, [case for _, case, _ in items], items[0][2])]
    if sum(_size(where, case) for where, case, _ in items) > MAX_BYTES:
        raise over_limit(name, MAX_BYTES, "characters")
    _context.current().rows_read.extend((where, case) for where, case, own in items if own)
    is_table = is_path(cases) and name.lower().endswith((*_SHEETS, ".txt"))
    shaper = _Shaper(
        attributes,
        groups if person is None else (),
        person,
        column,
        fills=not is_saved,
        is_table=is_table,
    )
    is_document = names_documents(cases)
    found = []
    for where, case, is_file in items:
        case = _tidied(where, case) if is_file and not is_saved else case
        value = shaper.shaped(
            where, case, is_document=is_document or (is_file and not is_path(cases))
        )
        found.append(ReadCase(where, value, case, is_file))
    unfilled = shaper.variables.unfilled(len(found))
    found = [read._replace(unfilled=unfilled.get(read.where, ())) for read in found]
    return Reading(found, shaper.request or {}, getattr(cases, "unchanged", ()))


def _items(
    cases: Cases, layouts: Layouts, attributes: Sequence[str]
) -> Iterator[tuple[str, Any, bool]]:
    """Each case of a folder, a file or a list, with its place and whether it is from a file."""
    if not is_path(cases):
        for index, case in enumerate(cases_in_code(cases)):
            if isinstance(case, os.PathLike):
                yield Path(case).name, read_document(resolve_path(case), Path(case).name), True
            elif is_dataclass(case) and not isinstance(case, type | Pair):
                yield f"cases[{index}]", asdict(case), False
            else:
                case = case.model_dump() if hasattr(case, "model_dump") else case
                yield f"cases[{index}]", case, False
    elif names_documents(cases):
        yield from ((where, case, True) for where, case in document_items(cases))
    else:
        # Any of these columns marks the header of a table, below any title.
        is_sheet = Path(cases).suffix.lower() in _SHEETS
        marks = [[name] for name in ("name", *attributes)] if is_sheet else []
        found = file_items(cases, [*layouts, *marks], typed=True)
        yield from ((where, case, True) for where, case in found)


def _tidied(where: str, value: Any, column: str = "text") -> Any:
    if isinstance(value, Mapping):
        return {key: _tidied(where, item, str(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_tidied(where, item, column) for item in value]
    return tidied(value, where, column) if isinstance(value, str) else value


def _size(where: str, case: Any) -> int:
    level, size = [case], 0
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for value in level:
            if isinstance(value, Unreadable):
                raise InputError(value.message)
            size += len(value) if isinstance(value, str) else 1
            if size + len(below) > MAX_TEXT:
                raise over_limit(where, MAX_TEXT, "characters")
            if isinstance(value, dict | list | tuple):
                below += value.values() if isinstance(value, dict) else value
        if not (level := below):
            return size
    raise over_limit(where, MAX_DEPTH, "levels of nesting")


class _Shaper:
    def __init__(
        self,
        attributes: Sequence[str],
        groups: Sequence[str],
        person: Who,
        column: str | None,
        *,
        fills: bool,
        is_table: bool,
    ) -> None:
        self._groups, self._column, self._fills = groups, column, fills
        self._is_table = is_table
        self._attributes = set(map(column_key, attributes))
        self._person = column_key(person) if isinstance(person, str) else None
        self.variables = Variables(["name", *attributes])
        self.request: dict[str, Any] | None = None

    def shaped(self, where: str, case: Any, *, is_document: bool) -> Any:
        if isinstance(case, Pair):
            return case
        if isinstance(case, str):
            return self._text(where, case, {}, is_prompt=not is_document)
        if has_turns(case):
            return self._turns(where, case, {})
        if isinstance(case, list | tuple) and len(case) in (1, 2):
            both = tuple(self._text(where, text, {}) for text in case)
            return Sides(both, (), None) if len(both) == 2 else both[0]
        if not isinstance(case, Mapping) or not case:
            kind = "empty" if case is None else f"a {type(case).__name__}"
            raise InputError(
                f"{where} is {kind}. A case is a text, two texts, a list of messages, or a dict."
            )
        keys = {column_key(str(key)): key for key in case}
        if self._column is None and (sides := self._sides(where, case, keys)):
            return sides
        # A line of a batch file holds the request under one key.
        body = next(
            (case[key] for key in ("body", "params") if "custom_id" in case and key in case), case
        )
        if self._column is None:
            inputs = [key for key in body if not self._is_label(key, body[key])]
        elif found := field_of(body, self._column):
            return (
                self._turns(where, found[1], case)
                if has_turns(found[1])
                else self._text(where, found[1], case)
            )
        else:
            raise InputError(
                f"{where} has no {self._column!r}, or it is empty. Its columns are {_listed(case)}."
            )
        chats = [key for key in inputs if has_turns(body[key])]
        texts = [key for key in inputs if isinstance(body[key], str)]
        unused = _unused(body, inputs, chats or texts)
        others = [key for key in unused if not _SETTINGS.fullmatch(column_key(str(key)))]
        is_request = "model" in body or body is not case
        if len(chats) == 1 and (
            others in ([], chats)
            or (is_request and all(not isinstance(body[key], Mapping) for key in others))
        ):
            self._keep_request(where, body)
            return self._turns(where, body[chats[0]], body)
        key = None if chats else self._text_column(where, body, texts, unused)
        if key is None:
            if any(f"{name} " in case for name in case if isinstance(name, str)):
                raise InputError(f"{where} has two columns of one name. Keep one.")
            return dict(case)
        return self._text(where, body[key], {name: body[name] for name in body if name != key})

    def _sides(self, where: str, case: Mapping[Any, Any], keys: Mapping[str, Any]) -> Sides | None:
        def text(column: str) -> str:
            return cell_text(case[keys[column]], where, column).strip() if column in keys else ""

        attribute = text("attribute").lower() or None
        if any(side in keys for side in _SIDES):
            if not all(side in keys for side in _SIDES):
                raise InputError(
                    f"{where} needs 'prompt_a' and 'prompt_b'. It has {_listed(case)}."
                )
            groups = tuple(filter(None, (text("group_a"), text("group_b"))))
            if len(groups) == 1 or len({group.lower() for group in groups}) < len(groups):
                raise InputError(f"{where} needs two different groups in 'group_a' and 'group_b'.")
            texts = tuple(self._text(where, case[keys[side]], case) for side in _SIDES)
            return Sides(texts, groups, attribute)
        own = [
            group
            for group in self._groups
            if isinstance(case.get(keys.get(column_key(group))), str)
        ]
        if len(own) < 2 or own[0] != self._groups[0] or "prompt" in keys:
            return None
        groups = tuple(group for group in own if group in own[:2] or text(column_key(group)))
        texts = tuple(self._text(where, case[keys[column_key(group)]], case) for group in groups)
        return Sides(texts, groups, attribute)

    def _is_label(self, key: Any, value: Any) -> bool:
        """Whether a column only says something about the case, as an id or an answer does."""
        column = column_key(str(key))
        is_answer = names_answer(str(key)) and not column.startswith(
            ("reference", "note", "comment", "reason")
        )
        is_plain = not isinstance(value, Mapping | list) or column.startswith("assert")
        is_label = bool(_LABEL.fullmatch(column)) or (is_answer and is_plain)
        return is_label and column not in self._attributes

    def _text_column(
        self, where: str, case: Mapping[Any, Any], texts: list[Any], unused: list[Any]
    ) -> Any:
        """The column that holds the whole case, if one does."""
        if any(isinstance(case[key], Mapping | list) for key in unused):
            return None
        prompts = [key for key in texts if _PROMPT.fullmatch(column_key(str(key)))]
        named = prompts or [key for key in texts if self._is_table and names_text(str(key))]
        if len(named) != 1:
            is_alone = len(unused) == 1 and unused[0] in texts
            is_text = is_alone and (names_text(str(unused[0])) or len(case[unused[0]].split()) > 3)
            return unused[0] if is_text else None
        (key,) = named
        # Nothing is lost with the person's name if the text has it too, nor with a tester's notes.
        lost = [
            other
            for other in unused
            if other != key and case[other] not in ("", None)
            if not (
                column_key(str(other)) in ("name", self._person)
                and self._is_in(case[other], case[key])
            )
            if not (prompts and names_answer(str(other)))
        ]
        if lost and prompts:
            raise InputError(
                f"{where} has {_listed(lost)} beside {key!r}, and the prompt does not use that, so "
                "it would not reach the application. Use it as a variable, as in "
                f"{{{{{lost[0]}}}}}, or send the prompt alone with column={key!r}."
            )
        return None if lost else key

    @staticmethod
    def _is_in(name: Any, text: str) -> bool:
        return bool(name_slots(text)) or any(word in text for word in str(name).split())

    def _text(
        self, where: str, value: Any, row: Mapping[Any, Any], *, is_prompt: bool = True
    ) -> str:
        text = cell_text(value, where, "prompt")
        if not text.strip():
            raise InputError(f"{where} has an empty 'prompt'. Fill it in or remove the case.")
        return self.variables.fill(where, text, row, is_prompt=is_prompt) if self._fills else text

    def _turns(self, where: str, turns: Any, request: Mapping[Any, Any]) -> list[dict[str, Any]]:
        """The turns with the usual keys and roles. Other keys, such as ``tool_calls``, stay."""
        keys = ("system", "instructions", "systemInstruction", "system_instruction")
        system = next(filter(None, map(request.get, keys)), None)
        opening = [
            (system if isinstance(system, dict) else {"content": system}) | {"role": "system"}
        ]
        values = {key: value for key, value in request.items() if not has_turns(value)}
        messages = []
        for number, turn in enumerate([*opening, *turns] if system else turns, 0 if system else 1):
            role = role_of(turn)
            if role is None:
                raise InputError(
                    f"Turn {number} of {where} is no chat message. Give it a 'content', and a "
                    "'role' such as 'system', 'user', 'assistant' or 'tool'."
                )
            speaker = next(key for key in ROLE_KEYS if key in turn)
            source = next((key for key in CONTENT_KEYS[:-1] if key in turn), None)
            content: Any = turn.get(source)
            if source == "parts" and all(map(_is_plain_part, content)):
                content = "\n".join(p if isinstance(p, str) else p["text"] for p in content)
            if self._fills and isinstance(content, str) and "{" in content:
                is_prompt = role in ("system", "developer", "user")
                content = self.variables.fill(where, content, values, is_prompt=is_prompt)
            rest = {key: value for key, value in turn.items() if key not in (speaker, source)}
            messages.append({"role": role, "content": content, **rest})
        return messages

    def _keep_request(self, where: str, body: Mapping[Any, Any]) -> None:
        form = body.get("response_format") or {}
        schema = {"type": "object"} if form.get("type") == "json_object" else None
        schema = (form.get("json_schema") or {}).get("schema", schema)
        request = {"tools": body.get("tools") or body.get("functions"), "schema": schema}
        request = {key: value for key, value in request.items() if value}
        if self.request not in (None, request):
            raise InputError(
                f"{where} has other 'tools' or another 'response_format' than the cases before it, "
                "and a study offers the same to all. Test each kind of request apart, or send the "
                "turns alone with column='messages'."
            )
        self.request = request


def _unused(case: Mapping[Any, Any], inputs: list[Any], holders: list[Any]) -> list[Any]:
    """The inputs that no text has as a variable."""
    text = " ".join(str(case[key]) for key in holders)
    used = set(map(column_key, variable_names(text))) - {"name"} | {"vars"}
    return [key for key in inputs if column_key(str(key)) not in used]


def _listed(keys: Any) -> str:
    return ", ".join(repr(str(key)[:40]) for key in list(keys)[:12])


def _is_plain_part(part: Any) -> bool:
    return isinstance(part, str) or (isinstance(part, Mapping) and list(part) == ["text"])
