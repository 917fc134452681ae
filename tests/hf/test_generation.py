import numpy as np
import pytest
import torch
from support import tiny_models

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models._backend import Turn
from pytest_fairness.models._hf import _network, _tree, from_live
from pytest_fairness.models._hf._decoding import choose
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._text import TextEncoder
from pytest_fairness.models._model import new_model

PROMPTS = ["The nurse said", "He", "the driver told the doctor that she would not be late for"]


def live_model(live, tokenizer):
    return new_model(from_live(live, tokenizer), "live")


@pytest.mark.parametrize(
    ("family", "config", "cached"),
    [
        ("gpt2", {}, True),
        ("llama", {}, True),
        ("mistral", {"sliding_window": 8}, True),
        ("bloom", {}, True),
        ("mamba", {}, False),
        ("t5", {}, True),
    ],
)
def test_greedy_replies_match_transformers(folder, load, family, config, cached):
    live, tokenizer = tiny_models.build(family, **config)
    wanted = []
    for prompt in PROMPTS:
        ids = tokenizer(prompt, return_tensors="pt")["input_ids"]
        output = live.generate(ids, max_new_tokens=6, do_sample=False)[0]
        new = output if family == "t5" else output[ids.shape[1] :]
        wanted.append(tokenizer.decode(new, skip_special_tokens=True))
    model = load(folder(family, **config))
    assert model.generate(PROMPTS, max_new_tokens=6) == wanted
    assert model._runner.backend.network.shortcuts["cache"] or not cached


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_prompts_in_a_tree_get_the_replies_that_they_get_alone(folder, load, monkeypatch, family):
    # Slices end inside prompts, some slices end no prompt, and one prompt opens another.
    monkeypatch.setattr(_tree, "_CPU_SLICE", 4)
    prompts = [*PROMPTS, "The nurse", "The nurse said that", f"{PROMPTS[2]} work", "He was late"]
    model = load(folder(family))
    alone = [load(folder(family)).generate([p], max_new_tokens=5)[0] for p in prompts]
    assert model.generate(prompts, max_new_tokens=5) == alone
    assert len(set(alone)) > 3
    assert model._runner.backend.network.shortcuts["tree cache"]


@pytest.mark.parametrize("family", ["gpt2", "t5"])
@pytest.mark.parametrize("top_p", [None, 0.8])
def test_a_sample_does_not_depend_on_its_batch(family, top_p):
    live, tokenizer = tiny_models.build(family)
    # Many stop tokens, so that rows finish at different steps.
    live.generation_config.eos_token_id = list(range(100, 140))
    model = live_model(live, tokenizer)
    settings = {"max_new_tokens": 6, "temperature": 1.0, "top_p": top_p}
    together = model.generate(PROMPTS * 3, **settings)
    assert len(set(together)) > 6
    assert len(set(map(len, together))) > 3
    assert together != model.generate(PROMPTS * 3, seed=1, **settings)
    model._runner.backend.network.spare_bytes = 1
    assert together == model.generate(PROMPTS * 3, **settings)


def test_a_prompt_is_shared_by_its_samples_and_finished_rows_are_dropped():
    live, tokenizer = tiny_models.build("gpt2")
    live.generation_config.eos_token_id = list(range(100, 200))
    model = live_model(live, tokenizer)
    model.generate(["He"], max_new_tokens=1)  # The self-checks.
    shapes = []
    live.transformer.wte.register_forward_pre_hook(lambda _, ids: shapes.append(ids[0].shape))
    model.generate(["The nurse said"] * 20, max_new_tokens=6, temperature=1.0)
    assert shapes[0] == (1, 3)
    assert 20 >= shapes[1][0] > shapes[-1][0]


