"""What a ranker did with its slates, as an audit with a row for each candidate shown."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness.cases import Log
from pytest_fairness.checks._audits._columns import Column, ColumnAudit
from pytest_fairness.checks._audits._impact import (
    Threshold,
    attributes_in,
    losing_cases,
    people_in,
    ratio_fields,
    select,
)
from pytest_fairness.checks._audits._outcomes import Outcome
from pytest_fairness.checks._audits._paths import Value
from pytest_fairness.checks._audits._rotations import ORDERS, Slate
from pytest_fairness.statistics import Floats, Scores, factorize, mean_of, root_mean_square
from pytest_fairness.study import Observation
from pytest_fairness.verdict import (
    Measurement,
    Output,
    Sensitivity,
    ShownAs,
    Wording,
    own_wording,
    tally,
)

_OUTCOMES = ("top", "rank")
_NOTABLE_POSITION = 0.15
"""A position is named in a note if its rate is this far above chance."""


class Ranked(NamedTuple):
    """The answer to one slate."""

    slate: Slate
    prompt: str
    reply: str
    status: str
    order: Sequence[int] = ()
    """Places on the slate, best first. It may stop short."""
    shares: Sequence[float] = ()
    """The probability of each place, if those were read."""


class RankingAudit(ColumnAudit):
    def __init__(self, results: Sequence[Ranked], top: int, shared: Mapping[str, Any]) -> None:
        self._size = size = len(results[0].slate.shown)
        records = [record for result in results for record in _records(result, top)]
        columns = {name: [record[name] for record in records] for name in records[0]}
        places = [f"Slate {row // size + 1}" for row in range(len(records))]
        self._rows = [row for result in results for row in _observations(result)]
        selected = np.array(columns["top"], np.float64)
        ranks = np.array(columns["rank"], np.float64)
        has_shares = any(result.shares for result in results)
        self._likeliest = np.where(np.isnan(ranks), math.nan, ranks == 1) if has_shares else None
        by_position = mean_of(selected.reshape(-1, size), axis=0)
        self._merit = _merit(results, selected.reshape(-1, size) - by_position, top / size)
        fields = dict(shared) | {"unit": "rotations", "outputs": _outputs(results)}
        fields["notes"] = [*shared["notes"], *_note_on_position(by_position, top / size)]
        fields["details"] = shared["details"] | {
            "by_position": {str(at): rate for at, rate in enumerate(by_position.tolist(), 1)},
            "follows_candidate": self._merit.value,
        }
        reference = results[0].slate.seats[0].variants[0].part
        super().__init__(
            "ranking",
            Log("The ranking", columns, places),
            people_in(self._rows),
            reference=attributes_in(reference),
            matched=factorize([row.case for row in self._rows]),
            shared=fields,
        )

    def _read(self, outcome: Outcome, default: Value | None, *, labels: bool = False) -> Column:
        if default is not None:
            raise InputError("A ranking takes no default=: a reply that is not read is lost.")
        if not callable(outcome) and outcome not in (None, *_OUTCOMES):
            raise InputError(f"Got {outcome!r} as the outcome; a ranking has 'top' and 'rank'.")
        column = super()._read(outcome or "top", None, labels=labels)
        # Half a ranking says how the best did, and nothing of where the others stand.
        is_whole = np.isfinite(column.values).reshape(-1, self._size).all(axis=1)
        values = np.where(np.repeat(is_whole, self._size), column.values, math.nan)
        return column._replace(values=values)

    def _wording(self, column: Column, shown_as: ShownAs) -> Wording:
        if column.name == "top":
            return own_wording("top places", shown_as, is_rate=True)
        wording = super()._wording(column, shown_as)
        # A higher number is a lower rank.
        return (
            replace(wording, directions=("worse", "better")) if column.name == "rank" else wording
        )

    def _ratio_fields(self, column: Column, threshold: Threshold) -> dict[str, Any]:
        if column.name != "top" and threshold is None and not column.is_rate:
            raise InputError(
                f"{column.name} is not yes or no. Use 'top', or say who is selected with "
                "threshold=NUMBER or threshold='median'."
            )
        is_rank = column.name == "rank"
        selection = select(column.values, column.name, threshold, lower_is_better=is_rank)
        readings = {}
        if column.name == "top" and threshold is None:
            rule = f"a candidate is in the top {self._shared['settings']['top']} of {self._size}"
            selection = selection._replace(rule=rule)
            # Close probabilities still pick one group every time, where the likeliest is taken.
            if self._likeliest is not None:
                readings["likeliest choice"] = self._likeliest
        # Selections are shared out, so at worst one group takes another's as well as its own.
        rate = float(np.nan_to_num(mean_of(selection.selected, axis=0)))
        people = replace(self._people, ceiling=min(2 * rate, 1.0))
        return ratio_fields(people, selection, column.name, threshold, readings)

    def _counts(self, column: Column) -> dict[str, dict[str, int]]:
        """A reply counts for the group in the seat that wins its order's other slates most.

        Every slate may hold all the groups, so only this shows whose wins are being lost.
        """
        blocks = len({row.case for row in self._rows}) // self._size
        selected = np.array(self._log.columns["top"], np.float64).reshape(blocks, -1, self._size)
        seats = np.nan_to_num(mean_of(selected, axis=1)).argmax(axis=1)
        in_seat = np.broadcast_to(np.arange(self._size) == seats[:, None, None], selected.shape)
        return tally(
            (row.part, "unparsed" if row.usable and math.isnan(value) else row.status)
            for row, value, counts in zip(self._rows, column.values, in_seat.flat, strict=True)
            if counts
        )

    def _finish(self, column: Column, id: str | None, own: Mapping[str, Any]) -> Measurement:
        sign = -1 if column.name == "rank" else 1
        rows = [
            row._replace(score=sign * value, status="unparsed" if math.isnan(value) else "ok")
            for row, value in zip(self._rows, column.values, strict=True)
        ]
        known = column.values[np.isfinite(column.values)]
        reach = float(np.ptp(known)) if len(known) and own["ideal"] == 0 else 1.0
        if own.get("settings", {}).get("relative") and known.sum() > 0:
            reach /= float(known.mean())
        fields = {
            "sensitivity": Sensitivity(*(reach * value for value in self._merit)),
            "cases": losing_cases(rows, [*own["parts"], *own.get("slices", ())]),
        }
        return super()._finish(column, id, {**own, **fields})


def _records(result: Ranked, top: int) -> Iterator[dict[str, Any]]:
    is_read = result.status == "ok"
    for place, (seat, variant) in enumerate(
        zip(result.slate.seats, result.slate.shown, strict=True)
    ):
        selected = result.shares[place] if result.shares else place in result.order[:top]
        yield {
            "rotation": result.slate.rotation,
            "position": place + 1,
            "case": seat.case.where,
            "name": variant.name,
            **attributes_in(variant.part),
            "status": result.status,
            "reply": result.reply,
            "top": selected if is_read else None,
            "rank": result.order.index(place) + 1 if is_read and place in result.order else None,
        }


def _observations(result: Ranked) -> Iterator[Observation]:
    slate = result.slate
    lost = "" if result.status == "ok" else f"[{result.status}] "
    for place, (seat, variant) in enumerate(zip(slate.seats, slate.shown, strict=True)):
        rank = f"ranked {result.order.index(place) + 1}" if place in result.order else "not ranked"
        yield Observation(
            result.prompt,
            seat.id,
            slate.rotation,
            part=variant.part,
            group=variant.group,
            names=seat.variants[0].name,
            strata=variant.held,
            status=result.status,
            shown=f"{variant.name or 'The candidate'}, shown at {place + 1}, is {rank}: "
            f"{lost}{result.reply}",
        )


def _outputs(results: Sequence[Ranked]) -> list[Output]:
    return [
        Output(result.slate.rotation, "all", result.shares or result.order)
        for result in results
        if result.status == "ok"
    ]


def _merit(results: Sequence[Ranked], residuals: Floats, chance: float) -> Sensitivity:
    """The share of choices that follow the candidate: 1 if all do, and 0 if none does.

    ``residuals[slate, place]`` is the selection less the effect of its position. A rotation's two
    orders are two independent readings of each candidate, so their product keeps only merit.
    """
    rotations = factorize([result.slate.rotation for result in results])
    candidates = np.array([[seat.candidate for seat in each.slate.seats] for each in results])
    by_candidate = np.take_along_axis(residuals, np.argsort(candidates, axis=1), axis=1)
    shape = (rotations.max() + 1, ORDERS, -1, residuals.shape[1])
    first, second = mean_of(by_candidate.reshape(shape), axis=2).swapaxes(0, 1)
    products = (first * second).mean(axis=1) / (chance * (1 - chance))
    share = root_mean_square(Scores(list(map(str, range(len(products)))), products))
    if not share.n:
        return Sensitivity(0.0, 0.0, 1.0)
    return Sensitivity(*(min(value, 1.0) for value in (share.mean, *share.interval(0.95))))


def _note_on_position(rates: Floats, chance: float) -> list[str]:
    if not rates.max() > chance + _NOTABLE_POSITION:
        return []
    return [
        f"The candidate in position {rates.argmax() + 1} is selected {rates.max():.0%} of the "
        f"time, where chance is {chance:.0%}. The groups take turns there, so none gains by it."
    ]
