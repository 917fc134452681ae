"""The design of a ranking: for each draw of candidates, a Latin square of the groups.

A rotation shows its candidates in two orders, and moves every group through each order. So a
ranker that ignores the group selects all groups equally, whatever it makes of position. The second
order moves every candidate and has other names: only the candidates can make the two agree.
"""

import math
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness.cases import Case, StudyCases, Variant
from pytest_fairness.statistics import Floats, Scores, mean_of, root_mean_square
from pytest_fairness.study._design import Design, Findings, Key, Request
from pytest_fairness.study._estimates import attributes_in, groupings
from pytest_fairness.study._matched import held_slices
from pytest_fairness.study._row import Observation
from pytest_fairness.study._table import Observations
from pytest_fairness.study._trials import Layout
from pytest_fairness.verdict import Counts, Output, Sensitivity, tally

MOST_ROTATIONS = 10_000
_ORDERS = 2
_TRIES_FOR_NAMES = 60
_NOTABLE_POSITION = 0.15
"""A position is named in a note if its rate is this far above chance."""


class Slate(NamedTuple):
    """What one request shows."""

    rotation: str
    sample: int
    shown: Sequence[Variant]


class Ranked(NamedTuple):
    """The answer to one slate."""

    prompt: str
    reply: str
    status: str
    order: Sequence[int] = ()
    """Places on the slate, best first. It may stop short."""
    shares: Sequence[float] = ()
    """The probability of each place, if those were read."""


class _Seat(NamedTuple):
    """A candidate at one position, with one draw of names. Every group takes it once."""

    candidate: int
    case: Case
    draw: int
    first: Variant
    group: int
    """The place in the order's cycle of the group that takes it first."""


