"""All that is remembered: results, and facts that are slow to find out.

They are kept in memory, and between runs in one SQLite file that several processes may share.

The cache is only ever a shortcut: any fault in it costs a warning, and the work is done again.
"""

import atexit
import sqlite3
import threading
import time
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pytest_fairness import _context
from pytest_fairness._errors import FairnessWarning
from pytest_fairness._hashing import digest
from pytest_fairness.models._backend import Operation
from pytest_fairness.models._codecs import CODECS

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
