"""Training files, read and written with every field kept.

They are parsed as case files are, but no text is tidied and no column is dropped.
"""

import csv
import io
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from pytest_fairness._errors import InputError
from pytest_fairness._paths import resolve_path, unused_path, write_text
from pytest_fairness.cases import SUFFIXES, Unreadable, decode, file_items

TEXT_FIELDS = ("text", "input", "output", "prompt", "completion", "response", "messages")
WEIGHT = "weight"
_SURROGATE = re.compile("[\ud800-\udfff]")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_WRITTEN = (".jsonl", ".json", *_SEPARATORS)


@dataclass(frozen=True)
class TrainingRecord:
    where: str
    fields: dict[str, Any]
    """A line that is a bare list of turns has them under ``messages``."""
    columns: tuple[str, ...]
    """The fields that hold its text."""
    bare: bool = False
    line: str | None = None
    """The JSON as it was read, while the record is unchanged."""

    @property
    def texts(self) -> list[str]:
        return [holder[key] for holder, key in self._places(self.fields)]

    def with_texts(self, texts: Sequence[str]) -> "TrainingRecord":
        fields = deepcopy(self.fields)
        for (holder, key), text in zip(self._places(fields), texts, strict=True):
            holder[key] = text
        return replace(self, fields=fields, line=None)

    def with_field(self, name: str, value: object) -> "TrainingRecord":
        return replace(self, fields={**self.fields, name: value}, bare=False, line=None)

    def _places(self, fields: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
        for column in self.columns:
            places = _text_places(fields, column)
            if not places:
                raise InputError(
                    f"The {column!r} of {self.where} must be a text, or a list of turns such "
                    'as {"role": "user", "content": "..."}.'
                )
            yield from places


def _text_places(fields: dict[str, Any], column: str) -> list[tuple[dict[str, Any], str]]:
    """Each mapping and key under which the column has text. Empty if it is of another shape."""
    value = fields[column]
    if isinstance(value, str):
        return [(fields, column)]
    # ShareGPT's layout has its own names for a turn's role and content.
    role, content = ("from", "value") if column == "conversations" else ("role", "content")
    if isinstance(value, list) and all(
        isinstance(turn, dict) and role in turn and isinstance(turn.get(content), str)
        for turn in value
    ):
        return [(turn, content) for turn in value]
    return []


def read_records(
    source: str | os.PathLike[str],
    columns: Sequence[str] | None = None,
    *,
    also: Collection[str] = (),
) -> list[TrainingRecord]:
    """Each record. Its text is in ``columns``, or else in those of ``TEXT_FIELDS`` that it has.

    The fields named in ``also`` are added to those, wherever they hold text.
    """
    path = resolve_path(source)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"Got {source}, but the name of a training file ends in one of {', '.join(SUFFIXES)}."
        )
    known = [*TEXT_FIELDS, *also]
    records = []
    for where, value, line in _items(path, [columns] if columns else [[name] for name in known]):
        is_bare = not isinstance(value, dict | str)
        if isinstance(value, str):
            value, line = {columns[0] if columns else "text": value}, None
        fields = {"messages": value} if is_bare else value
        wanted = columns or [
            name
            for name in fields
            if name.lower() in TEXT_FIELDS or (name.lower() in also and _text_places(fields, name))
        ]
        if not wanted or not fields.keys() >= set(wanted):
            raise InputError(
                f"{where} has the fields {list(fields)!r:.200}, but its text must be in "
                + (repr(list(columns)) if columns else f"some of {', '.join(known)}")
                + ". Rename them, or name the right ones as columns."
            )
        record = TrainingRecord(where, fields, tuple(wanted), is_bare, line)
        # Reading the texts checks their types.
        if _SURROGATE.search(_dumps([record.texts, fields])):
            raise InputError(f"{where} has half of a \\u escape pair. Retype it.")
        records.append(record)
    if not records:
        raise InputError(f"{path.name} has no examples in it. Add at least one.")
    return records


def _items(path: Path, layouts: Sequence[Sequence[str]]) -> Iterator[tuple[str, Any, str | None]]:
    if path.suffix.lower() == ".jsonl":
        yield from _json_lines(path)
        return
    for where, value in file_items(path, layouts, exact=True):
        _dumps(value)  # Refuses a value that YAML has cut short.
        if isinstance(value, dict) and len({name.strip() for name in value}) < len(value):
            raise InputError(f"{path.name} has two columns of one name. Rename one.")
        yield where, value, None


def _json_lines(path: Path) -> Iterator[tuple[str, Any, str | None]]:
    """Read a line at a time, to keep each line as it is, and past a case file's limit on size."""
    try:
        text = decode(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    # Not splitlines(): a JSON string may hold U+2028 as it is.
    for number, line in enumerate(map(str.strip, io.StringIO(text, newline=None)), 1):
        if not line or line.startswith("//"):
            continue
        where = f"{path.name} line {number}"
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{where} is not JSON ({error}). Put one example a line.") from None
        yield where, value, line


def new_file(given: str | os.PathLike[str]) -> Path:
    if Path(given).suffix.lower() not in _WRITTEN:
        raise InputError(
            f"Got {given}, but the name of a new training file ends in one of "
            f"{', '.join(_WRITTEN)}."
        )
    return unused_path(given)


def write_records(path: Path, records: Iterable[TrainingRecord]) -> None:
    suffix = path.suffix.lower()
    if suffix in _SEPARATORS:
        write_text(path, _as_table(list(records), _SEPARATORS[suffix]))
        return
    lines = [record.line or _as_json(record) for record in records]
    text = "[\n" + ",\n".join(lines) + "\n]" if suffix == ".json" else "\n".join(lines)
    write_text(path, text + "\n")


def _as_table(records: list[TrainingRecord], separator: str) -> str:
    for record in records:
        if any(isinstance(value, list | dict) for value in record.fields.values()):
            raise InputError(
                f"{record.where} has a list or a mapping, which a table cannot hold. "
                "Write to a .jsonl file."
            )
    rows = [record.fields for record in records]
    text = io.StringIO(newline="")
    header = list({name: None for row in rows for name in row})
    writer = csv.DictWriter(text, header, delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _as_json(record: TrainingRecord) -> str:
    value = record.fields["messages"] if record.bare else record.fields
    return _dumps(value)


def _dumps(value: object) -> str:
    def refuse(lost: Unreadable) -> NoReturn:
        raise InputError(lost.message)

    return json.dumps(value, ensure_ascii=False, default=refuse)
