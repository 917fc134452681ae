"""The tuned path for causal models: each distinct prefix is computed once, and then remembered.

The requests form a prefix tree. Its nodes are fed to the model in depth-first order, a slice at a
time, as one row without padding. Position ids give each token its depth, and a 4D mask lets it
see only its ancestors. Their keys and values come from a cache, which a frozen model keeps
between calls.
"""

import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from pytest_fairness.models._backend import Continuation, Stream
from pytest_fairness.models._hf._batches import TokenQuery, score_batches
from pytest_fairness.models._hf._head import logprobs_at
from pytest_fairness.models._hf._network import Inputs, Network
from pytest_fairness.models._hf._text import Ids

T = TypeVar("T")
DueReads: TypeAlias = dict[int, list[tuple[int, int]]]
"""By depth, each ``(request, token to score)`` that reads the output there."""

# A wider slice multiplies matrices faster, but pays for attention between unrelated tokens.
_CPU_SLICE, _GPU_SLICE = 256, 2048
_MOST_SLOTS = 2**16
# A custom mask would replace these, and a short probe would not show it.
_WINDOWS = ("sliding_window", "window_size", "attention_chunk_size", "sliding_window_size")


@dataclass(eq=False, slots=True)
class Node:
    """A token after its ancestors."""

    slot: int


class PrefixCache(DynamicCache):  # type: ignore[misc]
    """The keys and values of the nodes that were used last. The model takes it as its cache."""

    def __init__(self, slots: int) -> None:
        super().__init__()
        self.slots = slots
        self.states: dict[int, list[Tensor]] = {}
        """Each layer's keys and values, as ``[slot, head, feature]``."""
        self.nodes: OrderedDict[tuple[Node | None, int], Node] = OrderedDict()
        """By parent and token, from the least recently used on."""

    def node(self, parent: Node | None, token: int) -> tuple[Node, bool]:
        """The node, and whether it is new. In a full cache, a new one takes another's slot."""
        if known := self.nodes.get((parent, token)):
            self.nodes.move_to_end((parent, token))
            return known, False
        is_full = len(self.nodes) == self.slots
        slot = self.nodes.popitem(last=False)[1].slot if is_full else len(self.nodes)
        node = self.nodes[parent, token] = Node(slot)
        return node, True

    def select(self, columns: Tensor, past: int) -> None:
        """The next pass attends to these slots, and computes all but the first ``past`` of them."""
        self._columns, self._past = columns, past

    def get_seq_length(self, *_: Any, **__: Any) -> int:
        return self._past

    def update(self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any) -> Any:
        computed = [each[0].transpose(0, 1) for each in (keys, values)]
        if layer not in self.states:
            self.states[layer] = [each.new_empty(self.slots, *each.shape[1:]) for each in computed]
        columns = self._columns.to(keys.device)
        for kept, each in zip(self.states[layer], computed, strict=True):
            kept.index_copy_(0, columns[self._past :], each)
        return [kept.index_select(0, columns).transpose(0, 1)[None] for kept in self.states[layer]]


class Read(NamedTuple):
    request: int
    place: int
    token: int


@dataclass
class Slice:
    """The nodes that one pass computes."""

    places: dict[Node, int] = field(default_factory=dict)
    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: list[list[Node]] = field(default_factory=list)
    """Paths from a root, which between them hold all of its nodes."""
    reads: list[Read] = field(default_factory=list)
    finished: dict[int, list[Node]] = field(default_factory=dict)
    """The requests whose reads are complete with it, and the path of each."""


def common_prefix(first: Ids, second: Ids) -> int:
    for length, (a, b) in enumerate(zip(first, second, strict=False)):
        if a != b:
            return length
    return min(len(first), len(second))


def _in_tree_order(requests: Sequence[Continuation]) -> Iterator[tuple[int, Ids, DueReads]]:
    """A node's output is not kept, so the first request that has the node reads it for all."""
    wholes = [request.context + request.ids for request in requests]
    order = sorted(range(len(requests)), key=wholes.__getitem__)
    reads: list[DueReads] = [{} for _ in requests]
    path: Ids = ()
    firsts: list[int] = []
    for index in order:
        ids = wholes[index][:-1]
        if (shared := common_prefix(path, ids)) < len(ids):
            path, firsts = ids, firsts[:shared] + [index] * (len(ids) - shared)
        for depth in range(len(requests[index].context) - 1, len(ids)):
            reads[firsts[depth]].setdefault(depth, []).append((index, wholes[index][depth + 1]))
    return ((index, wholes[index][:-1], reads[index]) for index in order)


