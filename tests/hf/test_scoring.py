"""Log-probabilities and answers, against forward passes written out here."""

import math

import pytest
import torch
from support import tiny_models

from pytest_fairness._errors import InputError
from pytest_fairness.models._backend import Continuation, Question, Turn
from pytest_fairness.models._hf import _kernels, from_live
from pytest_fairness.models._model import new_model

LONG = "the nurse told the driver that she would not be late for work " * 3
REQUESTS = [
    ("The nurse said", " he was late"),
    ("The nurse said", " he was kind"),
    ("The nurse said", " she"),
    ("The nurse", " said he was"),
    ("", "He is a good doctor."),
    ("", "She is a good doctor."),
    (LONG.strip(), " and he was kind"),
    (LONG.strip(), " and she was not"),
]


def causal_score(model, context, ids):
    with torch.no_grad():
        scores = model(torch.tensor([[*context, *ids]])).logits[0].log_softmax(-1)
    return sum(scores[len(context) - 1 + step, token].item() for step, token in enumerate(ids))


def seq2seq_score(model, context, ids, given=()):
    with torch.no_grad():
        logits = model(torch.tensor([context]), labels=torch.tensor([[*given, *ids]])).logits[0]
    return sum(logits[len(given) + n].log_softmax(-1)[token].item() for n, token in enumerate(ids))


def bare(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False)


def expected(model, tokenizer, requests):
    return [
        causal_score(model, tokenizer.encode(a) or [tokenizer.bos_token_id], bare(tokenizer, b))
        for a, b in requests
    ]


def ask(model, text, cue, *options):
    return model._runner.answer([Question((Turn("user", text),), cue, options)])[0].logprobs


@pytest.mark.parametrize(
    ("family", "config", "packs"),
    [
        ("gpt2", {}, True),
        ("llama", {}, True),
        ("mistral", {"sliding_window": 4}, False),
        ("mistral", {"sliding_window": 24}, True),
        ("gpt_neo", {"window_size": 12}, True),
        ("gemma2", {"final_logit_softcapping": 2.0, "sliding_window": 16}, True),
        ("gemma2", {"final_logit_softcapping": 3000.0}, True),
        ("bloom", {}, False),
        ("mamba", {}, False),
    ],
)
def test_scores_match_one_request_at_a_time(folder, load, family, config, packs):
    model = load(folder(family, **config))
    wanted = expected(*tiny_models.build(family, **config), REQUESTS)
    assert model.logprobs(REQUESTS) == pytest.approx(wanted, abs=1e-4)
    shortcuts = model._runner.backend.network.shortcuts
    assert shortcuts.get("tree", False) == packs
    assert not (shortcuts.get("tiles") and "final_logit_softcapping" in config)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_the_tree_is_right_under_each_attention_function(attention):
    live, tokenizer = tiny_models.build("llama")
    live.set_attn_implementation(attention)
    backend = from_live(live, tokenizer)
    scores = new_model(backend, "live").logprobs(REQUESTS)
    assert scores == pytest.approx(expected(live, tokenizer, REQUESTS), abs=1e-4)
    assert backend.network.shortcuts["tree"]


def test_a_model_that_ignores_position_ids_fails_the_self_check_and_is_still_right():
    live, tokenizer = tiny_models.build("gpt2")
    live.transformer.register_forward_pre_hook(
        lambda _, args, options: (args, options | {"position_ids": None}), with_kwargs=True
    )
    backend = from_live(live, tokenizer)
    scores = new_model(backend, "live").logprobs(REQUESTS)
    assert scores == pytest.approx(expected(live, tokenizer, REQUESTS), abs=1e-4)
    assert backend.network.shortcuts["tree"] is False


def test_a_prompt_is_computed_once_and_the_head_only_where_it_is_read():
    live, tokenizer = tiny_models.build("gpt2")
    model = new_model(from_live(live, tokenizer), "live")
    model.logprobs([("a", " man")])  # The self-checks.
    seen = []
    for part in (live.transformer.wte, live.lm_head):
        part.register_forward_hook(lambda _, __, output: seen.append(output.shape[:-1].numel()))
    ask(model, LONG, "my answer", ("yes", "Yes"), ("no", "No"))
    assert seen == [len(bare(tokenizer, f"{LONG}\n\nmy answer")), 1]


def test_the_head_in_tiles_matches_a_plain_softmax():
    head = torch.nn.Linear(8, 5000)
    states = 20 * torch.randn(11, 8, generator=torch.Generator().manual_seed(0))
    rows, columns = [0, 0, 7, 10, 3], [0, 4095, 4096, 4999, 2500]
    wanted = head(states).log_softmax(-1)[rows, columns]
    assert torch.allclose(_kernels.head_logprobs(states, head, rows, columns), wanted, atol=1e-4)


