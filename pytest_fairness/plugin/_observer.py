"""Receives the model calls, draws, measurements and verdicts that the layers below report."""

import threading
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

from pytest_fairness._errors import InputError
from pytest_fairness.plugin._state import Attempt, TestState

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from pytest_fairness.cases import DrawObserver, Pair, Variants
    from pytest_fairness.models import Call, CallObserver, LoopObserver, Operation, Runner
    from pytest_fairness.plugin._run import Run
    from pytest_fairness.verdict import (
        Evidence,
        Gate,
        MeasurementObserver,
        Requirement,
        Verdict,
        VerdictObserver,
    )

    class _Observer(
        CallObserver, VerdictObserver, MeasurementObserver, DrawObserver, LoopObserver, Protocol
    ):
        """All that the layers below report. They are imported only once a test uses them."""

else:
    _Observer = object


def _is_watched(call: "Call") -> bool:
    return call.role == "subject" and call.operation != "tokenize"


class FixtureObserver(_Observer):
    """Stands in while no test's body is running: during collection, and in fixtures."""

    def __init__(self, run: "Run", loop: "AbstractEventLoop | None" = None) -> None:
        self._run = run
        self.calls: list[Call] = []
        self.fixture_loop = loop

    def called(self, call: "Call") -> None:
        self._run.usage.add(call)
        if _is_watched(call):
            self.calls.append(call)

    def drew(self, variants: "Pair | Variants", upcoming: "Sequence[Pair | Variants]") -> None:
        """Only a test's own draws are reported."""

    def made(self, name: str, results: list[Hashable]) -> None:
        """A fixture's measurement is for the tests that take it."""

    def replaced(self, result: Hashable) -> None:
        """As ``made``."""

    def read(self, result: Hashable, estimate: "Evidence | None" = None) -> None:
        from pytest_fairness.plugin._recorder import invalid_reading

        if estimate is not None and (message := invalid_reading(estimate)):
            raise InputError(message)

    def gate(self, requirement: "Requirement") -> None:
        """No baseline applies outside a test."""

    def settle(self, requirement: "Requirement", verdict: "Verdict") -> NoReturn:
        __tracebackhide__ = True
        message = (
            f"{requirement.evidence.name} was compared with a limit outside a test's body, where "
            "no test could fail for it. Measure in a fixture if you like, and compare in the test."
        )
        # An exception in another thread fails nothing by itself.
        if not verdict and threading.current_thread() is not threading.main_thread():
            self._run.stray_failures.append(
                f"{verdict.reason} {message} A test must wait for the threads that it starts."
            )
        raise RuntimeError(message)


class TestObserver(_Observer):
    """The observer of one test's body. It is made for every test, so it starts out cheap."""

    def __init__(self, run: "Run", state: TestState, loop: "AbstractEventLoop | None") -> None:
        self._run = run
        self.state = state
        self._watched: Attempt | None = None
        self.fixture_loop = loop

    def called(self, call: "Call") -> None:
        self._run.usage.add(call)
        if call.role == "subject":
            self.state.runners.setdefault(call.runner.label, call.runner)
        if _is_watched(call):
            (self.state.attempt or self.state).calls.append(call)

    def advise(self, advice: str) -> None:
        self.state.advice.append(advice)

    def requested(self, runner: "Runner", operation: "Operation", requests: Sequence[Any]) -> None:
        if self.state.prefetcher and runner.role == "subject" and operation != "tokenize":
            self.state.prefetcher.fetch(runner, operation, requests)

    def drew(self, variants: "Pair | Variants", upcoming: "Sequence[Pair | Variants]") -> None:
        self.state.drawn.append(variants)
        if self.state.prefetcher:
            self.state.prefetcher.begin(variants, upcoming)

    def made(self, name: str, results: list[Hashable]) -> None:
        from pytest_fairness.plugin._recorder import is_made_for_user

        # Of a body that runs many times, the first run that measures stands for all.
        self._watched = self._watched or self.state.attempt
        if self.state.attempt is self._watched and is_made_for_user():
            self.state.made.append((name, results))

    def replaced(self, result: Hashable) -> None:
        self.state.replaced.add(result)

    def read(self, result: Hashable, estimate: "Evidence | None" = None) -> None:
        from pytest_fairness.plugin._recorder import invalid_reading

        self.state.used.add(result)
        if estimate is not None and (message := invalid_reading(estimate)):
            self.state.errors.append(message)

    def gate(self, requirement: "Requirement") -> "Gate | None":
        __tracebackhide__ = True
        from pytest_fairness.plugin._recorder import VerdictRecorder

        return VerdictRecorder(self._run, self.state).gate(requirement)

    def settle(self, requirement: "Requirement", verdict: "Verdict") -> "Verdict":
        __tracebackhide__ = True
        from pytest_fairness.plugin._recorder import VerdictRecorder
        from pytest_fairness.verdict import origin_of

        evidence = requirement.evidence
        self.state.used.add(origin_of(evidence))
        key = (evidence.name, evidence.id, requirement.parts, str(requirement))
        self.state.requirements.setdefault(key, requirement)
        if self._run.options.plan:
            return replace(verdict, _held=True)  # So that the test goes on to its next check.
        return VerdictRecorder(self._run, self.state).settle(requirement, verdict)

    def settle_other_sides(self) -> None:
        """At the end of a test, a one-sided limit fails if the other side is clearly broken."""
        __tracebackhide__ = True
        state = self.state
        if not state.requirements or self._run.options.plan:
            return
        from pytest_fairness.plugin._recorder import VerdictRecorder
        from pytest_fairness.verdict import other_side

        stated: dict[Hashable, list[Requirement]] = {}
        for key, requirement in state.requirements.items():
            if requirement.since is None:
                stated.setdefault(key[:3], []).append(requirement)
        for own in stated.values() if all(record["held"] for record in state.records) else ():
            if broken := other_side(own[0], [requirement.limit for requirement in own]):
                VerdictRecorder(self._run, state).settle(*broken)
