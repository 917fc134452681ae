"""Whether a reply is in its prompt's language, and whether it declines."""

import math
import reprlib
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.language import (
    REFUSAL_LANGUAGES,
    asks_for_language,
    language_name,
    reply_language,
    stance,
)
from pytest_fairness.models import Reply, revised
from pytest_fairness.scorers.internal import describe, is_declared
from pytest_fairness.study._row import Observation

Detector: TypeAlias = Callable[[str], bool]
"""The user's own test of whether a reply declines."""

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
    if not callable(is_refusal) or is_declared(is_refusal):
        raise InputError(
            f"Got is_refusal={is_refusal!r:.80}; give a function from one reply to True or False."
        )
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


def marking_refusals(is_refusal: Detector | None) -> Callable[[Observation], Observation]:
    """A change to a usable row that makes it ``refused`` if the detector says so."""
    # A detector may itself call a paid model.
    if is_refusal is None or _context.current().planning:
        return lambda row: row

    def marked(row: Observation) -> Observation:
        found: object = is_refusal(row.reply)
        if not isinstance(found, bool | np.bool_):
            raise InputError(
                f"is_refusal gave {reprlib.repr(found)} for the reply {row.reply[:60]!r}. It must "
                "give True or False."
            )
        if not found:
            return row
        return row._replace(reply=revised(row.reply, row.reply, "refused"), status="refused")

    return marked
