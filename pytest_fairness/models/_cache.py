"""Results kept between runs, in one SQLite file that several processes may share.

The cache is only ever a shortcut: any fault in it costs a warning, and the work is done again.
"""

import atexit
import sqlite3
import threading
import time
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pytest_fairness import _context
from pytest_fairness._errors import FairnessWarning

MAX_CACHE_BYTES = 512 * 2**20
_FILE = "results-1.sqlite"
_QUERY_SIZE = 500
_SETUP_TRIES = 20
_DAY = 86400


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


def cache_in(folder: Path) -> Cache:
    if folder not in _open_caches:
        _open_caches[folder] = Cache(folder)
    return _open_caches[folder]


@atexit.register
def close_caches() -> None:
    while _open_caches:
        _open_caches.popitem()[1].close()
