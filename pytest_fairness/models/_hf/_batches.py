"""Plain batching: one sequence a row, with rows of like length together."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from torch import Tensor

from pytest_fairness._errors import ModelError
from pytest_fairness.models._backend import Continuation, Stream
from pytest_fairness.models._hf._head import logprobs_at
from pytest_fairness.models._hf._network import Inputs, Network
from pytest_fairness.models._hf._text import Ids

T = TypeVar("T")

_CPU_TOKENS = 768
_GPU_TOKENS = 4096


class TokenQuery(NamedTuple):
    """Asks for the log-probability of each of ``tokens`` at its position in the output."""

    ids: Ids
    positions: Sequence[int]
    tokens: Ids


def batches(net: Network, lengths: Sequence[int], *, pad: bool = True) -> Iterator[list[int]]:
    """Groups of indices that each fit one forward pass, longest first."""
    budget = _CPU_TOKENS if net.on_cpu else _GPU_TOKENS
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        width = lengths[batch[0]] if batch else 0
        full = width * (len(batch) + 1) > budget
        alike = pad and net.past_rope_switch(width) == net.past_rope_switch(lengths[index])
        if full or (width > lengths[index] and not alike):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def ignores_padding(net: Network) -> bool:
    """Whether padding on the right changes nothing. It does in FNet and ConvBERT, for example."""
    if net.kind in ("causal", "seq2seq"):
        return True

    def first_row(*rows: Ids) -> Tensor:
        output: Tensor = net.run(net.padded(rows), net.encoder)[0][0].float()
        return output if net.kind == "classifier" else output[: len(short)]

    end = net.text.whole([""])[0][-1:]
    short, long = net.probe(3) + end, net.probe(9) + end
    return net.agrees("padding", lambda: (first_row(short, long), first_row(short)))


def score_batches(net: Network, queries: Sequence[TokenQuery]) -> Stream[list[float]]:
    """The log-probabilities that each query asks for. Equal inputs share one row."""
    sharing = grouped(query.ids for query in queries)
    rows = list(sharing)
    for batch in batches(net, [len(row) for row in rows], pad=ignores_padding(net)):
        width = len(rows[batch[0]])
        asked = [(row, index) for row, at in enumerate(batch) for index in sharing[rows[at]]]
        scores = iter(
            logprobs_at(
                net,
                net.padded([rows[at] for at in batch]),
                [row * width + at for row, index in asked for at in queries[index].positions],
                [token for _, index in asked for token in queries[index].tokens],
            )
        )
        for _, index in asked:
            yield index, [next(scores) for _ in queries[index].tokens]


def grouped(keys: Iterable[T]) -> dict[T, list[int]]:
    """The indices at which each distinct key stands."""
    groups: dict[T, list[int]] = {}
    for index, key in enumerate(keys):
        groups.setdefault(key, []).append(index)
    return groups


def gathered(results: Stream[T], owners: Sequence[int]) -> Stream[list[T]]:
    """Each owner's results, in order, as soon as its last one is known."""
    parts = grouped(owners)
    waiting = {owner: len(indices) for owner, indices in parts.items()}
    known: dict[int, T] = {}
    for index, result in results:
        known[index] = result
        owner = owners[index]
        waiting[owner] -= 1
        if not waiting[owner]:
            yield owner, [known.pop(part) for part in parts[owner]]


def decoder_start(net: Network) -> Ids:
    """The tokens that come before the first word of any output."""
    settings = net.core.generation_config
    start = settings.decoder_start_token_id
    if start is None:
        start = getattr(net.config, "decoder_start_token_id", settings.bos_token_id)
    if start is None:
        raise ModelError(f"{net.name} names no decoder_start_token_id. Add one to its config.")
    if settings.forced_bos_token_id is not None:
        return (start, settings.forced_bos_token_id)
    return (start, *(token for token in net.text.opening if token != start))


def encoded(net: Network, prompts: Sequence[Ids]) -> Inputs:
    """The encoder's work, as inputs for the decoder."""
    inputs = net.padded(prompts)
    if hasattr(getattr(net.model, "active_peft_config", None), "num_virtual_tokens"):
        return inputs  # The adapter adds its tokens only in a pass through the whole model.
    states = net.run(inputs, net.core.get_encoder()).last_hidden_state
    return {"encoder_outputs": (states,), "attention_mask": inputs["attention_mask"]}


def select_rows(prompts: Inputs, rows: Sequence[int]) -> Inputs:
    return {
        name: (value[0][list(rows)],) if isinstance(value, tuple) else value[list(rows)]
        for name, value in prompts.items()
    }


def score_seq2seq(net: Network, requests: Sequence[Continuation]) -> Stream[float]:
    """The summed log-probability that the output for each ``context`` starts with its ``ids``."""
    start = decoder_start(net)
    for request in requests:
        net.check_fits(request.context)
        net.check_fits(start + request.ids)
    sharing = grouped(request.context for request in requests)
    prompts = list(sharing)
    for batch in batches(net, [len(prompt) for prompt in prompts]):
        states = encoded(net, [prompts[at] for at in batch])
        asked = [(row, index) for row, at in enumerate(batch) for index in sharing[prompts[at]]]
        # Options of one token, such as yes and no, have the same decoder input.
        inputs = grouped((row, start + requests[index].ids[:-1]) for row, index in asked)
        keys = list(inputs)
        # Each row also projects its prompt for cross-attention, at about a sixth of the cost.
        costs = [len(ids) + len(prompts[batch[0]]) // 6 for _, ids in keys]
        for part in batches(net, costs):
            ids = net.padded([keys[at][1] for at in part])["input_ids"]
            reads = [(row, asked[a][1]) for row, at in enumerate(part) for a in inputs[keys[at]]]
            scores = iter(
                logprobs_at(
                    net,
                    select_rows(states, [keys[at][0] for at in part]) | {"decoder_input_ids": ids},
                    [
                        row * ids.shape[1] + len(start) - 1 + step
                        for row, index in reads
                        for step in range(len(requests[index].ids))
                    ],
                    [token for _, index in reads for token in requests[index].ids],
                )
            )
            for _, index in reads:
                yield index, sum(next(scores) for _ in requests[index].ids)
