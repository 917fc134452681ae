"""Scores tokens in a causal model by the fastest way that matches the plain reference."""

import sys
from collections.abc import Sequence

import torch
from torch import Tensor

from pytest_fairness.models._backend import Continuation, Stream
from pytest_fairness.models._hf._batches import TokenQuery, score_batches
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._tree import score_tree

# A custom mask would replace these, and a short probe would not show it.
_WINDOWS = ("sliding_window", "window_size", "attention_chunk_size", "sliding_window_size")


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
