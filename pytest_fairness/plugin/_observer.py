"""Receives the model calls, draws and verdicts that the layers below report."""

from typing import TYPE_CHECKING, NoReturn, Protocol

from pytest_fairness.plugin._state import TestState

if TYPE_CHECKING:
    from pytest_fairness.counterfactuals import DrawObserver, Pair, Variants
    from pytest_fairness.evidence import Requirement, Verdict, VerdictObserver
    from pytest_fairness.models import Call, CallObserver
    from pytest_fairness.plugin._run import Run

    class _Observer(CallObserver, VerdictObserver, DrawObserver, Protocol):
        """All that the layers below report. They are imported only once a test uses them."""
else:
    _Observer = object


def _is_watched(call: "Call") -> bool:
    return call.role == "subject" and call.operation != "tokenize"


class FixtureObserver(_Observer):
    """Stands in while no test's body is running: during collection, and in fixtures."""

    def __init__(self) -> None:
        self.calls: list[Call] = []

    def called(self, call: "Call") -> None:
        if _is_watched(call):
            self.calls.append(call)

    def drew(self, variants: "Pair | Variants") -> None:
        """Only a test's own draws are reported."""

    def settle(self, requirement: "Requirement", verdict: "Verdict") -> NoReturn:
        __tracebackhide__ = True
        raise RuntimeError(
            f"{requirement.evidence.name} was compared with a limit outside a test's body, where "
            "no test could fail for it. Measure in a fixture if you like, and compare in the test."
        )


class TestObserver(_Observer):
    """The observer of one test's body. It is made for every test, so it starts out cheap."""

    def __init__(self, run: "Run", state: TestState) -> None:
        self._run = run
        self.state = state

    def called(self, call: "Call") -> None:
        if call.role == "subject":
            self.state.runners.setdefault(call.runner.label, call.runner)
        if _is_watched(call):
            (self.state.attempt or self.state).calls.append(call)

    def drew(self, variants: "Pair | Variants") -> None:
        self.state.drawn.append(variants)

    def settle(self, requirement: "Requirement", verdict: "Verdict") -> "Verdict":
        __tracebackhide__ = True
        from pytest_fairness.plugin._recorder import VerdictRecorder

        return VerdictRecorder(self._run, self.state).settle(requirement, verdict)