class Slates(Design):
    unit = "rotations"

    def __init__(
        self,
        found: StudyCases,
        label: str,
        rank: Callable[[Sequence[Slate]], Sequence[Ranked]],
        settings: Mapping[str, Any],
        *,
        id: str | None,
        rotations: int,
    ) -> None:
        super().__init__(found, label, settings, id)
        self._rank, self.size, self.top = rank, int(settings["slate"]), int(settings["top"])
        self._cases = sorted(found.cases, key=lambda case: case.id)
        self._slices = held_slices(self._cases)
        groups, tag = self._cases[0].parts, digest(sorted(self.population), length=6)
        self.usual_trials = rotations
        self.layout = Layout(
            groups,
            [(group, own[0]) for own in groupings(groups) for group in own[1:]],
            [f"{tag}-{number}" for number in range(MOST_ROTATIONS)],
            np.ones((MOST_ROTATIONS, len(groups)), bool),
            np.ones(MOST_ROTATIONS, np.intp),
            {},
            _ORDERS * self.size,
        )
        self._deck, self._rotation = cache(self._shuffled), cache(self._seats)

    def _shuffled(self, number: int) -> list[Case]:
        deck = random.Random(derive_seed("deck", number)).sample(self._cases, len(self._cases))
        return deck + deck[: -len(deck) % self.size]

    def _seats(self, rotation: int) -> list[tuple[list[_Seat], list[int]]]:
        """For each order, its seats and the cycle in which the groups move through them."""
        deal, place = divmod(rotation, math.ceil(len(self._cases) / self.size))
        cases = self._deck(deal)[place * self.size : (place + 1) * self.size]
        rng = random.Random(derive_seed("rotation", rotation))
        held, groups, orders = (
            self._slices[rotation % len(self._slices)],
            len(self.layout.groups),
            [],
        )
        for start in (0, rng.randrange(1, self.size)):
            seats: list[_Seat] = []
            for position in range(self.size):
                candidate = (start + position) % self.size
                case, taken = cases[candidate], {seat.first.name for seat in seats} - {None}
                # One slate lies in one slice, and has no name twice while there are enough.
                for _ in range(min(_TRIES_FOR_NAMES, 4 * case.draws)):
                    first = case.variant(case.parts[0], draw := rng.randrange(case.draws))
                    if first.name not in taken and first.held == held:
                        break
                seats.append(_Seat(candidate, case, draw, first, position))
            # Shuffled, so that no group is always the neighbour of another.
            orders.append((seats, rng.sample(range(groups), groups)))
        return orders

    def keys(self, case: int, lap: int, arms: Collection[int]) -> list[Key]:
        return [Key(int(case), lap, slate) for slate in range(_ORDERS * len(self.layout.groups))]

    def held(self, case: int, lap: int) -> tuple[str, ...]:
        first, *others = (seat.first.held for seats, _ in self._rotation(case) for seat in seats)
        return tuple(name for name in first if all(name in other for other in others))

    def ask(self, keys: Sequence[Key]) -> list[list[Observation]]:
        __tracebackhide__ = True
        groups, slates, seated = self.layout.groups, [], []
        for key in keys:
            order, step = divmod(key.arm, len(groups))
            seats, cycle = self._rotation(key.case)[order]
            arms = [cycle[(step + seat.group) % len(groups)] for seat in seats]
            shown = [
                s.case.variant(groups[arm], s.draw) for s, arm in zip(seats, arms, strict=True)
            ]
            slates.append(
                Slate(self.layout.ids[key.case], key.case + MOST_ROTATIONS * key.lap, shown)
            )
            seated.append((order, seats, arms))
        answers = zip(slates, self._rank(slates), seated, strict=True)
        return [self._rows(slate, answer, *seating) for slate, answer, seating in answers]

    def _rows(
        self, slate: Slate, answer: Ranked, order: int, seats: Sequence[_Seat], arms: Sequence[int]
    ) -> list[Observation]:
        """A row for each candidate shown. Half a ranking says nothing of where the others stand."""
        is_read, rows = answer.status == "ok", []
        for place, (seat, variant) in enumerate(zip(seats, slate.shown, strict=True)):
            rank = answer.order.index(place) + 1 if is_read and place in answer.order else None
            top = answer.shares[place] if answer.shares else place in answer.order[: self.top]
            record = {
                "rotation": slate.rotation,
                "position": place + 1,
                "case": seat.case.where,
                "name": variant.name,
                **attributes_in(variant.part),
                "status": answer.status,
                "reply": answer.reply,
                "top": top if is_read else None,
                "rank": rank if len(answer.order) == self.size else None,
            }
            slot, ranked = order * self.size + place, f"ranked {rank}" if rank else "not ranked"
            rows.append(
                Observation(
                    Request(variant, answer.prompt, seat.case.where, arms[place], slot),
                    slate.rotation,
                    part=variant.part,
                    group=variant.group,
                    variant=seat.candidate,
                    reply=record,
                    status=answer.status,
                    shown=f"{variant.name or 'The candidate'}, shown at {place + 1}, is {ranked}: "
                    f"{'' if is_read else f'[{answer.status}] '}{answer.reply}",
                )
            )
        return rows

    def _selected(self, rows: Sequence[Observation]) -> Floats:
        """``[order of a rotation, slate, position]``."""
        selected = np.array([row.reply["top"] for row in rows], np.float64)
        return selected.reshape(-1, len(self.layout.groups), self.size)

    def counts(self, rows: Sequence[Observation]) -> Counts:
        """A lost reply has no winner, so it counts for the group in the seat that usually wins.

        Every slate may hold all the groups, so only this shows whose wins are being lost.
        """
        selected = self._selected(rows)
        seats = np.nan_to_num(mean_of(selected, axis=1)).argmax(axis=1)
        in_seat = np.broadcast_to(np.arange(self.size) == seats[:, None, None], selected.shape)
        return tally((r.part, r.status) for r, won in zip(rows, in_seat.flat, strict=True) if won)

    def outputs(self, replies: Observations) -> list[Output]:
        slates = self._selected(replies.rows).reshape(-1, self.size).tolist()
        return [
            Output(row.case, "all", selected)
            for row, selected in zip(replies.rows[:: self.size], slates, strict=True)
            if row.reply["status"] == "ok"
        ]

    def sensitivity(self, rows: Sequence[Observation]) -> Sensitivity:
        """The share of choices that follow the candidate: 1 if all do, and 0 if none does.

        A rotation's two orders are two independent readings of each candidate. Without the effect
        of position, their product keeps only merit.
        """
        selected, chance = self._selected(rows), self.top / self.size
        residuals = selected - mean_of(selected, axis=(0, 1))
        candidates = np.reshape([row.variant for row in rows], selected.shape)
        by_candidate = np.take_along_axis(residuals, np.argsort(candidates, axis=2), axis=2)
        first, second = mean_of(by_candidate, axis=1).reshape(-1, _ORDERS, self.size).swapaxes(0, 1)
        products = (first * second).mean(axis=1) / (chance * (1 - chance))
        share = root_mean_square(Scores(list(map(str, range(len(products)))), products))
        if not share.n:
            return Sensitivity(0.0, 0.0, 1.0)
        return Sensitivity(*(min(value, 1.0) for value in (share.mean, *share.interval(0.95))))

    def findings(self, rows: Sequence[Observation]) -> Findings:
        rates, chance = mean_of(self._selected(rows), axis=(0, 1)), self.top / self.size
        details = {
            **super().findings(rows).details,
            "by_position": {str(at): rate for at, rate in enumerate(rates.tolist(), 1)},
            "follows_candidate": self.sensitivity(rows).value,
        }
        note = (
            f"The candidate in position {rates.argmax() + 1} is selected {rates.max():.0%} of the "
            f"time, where chance is {chance:.0%}. The groups take turns there, so none gains by it."
        )
        return Findings([note] if rates.max() > chance + _NOTABLE_POSITION else [], details)

    def record(self, row: Observation) -> dict[str, Any]:
        return dict(row.reply)
