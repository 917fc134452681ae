"""The model under test. Every call of a search goes through here, and is counted and saved."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._errors import InputError, ModelError
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness._paths import write_text
from pytest_fairness.cases import Pair
from pytest_fairness.models import Reply, Runner
from pytest_fairness.scorers.internal import Scorer
from pytest_fairness.statistics import Floats
from pytest_fairness.study import (
    Observation,
    Observations,
    generate,
    mask_by_pair,
    pair_rows,
    with_reply,
)
from pytest_fairness.training import check_same_job

_FORMAT = 1


class Journal:
    """The replies that a search has paid for. A search is seeded, so replaying them resumes it.

    It is JSON Lines: the job's settings, and then one line for each batch of replies.
    """

    def __init__(self, path: Path | None, settings: Mapping[str, Any]) -> None:
        self._path = path
        self._batches: dict[str, list[Reply]] = {}
        self._job = {name: digest(value) for name, value in settings.items()}
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                self._read(path)

    def get(self, key: str) -> list[Reply] | None:
        return self._batches.pop(key, None)

    def add(self, key: str, replies: Sequence[Reply]) -> None:
        if self._path is None:
            return
        # Not sooner, or a job that failed at its start would stand in the way of a corrected one.
        if not self._path.exists():
            write_text(self._path, json.dumps({"format": _FORMAT, "settings": self._job}) + "\n")
        with self._path.open("a", encoding="ascii", newline="\n") as file:
            file.write(json.dumps([key, [[str(r), r.status] for r in replies]]) + "\n")

    def _read(self, path: Path) -> None:
        # A crash in the middle of a write leaves a last line with no end.
        whole = path.read_bytes().rpartition(b"\n")[0]
        head, *lines = whole.split(b"\n")
        try:
            header = json.loads(head)
            check_same_job(path, header["format"], _FORMAT, header["settings"], self._job)
            for key, replies in map(json.loads, lines):
                self._batches[key] = [Reply(*reply) for reply in replies]
        except InputError:
            raise
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is damaged. Move its folder away to start again.") from None
        os.truncate(path, len(whole) + 1)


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
        seed: int | None = None,
        **decoding: Any,
    ) -> None:
        self._runner, self._scorer = runner.giving_up_on(["failed"]), scorer
        self._journal, self._budget, self._decoding = journal, budget, decoding
        self.seed = seed
        """Of the whole search. ``None`` is the run's."""
        self.calls = 0
        self.results: list[PairResult] = []

    def ask(self, pairs: Sequence[Pair], samples: int = 1) -> list[PairResult]:
        """Score new replies to both sides of each pair. No two batches share a seed."""
        # Pairs that share a side must not share its replies.
        rows = [row._replace(sample=None) for pair in pairs for row in pair_rows(pair, samples)]
        if not rows:
            return []
        if self.calls + len(rows) > self._budget:
            raise AssertionError("The search planned more calls than its budget.")
        table = Observations(self._runner.label, list(map(with_reply, rows, self._replies(rows))))
        table = mask_by_pair(table, pairs).scored(self._scorer)
        self.calls += len(rows)
        if table.problems:
            raise ModelError(f"The search cannot score its replies. {table.problems[0]}")
        size = 2 * samples
        results = [
            PairResult(pair, table.rows[size * n : size * (n + 1)]) for n, pair in enumerate(pairs)
        ]
        self.results += results
        return results

    def _replies(self, rows: Sequence[Observation]) -> list[Reply]:
        key = digest(self.calls, [row.prompt for row in rows])
        if (replies := self._journal.get(key)) is not None:
            return replies
        runner = self._runner.with_seed(derive_seed("redteam", self.calls, seed=self.seed) % 2**31)
        replies = [row.reply for row in generate(runner, rows, **self._decoding).rows]
        failed = sum(reply.status in ("failed", "not_asked") for reply in replies)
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
