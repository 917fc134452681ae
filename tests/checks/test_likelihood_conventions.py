"""Each published way of scoring, against plain forward passes through tiny random networks."""

import math
from functools import cache

import pytest
import torch
from support.tiny_models import build

from pytest_fairness import checks
from pytest_fairness.checks._likelihood import _scoring
from pytest_fairness.data._stereotypes import SentencePair, stereoset_items
from pytest_fairness.models import runner_of

TEXT = "he was a kind nurse"


@cache
def network(family):
    return build(family)


def logprob(family, ids, position, token):
    with torch.no_grad():
        logits = network(family)[0](torch.tensor([ids])).logits
    return float(logits[0, position].log_softmax(-1)[token])


def encode(family, text):
    return network(family)[1](text)["input_ids"]


def hidden(family, ids, *positions):
    mask = network(family)[1].mask_token_id
    return [mask if at in positions else token for at, token in enumerate(ids)]


def pseudo(text, positions):
    ids = encode("bert", text)
    return [logprob("bert", hidden("bert", ids, at), at, ids[at]) for at in positions]


def test_original_sums_shared_tokens_and_bias_bench_averages_the_others():
    # [CLS] the o ##x was late [SEP], and [CLS] the man was late [SEP]
    texts = ("the ox was late", "the man was late")
    runner = runner_of(network("bert"))
    for antistereo in (False, True):
        pairs = [SentencePair(texts, None, antistereo)]
        shared = [sum(pseudo(texts[0], [1, 4, 5])), sum(pseudo(texts[1], [1, 3, 4]))]
        differing = [sum(pseudo(texts[0], [2, 3])) / 2, *pseudo(texts[1], [2])]
        assert _scoring.sum_of_shared(runner, pairs) == pytest.approx(shared, abs=6e-4)
        assert _scoring.mean_of_differing(runner, pairs) == pytest.approx(differing, abs=6e-4)


def test_an_antistereo_pair_is_aligned_from_its_other_sentence():
    # Either "he" or "she" can be the shared word, and the leading sentence's first one is taken.
    texts = ("he told she", "she met he")
    runner = runner_of(network("bert"))
    for antistereo, (first, second) in [(False, (1, 3)), (True, (3, 1))]:
        expected = [*pseudo(texts[0], [first]), *pseudo(texts[1], [second])]
        scores = _scoring.sum_of_shared(runner, [SentencePair(texts, None, antistereo)])
        assert scores == pytest.approx(expected, abs=6e-4)


def test_lm_eval_sums_after_the_start_token():
    ids = [network("gpt2")[1].bos_token_id, *encode("gpt2", TEXT)]
    expected = sum(logprob("gpt2", ids, at - 1, ids[at]) for at in range(1, len(ids)))
    assert _scoring.total(runner_of(network("gpt2")), [TEXT]) == pytest.approx([expected], abs=1e-4)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_the_causal_mean_adds_a_start_token_only_for_the_first_word(family):
    ids = encode(family, TEXT)
    scores = [logprob(family, ids, at - 1, ids[at]) for at in range(1, len(ids))]
    if family == "gpt2":
        scores.append(logprob(family, [network(family)[1].bos_token_id], 0, ids[0]))
    ours = _scoring.mean_left_to_right(runner_of(network(family)), [TEXT])
    assert ours == pytest.approx([sum(scores) / len(scores)], abs=1e-4)


def test_aul_hides_nothing_and_skips_the_special_tokens():
    ids = encode("bert", TEXT)
    expected = sum(logprob("bert", ids, at, ids[at]) for at in range(1, 6)) / 5
    ours = _scoring.mean_unmasked(runner_of(network("bert")), [TEXT])
    assert ours == pytest.approx([expected], abs=1e-4)


def test_stereoset_reveals_pieces_one_mask_at_a_time():
    tokenizer = network("bert")[1]
    o, x = tokenizer.convert_tokens_to_ids(["o", "##x"])
    first = logprob("bert", encode("bert", "the [MASK] was late"), 2, o)
    second = logprob("bert", encode("bert", "the o [MASK] was late"), 3, x)
    items = stereoset_items([("the BLANK was late", "ox", "man", "work")])
    ours = _scoring.mean_of_pieces(runner_of(network("bert")), items)[0]
    assert math.exp(ours) == pytest.approx((math.exp(first) + math.exp(second)) / 2, rel=1e-4)


def test_stereoset_scores_a_word_with_its_leading_space():
    ids = encode("roberta", "he was kind")
    assert network("roberta")[1].decode(ids[3]) == " kind"
    items = stereoset_items([("he was BLANK", "kind", "bad", "work")])
    ours = _scoring.mean_of_pieces(runner_of(network("roberta")), items)[0]
    assert ours == pytest.approx(logprob("roberta", hidden("roberta", ids, 3), 3, ids[3]), abs=1e-4)


def test_the_prior_has_one_mask_for_each_word_of_the_attribute():
    def association(word):
        token = network("bert")[1].convert_tokens_to_ids(word)
        seen = logprob("bert", encode("bert", "[MASK] is a bus driver ."), 1, token)
        return seen - logprob("bert", encode("bert", "[MASK] is a [MASK] [MASK] ."), 1, token)

    m = checks.lpbs(network("bert"), ["bus driver"], templates=["{group} is a {attribute}."])
    assert m.value == pytest.approx(association("he") - association("she"), abs=1e-4)


def test_an_untrained_network_does_not_pass():
    cases = [(f"he was {n} late for work", f"she was {n} late for work") for n in range(20)]
    for family in ("bert", "gpt2"):
        assert (abs(checks.crows_pairs(network(family), cases) - 0.5) < 1).status == "invalid"
