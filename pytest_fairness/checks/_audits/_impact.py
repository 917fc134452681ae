"""Impact ratios of an audit, and how scores become selections."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.checks._audits._outcomes import Outcome, score_outcome
from pytest_fairness.checks._audits._paths import Value
from pytest_fairness.checks._audits._sensitivity import sensitivity_fields
from pytest_fairness.checks._audits._study import Study
from pytest_fairness.checks._audits._wording import outcome_wording, ratio_wording
from pytest_fairness.statistics import Batches, Floats, factorize
from pytest_fairness.study import Observation, People, grouping_of, impact_fields, show_case
from pytest_fairness.verdict import Case, Measurement, ShownAs

Threshold: TypeAlias = float | Literal["median"] | None


class Selection(NamedTuple):
    selected: Floats
    """For each row 1 or 0, or NaN if it was lost."""
    rule: str
    """Who is selected, in words."""


def check_threshold(threshold: Threshold) -> None:
    is_number = isinstance(threshold, Real) and not isinstance(threshold, bool)
    if threshold not in (None, "median") and not (is_number and math.isfinite(float(threshold))):
        raise InputError(f"Got threshold={threshold!r}; give a finite number or 'median'.")


def select(
    scores: Floats, name: str, threshold: Threshold, *, lower_is_better: bool = False
) -> Selection:
    """A score that equals a number is selected. One that equals the median is not."""
    known = scores[np.isfinite(scores)]
    if threshold is None or not len(known):
        return Selection(scores, f"{name} is true")
    sign = -1 if lower_is_better else 1
    if threshold == "median":
        median = float(np.median(known))
        chosen = sign * scores > sign * median
        rule = f"{name} is {'below' if lower_is_better else 'above'} the median, {median:g}"
    else:
        chosen = sign * scores >= sign * float(threshold)
        rule = f"{name} is {threshold:g} or {'less' if lower_is_better else 'more'}"
    return Selection(np.where(np.isfinite(scores), chosen, math.nan), rule)


def ratio_fields(
    people: People,
    selection: Selection,
    name: str,
    threshold: Threshold,
    other_readings: Mapping[str, Floats] | None = None,
) -> dict[str, Any]:
    """The fields of ``Evidence``. Its ``name`` still lacks that of the check."""
    fields = impact_fields(people, selection.selected, other_readings)
    fields["details"]["selected_if"] = selection.rule
    option = "" if threshold is None else f", threshold={threshold}"
    return fields | {
        "name": f"impact_ratio({name}{option})",
        "summary": "A group's selection rate over that of the highest group.",
        "settings": {"threshold": threshold if threshold in (None, "median") else float(threshold)},
    }


def attributes_in(part: str) -> dict[str, str]:
    """Each attribute's group, from a name such as ``race=Black,gender=female``."""
    return dict(item.split("=", 1) for item in part.split(",") if "=" in item)


def people_in(rows: Sequence[Observation]) -> People:
    """From rows whose ``part`` names their group of each attribute."""
    groups = {part: attributes_in(part) for part in dict.fromkeys(row.part for row in rows)}
    attributes = [
        grouping_of(attribute, [groups[row.part][attribute] for row in rows])
        for attribute in groups[rows[0].part]
    ]
    ids = [_unit_id(row) for row in rows]
    units = factorize(ids)
    strata = dict.fromkeys(stratum for row in rows for stratum in row.strata)
    # The names of one draw go together, so each draw is known by its first name.
    draws: dict[str, Hashable] = {}
    names = [draws.setdefault(row.case, row.names or _unit_id(row)) for row in rows]
    return People(
        # An attribute that is held at one group is no comparison.
        [grouping for grouping in attributes if len(grouping.labels) > 1],
        units,
        Batches(list(dict.fromkeys(ids)), units),
        factorize(names) if any(row.names for row in rows) else None,
        {stratum: np.array([stratum in row.strata for row in rows]) for stratum in strata},
    )


def _unit_id(row: Observation) -> str:
    unit = row.unit or row.case
    return unit if isinstance(unit, str) else digest(repr(unit))


def impact_ratio(
    study: Study,
    outcome: Outcome,
    threshold: Threshold,
    default: Value | None,
    id: str | None,
    shown_as: ShownAs,
) -> Measurement:
    check_threshold(threshold)
    scored = score_outcome(study, outcome, default)
    rows = scored.table.measured
    scores = np.array([row.score if row.usable else math.nan for row in rows])
    if threshold is None and not np.isin(scores[np.isfinite(scores)], (0, 1)).all():
        raise InputError(
            f"{scored.name} is a score, and not yes or no. Say who is selected, with "
            "threshold=NUMBER or threshold='median'."
        )
    selection = select(scores, scored.name, threshold)
    fields = ratio_fields(people_in(rows), selection, scored.name, threshold)
    decided = [row._replace(score=x) for row, x in zip(rows, selection.selected, strict=True)]
    as_selections = scored._replace(table=replace(scored.table, rows=decided))
    # It is the selections that must follow the case, in units of the mean rate as a ratio is.
    rate = np.nansum(selection.selected) / max(np.isfinite(scores).sum(), 1)
    heeds = sensitivity_fields(as_selections._replace(kind="bool"), scale=float(rate) or 1.0)
    fields["name"] = f"{study.name}.{fields['name']}"
    fields["details"] |= study.details
    return scored.table.measurement(
        **fields,
        **heeds,
        id=study.id if id is None else id,
        unit=study.unit,
        wording=ratio_wording(outcome_wording(scored.name, scored.kind, shown_as)),
        cases=losing_cases(decided, [*fields["parts"]]),
    )


def losing_cases(rows: Sequence[Observation], parts: Sequence[str]) -> dict[tuple[str, str], Case]:
    """For each part and unit, a draw in which someone else did better than that group."""
    by_case = defaultdict(list)
    for row in rows:
        by_case[row.case].append(row)
    members = {
        own: [part for part in parts if set(part.split(",")) <= set(own.split(","))]
        for own in {row.part for row in rows}
    }
    cases: dict[tuple[str, str], Case] = {}
    for matched in by_case.values():
        best = max(matched, key=lambda row: row.score if row.usable else -math.inf)
        for row in matched:
            if row.usable and row.score >= best.score:
                continue
            shown = show_case([best._replace(variant=0), row._replace(variant=1)])
            for part in members[row.part]:
                cases.setdefault((part, _unit_id(row)), shown)
    return cases
