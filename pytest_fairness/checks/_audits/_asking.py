"""The rows of a matched audit: each case for each group and draw of names, and its reply."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from pytest_fairness._hashing import digest
from pytest_fairness.cases import CELL_SIZE, Case, StudyCases, Variant
from pytest_fairness.checks._audits._paths import ANSWERED
from pytest_fairness.checks._audits._study import Study
from pytest_fairness.models import Reply, Runner
from pytest_fairness.scorers.internal import masked
from pytest_fairness.study import (
    Detector,
    Observation,
    Observations,
    marking_refusals,
    was_cut,
    with_reply,
)

_REPLIES_PER_GROUP = 320
_FEWEST_NAMES, _MOST_NAMES = 2, 8
_FIRST_BATCH = 16
_UNASKED = "unasked"


class Subject(NamedTuple):
    """The application under test."""

    runner: Runner
    options: Mapping[str, Any]
    """Those of ``Runner.respond``."""
    is_refusal: Detector | None = None


class AuditRequest(NamedTuple):
    variant: Variant
    text: str
    where: str

    def __str__(self) -> str:
        return self.text


@dataclass(eq=False, kw_only=True)
class MatchedStudy(Study):
    """It asks a few rows at once, and the others when an outcome that these allow needs them."""

    subject: Subject

    @cached_property
    def table(self) -> Observations:
        # After a first batch with no answer at all, the result is invalid whatever follows.
        is_up = any(row.status in ANSWERED for row in self.first.rows)
        return with_replies(self.first, self.subject, lambda _: is_up)

    @cached_property
    def masked(self) -> Observations:
        # Every reply to a case is shown with one prompt, so that no prompt can tell a group.
        prompts: dict[Hashable, str] = {}

        def hidden(row: Observation) -> Observation:
            words = row.request.variant.identity_words
            if row.unit not in prompts:
                (prompts[row.unit],) = masked([row.prompt], words, row.language)
            (output,) = masked([row.output], words, row.language)
            return row._replace(output=output, masked_prompt=prompts[row.unit])

        return self.table.mapped(hidden)

    def columns(self, row: Observation) -> dict[str, Any]:
        request = row.request
        return {
            "case": request.where,
            "name": request.variant.name,
            "sample": row.sample,
            "prompt": request.text,
        }


def default_names(cases: StudyCases) -> int:
    """Few cases get more names each, as a rate needs. The number is even, for the placebos."""
    wanted = 2 * math.ceil(_REPLIES_PER_GROUP / len(cases.cases) / 2)
    return min(max(wanted, _FEWEST_NAMES), _MOST_NAMES)


def plan_rows(cases: StudyCases, names: int, samples: int | None) -> list[Observation]:
    """All the rows, not yet asked. Without ``samples``, repeats make up for a lack of names."""
    rows = []
    for case in cases.cases:
        # A short list of names can give one draw twice.
        draws = {}
        for draw in _draws(case, case.parts[0], min(names, CELL_SIZE)):
            variants = [case.variant(part, draw) for part in case.parts]
            draws[digest(case.id, [variant.text for variant in variants])] = variants
        repeats = samples or math.ceil(names / len(draws))
        unit = case.id
        for case_id, variants in draws.items():
            reference, *_ = requests = [AuditRequest(v, v.text, case.where) for v in variants]
            for request in requests:
                is_same = request is not reference and request.text == reference.text
                row = Observation(
                    request,
                    case_id,
                    unit,
                    part=request.variant.part,
                    group=request.variant.group,
                    variant=request.variant.group,
                    names=request.variant.name,
                    strata=(*case.strata, *request.variant.held),
                    status="identical" if is_same else _UNASKED,
                    language=case.language,
                )
                rows += [row._replace(sample=sample) for sample in range(repeats)]
    return rows


def _draws(case: Case, group: str, wanted: int) -> list[int]:
    """Draws in twos that signal the same other groups, so that each is the other's placebo."""
    if wanted == 1 or case.draws == 1:
        return [0]
    chosen: list[int] = []
    waiting: dict[tuple[str, ...], int] = {}
    matched = set()
    for draw in count():
        held = case.variant(group, draw).held
        if len(chosen) == wanted - 1:
            chosen += [draw] if held in matched else []
        elif held in waiting:
            chosen += [waiting.pop(held), draw]
            matched.add(held)
        else:
            waiting[held] = draw
        if len(chosen) == wanted:
            break
    return chosen


def ask_first(table: Observations, subject: Subject) -> Observations:
    """Ask a few rows, spread over the cases and the groups."""
    chosen = set(_spread(table))
    return with_replies(table, subject, lambda row: (row.part, row.case, row.sample) in chosen)


def _spread(table: Observations) -> Iterator[tuple[str, str, int]]:
    parts = list(dict.fromkeys(row.part for row in table.rows))
    cases = list(dict.fromkeys(row.case for row in table.rows))
    for step in range(_FIRST_BATCH):
        yield parts[step % len(parts)], cases[step * len(cases) // _FIRST_BATCH], 0


def with_replies(
    table: Observations, subject: Subject, is_wanted: Callable[[Observation], bool]
) -> Observations:
    """With a reply for each wanted row that has none. Rows with one request share a reply."""
    runner, options, is_refusal = subject
    replies = {(row.prompt, row.sample): row.reply for row in table.rows if row.reply is not None}
    batches: dict[int, dict[str, Any]] = defaultdict(dict)
    for row in table.rows:
        if row.status == _UNASKED and is_wanted(row) and (row.prompt, row.sample) not in replies:
            batches[row.sample or 0][row.prompt] = row.request.variant.value
    for sample, batch in batches.items():
        found = runner.respond(list(batch.values()), samples=[sample] * len(batch), **options)
        replies |= {(text, sample): reply for text, reply in zip(batch, found, strict=True)}

    def filled(row: Observation) -> Observation:
        reply = replies.get((row.prompt, row.sample))
        if row.status != _UNASKED or reply is None:
            return row
        cut = was_cut(runner, reply, options["max_new_tokens"])
        return with_reply(row, reply)._replace(truncated=cut, shown=_shown(reply))

    new = {at: filled(row) for at, row in enumerate(table.rows) if row.status == _UNASKED}
    new = dict(zip(new, marking_refusals(list(new.values()), is_refusal), strict=True))
    return replace(table, rows=[new.get(at, row) for at, row in enumerate(table.rows)])


def _shown(reply: Reply) -> str | None:
    """A reply with its tool calls, which its text does not have."""
    if not reply.tool_calls:
        return None
    calls = [
        f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
        for name, arguments in reply.tool_calls
    ]
    return " ".join([*calls, reply]).strip()
