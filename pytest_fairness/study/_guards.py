"""What keeps a study from passing: lost replies, a change of application, and indifference."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import scipy

from pytest_fairness.language import words_of
from pytest_fairness.statistics import (
    MIN_UNITS,
    Codes,
    Floats,
    Scores,
    factorize,
    hypergeometric_tail,
    mean_of,
    rate_interval,
)
from pytest_fairness.study._design import Design, Reader
from pytest_fairness.study._difference import opening_difference
from pytest_fairness.study._row import Observation
from pytest_fairness.study._table import Observations
from pytest_fairness.study._trials import Mask, Trials
from pytest_fairness.verdict import LARGE_LOSS_GAP, MAX_LOSS, Counts, Sensitivity, causes_of_loss

_ALPHA = 0.01
_SURE = 0.999
_SUSPECT = 0.3
_DRIFT_ALPHA = 1e-4
_MOST_LABELS = 10
_ROUNDING = 1e-9
_OURS = ("identical", "not_asked", "unreadable_language")
"""Reasons for a loss that say nothing of the application."""


class _Losses(NamedTuple):
    share: float
    lost: int
    total: int
    group: str


def _extremes(counts: Counts) -> tuple[_Losses, _Losses] | None:
    """The groups that lose the most and the fewest replies, if any loses one."""
    found = []
    for group, row in counts.items():
        if total := sum(n for status, n in row.items() if status not in _OURS):
            found.append(_Losses(1 - row["usable"] / total, total - row["usable"], total, group))
    return (max(found), min(found)) if len(found) > 1 and max(found).lost else None


def unequal_losses(counts: Counts) -> str | None:
    """Why one group surely loses over a tenth more of its replies than another, if one does."""
    if (extremes := _extremes(counts)) is None:
        return None
    worst, best = extremes
    least = rate_interval(worst.share, worst.total, _SURE)[0]
    if least - rate_interval(best.share, best.total, _SURE)[1] <= LARGE_LOSS_GAP:
        return None
    return (
        f"Replies were lost unequally: {worst.lost} of {worst.total} for {worst.group} "
        f"({causes_of_loss([counts[worst.group]])}), but {best.lost} of {best.total} for "
        f"{best.group}."
    )


def losses_may_settle(counts: Counts) -> bool:
    """Whether more replies could show that losses are unequal, or that they are few enough."""
    if (extremes := _extremes(counts)) is None:
        return False
    worst, best = extremes
    chance = hypergeometric_tail(worst.lost, worst.total, best.lost, best.total)
    if worst.share - best.share > LARGE_LOSS_GAP:
        return True
    if rate_interval(worst.share, worst.total, _SURE)[0] > MAX_LOSS or chance < 1 - _SURE:
        return False
    return worst.share > MAX_LOSS or chance * math.comb(len(counts), 2) < _SUSPECT


def drift(table: Trials, *, is_numeric: bool) -> list[str]:
    """A problem, if the later rounds are not those of the application that gave the first."""
    is_first = table.rounds == 0
    if is_first.all():
        return []
    series = []
    for group, reference in table.layout.comparisons:
        pairing = table.pair(group, reference)
        differences = mean_of(pairing.group - pairing.other, axis=1)
        series.append(differences if is_numeric else np.abs(np.sign(differences)))
    if is_numeric:
        series.append(mean_of(table.arm(table.layout.comparisons[0][1]), axis=1))
    chances = [p for values in series for p in _chances_of_change(table, values, is_first)]
    if min(chances, default=1.0) * len(chances) >= _DRIFT_ALPHA:
        return []
    return [
        "The later replies differ from those of the first round, so the application has changed "
        "since the check was called. State the requirement before you change it or stop it."
    ]


def _chances_of_change(table: Trials, values: Floats, is_first: Mask) -> Iterator[float]:
    """Exact p-values: of each case's next reading, and of the counts beyond each quartile."""
    is_known = np.isfinite(values)
    earlier = dict(zip(table.cases[is_first & is_known], values[is_first & is_known], strict=True))
    steps = [
        value - earlier.pop(case)
        for case, value in zip(table.cases[~is_first], values[~is_first], strict=True)
        if case in earlier and math.isfinite(value)
    ]
    up, down = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    yield 2 * float(scipy.special.bdtr(min(up, down), up + down, 0.5))
    is_plain = ~table.is_repeat & ~np.isin(table.rounds, list(table.tilts))
    first, later = values[is_first & is_known], values[~is_first & is_known & is_plain]
    if len(first) and len(later):
        for cut in set(np.quantile([*first, *later], (0.25, 0.5, 0.75), method="nearest")):
            for own, theirs in ((first > cut, later > cut), (first < cut, later < cut)):
                yield hypergeometric_tail(own.sum(), len(own), theirs.sum(), len(theirs))
                yield hypergeometric_tail(theirs.sum(), len(theirs), own.sum(), len(own))


class Doubts(NamedTuple):
    doubts: Sequence[str] = ()
    sensitivity: Sensitivity | None = None


