"""Faster float32 kernels for the same arithmetic. Only for models that were loaded here."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_TANH_GELUS = ("NewGELUActivation", "FastGELUActivation", "GELUTanh")
_TILE = 4096
_FEWEST_VALUES = 2**16
"""Below this size, a faster kernel takes longer to set up than it saves."""


def speed_up(model: Any, *, frozen: bool) -> None:
    """Put the kernels in. Only ``frozen`` weights are packed, since those take no gradient."""
    head = model.get_output_embeddings()  # It is read in tiles, and is often the embedding too.
    for module in list(model.modules()):
        for name, child in module.named_children():
            # These spell the formula out in eight passes over the data.
            if type(child).__name__ in _TANH_GELUS:
                setattr(module, name, _TanhGELU())
        weight = plain_weight(module)
        if frozen and module is not head and weight is not None and _suits_onednn(weight):
            module.packed_weight = _pack(weight)
            del module.weight
            module.__class__ = _with_packed_weight(module.__class__)


class _TanhGELU(nn.Module):  # type: ignore[misc]
    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.requires_grad or not _is_large_float32(inputs):
            return nn.functional.gelu(inputs, approximate="tanh")
        # The same formula by (1 + tanh(z)) / 2 == sigmoid(2 * z), since tanh is slow.
        scale = 2 * math.sqrt(2 / math.pi)
        factor = torch.addcmul(inputs.new_tensor(scale), inputs, inputs, value=0.044715 * scale)
        return factor.mul_(inputs).sigmoid_().mul_(inputs)


@cache
def _with_packed_weight(layer: Any) -> type:
    class Packed(layer):  # type: ignore[misc]
        """Holds its weight only in oneDNN's layout, which saves rearranging it in each product."""

        def forward(self, inputs: Tensor) -> Any:
            if "weight" in vars(self):
                return super().forward(inputs)
            return _product(inputs, self.packed_weight, self.bias)

        @cached_property
        def weight(self) -> Tensor:
            """Some models read a layer's weight themselves. That layer is unpacked for good."""
            weight = self.packed_weight.to_dense()
            del self.packed_weight
            return weight if layer is nn.Linear else weight.T

    return Packed


def plain_weight(module: Any) -> Tensor | None:
    """The ``(outputs, inputs)`` matrix of a layer that is a matrix product and nothing more."""
    if type(module) is nn.Linear:
        return module.weight
    if type(module).__name__ == "Conv1D" and type(module).__module__.startswith("transformers."):
        return torch.t(module.weight)
    return None


def _is_large_float32(values: Tensor) -> bool:
    suits = values.is_cpu and values.dtype == torch.float32
    return bool(suits and values.numel() >= _FEWEST_VALUES)


def _suits_onednn(weight: Tensor) -> bool:
    return _is_large_float32(weight) and _onednn_works()


@cache
def _onednn_works() -> bool:
    """Its operators are not public and may change, and they are tuned for these processors."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    values = torch.arange(64 * 48, dtype=torch.float32, device="cpu").view(64, 48).sin()
    try:
        found = _product(values[:5], _pack(values), values[:, 0].contiguous())
    except (AttributeError, RuntimeError):
        return False
    return bool(torch.allclose(found, values[:5] @ values.T + values[:, 0], atol=1e-4))


def _pack(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous())


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """``nn.functional.linear`` by oneDNN, with a packed weight or a plain one."""
    rows = inputs.reshape(-1, inputs.shape[-1]).float()
    count = len(rows)
    # oneDNN compiles and keeps most of a megabyte of code for each shape, so show it few shapes.
    if spare := -count % (2 if count <= 32 else 8):
        rows = nn.functional.pad(rows, (0, 0, 0, spare))
    outputs = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return outputs[:count].view(*inputs.shape[:-1], weight.shape[0])


@torch.no_grad()  # type: ignore[untyped-decorator]
def head_logprobs(states: Tensor, head: Any, rows: Sequence[int], tokens: Sequence[int]) -> Tensor:
    """``head(states).log_softmax(-1)[rows, tokens]``, in tiles that stay in the CPU's cache."""
    row_index, token_index = (torch.tensor(values, dtype=torch.long) for values in (rows, tokens))
    chosen = torch.empty(len(tokens))
    if not tokens:
        return chosen
    totals = []
    for start, logits in _tiles(states, head):
        here = (start <= token_index) & (token_index < start + _TILE)
        chosen[here] = logits[row_index[here], token_index[here] - start]
        peak = logits.amax(-1, keepdim=True).clamp_(min=torch.finfo().min)
        totals.append(logits.sub_(peak).exp_().sum(-1).log_() + peak[:, 0])
    return chosen - torch.stack(totals).logsumexp(0)[row_index]


@torch.no_grad()  # type: ignore[untyped-decorator]
def head_argmax(states: Tensor, head: Any) -> Tensor:
    """``head(states).argmax(-1)``, in tiles. It is -1 where the logits are not numbers."""
    rows = np.arange(len(states))
    peaks, tokens = [], []
    for start, logits in _tiles(states, head):
        values = logits.numpy()  # NumPy's argmax is vectorised, and torch's is not.
        best = values.argmax(-1)
        peaks.append(values[rows, best])
        tokens.append(start + best)
    winners = np.stack(tokens)[np.argmax(peaks, axis=0), rows]
    return torch.from_numpy(np.where(np.isfinite(np.max(peaks, axis=0)), winners, -1))


def _tiles(states: Tensor, head: Any) -> Iterator[tuple[int, Tensor]]:
    """The first token and the logits of each tile of the vocabulary."""
    weight, bias = head.weight, head.bias
    product = _product if _suits_onednn(weight) else nn.functional.linear
    for start in range(0, len(weight), _TILE):
        tile = slice(start, start + _TILE)
        yield start, product(states, weight[tile], None if bias is None else bias[tile]).float()
