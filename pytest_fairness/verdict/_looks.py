"""The looks that a check takes under a budget: a small sample first, then ever larger ones."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from pytest_fairness._errors import OverBudgetError
from pytest_fairness.statistics import MIN_UNITS
from pytest_fairness.verdict._measurement import Measurement, note_read
from pytest_fairness.verdict._metrics import Metrics

T = TypeVar("T")

FIRST_LOOK = 15
"""How many cases a check starts with."""
_MOST_LOOKS = 13
_EARLY_SHARE = 0.04
"""The share of the error rate that each look but the last one spends."""
_LEAST_GROWTH = 1.2


class Size(NamedTuple):
    cases: int | None
    """The check's ``sample``. ``None`` is all of them."""
    repeats: int = 1
    """How many times its usual names or samples each case gets."""


@dataclass
class Look(Generic[T]):
    size: Size
    result: T
    spent: int
    complete: bool = False
    """It has all of the cases, so the check is at its default size or past it."""


def look_confidence(confidence: float | None, number: int, *, is_last: bool) -> float | None:
    """Bonferroni's split of the error rate, so that it holds over all the looks together."""
    if confidence is None:
        return None
    share = 1 - _EARLY_SHARE * (number - 1) if is_last else _EARLY_SHARE
    return 1 - (1 - confidence) * share


class Looks(Generic[T]):
    """One check at sizes that double, and that depend on costs alone and never on results.

    ``run`` gives the check's result at a size, and ``spent`` the requests made so far. ``cases``
    is the user's own ``sample``. Unless it ``stops_early``, there is one look at the default size.
    """

    def __init__(
        self,
        run: Callable[[Size], T],
        spent: Callable[[], int],
        budget: int,
        *,
        cases: int | None = None,
        stops_early: bool = True,
        grows: bool = False,
    ) -> None:
        self._run, self._spent, self._cases, self._grows = run, spent, cases, grows
        self.budget, self.stops_early = budget, stops_early
        self._taken: list[Look[T]] = []
        self._ended = not stops_early

    def first(self) -> Look[T]:
        if not self._taken and not self.stops_early:
            self._taken.append(self._take(Size(self._cases)))
        cases = min(FIRST_LOOK, self._cases or FIRST_LOOK)
        while not self._taken:
            try:
                self._taken.append(self._take(Size(cases)))
            except OverBudgetError as error:
                cases = min(cases - 1, cases * self.budget // error.needed)
                if cases < MIN_UNITS:
                    raise
        return self._taken[0]

    def __iter__(self) -> Iterator[tuple[int, Look[T]]]:
        """Each look with its number, from 1. One comes again if it turns out to be complete."""
        look, number = self.first(), 1
        while True:
            was_complete = look.complete
            yield number, look
            if number == len(self._taken):
                self._extend()
            if look.complete and not was_complete:
                continue
            if number == len(self._taken):
                return
            look, number = self._taken[number], number + 1

    def _take(self, size: Size) -> Look[T]:
        result = self._run(size)
        return Look(size, result, self._spent(), size.cases == self._cases or size.repeats > 1)

    def _extend(self) -> None:
        """Take the next look. If it would only show that the last one had all cases, note that."""
        last = self._taken[-1]
        size = None if self._ended or len(self._taken) == _MOST_LOOKS else self._after(last)
        try:
            look = None if size is None else self._take(size)
        except OverBudgetError:
            look = None
        if look is not None and look.spent > last.spent:
            self._taken.append(look)
            return
        if look is not None:
            _discard(look.result)
        if look is not None and not last.complete:
            last.complete = True
        else:
            self._ended = True

    def _after(self, last: Look[T]) -> Size | None:
        cases, repeats = last.size
        growth = min(2.0, self.budget / max(last.spent, 1))
        if last.complete:
            more = math.floor(repeats * growth)
            return Size(self._cases, more) if self._grows and more > repeats else None
        if cases is None or growth < _LEAST_GROWTH:
            return None
        return Size(min(math.floor(cases * growth), self._cases or 2 * cases))


def _discard(result: object) -> None:
    """No test can put a limit on a result that it never sees, so none is warned of."""
    for each in result.values() if isinstance(result, Metrics) else [result]:
        if isinstance(each, Measurement):
            note_read(each)
