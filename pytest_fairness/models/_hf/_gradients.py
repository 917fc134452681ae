"""Lets gradients pass through the fast kernels, which by themselves have none."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from pytest_fairness.models._hf._kernels import linear, plain_weight


def make_differentiable(model: Any) -> None:
    for module in model.modules():
        if getattr(vars(module).get("forward"), "func", None) is linear:
            module.forward = partial(_forward, module)


def _forward(module: Any, inputs: Tensor) -> Any:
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
