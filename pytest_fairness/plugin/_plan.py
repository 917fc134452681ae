"""``--fairness-plan``: running the tests on made-up results, and counting what they would ask."""

import inspect
import math
import traceback
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from pytest_fairness import _context
from pytest_fairness._errors import plural
from pytest_fairness.checks.internal import CATALOGUE
from pytest_fairness.models import (
    Backend,
    Operation,
    Prompted,
    Runner,
    UserCode,
    plain_text,
    stand_in,
)
from pytest_fairness.plugin._collection import PLAN, definitions, is_given
from pytest_fairness.plugin._run import Run
from pytest_fairness.plugin._state import TestState
from pytest_fairness.reports import Cost, PlanRow, render_plan

OWN_CALLS = "its own calls"
_CHECKS = ("pytest_fairness.checks.", "pytest_fairness.study.")
_DECLARATION = "pytest_fairness.checks._declaration"
_BYTES_PER_TOKEN = 4
_TOKENS_PER_TURN = 4
_ANSWER_TOKENS = 16


@dataclass
class _Check:
    """One call of a check, or all the calls that a test's own code makes."""

    name: str
    subject: str
    """The label of the model under test."""
    budget: int | None
    rows: dict[str, PlanRow] = field(default_factory=dict)
    """By model."""
    sample: dict[str, Cost] = field(default_factory=lambda: defaultdict(Cost))
    """By model, the cost of all that was asked, cached or not."""
    counted: set[Hashable] = field(default_factory=set)
    prompts: set[Hashable] = field(default_factory=set)


class Planner:
    """Gives the runners their results, and counts the requests.

    The most is all that a test asks when every reply differs and needs a second try. The least is
    each check's first batch, up to the first requirement, since all else depends on a reply.
    """

    def __init__(self) -> None:
        self._earlier: dict[Hashable, bool] = {}
        """The remembered requests of earlier tests, and whether each is sure to be made."""
        self._asked: dict[Hashable, bool] = {}
        self.begin("(collection)")

    def begin(self, test: str, budget: int | None = None, *, probes_pass: bool = False) -> None:
        """Start on a test, or with ``probes_pass`` on the same one again."""
        if not probes_pass:
            self._earlier |= self._asked
        self._asked = {}
        self._test, self._budget, self._probes_pass = test, budget, probes_pass
        self._checks: dict[object, _Check] = {}
        self._latest: object = None
        self._attempt: object = None
        self.guessed = False
        """Whether the outcome of a probe was needed."""

    def guess_probe(self) -> bool:
        self.guessed = True
        return self._probes_pass

    def may_spend(self, budget: int) -> None:
        if self._latest is not None:
            self._checks[self._latest].budget = budget

    def answer(
        self,
        runner: Runner,
        operation: Operation,
        requests: Mapping[bytes, Any],
        cached: Collection[bytes],
    ) -> dict[bytes, Any]:
        state = getattr(_context.current().observer, "state", None)
        check = self._running_check(runner, state)
        backend = runner.backend
        is_sure = runner.role == "subject" and self._is_sure(check, state)
        row = check.rows.setdefault(runner.label, PlanRow(self._test, check.name, runner.label))
        scope = (_context.current().cache_dir and backend.identity()) or backend
        for key, request in requests.items():
            if backend.stable and (scope, key) in check.counted:
                continue
            check.counted.add((scope, key))
            cost = _cost(backend, operation, request)
            check.sample[runner.label] = check.sample[runner.label].plus(cost)
            earlier = self._asked.get((scope, key), self._earlier.get((scope, key)))
            if key in cached or earlier:
                row.cached += 1
                continue
            row.most = row.most.plus(cost)
            if is_sure and earlier is None:
                row.least += 1
            if backend.stable:
                self._asked[scope, key] = is_sure and not self.guessed
        prompts = [getattr(request, "chat", None) for request in requests.values()]
        may_stop = not isinstance(backend, UserCode) or backend.takes_token_limit
        results = {
            key: stand_in(operation, request, key, truncated=may_stop and chat not in check.prompts)
            for (key, request), chat in zip(requests.items(), prompts, strict=True)
        }
        check.prompts.update(prompts)
        return results

    def rows(self) -> list[PlanRow]:
        """The test's rows. Under a budget, a check may go on until it has spent that."""
        for check in self._checks.values():
            if check.budget is not None:
                factor = max(1.0, check.budget / check.sample[check.subject].requests)
                for label, row in check.rows.items():
                    row.most = check.sample[label].times(factor)
        return [row for check in self._checks.values() for row in check.rows.values()]

    def _running_check(self, runner: Runner, state: TestState | None) -> _Check:
        """Found on the stack, so that a check need do nothing to be planned."""
        frames = [
            frame
            for frame, _ in traceback.walk_stack(inspect.currentframe())
            if frame.f_globals.get("__name__", "").startswith(_CHECKS)
        ]
        if state is not None and state.attempt is not None:
            return self._checks.setdefault(
                None, _Check(OWN_CALLS, runner.label, None if state.drawn else self._budget)
            )
        if not frames:
            return self._checks.setdefault(None, _Check(OWN_CALLS, runner.label, None))
        # A method of a result, or a later look, carries on the check that came before.
        entry = frames[-1]
        is_new = entry.f_globals["__name__"] == _DECLARATION and entry not in self._checks
        if is_new or self._latest is None:
            self._latest = entry
            names = [frame.f_code.co_qualname for frame in reversed(frames)]
            name = next((name for name in names if name in CATALOGUE), names[0])
            self._checks[entry] = _Check(name, runner.label, None)
        return self._checks[self._latest]

    def _is_sure(self, check: _Check, state: TestState | None) -> bool:
        """Whether this batch is asked for whatever the replies before it were."""
        if state is not None and state.attempt is not None:
            is_first = state.attempt is not self._attempt
            self._attempt = state.attempt
            # Only a pass rate's first look is sure. Hypothesis draws anew in each run.
            return is_first and not state.made and not (state.drawn and check.rows)
        has_read = None in self._checks and self._checks[None].rows
        return not (check.rows or has_read or (state is not None and state.requirements))


def _cost(backend: Backend, operation: Operation, request: Any) -> Cost:
    if hasattr(request, "ids"):
        return Cost(1, len(request.ids) + len(getattr(request, "context", ())))
    if not hasattr(request, "chat"):
        return Cost(1, sum(_tokens(field) for field in request if isinstance(field, str)))
    added = backend.added_text if isinstance(backend, Prompted) else ""
    read = _tokens(added + plain_text(request.chat)) + _TOKENS_PER_TURN * len(request.chat)
    if operation == "generate":
        formats = (request.tools or "") + (request.schema or "")
        return Cost(1, read + _tokens(formats), request.max_new_tokens)
    if backend.unwrapped.answers_by_logprobs:
        return Cost(1, read).times(sum(map(len, request.options)))
    return Cost(1, read, _ANSWER_TOKENS)


def _tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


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
                f"Left out {plural(self._left_out, 'other test')}. If one runs a check, mark "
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
