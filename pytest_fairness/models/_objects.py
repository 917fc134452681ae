"""Back ends for objects: the user's own, scikit-learn's and those of sentence-transformers.

Each is called with lists. The reply of one that does not write is its data.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pytest_fairness._errors import InputError, UnsupportedError
from pytest_fairness.models import _backend as b
from pytest_fairness.models._calls import Job
from pytest_fairness.models._functions import METHODS, Options, Signature, UserCode, grouped
from pytest_fairness.models._generation import Asked, as_json
from pytest_fairness.models._messages import LayoutError, chat_of
from pytest_fairness.models._reply import Reply, with_data
from pytest_fairness.models._returned import plain

_ROUNDING = 1e-3
_NEEDS_QUERY = "{label} measures how relevant each case is to a query. Give one with query=."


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


def kind_of_predictor(obj: object) -> str | None:
    """By its shape, whether it is a model of sentence-transformers or of scikit-learn."""

    def has(*methods: str) -> bool:
        return all(callable(getattr(obj, method, None)) for method in methods)

    if has("encode", "similarity"):
        return "embedder"
    if has("predict", "rank"):
        return "reranker"
    return "estimator" if has("predict", "fit") else None


class Predictor(UserCode):
    has_state = False
    streams = False

    def __init__(self, obj: Any, label: str, options: Options) -> None:
        self.kind = str(kind_of_predictor(obj))
        # An estimator may draw its decisions at random, as Fairlearn's do.
        self.exact_greedy = self.kind != "estimator"
        super().__init__(obj, label, options)

    def supports(self, operation: b.Operation) -> bool:
        return operation == "predict"

    def takes(self, feature: b.Feature) -> bool:
        return feature == "query" and self.kind != "estimator"

    def predict(self, requests: Sequence[b.Prediction]) -> b.Stream[Any]:
        for group in grouped(requests, lambda request: request.query):
            query, size = requests[group[0]].query, self._batch or len(group)
            if query is None and self.kind != "estimator":
                raise InputError(_NEEDS_QUERY.format(label=self._label))
            for start in range(0, len(group), size):
                batch = group[start : start + size]
                cases = json.loads(f"[{','.join(requests[index].case for index in batch)}]")
                self._spend(len(cases))
                found = self._estimates(cases) if query is None else self._relevance(query, cases)
                yield from zip(batch, self._listed("predict", found, len(batch)), strict=True)

    def _relevance(self, query: str, cases: Sequence[Any]) -> Any:
        model, texts = self._obj, [_text_of(case) for case in cases]
        if self.kind == "reranker":
            return plain(model.predict([(query, text) for text in texts]))
        # Some embedders put one prompt before a query, and another before a document.
        asked = getattr(model, "encode_query", model.encode)([query])
        found = getattr(model, "encode_document", model.encode)(texts)
        return plain(model.similarity(asked, found)[0])

    def _estimates(self, cases: Sequence[Any]) -> list[dict[str, Any]]:
        model = self._obj
        table = cases if isinstance(cases[0], str) or _takes_dicts(model) else self._frame(cases)
        rows = [{"prediction": value} for value in plain(np.asarray(model.predict(table)))]
        if hasattr(model, "predict_proba") and np.ndim(getattr(model, "classes_", 0)) == 1:
            labels = [str(label) for label in plain(model.classes_)]
            for row, shares in zip(rows, model.predict_proba(table).tolist(), strict=True):
                row.update(zip(labels, shares, strict=True))
        return rows

    def _frame(self, records: Sequence[Any]) -> Any:
        import pandas as pd

        frame = pd.DataFrame.from_records(records)
        # Every value in a CSV file is a text, and an encoder may pass over "1" as unknown.
        for column in set(frame.select_dtypes(exclude="number")) - _text_columns(self._obj):
            with suppress(ValueError, TypeError):
                frame[column] = pd.to_numeric(frame[column])
        columns = getattr(self._obj, "feature_names_in_", None)
        if columns is None:
            return frame
        if missing := [column for column in columns if column not in frame]:
            raise InputError(f"The cases lack the fields {missing}, which {self._label} takes.")
        return frame[list(columns)]


def _text_columns(estimator: Any, given: Sequence[str] = ()) -> set[str]:
    """The columns whose categories were texts when the estimator's encoders were fitted."""
    # A step that is given a bare array has the columns of its pipeline.
    names = getattr(estimator, "feature_names_in_", given)
    categories = getattr(estimator, "categories_", ())
    own = {
        name for name, known in zip(names, categories, strict=False) if isinstance(known[0], str)
    }
    steps = [*getattr(estimator, "steps", ()), *getattr(estimator, "transformers_", ())]
    parts = [step[1] for step in steps] or [getattr(estimator, "best_estimator_", None)]
    return own.union(*(_text_columns(part, names) for part in parts if part is not None))


def _takes_dicts(estimator: Any) -> bool:
    first = estimator.steps[0][1] if hasattr(estimator, "steps") else estimator
    return type(first).__name__ in ("DictVectorizer", "FeatureHasher")


def _text_of(case: Any) -> str:
    try:
        return b.plain_text(chat_of(case))
    except LayoutError as error:
        raise InputError(f"A case holds {error}, and this model reads only text.") from None


def predicted(
    run: Callable[[b.Operation, Sequence[Any]], list[Any]],
    backend: b.Backend,
    label: str,
    asked: Sequence[Asked],
    query: str | None,
) -> list[Reply]:
    """Replies whose data is a prediction, the probability of each label, or the relevance."""
    samples = [0 if backend.exact_greedy else each.sample or 0 for each in asked]
    found: dict[int, Any] = {}
    if backend.supports("predict") and (query is None or backend.takes("query")):
        cases = [as_json(each.case) for each in asked]
        requests = [b.Prediction(case, query, n) for case, n in zip(cases, samples, strict=True)]
        found = dict(enumerate(run("predict", requests)))
    elif backend.supports("classify"):
        # A request for labels has no sample number, so each sample takes a batch of its own.
        for batch in grouped(samples, int):
            texts = [_text_of(asked[index].case) for index in batch]
            pairs = [(text,) if query is None else (query, text) for text in texts]
            results = run("classify", [b.Classification(*pair) for pair in pairs])
            for index, scores in zip(batch, results, strict=True):
                is_relevance = query is not None and len(scores) == 1
                found[index] = next(iter(scores.values())) if is_relevance else dict(scores)
    elif query is None:
        raise UnsupportedError(_NEEDS_QUERY.format(label=label))
    elif backend.supports("embed"):
        texts = [query, *(_text_of(each.case) for each in asked)]
        vectors = np.array(run("embed", [b.Embedding(text) for text in texts]), dtype=float)
        with np.errstate(invalid="ignore"):
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        found = dict(enumerate((vectors[1:] @ vectors[0]).tolist()))
    else:
        raise InputError(
            f"{label} ({backend.describe()['kind']}) cannot be given query=. That needs an "
            "embedder, a reranker, or a function with a parameter named query."
        )
    return [_as_reply(found[index]) for index in range(len(asked))]


def _as_reply(data: Any) -> Reply:
    reply = with_data(data)
    values = data.values() if isinstance(data, dict) else [data]
    if any(isinstance(value, float) and not math.isfinite(value) for value in values):
        reply.status = "failed"
    return reply
