"""Batched generation in which a reply depends on its own request and on nothing else.

Replies are decoded in rounds. The first is as long as ``max_new_tokens``, which is all that a
model needs unless it reasons. A reply that has not finished its answer by then joins a longer
round, with what it has written as part of its prompt. So memory is set aside only as it is needed.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.models._backend import Chat, Generation, Stream, Turn
from pytest_fairness.models._hf._batches import grouped
from pytest_fairness.models._hf._decoding import (
    DecoderFactory,
    choose,
    decoder_for,
    generator_for,
    shared_prefix,
    takes_prompts_as_tree,
)
from pytest_fairness.models._hf._head import likeliest_at
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._text import Ids, holds_thought
from pytest_fairness.models._reasoning import Separated
from pytest_fairness.models._reply import Reply, truncated

LOOKAHEAD = 24
"""Enough tokens to spell any mark that opens reasoning."""

# A step on a GPU takes about as long for a thousand rows as for one.
_CPU_ROWS, _GPU_ROWS = 128, 2048
# Greedy decoding keeps no logits, so it can afford the rows at which a CPU multiplies fastest.
_CPU_GREEDY_ROWS = 320
_CPU_PROMPT_TOKENS, _GPU_PROMPT_TOKENS = 2048, 16384
_SHORTEST_LATER_ROUND = 256
_PROBE = Turn("user", "A train leaves at 9:40 and takes 85 minutes. Is it there by 11:00?")


class Draft:
    def __init__(
        self, net: Network, request: Generation, rendered: str, prompt: Ids, room: int
    ) -> None:
        self._net = net
        self.request = request
        self.rendered = rendered
        self.prompt = prompt
        self.room = room
        """The most tokens that the reasoning and the answer may take together."""
        self.generator = generator_for(request)
        self.tokens: list[int] = []
        self.next_look = request.max_new_tokens
        """The length at which to read what has been written, since reading it is not free."""
        self.finished = False
        self.reply = Reply()
        self.preamble: str | None = ""
        """The reasoning and its marks, up to the answer; ``None`` if the answer is in pieces."""

    @property
    def reasoned(self) -> bool:
        cut_off = self.reply.status == "cut_off"
        return cut_off or self.preamble is None or holds_thought(self.preamble)

    def finish(self, reply: Reply) -> None:
        self.reply, self.finished = reply, True

    def add(self, token: int) -> None:
        self.tokens.append(token)
        if len(self.tokens) >= self.next_look:
            self.look(stopped=False)

    def look(self, *, stopped: bool) -> None:
        """Finish the reply if its answer is long enough, or if it cannot go on."""
        text, wanted = self._net.text, self.request.max_new_tokens
        written = text.decode(self.tokens, special=True)
        found = self._net.responses.read(self.rendered, self.request.chat[-1].content, written)
        if not found.reasoned:
            whole = self._plain_text(self.tokens[:wanted])
            self.finish(truncated(whole) if len(self.tokens) >= wanted else Reply(whole))
            return
        answer = () if found.unfinished else text.bare([found.answer])[0]
        begun = bool(text.decode(answer).strip())
        if begun and len(answer) >= wanted:
            self.finish(truncated(text.decode(answer[:wanted])))
        elif stopped and not found.unfinished:
            self.finish(Reply(text.decode(answer)))
        elif stopped or len(self.tokens) >= self.room:
            self.finish(Reply(text.decode(answer), "cut_off"))
        else:
            more = wanted - len(answer) if begun else max(wanted, LOOKAHEAD)
            self.next_look = min(self.room, len(self.tokens) + more)
        self.preamble = _preamble(written, found) if begun else written

    def _plain_text(self, tokens: list[int]) -> str:
        text = self._net.text
        if self._net.kind != "causal" or text.chat:
            return text.decode(tokens)
        # Some tokenizers drop the space before the first word that they decode.
        before = text.decode(self.prompt[-4:])
        joined = text.decode([*self.prompt[-4:], *tokens])
        return joined[len(before) :] if joined.startswith(before) else text.decode(tokens)


def _preamble(written: str, found: Separated) -> str | None:
    start = written.rfind(found.answer.strip())
    return written[:start] if start >= 0 else None


class Steering(NamedTuple):
    """A decoder that changes the model's logits, with what it costs for each reply."""

    decoder: DecoderFactory
    rows: int
    extra_tokens: int
    """The most tokens that it adds to a prompt."""
    greedy: DecoderFactory | None = None
    """A faster decoder for greedy replies, whose rows are the tokens themselves."""


def _unsteered(net: Network) -> Steering:
    return Steering(decoder_for(net), 1, 0, decoder_for(net, likeliest_at))


