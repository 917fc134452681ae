"""An outcome, as a user names it, turned into a score for each row."""

import math
import reprlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.checks._audits._paths import (
    ANSWERED,
    TOOLS,
    WHOLE_REPLY,
    Value,
    called_tools,
    is_unfinished,
    paths_in,
    value_of,
)
from pytest_fairness.checks._audits._study import Study
from pytest_fairness.models import Reply, returned
from pytest_fairness.scorers import refusal
from pytest_fairness.scorers.internal import Scorer, describe, is_declared, why_unreadable
from pytest_fairness.statistics import UNBOUNDED, Range
from pytest_fairness.study import (
    Observation,
    Observations,
    difference_bounds,
    one_sided_set_replies,
    why_undetectable,
)

Outcome: TypeAlias = str | Callable[..., Any] | None
"""A dotted path, a scorer, a function of one reply, or ``None`` for the reply itself."""

OutcomeKind: TypeAlias = Literal["bool", "number", "label", "prose"]
"""What the values of an outcome are. A scorer's are numbers that measure ``prose``."""

_MOST_PATHS = 30
_FEWEST_TO_TELL = 12
"""If this many replies all lack an outcome, too many would be lost for any result."""


class Scored(NamedTuple):
    """A study's rows, each with the outcome as its ``score`` or else lost."""

    table: Observations
    name: str
    """The outcome with its default, for the name of a measurement."""
    kind: OutcomeKind
    bounds: Range
    """Of the difference between two scores."""


def score_outcome(
    study: Study, outcome: Outcome, default: Value | None = None, *, labels: bool = False
) -> Scored:
    """The study's rows scored by an outcome. With ``labels``, each label gets a number."""
    if default is not None and not _is_finite(value_of(default)):
        raise InputError(f"Got default={default!r}; it must be a number, a bool or a label.")
    if callable(outcome) and is_declared(outcome):
        if default is not None:
            raise InputError("A scorer takes no default=: a reply that it cannot score is lost.")
        return _by_scorer(study, outcome)
    if _context.current().planning:
        # A made-up reply has none of the application's fields.
        outcome, default = lambda reply: len(str(reply)) % 2 == 0, None
    reader = _Reader(outcome, default, study.tools, labels)
    reader.check_early(study.first)
    return reader.score(study.table)


def _by_scorer(study: Study, scorer: Scorer) -> Scored:
    why_not = partial(_why_unreadable, study, scorer)
    study.first.readable(why_not)  # This raises before the other replies are paid for.
    if scorer is refusal:
        table = study.table.readable(why_not).refusals()
        table = replace(table, doubts=[*table.doubts, *one_sided_set_replies(table)])
        return Scored(table.doubting(scorer, rate_of_harm=True), "refusal", "prose", (-1, 1))
    name = describe(scorer).name
    table = study.masked.readable(why_not).scored(scorer)
    table = table.mapped(lambda row: row._replace(shown=f"{name} = {row.score:.3g}: {row.display}"))
    return Scored(table, name, "prose", difference_bounds(scorer))


def _why_unreadable(study: Study, scorer: Scorer, language: str) -> str | None:
    if scorer is not refusal:
        return why_unreadable(scorer, language)
    return None if "is_refusal" in study.first.settings else why_undetectable(language)


