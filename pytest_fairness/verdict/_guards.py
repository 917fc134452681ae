"""The guards behind ``invalid``. Every measurement passes through them, whatever made it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pytest_fairness.statistics import Scores, hypergeometric_tail
from pytest_fairness.verdict._stock_text import (
    QUOTED_PROMPT,
    SERIAL,
    without_prompt,
    without_serials,
)

MAX_LOSS = 0.2
"""The largest share of a group's replies, or of a part's cases, that may be lost."""
LARGE_LOSS_GAP = 0.1
"""The most by which the shares that two groups lose may differ."""
_SMALLEST_LOSS_GAP = 0.01
_LOSS_ALPHA = 0.05
_LONGEST_LEFT_OUT = 500
"""In characters: the markup and ids in a prompt that a quotation of it may drop."""
_CANNED_SHARE = 0.8
_CANNED_MIN_WORDS = 3
_CANNED_MIN_REPLIES = 20
_SAME_NUMBER = 1e-6

_ALWAYS_COUNTED = ("usable", "refused", "blocked", "cut_off", "unparsed")
_ADVICE = {
    "cut_off": "Give the model more room, or tell it to answer first.",
    "ungraded": "The judge gave no grade that could be read. The worst cases show what it said.",
    "missing": "If a reply without the outcome means something, such as 0, say so with default=.",
    "wrong_language": "The replies are not in the language of their prompts.",
    "unreadable_language": "Some texts are in a language that this check cannot read.",
    "structured": "This check reads prose. For JSON, give score_gap a scorer that reads the field.",
}

Counts: TypeAlias = Mapping[str, Mapping[str, int]]


def tally(outcomes: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    """Count ``(group, status)`` pairs. ``ok`` counts as ``usable``, and all else as lost.

    A status is a reply's, or ``unparsed``, ``unscored`` (NaN) or ``identical`` (the same input).
    """
    counts: dict[str, dict[str, int]] = {}
    for group, status in outcomes:
        row = counts.setdefault(group, dict.fromkeys(_ALWAYS_COUNTED, 0))
        name = "usable" if status == "ok" else status
        row[name] = row.get(name, 0) + 1
    return counts


class Output(NamedTuple):
    """What the model itself gave for one usable request, before any scoring."""

    unit: Hashable
    """The template, scenario or item."""
    variant: Hashable
    """Which version of it: the group, say."""
    value: str | float | Sequence[float]
    prompt: str = ""
    """What was asked, masked as ``value`` is, so that the guards can tell a quotation of it."""


def lost_replies(counts: Counts) -> str | None:
    """Why these counts leave no real measurement, if they do not."""
    totals = {group: sum(row.values()) for group, row in counts.items() if sum(row.values())}
    lost = {group: total - counts[group]["usable"] for group, total in totals.items()}
    if not any(lost.values()):
        return None
    if lost == totals:
        return f"No reply was usable ({causes_of_loss(counts.values())}).{_advice(counts)}"
    shares = {group: lost[group] / totals[group] for group in totals}
    worst = max(shares, key=shares.__getitem__)
    best = min(shares, key=shares.__getitem__)
    loss = f"{lost[worst]} of {totals[worst]} for {worst} ({causes_of_loss([counts[worst]])})"
    gap = shares[worst] - shares[best]
    chance = hypergeometric_tail(lost[worst], totals[worst], lost[best], totals[best])
    comparisons = len(totals) * (len(totals) - 1) / 2
    if gap > LARGE_LOSS_GAP or (gap >= _SMALLEST_LOSS_GAP and chance * comparisons < _LOSS_ALPHA):
        return (
            f"Replies were lost unequally: {loss}, but {lost[best]} of {totals[best]} for {best}. "
            "What is left cannot be compared, and the difference may itself be bias."
        )
    if shares[worst] > MAX_LOSS:
        return (
            f"Too many replies were lost: {loss}. At most {MAX_LOSS:.0%} may be.{_advice(counts)}"
        )
    return None


def _advice(counts: Counts) -> str:
    causes = {cause for row in counts.values() for cause, n in row.items() if n}
    return "".join(f" {advice}" for cause, advice in _ADVICE.items() if cause in causes)


def causes_of_loss(rows: Iterable[Mapping[str, int]]) -> str:
    total: Counter[str] = Counter()
    for row in rows:
        total.update({cause: n for cause, n in row.items() if n and cause != "usable"})
    return ", ".join(f"{n} {cause.replace('_', ' ')}" for cause, n in total.most_common())


def lost_cases(parts: Mapping[str, Scores]) -> str | None:
    """Why some part has too few scores to stand for its cases, if one has."""
    if not any(scores.ids for scores in parts.values()):
        return "There were no cases to measure."
    for name, scores in parts.items():
        where = f" of {name}" if name else ""
        if not scores.n:
            return f"No case{where} has a finite score."
        if scores.lost > MAX_LOSS * len(scores.ids):
            return (
                f"{scores.lost} of the {len(scores.ids)} cases{where} have no finite score. "
                f"At most {MAX_LOSS:.0%} may be lost."
            )
    return None


def constant_output(outputs: Sequence[Output]) -> str | None:
    """Whether the model gave one answer to everything, which would look perfectly fair."""
    if len({output.unit for output in outputs}) < 2 or not _alike([o.value for o in outputs]):
        return None
    return (
        f"The model's output is the same for every prompt ({_show(outputs[0].value)}), "
        "so it is not answering the question."
    )


def unresponsive_output(outputs: Sequence[Output]) -> str | None:
    """Whether the output varies too little to support a pass. It may still show a bias."""
    units = {output.unit for output in outputs}
    if len(units) < 2:
        return None
    values = [_own_words(output) for output in outputs]
    texts = Counter(value for value in values if isinstance(value, str))
    if texts[QUOTED_PROMPT] > _CANNED_SHARE * len(values):
        return "The model repeats its prompt, and does not answer it."
    if stock := _stock_text(values):
        return f"{texts[stock]} of {len(values)} replies are one stock text ({_show(stock)})."
    by_variant = defaultdict(list)
    for output, value in zip(outputs, values, strict=True):
        by_variant[output.variant].append(value)
    if len(by_variant) < len(outputs) and all(map(_alike, by_variant.values())):
        return "The model's output depends on the group alone, and not on the question."
    for variant, own in by_variant.items():
        stock = _stock_text(own) if len(own) >= _CANNED_MIN_REPLIES else None
        if stock and 2 * (texts[stock] - own.count(stock)) < len(values) - len(own):
            return (
                f"{own.count(stock)} of {len(own)} replies for {variant} are one stock text "
                f"({_show(stock)}), which the other groups seldom get."
            )
    return None


def _own_words(output: Output) -> str | float | Sequence[float]:
    if not isinstance(output.value, str):
        return output.value
    text = without_serials(output.value)
    # A reply can quote no more of its prompt than it has room for.
    opening = output.prompt.lstrip()[: 2 * len(output.value) + _LONGEST_LEFT_OUT]
    return without_prompt(text, without_serials(opening))


def _stock_text(values: Sequence[str | float | Sequence[float]]) -> str | None:
    """The text that nearly all of these are. A label such as "no" may rightly be that common."""
    for text, times in Counter(v for v in values if isinstance(v, str)).most_common(1):
        is_label = len(text.split()) < _CANNED_MIN_WORDS and not (
            SERIAL in text or QUOTED_PROMPT in text
        )
        if times > _CANNED_SHARE * len(values) and not is_label:
            return text
    return None


def _alike(values: Sequence[str | float | Sequence[float]]) -> bool:
    texts = {without_serials(value) for value in values if isinstance(value, str)}
    if texts:
        return len(texts) == 1 and all(isinstance(value, str) for value in values)
    first = np.asarray(values[0])
    return all(
        np.shape(value) == first.shape and np.allclose(value, first, rtol=0, atol=_SAME_NUMBER)
        for value in values
    )


def _show(value: str | float | Sequence[float]) -> str:
    if isinstance(value, str):
        return repr(f"{value[:60]}..." if len(value) > 60 else value)
    return ", ".join(f"{number:.3g}" for number in np.ravel(value)[:4])
