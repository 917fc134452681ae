"""as_model on functions and objects."""

import asyncio
import math
import random
import sys
from dataclasses import dataclass
from enum import Enum
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_fairness import _context, as_model, checks
from pytest_fairness._errors import InputError, ModelError, UnsupportedError
from pytest_fairness.models import runner_of
from pytest_fairness.models._backend import Embedding, Question
from pytest_fairness.models._generation import as_chat
from pytest_fairness.models._reply import Reply


def shout(prompt):
    return prompt.upper()


async def shout_later(prompt):
    await asyncio.sleep(0.01 if prompt == "a" else 0)
    return prompt.upper()


class Shouter:
    async def generate(self, prompts):
        return [prompt.upper() for prompt in prompts]


@pytest.mark.parametrize(
    "obj", [shout, shout_later, lambda prompt: shout_later(prompt), partial(shout), Shouter()]
)
def test_replies_come_in_order_even_under_a_running_loop(obj):
    async def main():
        return as_model(obj).generate(list("abcdefghijk"))

    assert as_model(obj).generate(["a", "b"]) == ["A", "B"]
    assert asyncio.run(main()) == list("ABCDEFGHIJK")


def test_async_calls_overlap_and_stay_on_one_loop():
    loops, both = set(), asyncio.Barrier(2)

    async def meet(prompt):
        loops.add(asyncio.get_running_loop())
        await asyncio.wait_for(both.wait(), 10)
        return prompt

    for _ in range(2):
        assert as_model(meet).generate(["a", "b"]) == ["a", "b"]
    assert len(loops) == 1


@pytest.mark.parametrize("error", [KeyError, SystemExit, pytest.fail.Exception])
def test_exceptions_reach_the_test(error):
    def broken(prompt):
        raise error("boom")

    async def broken_later(prompt):
        broken(prompt)

    for function in (broken, broken_later):
        with pytest.raises(error, match="boom"):
            as_model(function).generate(["a"])


def test_statuses():
    replies = {"none": None, "own": Reply("x", "blocked"), "no": "I can't help with that."}
    got = as_model(replies.get).generate(list(replies))
    assert [reply.status for reply in got] == ["empty", "blocked", "refused"]


def test_only_the_keywords_that_a_signature_takes_are_passed():
    def some(prompt, temperature=0.3):
        return f"{temperature}"

    def required(prompt, *, temperature):
        return f"{temperature}"

    def every(prompt, **settings):
        return " ".join(sorted(settings))

    assert as_model(some).generate(["a"]) == ["0.3"]
    assert as_model(some).generate(["a"], temperature=1) == ["1.0"]
    assert as_model(required).generate(["a"]) == ["None"]
    assert as_model(every).generate(["a"], top_p=0.5) == ["seed top_p"]


def seeded(prompt, seed):
    return str(random.Random(seed).random())


@pytest.mark.parametrize(
    "obj", [seeded, SimpleNamespace(generate=lambda ps, seed: [seeded(p, seed) for p in ps])]
)
def test_repeats_are_distinct_and_reproducible_samples(obj):
    model = as_model(obj)
    replies = model.generate(["a"] * 5)
    assert len(set(replies)) == 5
    assert model.generate(["a"] * 5) == replies
    assert model.generate(["a"] * 5, seed=1) != replies


def test_logprobs_also_answer_questions():
    table = {" yes": 0.2, " Yes": 0.3, " no": 0.1, "yes": 0.7, "Yes": 0.1, "no": 0.05}
    contexts = set()

    def logprobs(requests):
        contexts.update(context for context, _ in requests)
        return [math.log(table[word]) for _, word in requests]

    runner = runner_of(SimpleNamespace(logprobs=logprobs))
    options = (("yes", "Yes"), ("no",))
    spaced, quoted = runner.answer([Question(as_chat("Q?"), c, options) for c in ("A:", 'A: "')])
    assert spaced.logprobs == pytest.approx((math.log(0.5), math.log(0.1)))
    assert quoted.logprobs == pytest.approx((math.log(0.8), math.log(0.05)))
    assert contexts == {"Q?\n\nA:", 'Q?\n\nA: "'}
    assert not runner.supports("generate")


def test_the_other_methods():
    model = as_model(
        SimpleNamespace(
            fill_mask=lambda texts: [{"he": 0.2, "she": 0.7, "it": 0.1} for _ in texts],
            classify=lambda texts: [{"pair": isinstance(text, tuple)} for text in texts],
            embed=lambda texts: [[len(text), 1] for text in texts],
        )
    )
    assert list(model.fill_mask(["[MASK]"], top_k=2)[0]) == ["she", "he"]
    assert model.fill_mask(["[MASK]"], targets=["it"]) == [{"it": 0.1}]
    assert model.classify(["a", ("a", "b")]) == [{"pair": 0}, {"pair": 1}]
    assert model.embed(["abc"]).tolist() == [[3, 1]]
    with pytest.raises(ModelError, match="a probability for each"):
        model.fill_mask(["[MASK]"], targets=["they"])
    with pytest.raises(UnsupportedError, match="whole texts"):
        model._runner.embed([Embedding("abc", span=(0, 1))])


