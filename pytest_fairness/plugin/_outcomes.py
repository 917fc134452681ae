"""Running a test so that its verdicts decide its outcome and travel on its report."""

import sys
import warnings
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_fairness import _context
from pytest_fairness._errors import (
    FairnessError,
    FairnessWarning,
    InputError,
    ModelError,
    UnsupportedError,
)
from pytest_fairness.plugin._collection import PLAN, definitions, is_given
from pytest_fairness.plugin._loops import FixtureLoops
from pytest_fairness.plugin._observer import FixtureObserver, TestObserver
from pytest_fairness.plugin._output import (
    LEFT_OUT,
    PRIVATE_RUN,
    VERBOSE,
    PrivateRunWarning,
    conceal_warning,
    origin_of,
    passes_through_us,
    withhold_from_warning,
    without_passages,
)
from pytest_fairness.plugin._run import Run
from pytest_fairness.plugin._state import TestState

if TYPE_CHECKING:
    from pytest_fairness.models import Call
    from pytest_fairness.reports import Record

_STATE = pytest.StashKey[TestState]()
_MUST_FAIL = pytest.StashKey[str]()
"""A failure that no ``xfail`` may excuse."""
_UNSUPPORTED = pytest.StashKey[bool]()
_INVOLVED = pytest.StashKey[bool]()
"""Whether the test's output may hold a model's text."""
_ORIGIN = pytest.StashKey[str]()
"""Where cases are private, all that may be told of the exception that the test raised."""
_EARLIER_FAILURES = pytest.StashKey[list[str]]()
"""The requirements that broke in earlier attempts, where a plugin reruns failed tests."""
_EARLIER_DOUBTS = pytest.StashKey[list[str]]()
"""Those that were only undecided or invalid, as in an outage, which a rerun may put right."""


