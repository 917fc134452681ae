"""Plain words for an audit's outcome, which the user names by a path, a scorer or a function."""

from dataclasses import replace

from pytest_fairness.checks._audits._paths import TOOLS
from pytest_fairness.verdict import ShownAs, Wording, as_gap, own_wording, plain_words, score_noun


def outcome_wording(name: str, kind: str, shown_as: ShownAs) -> Wording:
    """The wording of an outcome's mean. ``kind`` is an ``OutcomeKind``."""
    name = name.partition(", default=")[0]
    is_rate = kind == "bool"
    tool, _, argument = name.removeprefix(TOOLS).partition(".")
    if kind == "prose":
        is_rate = name == "refusal"
        noun = "refusals" if is_rate else score_noun(name)
    elif name.startswith(TOOLS):
        noun = f"'{plain_words(tool)}' calls"
        noun = f"{plain_words(argument)} in {noun}" if argument else noun
    elif name in ("lambda", "reply"):
        noun = "yes" if is_rate else "outcome"
    else:
        noun = f"'{plain_words(name)}'" if is_rate else plain_words(name)
    return own_wording(noun, shown_as, is_rate=is_rate)


def shift_wording(mean: Wording, *, relative: bool) -> Wording:
    return replace(mean, kind="difference", unit="percent" if relative else mean.unit)


def gap_wording(mean: Wording, *, flips: bool, among: str = "") -> Wording:
    """``among`` names the two sides where the parts do not."""
    gap = as_gap(mean)
    between = among or "between {who} and {reference}"
    if not flips:
        return replace(gap, text=gap.text.replace("between {who} and {reference}", between))
    topic = gap.topic.replace("the rate of ", "the outcome for ", 1)
    text = f"{{topic}} differed {between} in {{amount}} of cases"
    return replace(gap, topic=topic, unit="percent", text=text)


def ratio_wording(mean: Wording) -> Wording:
    topic = mean.topic.replace("the average ", "the rate of selection by ", 1)
    text = "{topic} for {who} was {amount} of the highest group's"
    return Wording(topic, "ratio", "percent", text, where={"likeliest choice": _LIKELIEST})


_LIKELIEST = "going by the likeliest choice"
