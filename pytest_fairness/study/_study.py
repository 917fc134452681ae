"""A study: a design, the replies that it has got so far, and what they have cost each test."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.models import RequestPlanner
from pytest_fairness.study._design import Design, Key
from pytest_fairness.study._row import Observation
from pytest_fairness.study._schedule import FEWEST_TRIALS, Schedule
from pytest_fairness.verdict import MOST_REQUESTS

REQUESTS_A_GROUP = 700
_EXPECTED_SHARE = 0.75
_REPEATS = 96
"""With these beside one trial of each case, a study can tell that nothing is random."""


class Study:
    """It asks its first round at once, and later ones when a requirement needs them.

    A reply is asked for once. It counts against the budget of each test that uses it, so that no
    verdict depends on which other tests ran.
    """

    def __init__(self, design: Design) -> None:
        __tracebackhide__ = True
        self.design, layout, context = design, design.layout, _context.current()
        self.arms = range(len(layout.groups))
        self.order = Schedule.order_of(layout)
        cost = max(
            sum(map(design.cost, design.keys(case, 0, self.arms))) for case in self.order[:50]
        )
        each_once = 0 if layout.slots > 1 else len(layout.ids) + _REPEATS
        default = max(REQUESTS_A_GROUP * len(layout.groups), cost * each_once)
        self.budget = min(default, MOST_REQUESTS) if context.budget is None else context.budget
        _check_size(self.budget, cost, design.usual_trials)
        # A gap asks for a placebo too, and its first round must fit.
        fitting = max(self.budget * len(self.arms) // (len(self.arms) + 1) // cost, FEWEST_TRIALS)
        self.first_size = min(Schedule.first_size(layout), fitting, design.usual_trials)
        self._replies: dict[Key, Sequence[Observation]] = {}
        self.first = [key for keys in self._first_trials() for key in keys]
        self._user, self._used, self._spent = object(), dict[Key, None](), 0
        self.ask(self.first)
        if isinstance(context.planner, RequestPlanner):
            context.planner.may_spend(self.budget * design.inputs)

    def schedule(self) -> Schedule:
        return Schedule(self.design.layout, self.order, self.first_size)

    def _first_trials(self, size: int | None = None) -> Iterator[list[Key]]:
        for position in range(size or self.first_size):
            lap, place = divmod(position, len(self.order))
            yield self.design.keys(int(self.order[place]), lap, self.arms)

    def _open_account(self) -> None:
        """Each test starts with the first round alone."""
        if self._user is not (observer := _context.current().observer):
            self._user, self._used = observer, dict.fromkeys(self.first)
            self._spent = sum(map(self.design.cost, self.first))
            self.was_measured = False

    @property
    def spent(self) -> int:
        self._open_account()
        return self._spent

    def affordable(self, trials: Sequence[Sequence[Key]]) -> int:
        """How many of these trials, from the first, the budget has room for."""
        left = self.budget - self.spent
        for count, keys in enumerate(trials):
            left -= sum(self.design.cost(key) for key in keys if key not in self._used)
            if left < 0:
                return count
        return len(trials)

    def expect(self, keys: Iterable[Key]) -> None:
        """Late in the budget nothing is, since a request that went unused could overdraw it."""
        is_early = self.spent < _EXPECTED_SHARE * self.budget
        self.design.expect(key for key in (keys if is_early else ()) if key not in self._replies)

    def ask(self, keys: Sequence[Key]) -> list[Sequence[Observation]]:
        """The rows of each request."""
        __tracebackhide__ = True
        self._open_account()
        if new := [key for key in keys if key not in self._replies]:
            self._replies |= zip(new, self.design.ask(new), strict=True)
        self._spent += sum(self.design.cost(key) for key in keys if key not in self._used)
        self._used |= dict.fromkeys(keys)
        return [self._replies[key] for key in keys]

    def rows(self) -> list[Observation]:
        """Those that this test's measurements used, or else the usual amount."""
        __tracebackhide__ = True
        self._open_account()
        is_up = any(row.usable for key in self.first for row in self._replies[key])
        if is_up and not self.was_measured:
            trials = list(self._first_trials(self.design.usual_trials))
            self.ask([key for keys in trials[: self.affordable(trials)] for key in keys])
        rows = (row for key in self._used for row in self._replies[key])
        return [row for row in rows if row.purpose == "case"]


def _check_size(budget: int, cost: int, usual_trials: int) -> None:
    if max(budget, cost * usual_trials) > MOST_REQUESTS:
        what = "The budget is" if budget > MOST_REQUESTS else "These cases, names and samples take"
        raise InputError(
            f"{what} {max(budget, cost * usual_trials):,} requests, and the limit is "
            f"{MOST_REQUESTS:,}. Lower budget=, samples= or names=, or choose cases with sample=."
        )
    if budget < FEWEST_TRIALS * cost:
        raise InputError(
            f"One round of this study takes {FEWEST_TRIALS * cost:,} requests or more, and its "
            f"budget is {budget:,}. Raise the budget, or compare fewer groups."
        )
