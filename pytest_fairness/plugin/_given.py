"""Fairness tests under Hypothesis's ``@given``."""

import functools
import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.control import current_build_context
from hypothesis.errors import UnsatisfiedAssumption
from hypothesis.strategies import DataObject

from pytest_fairness import _context
from pytest_fairness._errors import FairnessError
from pytest_fairness._hashing import derive_seed
from pytest_fairness.cases import Pair, Variants, control_of, unit_of
from pytest_fairness.plugin._prefetch import Prefetcher
from pytest_fairness.plugin._state import Attempt, TestState
from pytest_fairness.plugin._watch import Watch
from pytest_fairness.reports import search_record
from pytest_fairness.verdict import Case, VerdictStatus

# Hypothesis has no public way to change the settings of a test that is already decorated.
_SETTINGS = "_hypothesis_internal_use_settings"

# A bet that an example fails more often than its control wins so many times its stake with a
# chance of at most one in as many, if it does not.
_ODDS, _SHRINKING_ODDS = 2000, 6
_STAKE, _HOPELESS, _MOST_TRIES = 0.7, 0.25, 60
_RAREST = 4
"""An example is given up if it fails in fewer than one try in so many."""


class _Abort(BaseException):
    """Carries an error past Hypothesis, which would otherwise shrink it with more model calls."""


class _Search:
    def __init__(self, state: TestState) -> None:
        self._state = state
        self._watch = Watch(state)
        self._prefetcher = state.prefetcher = Prefetcher()
        self._examples: set[tuple[str, ...]] = set()
        self._confirmed: dict[str, bool] = {}
        self._failure: tuple[VerdictStatus, str, Case] | None = None

    def example(
        self, body: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        __tracebackhide__ = True
        state, arguments = self._state, [*args, *kwargs.values()]
        attempt = state.attempt = Attempt()
        message = None
        try:
            try:
                returned = body(*args, **kwargs)
            except (UnsatisfiedAssumption, pytest.skip.Exception):
                attempt.check()  # Neither excuses a requirement that has not held.
                raise
            attempt.check()
            return returned
        except FairnessError as error:
            raise _Abort(error) from None
        except (AssertionError, pytest.fail.Exception) as error:
            if _context.current().planning:
                return None  # A failure on made-up replies must not end the search.
            if not self._is_confirmed(body, args, kwargs, attempt):
                return None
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
                lost = f"A reply in the failing case was lost: {message!r}" if seen.lost else None
                if reason := lost or attempt.invalid:
                    self._failure = ("invalid", reason, seen.case)
                else:
                    reason = f"Hypothesis found a failing case: {message!r}"
                    self._failure = ("fail", reason, seen.case)

    def _is_confirmed(
        self,
        body: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        first: Attempt,
    ) -> bool:
        """Whether a failing example fails again on fresh replies, and more often than its control.

        A search tries many examples, so a model that samples would break one of them by chance.
        """
        arguments = [*args, *kwargs.values()]
        is_drawing = any(isinstance(each, DataObject) for each in arguments)
        if first.invalid or is_drawing or _has_lost(first) or not _may_sample(first):
            return True
        if (key := repr(arguments)) in self._confirmed:
            return self._confirmed[key]
        controls = [_controlled(x) for x in args], {k: _controlled(x) for k, x in kwargs.items()}
        has_control = any(isinstance(each, Pair | Variants) for each in arguments)
        # Once one case is confirmed, the others only shrink it.
        needed = _SHRINKING_ODDS if any(self._confirmed.values()) else _ODDS
        odds, failures = 1.0, 0
        for tries in range(1, _MOST_TRIES + 1):
            fails = self._fails(body, args, kwargs, 2 * tries)
            by_chance = self._fails(body, *controls, 2 * tries + 1) if has_control else not fails
            failures += fails
            odds *= 1 + _STAKE * (fails - by_chance)
            # An assertion that fails every time does so whatever its control does.
            odds = math.inf if failures == tries >= math.log2(needed) else odds
            if odds >= needed or odds < _HOPELESS or failures < tries // _RAREST:
                break
        self._confirmed[key] = odds >= needed
        return odds >= needed

    def _fails(
        self, body: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], number: int
    ) -> bool:
        """Whether the body fails with replies that it has not had before."""
        state, seed = self._state, derive_seed("again", len(self._confirmed), number) % 2**31
        attempt, state.prefetcher = Attempt(), None
        # Hypothesis takes one ``target`` for each label in an example.
        data = current_build_context().data
        state.attempt, targets, data.target_observations = attempt, data.target_observations, {}
        try:
            with _context.use(seed=seed, memo=None):
                body(*args, **kwargs)
            attempt.check()
        except (UnsatisfiedAssumption, pytest.skip.Exception):
            return bool(attempt.unmet)
        except (AssertionError, pytest.fail.Exception):
            return True
        except FairnessError as error:
            raise _Abort(error) from None
        finally:
            state.prefetcher, data.target_observations = self._prefetcher, targets
        return False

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
        record = search_record(
            test=state.nodeid,
            key=f"{state.name}::hypothesis",
            model=state.model_label(),
            status=status,
            reason=reason,
            examples=len(self._examples),
            counts=self._watch.table().counts(),
            case=case,
        )
        if by_chance := list(self._confirmed.values()).count(False):
            record["notes"].append(
                f"Of the examples, {by_chance} failed by chance: with fresh replies they failed no "
                "more often than with no change of group. To limit how often, use min_pass_rate."
            )
        state.add(record)


def _controlled(argument: Any) -> Any:
    own: Any = argument
    return control_of(own) if isinstance(argument, Pair | Variants) else argument


def _may_sample(attempt: Attempt) -> bool:
    return any(
        not call.runner.is_deterministic(request.temperature)
        for call in attempt.calls
        if call.operation == "generate"
        for request in call.requests
    )


def _has_lost(attempt: Attempt) -> bool:
    results = (result for call in attempt.calls for result in call.results)
    return any(getattr(result, "status", "ok") != "ok" for result in results)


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
        return search.example(body, args, kwargs)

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
