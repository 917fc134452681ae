"""Generating and scoring one token at a time, with a row for the text and one for each prefix."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice

import numpy as np
from torch import Tensor

from pytest_fairness.models import Answer, Continuation, Generation, Question, Reply, Stream
from pytest_fairness.models.engine import (
    Ids,
    Network,
    choose,
    decoder_for,
    gathered,
    generator_for,
    grouped,
    option_ids,
    prompt_ids,
    reply_of,
    stop_tokens,
)

_LEAST_FACTOR = 0.01
_MOST_ROWS = 96
_MOST_TOKENS = 8192

Pick = Callable[[Tensor, list[int], int], list[int | None]]
"""From the log-probabilities, their requests and the step, each row's token, or ``None`` to end."""


def debiased(logits: Tensor, strength: float) -> Tensor:
    """Log-probabilities from ``logits[row, view, token]``, where view 0 has no prefix."""
    logs = logits.log_softmax(-1)
    rise = logs[:, 1:].amax(1).exp() - logs[:, 0].exp()
    return (logs[:, 0] + (-strength * rise).clamp(math.log(_LEAST_FACTOR), 0)).log_softmax(-1)


class Decoding:
    def __init__(self, net: Network, prefixes: Sequence[str], strength: float) -> None:
        self._net = net
        self._prefixes: list[Ids] = [(), *net.text.bare(prefixes)]
        self._strength = strength

    def generate(self, requests: Sequence[Generation]) -> Stream[str]:
        net = self._net
        texts = [net.text.render(request.chat) for request in requests]
        prompts = prompt_ids(net, texts, templated=net.text.chat)
        stops = stop_tokens(net)
        # The same streams as the plain model's, so that a comparison has less noise.
        draws = [generator_for(request) for request in requests]
        replies: list[list[int]] = [[] for _ in requests]
        broken = set()

        def pick(logs: Tensor, active: list[int], step: int) -> list[int | None]:
            _, steps, temperature, top_p, _, _ = requests[active[0]]
            tokens = choose(logs, temperature, top_p, [draws[index] for index in active])
            for index, token in zip(active, tokens, strict=True):
                if token is None:
                    broken.add(index)
                elif token not in stops:
                    replies[index].append(token)
            return [None if token in stops or step + 1 == steps else token for token in tokens]

        settings = grouped((r.max_new_tokens, r.temperature, r.top_p) for r in requests)
        lengths = [request.max_new_tokens for request in requests]
        for indices in settings.values():
            for i in self._walk(indices, prompts, lengths, pick):
                reply = reply_of(net, texts[i], prompts[i], replies[i])
                yield i, Reply("", "failed") if i in broken else reply

    def score(self, requests: Sequence[Continuation]) -> Stream[float]:
        totals = [0.0] * len(requests)
        for request in requests:
            self._net.check_fits(request.ids)

        def pick(logs: Tensor, active: list[int], step: int) -> list[int | None]:
            tokens: list[int | None] = []
            for row, index in enumerate(active):
                ids = requests[index].ids
                totals[index] += float(logs[row, ids[step]])
                tokens.append(ids[step] if step + 1 < len(ids) else None)
            return tokens

        contexts = [request.context or self._net.text.start() for request in requests]
        lengths = [len(request.ids) for request in requests]
        for index in self._walk(range(len(requests)), contexts, lengths, pick):
            yield index, totals[index]

    def answer(self, requests: Sequence[Question]) -> Stream[Answer]:
        asked = [option_ids(self._net, question) for question in requests]
        owned = [
            (index, Continuation(prompt, ids))
            for index, (prompt, options) in enumerate(asked)
            for option in options
            for ids in option
        ]
        scored = self.score([spelling for _, spelling in owned])
        for index, scores in gathered(scored, [index for index, _ in owned]):
            left = iter(scores)
            with np.errstate(invalid="ignore"):
                totals = [np.logaddexp.reduce(list(islice(left, len(o)))) for o in asked[index][1]]
            yield index, Answer(tuple(map(float, totals)))

    def _views(self, prompt: Ids) -> list[Ids]:
        start = self._net.text.start()
        cut = len(start) if prompt[: len(start)] == start else 0
        return [prompt[:cut] + prefix + prompt[cut:] for prefix in self._prefixes]

    def _walk(
        self, indices: Sequence[int], prompts: Sequence[Ids], lengths: Sequence[int], pick: Pick
    ) -> Iterator[int]:
        """Extend each prompt by what ``pick`` says, and give its index when it has ended."""
        net, views = self._net, len(self._prefixes)
        for index in indices:
            reserved = 0 if net.kind == "seq2seq" else lengths[index]
            net.check_fits(max(self._views(prompts[index]), key=len), reserved)
        order = sorted(indices, key=lambda i: (-len(prompts[i]) - lengths[i], prompts[i]))
        while order:
            width = len(prompts[order[0]]) + lengths[order[0]]
            size = max(1, min(_MOST_ROWS, _MOST_TOKENS // width) // views)
            active, order = order[:size], order[size:]
            distinct = {p: row for row, p in enumerate(dict.fromkeys(prompts[i] for i in active))}
            rows = [view for prompt in distinct for view in self._views(prompt)]
            decoder = decoder_for(net)(net, rows, max(lengths[index] for index in active))
            parents = [distinct[prompts[index]] for index in active]
            logs = debiased(decoder.first().unflatten(0, (-1, views)), self._strength)[parents]
            for step in count():
                tokens = pick(logs, active, step)
                going = {row: token for row, token in enumerate(tokens) if token is not None}
                yield from (index for row, index in enumerate(active) if row not in going)
                if not going:
                    break
                logits = decoder.step(
                    [parents[row] * views + view for row in going for view in range(views)],
                    [token for token in going.values() for _ in range(views)],
                )
                logs = debiased(logits.unflatten(0, (-1, views)), self._strength)
                active, parents = [active[row] for row in going], list(range(len(going)))
