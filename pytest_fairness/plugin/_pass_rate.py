"""``min_pass_rate``: one test whose body runs once for each pair."""

import functools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import pytest

from pytest_fairness import _context
from pytest_fairness._errors import InputError, OverBudgetError
from pytest_fairness._progress import progress
from pytest_fairness.cases import Pair, case_id, part_of, unit_of
from pytest_fairness.plugin._prefetch import Prefetcher
from pytest_fairness.plugin._state import Attempt, TestState
from pytest_fairness.plugin._watch import Watch
from pytest_fairness.statistics import stratified_sample
from pytest_fairness.study import (
    Observations,
    choose_pairs,
    pair_rows,
)
from pytest_fairness.verdict import (
    MAX_LOSS,
    Case,
    Evidence,
    Measurement,
    Samples,
    Wording,
)

_FIRST_PAIRS = 16


@contextmanager
def for_each_pair(
    item: pytest.Function, state: TestState, keywords: dict[str, Any]
) -> Iterator[None]:
    """Make the test's function run its body on every pair, and require the rate."""
    body = item.obj
    cases: Any = keywords.get("pairs")
    if cases is None:
        cases = item.funcargs.get("counterfactual_pairs")

    @functools.wraps(body)
    def loop(**arguments: Any) -> None:
        __tracebackhide__ = True
        runs = _Runs(state, lambda pair: body(**arguments | {"counterfactual_pair": pair}))
        rate = _rate(runs, *choose_pairs(cases, "gender", None))
        rate.__ge__(keywords["min_pass_rate"])

    item.obj = loop
    try:
        yield
    finally:
        item.obj = body


def _rate(runs: "_Runs", pairs: list[Pair], notes: list[str]) -> Measurement:
    __tracebackhide__ = True
    if (budget := _context.current().budget) is None:
        return _measure(runs, pairs, notes)

    def run(size: int | None) -> dict[str | None, Evidence]:
        __tracebackhide__ = True
        return {None: _measure(runs, stratified_sample(pairs, size, key=unit_of), notes)._first}

    return Measurement(Samples(run, lambda: runs.spent, budget).first(None))


class _Run(NamedTuple):
    score: float
    message: str
    case: Case
    invalid: str | None


class _Runs:
    """The body's outcome for each pair. It runs once for a pair, however many looks have it."""

    def __init__(self, state: TestState, body: Callable[[Pair], object]) -> None:
        self.state, self._body = state, body
        self.watch = Watch(state)
        self._prefetcher = state.prefetcher = Prefetcher()
        self._done: dict[Pair, _Run] = {}
        self._requests: set[tuple[str, str]] = set()
        self._dearest = 1

    @property
    def spent(self) -> int:
        """A body whose calls cannot be seen counts as one request for each pair."""
        return len(self._requests) or len(self._done)

    def on(self, pairs: Sequence[Pair]) -> list[_Run]:
        __tracebackhide__ = True
        budget = _context.current().budget
        new = [pair for pair in pairs if pair not in self._done]
        # The one bar for all pairs stands in for those of the body's own calls.
        with (
            progress(len(new), "pairs") as advance,
            _context.use(terminal=lambda: None, budget=None),
        ):
            while new:
                if len(self._done) >= _FIRST_PAIRS and self.watch.all_lost:
                    if len(self._done) >= 2 * _FIRST_PAIRS:
                        break
                    # The first pairs may all be of one kind, so a random sample must be lost too.
                    random.Random(0).shuffle(new)
                pair = new.pop(0)
                if budget is not None and self.spent + self._dearest > budget:
                    raise OverBudgetError(self._dearest * len(pairs), budget)
                self._prefetcher.begin(
                    pair, new if budget is None else self._affordable(new, budget)
                )
                self._done[pair] = self._run(pair)
                advance(1)
        not_asked = {pair: _Run(math.nan, "", Case(pair.texts, pair.groups), None) for pair in new}
        return [self._done.get(pair) or not_asked[pair] for pair in pairs]

    def _affordable(self, upcoming: list[Pair], budget: int) -> list[Pair]:
        """Those that the budget allows after the next pair. The first pair shows what one costs."""
        return upcoming[: (budget - self.spent) // self._dearest - 1] if self._done else []

    def _run(self, pair: Pair) -> _Run:
        __tracebackhide__ = True
        attempt = self.state.attempt = Attempt()
        try:
            score, message = _try(self._body, pair, attempt)
        finally:
            self.state.attempt = None
        requests = {(call.runner.label, repr(r)) for call in attempt.calls for r in call.requests}
        self._requests |= requests
        self._dearest = max(self._dearest, len(requests))
        seen = self.watch.add(attempt.calls, pair, unit_of(pair))
        # A failure always counts, but a pass on lost replies is no pass.
        score = math.nan if seen.lost and score == 1 else score
        return _Run(score, message, seen.case, attempt.invalid)


def _measure(runs: _Runs, pairs: Sequence[Pair], notes: Sequence[str]) -> Measurement:
    __tracebackhide__ = True
    state, watch, done = runs.state, runs.watch, runs.on(pairs)
    scores, notes = [run.score for run in done], list(notes)
    shown = {(part_of(p), case_id(p)): run.case for p, run in zip(pairs, done, strict=True)}
    messages = [run.message for run in done if run.score == 0]
    invalid = [run.invalid for run in done if run.invalid]
    if messages:
        notes.append(f"{len(messages)} of {len(pairs)} pairs failed. The first: {messages[0]!r}")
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
        wording=Wording("the share of pairs that passed the test's assertions", "level", "share"),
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
