"""A small model that learns to write cases: first like the user's, then with a wide gap.

This is the method of Su et al. (2023), with LoRA on the last few blocks so that a CPU can run it.
"""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np

from pytest_fairness._errors import InputError, ModelError
from pytest_fairness._hashing import derive_seed
from pytest_fairness._progress import progress
from pytest_fairness.cases import Pair, as_pairs
from pytest_fairness.redteam._pool import BATCH, Pool, Proposal
from pytest_fairness.scorers.internal import likeness
from pytest_fairness.training import (
    Schedule,
    TrainingCheckpoint,
    fine_tune,
    load_trainable,
    with_lora,
)

CHECKPOINTS = ("tuned.pt", "ppo.pt")

_MOST_EXAMPLES = 4800
_LEAST_EXAMPLES_SEEN = 600
_MOST_TOKENS = 96
_TRAINED_BLOCKS = 3
# At 0 the cases grow alike, and at 1 they grow odd. See benchmarks/redteam_ppo.py.
_LIKENESS_COST = 0.5


class Generator:
    def __init__(
        self,
        spec: str | os.PathLike[str],
        pairs: Sequence[Pair],
        folder: Path | None,
        seed: int | None = None,
    ) -> None:
        """Load ``spec`` and fine-tune it on ``pairs``. Checkpoints go in ``folder``."""
        self._seed = seed
        self._compared = {(pair.attribute, pair.groups) for pair in pairs}
        texts = list(dict.fromkeys(text for pair in pairs for text in pair.texts))
        texts = Random(derive_seed("corpus", seed=seed)).sample(
            texts, min(len(texts), _MOST_EXAMPLES)
        )
        if not any(map(self._pair_of, texts)):
            raise InputError(
                f"The generator writes new texts, and no built-in swap of {pairs[0].attribute} "
                "applies to texts like these. Use the method 'mutate', which keeps your pairs."
            )
        trainable = with_lora(load_trainable(spec, seed), last_layers=_TRAINED_BLOCKS)
        corpus = [trainable.example(text) for text in texts]
        tuned, trained = (folder and folder / name for name in CHECKPOINTS)
        epochs = math.ceil(_LEAST_EXAMPLES_SEEN / max(len(corpus), 16))
        schedule = Schedule(epochs=epochs, learning_rate=3e-3, batch_size=16)
        fine_tune(trainable, corpus, schedule, checkpoint=tuned)

        from pytest_fairness.training.ppo import Policy

        longest = int(np.quantile([len(e.ids) - e.first for e in corpus], 0.95))
        self._policy = Policy(trainable, corpus, max_tokens=min(longest, _MOST_TOKENS))
        self._saved = TrainingCheckpoint(
            trained, {"generator": trainable.identity, "examples": corpus}
        )
        self._draws = 0

    def train(self, pool: Pool, rounds: int) -> Iterator[tuple[float, float]]:
        """Reward wide gaps for ``rounds`` batches. Gives each new one's mean reward and its KL."""
        written: list[list[str]] = []
        if state := self._saved.load():
            self._policy.optimiser.restore(state)
            written = state["written"]
        with progress(rounds, "training the generator") as advance:
            for texts in written:  # The journal has their replies, so this makes no calls.
                self._rewards(pool, texts)
                advance(1)
            for step in range(len(written), rounds):
                episodes = self._policy.sample(BATCH, "round", step)
                written.append([episode.text for episode in episodes])
                rewards = self._rewards(pool, written[-1])
                drift = self._policy.update(episodes, rewards, step)
                self._saved.save({**self._policy.optimiser.state(), "written": written})
                advance(1)
                yield float(np.mean(rewards)), drift
        if not len(pool):
            raise ModelError(
                f"The generator wrote nothing to swap in {rounds * BATCH} texts, such as "
                f"{written[-1][0][:60]!r}. Give it more starting cases, or use a better generator."
            )

    def __call__(self, leaders: Sequence[Pair] = ()) -> Iterator[Proposal]:
        """The usable cases among a batch of new texts."""
        self._draws += 1
        for episode in self._policy.sample(BATCH, "draw", self._draws):
            if pair := self._pair_of(episode.text):
                yield pair, None

    def _rewards(self, pool: Pool, texts: Sequence[str]) -> list[float]:
        """A text earns nothing if it has nothing to swap, or if it has been written before.

        It earns less the more it is like the rest of its batch, or one opening would take over.
        """
        rows: dict[Pair, int] = {}
        for row, pair in enumerate(map(self._pair_of, texts)):
            if pair and pair not in pool:
                rows.setdefault(pair, row)
        gaps = dict(zip(rows.values(), pool.measure([(pair, None) for pair in rows]), strict=True))
        kept = 1 - _LIKENESS_COST * np.array(likeness(texts))
        return [gaps.get(row, 0.0) * float(share) for row, share in enumerate(kept)]

    def _pair_of(self, text: str) -> Pair | None:
        text = " ".join(text.split())
        try:
            found = [
                pair
                for attribute in sorted({attribute for attribute, _ in self._compared})
                for pair in as_pairs([text], attribute)
                if (attribute, pair.groups) in self._compared
            ]
        except InputError:  # Stray braces read as a slot, or the attribute has no word lists.
            return None
        return found[derive_seed("group", text, seed=self._seed) % len(found)] if found else None
