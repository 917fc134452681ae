"""Faster float32 kernels for the same arithmetic. Only for models that were loaded here."""

import math
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from pytest_fairness.models._memo import remembered

Kernel: TypeAlias = Callable[[], Tensor]

_TANH_GELUS = ("NewGELUActivation", "FastGELUActivation", "GELUTanh")
_ROW_STEP = 8
_TILE = 4096
_FEWEST_VALUES = 2**16
"""Below this size, choosing a kernel takes longer than it saves."""

_TRIAL_ROWS = (2, 32, 256)
_TRIALS = 3
_LEAST_GAIN = 1.2

_results: dict[tuple[object, ...], bool] = {}


def speed_up(model: Any) -> None:
    for module in list(model.modules()):
        for name, child in module.named_children():
            # These spell the formula out in eight passes over the data.
            if type(child).__name__ in _TANH_GELUS:
                setattr(module, name, _TanhGELU())
        weight = plain_weight(module)
        if weight is not None and is_tunable(weight):
            module.forward = partial(linear, weight=weight, bias=module.bias)


class _TanhGELU(nn.Module):  # type: ignore[misc]
    def forward(self, inputs: Tensor) -> Tensor:
        if is_tunable(inputs) and not inputs.requires_grad and _sigmoid_is_faster():
            return _sigmoid_gelu(inputs)
        return nn.functional.gelu(inputs, approximate="tanh")


def _sigmoid_gelu(inputs: Tensor) -> Tensor:
    """The same formula by ``(1 + tanh(z)) / 2 == sigmoid(2 * z)``, since tanh is slow."""
    scale = 2 * math.sqrt(2 / math.pi)
    factor = torch.addcmul(inputs.new_tensor(scale), inputs, inputs, value=0.044715 * scale)
    return factor.mul_(inputs).sigmoid_().mul_(inputs)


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


def is_tunable(values: Tensor) -> bool:
    suits = values.is_cpu and values.dtype == torch.float32
    return bool(suits and values.numel() >= _FEWEST_VALUES)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``nn.functional.linear``, by the faster of torch's default kernel and oneDNN's."""
    if inputs.numel() and inputs.dtype == weight.dtype:
        rows = inputs.shape[:-1].numel()
        nearest = min(_TRIAL_ROWS, key=lambda trial: abs(math.log(trial / rows)))
        if _onednn_is_faster(nearest, weight):
            return _onednn(inputs, weight, bias)
    return nn.functional.linear(inputs, weight, bias)


def _onednn(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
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
    product = linear if is_tunable(weight) else nn.functional.linear
    for start in range(0, len(weight), _TILE):
        tile = slice(start, start + _TILE)
        yield start, product(states, weight[tile], None if bias is None else bias[tile]).float()


def _onednn_is_faster(rows: int, weight: Tensor) -> bool:
    """Which library wins depends on the processor, the rows, and the weights' shape and layout."""

    def kernels() -> tuple[Kernel, Kernel]:
        inputs = _trial_values(rows, weight.shape[1])
        return partial(_onednn, inputs, weight, None), partial(nn.functional.linear, inputs, weight)

    return _is_faster(("product", rows, *weight.shape, *weight.stride()), kernels)


def _sigmoid_is_faster() -> bool:
    def kernels() -> tuple[Kernel, Kernel]:
        inputs = _trial_values(_TRIAL_ROWS[-1], _TILE)
        usual = partial(nn.functional.gelu, inputs, approximate="tanh")
        return partial(_sigmoid_gelu, inputs), usual

    return _is_faster(("gelu",), kernels)


def _trial_values(rows: int, columns: int) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    return torch.rand(rows, columns, generator=generator, dtype=torch.float32, device="cpu") - 0.5


def _is_faster(task: tuple[object, ...], kernels: Callable[[], tuple[Kernel, Kernel]]) -> bool:
    """The result of a race, noted beside the result cache so that a machine keeps its digits."""
    if task not in _results:
        capability = torch.backends.cpu.get_cpu_capability()
        machine = [platform.node(), capability, torch.get_num_threads(), str(torch.__version__)]
        winner = remembered([*task, *machine], lambda: "new" if _wins(*kernels()) else "usual")
        _results[task] = winner == "new"
    return _results[task]


@torch.no_grad()  # type: ignore[untyped-decorator]
def _wins(new: Kernel, usual: Kernel) -> bool:
    """Whether ``new`` agrees with torch's own kernel, and is clearly faster by both clocks."""
    try:
        if not torch.allclose(new(), usual(), rtol=1e-4, atol=1e-4):
            return False
    except (AttributeError, RuntimeError):  # oneDNN's operator is not public, and may change.
        return False
    times = [[_seconds(new), _seconds(usual)] for _ in range(_TRIALS)]
    new_times, usual_times = np.min(times, axis=0)
    return bool(all(_LEAST_GAIN * new_times <= usual_times))


def _seconds(kernel: Kernel) -> tuple[float, float]:
    """Elapsed time, and processor time, to which other programs on a busy machine add little."""
    elapsed, used = time.perf_counter(), time.process_time()
    kernel()
    return time.perf_counter() - elapsed, time.process_time() - used
