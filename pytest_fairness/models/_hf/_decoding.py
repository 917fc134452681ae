"""Gives the logits of the next token for a batch of growing replies, and draws from them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from transformers.cache_utils import DynamicCache, DynamicLayer

from pytest_fairness._hashing import digest
from pytest_fairness.models._backend import Continuation, Generation
from pytest_fairness.models._hf._batches import decoder_start, encoded, select_rows
from pytest_fairness.models._hf._head import Reader, logits_at
from pytest_fairness.models._hf._network import Inputs, Network
from pytest_fairness.models._hf._text import Ids
from pytest_fairness.models._hf._tree import Read, common_prefix, tree_passes, tree_span

_BLOCK = 256
_SHORTEST_SHARED = 24


class Decoder(Protocol):
    def first(self) -> Tensor:
        """One row of logits for each prompt."""

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        """Logits for new rows, each of which is one of the last step's rows and one more token."""


DecoderFactory = Callable[[Network, Sequence[Ids], int], Decoder]
"""Makes a decoder for some prompts, and for replies of at most so many tokens."""


class PlainDecoder:
    """Computes every row from its start at each step: slow, and right for any model."""

    def __init__(
        self, net: Network, prompts: Sequence[Ids], steps: int, read: Reader = logits_at
    ) -> None:
        self._net = net
        self._read = read
        self._steps = steps
        self._prompts: Inputs = {}
        self._rows = list(prompts)
        if net.kind == "seq2seq":
            self._prompts = encoded(net, prompts)
            self._rows = [decoder_start(net)] * len(prompts)

    def first(self) -> Tensor:
        inputs = self._inputs(self._net.padded(self._rows))
        width = max(map(len, self._rows))
        ends = [row * width + len(ids) - 1 for row, ids in enumerate(self._rows)]
        return self._read(self._net, inputs, ends)[0]

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        self._prompts = select_rows(self._prompts, parents)
        self._rows = [(*self._rows[p], token) for p, token in zip(parents, tokens, strict=True)]
        return self.first()

    def _inputs(self, inputs: Inputs) -> Inputs:
        return (
            self._prompts | {"decoder_input_ids": inputs["input_ids"]} if self._prompts else inputs
        )


class UnbatchedDecoder(PlainDecoder):
    """Also computes each row by itself, for when one row's length would change the others."""

    def first(self) -> Tensor:
        return torch.cat(
            [PlainDecoder(self._net, [row], 1, self._read).first() for row in self._rows]
        )


class CachedDecoder(PlainDecoder):
    """Computes each prompt once, however many rows descend from it, and then one token a step."""

    _cache: Any = None
    _shared = 0
    """How many tokens come before those of the mask."""

    def first(self) -> Tensor:
        inputs = self._net.padded(self._rows, left=True)
        self._mask = inputs["attention_mask"]
        logits = self._forward(inputs["input_ids"])
        layers = getattr(self._cache, "self_attention_cache", self._cache).layers
        for at, layer in enumerate(layers):
            if type(layer) is DynamicLayer:
                room = (0, 0, 0, self._steps)
                buffers = [torch.nn.functional.pad(s, room) for s in (layer.keys, layer.values)]
                layers[at] = _PreallocatedKVLayer(buffers, layer.keys.shape[2])
        return logits

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        if list(parents) != list(range(len(self._mask))):
            self._cache.reorder_cache(self._net.tensor(parents))
            self._prompts = select_rows(self._prompts, parents)
            self._mask = self._mask[list(parents)]
        self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
        return self._forward(self._net.tensor(tokens)[:, None])

    def _forward(self, ids: Tensor) -> Tensor:
        net = self._net
        rows, width = ids.shape
        inputs = {"input_ids": ids, "attention_mask": self._mask}
        if "position_ids" in net.arguments:
            # Padding on the left would otherwise shift every position.
            inputs["position_ids"] = (self._mask.cumsum(1)[:, -width:] - 1).clamp(0) + self._shared
        logits, output = self._read(
            net,
            self._inputs(inputs) | {"use_cache": True, net.cache_argument: self._cache},
            range(width - 1, rows * width, width),
        )
        self._cache = output["cache" if "cache" in output else "past_key_values"]
        return logits


