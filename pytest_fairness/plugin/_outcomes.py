"""Running a test so that its verdicts decide its outcome and travel on its report."""

import warnings
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_fairness import _context
from pytest_fairness._errors import FairnessError, FairnessWarning, ModelError, UnsupportedError
from pytest_fairness.plugin._collection import PLAN, definitions, is_given
from pytest_fairness.plugin._observer import FixtureObserver, TestObserver
from pytest_fairness.plugin._run import Run
from pytest_fairness.plugin._state import TestState

if TYPE_CHECKING:
    from pytest_fairness.evidence import Record
    from pytest_fairness.models import Call

_STATE = pytest.StashKey[TestState]()
_MUST_FAIL = pytest.StashKey[str]()
"""A failure that no ``xfail`` may excuse."""
_UNSUPPORTED = pytest.StashKey[bool]()


class Outcomes:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._fixture_calls: dict[object, list[Call]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        settings: dict[str, Any] = {"base_dir": item.path.parent, "observer": FixtureObserver()}
        if PLAN in item.stash and "confidence" in item.stash[PLAN].keywords:
            settings["confidence"] = item.stash[PLAN].keywords["confidence"]
        with _context.use(**settings):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, Any]:
        # A fixture's paths start at its own file, and not at whichever test asked for it first.
        code = getattr(fixturedef.func, "__code__", None)
        folder = Path(code.co_filename).parent if code else _context.current().base_dir
        observer = FixtureObserver()
        self._fixture_calls[fixturedef] = observer.calls
        with _context.use(base_dir=folder, observer=observer):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        plan = item.stash.get(PLAN, None)
        if plan is None:
            return (yield)
        with _plain_errors(item), _context.use(cache_dir=self._run.cache_dir):
            try:
                return (yield)
            finally:
                if plan.mistake:
                    raise ModelError(plan.mistake)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        plan = item.stash.get(PLAN, None)
        state = TestState(item.nodeid, plan.name if plan else item.nodeid)
        for overrides in definitions(item).values():
            for definition in overrides:
                state.fixture_calls += self._fixture_calls.get(definition, ())
        cache_dir = self._run.cache_dir if plan else None
        try:
            with (
                _plain_errors(item),
                _context.use(observer=TestObserver(self._run, state), cache_dir=cache_dir),
            ):
                _name_model(item, state)
                with _repetition(item, state):
                    result = yield
        except BaseException as error:
            if unmet := _unmet(state):
                error.add_note(_explain(unmet))
            raise
        finally:
            if plan or state.records:
                item.stash[_STATE] = state
        _settle_return(item, state)
        return result

    # Outermost, so that it has the last word over the xfail marker.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        state, message = _pop(item, _STATE), _pop(item, _MUST_FAIL)
        if state is not None and (unmet := _unmet(state)):
            # A skip never excuses an unmet requirement, and an xfail never excuses an invalid one.
            excused = report.skipped and hasattr(report, "wasxfail")
            if not excused or any(record["status"] == "invalid" for record in unmet):
                message = _explain(unmet)
        if message is not None and not report.failed:
            report.outcome, report.longrepr = "failed", message
            vars(report).pop("wasxfail", None)
        stopped_in_setup = report.when == "setup" and not report.passed and PLAN in item.stash
        if state is not None or stopped_in_setup:
            from pytest_fairness.plugin._payload import attach

            attach(report, item, state, self._run, unsupported=bool(_pop(item, _UNSUPPORTED)))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> list[str] | None:
        observer = _context.current().observer
        state = observer.state if isinstance(observer, TestObserver) else None
        ours = any(hasattr(type(side), "_require") for side in (left, right))
        if not ours or state is None or not state.records or state.attempt:
            return None
        record = state.records[-1]
        if record["held"]:
            return None
        # pytest cuts a long explanation short, so the detail follows in a note on the exception.
        requirement = record["requirement"]
        subject = requirement.replace("x", record["name"], 1)
        subject = f"{record['name']} {requirement}" if subject == requirement else subject
        return [f"{subject}: {record['status']}"]


def _pop(item: pytest.Item, key: pytest.StashKey[Any]) -> Any:
    value = item.stash.get(key, None)
    if value is not None:
        del item.stash[key]
    return value


@contextmanager
def _plain_errors(item: pytest.Item) -> Iterator[None]:
    """Show our own errors as their message alone, and skip for a missing capability."""
    __tracebackhide__ = True
    try:
        yield
    except UnsupportedError as error:
        item.stash[_UNSUPPORTED] = True
        raise pytest.skip.Exception(str(error), _use_item_location=True) from None
    except FairnessError as error:
        item.stash[_MUST_FAIL] = str(error)
        raise pytest.fail.Exception(str(error), pytrace=False) from None


def _name_model(item: pytest.Item, state: TestState) -> None:
    model = getattr(item, "funcargs", {}).get("fairness_model")
    if model is None:
        return
    from pytest_fairness.models import Model, runner_of

    runner = runner_of(model)
    state.runners[runner.label] = runner
    state.subject, state.bare_model = runner.label, not isinstance(model, Model)
    # An override that wraps the model keeps the label, and so the baseline, that the flag gave.
    state.label = (item.stash[PLAN].label if PLAN in item.stash else None) or runner.label


@contextmanager
def _repetition(item: pytest.Item, state: TestState) -> Iterator[None]:
    """The handling of a body that runs many times, where the test has one."""
    __tracebackhide__ = True
    plan = item.stash.get(PLAN, None)
    handling: AbstractContextManager[None] = nullcontext()
    memo: dict[Any, Any] | None = None
    if plan and isinstance(item, pytest.Function):
        if plan.keywords.get("min_pass_rate") is not None:
            from pytest_fairness.plugin._pass_rate import for_each_pair

            handling, memo = for_each_pair(item, state, plan.keywords), {}
        elif is_given(item):
            from pytest_fairness.plugin._given import searching

            handling, memo = searching(item, state), {}
    with _context.use(memo=memo), handling:
        yield


def _explain(records: "list[Record]") -> str:
    from pytest_fairness.reports import explain

    return "\n".join(line for record in records for line in explain(record))


def _unmet(state: TestState) -> "list[Record]":
    return [record for record in state.records if not record["held"]]


def _settle_return(item: pytest.Item, state: TestState) -> None:
    __tracebackhide__ = True
    if unmet := _unmet(state):
        pytest.fail(_explain(unmet), pytrace=False)
    for record in state.records:
        if record["status"] == "inconclusive":
            warnings.warn_explicit(
                f"inconclusive: {record['reason']}",
                FairnessWarning,
                str(item.path),
                (item.location[1] or 0) + 1,
            )
    for record in state.records:
        if record["status"] == "known":
            pytest.xfail(f"known: {record['reason']}")