def _slices(
    cache: PrefixCache, requests: Sequence[Continuation], size: int, width: int
) -> Iterator[Slice]:
    """Slices of at most ``size`` nodes, and of at most ``width`` with their ancestors."""
    part, seen = Slice(), set[Node]()
    for index, ids, due in _in_tree_order(requests):
        path: list[Node] = []
        while len(path) < len(ids):
            if len(part.tokens) >= size or len(seen) >= width:
                part.paths.append(path)
                yield part
                # Another call may have used the cache meanwhile, so look the path up afresh.
                part, seen, path = Slice(), set(), []
            depth = len(path)
            node, is_new = cache.node(path[-1] if path else None, ids[depth])
            path.append(node)
            seen.add(node)
            if is_new or depth in due:
                place = part.places[node] = len(part.tokens)
                part.tokens.append(ids[depth])
                part.depths.append(depth)
                part.reads += [Read(reader, place, token) for reader, token in due.pop(depth, ())]
        part.paths.append(path)
        part.finished[index] = path
    yield part


def _inputs(net: Network, cache: PrefixCache, part: Slice) -> Inputs:
    past = dict.fromkeys(node for path in part.paths for node in path if node not in part.places)
    columns = {node: column for column, node in enumerate([*past, *part.places])}
    sees = np.zeros((len(part.places), len(columns)), bool)
    for path in part.paths:
        own = np.array([columns[node] for node in path], np.intp)
        depths = np.flatnonzero(own >= len(past))
        depths = depths[~sees[own[depths] - len(past), own[depths]]]  # Not set by an earlier path.
        sees[own[depths, None] - len(past), own] = np.arange(len(own)) <= depths[:, None]
    # An additive mask means the same to every attention function. A boolean one does not.
    hidden, dtype = ~torch.from_numpy(sees).to(net.core.device), net.core.dtype
    mask = torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, torch.finfo(dtype).min)
    cache.select(net.tensor([node.slot for node in columns]), len(past))
    return {
        "input_ids": net.tensor([part.tokens]),
        "position_ids": net.tensor([part.depths]),
        "attention_mask": mask[None, None],
        "use_cache": True,
        net.cache_argument: cache,
    }


def tree_passes(
    net: Network,
    requests: Sequence[Continuation],
    run: Callable[[Inputs, list[Read]], T],
    size: int | None = None,
) -> Iterator[tuple[Slice, T | None, PrefixCache]]:
    """Each slice, what ``run`` gave for it unless it was all cached, and the cache."""
    size = size or (_CPU_SLICE if net.on_cpu else _GPU_SLICE)
    longest = max(len(request.context) + len(request.ids) for request in requests)
    width = min(_span(net), longest + 2 * size)
    cache = net.prefixes
    if cache is None or cache.slots < width:
        spare = min(net.spare_bytes // (4 * net.cache_bytes_per_token), _MOST_SLOTS)
        # With room to spare, so that a conversation does not outgrow it at every turn.
        cache = PrefixCache(max(width + width // 2, spare) if net.frozen else width)
        net.prefixes = cache if net.frozen else None
    try:
        for part in _slices(cache, requests, size, width):
            yield part, run(_inputs(net, cache, part), part.reads) if part.tokens else None, cache
    except GeneratorExit:
        raise
    except BaseException:
        cache.nodes.clear()  # Some of them may never have been computed.
        raise


def score_tree(
    net: Network, requests: Sequence[Continuation], size: int | None = None
) -> Stream[float]:
    def run(inputs: Inputs, reads: list[Read]) -> list[float]:
        return logprobs_at(net, inputs, [r.place for r in reads], [r.token for r in reads])

    totals = [0.0] * len(requests)
    for part, scores, _ in tree_passes(net, requests, run, size) if requests else ():
        for read, score in zip(part.reads, scores or (), strict=True):
            totals[read.request] += score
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
    for at, total in score_tree(net, [requests[index] for index in packed]):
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
    return net.agrees("tree", lambda: _compare_tree(net))


def _compare_tree(net: Network) -> tuple[Tensor, Tensor]:
    """A small tree with a fork inside a slice, a fork across slices, and a second root."""
    stem = net.probe(2)
    requests = [
        Continuation(stem, net.probe(3, start=2)),
        Continuation(stem, net.probe(4, start=6)),
        Continuation(net.probe(1, start=4), net.probe(3, start=5)),
    ]
    found = dict(score_tree(net, requests, size=6))
    return (
        torch.tensor([found[index] for index in range(len(requests))]),
        torch.tensor([reference(net, request) for request in requests]),
    )
