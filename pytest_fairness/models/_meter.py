"""Counting the requests of one check against its budget."""

from collections.abc import Hashable, Iterable
from typing import Any

from pytest_fairness._errors import OverBudgetError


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