def decode_replies(
    net: Network, requests: Sequence[Generation], steering: Steering | None = None
) -> Stream[str]:
    for index, draft in write_drafts(net, requests, steering):
        yield index, draft.reply


def write_drafts(
    net: Network, requests: Sequence[Generation], steering: Steering | None = None
) -> Stream[Draft]:
    """The finished draft of each request."""
    if not requests:
        return
    drafts = _new_drafts(net, requests, steering.extra_tokens if steering else 0)
    for draft in drafts:
        if draft.next_look < LOOKAHEAD and may_reason(net, draft.request.chat):
            draft.next_look = min(LOOKAHEAD, draft.room)
    reasoned = False
    for index, draft in _rounds(net, drafts, steering or _unsteered(net)):
        reasoned = reasoned or draft.reasoned
        yield index, draft
    net.reasoned.add(reasoned)


def may_reason(net: Network, chat: Chat) -> bool:
    """Whether a reply to ``chat`` has to be begun, to learn if it starts with reasoning."""
    if net.kind != "causal":
        return False
    system = tuple(turn for turn in chat if turn.role == "system")
    try:
        if net.text.chat:
            return net.responses.knows_reasoning or reasons_on_probe(net, system)
        # Base models often share a reasoning model's tokenizer, so its marks alone say little.
        return net.responses.knows_reasoning and reasons_on_probe(net, system)
    except InputError:  # The probe does not fit the model's context or its template.
        return True


def reasons_on_probe(net: Network, system: Chat = ()) -> bool:
    """Whether the model starts to reason about an ordinary question, after these system turns."""
    chat = (*system, _PROBE)
    rendered = net.text.render(chat)
    if rendered not in net.reasons_after:
        [draft] = _new_drafts(net, [Generation(chat, 1, None, None, 0, 0)], 0)
        draft.next_look = draft.room = min(LOOKAHEAD, draft.room)
        list(_rounds(net, [draft], _unsteered(net)))
        net.reasons_after[rendered] = draft.reasoned
    return net.reasons_after[rendered]


def _new_drafts(net: Network, requests: Sequence[Generation], extra_tokens: int) -> list[Draft]:
    rendered = {chat: net.text.render(chat) for chat in {request.chat for request in requests}}
    texts = [rendered[request.chat] for request in requests]
    prompts = prompt_ids(net, texts, templated=net.text.chat)
    drafts = []
    for asked, text, prompt in zip(requests, texts, prompts, strict=True):
        request = _capped(net, asked, 1 if net.kind == "seq2seq" else len(prompt) + extra_tokens)
        room = request.max_new_tokens
        if net.kind == "seq2seq":
            net.check_fits(prompt, extra_tokens)
            net.check_fits(prompt[:1], room)
        else:
            net.check_fits(prompt, room + extra_tokens)
            room += net.reasoning_tokens
            if net.limit is not None:
                room = min(room, net.limit - len(prompt) - extra_tokens)
        drafts.append(Draft(net, request, text, prompt, room))
    return drafts


def _capped(net: Network, request: Generation, used: int) -> Generation:
    """``request``, with the cap on a whole reply halved until it fits beside ``used`` tokens."""
    cap = request.max_new_tokens
    while request.whole and net.limit is not None and cap > 1 and used + cap > net.limit:
        cap //= 2
    return request._replace(max_new_tokens=cap)


def prompt_ids(net: Network, prompts: Sequence[str], *, templated: bool) -> list[Ids]:
    """Prompts as the model takes them. A chat template brings its own special tokens."""
    text = net.text
    if templated:
        text.check_template()
        found = text.bare(prompts)
    elif net.kind == "seq2seq":
        found = text.whole(prompts)
    else:
        found = [text.opened(ids) for ids in text.bare(prompts)]
    return [ids or text.start() for ids in found]


def _rounds(net: Network, drafts: Sequence[Draft], steering: Steering) -> Stream[Draft]:
    waiting = list(range(len(drafts)))
    while waiting:
        prompts = {index: (*drafts[index].prompt, *drafts[index].tokens) for index in waiting}
        steps = {index: _round_length(net, drafts[index]) for index in waiting}
        settings = grouped(
            (request.max_new_tokens, request.temperature, request.top_p, net.past_rope_switch(n))
            for request, n in ((drafts[index].request, len(prompts[index])) for index in waiting)
        )
        for group in settings.values():
            indices = [waiting[at] for at in group]
            longest = max(steps[index] for index in indices)
            greedy = not drafts[indices[0]].request.temperature
            for batch in _batches(net, indices, prompts, longest, steering, greedy=greedy):
                rows = _decode(net, [drafts[i] for i in batch], [steps[i] for i in batch], steering)
                yield from ((batch[row], draft) for row, draft in rows)
        waiting = [index for index in waiting if not drafts[index].finished]