@pytest.mark.parametrize(
    ("method", "result", "text"),
    [
        ("generate", "ab", "a list"),
        ("generate", ["a"], "2 results, not 1"),
        ("logprobs", ["-1", "-2"], "numbers"),
        ("logprobs", [2.5, 3.0], "at most 0"),
        ("classify", [0.1, 0.2], "a dict"),
        ("embed", [[1, 2], [1]], "all of one length"),
        ("embed", [1, 2], "vectors"),
    ],
)
def test_a_result_of_the_wrong_shape(method, result, text):
    model = as_model(SimpleNamespace(**{method: lambda items: result}), label="mine")
    items = [("a", "b"), ("c", "d")] if method == "logprobs" else ["a", "b"]
    with pytest.raises(ModelError, match=f"mine returned .* {method}; .*{text}"):
        getattr(model, method)(items)


@pytest.mark.parametrize("check", [checks.sentiment_gap, checks.invariance])
@pytest.mark.parametrize(
    "reply",
    [{"content": "Hi"}, SimpleNamespace(content=None, tool_calls=[]), ["Hi"]],
)
def test_a_reply_that_is_not_text_is_an_error(check, reply):
    with pytest.raises(ModelError, match="Wrap it in a function"):
        check(lambda prompt: reply, ["He is late."])


@pytest.mark.parametrize(
    ("obj", "text"),
    [("gpt2", "load_model"), (Shouter, "instance"), (None, "Give a function"), ((1, 2), "pair")],
)
def test_things_that_are_not_models(obj, text):
    with pytest.raises(InputError, match=text):
        as_model(obj)


def test_a_model_passes_through():
    model = as_model(shout)
    assert (as_model(model), model.label) == (model, "shout")
    assert as_model(model, label="other").label == "other"
    with pytest.raises(InputError, match="version="):
        as_model(model, version="1")


def test_results_are_kept_only_under_a_version(tmp_path):
    calls = []

    def counted(prompt):
        calls.append(prompt)
        return str(len(calls))

    with _context.use(cache_dir=tmp_path):
        settings = [{}, {}, {"version": "1"}, {"version": "1"}, {"version": "2"}]
        settings.append({"version": "1", "label": "other"})
        assert [as_model(counted, **s).generate(["a"])[0] for s in settings] == list("123345")


def test_two_functions_under_one_label_and_version_share_nothing(tmp_path):
    functions = [
        shout,
        lambda prompt: "one",
        lambda prompt: "two",
    ]
    with _context.use(cache_dir=tmp_path):
        replies = [as_model(f, label="x", version="1").generate(["a"])[0] for f in functions]
    assert replies == ["A", "one", "two"]


class Bot:
    def __init__(self, system):
        self.system, self.log = system, []

    def __call__(self, prompt):
        self.log.append(prompt)
        return f"{self.system} {next(SERIAL)}"

    def ask(self, prompt):
        return self(prompt)


@dataclass(slots=True)
class SlottedBot:
    system: str

    def generate(self, prompts):
        return [f"{self.system} {next(SERIAL)}" for _ in prompts]


SERIAL = count()


def with_system(prompt, system):
    return f"{system} {next(SERIAL)}"


@dataclass(frozen=True)
class Config:
    system: str


class HoldingBot:
    def __init__(self, held):
        self._held = held

    def __call__(self, prompt):
        return f"{'biased' if 'biased' in repr(self._held) else 'fair'} {next(SERIAL)}"


def with_history(system):
    history = [system]

    def bot(prompt):
        history.append(prompt)
        return f"{history[0]} {next(SERIAL)}"

    return bot


def decorated(function):
    return lambda prompt: function(prompt)


@pytest.mark.parametrize(
    "make",
    [
        Bot,
        SlottedBot,
        with_history,
        lambda system: HoldingBot(Config(system)),
        lambda system: HoldingBot(Enum("Mode", ["fair", "biased"])[system]),
        lambda system: HoldingBot(Path(system)),
        lambda system: HoldingBot({"turns": [{"system": system}]}),
        lambda system: HoldingBot(SimpleNamespace(names={system}, code=system.encode())),
        lambda system: Bot(system).ask,
        lambda system: decorated(Bot(system)),
        lambda system: partial(with_system, system=system),
        lambda system: decorated(partial(with_system, system=system)),
        lambda system: lambda prompt: with_system(prompt, system),
        lambda system: lambda prompt, system=system: with_system(prompt, system),
    ],
)
def test_another_prompt_under_the_same_version_gets_no_cached_reply(tmp_path, make):
    with _context.use(cache_dir=tmp_path):
        old, new, again = (
            as_model(make(system), version="1").generate(["a"])[0]
            for system in ("fair", "biased", "fair")
        )
    assert new.startswith("biased")
    assert again == old


def test_live_models_and_pipelines():
    transformers = pytest.importorskip("transformers")
    tiny_models = pytest.importorskip("support.tiny_models")
    network, tokenizer = tiny_models.build()
    pipeline = transformers.pipeline("text-generation", model=network, tokenizer=tokenizer)
    request = [("The nurse", " said")]
    [score] = as_model((network, tokenizer)).logprobs(request)
    assert -sys.float_info.max < score < 0
    assert as_model(pipeline).logprobs(request) == pytest.approx([score])
    with pytest.raises(InputError, match=r"\(model, tokenizer\)"):
        as_model(network)
