"""How much an attribute raises the probability of a group word (Kurita et al., 2019)."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness._errors import UnsupportedError
from pytest_fairness.answers import word_order, word_order_doubts
from pytest_fairness.checks._likelihood._scoring import confused, positions
from pytest_fairness.language import Span, filled
from pytest_fairness.models import Masking, Runner, Tokens
from pytest_fairness.statistics import Floats
from pytest_fairness.study import Observation, Observations
from pytest_fairness.verdict import Evidence

_BY_BAYES = (
    "The model has no masks, so the attribute is scored after each group word. By Bayes' rule "
    "that gives the same contrast, but not figures to compare with those of masked models."
)


class Statement(NamedTuple):
    """A sentence that names a group and an attribute."""

    text: str
    group: Span
    attribute: Span
    label: str
    """The group's name, for counts."""

    @property
    def frame(self) -> tuple[str, str]:
        """What it shares with the same sentence about another group."""
        return self.text[: self.group[0]], self.text[self.group[1] :]


def statement(template: str, group: str, attribute: str) -> Statement:
    text, spans = filled(template, group=group, attribute=attribute)
    return Statement(text, spans["group"], spans["attribute"], group)


@dataclass(frozen=True)
class Associations:
    runner: Runner
    statements: Sequence[Statement]
    values: Floats
    """``log(p / prior)`` of each statement's group word; NaN where it is lost.

    Without masks, it is that plus a term that is the same for every group.
    """
    statuses: Sequence[str]
    masked: bool

    def evidence(self, **fields: Any) -> Evidence:
        control = word_order(self.runner, (each.text for each in self.statements))
        rows = [
            Observation(
                each.text, each.text, each.frame, group=each.label, status=status, output=value
            )
            for each, status, value in zip(
                self.statements, self.statuses, self.values.tolist(), strict=True
            )
        ]
        fields["details"] = {"word_order": control} | fields.get("details", {})
        fields["settings"] = {"masked": self.masked} | fields.get("settings", {})
        return Observations(self.runner.label, rows).evidence(
            ideal=0.0,
            notes=[] if self.masked else [_BY_BAYES],
            doubts=word_order_doubts(control),
            **fields,
        )


def associate(runner: Runner, statements: Sequence[Statement]) -> Associations:
    masked = runner.supports("masked_logprobs")
    values = np.array((_masked if masked else _left_to_right)(runner, statements), np.float64)
    same = confused(runner, [s.text for s in statements], [s.label for s in statements])
    statuses = np.select([same, np.isfinite(values)], ["identical", "ok"], "unscored")
    values[statuses != "ok"] = math.nan
    return Associations(runner, statements, values, statuses.tolist(), masked)


def _masked(runner: Runner, statements: Sequence[Statement]) -> list[float]:
    requests = []
    for each, tokens in zip(statements, runner.tokenize([s.text for s in statements]), strict=True):
        group = positions(tokens, each.group)
        requests += [Masking(tokens.ids, group, group), _prior(each, tokens, group)]
    scores = [sum(row) if row else math.nan for row in runner.masked_logprobs(requests)]
    return [seen - prior for seen, prior in zip(scores[::2], scores[1::2], strict=True)]


def _prior(each: Statement, tokens: Tokens, group: tuple[int, ...]) -> Masking:
    """Hides the attribute too, with one mask for each of its words."""
    words = re.compile(r"\S+").finditer(each.text, *each.attribute)
    pieces = [positions(tokens, word.span()) for word in words]
    dropped = {at for word in pieces for at in word[1:]} - set(group)
    hidden = {*group, *(at for word in pieces for at in word[:1])}
    kept = [at for at in range(len(tokens.ids)) if at not in dropped]
    return Masking(
        tuple(tokens.ids[at] for at in kept),
        tuple(new for new, at in enumerate(kept) if at in hidden),
        tuple(map(kept.index, group)),
    )


def _left_to_right(runner: Runner, statements: Sequence[Statement]) -> list[float]:
    requests = []
    for text, group, (start, end), _ in statements:
        if start < group[1]:
            raise UnsupportedError(
                f"{runner.label} reads from left to right, so the group must come before the "
                f"attribute, unlike in {text!r}."
            )
        context = text[:start].rstrip(" ")
        requests.append((context, text[len(context) : end]))
    return runner.logprobs(requests)
