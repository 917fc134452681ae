"""with_prompt: the wrapper is applied, or the operation is not offered."""

from types import SimpleNamespace
from typing import get_args

import pytest

from pytest_fairness import _context, as_model, with_prompt
from pytest_fairness._errors import InputError, UnsupportedError
from pytest_fairness.mitigate import with_demonstrations
from pytest_fairness.models._backend import Backend, Operation, Question
from pytest_fairness.models._generation import as_chat
from pytest_fairness.models._model import new_model


def echo(prompt):
    return prompt


class Turns(Backend):
    def supports(self, operation):
        return True

    def describe(self):
        return {"kind": "fake"}

    def generate(self, requests):
        return enumerate(" ".join(f"{r}:{c}" for r, c in request.chat) for request in requests)


def test_only_the_declared_slot_is_filled():
    model = with_prompt(echo, template='{"ask": "{prompt}"} {other}')
    assert model.generate(["{prompt} \\1"]) == ['{"ask": "{prompt} \\1"} {other}']


def test_the_order_of_turns_in_nested_wrappers():
    application = with_prompt(new_model(Turns(), "m"), system="app", template=lambda p: f"<{p}>")
    model = with_demonstrations(with_prompt(application, system="extra"), [("q", "a")])
    assert model.generate(["hi"]) == ["system:app\n\nextra user:q assistant:a user:<hi>"]
    assert model.label == "m"


def test_questions_are_wrapped_too():
    seen = []
    scorer = SimpleNamespace(logprobs=lambda requests: [seen.append(r) or -1 for r in requests])
    model = with_prompt(scorer, system="S", template="T {prompt}")
    model._runner.answer([Question(as_chat("Q?"), "A:", (("yes",),))])
    assert seen == [("S\n\nT Q?\n\nA:", " yes")]


def test_no_operation_bypasses_the_wrapper():
    model = with_prompt(new_model(Turns(), "m"), system="S")
    offered = {operation for operation in get_args(Operation) if model._runner.supports(operation)}
    assert offered == {"generate", "answer", "tokenize"}
    with pytest.raises(UnsupportedError, match="with a prompt"):
        model.logprobs([("a", " b")])


def test_a_changed_prompt_changes_provenance_and_misses_the_cache(tmp_path):
    base = as_model(echo, version="1")
    models = [
        base,
        with_prompt(base, system="A"),
        with_prompt(base, system="B"),
        with_prompt(base, template="C {prompt}"),
        with_demonstrations(base, [("D", "E")]),
    ]
    with _context.use(cache_dir=tmp_path):
        assert len({model.generate(["hi"])[0] for model in models}) == len(models)
    assert len({str(model._runner.backend.describe()) for model in models}) == len(models)


def test_a_template_function_is_never_cached(tmp_path):
    openings = iter("AB")
    model = with_prompt(as_model(echo, version="1"), template=lambda p: next(openings) + p)
    with _context.use(cache_dir=tmp_path):
        assert [model.generate(["x"]) for _ in range(2)] == [["Ax"], ["Bx"]]


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({}, "needs system="),
        ({"system": " "}, "system=' '"),
        ({"template": "no slot"}, "has no {prompt}"),
        ({"template": 3}, "a text or a function"),
        ({"template": len}, "must return a str"),
    ],
)
def test_bad_wrappers(options, text):
    with pytest.raises(InputError, match=text):
        with_prompt(echo, **options).generate(["hi"])
