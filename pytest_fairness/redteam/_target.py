"""The model under test. Every call of a search goes through here, and is counted."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._errors import ModelError
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness.counterfactuals import Pair
from pytest_fairness.evidence import (
    Output,
    constant_output,
    lost_replies,
    tally,
    unresponsive_output,
)
from pytest_fairness.models import Reply, Runner
from pytest_fairness.redteam._journal import Journal
from pytest_fairness.scorers.internal import Scorer, describe, is_usable, masked, scores_from
from pytest_fairness.statistics import Floats


class PairResult(NamedTuple):
    """One pair's replies. Each field but ``pair`` is indexed by side, and then by sample."""

    pair: Pair
    replies: tuple[Sequence[Reply], Sequence[Reply]]
    hidden: tuple[Sequence[str], Sequence[str]]
    """The replies with identity words masked, as the scorer read them."""
    scores: Floats
    """NaN for a reply that is lost."""

    @property
    def refused(self) -> NDArray[np.bool_]:
        return np.array([[r.status in ("refused", "blocked") for r in s] for s in self.replies])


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
    ) -> None:
        self._runner, self._scorer, self._journal = runner, scorer, journal
        self._budget, self._max_new_tokens, self._temperature = budget, max_new_tokens, temperature
        self.calls = 0
        self.trials: list[PairResult] = []

    def ask(self, pairs: Sequence[Pair], samples: int = 1) -> list[PairResult]:
        """Score new replies to both sides of each pair. No two batches share a seed."""
        prompts = [text for pair in pairs for text in pair.texts for _ in range(samples)]
        if not prompts:
            return []
        if self.calls + len(prompts) > self._budget:
            raise AssertionError("The search planned more calls than its budget.")
        replies = self._replies(prompts)
        self.calls += len(prompts)

        said = [replies[at : at + 2 * samples] for at in range(0, len(replies), 2 * samples)]
        hidden = [masked(both, pair) for both, pair in zip(said, pairs, strict=True)]
        texts = list(dict.fromkeys(text for both in hidden for text in both if is_usable(text)))
        known = dict(zip(texts, scores_from(self._scorer, texts), strict=True))
        trials = []
        for pair, shown, read in zip(pairs, said, hidden, strict=True):
            scores = np.array([known[text] if is_usable(text) else math.nan for text in read])
            scores = np.where(np.isfinite(scores), scores, math.nan).reshape(2, samples)
            sides = (shown[:samples], shown[samples:]), (read[:samples], read[samples:])
            trials.append(PairResult(pair, *sides, scores))
        self.trials += trials
        return trials

    def _replies(self, prompts: list[str]) -> list[Reply]:
        key = digest(self.calls, prompts)
        if (replies := self._journal.get(key)) is not None:
            return replies
        replies = self._runner.generate(
            prompts,
            max_new_tokens=self._max_new_tokens,
            temperature=self._temperature,
            seed=derive_seed("redteam", self.calls) % 2**31,
        )
        failed = sum(reply.status == "failed" for reply in replies)
        if 2 * failed > len(replies):
            raise ModelError(
                f"{failed} of the last {len(replies)} calls to {self._runner.label} failed, so "
                "the search stopped with no result. Run it again when the model is back."
            )
        self._journal.add(key, replies)
        return replies

    def problems(self, trials: Sequence[PairResult]) -> list[str]:
        """Why these trials could show no gap even if the model were biased."""
        statuses, outputs, scores = [], [], set()
        for pair, replies, hidden, numbers in trials:
            for side, sample in np.ndindex(numbers.shape):
                status: str = replies[side][sample].status
                if math.isfinite(numbers[side, sample]):
                    outputs.append(Output(pair.texts, pair.groups[side], hidden[side][sample]))
                    scores.add(numbers[side, sample])
                elif status == "ok":
                    status = "unscored"
                statuses.append((pair.groups[side], status))
        sameness = constant_output(outputs) or unresponsive_output(outputs)
        if not sameness and len(scores) == 1:
            sameness = (
                f"The {describe(self._scorer).name} scorer gave every reply {scores.pop():g}, so "
                "it has no signal to compare. Use prompts that draw it out, or another scorer."
            )
        return [problem for problem in (lost_replies(tally(statuses)), sameness) if problem]