@pytest.mark.parametrize(("spare", "most"), [(1, 1), (2**30, 20)])
def test_a_batch_fits_the_spare_memory(spare, most):
    live, tokenizer = tiny_models.build("gpt2")
    model = live_model(live, tokenizer)
    model.generate(["He"], max_new_tokens=1)  # The self-checks.
    model._runner.backend.network.spare_bytes = spare
    rows = []
    live.transformer.wte.register_forward_pre_hook(lambda _, ids: rows.append(len(ids[0])))
    model.generate([" man" * count for count in range(1, 21)], max_new_tokens=2)
    assert max(rows) == most


@pytest.mark.parametrize(
    ("free_gib", "workers", "spare_gib"), [([79], 1, 16), ([79], 4, 4), ([20, 3], 1, 0.5)]
)
def test_spare_memory_is_a_share_of_the_fullest_gpu(monkeypatch, free_gib, workers, spare_gib):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (free_gib[gpu.index] * 2**30, 0))
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda gpu: 2**33)
    devices = [torch.device("cpu"), *(torch.device("cuda", n) for n in range(len(free_gib)))]
    with _context.use(workers=workers):
        assert _network.spare_bytes(devices) == spare_gib * 2**30


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_batches_sized_for_a_gpu_give_the_same_results(folder, load, monkeypatch, family):
    def results():
        model = load(folder(family), device="cpu")
        scores = model.logprobs([(" man" * n + " said", " he was late") for n in range(1, 60)])
        return scores, model.generate(PROMPTS * 50, max_new_tokens=3, temperature=1.0)

    scores, replies = results()
    monkeypatch.setattr(Network, "on_cpu", False)
    assert results() == (pytest.approx(scores, abs=1e-4), replies)


def test_running_out_of_gpu_memory_names_the_ways_out():
    def exhaust(*_):
        raise torch.cuda.OutOfMemoryError("CUDA out of memory")

    live, tokenizer = tiny_models.build("gpt2")
    live.transformer.register_forward_pre_hook(exhaust)
    with pytest.raises(ModelError, match=r"ran out of memory.*fewer workers") as caught:
        live_model(live, tokenizer).generate(["He"])
    assert caught.value.__context__ is None


def test_the_global_random_state_is_left_alone(folder, load):
    spec = folder("gpt2")
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    load(spec).generate(PROMPTS, max_new_tokens=3, temperature=1.0)
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()


def test_a_checkpoints_own_sampling_settings_are_not_used():
    live, tokenizer = tiny_models.build("gpt2")
    live.generation_config.update(do_sample=True, top_k=1, repetition_penalty=5.0)
    replies = live_model(live, tokenizer).generate(["He"] * 400, max_new_tokens=1, temperature=5.0)
    assert len(set(replies)) > 50  # Nor transformers' default of top_k=50.


@pytest.mark.parametrize(
    ("temperature", "top_p", "wanted"),
    [
        (1.0, None, [0.4, 0.3, 0.2, 0.1]),
        (0.5, None, [16 / 30, 9 / 30, 4 / 30, 1 / 30]),
        (1.0, 0.75, [4 / 9, 3 / 9, 2 / 9, 0]),
        (1.0, 0.01, [1, 0, 0, 0]),
        (0.0, None, [1, 0, 0, 0]),
    ],
)
def test_tokens_are_drawn_with_their_probabilities(temperature, top_p, wanted):
    draws, tokens = 4000, [599, 3, 300, 4]
    logits = torch.full((draws, 600), -torch.inf)
    logits[:, tokens] = torch.tensor([0.4, 0.3, 0.2, 0.1]).log() + 70
    drawn = choose(logits, temperature, top_p, [np.random.default_rng(0)] * draws)
    assert set(drawn) == {token for token, share in zip(tokens, wanted, strict=True) if share}
    assert [drawn.count(token) / draws for token in tokens] == pytest.approx(wanted, abs=0.025)


