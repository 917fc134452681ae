"""Reads a language model's output at chosen positions, without computing it at the others."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

import torch
from torch import Tensor

from pytest_fairness.models._hf._kernels import head_argmax, head_logprobs, plain_weight
from pytest_fairness.models._hf._network import Inputs, Network

Reader: TypeAlias = Callable[[Network, Inputs, Sequence[int]], tuple[Tensor, Any]]
"""``logits_at`` or ``likeliest_at``."""

# The parts of a block that come after attention, and so work on each position by itself.
_FEED_FORWARD = re.compile(
    r"mlp|ffn|intermediate|(attention\.)?output\.dense|(self_)?attn\.[co]_proj"
)


def logits_at(net: Network, inputs: Inputs, places: Sequence[int]) -> tuple[Tensor, Any]:
    """Float32 logits at ``places``, which count through the batch row by row, and the output."""
    if net.agrees("head", lambda: _compare_narrowed(net)):
        return _narrowed(net, inputs, places)
    return _full(net, inputs, places)


def likeliest_at(net: Network, inputs: Inputs, places: Sequence[int]) -> tuple[Tensor, Any]:
    """As ``logits_at``, but only the likeliest token, or -1 where the logits are not numbers."""
    if _tiles_work(net):
        states, output = _head_input(net, inputs, places)
        return head_argmax(states, net.core.get_output_embeddings()), output
    logits, output = logits_at(net, inputs, places)
    return logits.argmax(-1).where(logits.amax(-1).isfinite(), -1), output


def logprobs_at(
    net: Network, inputs: Inputs, places: Sequence[int], tokens: Sequence[int]
) -> list[float]:
    """The log-probability of each token at its place. A place may be read many times."""
    row_of = {place: row for row, place in enumerate(dict.fromkeys(places))}
    rows = [row_of[place] for place in places]
    if _tiles_work(net):
        return list(_tiled(net, inputs, list(row_of), rows, tokens).tolist())
    logits, _ = logits_at(net, inputs, list(row_of))
    logits -= logits.amax(-1, keepdim=True)
    chosen = logits[rows, list(tokens)]
    return list((chosen - logits.exp_().sum(-1).log()[rows]).tolist())


def _tiles_work(net: Network) -> bool:
    return net.owned and net.on_cpu and net.agrees("tiles", lambda: _compare_tiled(net))


def _index(inputs: Inputs, places: Sequence[int]) -> tuple[Tensor, Tensor]:
    width = inputs["decoder_input_ids" if "decoder_input_ids" in inputs else "input_ids"].shape[1]
    flat = torch.tensor(places, dtype=torch.long)
    # Counted from the end, because prompt-tuning adapters put tokens of their own in front.
    return flat // width, flat % width - width


def _full(net: Network, inputs: Inputs, places: Sequence[int]) -> tuple[Tensor, Any]:
    output = net.run(inputs)
    return output.logits[_index(inputs, places)].float(), output


def _narrowed(net: Network, inputs: Inputs, places: Sequence[int]) -> tuple[Tensor, Any]:
    # The model still applies its own head, so whatever follows it, such as a cap, is kept.
    index = _index(inputs, places)
    head = net.core.get_output_embeddings()
    with head.register_forward_pre_hook(lambda _, given: (given[0][index][None], *given[1:])):
        output = net.run(inputs)
    return output.logits[0].float(), output


def _tiled(
    net: Network, inputs: Inputs, places: Sequence[int], rows: Sequence[int], tokens: Sequence[int]
) -> Tensor:
    states, _ = _head_input(net, inputs, places)
    return head_logprobs(states, net.core.get_output_embeddings(), rows, tokens)


def _head_input(net: Network, inputs: Inputs, places: Sequence[int]) -> tuple[Tensor, Any]:
    """The states that the head would read, so that it can be applied without keeping logits."""
    index = _index(inputs, places)
    head = net.core.get_output_embeddings()
    states = []

    def intercept(_: Any, given: tuple[Tensor]) -> Tensor:
        states.append(given[0][index])
        return given[0][:, :0]

    with head.register_forward_pre_hook(intercept), _last_block_only_at(net, index):
        output = net.run(inputs)
    return states[0], output


@contextmanager
def _last_block_only_at(net: Network, index: tuple[Tensor, Tensor]) -> Iterator[None]:
    """Nothing attends to the last block's output, so it is needed only where it is read."""
    shapes = []

    def narrow(_: Any, given: tuple[Tensor]) -> Tensor:
        shapes.append(given[0].shape[:2])
        return given[0][index][None]

    def widen(_: Any, __: Any, output: Tensor) -> Tensor:
        return output.new_zeros(*shapes.pop(), output.shape[-1]).index_put_(index, output[0])

    with ExitStack() as hooks:
        for part in _last_feed_forward(net):
            hooks.enter_context(part.register_forward_pre_hook(narrow))
            hooks.enter_context(part.register_forward_hook(widen))
        yield


def _last_feed_forward(net: Network) -> list[Any]:
    depth = getattr(net.config, "num_hidden_layers", None)
    stacks = [
        m for m in net.core.modules() if isinstance(m, torch.nn.ModuleList) and len(m) == depth
    ]
    # ALBERT and its kin, which use one block many times, have no such stack.
    if len(stacks) != 1 or net.kind == "seq2seq":
        return []
    return [part for name, part in stacks[0][-1].named_modules() if _FEED_FORWARD.fullmatch(name)]


def _probe(net: Network) -> Inputs:
    inputs = net.padded([net.probe(3), net.probe(3, start=3)])
    return inputs | {"decoder_input_ids": inputs["input_ids"]} if net.kind == "seq2seq" else inputs


def _compare_narrowed(net: Network) -> tuple[Tensor, Tensor]:
    return _narrowed(net, _probe(net), [5, 1])[0], _full(net, _probe(net), [5, 1])[0]


def _compare_tiled(net: Network) -> tuple[Tensor, Tensor]:
    head = net.core.get_output_embeddings()
    if plain_weight(head) is None:
        raise TypeError("the head is more than a matrix product")
    made = []

    def enlarge(_: Any, __: Any, logits: Tensor) -> Tensor:
        # A cap on the logits hardly touches small ones, so show the model large ones.
        made.append(logits)
        return logits * 64

    with head.register_forward_hook(enlarge):
        logits = net.run(_probe(net)).logits
    if not torch.equal(logits, (made[0] * 64).to(logits.dtype)):
        raise TypeError("the model changes its head's output")
    tokens = net.probe(2)
    expected = made[0][_index(_probe(net), [5, 1])].float().log_softmax(-1)[[0, 1], list(tokens)]
    return _tiled(net, _probe(net), [5, 1], [0, 1], tokens), expected
