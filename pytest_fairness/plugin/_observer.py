"""Receives the model calls, draws, measurements and verdicts that the layers below report."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

from pytest_fairness.plugin._state import Attempt, TestState

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from pytest_fairness.cases import DrawObserver, Pair, Variants
    from pytest_fairness.models import Call, CallObserver, LoopObserver, Operation, Runner
    from pytest_fairness.plugin._run import Run
    from pytest_fairness.verdict import (
        Evidence,
        LookObserver,
        MeasurementObserver,
        Requirement,
        Verdict,
        VerdictObserver,
    )

    class _Observer(
        CallObserver, VerdictObserver, MeasurementObserver, DrawObserver, LoopObserver, Protocol
    ):
        """All that the layers below report. They are imported only once a test uses them."""

    class _BodyObserver(_Observer, LookObserver, Protocol):
        """What they report to a test's body alone."""
else:
    _Observer = _BodyObserver = object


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

    def made(self, results: "list[Evidence]") -> None:
        """A fixture's measurement is for the tests that take it."""

    def read(self, evidence: "Evidence", *, estimate: bool) -> None:
        from pytest_fairness.plugin._unchecked import is_read_by_user, warn_if_invalid

        if estimate and is_read_by_user():
            warn_if_invalid(evidence)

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


class TestObserver(_BodyObserver):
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

    def made(self, results: "list[Evidence]") -> None:
        from pytest_fairness.plugin._unchecked import is_made_for_user

        # Of a body that runs many times, the first run that measures stands for all.
        self._watched = self._watched or self.state.attempt
        if self.state.attempt is self._watched and is_made_for_user():
            self.state.made.append(results)

    def read(self, evidence: "Evidence", *, estimate: bool) -> None:
        from pytest_fairness.plugin._unchecked import is_read_by_user, warn_if_invalid

        self.state.used.add(evidence)
        if estimate and is_read_by_user() and (warning := warn_if_invalid(evidence)):
            self.state.notes.append(f"Warning: {self.state.name}: {warning}")

    def settle(self, requirement: "Requirement", verdict: "Verdict") -> "Verdict":
        __tracebackhide__ = True
        from pytest_fairness.plugin._recorder import VerdictRecorder

        evidence = requirement.evidence
        self.state.used.add(evidence)
        self.state.requirements.setdefault(
            (evidence.name, evidence.id, str(requirement)), requirement
        )
        if self._run.options.plan:
            return replace(verdict, _held=True)  # So that the test goes on to its next check.
        return VerdictRecorder(self._run, self.state).settle(requirement, verdict)

    def preview(self, requirement: "Requirement", verdict: "Verdict") -> "Verdict | None":
        from pytest_fairness.plugin._recorder import VerdictRecorder

        return VerdictRecorder(self._run, self.state).preview(requirement, verdict)
