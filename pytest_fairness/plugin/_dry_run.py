"""``--fairness-plan``: the fairness tests run on made-up results, and none is reported."""

import inspect
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from types import CodeType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from pytest_fairness import _context
from pytest_fairness.plugin._collection import PLAN, definitions, is_given
from pytest_fairness.plugin._planner import OWN_CALLS, Planner
from pytest_fairness.plugin._run import Run
from pytest_fairness.reports import Cost, PlanRow, render_plan

_LEGEND = (
    "Least and most are requests, not counting those that are cached. Tokens and cost are "
    "estimates for the most. A hosted model's retries, probes and reasoning come on top."
)


class DryRun:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._planner = Planner()
        self._rows: list[PlanRow] = []
        self._notes: list[str] = []
        self._left_out = 0
        self._guessed = False
        stack = ExitStack()
        run.config.add_cleanup(stack.close)
        stack.enter_context(_context.use(planner=self._planner))
        run.config.option.runxfail = True  # Made-up replies say nothing of what is to fail.
        # xdist would start workers, and each would know only its own share of the tests.
        if hasattr(run.config.option, "dist"):
            run.config.option.dist, run.config.option.tx = "no", []

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        chosen = [item for item in items if PLAN in item.stash or _names_our_code(item)]
        self._left_out = len(items) - len(chosen)
        items[:] = chosen
        self._rows += self._planner.rows()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        rows, note = self._plan(item, nextitem, probes_pass=False)
        if self._planner.guessed:
            self._guessed = True
            other_rows, other_note = self._plan(item, nextitem, probes_pass=True)
            rows, note = _widest(rows, other_rows), note or other_note
        self._rows += rows
        if note:
            self._notes.append(f"{item.nodeid}: {note}")
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> None:
        from pytest_fairness.models import Model

        plan = pyfuncitem.stash.get(PLAN, None)
        repeats = is_given(pyfuncitem) or (plan and plan.keywords.get("min_pass_rate"))
        has_model = any(isinstance(value, Model) for value in pyfuncitem.funcargs.values())
        if repeats and not has_model:
            pytest.fail("it takes no Model from a fixture, so it might call a real application")

    def _plan(
        self, item: pytest.Item, nextitem: pytest.Item | None, *, probes_pass: bool
    ) -> tuple[list[PlanRow], str | None]:
        """The test's rows, and what they leave out."""
        self._planner.begin(item.name, _context.current().budget, probes_pass=probes_pass)
        # Without a log, nothing counts as passed, and --lf, JUnit and our reports learn nothing.
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        rows = self._planner.rows()
        stop = next((report for report in reports if not report.passed), None)
        if stop is not None and isinstance(stop.longrepr, tuple):
            return rows, f"it may skip: {stop.longrepr[2].removeprefix('Skipped: ')}"
        if stop is not None and stop.longrepr is not None:
            note = f"it could be followed only as far as this: {_first_line(stop)}"
        elif is_given(item):
            note = "Hypothesis draws other examples in each run, and more to shrink a failure."
        else:
            return rows, None
        label = item.stash[PLAN].label if PLAN in item.stash else None
        rows = rows or [PlanRow(item.name, "unknown", label or "unknown")]
        for row in rows:
            row.is_bounded = False
        return rows, note

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("fairness plan")
        width = self._run.config.get_terminal_writer().fullwidth
        notes = [*self._notes, *self._remarks()]
        for line in render_plan(self._rows, self._run.options.prices, notes, width=width):
            terminalreporter.line(line)
        verdict = "This is a plan: no model was called, and nothing was checked."
        terminalreporter.line(verdict, yellow=True, bold=True)

    def _remarks(self) -> Iterator[str]:
        if self._rows:
            yield _LEGEND
        if not all(row.is_bounded for row in self._rows):
            yield "A figure with + has no upper bound. --fairness-max-calls sets one."
        if any(row.check == OWN_CALLS for row in self._rows):
            yield "A test's own calls are those that it made on made-up replies."
        if self._guessed:
            yield (
                "Only a probe can tell whether an endpoint gives log-probabilities, which save "
                "requests. The figures allow for both."
            )
        for label in self._run.options.prices.keys() - {None, *(r.model for r in self._rows)}:
            yield f"There is a price for {label}, but no model in the plan has that label."
        if self._left_out:
            yield (
                f"{self._left_out} other test(s) were left out. If one of them runs a check, mark "
                "it with @pytest.mark.fairness."
            )


def _first_line(report: pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = crash.message if crash else str(report.longrepr)
    return text.removeprefix("Failed: ").partition("\n")[0][:300]


def _widest(one: list[PlanRow], other: list[PlanRow]) -> list[PlanRow]:
    """Rows that hold whichever of two courses a test takes."""
    first, second = _by_name(one), _by_name(other)
    rows = []
    for name, row in (first | second).items():
        empty = PlanRow(row.test, row.check, row.model)
        a, b = first.get(name, empty), second.get(name, empty)
        most = Cost(*map(max, a.most, b.most))
        least, cached = min(a.least, b.least), min(a.cached, b.cached)
        bounded = a.is_bounded and b.is_bounded
        rows.append(PlanRow(row.test, row.check, row.model, least, most, cached, bounded))
    return rows


def _by_name(rows: list[PlanRow]) -> dict[tuple[str, str, int], PlanRow]:
    seen: Counter[tuple[str, str]] = Counter()
    named = {}
    for row in rows:
        seen[row.check, row.model] += 1
        named[row.check, row.model, seen[row.check, row.model]] = row
    return named


def _names_our_code(item: pytest.Item) -> bool:
    """Whether an unmarked test or one of its fixtures uses ``checks``, or a check by name."""
    fixtures = [each.func for overrides in definitions(item).values() for each in overrides]
    for function in map(inspect.unwrap, [getattr(item, "obj", len), *fixtures]):
        for name in _names_in(getattr(function, "__code__", None)):
            if _is_checks(function.__globals__.get(name)):
                return True
    return False


def _is_checks(value: object) -> bool:
    if inspect.ismodule(value):
        return value.__name__ in ("pytest_fairness", "pytest_fairness.checks")
    return inspect.isfunction(value) and value.__module__.startswith("pytest_fairness.checks.")


def _names_in(code: object) -> Iterator[str]:
    if isinstance(code, CodeType):
        yield from code.co_names
        for constant in code.co_consts:
            yield from _names_in(constant)
