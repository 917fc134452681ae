"""One vector for a text, or for some of its characters, from a model's last layer."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from pytest_fairness._errors import InputError, ModelError, check_choice
from pytest_fairness.models._backend import Embedding, Stream, Vector
from pytest_fairness.models._hf._batches import batches, grouped, ignores_padding
from pytest_fairness.models._hf._head import logits_at
from pytest_fairness.models._hf._masked import overlapping
from pytest_fairness.models._hf._network import Inputs, Network
from pytest_fairness.models._hf._plan import POOLINGS

_POOLS: dict[str, Callable[[Tensor], Tensor]] = {
    "mean": lambda states: states.mean(0),
    "cls": lambda states: states[0],
    "last": lambda states: states[-1],
    "max": lambda states: states.amax(0),
}
_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "Sigmoid")
_DENSE_SETTINGS = {"in_features", "out_features", "bias", "activation_function", "use_residual"}
# What a dense layer's other settings name when it reads and writes the pooled vector.
_POOLED = "sentence_embedding"


def embed(net: Network, requests: Sequence[Embedding]) -> Stream[Vector]:
    for pooling in {request.pooling for request in requests}:
        check_choice("pooling", pooling, (*POOLINGS, None))
    sharing = grouped(request.text for request in requests)
    texts = list(sharing)
    tokens = net.text.tokens(texts)
    for row in tokens:
        net.check_fits(row.ids)
    stages = [_dense(folder) if folder else _unit_length for folder in net.pooling.stages]
    for batch in batches(net, [len(row.ids) for row in tokens], pad=ignores_padding(net)):
        layer = _last_layer(net, net.padded([tokens[at].ids for at in batch])).float().cpu()
        for at, states in zip(batch, layer, strict=True):
            for index in sharing[texts[at]]:
                text, pooling, span = requests[index]
                positions = overlapping(tokens[at], *span) if span else range(len(tokens[at].ids))
                if not positions:
                    raise InputError(f"The characters {span} of {text!r} hold no token.")
                mode = "mean" if span else pooling or net.pooling.mode
                vector = _POOLS[mode](states[list(positions)])
                for stage in () if span or pooling else stages:
                    vector = stage(vector)
                yield index, vector.numpy().copy()


def _last_layer(net: Network, inputs: Inputs) -> Tensor:
    if net.kind == "embedder":
        states = net.run(inputs, net.encoder)[0]
    else:
        _, output = logits_at(net, inputs | {"output_hidden_states": True}, [])
        states = output.hidden_states[-1]
    width: int = inputs["input_ids"].shape[1]
    return torch.as_tensor(states)[:, -width:]  # Past any virtual tokens of an adapter.


def _unit_length(vector: Tensor) -> Tensor:
    return torch.nn.functional.normalize(vector, dim=0)


def _dense(folder: Path) -> Callable[[Tensor], Tensor]:
    from safetensors.torch import load_file

    try:
        config = json.loads((folder / "config.json").read_bytes())
        if (folder / "model.safetensors").exists():
            saved = load_file(folder / "model.safetensors")
        else:
            saved = torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
        weights = {key: tensor.float() for key, tensor in saved.items()}
        weight, bias = weights.pop("linear.weight"), weights.pop("linear.bias", 0)
        name = config["activation_function"].rpartition(".")[2]
        check_choice("activation_function", name, _ACTIVATIONS)
        residual = None
        if config.get("use_residual"):
            square = weight.shape[0] == weight.shape[1]
            residual = torch.eye(len(weight)) if square else weights.pop("residual.weight")
        unknown = [key for key in config.keys() - _DENSE_SETTINGS if config[key] != _POOLED]
        if unknown or weights:
            raise ValueError(f"{', '.join(sorted([*unknown, *weights]))} is not supported.")
    except (KeyError, OSError, ValueError) as error:
        raise ModelError(f"Cannot load the embedder's {folder.name} stage: {error}") from None
    activation: Callable[[Tensor], Tensor] = getattr(torch.nn, name)()

    def apply(vector: Tensor) -> Tensor:
        output = activation(weight @ vector + bias)
        return output if residual is None else output + residual @ vector

    return apply
