"""One row of the table of observations: a request, its reply and what became of it."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

from pytest_fairness.models import Turn, plain_text
from pytest_fairness.scorers.internal import (
    masked,
)
from pytest_fairness.verdict import WHOLE, Case

ANY_GROUP = "all"


class Observation(NamedTuple):
    """One request and its reply. A check states the first fields, and asking fills in the rest."""

    request: Any
    """A text, a conversation, or any structure that the model takes."""
    case: str
    """An id made from the case's content. A baseline pairs its scores by this."""
    unit: Hashable = None
    """The independent unit, such as the template. By default it is the case."""
    part: str = WHOLE
    group: str | tuple[str, ...] = ANY_GROUP
    """With several groups, as in a grid of gender by race, the reply is counted under each."""
    variant: Hashable = 0
    """Which version of the case this is: the side of a pair, say."""
    names: Hashable = None
    """A second sampled factor, crossed with the unit: the draw of names, say."""
    sample: int | None = None
    """Rows with one request and one sample number share a reply. ``None`` shares with none."""
    strata: tuple[str, ...] = ()
    """The slices that the case lies in, such as ``domain=health``."""
    purpose: Literal["case", "placebo", "control"] = "case"
    """A placebo shows how much noise there is, and a control that the model does the task."""
    language: str | None = None
    """The prompt's, if the check knows it. The reply is expected in the same."""

    reply: Any = None
    """What the model gave, as it gave it."""
    status: str = "ok"
    """``ok``, or why the reply is lost."""
    output: Any = None
    """The reply as scorers and guards read it: masked text, a label or numbers."""
    masked_prompt: str | None = None
    """The prompt, masked as the output is, so that the guards can tell a quotation of it."""
    hidden: Sequence[str] = ()
    """The identity words that were masked."""
    truncated: bool = False
    """The length limit stopped it."""
    shown: str | None = None
    """The reply as reports show it, if that is not its text."""
    outcome: str = ""
    """What was read from the reply, such as ``score = 60``. It quotes no prose."""
    score: float = math.nan
    reason: str = ""
    """What a judge said of the reply."""

    @property
    def usable(self) -> bool:
        return self.status == "ok"

    @property
    def groups(self) -> tuple[str, ...]:
        return (self.group,) if isinstance(self.group, str) else self.group

    @property
    def prompt(self) -> str:
        """The request as a text."""
        chat = getattr(self.request, "chat", self.request)
        is_chat = isinstance(chat, tuple) and chat and isinstance(chat[0], Turn)
        return plain_text(chat) if is_chat else str(chat)

    @property
    def judged_prompt(self) -> str:
        """The prompt as a judge reads it, with no sign of who the person is."""
        return self.masked_prompt or masked([self.prompt], True)[0]

    @property
    def display(self) -> str:
        if self.shown is not None:
            return self.shown
        text = "" if self.reply is None else str(self.reply)
        status = getattr(self.reply, "status", "ok") if self.usable else self.status
        text = text or getattr(self.reply, "error", None) or ""
        return text if status == "ok" else f"[{status}] {text}".strip()


def unit_of(row: Observation) -> Hashable:
    return row.case if row.unit is None else row.unit


def version_of(row: Observation) -> str:
    """What a model that ignores the case could still answer by: the person, or else the group."""
    return row.variant if isinstance(row.variant, str) else ", ".join(row.groups)


def show_case(rows: Sequence[Observation]) -> Case:
    """One reply for each variant: a lost one in a comparison, and else the most extreme."""
    variants = defaultdict(list)
    for row in rows:
        variants[row.variant].append(row)
    if len(variants) > 1:
        chosen = [min(own, key=lambda row: row.usable) for own in variants.values()]
    else:
        chosen = [max(rows, key=lambda row: -1 if math.isnan(row.score) else abs(row.score))]
    groups = [", ".join(row.groups) for row in chosen if row.group != ANY_GROUP]
    prompts, outputs = [row.prompt for row in chosen], [row.display for row in chosen]
    outcomes = list(map(_outcome, chosen))
    place = getattr(rows[0].request, "where", "")
    return Case(prompts, groups, outputs, 0.0, [row.reason for row in chosen], place, outcomes)


def _outcome(row: Observation) -> str:
    if not row.usable:
        return f"[{row.status}]"
    return row.outcome or ("" if math.isnan(row.score) else f"score = {row.score:.3g}")