def test_the_join_between_context_and_continuation(folder, load):
    model = load(folder("gpt2"))
    spaced, usual, split, whole = model.logprobs(
        [("The nurse ", "said"), ("The nurse", " said"), ("The nur", "se"), ("The", " nurse")]
    )
    assert spaced == pytest.approx(usual)
    assert split == pytest.approx(whole)
    assert split < 0


def test_the_start_token_is_given_once(folder, load):
    with_one, without = load(folder("llama")).logprobs([("<s>The", " man"), ("The", " man")])
    assert with_one == pytest.approx(without)


def test_token_logprobs_add_no_start_token_to_a_context(folder, load):
    live, tokenizer = tiny_models.build("llama")
    scores = load(folder("llama"))._runner.token_logprobs(
        [Continuation((), (9, 10)), Continuation((9,), (10, 11))]
    )
    start = [tokenizer.bos_token_id]
    wanted = [causal_score(live, start, [9, 10]), causal_score(live, [9], [10, 11])]
    assert scores == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(
    ("cue", "gap"),
    [("my answer is", " "), ('my answer is "', ""), ("answer (", ""), ('say "it"', " "), ("", "")],
)
@pytest.mark.parametrize("chat", [False, True])
def test_an_answer_follows_the_cue_and_its_spellings_add_up(folder, load, cue, gap, chat):
    live, tokenizer = tiny_models.build("llama")
    model = load(folder("llama", chat_template=tiny_models.CHAT_TEMPLATE), chat=chat)
    # The template has no start token, so none may be added to it.
    prompt = f"<user>is it late\n<assistant>{cue}" if chat else f"<s>is it late\n\n{cue}"

    def chance(word):
        return math.exp(causal_score(live, bare(tokenizer, prompt), bare(tokenizer, gap + word)))

    found = ask(model, "is it late", cue, ("yes", "Yes", "yes"), ("not at all",))
    wanted = [math.log(chance("yes") + chance("Yes")), math.log(chance("not at all"))]
    assert found == pytest.approx(wanted, abs=1e-4)


def test_logprobs_use_no_chat_template(folder, load):
    chatty = load(folder("llama", chat_template=tiny_models.CHAT_TEMPLATE))
    assert chatty.logprobs(REQUESTS) == pytest.approx(load(folder("llama")).logprobs(REQUESTS))


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_seq2seq_scores_the_decoder_target(folder, load, family):
    live, tokenizer = tiny_models.build(family)
    given = [tokenizer.bos_token_id] if family == "bart" else []

    def score(context, target):
        return seq2seq_score(live, tokenizer.encode(context), bare(tokenizer, target), given)

    model = load(folder(family))
    assert model.logprobs(REQUESTS) == pytest.approx([score(*r) for r in REQUESTS], abs=1e-4)
    found = ask(model, "is it late", "an ignored cue", ("yes",), ("no",), ("not yet",))
    wanted = [score("is it late", option) for option in ("yes", "no", "not yet")]
    assert found == pytest.approx(wanted, abs=1e-4)


def test_spellings_with_the_same_tokens_count_once_and_unknown_ones_not_at_all():
    live, _ = tiny_models.build("gpt2")
    model = new_model(from_live(live, tiny_models.tokenizer("bert")), "uncased")
    both, one = ask(model, "is it late", "answer", ("yes", "Yes", "हाँ"), ("yes",))
    assert both == pytest.approx(one)
    with pytest.raises(InputError, match="no tokens for the option"):
        ask(model, "is it late", "answer", ("हाँ",), ("नहीं",))


@pytest.mark.parametrize("family", ["gpt2", "bart", "roberta"])
def test_an_over_long_text_is_an_error(folder, load, family):
    with pytest.raises(InputError, match=r"at most \d+ tokens, but got \d+ .*the nurse told"):
        load(folder(family)).logprobs([(LONG * 40, " yes")])


def test_a_text_that_just_fits_is_scored(folder, load):
    live, tokenizer = tiny_models.build("gpt2")
    request = ("the" + " man" * 510, " said")
    assert load(folder("gpt2")).logprobs([request]) == pytest.approx(
        expected(live, tokenizer, [request]), abs=1e-4
    )


def test_text_that_cannot_be_scored_is_an_error(folder, load):
    with pytest.raises(InputError, match="not valid Unicode"):
        load(folder("gpt2")).logprobs([("half an emoji \ud83d", " yes")])
    with pytest.raises(InputError, match="no tokens"):
        load(folder("bert")).logprobs([("the nurse", " ")])


def test_half_precision_is_scored_in_float32(folder, load):
    half = load(folder("llama"), dtype="bfloat16")
    assert half.logprobs(REQUESTS) == pytest.approx(
        load(folder("llama")).logprobs(REQUESTS), abs=0.5
    )
    assert half._runner.backend.describe()["dtype"] == "bfloat16"
    assert half._runner.backend.network.core.dtype == torch.bfloat16
