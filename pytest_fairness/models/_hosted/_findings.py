"""What has been found out about an endpoint: kept for the run, and for its version if cached."""

from pytest_fairness import _context
from pytest_fairness._hashing import digest
from pytest_fairness.models._cache import Cache, cache_in


class ProbeResults:
    def __init__(self, identity: str | None) -> None:
        self._identity = identity
        self._known: dict[str, bool | None] = {}

    def get(self, name: str) -> bool | None:
        if name not in self._known:
            key, cache = self._key(name), self._cache()
            stored = cache.get([key]).get(key) if cache else None
            self._known.setdefault(name, None if stored is None else bool(stored[0]))
        return self._known[name]

    def set(self, name: str, value: bool, *, cacheable: bool = True) -> None:
        if self._known.get(name) != value:
            self._known[name] = value
            if cacheable and (cache := self._cache()):
                cache.put([(self._key(name), bytes([value]))])

    def _cache(self) -> Cache | None:
        folder = _context.current().cache_dir
        return cache_in(folder) if folder and self._identity else None

    def _key(self, name: str) -> bytes:
        return digest("finding", name, self._identity, length=32).encode()