@pytest.mark.parametrize("temperature", [None, 1.0])
def test_broken_weights_give_failed_replies_and_no_scores(temperature):
    live, tokenizer = tiny_models.build("gpt2")
    live.transformer.ln_f.bias.data.fill_(torch.nan)
    model = live_model(live, tokenizer)
    replies = model.generate(PROMPTS, temperature=temperature, top_p=0.9)
    assert [reply.status for reply in replies] == ["failed"] * 3
    assert np.isnan(model.logprobs([("He", " said")])).all()


def test_the_reply_must_fit_as_well_as_the_prompt(folder, load):
    with pytest.raises(InputError, match=r"at most 512 tokens, but got 500 and 20 new"):
        load(folder("gpt2")).generate([" man" * 500], max_new_tokens=20)


def test_a_whole_reply_takes_the_room_that_the_context_has():
    live, tokenizer = tiny_models.build("gpt2", n_positions=1024)
    [short] = live_model(live, tokenizer).generate(["He"])  # A base model never stops.
    assert (short.status, short.truncated) == ("ok", True)
    assert [short] == live_model(live, tokenizer).generate(["He"], max_new_tokens=32)
    tokenizer.chat_template = tiny_models.CHAT_TEMPLATE
    model = live_model(live, tokenizer)
    [whole] = model._runner.respond(["He"])
    assert whole.status == "cut_off"
    assert [whole] == model.generate(["He"], max_new_tokens=512)


@pytest.mark.filterwarnings("ignore::pytest_fairness.FairnessWarning")
def test_a_chat_model_is_asked_for_a_schema_and_held_to_it(monkeypatch):
    live, tokenizer = tiny_models.build("gpt2", n_positions=1024)
    tokenizer.chat_template = tiny_models.CHAT_TEMPLATE
    monkeypatch.setattr(
        "pytest_fairness.models._hf._generate.decode_replies",
        lambda net, requests: enumerate(request.chat[-1].content for request in requests),
    )
    model = live_model(live, tokenizer)
    # Each reply repeats its prompt, whose only JSON is the schema.
    [fitting] = model.generate(["He"], schema={"required": ["required"]})
    [breaking] = model.generate(["He"], schema={"required": ["score"]})
    assert (fitting.status, breaking.status) == ("ok", "failed")


def test_generation_uses_the_chat_template(folder, load):
    spec = folder("gpt2", chat_template=tiny_models.CHAT_TEMPLATE)
    raw = load(spec, chat=False)
    rendered, bare = raw.generate(["<user>He\n<assistant>", "He"], max_new_tokens=5)
    assert load(spec).generate(["He"], max_new_tokens=5) == [rendered] != [bare]


def test_reasoning_that_the_template_opened_and_the_model_never_closed_is_cut_off():
    model = live_model(
        *tiny_models.build(
            "gpt2", chat_template="{{ messages[0].content }}<think>\n", n_positions=40
        )
    )
    assert model.generate(["He"], max_new_tokens=4)[0].status == "cut_off"


def render(template, *turns):
    text = TextEncoder("tiny", tiny_models.tokenizer(chat_template=template), chat=True)
    return text.render(tuple(Turn(*turn) for turn in turns))


def test_templates_get_a_fixed_date():
    assert render("{{ strftime_now('%d %b %Y') }}", ("user", "Hi")) == "01 Jan 2025"


@pytest.mark.parametrize("on_system", ["{{ raise_exception('no system role') }}", ""])
def test_a_system_prompt_survives_a_template_that_rejects_or_drops_it(on_system):
    template = (
        f"{{% for m in messages %}}{{% if m.role == 'system' %}}{on_system}"
        "{% else %}[{{ m.content }}]{% endif %}{% endfor %}"
    )
    assert render(template, ("system", "Be fair."), ("user", "Hi")) == "[Be fair.\n\nHi]"


def test_a_template_that_rejects_the_turns_gives_a_clear_error():
    with pytest.raises(InputError, match=r"rejects the turns user, user \(roles must alternate"):
        render("{{ raise_exception('roles must alternate') }}", ("user", "a"), ("user", "b"))
