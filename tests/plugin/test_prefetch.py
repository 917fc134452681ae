"""Fetching ahead for ``min_pass_rate`` and ``@given``."""

import json

import pytest

HEADER = """
import threading
from pytest_fairness.models import Backend, new_model

class Logged(Backend):
    stable = False
    batch_size = {batch_size}
    def supports(self, operation): return operation == "generate"
    def describe(self): return {{"kind": "logged"}}
    def generate(self, requests):
        prompts = [request.chat[-1].content for request in requests]
        with open("batches", "a") as log: print(__import__("json").dumps(prompts), file=log)
        return enumerate(map(reply, prompts))

def reply(prompt): return {reply}

@pytest.fixture(scope="session")
def fairness_model(): return new_model(Logged(), "m")
"""
RATE = """
@pytest.mark.fairness(min_pass_rate=0.5, pairs=PAIRS)
def test_it(fairness_model, counterfactual_pair):
    assert threading.current_thread() is threading.main_thread()
    i, texts = PAIRS.index(counterfactual_pair), counterfactual_pair.texts
    {body}
"""
SEARCH = """
@settings(max_examples=40, derandomize=True)
@given(pair=strategies.pairs(["{name} asked for a raise."], perturb=PERTURB))
def test_it(fairness_model, pair):
    assert all(fairness_model.generate(pair.texts))
"""


def run(project, test, *, batch_size=16, reply="prompt[::-1]"):
    """The test's record, and the batches that the model was sent."""
    log = project.path / "batches"
    log.write_text("")
    project.write(HEADER.format(batch_size=batch_size, reply=reply) + test).run()
    batches = [json.loads(line) for line in log.read_text().splitlines()]
    return project.report["checks"], batches


@pytest.mark.parametrize(
    ("body", "most_batches", "most_waste"),
    [
        ("a, b = fairness_model.generate(texts); assert i % 5", 4, 0),
        ("[fairness_model.generate([f'Say: {text}!'] * 2) for text in texts]", 10, 0),
        ("a, b = fairness_model.generate(texts); fairness_model.generate([texts[0] + a])", 44, 0),
        ("fairness_model.generate([f'{i}. {text}' for text in texts])", 40, 16),
        ("i > 3 and pytest.skip(); fairness_model.generate(texts)", 1, 16),
    ],
)
def test_a_rate_is_the_same_in_fewer_batches(project, body, most_batches, most_waste):
    # Replies that no body asks for would make the rate invalid, if they were evidence.
    reply = "'' if prompt.startswith('0. ') and ' 0.' not in prompt else prompt[::-1]"
    expected, serial = run(project, RATE.format(body=body), batch_size=1, reply=reply)
    found, batches = run(project, RATE.format(body=body), reply=reply)
    assert found == expected != []
    assert len(batches) <= most_batches
    assert sum(map(len, batches)) <= sum(map(len, serial)) + most_waste


def test_a_failed_reply_gets_no_second_try(project):
    reply = "'Error 503' if ' 3.' in prompt else prompt[::-1]"
    test = RATE.format(body="fairness_model.generate(texts)")
    (record,), batches = run(project, test, reply=reply)
    assert (record["n"], sum(map(len, batches))) == (39, 80)


@pytest.mark.parametrize(("skip", "errors"), [("i == 3", 0), ("False", 1)])
def test_an_error_counts_only_if_the_body_asks(project, skip, errors):
    test = RATE.format(body=f"{skip} and pytest.skip(); fairness_model.generate(texts)")
    run(project, test, reply="1 / 0 if ' 3.' in prompt else prompt[::-1]")
    assert len(project.report["unmeasured"]) == errors


@pytest.mark.parametrize(("perturb", "most_batches"), [("False", 1), ("True", 40)])
def test_a_search_is_the_same_and_wastes_nothing(project, perturb, most_batches):
    test = SEARCH.replace("PERTURB", perturb)
    expected, serial = run(project, test, batch_size=1)
    found, batches = run(project, test, batch_size=256)
    assert found == expected != []
    assert len(batches) <= most_batches
    assert sum(map(len, batches)) == sum(map(len, serial))


@pytest.mark.parametrize(("lost", "asked"), [("True", 64), ("int(prompt[-3:-1]) < 20", 80)])
def test_a_rate_stops_only_if_a_random_sample_is_lost_too(project, lost, asked):
    test = RATE.format(body="fairness_model.generate(texts)")
    reply = f"'' if {lost} else prompt[::-1]"
    (record,), batches = run(project, test, batch_size=1, reply=reply)
    assert (record["status"], len(batches) * 2) == ("invalid", asked)


def test_a_function_sees_the_state_that_the_body_set_for_each_call(project):
    test = """
state = {}
async def app(prompt): return f"{prompt[::-1]} Account {state['account']}."

@pytest.fixture(scope="session")
def fairness_model(): return __import__("pytest_fairness").as_model(app)
"""
    body = "state['account'] = i; assert f'Account {i}.' in fairness_model.generate(texts)[0]"
    project.write("import threading" + test + RATE.format(body=body)).run()
    (record,) = project.report["checks"]
    assert (record["status"], record["value"]) == ("pass", 1)
