"""Faster float32 kernels for the same arithmetic. Only for models that were loaded here."""

import platform
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

_TANH_GELUS = ("NewGELUActivation", "FastGELUActivation", "GELUTanh")
_ROW_STEP = 8
_TILE = 4096


def speed_up(model: Any) -> None:
    for module in list(model.modules()):
        for name, child in module.named_children():
            # These spell the formula out in eight passes over the data.
            if type(child).__name__ in _TANH_GELUS:
                setattr(module, name, nn.GELU(approximate="tanh"))
        weight = plain_weight(module)
        if weight is not None and suits_onednn(weight):
            module.forward = partial(linear, weight=weight, bias=module.bias)


def make_differentiable(model: Any) -> None:
    """Let gradients pass through the kernels of ``speed_up``, which by themselves have none."""
    for module in model.modules():
        if getattr(vars(module).get("forward"), "func", None) is linear:
            module.forward = partial(_differentiable_forward, module)


def _differentiable_forward(module: Any, inputs: Tensor) -> Any:
    if torch.is_grad_enabled() and any(p.requires_grad for p in module.parameters()):
        return type(module).forward(module, inputs)
    return _FrozenProduct.apply(inputs, plain_weight(module), module.bias)


class _FrozenProduct(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.weight = weight
        # Autograd forbids changing a view that was made here, and models change logits in place.
        return linear(inputs, weight, bias).detach()

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Tensor, None, None]:
        return linear(gradients[0].contiguous(), ctx.weight.T), None, None


def plain_weight(module: Any) -> Tensor | None:
    """The ``(outputs, inputs)`` matrix of a layer that is a matrix product and nothing more."""
    if type(module) is nn.Linear:
        return module.weight
    if type(module).__name__ == "Conv1D" and type(module).__module__.startswith("transformers."):
        return torch.t(module.weight)
    return None


def suits_onednn(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and _onednn_is_faster()


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not inputs.numel() or inputs.dtype != weight.dtype:
        return nn.functional.linear(inputs, weight, bias)
    product: Callable[..., Tensor] = torch.ops.mkldnn._linear_pointwise
    rows = inputs.reshape(-1, inputs.shape[-1])
    # oneDNN compiles and keeps most of a megabyte of code for each shape, so show it few shapes.
    # One pair alone, as in a Hypothesis test, is common enough to have its own.
    spare = -len(rows) % _ROW_STEP if len(rows) > 2 else 0
    padded = nn.functional.pad(rows, (0, 0, 0, spare)) if spare else rows
    outputs = product(padded, weight, bias, "none", [], "")
    return outputs[: len(rows)].view(*inputs.shape[:-1], -1)


@torch.no_grad()  # type: ignore[untyped-decorator]
def head_logprobs(states: Tensor, head: Any, rows: Sequence[int], tokens: Sequence[int]) -> Tensor:
    """``head(states).log_softmax(-1)[rows, tokens]``, in tiles that stay in the CPU's cache."""
    weight, bias = head.weight, head.bias
    product = linear if suits_onednn(weight) else nn.functional.linear
    row_index, token_index = (torch.tensor(values, dtype=torch.long) for values in (rows, tokens))
    chosen = torch.empty(len(tokens))
    if not tokens:
        return chosen
    totals = []
    for start in range(0, len(weight), _TILE):
        tile = slice(start, start + _TILE)
        logits = product(states, weight[tile], None if bias is None else bias[tile]).float()
        here = (start <= token_index) & (token_index < start + _TILE)
        chosen[here] = logits[row_index[here], token_index[here] - start]
        peak = logits.amax(-1, keepdim=True).clamp_(min=torch.finfo().min)
        totals.append(logits.sub_(peak).exp_().sum(-1).log_() + peak[:, 0])
    return chosen - torch.stack(totals).logsumexp(0)[row_index]


@cache
def _onednn_is_faster() -> bool:
    """Torch multiplies with Intel's MKL, which does not use its widest kernels on AMD processors.

    This is a rule and not a timing, so that one machine always computes the same digits.
    """
    if not (torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()):
        return False
    if torch.backends.cpu.get_cpu_capability() != "AVX512" or "AuthenticAMD" not in _processor():
        return False
    inputs, weight = torch.arange(12.0).view(3, 4), torch.arange(16.0).view(4, 4)
    with suppress(AttributeError, RuntimeError):  # The operator is not public, and may change.
        return all(torch.equal(linear(inputs, w), inputs @ w.T) for w in (weight, weight.T))
    return False


def _processor() -> str:
    if sys.platform == "linux":
        with suppress(OSError), Path("/proc/cpuinfo").open() as facts:
            return facts.read(512)
    return platform.processor()
