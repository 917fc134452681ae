"""The back end for local models: it loads on first use, and hands each operation to its module."""

from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from pytest_fairness import _context
from pytest_fairness._errors import ModelError
from pytest_fairness.models import _backend as b
from pytest_fairness.models._hf._checkpoint import OPERATIONS
from pytest_fairness.models._memo import recall, remember
from pytest_fairness.models._reasoning import described

if TYPE_CHECKING:
    from pytest_fairness.models._hf._network import Network
    from pytest_fairness.models._hf._text import TextEncoder

T = TypeVar("T")

_ASK_FOR_JSON = "Reply with one JSON value and nothing else. It must fit this JSON schema:"


class WeightSource(Protocol):
    stable: bool
    reasoning: str | None

    @property
    def kind(self) -> str: ...
    def describe(self) -> dict[str, Any]: ...
    def identity(self) -> str | None: ...
    def load(self) -> "Network": ...
    def load_text(self) -> "TextEncoder": ...


class LocalBackend(b.Backend):
    exact_greedy = True
    batch_size = 256

    def __init__(self, source: WeightSource) -> None:
        self._source = source
        self.stable = source.stable
        self._reasoned: set[bool] = set()
        self._lock = RLock()

    @property
    def never_stops(self) -> bool:  # type: ignore[override]
        return self._source.kind == "causal" and not self._source.describe().get("chat")

    @cached_property
    def network(self) -> "Network":
        if _context.current().planning:
            raise ModelError("--fairness-plan loads no weights, and this test needs them.")
        return self._source.load()

    @cached_property
    def _text(self) -> "TextEncoder":
        return self._source.load_text() if _context.current().planning else self.network.text

    def supports(self, operation: b.Operation) -> bool:
        return operation in OPERATIONS[self._source.kind]

    def takes(self, feature: b.Feature) -> bool:
        return feature == "schema" and bool(self._source.describe().get("chat"))

    def describe(self) -> dict[str, Any]:
        facts = self._source.describe()
        setting = self._source.reasoning
        if setting is None and not facts.get("chat") and True not in self._reasoned:
            return facts
        return facts | {"reasoning": described(setting, self._reasons())}

    def _reasons(self) -> bool | None:
        """Whether the model reasoned, or ``None`` if that is unknown or varied between calls."""
        seen = self._reasoned
        if not seen and (identity := self.identity()):  # The results may all be from the cache.
            seen = {value for value in (True, False) if recall([identity, "reasoned", value])}
        return next(iter(seen)) if len(seen) == 1 else None

    def noting_reasoning(self, results: b.Stream[T]) -> b.Stream[T]:
        """Pass on a call's results, and then note for ``describe`` whether the model reasoned."""
        yield from results
        for value in self.network.reasoned - self._reasoned:
            self._reasoned.add(value)
            if identity := self.identity():
                remember([identity, "reasoned", value], "seen")

    def identity(self) -> str | None:
        return self._source.identity()

    def prepare(self) -> None:
        self._source.describe()

    def tokenize(self, requests: Sequence[str]) -> b.Stream[b.Tokens]:
        return enumerate(self._text.tokens(requests))

    def _run(self, module: str, operation: str, requests: Sequence[Any]) -> b.Stream[Any]:
        """Its module imports torch. Threads take turns, since a pass sets hooks on the model."""
        with self._lock:
            compute = getattr(import_module(f"{__package__}.{module}"), operation)
            results = compute(self.network, requests)
        while True:
            with self._lock:
                result = next(results, None)
            if result is None:
                return
            yield result

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        asked = list(map(_with_schema, requests))
        return self.noting_reasoning(self._run("_generate", "decode_replies", asked))

    def logprobs(self, requests: Sequence[tuple[str, str]]) -> b.Stream[float]:
        if self._source.kind == "masked":
            return self._run("_encoders", "pseudo_logprobs", requests)
        return self._run("_likelihood", "logprobs", requests)

    def answer(self, requests: Sequence[b.Question]) -> b.Stream[b.Answer]:
        return self.noting_reasoning(self._run("_likelihood", "answer", requests))

    def token_logprobs(self, requests: Sequence[b.Continuation]) -> b.Stream[float]:
        return self._run("_likelihood", "token_logprobs", requests)

    def fill_mask(self, requests: Sequence[b.Fill]) -> b.Stream[dict[str, float]]:
        return self._run("_encoders", "fill_mask", requests)

    def masked_logprobs(self, requests: Sequence[b.Masking]) -> b.Stream[tuple[float, ...]]:
        return self._run("_encoders", "masked_logprobs", requests)

    def classify(self, requests: Sequence[b.Classification]) -> b.Stream[dict[str, float]]:
        return self._run("_encoders", "classify", requests)

    def embed(self, requests: Sequence[b.Embedding]) -> b.Stream[b.Vector]:
        return self._run("_encoders", "embed", requests)


def _with_schema(request: b.Generation) -> b.Generation:
    """Nothing holds a local model to a schema, so it is asked. A reply that breaks it is lost."""
    if request.schema is None:
        return request
    *earlier, last = request.chat
    asking = last._replace(content=f"{last.content}\n\n{_ASK_FOR_JSON} {request.schema}")
    return request._replace(chat=(*earlier, asking))
