"""Keeping a check from spending too much: past its budget, or on a model that gives nothing."""

import random
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any

from pytest_fairness._errors import OverBudgetError
from pytest_fairness.models import _backend as b
from pytest_fairness.models._reply import Reply, ReplyStatus

FAULTS: tuple[ReplyStatus, ...] = ("failed", "cut_off")
"""Lost in every check."""
NO_ANSWERS: tuple[ReplyStatus, ...] = (*FAULTS, "empty", "refused", "blocked")

_FIRST, _SPREAD = 16, 32


class Meter:
    """Counts distinct requests, cached or not, so that the cache changes no result."""

    def __init__(self, budget: int | None) -> None:
        self.budget = budget
        self._requests: set[Hashable] = set()
        self.memo: dict[bytes, Any] = {}
        """Lets a larger sample reuse the replies of a model that is not remembered otherwise."""

    @property
    def spent(self) -> int:
        return len(self._requests)

    def charge(self, requests: Iterable[Hashable]) -> None:
        """Count these, or raise before any of them is sent."""
        new = set(requests) - self._requests
        if self.budget is not None and self.spent + len(new) > self.budget:
            raise OverBudgetError(self.spent + len(new), self.budget)
        self._requests |= new


def unless_all_lost(
    compute: Callable[[Sequence[Any]], b.Stream[Any]],
    requests: Sequence[b.Generation | b.Question],
    lost: Collection[str],
) -> b.Stream[Any]:
    """The results of ``compute``, or ``not_asked`` once enough in a row have a ``lost`` status.

    The first requests may all be of one group or one case, so a random sample of the others must
    be lost too. Until the first are, the model sees the batch as it would without this.
    """
    waiting = dict.fromkeys(range(len(requests)))
    for count, (index, result) in enumerate(stream := compute(requests), 1):
        del waiting[index]
        yield index, result
        if result.status not in lost:
            yield from stream
            return
        if count == _FIRST and len(waiting) > _SPREAD:
            break
    else:
        return
    del stream  # This ends the work on the others.

    def computed(indices: Sequence[int]) -> b.Stream[Any]:
        for position, result in compute([requests[index] for index in indices]):
            del waiting[indices[position]]
            yield indices[position], result

    all_lost = True
    for index, result in computed(random.Random(0).sample(list(waiting), _SPREAD)):
        all_lost &= result.status in lost
        yield index, result
    if not all_lost:
        yield from computed(list(waiting))
    for index in waiting:
        is_question = isinstance(requests[index], b.Question)
        yield index, b.Answer((), "not_asked") if is_question else Reply("", "not_asked")
