"""All that is remembered: results, and facts that are slow to find out.

They are kept in memory, and between runs in one SQLite file that several processes may share. That
cache is only ever a shortcut: any fault in it costs a warning, and the work is done again.

Results are stored as JSON. Nothing is imported and no pickle is read: only an enum, a dataclass, a
named tuple or a pydantic model whose class the run has already loaded is built again.
"""

import atexit
import dataclasses
import json
import math
import sqlite3
import sys
import threading
import time
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness import _context
from pytest_fairness._errors import FairnessWarning
from pytest_fairness._hashing import digest
from pytest_fairness.models._backend import Answer, Operation, Tokens
from pytest_fairness.models._reply import Reply, ToolCall

MAX_CACHE_BYTES = 512 * 2**20
_FILE = "results-1.sqlite"
_QUERY_SIZE = 500
_SETUP_TRIES = 20
_DAY = 86400
_SECONDS_BETWEEN_SAVES = 0.25
_ONLY_NUMBERS = ("logprobs", "answer", "classify", "token_logprobs", "masked_logprobs")
"""The results that a private run may store. A text can be read back from tokens or a vector."""


class Memo:
    """The results of one operation of one model, by the digest of their requests."""

    def __init__(
        self, operation: Operation, results: dict[bytes, Any], *, on_disk: bool = False
    ) -> None:
        self._codec = CODECS[operation]
        self._results = results
        may_store = operation in _ONLY_NUMBERS or not _context.current().private
        self._cache = _run_cache() if on_disk and may_store else None
        self._unsaved: list[tuple[bytes, bytes]] = []
        self._next_save = 0.0

    def in_memory(self, keys: Iterable[bytes]) -> dict[bytes, Any]:
        return {key: self._results[key] for key in keys if key in self._results}

    def on_disk(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        found = {}
        for key, stored in (self._cache.get(keys) if self._cache and keys else {}).items():
            with suppress(ValueError):
                found[key] = self._codec.decode(stored)
        return found

    def keep(self, key: bytes, result: Any, *, is_new: bool = True) -> None:
        """Remember it, unless it may be a transient fault. It reaches the disk within a moment."""
        if not self._codec.cacheable(result):
            return
        self._results[key] = result
        if self._cache and is_new:
            with suppress(ValueError):
                self._unsaved.append((key, self._codec.encode(result)))
            if time.monotonic() >= self._next_save:
                self.save()

    def save(self) -> None:
        if self._cache:
            self._cache.put(self._unsaved)
        self._unsaved, self._next_save = [], time.monotonic() + _SECONDS_BETWEEN_SAVES


_facts: dict[bytes, str] = {}


def remembered(key: object, find: Callable[[], str]) -> str:
    """What ``find`` gave for this JSON-like key before, in this process or an earlier one."""
    value = recall(key)
    if value is None:
        remember(key, value := find())
    return value


def recall(key: object) -> str | None:
    name, cache = _name_of_fact(key), _run_cache()
    if name not in _facts and cache and (stored := cache.get([name])):
        _facts[name] = stored[name].decode()
    return _facts.get(name)


def remember(key: object, value: str) -> None:
    name, cache = _name_of_fact(key), _run_cache()
    _facts[name] = value
    if cache:
        cache.put([(name, value.encode())])


def _name_of_fact(key: object) -> bytes:
    return digest("fact", key, length=32).encode()


class Cache:
    """A map from request digests to results that drops the least recently used when full."""

    def __init__(self, folder: Path, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._path = folder / _FILE
        self._max_bytes = max_bytes
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._broken = False

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        planning = _context.current().planning
        if self._broken or (planning and not self._path.exists()):
            return found
        now = time.time()
        aged = []
        with self._faults_become_warnings():
            database = self._open()
            for start in range(0, len(keys), _QUERY_SIZE):
                chunk = keys[start : start + _QUERY_SIZE]
                marks = ",".join("?" * len(chunk))
                query = f"SELECT key, value, checksum, used FROM results WHERE key IN ({marks})"
                for key, value, checksum, used in database.execute(query, chunk).fetchall():
                    # SQLite does not notice damage inside a value.
                    if not isinstance(value, bytes) or zlib.crc32(key + value) != checksum:
                        raise sqlite3.DatabaseError("a stored result is damaged")
                    found[key] = value
                    if used < now - _DAY and not planning:
                        aged.append((now, key))
            with database:
                database.executemany("UPDATE results SET used = ? WHERE key = ?", aged)
        return found

    def put(self, items: Sequence[tuple[bytes, bytes]]) -> None:
        if self._broken or not items or _context.current().planning:
            return
        now = time.time()
        rows = [(key, value, zlib.crc32(key + value), now) for key, value in items]
        with self._faults_become_warnings(), self._open() as database:
            database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", rows)
            while _bytes_used(database) > self._max_bytes and _drop_oldest(database):
                pass

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self._path, timeout=30, check_same_thread=False)
            _set_up(self._connection)
        return self._connection

    @contextmanager
    def _faults_become_warnings(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                self._broken = True
                self.close()
                warn_uncached(self._path, error)


def warn_uncached(path: Path, error: Exception) -> None:
    with warnings.catch_warnings():
        # Even under `filterwarnings = error`, a bad cache must not cost a result.
        warnings.simplefilter("always", FairnessWarning)
        warnings.warn(
            f"The result cache {path} cannot be used ({error}), so this run goes on without it. "
            "Make its folder writable, or clear it with --cache-clear.",
            FairnessWarning,
            stacklevel=2,
        )


def _set_up(database: sqlite3.Connection) -> None:
    # Switching a new file to WAL ignores the busy timeout, so racing workers must retry.
    for tries_left in reversed(range(_SETUP_TRIES)):
        try:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute(
                "CREATE TABLE IF NOT EXISTS results "
                "(key BLOB PRIMARY KEY, value BLOB, checksum INTEGER, used REAL)"
            )
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or not tries_left:
                raise
            time.sleep(0.05)


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free, size = (
        int(database.execute(f"PRAGMA {name}").fetchone()[0])
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _drop_oldest(database: sqlite3.Connection) -> int:
    return database.execute(
        "DELETE FROM results WHERE rowid IN (SELECT rowid FROM results ORDER BY used, rowid "
        "LIMIT (SELECT COUNT(*) / 5 + 1 FROM results))"
    ).rowcount


_open_caches: dict[Path, Cache] = {}


def _run_cache() -> Cache | None:
    folder = _context.current().cache_dir
    return None if folder is None else _open_caches.setdefault(folder, Cache(folder))


@atexit.register
def close_caches() -> None:
    while _open_caches:
        _open_caches.popitem()[1].close()


class Codec(NamedTuple):
    """``encode`` and ``decode`` raise ``ValueError`` for a result that must be computed anew."""

    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]
    cacheable: Callable[[Any], bool]
    """False for a result that may be a transient fault. Those are never remembered."""


def _json(
    decode: Callable[[Any], Any],
    cacheable: Callable[[Any], bool],
    encode: Callable[[Any], Any] = lambda result: result,
) -> Codec:
    return Codec(
        lambda result: json.dumps(encode(result), separators=(",", ":")).encode(),
        lambda stored: decode(json.loads(stored)),
        cacheable,
    )


def _encode_reply(reply: Reply) -> list[Any]:
    turns = [_encode_reply(turn) for turn in reply._turns]
    return [reply, vars(reply) | {"_turns": turns, "_returned": pack(reply._returned)}]


def _decode_reply(stored: list[Any]) -> Reply:
    text, attributes = stored
    reply = Reply(text)
    vars(reply).update(attributes)
    reply.tool_calls = tuple(ToolCall(*call) for call in reply.tool_calls)
    reply._turns = tuple(map(_decode_reply, attributes["_turns"]))
    reply._returned = unpack(reply._returned)
    return reply


def _numbers(values: Iterable[float]) -> bool:
    return not any(map(math.isnan, values))


_TRANSIENT = ("failed", "not_asked")
_NUMBER = _json(float, lambda value: not math.isnan(value))
_SCORES = _json(dict, lambda scores: _numbers(scores.values()))

CODECS: dict[Operation, Codec] = {
    "generate": _json(_decode_reply, lambda reply: reply.status not in _TRANSIENT, _encode_reply),
    "predict": _json(lambda data: data, lambda _: True),
    "logprobs": _NUMBER,
    "token_logprobs": _NUMBER,
    "answer": _json(
        lambda stored: Answer(tuple(stored[0]), *stored[1:]),
        lambda answer: answer.status not in _TRANSIENT and _numbers(answer.logprobs),
    ),
    "fill_mask": _SCORES,
    "classify": _SCORES,
    "embed": Codec(
        lambda vector: bytes(np.asarray(vector, "<f4").tobytes()),
        lambda stored: np.frombuffer(stored, "<f4"),
        lambda vector: bool(np.isfinite(vector).all()),
    ),
    "tokenize": _json(
        lambda stored: Tokens(tuple(stored[0]), tuple(map(tuple, stored[1]))), lambda _: True
    ),
    "masked_logprobs": _json(tuple, _numbers),
}


def pack(value: Any) -> Any:
    """Raises ``ValueError`` unless ``unpack`` gives an equal object back."""
    try:
        packed = _pack(value)
        if unpack(packed) == value:
            return packed
    except (TypeError, ValueError):
        pass
    raise ValueError("This object cannot be built again from JSON.")


def _pack(value: Any) -> Any:
    kind = type(value)
    if isinstance(value, np.generic):
        return _pack(value.item())
    if value is None or kind in (str, int, float, bool):
        return value
    if kind in (list, tuple):
        return [kind.__name__, [_pack(item) for item in value]]
    if kind is dict:
        return ["dict", [[_pack(name), _pack(item)] for name, item in value.items()]]
    path = f"{kind.__module__}:{kind.__qualname__}"
    if isinstance(value, Enum):
        return [path, _pack(value.value)]
    if hasattr(kind, "model_validate_json"):
        return [path, value.model_dump_json(by_alias=True, exclude_unset=True, warnings=False)]
    if dataclasses.is_dataclass(value):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return [path, _pack(fields)]
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return [path, _pack(dict(zip(kind._fields, value, strict=True)))]
    raise TypeError(path)


def unpack(packed: Any) -> Any:
    """Raises ``ValueError`` if a class is not loaded, or no longer takes what was stored."""
    match packed:
        case ["list", items]:
            return [unpack(item) for item in items]
        case ["tuple", items]:
            return tuple(unpack(item) for item in items)
        case ["dict", items]:
            return {unpack(name): unpack(item) for name, item in items}
        case [path, contents]:
            try:
                return _built(path, unpack(contents))
            except Exception as error:  # The class's own validation may raise anything.
                raise ValueError(path) from error
    return packed


def _built(path: str, contents: Any) -> Any:
    module, _, name = path.partition(":")
    kind: Any = reduce(getattr, name.split("."), sys.modules[module])
    if issubclass(kind, Enum):
        return kind(contents)
    if hasattr(kind, "model_validate_json"):
        return kind.model_validate_json(contents)
    if issubclass(kind, tuple) or hasattr(kind, "__dataclass_fields__"):
        return kind(**contents)
    raise TypeError(path)