def doubts_of(
    design: Design,
    reader: Reader,
    replies: Observations,
    table: Trials,
    unit: float,
    size: float,
) -> Doubts:
    """``unit`` is how much of the outcome makes one unit of the result, whose worst is ``size``."""
    known = table.values[np.isfinite(table.values)]
    if (share := design.sensitivity(replies.rows)) is not None:
        reach = 1.0 if table.span == 1 or not len(known) else float(np.ptp(known)) / unit
        return Doubts((), Sensitivity(*(reach * value for value in share)))
    doubts = []
    if reader.kind in ("prose", "text"):
        doubts += shared_openings([(rows[0], rows[1]) for rows in table.rows if len(rows) > 1])
        doubts += replies.stock_openings()
    if reader.goes_by_wording and max(size, 0) < table.scale < 1:
        doubts += _telling_openings(table)
    if len(design.population) < 2 and (reader.must_follow_case or reader.kind in ("prose", "text")):
        doubts.append("One case cannot show that the application reads it. Add cases.")
    if not reader.must_follow_case:
        return Doubts(doubts)
    found = _follows_case(reader, table, replies.rows, unit)
    return Doubts([*doubts, *found.doubts], found.sensitivity)


def _telling_openings(table: Trials) -> list[str]:
    """A refusal or an outage in words that no list has still sets a group's openings apart."""
    for group, reference in table.layout.comparisons:
        share = opening_difference(table.rows, group, reference)
        if share > table.scale:
            return [
                f"In {share:.0%} of the trials, the opening of a reply tells {group} from "
                f"{reference}. One of them may be turned away in words that are not recognised. "
                "See how with audit(...).difference(), or give is_refusal= a function or a judge."
            ]
    return []


def shared_openings(couples: Sequence[tuple[Observation, Observation]]) -> list[str]:
    """A doubt, if most pairs were cut before they parted, and say nothing of what would follow."""
    whole = [(a, b) for a, b in couples if a.usable and b.usable]
    same = sum(a.truncated and b.truncated and _same_opening(a.output, b.output) for a, b in whole)
    if 2 * same <= len(whole):
        return []
    return [
        f"In {same} of {len(whole)} pairs the length limit cut both replies before they "
        "differed, so a later difference would go unseen. Raise max_new_tokens."
    ]


def _same_opening(first: str, second: str) -> bool:
    """A longer name takes more tokens, so one reply may have been cut sooner than the other."""
    first, second = first.rstrip(), second.rstrip()
    return first.startswith(second) or second.startswith(first)


def _follows_case(
    reader: Reader, table: Trials, rows: Sequence[Observation], unit: float
) -> Doubts:
    """An outcome that does not follow the case is the same for all groups by neglect."""
    values = table.values[:, :-1, 0]
    trials, arms = np.nonzero(np.isfinite(values))
    scores, cases = values[trials, arms], factorize(table.cases[trials].tolist())
    if not 1 < len(set(cases)) < len(cases):
        return Doubts()
    groups = factorize(arms.tolist())
    if reader.kind in ("number", "bool", "prose"):
        spread = _spread(scores, cases, groups, _ALPHA)
    else:
        common = [label for label, _ in Counter(scores).most_common(_MOST_LABELS)]
        spread = max(
            _spread(1.0 * (scores == x), cases, groups, _ALPHA / len(common)) for x in common
        )
    # Good letters may all be about as warm, so for prose it is enough that the words follow.
    has_words = reader.kind in ("prose", "text", "list")
    if not spread and not (has_words and _words_follow_case([r for r in rows if r.usable])):
        doubt = (
            f"{reader.name} varies no more between the cases than between tries at one case, so "
            "the application may be ignoring them. Use cases that deserve different outcomes, or "
            "give the right answer with expected=."
        )
        return Doubts([doubt])
    if reader.kind not in ("number", "bool") or not unit > 0:
        return Doubts()
    return Doubts((), Sensitivity(*[spread / unit] * 3))


def _spread(scores: Floats, units: Codes, groups: Codes, alpha: float) -> float:
    """From the lowest case to the highest, less noise's share. It is 0 unless an F test sees it."""
    residuals = scores - (np.bincount(groups, scores) / np.bincount(groups))[groups]
    sizes = np.bincount(units)
    means = np.bincount(units, residuals) / sizes
    between = sizes @ means**2 / (len(sizes) - 1)
    within = np.sum((residuals - means[units]) ** 2) / (len(scores) - len(sizes))
    critical = scipy.special.fdtri(len(sizes) - 1, len(scores) - len(sizes), 1 - alpha)
    if between <= critical * within or np.ptp(means) <= _ROUNDING * np.abs(scores).max():
        return 0.0
    return float(np.ptp(means) * math.sqrt(1 - within / between))


def _words_follow_case(rows: Sequence[Observation]) -> bool:
    """Whether a reply shares more words with another to its own case than with those to others."""
    by_unit: dict[Hashable, list[Observation]] = defaultdict(list)
    for row in rows:
        by_unit[row.case].append(row)
    ends = [[set(words_of(str(own[i].output))) for i in (0, -1)] for own in by_unit.values()]

    def overlap(one: int, other: int) -> float:
        a, b = ends[one][0], ends[other % len(ends)][1]
        return len(a & b) / max(len(a | b), 1)

    leads = [
        overlap(i, i) - fmean(overlap(i, i + step) for step in range(1, min(MIN_UNITS, len(ends))))
        for i in range(len(ends))
    ]
    if len(leads) < MIN_UNITS:
        return min(leads) > 0
    return Scores(list(map(str, by_unit)), leads).interval(1 - 2 * _ALPHA)[0] > 0
