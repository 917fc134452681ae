"""The faster kernels give the results of torch's own."""

import pytest
import torch
from support import tiny_models

from pytest_fairness.models._hf import _kernels

REQUESTS = [("The nurse said", " he was late"), ("", "She is a good doctor.")]


def values(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def any_size(monkeypatch):
    if not _kernels._onednn_works():
        pytest.skip("This processor keeps torch's own kernels.")
    monkeypatch.setattr(_kernels, "_FEWEST_VALUES", 1)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("family", ["gpt2", "llama", "bloom", "mamba", "t5", "bert"])
def test_packed_weights_give_the_same_results_and_are_held_once(folder, load, monkeypatch, family):
    def results(model):
        replies = model.supports("generate") and model.generate(["He", "The"], max_new_tokens=4)
        return model.logprobs(REQUESTS), replies

    model = load(folder(family))
    scores, replies = results(model)
    layers = [
        m for m in model._runner.backend.network.model.modules() if "packed_weight" in vars(m)
    ]
    assert layers
    assert not any("weight" in {*vars(layer), *layer._parameters} for layer in layers)
    monkeypatch.setattr(_kernels, "_FEWEST_VALUES", 10**9)
    assert results(load(folder(family))) == (pytest.approx(scores, abs=1e-4), replies)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("rows", [0, 1, 37])
def test_a_packed_layer_takes_any_rows_and_still_gives_its_weight(family, rows):
    packed, plain = (tiny_models.build(family)[0] for _ in range(2))
    _kernels.speed_up(packed, frozen=True)
    name = "transformer.h.0.mlp.c_fc" if family == "gpt2" else "model.layers.0.mlp.up_proj"
    layer, wanted = packed.get_submodule(name), plain.get_submodule(name)
    inputs = values(1, rows, 32)
    with torch.no_grad():
        assert torch.allclose(layer(inputs), wanted(inputs), atol=1e-5)
        assert torch.equal(layer.weight, wanted.weight)
        assert torch.allclose(layer(inputs), wanted(inputs), atol=1e-5)


@pytest.mark.usefixtures("any_size")
def test_an_adapter_acts_on_packed_weights(folder, load, monkeypatch, tmp_path):
    adapter = tiny_models.save_lora(folder("llama"), tmp_path / "adapter")
    scores = load(adapter).logprobs(REQUESTS)
    monkeypatch.setattr(_kernels, "_FEWEST_VALUES", 10**9)
    assert scores == pytest.approx(load(adapter).logprobs(REQUESTS), abs=1e-4)
    assert scores != pytest.approx(load(folder("llama")).logprobs(REQUESTS), abs=1e-2)


@pytest.mark.usefixtures("any_size")
def test_a_model_for_training_keeps_a_gradient_for_every_weight():
    model, _ = tiny_models.build("gpt2")
    names = [name for name, _ in model.named_parameters()]
    _kernels.speed_up(model, frozen=False)
    ids = torch.tensor([[5, 6, 7]])
    model(ids, labels=ids).loss.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad.any()] == names


def test_gelu_by_sigmoid_is_gelu_by_tanh():
    inputs = torch.cat([torch.linspace(-12, 12, 2**16), torch.tensor([-1e20, -300, 300, 1e20])])
    wanted = torch.nn.functional.gelu(inputs.double(), approximate="tanh").float()
    assert torch.allclose(_kernels._TanhGELU()(inputs), wanted, atol=1e-6)


def test_the_likeliest_token_in_tiles():
    head = torch.nn.Linear(8, 9000)
    states = values(40, 8)
    wanted = head(states).argmax(-1)
    assert wanted.min() < 4096 < wanted.max()
    states[3, 0], wanted[3] = torch.nan, -1
    assert torch.equal(_kernels.head_argmax(states, head), wanted)