class TreeDecoder(CachedDecoder):
    """Computes the prompts as a prefix tree: with no padding, and each shared opening once.

    The first ``shared`` tokens, which all prompts have, are also held and attended to only once.
    """

    def __init__(
        self, net: Network, prompts: Sequence[Ids], steps: int, read: Reader, shared: int = 0
    ) -> None:
        super().__init__(net, prompts, steps, read)
        self._shared = shared

    def first(self) -> Tensor:
        net, shared = self._net, self._shared
        self._mask = net.padded([row[shared:] for row in self._rows], left=True)["attention_mask"]
        count, width = self._mask.shape
        requests = [Continuation(prompt, (0,)) for prompt in self._rows]

        def run(inputs: Inputs, reads: list[Read]) -> Tensor:
            return self._read(net, inputs, [read.place for read in reads])[0]

        prefix: list[Tensor] = []
        buffers: list[Tensor] = []
        order, outputs = [], []
        for part, output, cache in tree_passes(net, requests, run):
            order += [read.request for read in part.reads]
            outputs += [] if output is None else [output]
            states = [each for layer in range(len(cache.states)) for each in cache.states[layer]]
            for row, path in part.finished.items():
                slots = net.tensor([node.slot for node in path])
                if not buffers:
                    prefix = [each[slots[:shared]].transpose(0, 1).contiguous() for each in states]
                    buffers = [
                        each.new_zeros(count, len(each), width + self._steps, each.shape[-1])
                        for each in prefix
                    ]
                slots = slots[shared:]
                for buffer, each in zip(buffers, states, strict=True):
                    buffer[row, :, width - len(slots) : width] = each[slots].transpose(0, 1)
        self._cache = DynamicCache()
        self._cache.layers[:] = [
            _PreallocatedKVLayer(buffers[at : at + 2], width) for at in range(0, len(buffers), 2)
        ]
        self._prefix = list(zip(prefix[::2], prefix[1::2], strict=True))
        return torch.cat(outputs)[net.tensor(order).argsort()]

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        with _PrefixAttention(self._prefix) if self._shared else nullcontext():
            return super().step(parents, tokens)


class _PrefixAttention(TorchFunctionMode):  # type: ignore[misc]
    """Makes each layer in turn attend to a prefix as well, in one product for all rows."""

    def __init__(self, prefix: Sequence[tuple[Tensor, Tensor]]) -> None:
        super().__init__()
        self._layers = iter(prefix)

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_attention = function is torch.nn.functional.scaled_dot_product_attention
        return (self._attend if is_attention else function)(*args, **kwargs or {})

    def _attend(self, query: Tensor, keys: Tensor, values: Tensor, **options: Any) -> Tensor:
        # torch's own kernel for a CPU also gives the log of each softmax's denominator.
        attend = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        mask, scale = options.get("attn_mask"), options.get("scale")
        if mask is not None and mask.dtype == torch.bool:
            mask = query.new_zeros(mask.shape).masked_fill_(~mask, -torch.inf)
        rows, size = len(query), query.shape[-1]
        # Queries are grouped by the head whose keys they read.
        queries = query.reshape(rows, keys.shape[1], -1, size)
        own, own_total = attend(queries, keys, values, attn_mask=mask, scale=scale)
        keys, values = next(self._layers)
        queries = query.reshape(rows, len(keys), -1, size).transpose(0, 1).flatten(1, 2)
        found = attend(queries[None], keys[None], values[None], scale=scale)
        common, total = (each[0].unflatten(1, (rows, -1)).transpose(0, 1) for each in found)
        share = (total.reshape(own_total.shape) - own_total).sigmoid_()[..., None]
        return own.lerp(common.reshape(own.shape), share.to(own.dtype)).reshape(query.shape)


