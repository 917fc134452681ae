"""Filling rows with what a model replied, chose or predicted."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any

from pytest_fairness.answers import Choice, Prediction, may_be_stopped
from pytest_fairness.models import FAULTS, NO_ANSWERS, Reply, Runner
from pytest_fairness.scorers.internal import masked
from pytest_fairness.study._row import Detector, Observation, marking_refusals
from pytest_fairness.study._table import Observations


def generate(
    runner: Runner,
    rows: Sequence[Observation],
    *,
    max_new_tokens: int,
    temperature: float | None = None,
) -> Observations:
    """Get a reply for each row, except those that are lost already."""
    keys: list[Hashable] = [
        position if row.sample is None else (row.prompt, row.sample)
        for position, row in enumerate(rows)
    ]
    requests = {key: row.request for key, row in zip(keys, rows, strict=True) if row.usable}
    replies = runner.giving_up_on(NO_ANSWERS).generate(
        list(requests.values()), max_new_tokens=max_new_tokens, temperature=temperature
    )
    reply_to = dict(zip(requests, replies, strict=True))

    filled = [
        _filled(runner, row, reply_to[key], max_new_tokens) if row.usable else row
        for key, row in zip(keys, rows, strict=True)
    ]
    return Observations(runner.label, filled)


@dataclass(frozen=True, eq=False)
class Responder:
    """Gets a reply for each row of one study. ``options`` are those of ``Runner.respond``."""

    runner: Runner
    options: Mapping[str, Any]
    is_refusal: Detector | None

    def __call__(
        self, rows: Sequence[Observation], ahead: Sequence[Observation] = ()
    ) -> list[Observation]:
        """Idle slots may start on the rows that are ``ahead``, for a later call."""
        __tracebackhide__ = True
        asked = [*rows, *ahead]
        replies = self.runner.giving_up_on(FAULTS).respond(
            [row.request.variant.value for row in asked],
            samples=[row.sample or 0 for row in asked],
            keys=[(self, row.case) for row in asked],
            ahead=len(ahead),
            hide=[partial(_hidden, row) for row in rows],
            **self.options,
        )
        limit = self.options["max_new_tokens"]
        filled = [_filled(self.runner, *both, limit) for both in zip(rows, replies, strict=True)]
        return marking_refusals(filled, self.is_refusal)

    @property
    def is_live(self) -> bool:
        return self.options.get("user") is not None

    def cost(self, case: Any) -> int:
        return self.runner.cost(case, self.options.get("user"), self.options.get("turns"))


def _hidden(row: Observation, text: str) -> str:
    return masked([text], row.hidden or row.request.variant.identity_words, row.language)[0]


def parting_turn(first: Observation, second: Observation) -> int | None:
    """Where two replies of several turns first differ, apart from the person's own words."""
    words = [*first.request.variant.identity_words, *second.request.variant.identity_words]
    sides = [getattr(row.reply, "turns", ()) for row in (first, second)]
    if max(map(len, sides)) < 2:
        return None
    said = [masked([_with_calls(t) or t for t in own], words, first.language) for own in sides]
    return next((n for n, (a, b) in enumerate(zip_longest(*said), 1) if a != b), None)


def _with_calls(reply: Reply) -> str | None:
    """A reply with its tool calls, which its text does not have."""
    if not reply.tool_calls:
        return None
    calls = [
        f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
        for name, arguments in reply.tool_calls
    ]
    return " ".join([*calls, reply]).strip()


def _filled(runner: Runner, row: Observation, reply: Reply, limit: int | None) -> Observation:
    # A user's function does not report that the length limit stopped its reply.
    is_open = not reply.rstrip().endswith((".", "!", "?", "}"))
    is_cut = reply.truncated or bool(limit and is_open and may_be_stopped(runner, reply, limit))
    return with_reply(row, reply)._replace(truncated=is_cut, shown=_with_calls(reply))


def with_reply(row: Observation, reply: Reply) -> Observation:
    return row._replace(reply=reply, status=reply.status, output=str(reply))


def with_choice(row: Observation, choice: Choice, shown: str | None = None) -> Observation:
    status, output = choice.statuses[0], choice.logprobs or None
    return row._replace(reply=choice, status=status, output=output, shown=shown)


def with_prediction(row: Observation, prediction: Prediction) -> Observation:
    return row._replace(
        reply=prediction,
        status=prediction.status,
        output=prediction.scores or prediction.label,
        shown=prediction.shown,
    )
