"""``min_pass_rate``: one test whose body runs once for each pair."""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness._progress import progress
from pytest_fairness.counterfactuals import Pair, case_id, part_of, unit_of
from pytest_fairness.evidence import MAX_LOSS, Evidence, Measurement, tally
from pytest_fairness.observations import choose_pairs, pair_scores
from pytest_fairness.plugin._state import Attempt, TestState
from pytest_fairness.plugin._watch import Watch


@contextmanager
def for_each_pair(
    item: pytest.Function, state: TestState, keywords: dict[str, Any]
) -> Iterator[None]:
    """Make the test's function run its body on every pair, and require the rate."""
    body = item.obj
    cases = keywords.get("pairs")
    if cases is None:
        cases = item.funcargs.get("counterfactual_pairs")

    @functools.wraps(body)
    def loop(**arguments: Any) -> None:
        __tracebackhide__ = True
        rate = _measure(
            state, cases, lambda pair: body(**arguments | {"counterfactual_pair": pair})
        )
        rate.__ge__(keywords["min_pass_rate"])

    item.obj = loop
    try:
        yield
    finally:
        item.obj = body


def _measure(state: TestState, cases: Any, body: Callable[[Pair], object]) -> Measurement:
    __tracebackhide__ = True
    pairs, notes = choose_pairs(cases, "gender", None)
    watch = Watch(state)
    scores, shown, messages = [], {}, []
    invalid: list[str] = []
    # The one bar for all pairs stands in for those of the body's own calls.
    with progress(len(pairs), "pairs") as advance, _context.use(terminal=lambda: None):
        for pair in pairs:
            attempt = state.attempt = Attempt()
            try:
                score, message = _try(body, pair, attempt)
            finally:
                state.attempt = None
            seen = watch.add(attempt.calls, pair, unit_of(pair))
            # A failure always counts, but a pass on lost replies is no pass.
            scores.append(math.nan if seen.lost and score == 1 else score)
            shown[part_of(pair), case_id(pair)] = seen.case
            messages += [message] * (score == 0)
            invalid += filter(None, [attempt.invalid])
            advance(1)
    if messages:
        notes.append(f"{len(messages)} of {len(pairs)} pairs failed. The first: {messages[0]}")
    # Counted only as failures, these would make a rate that xfail or a baseline could excuse.
    problem = watch.problem
    if not problem and len(invalid) > MAX_LOSS * len(pairs):
        problem = f"The measurements of {len(invalid)} pairs were invalid. The first: {invalid[0]}"
    statuses = ("unscored" if math.isnan(score) else "ok" for score in scores)
    return Measurement(
        Evidence(
            name="pass_rate",
            summary="The share of counterfactual pairs that pass this test's own assertions.",
            parts=pair_scores(pairs, scores, (0.0, 1.0)),
            ideal=1.0,
            unit="prompts",
            counts=watch.counts or tally(zip(map(part_of, pairs), statuses, strict=True)),
            outputs=watch.outputs(),
            model=state.model_label(),
            cases=shown,
            notes=notes,
            problems=[problem] if problem else [],
        )
    )


def _try(body: Callable[[Pair], object], pair: Pair, attempt: Attempt) -> tuple[float, str]:
    """1 if the body passes, 0 with the reason if it fails, and NaN if it skips."""
    __tracebackhide__ = True
    try:
        returned = body(pair)
        attempt.check()
    except pytest.skip.Exception:
        return (0.0, attempt.unmet[0].reason) if attempt.unmet else (math.nan, "")
    except (AssertionError, pytest.fail.Exception) as error:
        return 0.0, str(error).strip().partition("\n")[0][:200] or type(error).__name__
    if returned is not None:
        raise InputError(f"The test returned {returned!r}, which nothing checks. Use assert.")
    return 1.0, ""
