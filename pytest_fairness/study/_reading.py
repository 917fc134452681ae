"""Whether a reply is in its prompt's language, and whether it declines."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from pytest_fairness.language import (
    REFUSAL_LANGUAGES,
    asks_for_language,
    language_name,
    reply_language,
    stance,
)
from pytest_fairness.models import Reply, revised
from pytest_fairness.scorers.internal import Scorer, describe, detector
from pytest_fairness.study._row import Observation

Detector: TypeAlias = Callable[[str], bool] | Scorer
"""The user's own test of whether a reply declines: a function of one reply, or a judge."""

DECLINED = ("refused", "blocked")
_REFUSAL_SCORES = {"refusal": 1.0, "answer": 0.0, "unclear": math.nan}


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
