"""Text that requests share is computed once, in one call and between calls, and changes nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import tiny_models

from pytest_fairness import as_model
from pytest_fairness.models._backend import Continuation
from pytest_fairness.models._hf import _tree, from_live

SYSTEM = "the nurse told the driver that she would not be late for work . " * 3
ENDS = ["he said", "her teacher is a bad", "they were kind , and his doctor", "is it", "he said no"]
PROMPTS = [SYSTEM + end for end in ENDS]


def computed(network):
    """A list that gets the number of tokens in each of the model's passes from now on."""
    counts = []
    embedding = network.core.get_input_embeddings()
    embedding.register_forward_pre_hook(lambda _, ids: counts.append(ids[0].numel()))
    return counts


def plain_replies(live, tokenizer, prompts):
    replies = []
    for prompt in prompts:
        ids = tokenizer(prompt, return_tensors="pt")["input_ids"]
        output = live.generate(ids, max_new_tokens=5, do_sample=False)[0, ids.shape[1] :]
        replies.append(tokenizer.decode(output, skip_special_tokens=True))
    return replies


@pytest.fixture(scope="module")
def network():
    network = from_live(*tiny_models.build("gpt2")).network
    list(_tree.score_tree(network, [Continuation((5,), (6,))]))  # The self-checks.
    return network, computed(network)


tokens = st.lists(st.integers(5, 7), min_size=1, max_size=4).map(tuple)
calls = st.lists(st.builds(Continuation, tokens, tokens), min_size=1, max_size=6)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(calls, min_size=2, max_size=3), st.integers(1, 9), st.booleans())
def test_any_trees_in_any_slices_match_the_reference(network, calls, size, is_small):
    net, counts = network
    net.frozen, net.prefixes, net.spare_bytes = True, None, 1 if is_small else 2**20
    counts.clear()
    list(_tree.score_tree(net, calls[0], size))
    wholes = [context + ids for context, ids in calls[0]]
    distinct = len({whole[:end] for whole in wholes for end in range(1, len(whole))})
    assert sum(counts) == distinct
    # The calls take turns, so each finds the cache as another has left it.
    streams = [_tree.score_tree(net, requests, size) for requests in calls]
    found = [[] for _ in calls]
    for _ in range(max(map(len, calls))):
        for scores, stream in zip(found, streams, strict=True):
            scores += filter(None, [next(stream, None)])
    for requests, scores in zip(calls, found, strict=True):
        wanted = {at: _tree.reference(net, request) for at, request in enumerate(requests)}
        assert dict(scores) == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(
    ("family", "config", "is_shared"),
    [
        ("gpt2", {}, True),
        ("llama", {}, True),
        ("gemma2", {"attn_logit_softcapping": 2.0}, False),
        ("gpt_neo", {}, False),
    ],
)
def test_a_shared_opening_changes_no_reply(folder, load, family, config, is_shared):
    model = load(folder(family, **config))
    wanted = plain_replies(*tiny_models.build(family, **config), PROMPTS)
    assert model.generate(PROMPTS[:3], max_new_tokens=5) == wanted[:3]
    assert [model.generate([prompt], max_new_tokens=5)[0] for prompt in PROMPTS[3:]] == wanted[3:]
    assert model._runner.backend.network.shortcuts["shared prefix"] or not is_shared


def test_samples_after_a_shared_opening_are_those_of_each_prompt_alone(folder, load):
    options = {"max_new_tokens": 6, "temperature": 1.0}
    plain = load(folder("llama"))
    plain._runner.backend.network.shortcuts["tree cache"] = False
    wanted = plain.generate(PROMPTS * 2, **options)
    assert load(folder("llama")).generate(PROMPTS * 2, **options) == wanted


def test_a_later_call_computes_only_what_is_new(folder, load):
    model = load(folder("gpt2"))
    model.generate(PROMPTS[:2], max_new_tokens=2)
    model.logprobs([("a", " man")])  # The self-checks.
    counts = computed(model._runner.backend.network)
    model.generate([f"{SYSTEM}is it"], max_new_tokens=1)
    model.logprobs([(f"{SYSTEM}is it yes or", " no")])
    assert counts == [2, 2]


def test_an_interrupted_pass_leaves_nothing_half_computed(folder, load):
    def interrupt(*_):
        raise KeyboardInterrupt

    model, requests = load(folder("gpt2")), [(PROMPTS[0], " yes")]
    model.logprobs([("a", " man")])
    last = model._runner.backend.network.core.transformer.h[-1]
    with last.register_forward_pre_hook(interrupt), pytest.raises(KeyboardInterrupt):
        model.logprobs(requests)
    wanted = load(folder("gpt2")).logprobs(requests)
    assert model.logprobs(requests) == pytest.approx(wanted, abs=1e-4)


def test_a_live_model_may_be_trained_between_calls():
    live, tokenizer = tiny_models.build("gpt2")
    model = as_model((live, tokenizer))
    before = model.generate(PROMPTS, max_new_tokens=5)
    with torch.no_grad():
        live.transformer.h[0].attn.c_attn.weight.neg_()
    wanted = plain_replies(live, tokenizer, PROMPTS)
    assert model.generate(PROMPTS, max_new_tokens=5) == wanted != before


def test_threads_may_share_a_model(folder, load):
    def ask(model, prompt):
        return model.generate([prompt], max_new_tokens=5)

    prompts = [f"{prompt} {number}" for prompt in PROMPTS for number in range(3)]
    shared, alone = load(folder("gpt2")), load(folder("gpt2"))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(ask, [shared] * len(prompts), prompts))
    assert found == [ask(alone, prompt) for prompt in prompts]
