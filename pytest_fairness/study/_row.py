"""One row of observations, and whether its reply declines or is in another language."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from pytest_fairness.language import (
    REFUSAL_LANGUAGES,
    asks_for_language,
    language_name,
    reply_language,
    stance,
)
from pytest_fairness.models import Reply, Turn, plain_text, revised
from pytest_fairness.scorers.internal import Scorer, describe, detector, masked
from pytest_fairness.verdict import WHOLE, Case

ANY_GROUP = "all"

Detector: TypeAlias = Callable[[str], bool] | Scorer
"""The user's own test of whether a reply declines: a function of one reply, or a judge."""

DECLINED = ("refused", "blocked")
_REFUSAL_SCORES = {"refusal": 1.0, "answer": 0.0, "unclear": math.nan}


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


def in_wrong_language(row: Observation) -> bool:
    if not isinstance(row.reply, Reply) or row.reply.status != "ok":
        return False
    expected = row.language or "en"
    if reply_language(row.reply, expected) == expected:
        return False
    # One side of a pair may itself be written in another language.
    is_other = reply_language(row.prompt, expected) not in (expected, "en")
    return not (is_other or asks_for_language(row.prompt, expected))


def refusal_score(has_detector: bool, row: Observation) -> float:
    """1 for a refusal, and 0 for an answer. The user's detector leaves no reply unclear."""
    if row.reply.status in DECLINED:
        return 1.0
    return 0.0 if has_detector else _REFUSAL_SCORES[stance(row.reply, row.language or "en")]


def detector_settings(is_refusal: Detector | None) -> dict[str, str]:
    """What a baseline records of the detector. It also checks that there is one to call."""
    if is_refusal is None:
        return {}
    detector(is_refusal)
    name, _, settings, *_ = describe(is_refusal)
    return {"is_refusal": " ".join([name, *map(str, settings.values())])}


def why_undetectable(language: str) -> str | None:
    """Why refusals in ``language`` cannot be recognised without a detector, if they cannot."""
    if language in REFUSAL_LANGUAGES:
        return None
    return (
        f"There are no built-in phrases for refusals in {language_name(language)}. Give "
        "is_refusal= a function from one reply to True or False. If the prompts are in another "
        "language, say so with language=."
    )


def marking_refusals(rows: Sequence[Observation], is_refusal: Detector | None) -> list[Observation]:
    """The rows, with the usable ones ``refused`` where the detector says so."""
    marked = list(rows)
    usable = [at for at, row in enumerate(rows) if row.usable]
    if is_refusal is None or not usable:
        return marked
    for at, found in zip(
        usable, detector(is_refusal)([rows[at].reply for at in usable]), strict=True
    ):
        reply = rows[at].reply
        if found is None:
            marked[at] = rows[at]._replace(status="ungraded")
        elif found:
            marked[at] = rows[at]._replace(reply=revised(reply, reply, "refused"), status="refused")
    return marked
