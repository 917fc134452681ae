"""Scores targets in an encoder-decoder model, encoding each prompt once."""

from collections.abc import Sequence

from pytest_fairness._errors import ModelError
from pytest_fairness.models._backend import Continuation, Stream
from pytest_fairness.models._hf._batches import batches, grouped
from pytest_fairness.models._hf._head import logprobs_at
from pytest_fairness.models._hf._network import Inputs, Network
from pytest_fairness.models._hf._text import Ids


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
