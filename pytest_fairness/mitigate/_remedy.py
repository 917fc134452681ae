"""What every remedy that wraps a model shares."""

from collections.abc import Sequence
from typing import Any, ClassVar

from pytest_fairness._hashing import digest
from pytest_fairness.models import Backend, Model, Operation, Runner, Stream, Tokens, new_model


class Remedy(Backend):
    """It has only the operations that it changes, so that no check can see past it."""

    name: ClassVar[str]
    operations: ClassVar[tuple[Operation, ...]]

    def __init__(self, inner: Runner, settings: object) -> None:
        """``settings`` is JSON of everything in the remedy that decides a result."""
        inner.first_supported(*self.operations)
        self._inner = inner.backend
        self._label = inner.label
        self._digest = digest(self.name, settings, length=32)
        self.stable = self._inner.stable
        self.batch_size = self._inner.batch_size

    def as_model(self, label: str | None) -> Model:
        return new_model(self, self._label if label is None else label)

    @property
    def exact_greedy(self) -> bool:  # type: ignore[override]
        return self._inner.exact_greedy

    def supports(self, operation: Operation) -> bool:
        return operation in (*self.operations, "tokenize") and self._inner.supports(operation)

    def describe(self) -> dict[str, Any]:
        inner = self._inner.describe()
        return {
            **inner,
            "kind": f"{inner['kind']} with {self.name}",
            "remedy": digest(inner.get("remedy"), self._digest),
        }

    def identity(self) -> str | None:
        inner = self._inner.identity()
        return inner and digest(inner, self._digest, length=32)

    @property
    def unwrapped(self) -> Backend:
        return self._inner.unwrapped

    def usage(self) -> dict[str, int]:
        return self._inner.usage()

    def prepare(self) -> None:
        self._inner.prepare()

    def tokenize(self, requests: Sequence[str]) -> Stream[Tokens]:
        return self._inner.tokenize(requests)
