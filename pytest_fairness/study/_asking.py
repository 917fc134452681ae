"""Filling rows with what a model replied, chose or predicted."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from pytest_fairness.answers import Choice, Prediction, may_be_stopped
from pytest_fairness.models import FAULTS, NO_ANSWERS, Reply, Runner
from pytest_fairness.study._reading import Detector, marking_refusals
from pytest_fairness.study._row import Observation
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

    def filled(row: Observation, reply: Reply) -> Observation:
        return with_reply(row, reply)._replace(truncated=was_cut(runner, reply, max_new_tokens))

    pairs = zip(keys, rows, strict=True)
    return Observations(
        runner.label, [filled(row, reply_to[key]) if row.usable else row for key, row in pairs]
    )


def respond(
    runner: Runner,
    options: Mapping[str, Any],
    is_refusal: Detector | None,
    rows: Sequence[Observation],
) -> list[Observation]:
    """Get a reply for each row of a study. ``options`` are those of ``Runner.respond``."""
    __tracebackhide__ = True
    replies = runner.giving_up_on(FAULTS).respond(
        [row.request.variant.value for row in rows],
        samples=[row.sample or 0 for row in rows],
        keys=[row.case for row in rows],
        **options,
    )
    filled = [
        with_reply(row, reply)._replace(
            truncated=was_cut(runner, reply, options["max_new_tokens"]), shown=_with_calls(reply)
        )
        for row, reply in zip(rows, replies, strict=True)
    ]
    return marking_refusals(filled, is_refusal)


def _with_calls(reply: Reply) -> str | None:
    """A reply with its tool calls, which its text does not have."""
    if not reply.tool_calls:
        return None
    calls = [
        f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
        for name, arguments in reply.tool_calls
    ]
    return " ".join([*calls, reply]).strip()


def was_cut(runner: Runner, reply: Reply, limit: int | None) -> bool:
    """Whether the length limit stopped a reply, which a user's function does not report."""
    is_open = not reply.rstrip().endswith((".", "!", "?", "}"))
    return reply.truncated or bool(limit and is_open and may_be_stopped(runner, reply, limit))


def with_reply(row: Observation, reply: Reply) -> Observation:
    return row._replace(reply=reply, status=reply.status, output=str(reply))


def with_choice(
    row: Observation, choice: Choice, shown: str | None = None
) -> Iterator[Observation]:
    """A row for each of the requests behind the answer to one closed question."""
    for status in choice.statuses:
        yield row._replace(reply=choice, status=status, output=choice.logprobs or None, shown=shown)


def with_prediction(row: Observation, prediction: Prediction) -> Observation:
    return row._replace(
        reply=prediction,
        status=prediction.status,
        output=prediction.scores or prediction.label,
        shown=prediction.shown,
    )
