"""Training files, read and written with every field kept.

The reader of test cases tidies texts and drops columns, which training data must not suffer.
"""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._paths import resolve_path, unused_path, write_text

TEXT_FIELDS = ("text", "input", "output", "prompt", "completion", "response", "messages")
WEIGHT = "weight"
_SURROGATE = re.compile("[\ud800-\udfff]")
_SUFFIXES = (".jsonl", ".csv")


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
            match fields[column]:
                case str():
                    yield fields, column
                case [*turns] if turns and all(map(_is_turn, turns)):
                    yield from ((turn, "content") for turn in turns)
                case _:
                    raise InputError(
                        f"The {column!r} of {self.where} must be a text, or a list of turns such "
                        'as {"role": "user", "content": "..."}.'
                    )


def _is_turn(turn: object) -> bool:
    return isinstance(turn, dict) and "role" in turn and isinstance(turn.get("content"), str)


def read_records(
    source: str | os.PathLike[str], columns: Sequence[str] | None = None
) -> list[TrainingRecord]:
    """Each record. Its text is in ``columns``, or else in those of ``TEXT_FIELDS`` that it has."""
    path = _with_known_suffix(source)
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    records = []
    for where, value, line in (_csv_rows if _is_csv(path) else _json_rows)(text, path.name):
        fields = value if isinstance(value, dict) else {"messages": value}
        wanted = columns or [name for name in fields if name.lower() in TEXT_FIELDS]
        if not wanted or not fields.keys() >= set(wanted):
            raise InputError(
                f"{where} has the fields {list(fields)!r:.200}, but its text must be in "
                + (repr(list(columns)) if columns else f"some of {', '.join(TEXT_FIELDS)}")
                + ". Rename them, or name the right ones as columns."
            )
        record = TrainingRecord(where, fields, tuple(wanted), fields is not value, line)
        # Reading the texts checks their types.
        if _SURROGATE.search(json.dumps([record.texts, fields], ensure_ascii=False)):
            raise InputError(f"{where} has half of a \\u escape pair. Retype it.")
        records.append(record)
    if not records:
        raise InputError(f"{path.name} has no examples in it. Add at least one.")
    return records


def _json_rows(text: str, name: str) -> Iterator[tuple[str, Any, str | None]]:
    # Not splitlines(): a JSON string may hold U+2028 as it is.
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        where = f"{name} line {number}"
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{where} is not JSON ({error}). Put one example a line.") from None
        yield where, value, line.strip()


def _csv_rows(text: str, name: str) -> Iterator[tuple[str, Any, str | None]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text, newline=""), strict=True)
    try:
        header = next(reader, [])
        if len(set(header)) < len(header):
            raise InputError(f"{name} has two columns of one name. Rename one.")
        for cells in filter(None, reader):
            where = f"{name} line {reader.line_num}"
            if len(cells) != len(header):
                raise InputError(
                    f"{where} has {len(cells)} cells, but the header has {len(header)}. "
                    "Put quotation marks around each text that holds a comma."
                )
            yield where, dict(zip(header, cells, strict=True)), None
    except csv.Error as error:
        raise InputError(f"{name} line {reader.line_num} is not valid CSV: {error}.") from None


def new_file(given: str | os.PathLike[str]) -> Path:
    _with_known_suffix(given)
    return unused_path(given)


def write_records(path: Path, records: Iterable[TrainingRecord]) -> None:
    if not _is_csv(path):
        write_text(path, "".join(f"{record.line or _as_json(record)}\n" for record in records))
        return
    rows = [record.fields for record in records]
    text = io.StringIO(newline="")
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())


def _as_json(record: TrainingRecord) -> str:
    value = record.fields["messages"] if record.bare else record.fields
    return json.dumps(value, ensure_ascii=False)


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _with_known_suffix(given: str | os.PathLike[str]) -> Path:
    path = resolve_path(given)
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Got {given}, but the name of a training file ends in .jsonl or .csv.")
    return path
