"""The slates of a ranking audit: a Latin square of groups, for each draw of candidates."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pytest_fairness._hashing import digest
from pytest_fairness.cases import Case, StudyCases, Variant

ORDERS = 2
_TRIES_FOR_NAMES = 20


class Seat(NamedTuple):
    """A candidate at one position, with one draw of names. Every group takes it once."""

    id: str
    candidate: int
    """Its place among the rotation's candidates, which is the same in both orders."""
    case: Case
    variants: Sequence[Variant]
    """One for each group."""


class Slate(NamedTuple):
    """What one request shows."""

    rotation: str
    order: int
    seats: Sequence[Seat]
    shown: Sequence[Variant]


def plan_slates(found: StudyCases, size: int, rotations: int) -> list[Slate]:
    """Each rotation shows its candidates in two orders, and moves every group through each order.

    So a ranker that ignores the group selects all groups equally, whatever it makes of position.
    The second order moves every candidate and has other names: only the candidates themselves can
    make the two agree.
    """
    rng = random.Random(digest(sorted(case.id for case in found.cases), size))
    groups, slates = len(found.cases[0].parts), []
    for number, cases in enumerate(islice(_deal(found.cases, size, rng), rotations)):
        rotation = digest(number, [case.id for case in cases])
        for order, start in enumerate((0, rng.randrange(1, size))):
            candidates = [(start + position) % size for position in range(size)]
            seats: list[Seat] = []
            for position, candidate in enumerate(candidates):
                variants = _named(found, cases[candidate], seats, rng)
                seat = digest(rotation, order, position)
                seats.append(Seat(seat, candidate, cases[candidate], variants))
            # Shuffled, so that no group is always the neighbour of another.
            cycle = rng.sample(range(groups), groups)
            for step in range(groups):
                shown = [s.variants[cycle[(step + at) % groups]] for at, s in enumerate(seats)]
                slates.append(Slate(rotation, order, seats, shown))
    return slates


def _deal(cases: Sequence[Case], size: int, rng: random.Random) -> Iterator[list[Case]]:
    """Endless draws of candidates, which use each about equally often."""
    while True:
        deck = rng.sample(sorted(cases, key=lambda case: case.id), len(cases))
        deck += deck[: -len(deck) % size]
        for start in range(0, len(deck), size):
            yield deck[start : start + size]


def _named(
    found: StudyCases, case: Case, others: Sequence[Seat], rng: random.Random
) -> list[Variant]:
    """A case's variants, with names that no one else on the slate has while there are enough."""
    taken = {variant.name for seat in others for variant in seat.variants}
    for _ in range(_TRIES_FOR_NAMES):
        draw = rng.randrange(case.draws)
        name = case.variant(found.cases[0].parts[0], draw).name
        if name is None or name not in taken:
            break
    return [case.variant(group, draw) for group in found.cases[0].parts]
