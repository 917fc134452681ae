"""The back end for a user's object, each of whose methods goes from a list to a list."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytest_fairness._errors import UnsupportedError
from pytest_fairness.models import _backend as b
from pytest_fairness.models._calls import Job
from pytest_fairness.models._functions import METHODS, Signature, UserCode, grouped

_ROUNDING = 1e-3


class ObjectBackend(UserCode):
    """It has some of ``METHODS``. Whatever they return is checked."""

    kind = "object"
    streams = False
    answers_by_logprobs = True

    def supports(self, operation: b.Operation) -> bool:
        method = "logprobs" if operation == "answer" else operation
        return method in METHODS and callable(getattr(self._obj, method, None))

    def logprobs(self, requests: Sequence[tuple[str, str]]) -> b.Stream[float]:
        for index, result in enumerate(self._call("logprobs", list(requests))):
            value = self._number("logprobs", result)
            if value > _ROUNDING:
                raise self._wrong("logprobs", value, "log-probabilities, which are at most 0")
            yield index, value

    def answer(self, requests: Sequence[b.Question]) -> b.Stream[b.Answer]:
        return answer_by_logprobs(self, requests)

    def fill_mask(self, requests: Sequence[b.Fill]) -> b.Stream[dict[str, float]]:
        for indices in grouped(requests, lambda request: (request.targets, request.top_k)):
            _, targets, top_k = requests[indices[0]]
            texts = [requests[index].text for index in indices]
            words = None if targets is None else list(targets)
            results = self._call("fill_mask", texts, targets=words, top_k=top_k)
            for index, result in zip(indices, results, strict=True):
                scores = self._scores("fill_mask", result)
                if targets is not None and not set(targets) <= set(scores):
                    raise self._wrong("fill_mask", result, f"a probability for each of {targets}")
                ranked = sorted(targets or scores, key=lambda word: -scores[word])
                yield index, {word: scores[word] for word in ranked[: None if targets else top_k]}

    def classify(self, requests: Sequence[b.Classification]) -> b.Stream[dict[str, float]]:
        texts = [text if second is None else (text, second) for text, second in requests]
        for index, result in enumerate(self._call("classify", texts)):
            yield index, self._scores("classify", result)

    def embed(self, requests: Sequence[b.Embedding]) -> b.Stream[b.Vector]:
        if any(request.span or request.pooling for request in requests):
            raise UnsupportedError(
                f"{self._label} embeds whole texts in its own way, and this test needs to choose "
                "the tokens or the pooling."
            )
        rows = self._call("embed", [request.text for request in requests])
        try:
            matrix = np.array([_as_list(row) for row in rows], dtype=np.float32)
        except (TypeError, ValueError):
            matrix = np.empty(0, dtype=np.float32)
        if matrix.ndim != 2 or not matrix.size:
            raise self._wrong("embed", rows, "vectors of numbers, all of one length")
        yield from enumerate(matrix)

    def _call(self, method: str, items: list[Any], **keywords: Any) -> list[Any]:
        signature = Signature(getattr(self._obj, method))

        def ask(batch: tuple[Any, ...]) -> Any:
            self._spend(len(batch))
            return signature.call(list(batch), keywords)

        size = self._batch or len(items)
        batches = [tuple(items[start : start + size]) for start in range(0, len(items), size)]
        results = dict(self.pool.each(ask, [Job(batch) for batch in batches]))
        listed = [self._listed(method, results[at], len(batch)) for at, batch in enumerate(batches)]
        return [result for batch in listed for result in batch]

    def _number(self, method: str, value: Any) -> float:
        if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
            raise self._wrong(method, value, "numbers")
        return float(value)

    def _scores(self, method: str, result: object) -> dict[str, float]:
        if not isinstance(result, Mapping) or not result:
            raise self._wrong(method, result, "a dict of names and scores for each text")
        return {str(name): self._number(method, score) for name, score in result.items()}


def answer_by_logprobs(backend: b.Backend, requests: Sequence[b.Question]) -> b.Stream[b.Answer]:
    """Answer questions with a back end that only scores plain text."""
    options = [[_spelled(question, o) for o in question.options] for question in requests]
    pairs = list(dict.fromkeys(pair for each in options for option in each for pair in option))
    scores = {pairs[index]: value for index, value in backend.logprobs(pairs)}
    for index, each in enumerate(options):
        with np.errstate(invalid="ignore"):
            totals = [np.logaddexp.reduce([scores[pair] for pair in option]) for option in each]
        yield index, b.Answer(tuple(map(float, totals)))


def _spelled(question: b.Question, spellings: Sequence[str]) -> list[tuple[str, str]]:
    cue = question.cue.rstrip(" ")
    # An option follows a word or a colon after a space, and an opening quote or bracket at once.
    spaced = cue != question.cue or cue[-1:].isalnum() or cue.endswith(tuple(":,.;?!"))
    context = f"{b.plain_text(question.chat)}\n\n{cue}"
    return [(context, f" {word}" if spaced else word) for word in dict.fromkeys(spellings)]


def _as_list(row: Any) -> Any:
    # A tensor on a GPU, or one that needs gradients, converts to a list but not to an array.
    return row.tolist() if hasattr(row, "tolist") else row
