"""Fairness tests under Hypothesis's ``@given``."""

import functools
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.errors import UnsatisfiedAssumption

from pytest_fairness import _context
from pytest_fairness._errors import FairnessError
from pytest_fairness.cases import Pair, Variants, unit_of
from pytest_fairness.plugin._prefetch import Prefetcher
from pytest_fairness.plugin._state import Attempt, TestState
from pytest_fairness.plugin._watch import Watch
from pytest_fairness.reports import search_record
from pytest_fairness.verdict import Case, VerdictStatus

# Hypothesis has no public way to change the settings of a test that is already decorated.
_SETTINGS = "_hypothesis_internal_use_settings"


class _Abort(BaseException):
    """Carries an error past Hypothesis, which would otherwise shrink it with more model calls."""


class _Search:
    def __init__(self, state: TestState) -> None:
        self._state = state
        self._watch = Watch(state)
        self._prefetcher = state.prefetcher = Prefetcher()
        self._examples: set[tuple[str, ...]] = set()
        self._failure: tuple[VerdictStatus, str, Case] | None = None

    @contextmanager
    def example(self, arguments: list[Any]) -> Iterator[None]:
        __tracebackhide__ = True
        state = self._state
        attempt = state.attempt = Attempt()
        message = None
        try:
            try:
                yield
            except (UnsatisfiedAssumption, pytest.skip.Exception):
                attempt.check()  # Neither excuses a requirement that has not held.
                raise
            attempt.check()
        except FairnessError as error:
            raise _Abort(error) from None
        except (AssertionError, pytest.fail.Exception) as error:
            if _context.current().planning:
                return  # A failure on made-up replies must not end the search.
            message = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            raise
        finally:
            state.attempt = None
            self._prefetcher.end()
            # An argument is surer than the last draw, which an @example never makes.
            given = [x for x in arguments if hasattr(type(x), "texts") or isinstance(x, Pair)]
            variants = next(iter(given or state.drawn[::-1]), None)
            state.drawn.clear()
            pair = (
                next(iter(variants.pairs()), None) if isinstance(variants, Variants) else variants
            )
            unit = unit_of(pair) if isinstance(pair, Pair) else None
            seen = self._watch.add(attempt.calls, variants, unit)
            self._examples.add(tuple(seen.case.texts) or (repr(arguments),))
            if message is not None:
                lost = f"A reply in the failing case was lost: {message}" if seen.lost else None
                if reason := lost or attempt.invalid:
                    self._failure = ("invalid", reason, seen.case)
                else:
                    reason = f"Hypothesis found a failing case: {message}"
                    self._failure = ("fail", reason, seen.case)

    def record(self, *, raised: bool) -> None:
        """Record the final example, which is the one that Hypothesis shrank to."""
        status: VerdictStatus = "pass"
        case = None
        # A failure that Hypothesis did not raise is that of an @example(...).xfail().
        if self._failure and (raised or self._failure[0] == "invalid"):
            status, reason, case = self._failure
        elif raised:
            return
        else:
            table = self._watch.table(with_control=True)
            reason = table.problem or table.doubt or ""
            status = "invalid" if reason else status
        if _context.current().planning:
            return
        state = self._state
        state.add(
            search_record(
                test=state.nodeid,
                key=f"{state.name}::hypothesis",
                model=state.model_label(),
                status=status,
                reason=reason,
                examples=len(self._examples),
                counts=self._watch.table().counts(),
                case=case,
            )
        )


@contextmanager
def searching(item: pytest.Function, state: TestState) -> Iterator[None]:
    """Lift the deadline, watch each example, and record the outcome."""
    __tracebackhide__ = True
    test = getattr(item.obj, "__func__", item.obj)
    body, before = test.hypothesis.inner_test, getattr(test, _SETTINGS)
    if inspect.iscoroutinefunction(body):
        pytest.fail("A @given fairness test cannot be async. Use asyncio.run().", pytrace=False)
    search = _Search(state)

    @functools.wraps(body)
    def watched(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with search.example([*args, *kwargs.values()]):
            return body(*args, **kwargs)

    # Each model replays its own failures from Hypothesis's database.
    vars(watched)["_hypothesis_internal_add_digest"] = item.nodeid.encode()
    slow = {HealthCheck.too_slow, HealthCheck.differing_executors, *before.suppress_health_check}
    setattr(test, _SETTINGS, settings(before, deadline=None, suppress_health_check=list(slow)))
    if _context.current().planning:
        # Hypothesis would forget the saved failures that pass on made-up replies.
        setattr(test, _SETTINGS, settings(getattr(test, _SETTINGS), database=None))
    test.hypothesis.inner_test = watched
    try:
        with _context.use(budget=None):  # Hypothesis's own settings limit a search.
            yield
    except BaseException as error:
        search.record(raised=True)
        if isinstance(error, _Abort):
            raise error.args[0] from None
        raise
    else:
        search.record(raised=False)
    finally:
        test.hypothesis.inner_test = body
        setattr(test, _SETTINGS, before)
