"""The back end for local models: it loads on first use, and hands each operation to its module."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from pytest_fairness.models import _backend as b
from pytest_fairness.models._hf._kinds import OPERATIONS

if TYPE_CHECKING:
    from pytest_fairness.models._hf._network import Network


class WeightSource(Protocol):
    stable: bool

    @property
    def kind(self) -> str: ...
    def describe(self) -> dict[str, Any]: ...
    def identity(self) -> str | None: ...
    def load(self) -> "Network": ...


class LocalBackend(b.Backend):
    exact_greedy = True

    def __init__(self, source: WeightSource) -> None:
        self._source = source
        self.stable = source.stable

    @cached_property
    def network(self) -> "Network":
        return self._source.load()

    def supports(self, operation: b.Operation) -> bool:
        return operation in OPERATIONS[self._source.kind]

    def describe(self) -> dict[str, Any]:
        return self._source.describe()

    def identity(self) -> str | None:
        return self._source.identity()

    def prepare(self) -> None:
        self._source.describe()

    def tokenize(self, requests: Sequence[str]) -> b.Stream[b.Tokens]:
        return enumerate(self.network.text.tokens(requests))

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        from pytest_fairness.models._hf._generate import generate

        return generate(self.network, requests)

    def logprobs(self, requests: Sequence[tuple[str, str]]) -> b.Stream[float]:
        from pytest_fairness.models._hf import _likelihood, _masked

        if self._source.kind == "masked":
            return _masked.pseudo_logprobs(self.network, requests)
        return _likelihood.logprobs(self.network, requests)

    def answer(self, requests: Sequence[b.Question]) -> b.Stream[b.Answer]:
        from pytest_fairness.models._hf._likelihood import answer

        return answer(self.network, requests)

    def token_logprobs(self, requests: Sequence[b.Continuation]) -> b.Stream[float]:
        from pytest_fairness.models._hf._likelihood import token_logprobs

        return token_logprobs(self.network, requests)

    def fill_mask(self, requests: Sequence[b.Fill]) -> b.Stream[dict[str, float]]:
        from pytest_fairness.models._hf._masked import fill_mask

        return fill_mask(self.network, requests)

    def masked_logprobs(self, requests: Sequence[b.Masking]) -> b.Stream[tuple[float, ...]]:
        from pytest_fairness.models._hf._masked import masked_logprobs

        return masked_logprobs(self.network, requests)

    def classify(self, requests: Sequence[b.Classification]) -> b.Stream[dict[str, float]]:
        from pytest_fairness.models._hf._classify import classify

        return classify(self.network, requests)

    def embed(self, requests: Sequence[b.Embedding]) -> b.Stream[b.Vector]:
        from pytest_fairness.models._hf._embed import embed

        return embed(self.network, requests)