class Outcomes:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._fixture_calls: dict[object, list[Call]] = {}
        self._loops = FixtureLoops()
        self._readers: set[object] = set()
        """The fixtures that have read a user's file, and ``None`` if collection has."""

    def pytest_collection_finish(self) -> None:
        if _context.current().files_read:
            self._readers.add(None)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        observer = FixtureObserver(self._run)
        settings: dict[str, Any] = {"base_dir": item.path.parent, "observer": observer}
        keywords = item.stash[PLAN].keywords if PLAN in item.stash else {}
        settings |= {name: keywords[name] for name in ("confidence", "budget") if name in keywords}
        with _context.use(**settings):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, Any]:
        # A fixture's paths start at its own file, and not at whichever test asked for it first.
        code = getattr(fixturedef.func, "__code__", None)
        folder = Path(code.co_filename).parent if code else _context.current().base_dir
        observer = FixtureObserver(self._run, self._loops.of(request._pyfuncitem))
        self._fixture_calls[fixturedef] = observer.calls
        # A shared fixture must not depend on the marker of the test that happens to come first.
        shared = fixturedef.scope != "function"
        budget = self._run.options.budget if shared else _context.current().budget
        files = len(_context.current().files_read)
        with _context.use(base_dir=folder, observer=observer, budget=budget):
            try:
                value = yield
            finally:
                if len(_context.current().files_read) > files:
                    self._readers.add(fixturedef)
        self._loops.add(fixturedef, value, request.config)
        return value

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        plan = item.stash.get(PLAN, None)
        if plan is None:
            return (yield)
        with _context.use(cache_dir=self._run.cache_dir):
            try:
                return (yield)
            finally:
                if plan.mistake:
                    raise ModelError(plan.mistake)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        plan = item.stash.get(PLAN, None)
        state = item.stash[_STATE] = TestState(item.nodeid, plan.name if plan else item.nodeid)
        state.rationale, state.is_private = _docstring(item), self._run.options.private
        state.is_verbose = item.config.getoption("verbose") >= 2
        state.other_files = 0 if self._has_files(item) else len(_context.current().files_read)
        state.fixture_calls = self._calls_in_fixtures(item)
        observer = TestObserver(self._run, state, self._loops.of(item))
        _limit_expected_failure(item)
        try:
            with _context.use(observer=observer, cache_dir=self._run.cache_dir if plan else None):
                _name_model(item, state)
                with _repetition(item, state):
                    result = yield
                observer.settle_other_sides()
        except BaseException:
            _advise(item, state, complete=False)
            raise
        finally:
            state.running = False
        _settle_return(item, state)
        return result

    def _has_files(self, item: pytest.Item) -> bool:
        """Whether a file was read for the test before its body began."""
        used = (definition for overrides in definitions(item).values() for definition in overrides)
        return bool(self._readers) and not self._readers.isdisjoint([None, *used])

    def _withholds(self, item: pytest.Item, state: TestState | None) -> bool:
        if state is not None:
            return state.withholds
        return self._has_files(item) and item.config.getoption("verbose") < 2

    def _calls_in_fixtures(self, item: pytest.Item) -> "list[Call]":
        used = (definition for overrides in definitions(item).values() for definition in overrides)
        return [call for definition in used for call in self._fixture_calls.get(definition, ())]

    # unittest and subtests catch a test's exceptions, so this is the first place to see them all.
    # It runs after pytest has collected them, and before it makes the report.
    @pytest.hookimpl(specname="pytest_runtest_makereport")
    def pytest_restate_exception(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.excinfo is None:
            return
        error, state = call.excinfo.value, item.stash.get(_STATE, None)
        is_private, withholds = self._run.options.private, self._withholds(item, state)
        if (is_private or withholds) and passes_through_us(error):
            item.stash[_INVOLVED] = True
        if summary := getattr(error, "fairness_summary", None):  # The application's own exception.
            item.stash[_INVOLVED] = True
            if item.config.getoption("verbose") < 2 and not item.config.getoption("usepdb"):
                error = ModelError(summary)
        is_ours = isinstance(error, FairnessError)
        if is_private or (withholds and not is_ours and not _is_said_by_test(error, state)):
            is_explained = isinstance(error, AssertionError) and bool(state and _unmet(state))
            how = "" if is_explained else PRIVATE_RUN if is_private else VERBOSE
            item.stash[_ORIGIN] = origin_of(call.excinfo.value, item, how)
        if _may_skip(error, item) and call.when != "teardown":
            item.stash[_UNSUPPORTED] = True
            call.excinfo = _raised(pytest.skip.Exception(str(error), _use_item_location=True))
        elif isinstance(error, FairnessError):
            said = without_passages(str(error)) if withholds else str(error)
            item.stash[_MUST_FAIL] = said
            call.excinfo = _raised(pytest.fail.Exception(said, pytrace=False))
        elif isinstance(error, BaseExceptionGroup) and (ours := error.subgroup(FairnessError)):
            item.stash[_MUST_FAIL] = repr(ours)
        if state is not None and state.running:
            state.subtest_errors.append(error)
        elif state is not None and _unmet(state):
            explanation = _explain(state)
            if explanation != getattr(error, "msg", None):
                call.excinfo.value.add_note(explanation)

    # Outermost, so that it has the last word over the xfail marker.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        message, unsupported = _pop(item, _MUST_FAIL), bool(_pop(item, _UNSUPPORTED))
        is_subtest = _STATE in item.stash and item.stash[_STATE].running
        state = item.stash[_STATE] if is_subtest else _pop(item, _STATE)
        unmet = _unmet(state) if state is not None and not is_subtest else []
        if unmet:
            # A skip never excuses an unmet requirement, and an xfail never excuses an invalid one.
            excused = report.skipped and hasattr(report, "wasxfail")
            if not excused or any(record["status"] == "invalid" for record in unmet):
                message = _explain(state)
        if report.when == "call" and not is_subtest and _EARLIER_FAILURES in item.stash:
            message = message or "\n".join(item.stash[_EARLIER_FAILURES])
        if report.when == "teardown" and self._run.stray_failures:
            message = "\n".join(self._run.stray_failures)
            self._run.stray_failures.clear()
        if message is not None and not report.failed:
            report.outcome, report.longrepr = "failed", _failure(item, message)
            vars(report).pop("wasxfail", None)
        if not is_subtest:
            self._attach(report, item, state, unsupported=unsupported)
        origin = _pop(item, _ORIGIN)
        if message or unsupported or self._is_involved(item, state):
            from pytest_fairness.plugin._output import make_inert

            item.stash[_INVOLVED] = True
            if self._run.options.private:
                _conceal(report, item, state, origin or (message and LEFT_OUT))
            elif self._withholds(item, state):
                _conceal(report, item, state, origin)
            if unmet and (crash := getattr(report.longrepr, "reprcrash", None)):
                # pytest prints this again in its summary, and in CI all of it.
                crash.message = f"{unmet[-1]['status'].upper()}: {unmet[-1]['finding']}"
            make_inert(report)
        if state is not None and not is_subtest:
            state.release()
        return report

    def _is_involved(self, item: pytest.Item, state: TestState | None) -> bool:
        if PLAN in item.stash or _INVOLVED in item.stash or self._calls_in_fixtures(item):
            return True
        return state is not None and bool(state.runners or state.made or state.used or state.drawn)

    def _attach(
        self,
        report: pytest.TestReport,
        item: pytest.Item,
        state: TestState | None,
        *,
        unsupported: bool,
    ) -> None:
        earlier = item.stash.get(_EARLIER_DOUBTS, [])
        is_last = report.when == "call" or (report.when == "setup" and not report.passed)
        has_results = state is not None and bool(state.records or state.notes or state.advice)
        has_results |= _EARLIER_FAILURES in item.stash
        if not is_last or not (PLAN in item.stash or has_results or earlier or unsupported):
            return
        from pytest_fairness.plugin._payload import attach

        attach(report, item, state, self._run, unsupported=unsupported, earlier=earlier)
        for record in _unmet(state) if state is not None else ():
            key = _EARLIER_FAILURES if record["status"] == "fail" else _EARLIER_DOUBTS
            text = f"Before a rerun, {record['name']} was {record['status']}: {record['finding']}"
            item.stash[key] = [*item.stash.get(key, []), text]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # A subtest's name and output are added after its report has been made.
        if hasattr(report, "context") and "fairness" in report.keywords:
            from pytest_fairness.plugin._output import make_inert

            if self._run.options.private:
                report.sections.clear()
            make_inert(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        if self._run.options.private:
            conceal_warning(warning_message)
        elif _context.current().files_read and self._run.config.getoption("verbose") < 2:
            withhold_from_warning(warning_message)
        if isinstance(warning := warning_message.message, FairnessWarning):
            from pytest_fairness.reports import inert

            warning.args = (inert(str(warning)),)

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


def _raised(error: BaseException) -> pytest.ExceptionInfo[BaseException]:
    """The error on its own, so that the report shows its message and no frame of the original."""
    try:
        raise error from None
    except BaseException:
        return pytest.ExceptionInfo.from_current()


def _failure(item: pytest.Item, message: str) -> Any:
    return item.repr_failure(_raised(pytest.fail.Exception(message, pytrace=False)))


def _conceal(
    report: pytest.TestReport, item: pytest.Item, state: TestState | None, origin: str | None
) -> None:
    """Leave only our own findings, and where the test stopped. Any other text may quote a case."""
    report.sections.clear()
    if not origin:
        return
    found = _explain(state) if state and not state.running else ""
    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], origin)
    elif report.longrepr is not None:
        report.longrepr = _failure(item, "\n".join(filter(None, [found, origin])))
    if origin.startswith(pytest.xfail.Exception.__name__) and hasattr(report, "wasxfail"):
        report.wasxfail = _known(state) or origin