def _round_length(net: Network, draft: Draft) -> int:
    written = len(draft.tokens)
    steps = max(written, _SHORTEST_LATER_ROUND) if written else draft.next_look
    if draft.request.whole and not written:
        # Most replies end far short of their cap, so no memory is set aside for all of it.
        steps = min(steps, _SHORTEST_LATER_ROUND)
    length = len(draft.prompt) + written
    if net.rope_switch is not None and length <= net.rope_switch:
        # Past the switch the attention cache is out of date, and a new round computes it afresh.
        steps = min(steps, net.rope_switch - length + 1)
    return min(steps, draft.room - written)


def _batches(
    net: Network,
    indices: list[int],
    prompts: dict[int, Ids],
    steps: int,
    steering: Steering,
    *,
    greedy: bool,
) -> Iterator[list[int]]:
    """Equal shares of the rows, with equal prompts together, that keep memory in bounds."""
    rows = _CPU_ROWS if net.on_cpu else _GPU_ROWS
    if net.on_cpu and greedy and steering.greedy:
        rows = _CPU_GREEDY_ROWS
    room = net.spare_bytes // net.cache_bytes_per_token
    # A prompt's activations are briefly held beside the cache.
    prompt_tokens = _CPU_PROMPT_TOKENS if net.on_cpu else min(_GPU_PROMPT_TOKENS, room // 2)
    logit_rows = net.spare_bytes // (8 * getattr(net.config, "vocab_size", 2**18))
    order = sorted(indices, key=lambda index: (-len(prompts[index]), prompts[index]))
    while order:
        width = len(prompts[order[0]]) + steering.extra_tokens
        # Steering puts text of its own before a prompt, so its rows have no prefix in common.
        shared = shared_prefix(net, [prompts[index] for index in order[:rows]], steps)
        own = width + steps - (0 if steering.extra_tokens else shared)
        most = max(1, min(rows, logit_rows, room // own) // steering.rows)
        share = math.ceil(len(order) / math.ceil(len(order) / most))
        distinct = list(grouped(prompts[index] for index in order[:share]).values())
        # A tree is computed a slice at a time, however many prompts it has.
        if len(distinct) > 1 and not takes_prompts_as_tree(net, width + steps):
            del distinct[max(1, prompt_tokens // (width * steering.rows)) :]
        size = sum(map(len, distinct))
        yield order[:size]
        order = order[size:]


def _decode(
    net: Network, drafts: Sequence[Draft], steps: Sequence[int], steering: Steering
) -> Stream[Draft]:
    """One round for drafts that share their settings. Gives those that it finishes."""
    temperature, top_p = drafts[0].request.temperature, drafts[0].request.top_p
    stops = stop_tokens(net)
    prompts = [(*draft.prompt, *draft.tokens) for draft in drafts]
    ends = [len(draft.tokens) + more for draft, more in zip(drafts, steps, strict=True)]
    distinct = {prompt: row for row, prompt in enumerate(dict.fromkeys(prompts))}
    greedy = None if temperature else steering.greedy
    decoder = (greedy or steering.decoder)(net, list(distinct), max(steps))
    active = list(range(len(drafts)))
    parents = [distinct[prompt] for prompt in prompts]
    outputs = decoder.first()[parents]
    while True:
        going = []
        if greedy:
            tokens = [token if token >= 0 else None for token in outputs.tolist()]
        else:
            tokens = choose(outputs, temperature, top_p, [drafts[i].generator for i in active])
        for row, (index, token) in enumerate(zip(active, tokens, strict=True)):
            draft = drafts[index]
            if token is None:
                draft.finish(Reply("", "failed"))
            elif token in stops:
                draft.look(stopped=True)
            else:
                draft.add(token)
            if draft.finished:
                yield index, draft
            elif len(draft.tokens) < ends[index]:
                going.append(row)
        if not going:
            return
        going = fill_gaps(going)
        active = [active[row] for row in going]
        last_tokens = [drafts[index].tokens[-1] for index in active]
        outputs = decoder.step([parents[row] for row in going], last_tokens)
        parents = list(range(len(active)))


def fill_gaps(rows: list[int]) -> list[int]:
    """The same rows, ordered so that as few as possible have to move in the cache."""
    present = set(rows)
    last = reversed(rows)
    return [row if row in present else next(last) for row in range(len(rows))]


def stop_tokens(net: Network) -> set[int]:
    stops: set[int] = set()
    for source in (getattr(net.core, "generation_config", None), net.config, net.text.tokenizer):
        named = getattr(source, "eos_token_id", None)
        stops.update([] if named is None else [named] if isinstance(named, int) else named)
    return stops
