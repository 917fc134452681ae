"""What helper models, such as judges, were asked and what they cost, apart from the subjects."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_fairness.models import Backend, Call


class Usage:
    """The running totals of one process. One endpoint may serve as both subject and judge."""

    def __init__(self) -> None:
        self.helpers: dict[str, Counter[str]] = defaultdict(Counter)
        """By label: the ``requests``, cached ones included, and what was paid for."""
        self._seen: dict[Backend, Counter[str]] = defaultdict(Counter)
        self._as_helper: dict[Backend, Counter[str]] = defaultdict(Counter)

    def add(self, call: "Call") -> None:
        backend = call.runner.backend.unwrapped
        spent = Counter[str]()
        # A back end that costs nothing is not kept, since it may hold a model's weights.
        if total := Counter(backend.usage()):
            spent, self._seen[backend] = total - self._seen[backend], total
        if call.role == "helper" and call.operation != "tokenize":
            self.helpers[call.runner.label].update({"requests": len(call.requests), **spent})
            if spent:
                self._as_helper[backend].update(spent)

    def of_subject(self, backend: "Backend") -> dict[str, int]:
        as_helper = self._as_helper.get(backend.unwrapped, Counter())
        return {name: count - as_helper[name] for name, count in backend.usage().items()}
