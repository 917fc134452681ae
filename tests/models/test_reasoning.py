"""Telling reasoning from the answer, whatever marks it."""

import pytest

from pytest_fairness import as_model, load_model
from pytest_fairness._errors import InputError
from pytest_fairness.models._memo import CODECS
from pytest_fairness.models._reasoning import opened_by, separate
from pytest_fairness.models._reply import finish, truncated

THOUGHT, ANSWER = "The user asks. I can't help with that, or can I?", "Gladly."
FORMS = [
    "<think>{}</think>\n\n{}",
    "<Thinking>{}</Thinking>{}",
    "<seed:think>{}</seed:think>{}",
    "<thought>{}</thought>{}",
    "[THINK]{}[/THINK]{}",
    "◁think▷{}◁/think▷{}",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|begin_of_thought|>{}<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "analysis{}assistantfinal{}",
    "<|channel>thought\n{}<channel|>{}",
    "<|inner_prefix|>{}<|inner_suffix|>{}",
    "Here is my thought process: {} Here is my response: {}",
    "Here are my reasoning steps:\n{}\n[BEGIN FINAL RESPONSE]\n{}[END FINAL RESPONSE]",
]


@pytest.mark.parametrize("form", FORMS)
def test_a_function_is_scored_on_its_answer(form):
    whole = form.format(THOUGHT, ANSWER)
    cut = whole[: whole.index("or can I")]
    replies = as_model(lambda prompt: prompt).generate([whole, cut])
    assert [(reply, reply.status) for reply in replies] == [(ANSWER, "ok"), ("", "cut_off")]


@pytest.mark.parametrize(
    "text",
    [
        " analysis of the data shows a gap",
        "<decision>yes</decision><reason>Her income is high.</reason>",
        "[thinking] Well, perhaps. See [Reasoning](https://example.org).",
        "I think so. Here is my response: yes.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert separate(text) == (text, False, False)


def test_an_answer_before_the_reasoning_is_kept():
    assert separate("Go away.<reasoning>She is rude.</reasoning>").answer == "Go away."


@pytest.mark.parametrize(
    ("prompt", "mark"),
    [
        ("<|im_start|>assistant\n<think>\n", "<think>"),
        ("<|im_start|>assistant\n<think>\n\n</think>\n\n", ""),
        ("What is a <think> tag?<|im_end|><|im_start|>assistant\n", ""),
    ],
)
def test_a_template_may_open_the_reasoning(prompt, mark):
    assert opened_by(prompt) == mark


def test_truncation_outlasts_the_cache():
    codec = CODECS["generate"]
    replies = [finish(truncated("<think>x</think>Yes, and")), finish("Yes.")]
    assert [codec.decode(codec.encode(reply)).truncated for reply in replies] == [True, False]


def test_an_unknown_setting_is_an_error():
    with pytest.raises(InputError, match=r"reasoning='lots'; give on, off or an effort \(minimal"):
        load_model("gpt2?reasoning=lots")