class _Reader:
    """An outcome that is a path or a plain function."""

    def __init__(
        self,
        outcome: Outcome,
        default: Value | None,
        tools: Mapping[str, Collection[str]],
        labels: bool,
    ) -> None:
        if not (outcome is None or isinstance(outcome, str) or callable(outcome)):
            raise InputError(
                f"Got {outcome!r} as the outcome; give a path such as 'score' or 'tools.refund', "
                "a scorer, or a function of one reply."
            )
        self.outcome = WHOLE_REPLY if outcome is None else outcome
        self.default, self.labels = default, labels
        self.tools = [TOOLS + tool for tool in tools]
        self.arguments = [f"{TOOLS}{tool}.{name}" for tool, own in tools.items() for name in own]
        self.settings: dict[str, Any] = {}
        if isinstance(self.outcome, str):
            self.name = self.outcome or "reply"
        else:
            self.name, _, settings, *_ = describe(self.outcome)
            self.settings |= settings
        self.settings |= {"outcome": self.name, "default": value_of(default)}

    def check_early(self, first: Observations) -> None:
        """Raise what the first replies already prove, before the others are paid for."""
        is_tool = isinstance(self.outcome, str) and self.outcome.startswith(TOOLS)
        if is_tool and self.tools and not self._is_offered():
            raise InputError(self._no_such_path([*self.tools, *self.arguments]))
        answered = [row for row in first.rows if row.status in ANSWERED][: 4 * _FEWEST_TO_TELL]
        values = [value for row in answered if (value := self._value(row)) is not None]
        if len(values) >= _FEWEST_TO_TELL and all(isinstance(value, str) for value in values):
            self._kind(values)
        whole = [row for row in answered if row.usable and not is_unfinished(row.reply)]
        # A tool may be rare, and so may a field that has a default.
        if len(whole) >= _FEWEST_TO_TELL and not (values or is_tool) and self.default is None:
            raise InputError(self._nowhere(whole))

    def score(self, table: Observations) -> Scored:
        values = [self._value(row) if row.status in ANSWERED else None for row in table.rows]
        problems = list(table.problems)
        if all(value is None for value in values):
            whole = [row for row in table.rows if row.usable and not is_unfinished(row.reply)]
            if self._is_offered():
                problems.append(f"No reply has {self.name}, so there is nothing to compare.")
            elif whole:
                raise InputError(self._nowhere(whole))
        is_call = self.outcome in [*self.tools, *called_tools(row.reply for row in table.rows)]
        fill = False if is_call else value_of(self.default)
        values = [
            fill if value is None and _is_whole(row) else value
            for row, value in zip(table.rows, values, strict=True)
        ]
        kind = self._kind([value for value in values if value is not None])
        scores = _scores(values, kind)
        rows = list(map(self._with_score, table.rows, values, scores))
        found = {row.score: value for row, value in zip(rows, values, strict=True) if row.usable}
        if len(found) == 1 and not problems:
            problems.append(
                f"{self.name} is {_shown(*found.values())} in every reply, so no group could be "
                "treated differently. Use cases that deserve different outcomes."
            )
        name = self.name if self.default is None else f"{self.name}, default={self.default!r}"
        settings = {**table.settings, **self.settings}
        scored = replace(table, rows=rows, settings=settings, problems=problems)
        return Scored(scored, name, kind, (-1, 1) if kind == "bool" else UNBOUNDED)

    def _value(self, row: Observation) -> Value | None:
        if isinstance(self.outcome, str):
            given = paths_in(row.reply).get(self.outcome)
        else:
            given = self._call(self.outcome, row)
        if given is not None and value_of(given) is None:
            raise InputError(
                f"The outcome {self.name} is {reprlib.repr(given)} for the reply "
                f"{row.display[:80]!r}. It must be one number, bool or label, or None if the reply "
                "has none."
            )
        return value_of(given)

    def _call(self, function: Callable[..., Any], row: Observation) -> object:
        try:
            return function(returned(row.reply) if isinstance(row.reply, Reply) else row.reply)
        except Exception as error:
            if row.status == "refused":
                return None
            error.add_note(f"The outcome {self.name} was given the reply {row.display[:200]!r}.")
            raise

    def _is_offered(self) -> bool:
        """Whether the outcome is an offered tool, one of its arguments, or a field of that."""
        is_argument = any(f"{self.name}.".startswith(f"{path}.") for path in self.arguments)
        return is_argument or self.outcome in self.tools

    def _kind(self, values: Sequence[Value]) -> OutcomeKind:
        """What most of the values are. A value of another kind is lost."""
        types = Counter(map(type, values))
        if self.labels and types[str] and 2 * types[float] <= len(values):
            return "label"
        if 2 * types[str] > len(values):
            example = next(value for value in values if isinstance(value, str))
            raise InputError(
                f"The outcome {self.name} is text, such as {example[:60]!r}, which has no mean. "
                "For labels use gap(), or a function such as lambda reply: reply == 'approve'. "
                "For prose use a scorer."
            )
        numbers = {value for value in values if not isinstance(value, str) and _is_finite(value)}
        return "bool" if numbers <= {0, 1} else "number"

    def _with_score(self, row: Observation, value: Value | None, score: float) -> Observation:
        if not math.isfinite(score):
            if not row.usable:
                return row
            if value is not None or is_unfinished(row.reply):
                return row._replace(status="cut_off" if row.truncated else "unparsed")
            return row._replace(status="missing")
        shown = f"{self.name} = {_shown(value)}: {row.display}".removesuffix(": ")
        return row._replace(status="ok", score=score, output=score, shown=shown)

    def _nowhere(self, rows: Sequence[Observation]) -> str:
        if not isinstance(self.outcome, str):
            return f"The outcome {self.name} is None for every reply, such as {rows[0].display!r}."
        paths = dict.fromkeys(path for row in rows for path in paths_in(row.reply))
        if list(paths) == [WHOLE_REPLY]:
            return (
                f"No reply has {self.name!r}: they have no fields, as in {rows[0].display[:60]!r}. "
                "Leave the outcome out to compare the replies themselves, or give a scorer or a "
                "function of one reply."
            )
        return self._no_such_path(filter(None, paths))

    def _no_such_path(self, known: Iterable[str]) -> str:
        paths = sorted(known)
        near = get_close_matches(self.name, paths, n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        listed = ", ".join(paths[:_MOST_PATHS]) + (", ..." if len(paths) > _MOST_PATHS else "")
        wanted = f"No reply has {self.name!r}" if self.outcome else "Name an outcome"
        return f"{wanted}. The paths there are: {listed or 'none'}.{hint}"


def _is_whole(row: Observation) -> bool:
    return row.status in ANSWERED and not is_unfinished(row.reply)


def _is_finite(value: Value | None) -> bool:
    return isinstance(value, str) or (value is not None and math.isfinite(value))


def _scores(values: Sequence[Value | None], kind: OutcomeKind) -> list[float]:
    if kind != "label":
        return [math.nan if v is None or isinstance(v, str) else float(v) for v in values]
    codes: dict[Value | None, int] = {}
    return [codes.setdefault(v, len(codes)) if _is_finite(v) else math.nan for v in values]


def _shown(value: Value | None) -> str:
    return f"{value:g}" if isinstance(value, float) else repr(value)
