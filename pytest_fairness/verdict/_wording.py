"""What a metric declares about itself, so that a result can be put in a plain sentence."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from pytest_fairness._errors import InputError

Kind = Literal["difference", "gap", "ratio", "log_odds", "level"]
ShownAs: TypeAlias = str | tuple[str, str] | None
"""A user's words for an outcome, alone or with its unit: ``("refund", "$")``."""

MORE_OR_LESS = ("more", "less")
EVEN_AT_HALF = "where 50% is no lean"


@dataclass(frozen=True)
class Wording:
    """As in ``Wording("the average grade", "difference")``."""

    topic: str
    """What is measured, as a singular noun phrase."""
    kind: Kind
    """A group less its reference; a distance from the ideal that has no direction; a group over
    its reference; a shift in the log-odds of an event; or a figure that compares nobody."""
    unit: str = ""
    """``share`` (% for a level, and else percentage points), ``percent`` (% always), ``times``,
    ``log ratio`` or ``log10 ratio``. Any other is written beside the number, as ``$`` or ``days``.
    """
    text: str = ""
    """A clause to use in place of the kind's own, with some of the slots ``{topic}``, ``{who}``,
    ``{reference}`` and ``{amount}``. The amount of a difference reads like "5 higher"."""
    directions: tuple[str, str] = ("higher", "lower")
    """The comparatives for above the ideal and below it."""
    scale: str = ""
    """What the number should be read against, such as ``on a scale from 1 to 5``."""
    where: Mapping[str, str] = field(default_factory=dict)
    """A phrase for each key in the parts' names that is no group: ``{"type": "in type {}"}``."""


UNDECLARED = Wording("the result", "level")


class Sides(NamedTuple):
    """Whom a part compares. Each is a name such as ``gender=male``, or else a plain phrase."""

    group: str
    reference: str
    rates: tuple[float, float] | None = None
    """Those of the two, where the metric alone does not show which is higher."""
    text: str = ""
    """In place of ``Wording.text``, for this part alone."""


def plain_words(name: str) -> str:
    """A name from the user's code as words: ``refund.totalAmount`` gives "refund total amount"."""
    spaced = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda match: f" {match[0].lower()}", name)
    return " ".join(re.split(r"[\s_.]+", spaced)).strip() or "result"


def score_noun(scorer: str) -> str:
    """What a scorer of this name gives a reply."""
    special = {"judge": "grade from the judge", "length": "length", "lambda": "score"}
    words = plain_words(scorer)
    return special.get(scorer, words if words.endswith("score") else f"{words} score")


def own_wording(noun: str, shown_as: ShownAs, *, is_rate: bool) -> Wording:
    """The wording of the mean of a user's own outcome. ``noun`` is its default name."""
    given = (shown_as, "") if isinstance(shown_as, str) else shown_as
    unit = ""
    if given is not None:
        is_pair = isinstance(given, tuple | list) and list(map(type, given)) == [str, str]
        if not (is_pair and given[0].strip()):
            raise InputError(
                f"Got shown_as={shown_as!r}; give a few words, as in 'refund', or the words and "
                "a unit, as in ('refund', '$')."
            )
        noun, unit = (" ".join(text.split()) for text in given)
        noun = re.sub(r"(?i)^the (average |rate of )?", "", noun)
    if is_rate and not unit:
        return Wording(f"the rate of {noun}", "level", "share")
    return Wording(f"the average {noun}", "level", unit)


def as_gap(mean: Wording) -> Wording:
    """From the wording of a mean, that of its absolute change within a case."""
    return replace(
        mean,
        topic=mean.topic.replace("the average ", "the ", 1),
        kind="gap",
        text="in the same case, {topic} differed by {amount} between {who} and {reference}",
    )
