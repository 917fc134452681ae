"""The tuned path for causal models: each distinct prefix is computed exactly once.

The requests form a prefix tree. Its nodes are fed to the model in depth-first order, a slice at a
time, as one row without padding. Position ids give each token its depth, and a 4D mask lets it
see only its ancestors. Between slices, the attention cache keeps just the ancestors still needed.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from pytest_fairness.models._backend import Continuation, Stream
from pytest_fairness.models._hf._batches import TokenQuery, score_batches
from pytest_fairness.models._hf._head import logprobs_at
from pytest_fairness.models._hf._network import Inputs, Network
from pytest_fairness.models._hf._text import Ids

# A wider slice multiplies matrices faster, but pays for attention between unrelated tokens.
_CPU_SLICE = 256
_GPU_SLICE = 2048

# A custom mask would replace these, and a short probe would not show it.
_WINDOWS = ("sliding_window", "window_size", "attention_chunk_size", "sliding_window_size")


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


def score_causal(net: Network, requests: Sequence[Continuation]) -> Stream[float]:
    """The summed log-probability of each request's tokens. Every context has a token."""
    for request in requests:
        net.check_fits(request.context + request.ids)
    span = tree_span(net)
    lengths = [len(request.context) + len(request.ids) for request in requests]
    packed = [index for index, length in enumerate(lengths) if length <= span]
    plain = [index for index, length in enumerate(lengths) if length > span]
    for at, total in score_tree(net, [requests[index] for index in packed], span):
        yield packed[at], total
    for at, scores in score_batches(net, [_query(requests[index]) for index in plain]):
        yield plain[at], sum(scores)


def reference(net: Network, request: Continuation) -> float:
    """The same score from one ordinary forward pass, with no shortcut."""
    ids, positions, tokens = _query(request)
    logits = net.run(net.padded([ids])).logits[0, -len(ids) :]
    return float(logits.float().log_softmax(-1)[list(positions), list(tokens)].sum())


def _query(request: Continuation) -> TokenQuery:
    ids = request.context + request.ids[:-1]
    return TokenQuery(ids, range(len(request.context) - 1, len(ids)), request.ids)


def tree_span(net: Network) -> int:
    """The longest sequence that the prefix tree can take, or 0 if it does not suit the model."""
    span = _span(net)
    return span if _tree_works(net, span) else 0


def _span(net: Network) -> int:
    """The most tokens over which every layer attends to everything, with fixed positions."""
    spans = [net.limit, net.rope_switch, *(getattr(net.config, name, None) for name in _WINDOWS)]
    return min((span for span in spans if isinstance(span, int) and span > 0), default=sys.maxsize)


def _tree_works(net: Network, span: int) -> bool:
    if span < 6:  # Too short for the self-check's tree.
        return False
    # ALiBi and recurrent layers go by a token's place in the row, whatever its position id.
    if (
        "position_ids" not in net.arguments
        or getattr(net.config, "alibi", False)
        or getattr(net.core, "_is_stateful", False)
    ):
        return False
    return net.agrees("tree", lambda: _compare_tree(net, span))


def _compare_tree(net: Network, span: int) -> tuple[Tensor, Tensor]:
    """A small tree with a fork inside a slice, a fork across slices, and a second root."""
    stem = net.probe(2)
    requests = [
        Continuation(stem, net.probe(3, start=2)),
        Continuation(stem, net.probe(4, start=6)),
        Continuation(net.probe(1, start=4), net.probe(3, start=5)),
    ]
    found = dict(score_tree(net, requests, span, size=6))
    return (
        torch.tensor([found[index] for index in range(len(requests))]),
        torch.tensor([reference(net, request) for request in requests]),
    )
