"""Counting what one test would ask, while it runs on made-up results."""

import inspect
import math
import traceback
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_fairness import _context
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
from pytest_fairness.plugin._state import TestState
from pytest_fairness.reports import Cost, PlanRow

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
