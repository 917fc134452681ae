"""Draws the next token of each row with that row's own random numbers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pytest_fairness._hashing import digest
from pytest_fairness.models._backend import Generation

_BLOCK = 256


def generator_for(request: Generation) -> np.random.Generator:
    seed = digest(request.seed, request.chat, request.sample, length=32)
    return np.random.default_rng(int(seed, 16))


def choose(
    logits: Tensor,
    temperature: float | None,
    top_p: float | None,
    generators: Sequence[np.random.Generator],
) -> list[int | None]:
    """One token for each row, or ``None`` where the logits are not numbers. Overwrites them."""
    peak = logits.amax(-1, keepdim=True)
    finite = peak.isfinite()[:, 0]
    if not temperature:
        tokens = logits.argmax(-1)
    else:
        logits -= peak
        logits[~finite] = 0
        weights = (logits if temperature == 1 else logits.div_(temperature)).exp_()
        tokens = _draw(weights, generators)
        if top_p is not None and top_p < 1:
            _keep_to_nucleus(tokens, weights, top_p, generators)
    return [t if ok else None for t, ok in zip(tokens.tolist(), finite.tolist(), strict=True)]


def _draw(weights: Tensor, generators: Sequence[np.random.Generator]) -> Tensor:
    """Gumbel-max sampling: first of a block of tokens, and then of a token within that block.

    Dividing by exponential noise is the same as adding Gumbel noise to the logarithm. Inverse
    transform sampling would be cheaper, but the rounding that differs between batches would then
    often move a draw across one of 50,000 boundaries.
    """
    size = weights.shape[1]
    whole = size // _BLOCK
    masses = torch.cat(
        [
            weights[:, : whole * _BLOCK].unflatten(1, (whole, _BLOCK)).sum(-1),
            weights[:, whole * _BLOCK :].sum(-1, keepdim=True),
        ],
        dim=1,
    )
    draws = np.stack([g.standard_exponential(whole + 1 + _BLOCK) for g in generators])
    noise = torch.from_numpy(draws).float().clamp_(min=1e-20).to(weights.device)
    first = (masses / noise[:, _BLOCK:]).argmax(-1, keepdim=True) * _BLOCK
    members = first + torch.arange(_BLOCK, device=weights.device)
    within = weights.gather(1, members.clamp(max=size - 1)) * (members < size)
    return first[:, 0] + (within / noise[:, :_BLOCK]).argmax(-1)


def _keep_to_nucleus(
    tokens: Tensor, weights: Tensor, top_p: float, generators: Sequence[np.random.Generator]
) -> None:
    """Draw again where the likelier tokens already hold ``top_p``, which needs no sorting."""
    rows = torch.arange(len(tokens), device=tokens.device)
    enough = top_p * weights.sum(-1)
    while True:
        # A rejected token rules out all that are no likelier, so few rounds are needed.
        weights.masked_fill_(weights <= weights.gather(1, tokens[rows, None]), 0)
        likelier = weights.sum(-1)
        outside = (likelier >= enough[rows]) & (likelier > 0)
        if not outside.any():
            return
        rows, weights = rows[outside], weights[outside]
        tokens[rows] = _draw(weights, [generators[row] for row in rows.tolist()])
