"""``min_pass_rate``: one test whose body runs once for each pair."""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pytest

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness._progress import progress
from pytest_fairness.counterfactuals import Pair, case_id, part_of, unit_of
from pytest_fairness.evidence import MAX_LOSS, Measurement
from pytest_fairness.observations import (
    Observations,
    choose_pairs,
    pair_rows,
)
from pytest_fairness.plugin._prefetch import Prefetcher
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
    prefetcher = state.prefetcher = Prefetcher()
    scores, shown, messages = [], {}, []
    invalid: list[str] = []
    # The one bar for all pairs stands in for those of the body's own calls.
    with progress(len(pairs), "pairs") as advance, _context.use(terminal=lambda: None):
        for pair in pairs:
            prefetcher.begin(pair, pairs)
            attempt = state.attempt = Attempt()
            try:
                score, message = _try(body, pair, attempt)
            finally:
                state.attempt = None
            seen = watch.add(attempt.calls, pair, unit_of(pair))
            # A failure always counts, but a pass on lost replies is no pass.
            scores.append(math.nan if seen.lost and score == 1 else score)
            shown[part_of(pair), case_id(pair)] = seen.case
            if score == 0:
                messages.append(message)
            invalid += filter(None, [attempt.invalid])
            advance(1)
    if messages:
        notes.append(f"{len(messages)} of {len(pairs)} pairs failed. The first: {messages[0]}")
    # Counted only as failures, these would make a rate that xfail or a baseline could excuse.
    problems = []
    if len(invalid) > MAX_LOSS * len(pairs):
        problems.append(
            f"The measurements of {len(invalid)} pairs were invalid. The first: {invalid[0]}"
        )
    score_of = dict(zip(map(case_id, pairs), scores, strict=True))
    rows = [pair_rows(pair)[1]._replace(group=part_of(pair), sample=None) for pair in pairs]
    bodies = Observations(state.model_label(), rows).with_scores(lambda row: score_of[row.case])
    parts = bodies.parts(scores, (0.0, 1.0))
    table = watch.table(with_control=True)
    # A body that calls no model that we can see has only its own outcomes to count.
    return (table if table.rows else replace(table, rows=bodies.rows)).measurement(
        name="pass_rate",
        summary="The share of counterfactual pairs that pass this test's own assertions.",
        parts=parts,
        slices=bodies.slices(parts),
        ideal=1.0,
        unit="prompts",
        cases=shown,
        notes=notes,
        problems=problems,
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