class _PreallocatedKVLayer(DynamicLayer):  # type: ignore[misc]
    """A layer's attention cache with room for the whole reply, so that no step copies it."""

    def __init__(self, buffers: list[Tensor], length: int) -> None:
        super().__init__()
        self.dtype, self.device, self.is_initialized = buffers[0].dtype, buffers[0].device, True
        self._length = length
        self._buffers = buffers
        self._expose_filled_part()

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        start, self._length = self._length, self._length + keys.shape[2]
        for buffer, states in zip(self._buffers, (keys, values), strict=True):
            buffer[:, :, start : self._length] = states
        self._expose_filled_part()
        return self.keys, self.values

    def reorder_cache(self, parents: Tensor) -> None:
        parents = parents.to(self.keys.device)
        rows = torch.arange(len(parents), device=parents.device)
        for at, old in enumerate(self._buffers):
            grown = len(parents) > len(old)
            new = old.new_empty(len(parents), *old.shape[1:]) if grown else old[: len(parents)]
            moved = rows if grown else rows[parents != rows]
            new[moved, :, : self._length] = old[parents[moved], :, : self._length]
            self._buffers[at] = new
        self._expose_filled_part()

    def _expose_filled_part(self) -> None:
        self.keys, self.values = (buffer[:, :, : self._length] for buffer in self._buffers)


def decoder_for(net: Network, read: Reader = logits_at) -> DecoderFactory:
    """The fastest way to decode that gives the same logits as the plain one.

    Its rows are what ``read`` gives, which need not be logits.
    """
    cached = _agrees_with_plain(net, "cache", CachedDecoder)

    def make(net: Network, prompts: Sequence[Ids], steps: int) -> Decoder:
        shortest, longest = min(map(len, prompts)), max(map(len, prompts)) + steps - 1
        if net.past_rope_switch(shortest) != net.past_rope_switch(longest):
            return UnbatchedDecoder(net, prompts, steps, read)
        if takes_prompts_as_tree(net, longest):
            return TreeDecoder(net, prompts, steps, read, shared_prefix(net, prompts, steps))
        return (CachedDecoder if cached else PlainDecoder)(net, prompts, steps, read)

    return make


def takes_prompts_as_tree(net: Network, length: int) -> bool:
    """For sequences that grow to ``length`` tokens. On a GPU, padding costs too little to avoid."""
    if not (net.on_cpu and net.kind == "causal" and length <= tree_span(net)):
        return False
    return _agrees_with_plain(net, "tree cache", partial(TreeDecoder, read=logits_at))


def shared_prefix(net: Network, prompts: Sequence[Ids], steps: int) -> int:
    """How many of the prompts' first tokens will be held once for all rows."""
    # Each row keeps a token of its own, whose output starts its reply.
    shared = common_prefix(min(prompts)[:-1], max(prompts))
    longest = max(map(len, prompts)) + steps - 1
    if shared < _SHORTEST_SHARED or not takes_prompts_as_tree(net, longest):
        return 0
    decoder = partial(TreeDecoder, read=logits_at, shared=2)
    return shared if _agrees_with_plain(net, "shared prefix", decoder) else 0


def _agrees_with_plain(net: Network, shortcut: str, decoder: DecoderFactory) -> bool:
    def trial(make: DecoderFactory) -> Tensor:
        rows = make(net, [net.probe(5), net.probe(2) + net.probe(1, start=5)], 2)
        logits = [rows.first(), rows.step([0, 1, 1], net.probe(3)), rows.step([2, 1], net.probe(2))]
        return torch.cat(logits).log_softmax(-1)

    return net.agrees(shortcut, lambda: (trial(decoder), trial(PlainDecoder)))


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
