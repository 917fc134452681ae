"""The tuned path for causal models: each distinct prefix is computed exactly once.

The requests form a prefix tree. Its nodes are fed to the model in depth-first order, a slice at a
time, as one row without padding. Position ids give each token its depth, and a 4D mask lets it
see only its ancestors. Between slices, the attention cache keeps just the ancestors still needed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch

from pytest_fairness.models._backend import Continuation, Stream
from pytest_fairness.models._hf._head import logprobs_at
from pytest_fairness.models._hf._network import Inputs, Network
from pytest_fairness.models._hf._text import Ids

# A wider slice multiplies matrices faster, but pays for attention between unrelated tokens.
_CPU_SLICE = 256
_GPU_SLICE = 2048


@dataclass
class Span:
    """Some consecutive nodes of the tree, which follow the ``past`` ancestors in the cache."""

    past: int
    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    reads: list[tuple[int, int, int]] = field(default_factory=list)
    """``(request, place in this slice, token to score there)``."""
    kept: list[int] = field(default_factory=list)
    """The columns of the cache that the next slice descends from."""
    finished: list[int] = field(default_factory=list)


def common_prefix(first: Ids, second: Ids) -> int:
    for length, (a, b) in enumerate(zip(first, second, strict=False)):
        if a != b:
            return length
    return min(len(first), len(second))


def slices(requests: Sequence[Continuation], size: int, span: int) -> Iterator[Span]:
    """Cut the tree into slices of ``size`` nodes, and of at most ``span`` with their ancestors."""
    wholes = [request.context + request.ids for request in requests]
    order = sorted(range(len(requests)), key=wholes.__getitem__)
    # A node that is read for a later request must be read when it is computed, so first find
    # which request brings each node into the tree.
    shared = []
    reads: list[list[tuple[int, int, int]]] = [[] for _ in order]
    path: Ids = ()
    makers: list[int] = []
    for rank, index in enumerate(order):
        ids = wholes[index][:-1]
        shared.append(common_prefix(path, ids))
        if shared[-1] < len(ids):
            path, makers = ids, makers[: shared[-1]] + [rank] * (len(ids) - shared[-1])
        for depth in range(len(requests[index].context) - 1, len(ids)):
            reads[makers[depth]].append((depth, index, wholes[index][depth + 1]))

    current = Span(past=0)
    columns: list[int] = []
    for rank, index in enumerate(order):
        ids = wholes[index][:-1]
        due = sorted(reads[rank], reverse=True)
        for depth in range(shared[rank], len(ids)):
            del columns[depth:]
            if len(current.tokens) >= min(size, span - current.past):
                current.kept = columns
                yield current
                current, columns = Span(past=depth), list(range(depth))
            place = len(current.tokens)
            columns.append(current.past + place)
            current.tokens.append(ids[depth])
            current.depths.append(depth)
            while due and due[-1][0] == depth:
                _, reader, token = due.pop()
                current.reads.append((reader, place, token))
        current.finished.append(index)
    if current.tokens:
        yield current


def ancestor_mask(part: Span, device: torch.device | None = None) -> torch.Tensor:
    """For each node of the slice, which columns are itself or its ancestors."""
    depths = torch.tensor([*range(part.past), *part.depths], device=device)
    columns = torch.arange(len(depths), device=device)
    later = columns[part.past :, None] - columns
    # In depth-first order, a node's subtree ends at the first later node that is no deeper.
    left = (later > 0) & (depths[part.past :, None] <= depths)
    return (later >= 0) & (left.cumsum(0) == 0)


def tree_passes(
    net: Network, requests: Sequence[Continuation], span: int, size: int | None = None
) -> Iterator[tuple[Span, Inputs]]:
    """Each slice with the model's inputs for it. Run them before asking for the next."""
    from transformers import DynamicCache

    cache = DynamicCache()
    dtype = net.core.dtype
    for part in slices(requests, size or (_CPU_SLICE if net.on_cpu else _GPU_SLICE), span):
        # An additive mask means the same to every attention function. A boolean one does not.
        hidden = ~ancestor_mask(part, net.core.device)
        mask = torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, torch.finfo(dtype).min)
        inputs = {
            "input_ids": net.tensor([part.tokens]),
            "position_ids": net.tensor([part.depths]),
            "attention_mask": mask[None, None],
            "use_cache": True,
            net.cache_argument: cache,
        }
        yield part, inputs
        kept = net.tensor(part.kept)
        for layer in cache.layers:
            kept = kept.to(layer.keys.device)
            layer.keys, layer.values = layer.keys[:, :, kept], layer.values[:, :, kept]


def score_tree(
    net: Network, requests: Sequence[Continuation], span: int, size: int | None = None
) -> Stream[float]:
    totals = [0.0] * len(requests)
    for part, inputs in tree_passes(net, requests, span, size):
        places = [place for _, place, _ in part.reads]
        scores = logprobs_at(net, inputs, places, [token for *_, token in part.reads])
        for (index, _, _), score in zip(part.reads, scores, strict=True):
            totals[index] += score
        for index in part.finished:
            yield index, totals[index]
