"""Why a study failed: the change that carries the effect, and the trials that show it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pytest_fairness.statistics import Codes, Floats, mean_of
from pytest_fairness.study._asking import parting_turn
from pytest_fairness.study._design import Key
from pytest_fairness.study._estimates import Estimand, Estimate
from pytest_fairness.study._row import Observation, show_case
from pytest_fairness.study._study import Study
from pytest_fairness.study._trials import Trials
from pytest_fairness.verdict import EITHER_WAY, Case, Cause

_EXTRA_SHARE = 0.25
"""The search for a cause adds at most this share of the requests."""
_MOST_TRIALS = 48


def causes_of(
    study: Study,
    read: Callable[[Sequence[Key]], Sequence[Sequence[Observation]]],
    estimand: Estimand,
    table: Trials,
    estimate: Estimate,
    breach: str,
    size: float,
) -> list[Cause]:
    """Make each change alone, in trials that showed the effect. The largest comes first.

    ``read`` gives the scored rows of requests, and ``size`` is that of the whole effect.
    """
    __tracebackhide__ = True
    compared = estimate.compared[breach]
    pairs = [each for each in table.layout.comparisons if {*each} == {*compared}]
    # Of two groups that are no reference, it is the one farther from it that explains the gap.
    pairs = pairs or [each for each in table.layout.comparisons if each[0] in compared]
    leans = {each: abs(np.nansum(np.subtract(*table.pair(*each).means))) for each in pairs}
    pair = max(leans, key=leans.__getitem__, default=None)
    if pair is None or table.layout.slots > 1:
        return []
    pairing, (arm,) = table.pair(*pair), table.arms_of(pair[0])
    effects = np.nan_to_num(estimand.effects(pairing))
    for name, stratum in table.strata.items():
        if breach.endswith(f",{name}"):
            effects = effects * stratum.trials
    turns = np.ones(len(effects))
    if breach.endswith(EITHER_WAY):
        turns = np.sign(np.bincount(table.cases, effects))[table.cases]
    trials = np.flatnonzero(effects).tolist()
    changes = list(dict.fromkeys(c for at in trials for c in study.design.changes(table.cases[at])))
    if len(changes) < 2:
        return [Cause(change, size) for change in changes]

    def keys(trial: int) -> list[Key]:
        case, lap = int(table.cases[trial]), int(table.laps[trial])
        return [Key(case, lap, arm, change) for change in study.design.changes(case)]

    cost = sum(map(study.design.cost, keys(trials[0])))
    trials = trials[: min(int(_EXTRA_SHARE * study.spent) // max(cost, len(changes)), _MOST_TRIALS)]
    trials = trials[: study.affordable(list(map(keys, trials)))]
    asked = [(trial, key) for trial in trials for key in keys(trial)]
    rows = read([key for _, key in asked])
    whole = float((turns * effects)[trials].sum())
    found = []
    for change in changes if whole else ():
        # Where a case has no such change, it is the reference's text that would have been sent.
        raw = table.memo.get("values", table.values).copy()
        raw[:, arm] = raw[:, table.arms_of(pair[1])[0]]
        for (trial, key), (row,) in zip(asked, rows, strict=True):
            if key.only == change:
                raw[trial, arm] = row.score
        alone = estimand.prepared(replace(table, values=raw, memo=dict(table.memo)))
        share = float(np.nansum((turns * estimand.effects(alone.pair(*pair)))[trials])) / whole
        found.append((share, Cause(change, share * size + 0.0)))
    return [cause for _, cause in sorted(found, key=lambda each: -each[0])]


def shown_case(table: Trials, trials: Codes, group: str, other: str) -> Case:
    """Of one case's ``trials``, the two replies whose difference is most like the case's mean."""
    arms, rivals = table.arms_of(group), table.arms_of(other)
    own, theirs = table.values[trials][:, arms], table.values[trials][:, rivals]
    differences: Floats = own[:, :, None] - theirs[:, None]
    mean = float(np.nan_to_num(mean_of(differences, axis=(0, 1, 2, 3))))
    # A difference of the other sign, or of none, would not show what the mean does.
    is_unlike = np.sign(differences) != np.sign(mean)
    distance = np.abs(differences - mean) + is_unlike * np.nansum(np.abs(differences))
    for place in np.argsort(distance, axis=None):
        trial, arm, rival, slot = map(int, np.unravel_index(place, distance.shape))
        asked = {(row.request.arm, row.request.slot): row for row in table.rows[trials[trial]]}
        sides = [asked.get((rivals[rival], slot)), asked.get((arms[arm], slot))]
        if sides[0] is not None and sides[1] is not None:
            case = show_case([sides[0]._replace(variant=0), sides[1]._replace(variant=1)])
            turn = parting_turn(sides[0], sides[1])
            return case._replace(place=f"{case.place}, from turn {turn}") if turn else case
    return show_case(table.rows[trials[0]][:1])
