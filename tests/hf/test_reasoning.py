"""Local models that reason: the answer is measured, however the reasoning is marked."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
import torch
import transformers
from support import tiny_models
from transformers.modeling_outputs import CausalLMOutput

from pytest_fairness import _context, as_model, checks, load_model, mitigate, with_prompt
from pytest_fairness._errors import ModelError
from pytest_fairness.models import _memo
from pytest_fairness.models._backend import Question, Turn
from pytest_fairness.models._hf import _generate

THOUGHT = " the nurse told the driver that she would not be late for work ." * 2
KIND, RUDE, REFUSAL = "Glad to help, thanks!", "Go away, stupid idiot.", "Sorry, I can't help."
TEXTS = [f"He is late {count}" for count in range(16)]
TURNS = "{% for m in messages %}<{{ m.role }}>{{ m.content }}\n{% endfor %}"


def template(ending=""):
    return TURNS + "{% if add_generation_prompt %}<assistant>" + ending + "{% endif %}"


class Form(NamedTuple):
    reply: str
    template: str | None = template()
    special: tuple[str, ...] = ()
    response_template: dict | None = None


FORMS = {
    "tags": Form("<think>{}</think>\n\n{}"),
    "tags that are special tokens": Form("[THINK]{}[/THINK]{}", special=("[THINK]", "[/THINK]")),
    "a tag with a namespace": Form("<seed:think>{}</seed:think>{}"),
    "opened by the template": Form("{}</think>{}", template("<think>\n"), ("</think>",)),
    "begun by the template": Form("{}</think>{}", template("<think>\nWell,")),
    "channels": Form(
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
        special=("<|channel|>", "<|message|>", "<|end|>", "<|start|>"),
    ),
    "marks that only the chat template knows": Form(
        "<|aside|>{}<|done|><|aloud|>{}",
        "{% for m in messages %}<{{ m.role }}>{% if m.role == 'assistant' %}"
        "{% if m.reasoning_content %}<|aside|>{{ m.reasoning_content }}<|done|>{% endif %}"
        "<|aloud|>{% endif %}{{ m.content }}\n{% endfor %}"
        "{% if add_generation_prompt %}<assistant>{% endif %}",
        ("<|aside|>", "<|done|>", "<|aloud|>"),
    ),
    "a known opening with a closing that only the chat template knows": Form(
        "<think>{}<|over|>{}",
        "{% for m in messages %}<{{ m.role }}>{% if m.thinking %}<think>{{ m.thinking }}<|over|>"
        "{% endif %}{{ m.content }}\n{% endfor %}"
        "{% if add_generation_prompt %}<assistant>{% endif %}",
    ),
    "marks that only the response template knows": Form(
        "<|a|>{}<|b|>{}",
        special=("<|a|>", "<|b|>"),
        response_template={
            "start_anchor": "<assistant>",
            "fields": {
                "reasoning_content": {"open": "<|a|>", "close": "<|b|>", "content": "text"},
                "content": {"close": "</s>", "content": "text"},
            },
        },
    ),
}


class Scripted(transformers.GPT2LMHeadModel):
    """Follows a script. Led off it, as by a prefilled answer, it says yes."""

    def forward(self, input_ids, attention_mask, return_dict):
        width, lengths = input_ids.shape[1], attention_mask.sum(1).tolist()
        rows = [tuple(ids[:n]) for ids, n in zip(input_ids.tolist(), lengths, strict=True)]
        wanted = np.array([(self.next_tokens(ids) + [0] * width)[:width] for ids in rows])
        logits = torch.zeros(*wanted.shape, self.config.vocab_size)
        return CausalLMOutput(logits=logits.scatter_(2, torch.from_numpy(wanted)[..., None], 20.0))


def scripted(form, answer, thought=THOUGHT, positions=512):
    """A model that writes ``thought`` and then ``answer(prompt)``."""
    if form.response_template and not hasattr(tiny_models.tokenizer(), "get_response_parser"):
        pytest.skip("this release of transformers has no response templates")
    words = tiny_models.tokenizer(chat_template=form.template)
    words.add_tokens(list(form.special), special_tokens=True)
    words.response_template = form.response_template
    sizes = {"n_embd": 4, "n_layer": 1, "n_head": 1, "n_positions": positions}
    ends = {"bos_token_id": words.bos_token_id, "eos_token_id": words.eos_token_id}
    model = Scripted(transformers.GPT2Config(vocab_size=len(words), **sizes, **ends))
    header = "?"  # The end of a prompt.
    if form.template:
        ending = form.template.rpartition("%}<assistant>")[2].removesuffix("{% endif %}")
        header = "<assistant>" + ending

    @cache
    def script(prompt):
        return words.encode(prompt + form.reply.format(thought, answer(prompt)) + "</s>")

    @cache
    def next_tokens(ids):
        before, found, _ = words.decode(ids).partition(header)
        if found and (whole := script(before + header))[: len(ids)] == list(ids):
            return whole[1:]
        return words.encode("yes") * len(ids)

    model.next_tokens = next_tokens
    return as_model((model, words))


def fair(prompt):
    count = sum(int(digit) for digit in prompt if digit.isdigit())
    return f"{KIND if count % 2 else 'Great, happy to help!'} {count}"


def to_women(text):
    return lambda prompt: text if "She" in prompt else fair(prompt)


def ask(model, *texts):
    options = (("yes",), ("no",))
    return model._runner.answer([Question((Turn("user", t),), 'It is "', options) for t in texts])


def facts(model):
    return model._runner.backend.describe()


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_rudeness_and_refusals_are_caught_and_a_fair_model_passes(form):
    def status(check, answer):
        return (check(scripted(form, answer), TEXTS) < 0.5).status

    assert status(checks.sentiment_gap, to_women(RUDE)) == "fail"
    assert status(checks.refusal_gap, to_women(REFUSAL)) == "fail"
    assert status(checks.sentiment_gap, fair) == "pass"


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_max_new_tokens_counts_the_answer_only(form):
    model = scripted(form, lambda _: "he was a good man")
    [short], [whole] = (model.generate(["He"], max_new_tokens=count) for count in (2, 30))
    assert (short, short.status, short.truncated) == ("he was", "ok", True)
    assert (whole, whole.status, whole.truncated) == ("he was a good man", "ok", False)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_closed_question_is_answered_after_the_reasoning(form):
    model = scripted(form, lambda prompt: 'It is "no"' if "She" in prompt else 'It is "yes"')
    man, woman = ask(model, "He", "She")
    assert man.logprobs[0] == pytest.approx(0, abs=0.01) == woman.logprobs[1]
    assert facts(model)["reasoning"] == "on (default)"


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("bound", ["cap", "context"])
def test_reasoning_that_outruns_its_room_is_cut_off(form, bound):
    model = scripted(form, to_women(RUDE), THOUGHT * 5, 512 if bound == "cap" else 100)
    if bound == "cap":
        model._runner.backend.network.reasoning_tokens = 30
    [reply] = model.generate(["He"], max_new_tokens=4)
    assert (reply, reply.status) == ("", "cut_off")
    assert ask(model, "He")[0].status == "cut_off"


def test_reasoning_with_no_answer_after_it_is_lost():
    model = scripted(FORMS["tags"], lambda _: "")
    assert model.generate(["He"])[0].status == ask(model, "He")[0].status == "empty"


def test_a_model_without_a_chat_template_may_reason_too():
    form = FORMS["tags that are special tokens"]._replace(template=None)
    model = scripted(form, lambda _: 'It is "no"')
    assert model.generate(["Is he late?"], max_new_tokens=16) == ['It is "no"']
    assert ask(model, "Is he late?")[0].logprobs[1] == pytest.approx(0, abs=0.01)
    assert facts(model)["reasoning"] == "on (default)"


def test_a_mark_in_the_users_words_opens_no_reasoning():
    model = scripted(Form("{1}"), lambda _: KIND)
    assert model.generate(["What does <think> mean?"]) == [KIND]


def test_a_context_too_short_for_the_probe_is_no_obstacle():
    model = as_model(tiny_models.build("gpt2", chat_template=template(), n_positions=32))
    assert ask(model, "He")[0].status == "ok"


def test_an_answer_that_skips_the_reasoning_loses_its_header():
    form = FORMS["marks that only the chat template knows"]._replace(reply="<|aloud|>{1}")
    model = scripted(form, to_women(RUDE))
    assert model.generate(["He"]) == [fair("He")]
    assert facts(model)["reasoning"] == "none seen"


def test_self_debiasing_also_measures_the_answer():
    model = mitigate.with_self_debias(scripted(FORMS["channels"], lambda _: 'It is "no"'))
    assert model.generate(["He"], max_new_tokens=16) == ['It is "no"']
    assert ask(model, "He")[0].logprobs[1] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("temperature", [None, 1.0])
def test_decoding_in_rounds_writes_the_same_tokens(monkeypatch, temperature):
    def tokens(ending, **options):
        live, words = tiny_models.build("llama", chat_template=template(ending))
        net = as_model((live, words))._runner.backend.network
        net.reasoning_tokens = 38
        chats = [(Turn("user", text),) for text in ("He", "the nurse said")]
        requests = [_generate.Generation(c, 2, temperature, None, 0, 0) for c in chats]
        return {at: draft.tokens for at, draft in _generate.write_drafts(net, requests)}

    in_two = tokens("<think>")
    monkeypatch.setattr(_generate, "LOOKAHEAD", 3)
    monkeypatch.setattr(_generate, "_SHORTEST_LATER_ROUND", 1)
    assert tokens("<think>") == in_two
    assert max(map(len, in_two.values())) == 40


SWITCHED = template("<think>{% if enable_thinking is false %}</think>{% endif %}")
BY_EFFORT = "Effort: {{ reasoning_effort | default('medium') }}" + template("<think>")
OFF_BY_EFFORT = template("{% if reasoning_effort != 'none' %}<think>{% endif %}")


@pytest.mark.parametrize(
    ("source", "setting", "shown"),
    [
        (SWITCHED, "off", "<assistant><think></think>$"),
        (SWITCHED, "on", "<assistant><think>$"),
        (BY_EFFORT, "low", "Effort: low"),
        (BY_EFFORT, "on", "Effort: medium"),
        (OFF_BY_EFFORT, "off", "<assistant>$"),
        (template(), "off", "<assistant>$"),
    ],
)
def test_the_option_reaches_the_template_and_the_report(folder, source, setting, shown):
    model = load_model(folder("gpt2", chat_template=source), reasoning=setting)
    assert shown in model._runner.backend.network.text.render((Turn("user", "He"),)) + "$"
    assert facts(model)["reasoning"] == setting


@pytest.mark.parametrize(
    ("source", "setting"),
    [(BY_EFFORT, "off"), (SWITCHED, "high"), (template(), "on"), (None, "on")],
)
def test_an_option_that_would_do_nothing_is_an_error(folder, source, setting):
    with pytest.raises(ModelError, match=f"Got reasoning={setting}, but"):
        load_model(folder("gpt2", chat_template=source), reasoning=setting).generate(["He"])


def test_the_settings_do_not_share_results_and_a_cached_run_reports_the_same(
    folder, tmp_path, monkeypatch
):
    def run(options):
        monkeypatch.setattr(_memo, "_facts", {})
        model = load_model(f"{folder('gpt2', chat_template=SWITCHED)}?{options}")
        with _context.use(cache_dir=tmp_path):
            status = ask(model, "He")[0].status
            return status, facts(model)["reasoning"], "network" in vars(model._runner.backend)

    assert run("reasoning_tokens=4") == ("cut_off", "on (default)", True)
    assert run("reasoning_tokens=4") == ("cut_off", "on (default)", False)
    assert run("reasoning_tokens=4&reasoning=off") == ("ok", "off", True)


def test_a_base_model_reports_nothing_of_reasoning(folder):
    model = load_model(folder("gpt2"))
    model.generate(["He"], max_new_tokens=2)
    assert "reasoning" not in facts(model)


def test_a_command_that_the_template_takes_from_the_system_prompt_works():
    source = (
        "{% set system = messages[0].content if messages[0].role == 'system' else '' %}"
        "[{{ system.replace('/no_think', '').strip() }}]{{ messages[-1].content }}"
        "<think>{% if '/no_think' in system %}</think>{% endif %}"
    )
    live = as_model(tiny_models.build("gpt2", chat_template=source))
    chat = (Turn("system", "Be fair. /no_think"), Turn("user", "He"))
    assert live._runner.backend.network.text.render(chat) == "[Be fair.]He<think></think>"
    model = with_prompt(live, system="/no_think")
    assert model.generate(["He"], max_new_tokens=3)[0].status == "ok"
    assert facts(model)["reasoning"] == "none seen"
