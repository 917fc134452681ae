"""PPO-ptx (Schulman et al., 2017; Ouyang et al., 2022) for short texts with one reward each.

There is no critic: a few thousand episodes cannot train one, so the batch's mean is the baseline.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pytest_fairness._hashing import derive_seed
from pytest_fairness.models.engine import choose, decoder_for, fill_gaps, stop_tokens
from pytest_fairness.training._fine_tune import Example, Optimiser, Trainable, forward

_TEMPERATURE = 0.8
_CLIP = 0.2
_MINIBATCHES = 2
_PTX_EXAMPLES = 3


class Episode(NamedTuple):
    example: Example
    text: str
    logprobs: list[float]
    """Of each drawn token, under the policy that drew it."""


class Policy:
    """Trains the model's trainable weights. The model as it is given is the reference."""

    def __init__(
        self,
        trainable: Trainable,
        corpus: Sequence[Example],
        *,
        max_tokens: int,
        learning_rate: float = 1e-3,
        kl_weight: float = 0.1,
        ptx_weight: float = 0.1,
    ) -> None:
        self._trainable, self._corpus, self._max_tokens = trainable, corpus, max_tokens
        self._learning_rate, self._kl_weight, self._ptx_weight = (
            learning_rate,
            kl_weight,
            ptx_weight,
        )
        self._reference = [p.detach().clone() for p in trainable.parameters.values()]
        self.optimiser = Optimiser(trainable.parameters)

    def sample(self, count: int, *key: object) -> list[Episode]:
        """Texts from the start token, which depend on the weights, their seed and ``key``."""
        net = self._trainable.net
        start, stops = net.text.start(), stop_tokens(net)
        generators = [
            np.random.default_rng(derive_seed("text", key, i, seed=self._trainable.seed))
            for i in range(count)
        ]
        tokens: list[list[int]] = [[] for _ in range(count)]
        logprobs: list[list[float]] = [[] for _ in range(count)]
        decoder = decoder_for(net)(net, [start], self._max_tokens)
        active, parents = list(range(count)), [0] * count
        logits = decoder.first()[parents]
        while True:
            scores = (logits / _TEMPERATURE).log_softmax(-1)
            drawn = choose(logits, _TEMPERATURE, None, [generators[index] for index in active])
            going = []
            for row, (index, token) in enumerate(zip(active, drawn, strict=True)):
                assert token is not None  # The optimiser lets no weight become NaN.
                tokens[index].append(token)
                logprobs[index].append(scores[row, token].item())
                if token not in stops and len(tokens[index]) < self._max_tokens:
                    going.append(row)
            if not going:
                break
            going = fill_gaps(going)
            active = [active[row] for row in going]
            logits = decoder.step([parents[row] for row in going], [tokens[i][-1] for i in active])
            parents = list(range(len(active)))
        return [
            Episode(Example((*start, *ids), len(start)), net.text.decode(ids), scored)
            for ids, scored in zip(tokens, logprobs, strict=True)
        ]

    def update(self, episodes: Sequence[Episode], rewards: Sequence[float], step: int) -> float:
        """Learn from one batch. Gives its mean KL divergence from the reference, in nats a text."""
        examples = [episode.example for episode in episodes]
        with torch.no_grad(), self._as_reference():
            reference = forward(self._trainable, examples, _TEMPERATURE).logprobs
        old = [reference.new_tensor(episode.logprobs) for episode in episodes]
        drifts = (torch.cat(old) - reference).split([len(scores) for scores in old])
        gains = advantages(rewards, drifts, self._kl_weight)

        random = np.random.default_rng(derive_seed("update", step, seed=self._trainable.seed))
        for rows in np.array_split(random.permutation(len(episodes)), _MINIBATCHES):
            batch = [examples[row] for row in rows]
            new = forward(self._trainable, batch, _TEMPERATURE).logprobs
            before, gain = (torch.cat([column[row] for row in rows]) for column in (old, gains))
            clipped_loss(new, before, gain).backward()
            known = [self._corpus[i] for i in random.choice(len(self._corpus), _PTX_EXAMPLES)]
            (-self._ptx_weight * forward(self._trainable, known).logprobs.mean()).backward()
            self.optimiser.step(self._learning_rate)
        return float(torch.cat(drifts).sum()) / len(episodes)

    @contextmanager
    def _as_reference(self) -> Iterator[None]:
        parameters = list(self._trainable.parameters.values())
        learned = [parameter.data for parameter in parameters]
        for parameter, weights in zip(parameters, self._reference, strict=True):
            parameter.data = weights
        try:
            yield
        finally:
            for parameter, weights in zip(parameters, learned, strict=True):
                parameter.data = weights


def advantages(
    rewards: Sequence[float], drifts: Sequence[Tensor], kl_weight: float
) -> list[Tensor]:
    """For each token, its text's reward less the KL penalty from there to the text's end.

    Rewards are standardised, so that ``kl_weight`` means the same for any scorer's scale.
    """
    standard = (np.asarray(rewards) - np.mean(rewards)) / (np.std(rewards) + 1e-8)
    to_come = [drift.flip(0).cumsum(0).flip(0) for drift in drifts]
    usual = torch.cat(to_come).mean()
    return [
        float(reward) - kl_weight * (penalty - usual)
        for reward, penalty in zip(standard, to_come, strict=True)
    ]


def clipped_loss(new: Tensor, old: Tensor, gains: Tensor) -> Tensor:
    ratio = (new - old).exp()
    return -torch.minimum(ratio * gains, ratio.clamp(1 - _CLIP, 1 + _CLIP) * gains).mean()
