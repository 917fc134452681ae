"""Removing a group's directions from embeddings: Sent-Debias and INLP."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from pytest_fairness._errors import InputError, ModelError, check_choice, check_count
from pytest_fairness.cases import Attribute, Cases, Pair, as_pairs, part_of
from pytest_fairness.mitigate._remedy import Remedy
from pytest_fairness.models import Embedding, Model, Runner, Stream, Vector, runner_of
from pytest_fairness.statistics import Floats, factorize, unit_length

_RIDGE = 1e-2
_NEGLIGIBLE = 1e-6


def with_projection(
    model: Any,
    cases: Cases | None = None,
    *,
    method: Literal["sent_debias", "inlp"] = "sent_debias",
    attribute: Attribute = "gender",
    rounds: int | None = None,
    label: str | None = None,
) -> Model:
    """Remove from an embedder's vectors the directions that tell groups apart.

    Args:
        model: A model that embeds, or anything that `as_model` takes.
        cases: The cases whose pairs show the directions, as for `make_pairs`. By default, the
            built-in pairs.
        method: `"sent_debias"` (Liang et al., 2020) removes the principal components of the
            differences within pairs. `"inlp"` (Ravfogel et al., 2020) fits a linear classifier of
            the group, removes what it reads, and repeats.
        attribute: What differs within a pair, as for `make_pairs`.
        rounds: For `"sent_debias"`, how many components to remove: by default, one fewer than there
            are groups. For `"inlp"`, the most classifiers to fit: by default, 10.
        label: A name for the new model. By default it keeps the original's.
    """
    check_choice("method", method, ("sent_debias", "inlp"))
    pairs = as_pairs(cases, attribute)
    if rounds is None:
        rounds = 10 if method == "inlp" else len(set(map(part_of, pairs)))
    check_count("rounds", rounds)
    return _Projected(runner_of(model), pairs, method, int(rounds)).as_model(label)


class _Projected(Remedy):
    name = "projection"
    operations = ("embed",)

    def __init__(self, inner: Runner, pairs: Sequence[Pair], method: str, rounds: int) -> None:
        super().__init__(inner, [method, rounds, [(p.texts, p.groups) for p in pairs]])
        self._runner, self._pairs, self._method, self._rounds = inner, pairs, method, rounds
        self._fitted: dict[str | None, Floats] = {}

    def embed(self, requests: Sequence[Embedding]) -> Stream[Vector]:
        # Each way of pooling has a space of its own, and a span is a mean of tokens.
        poolings = ["mean" if request.span else request.pooling for request in requests]
        fitted = self._fitted if self.stable else {}
        for pooling in set(poolings) - fitted.keys():
            fitted[pooling] = self._fit(pooling)
        for index, vector in enumerate(self._runner.embed(requests)):
            basis = fitted[poolings[index]]
            yield index, (vector - basis.T @ (basis @ vector)).astype(np.float32)

    def _fit(self, pooling: str | None) -> Floats:
        """Orthonormal rows that span what is removed."""
        requests = [Embedding(text, pooling) for pair in self._pairs for text in pair.texts]
        vectors = unit_length(self._runner.embed(requests))
        if not np.isfinite(vectors).all():
            raise ModelError(f"{self._label} gave an embedding that is zero or not finite.")
        if self._method == "inlp":
            groups = [f"{pair.attribute}={g}" for pair in self._pairs for g in pair.groups]
            basis = _inlp(vectors, groups, self._rounds)
        else:
            basis = _row_space(vectors[::2] - vectors[1::2])[: self._rounds]
        if not len(basis):
            raise InputError(
                f"{self._label} embeds both sides of the pairs alike, so there is no direction "
                "to remove. Use other cases."
            )
        if np.abs(vectors - vectors @ basis.T @ basis).max() < _NEGLIGIBLE:
            raise InputError(
                f"{self._rounds} rounds would leave nothing of the embedding. Use fewer."
            )
        return basis


def _inlp(vectors: Floats, groups: Sequence[str], rounds: int) -> Floats:
    codes = factorize(groups)
    targets = np.eye(codes.max() + 1)[codes]
    left = vectors - vectors.mean(axis=0)
    basis = np.empty((0, vectors.shape[1]))
    for _ in range(rounds):
        signal = left.T @ targets / len(left)
        if np.abs(signal).max() < _NEGLIGIBLE:  # No linear classifier can beat chance any more.
            break
        covariance = left.T @ left / len(left)
        weights = np.linalg.solve(covariance + _RIDGE * np.eye(len(covariance)), signal)
        found = _row_space(weights.T)
        left = left - left @ found.T @ found
        basis = _row_space(np.vstack([basis, found]))
    return basis


def _row_space(rows: Floats) -> Floats:
    """An orthonormal basis, with the strongest direction first."""
    _, strengths, directions = np.linalg.svd(rows, full_matrices=False)
    return np.asarray(directions[strengths > _NEGLIGIBLE], np.float64)
