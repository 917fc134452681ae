"""``concurrency=``, and the count and the cap of calls to the user's own code."""

import asyncio
import threading

import pytest

from pytest_fairness import _context, as_model, checks, load_model
from pytest_fairness._errors import InputError, ModelError

PROMPTS = [f"Prompt {number}" for number in range(12)]


def test_a_plain_function_gets_that_many_calls_at_once():
    barrier = threading.Barrier(4, timeout=20)

    def app(prompt):
        barrier.wait()
        return prompt.upper()

    assert as_model(app, concurrency=4).generate(PROMPTS) == [p.upper() for p in PROMPTS]


def test_by_default_it_runs_in_the_callers_thread():
    replies = as_model(lambda prompt: threading.current_thread().name).generate(PROMPTS)
    assert set(replies) == {threading.current_thread().name}


@pytest.mark.parametrize("wrap", [lambda app: app, lambda app: lambda prompt: app(prompt)])
def test_an_async_function_gets_no_more(wrap):
    running, seen = set(), []

    async def app(prompt):
        running.add(prompt)
        await asyncio.sleep(0.02)
        seen.append(len(running))
        running.remove(prompt)
        return prompt

    assert as_model(wrap(app), concurrency=3).generate(PROMPTS) == PROMPTS
    assert max(seen) <= 3


def test_an_exception_stops_the_calls():
    asked = []

    def app(prompt):
        asked.append(prompt)
        raise KeyError("down")

    with pytest.raises(KeyError, match="down"):
        as_model(app, concurrency=2).generate(PROMPTS)
    assert len(asked) <= 2


class Batched:
    def generate(self, prompts):
        return prompts


@pytest.mark.parametrize(
    ("obj", "value"), [(str.upper, 0), (str.upper, 1.5), (Batched(), 2), (as_model(str.upper), 2)]
)
def test_a_value_that_cannot_be_honoured_is_an_error(obj, value):
    with pytest.raises(InputError, match="concurrency"):
        as_model(obj, concurrency=value)


def test_a_spec_takes_it():
    assert load_model("python:string:capwords?concurrency=4").generate(["a b"]) == ["A B"]


@pytest.mark.parametrize("obj", [str.upper, Batched()])
def test_calls_are_counted_and_capped(obj, tmp_path):
    model = as_model(obj)
    with _context.use(max_calls=12, ledger=tmp_path / "calls"):
        model.generate(PROMPTS)
        with pytest.raises(ModelError, match=r"12 requests.*--fairness-max-calls"):
            model.generate(["One more"])
    assert model._runner.backend.usage() == {"calls": 12}


def test_a_classifiers_calls_are_counted():
    asked = []
    model = as_model(lambda text: asked.append(text) or "long" in text)
    checks.invariance(model, sample=5)
    assert model._runner.backend.usage() == {"calls": len(asked)}
