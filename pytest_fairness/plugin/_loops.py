"""Which event loop a test's async fixtures ran on. What they opened works only there."""

import inspect
import sys
from typing import TYPE_CHECKING, Any

import pytest

from pytest_fairness.plugin._collection import definitions

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


class FixtureLoops:
    """pytest-asyncio keeps an ``asyncio.Runner`` for each scope, in a fixture of that scope."""

    def __init__(self) -> None:
        self._by_scope: dict[str, AbstractEventLoop] = {}
        self._by_fixture: dict[object, AbstractEventLoop] = {}

    def add(self, fixturedef: Any, value: object, config: pytest.Config) -> None:
        """Take note of a fixture that has just been set up."""
        if "pytest_asyncio" not in sys.modules:
            return
        import asyncio

        if isinstance(value, asyncio.Runner) and fixturedef.func.__module__.startswith(
            "pytest_asyncio"
        ):
            self._by_scope[fixturedef.scope] = value.get_loop()
        elif self._by_scope and _is_async(fixturedef.func):
            scopes = (
                getattr(fixturedef.func, "_loop_scope", None),
                config.getini("asyncio_default_fixture_loop_scope"),
                fixturedef.scope,
            )
            if scope := next((scope for scope in scopes if scope in self._by_scope), None):
                self._by_fixture[fixturedef] = self._by_scope[scope]

    def of(self, item: pytest.Item) -> "AbstractEventLoop | None":
        """The loop of the async fixture that was set up last, among those of this test."""
        own = {definition for overrides in definitions(item).values() for definition in overrides}
        for definition, loop in reversed(self._by_fixture.items()):
            if definition in own and not loop.is_closed():
                return loop
        return None


def _is_async(function: Any) -> bool:
    function = inspect.unwrap(function)
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
