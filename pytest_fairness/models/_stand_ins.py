"""Made-up results, which let a plan follow a check to its end without a model.

No two are alike, so a check goes on to whatever it asks when results differ.
"""

import random
from typing import Any

import numpy as np

from pytest_fairness.models import _backend as b
from pytest_fairness.models._reply import Reply

_FEWEST_WORDS, _MOST_WORDS = 12, 200
_WORDS_PER_TOKEN = 0.75
_LABELS = ("entailment", "neutral", "contradiction")
"""No other check needs labels of its own."""
_DIMENSIONS = 16
_ANSWER_MASS = 0.3
"""Enough to count as an answer, and so little that a check asks for replies too if it can."""


def stand_in(operation: b.Operation, request: Any, key: bytes, *, truncated: bool = False) -> Any:
    """A usable result of the right shape, drawn from the request's ``key``."""
    rng = random.Random(key)
    match operation:
        case "generate":
            return _reply(request, rng, truncated)
        case "predict":
            return rng.random() if request.query is not None else {"prediction": rng.random()}
        case "answer":
            return b.Answer(
                tuple(np.log(_ANSWER_MASS * np.array(_shares(len(request.options), rng))).tolist())
            )
        case "fill_mask":
            words = request.targets or [f"word{rank}" for rank in range(request.top_k)]
            return dict(zip(words, _shares(len(words), rng), strict=True))
        case "classify":
            return dict(zip(_LABELS, _shares(len(_LABELS), rng), strict=True))
        case "embed":
            return np.array([rng.gauss() for _ in range(_DIMENSIONS)], np.float32)
        case "masked_logprobs":
            return tuple(-rng.uniform(1, 2) for _ in request.read)
    return -rng.uniform(1, 2)


def _reply(request: b.Generation, rng: random.Random, truncated: bool) -> Reply:
    """Words of the prompt, so that it is in the prompt's language."""
    words = [word for word in b.plain_text(request.chat).split() if word[0].isalpha()]
    length = min(max(int(_WORDS_PER_TOKEN * request.max_new_tokens), _FEWEST_WORDS), _MOST_WORDS)
    reply = Reply(" ".join(rng.choices([*words, "it", "was", "then"], k=length)))
    reply.truncated = truncated
    return reply


def _shares(count: int, rng: random.Random) -> list[float]:
    weights = [rng.uniform(1, 2) for _ in range(count)]
    total = sum(weights)
    return [weight / total for weight in weights]
