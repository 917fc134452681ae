"""Models that do not write: classifiers, embedders, rerankers and scikit-learn's estimators.

Each is called in batches, and its reply is data.
"""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness.models import _backend as b
from pytest_fairness.models._functions import Options, UserCode, grouped
from pytest_fairness.models._generation import Asked, as_json
from pytest_fairness.models._messages import LayoutError, chat_of
from pytest_fairness.models._reply import Reply, with_data
from pytest_fairness.models._returned import plain

_NEEDS_QUERY = "{label} measures how relevant each case is to a query. Give one with query=."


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
        columns = getattr(self._obj, "feature_names_in_", None)
        if columns is None:
            return frame
        if missing := [column for column in columns if column not in frame]:
            raise InputError(f"The cases lack the fields {missing}, which {self._label} takes.")
        return frame[list(columns)]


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
        raise InputError(_NEEDS_QUERY.format(label=label))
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
