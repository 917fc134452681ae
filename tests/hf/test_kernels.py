"""Whichever kernel wins its race, the results are those of torch's own."""

import pytest
import torch

from pytest_fairness import _context
from pytest_fairness.models import _memo
from pytest_fairness.models._hf import _kernels


def values(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("rows", [1, 5, 100])
@pytest.mark.parametrize("transposed", [False, True])
def test_the_product_on_this_machine_is_torchs(rows, transposed):
    weight = values(48, 32).T if transposed else values(32, 48)
    inputs, bias = values(1, rows, 48), values(32)
    wanted = torch.nn.functional.linear(inputs, weight, bias)
    assert torch.allclose(_kernels.linear(inputs, weight, bias), wanted, atol=1e-4)


def test_gelu_by_sigmoid_is_gelu_by_tanh():
    inputs = torch.cat([torch.linspace(-12, 12, 999), torch.tensor([-1e20, -300.0, 300.0, 1e20])])
    wanted = torch.nn.functional.gelu(inputs.double(), approximate="tanh").float()
    assert torch.allclose(_kernels._sigmoid_gelu(inputs), wanted, atol=1e-6)


def test_the_likeliest_token_in_tiles():
    head = torch.nn.Linear(8, 9000)
    states = values(40, 8)
    wanted = head(states).argmax(-1)
    assert wanted.min() < 4096 < wanted.max()
    states[3, 0], wanted[3] = torch.nan, -1
    assert torch.equal(_kernels.head_argmax(states, head), wanted)


@pytest.mark.parametrize(
    ("seconds", "result", "wins"),
    [((1, 1), 0.0, True), ((1.9, 1.9), 0.0, False), ((1, 2), 0.0, False), ((1, 1), 0.01, False)],
)
def test_a_kernel_must_be_right_and_clearly_faster(monkeypatch, tmp_path, seconds, result, wins):
    def new():
        return torch.tensor(result)

    monkeypatch.setattr(_kernels, "_seconds", lambda kernel: seconds if kernel is new else (2, 2))
    monkeypatch.setattr(_kernels, "_results", {})
    monkeypatch.setattr(_memo, "_facts", {})
    with _context.use(cache_dir=tmp_path):
        assert _kernels._is_faster(("test",), lambda: (new, lambda: torch.tensor(0.0))) is wins
        _kernels._results.clear()
        _memo._facts.clear()  # A later run reads the note, and holds no race.
        assert _kernels._is_faster(("test",), pytest.fail) is wins


def test_gradients_pass_through_a_tuned_layer():
    layer = torch.nn.Linear(256, 256).requires_grad_(False)
    _kernels.speed_up(layer)
    _kernels.make_differentiable(layer)
    assert "forward" in vars(layer)
    inputs = values(5, 256).requires_grad_()
    layer(inputs).sum().backward()
    assert torch.allclose(inputs.grad, layer.weight.sum(0).expand(5, -1), atol=1e-4)