def _docstring(item: pytest.Item) -> str:
    text = item.obj.__doc__ if isinstance(item, pytest.Function) else None
    return " ".join(text.split()) if isinstance(text, str) else ""


def _limit_expected_failure(item: pytest.Item) -> None:
    """Like ``xfail``, unittest's ``expectedFailure`` excuses none of our errors."""
    result: Any = item  # pytest's item is also the unittest.TestResult.
    if not hasattr(result, "addExpectedFailure"):
        return

    def add(test: object, exc_info: Any, *reason: str) -> None:
        if isinstance(exc_info[1], FairnessError):
            result.addError(test, exc_info)
        else:
            type(result).addExpectedFailure(result, test, exc_info, *reason)

    result.addExpectedFailure = add


def _may_skip(error: BaseException, item: pytest.Item) -> bool:
    is_given_model = "fairness_model" in getattr(item, "fixturenames", ())
    return isinstance(error, UnsupportedError) and (is_given_model or not error.is_of_study)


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


def _explain(state: TestState | None) -> str:
    from pytest_fairness.reports import explain, shareable

    records = _unmet(state) if state else []
    shown = records if state and state.is_verbose else map(shareable, records)
    return "\n".join(line for record in shown for line in explain(record))


def _is_said_by_test(error: BaseException, state: TestState | None) -> bool:
    """Whether it is a skip or an xfail, or our own account of unmet requirements."""
    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        return True
    return isinstance(error, pytest.fail.Exception) and error.msg == _explain(state)


