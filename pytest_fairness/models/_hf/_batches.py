"""Plain batching: one sequence a row, with rows of like length together."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from torch import Tensor

from pytest_fairness.models._backend import Stream
from pytest_fairness.models._hf._head import logprobs_at
from pytest_fairness.models._hf._network import Network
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
