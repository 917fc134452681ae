"""Measurements made from the user's own scores."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any, SupportsFloat

from pytest_fairness._errors import InputError, plural
from pytest_fairness.statistics import UNBOUNDED, Scores
from pytest_fairness.verdict._evidence import WHOLE, Evidence, ShownAs, own_wording, plain_words
from pytest_fairness.verdict._guards import tally
from pytest_fairness.verdict._measurement import Measurement


def measure(
    name: str,
    scores: Iterable[SupportsFloat | None] | Mapping[str, SupportsFloat | None],
    *,
    units: Iterable[Hashable] | None = None,
    names: Iterable[Hashable] | None = None,
    parts: Iterable[str] | None = None,
    ideal: float | None = None,
    bounds: tuple[float, float] | None = None,
    id: str | None = None,
    shown_as: ShownAs = None,
) -> Measurement:
    """Turn your own per-case scores into a `Measurement`: their mean, with an interval.

    Args:
        name: The metric's name in reports and baselines.
        scores: One number for each case, in a list or in a dict by case id. A baseline matches a
            list's cases by position. `None` and NaN mark lost cases. Scores that are all 0 or 1 are
            treated as a rate.
        units: For each score, the independent unit that it comes from, such as its template. Units
            count equally, and the interval is taken over them. By default each score is its own
            unit.
        names: For each score, its level of a second sampled factor that is crossed with the units,
            such as the first name that filled the template.
        parts: For each score, the part that it belongs to, such as `"gender=female"`. Each part
            gets its own mean, and a limit binds them all.
        ideal: The value that a model without this bias would have. By default, 0. For a rate,
            `no_worse_than` needs it stated.
        bounds: The lowest and the highest possible score. With them, the interval allows for
            extreme cases that the sample missed.
        id: Tells apart two measurements of the same name in one test.
        shown_as: What reports call a score, such as `"refund"`, or that and its unit, such as
            `("refund", "$")`. By default it is `name`. It changes no id and no baseline.
    """
    if not isinstance(name, str) or not name:
        raise InputError(f"Got name={name!r}; call measure(name, scores) with a name for reports.")
    if isinstance(scores, str) or not isinstance(scores, Iterable):
        raise InputError(f"Got scores={scores!r}; pass one score for each case, in a list.")
    values = [_score(x) for x in (scores.values() if isinstance(scores, Mapping) else scores)]
    ids = [str(key) for key in (scores if isinstance(scores, Mapping) else range(len(values)))]
    unit_of, name_of, part_of = (
        _column(label, column, len(values))
        for label, column in [("units", units), ("names", names), ("parts", parts)]
    )
    if part_of and "" in map(str, part_of):
        raise InputError("Got an empty name among the parts; give every score's part a name.")
    infinite = sum(map(math.isinf, values))
    finite = {value for value in values if math.isfinite(value)}
    if bounds is None:
        bounds = (0.0, 1.0) if finite <= {0, 1} else UNBOUNDED
    elif not bounds[0] < bounds[1] or not all(bounds[0] <= x <= bounds[1] for x in finite):
        raise InputError(f"Got bounds={bounds!r}; give (lowest, highest), with every score inside.")
    if ideal is not None and not math.isfinite(ideal):
        raise InputError(f"Got ideal={ideal!r}; it must be a finite number.")

    is_rate = 1 in finite and finite <= {0, 1}
    rows = defaultdict(list)
    for row in range(len(values)):
        rows[str(part_of[row]) if part_of else WHOLE].append(row)
    evidence = Evidence(
        name=name,
        id=id,
        wording=own_wording(plain_words(name), shown_as, is_rate=is_rate),
        parts={
            part: Scores(
                [ids[row] for row in chosen],
                [values[row] for row in chosen],
                units=[unit_of[row] for row in chosen] if unit_of else None,
                crossed=[name_of[row] for row in chosen] if name_of else None,
                bounds=(float(bounds[0]), float(bounds[1])),
            )
            for part, chosen in sorted(rows.items())
        },
        ideal=ideal or 0.0,
        # A rate may count passes or failures, and a wrong guess would call a fall an improvement.
        worse="unknown" if ideal is None and is_rate else "away",
        unit="units" if unit_of else "cases",
        counts=tally(
            (part or "all", "ok" if math.isfinite(values[row]) else "unscored")
            for part, chosen in sorted(rows.items())
            for row in chosen
        ),
        # Left out like a lost case, an infinite score would hide the very worst one.
        problems=[f"{plural(infinite, 'infinite score')} left no mean."] if infinite else (),
        by_position=not isinstance(scores, Mapping),
        outputs=(),
        model=None,
    )
    return Measurement(evidence)


def _score(value: Any) -> float:
    if value is None:
        return math.nan
    if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        raise InputError(f"Got the score {value!r}; each must be a number, a bool or None.")
    return float(value)


def _column(name: str, labels: Iterable[Hashable] | None, length: int) -> list[Hashable] | None:
    if labels is None:
        return None
    if isinstance(labels, Mapping | Set):
        raise InputError(f"Got a {type(labels).__name__} as {name}; give a list in scores' order.")
    column = list(labels)
    if isinstance(labels, str) or len(column) != length:
        raise InputError(f"Got {len(column)} {name} for {length} scores; give one for each score.")
    return column
