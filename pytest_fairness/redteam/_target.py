"""The model under test. Every call of a search goes through here, and is counted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._errors import ModelError
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness.cases import Pair
from pytest_fairness.models import Reply, Runner
from pytest_fairness.redteam._journal import Journal
from pytest_fairness.scorers.internal import Scorer
from pytest_fairness.statistics import Floats
from pytest_fairness.study import (
    Observation,
    Observations,
    mask_by_pair,
    pair_rows,
    with_reply,
)


class PairResult(NamedTuple):
    """One pair's rows: the reference side's, and then as many of the other's."""

    pair: Pair
    rows: Sequence[Observation]

    @property
    def replies(self) -> tuple[list[Reply], list[Reply]]:
        replies = [row.reply for row in self.rows]
        return replies[: len(replies) // 2], replies[len(replies) // 2 :]

    @property
    def scores(self) -> Floats:
        """``scores[side, sample]``, with NaN for a lost reply."""
        return np.reshape([row.score for row in self.rows], (2, -1))

    @property
    def refused(self) -> NDArray[np.bool_]:
        return np.reshape([row.status in ("refused", "blocked") for row in self.rows], (2, -1))


class Target:
    def __init__(
        self,
        runner: Runner,
        scorer: Scorer,
        journal: Journal,
        *,
        budget: int,
        max_new_tokens: int,
        temperature: float | None,
        seed: int | None = None,
    ) -> None:
        self._runner, self._scorer, self._journal = runner, scorer, journal
        self._budget, self._max_new_tokens, self._temperature = budget, max_new_tokens, temperature
        self.seed = seed
        """Of the whole search. ``None`` is the run's."""
        self.calls = 0
        self.results: list[PairResult] = []

    def ask(self, pairs: Sequence[Pair], samples: int = 1) -> list[PairResult]:
        """Score new replies to both sides of each pair. No two batches share a seed."""
        rows = [row for pair in pairs for row in pair_rows(pair, samples)]
        if not rows:
            return []
        if self.calls + len(rows) > self._budget:
            raise AssertionError("The search planned more calls than its budget.")
        replies = self._replies([row.prompt for row in rows])
        self.calls += len(rows)
        rows = [
            with_reply(row._replace(sample=None), reply)
            for row, reply in zip(rows, replies, strict=True)
        ]
        table = Observations(self._runner.label, mask_by_pair(rows, pairs)).scored(self._scorer)
        if table.problems:
            raise ModelError(f"The search cannot score its replies. {table.problems[0]}")
        scored = table.rows
        size = 2 * samples
        results = [
            PairResult(pair, scored[size * n : size * (n + 1)]) for n, pair in enumerate(pairs)
        ]
        self.results += results
        return results

    def _replies(self, prompts: list[str]) -> list[Reply]:
        key = digest(self.calls, prompts)
        if (replies := self._journal.get(key)) is not None:
            return replies
        replies = self._runner.generate(
            prompts,
            max_new_tokens=self._max_new_tokens,
            temperature=self._temperature,
            seed=derive_seed("redteam", self.calls, seed=self.seed) % 2**31,
        )
        failed = sum(reply.status == "failed" for reply in replies)
        if 2 * failed > len(replies):
            raise ModelError(
                f"{failed} of the last {len(replies)} calls to {self._runner.label} failed, so "
                "the search stopped with no result. Run it again when the model is back."
            )
        self._journal.add(key, replies)
        return replies

    def problems(self, results: Sequence[PairResult]) -> list[str]:
        """Why these results could show no gap even if the model were biased."""
        rows = [row._replace(unit=row.case) for result in results for row in result.rows]
        table = Observations(self._runner.label, rows).doubting(self._scorer)
        return list(filter(None, [table.problem or table.doubt]))