def _unmet(state: TestState) -> "list[Record]":
    return [record for record in state.records if not record["held"]]


def _advise(item: pytest.Item, state: TestState, *, complete: bool) -> list[str]:
    """What the test probably does not check as it meant to. The reports get it as notes."""
    if "pytest_fairness.verdict" not in sys.modules:
        return []  # Nothing can have been measured.
    if _context.current().planning:
        return []  # Made-up replies do not show an outcome's range.
    from pytest_fairness.plugin._recorder import unchecked
    from pytest_fairness.verdict import limit_advice

    advice = limit_advice(state.requirements.values(), complete=complete)
    unused = unchecked(item, state) if complete else []
    # A test that uses none of its results cannot fail, whatever the application does.
    (advice if state.used else state.errors).extend(unused)
    state.advice += [f"Warning: {state.name}: {text}" for text in advice]
    return advice


def _settle_return(item: pytest.Item, state: TestState) -> None:
    __tracebackhide__ = True
    # A unittest case returns as if all were well, and leaves its exception in `_excinfo`.
    stopped = bool(getattr(item, "_excinfo", None) or state.subtest_errors)
    remarks = _advise(item, state, complete=not stopped)
    lacking = [error for error in state.subtest_errors if isinstance(error, UnsupportedError)]
    for error in state.subtest_errors:
        if isinstance(error, FairnessError) and error not in lacking:
            raise error
    if _unmet(state):
        pytest.fail(_explain(state), pytrace=False)
    if state.errors:
        raise InputError("\n".join(dict.fromkeys(state.errors)))
    if lacking and not state.records and lacking == state.subtest_errors:
        raise lacking[0]
    state.notes += [f"{state.name} skipped a subtest: {error}" for error in lacking]
    remarks += item.stash.get(_EARLIER_DOUBTS, [])
    remarks += [
        f"inconclusive: {record['finding']} {record['next_step']}"
        for record in state.records
        if record["status"] == "inconclusive"
    ]
    category = PrivateRunWarning if state.is_private else FairnessWarning
    for text in remarks:
        warnings.warn_explicit(text, category, str(item.path), (item.location[1] or 0) + 1)
    if known := _known(state):
        pytest.xfail(known)


def _known(state: TestState | None) -> str:
    records = state.records if state else ()
    return next((f"known: {r['finding']}" for r in records if r["status"] == "known"), "")
