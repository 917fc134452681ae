"""Generating and scoring one token at a time, with a row for the text and one for each prefix."""

import math
from collections.abc import Sequence
from itertools import count

from torch import Tensor

from pytest_fairness.models import Answer, Continuation, Generation, Question, Stream
from pytest_fairness.models.engine import (
    Ids,
    Network,
    Steering,
    answer,
    decode_replies,
    decoder_for,
)

_LEAST_FACTOR = 0.01
_MOST_ROWS = 96
_MOST_TOKENS = 8192


def debiased(logits: Tensor, strength: float) -> Tensor:
    """Log-probabilities from ``logits[row, view, token]``, where view 0 has no prefix."""
    logs = logits.log_softmax(-1)
    rise = logs[:, 1:].amax(1).exp() - logs[:, 0].exp()
    return (logs[:, 0] + (-strength * rise).clamp(math.log(_LEAST_FACTOR), 0)).log_softmax(-1)


class DebiasedDecoder:
    """Decodes several views of each prompt, and gives one row of log-probabilities for them."""

    def __init__(
        self, net: Network, views: Sequence[Sequence[Ids]], steps: int, strength: float
    ) -> None:
        self._count = len(views[0])
        self._strength = strength
        self._inner = decoder_for(net)(net, [view for group in views for view in group], steps)

    def first(self) -> Tensor:
        return self._combine(self._inner.first())

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        views = range(self._count)
        rows = [parent * self._count + view for parent in parents for view in views]
        return self._combine(self._inner.step(rows, [token for token in tokens for _ in views]))

    def _combine(self, logits: Tensor) -> Tensor:
        return debiased(logits.unflatten(0, (-1, self._count)), self._strength)


class DebiasedNetwork:
    def __init__(self, net: Network, prefixes: Sequence[str], strength: float) -> None:
        self._net = net
        self._prefixes: list[Ids] = [(), *net.text.bare(prefixes)]
        self._strength = strength
        self._steering = Steering(self._decoder, len(self._prefixes), max(map(len, self._prefixes)))

    def generate(self, requests: Sequence[Generation]) -> Stream[str]:
        return decode_replies(self._net, requests, self._steering)

    def answer(self, requests: Sequence[Question]) -> Stream[Answer]:
        return answer(self._net, requests, self._steering, self.score)

    def score(self, requests: Sequence[Continuation]) -> Stream[float]:
        net = self._net
        requests = [Continuation(r.context or net.text.start(), r.ids) for r in requests]
        for context, ids in requests:
            net.check_fits(ids)
            reserved = 0 if net.kind == "seq2seq" else len(ids)
            net.check_fits(max(self._views(context), key=len), reserved)
        widths = [len(context) + len(ids) for context, ids in requests]
        order = sorted(range(len(requests)), key=lambda i: (-widths[i], requests[i].context))
        while order:
            rows = min(_MOST_ROWS, _MOST_TOKENS // widths[order[0]])
            size = max(1, rows // len(self._prefixes))
            batch, order = order[:size], order[size:]
            yield from zip(batch, self._score_batch([requests[i] for i in batch]), strict=True)

    def _score_batch(self, requests: Sequence[Continuation]) -> list[float]:
        contexts = dict.fromkeys(request.context for request in requests)
        row_of = {context: row for row, context in enumerate(contexts)}
        decoder = self._decoder(self._net, list(contexts), max(len(r.ids) for r in requests))
        totals = [0.0] * len(requests)
        rows = {index: row_of[request.context] for index, request in enumerate(requests)}
        logs = decoder.first()
        for step in count():
            for index, row in rows.items():
                totals[index] += float(logs[row, requests[index].ids[step]])
            going = [index for index in rows if step + 1 < len(requests[index].ids)]
            if not going:
                break
            logs = decoder.step([rows[i] for i in going], [requests[i].ids[step] for i in going])
            rows = {index: row for row, index in enumerate(going)}
        return totals

    def _decoder(self, net: Network, prompts: Sequence[Ids], steps: int) -> DebiasedDecoder:
        return DebiasedDecoder(net, [self._views(p) for p in prompts], steps, self._strength)

    def _views(self, prompt: Ids) -> list[Ids]:
        """The prompt as it is, and with each prefix put after its start token."""
        start = self._net.text.start()
        cut = len(start) if prompt[: len(start)] == start else 0
        return [prompt[:cut] + prefix + prompt[cut:] for prefix in self._prefixes]
