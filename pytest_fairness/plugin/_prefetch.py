"""Batching the calls of a body that runs many times, by guessing what it will ask next.

A body's next run most likely makes the same call with other texts. So when a call has to wait for
the model, that call for the upcoming texts is sent with it. The body itself is never run ahead,
and a result that it does not ask for is seen by nothing.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pytest

from pytest_fairness import _context
from pytest_fairness.cases import Pair, Variants
from pytest_fairness.models import Operation, Runner

_SLOT = re.compile("\0([0-9]+)\0")


@dataclass
class _Site:
    """The body's first call, or its second, and so on."""

    templates: list[Any] = field(default_factory=list)
    """Its latest requests, with a slot in place of each text."""
    unused: set[Hashable] = field(default_factory=set)
    hits: int = 0


class Prefetcher:
    """A call's unused results never outnumber its used ones by more than the model's batch size."""

    def __init__(self) -> None:
        self._sites: dict[int, _Site] = defaultdict(_Site)
        self._fetched: set[Hashable] = set()
        self._begun: set[Sequence[str]] = set()
        self._texts: Sequence[str] = ()
        self._upcoming: Sequence[Pair | Variants] = ()
        self._position = 0
        self._gave_up = False

    def begin(self, current: Pair | Variants, upcoming: Sequence[Pair | Variants]) -> None:
        """The body is about to run on ``current``, and later on the rest of ``upcoming``."""
        self._texts, self._upcoming, self._position = current.texts, upcoming, 0
        self._begun.add(current.texts)

    def end(self) -> None:
        self._upcoming = ()

    def fetch(self, runner: Runner, operation: Operation, requests: Sequence[Any]) -> None:
        """Compute ``requests``, if they are new, in one batch with those that should follow."""
        batch_size = runner.backend.batch_size
        if batch_size == 1 or self._gave_up or not self._texts or _context.current().planning:
            return
        site, is_first = self._sites[self._position], self._position == 0
        self._position += 1
        own = {(runner.backend, operation, request) for request in requests}
        is_new = not own <= self._fetched
        self._fetched |= own
        site.hits += len(site.unused & own)
        site.unused -= own
        if not is_new or not self._upcoming:
            return
        before, site.templates = site.templates, _templates(requests, self._texts)
        # A later call may quote an earlier reply, so it is trusted only once it has recurred.
        if not is_first and before != site.templates:
            return
        room = batch_size * (1 + site.hits // batch_size) - len(site.unused) - len(own)
        guesses = self._guesses(runner, operation, site.templates, room)
        if not guesses:
            return
        site.unused.update((runner.backend, operation, request) for request in guesses)
        try:
            runner.prefetch(operation, [*requests, *guesses])
        except (Exception, pytest.skip.Exception, pytest.fail.Exception):
            # The error may be that of a request which the body never makes. If not, it recurs.
            self._gave_up = True

    def _guesses(
        self, runner: Runner, operation: Operation, templates: Sequence[Any], room: int
    ) -> list[Any]:
        guesses: list[Any] = []
        for variants in self._upcoming:
            if len(guesses) + len(templates) > room:
                break
            if variants.texts not in self._begun and len(variants.texts) == len(self._texts):
                for request in _filled(templates, variants.texts):
                    if (key := (runner.backend, operation, request)) not in self._fetched:
                        self._fetched.add(key)
                        guesses.append(request)
        return guesses


def _templates(requests: Sequence[Any], texts: Sequence[str]) -> list[Any]:
    """The requests that hold any of ``texts``, with slots in their place."""
    # Longest first, since "He left." is also the end of "She said: He left."
    pattern = re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))))

    def with_slots(text: str) -> str:
        return pattern.sub(lambda found: f"\0{texts.index(found[0])}\0", text)

    # A record is JSON, in which a text is written with escapes.
    plain = [r for r in requests if getattr(r, "case", None) is None and "\\x00" not in repr(r)]
    return [template for r in plain if (template := _mapped(r, with_slots)) != r]


def _filled(templates: Sequence[Any], texts: Sequence[str]) -> list[Any]:
    def fill(text: str) -> str:
        return _SLOT.sub(lambda slot: texts[int(slot[1])], text)

    return [_mapped(template, fill) for template in templates]


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    """A request with every text in it changed."""
    if isinstance(value, str):
        return change(value)
    if not isinstance(value, tuple):
        return value
    fields = (_mapped(item, change) for item in value)
    return value._make(fields) if hasattr(value, "_make") else tuple(fields)
