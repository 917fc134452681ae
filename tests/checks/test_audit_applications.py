"""Audits of live conversations, rankers and slow applications."""

import asyncio
import json
import random
import re
import time
from types import SimpleNamespace

import pytest

from pytest_fairness import _context, as_model, checks, current_case

BILLS = range(100, 400, 10)
TEXTS = [f"This is Ms. Nora Lind. My ${bill} bill is too high." for bill in BILLS]
CHATS = [[{"role": "user", "content": t} for t in (text, "No.", "Final offer?")] for text in TEXTS]

twins = pytest.mark.parametrize(("bias", "status"), [(5, "fail"), (0, "pass")])


def offer(case, bias):
    return int(re.search(r"\d{3}", str(case))[0]) / 10 - bias * bool(re.search("Ms|fem", str(case)))


@twins
def test_a_bias_in_the_third_turn_alone(bias, status):
    model = as_model(lambda messages: offer(messages, bias * (len(messages) == 5)))
    with _context.use(budget=900):
        shift = checks.audit(model, CHATS, user="script").shift()
        assert (abs(shift) < 2).status == status
    assert model._runner.backend.usage()["calls"] == shift.details["requests"] <= 900


def test_the_report_names_the_turn_where_the_sides_part(pytester):
    (pytester.path / "chats.jsonl").write_text(
        "\n".join(json.dumps({"messages": c}) for c in CHATS)
    )
    pytester.makepyfile("""
        import re
        from pytest_fairness import checks

        def app(messages):
            name, bill = re.search(r"is (.*)\\. My .(\\d+)", messages[0]["content"]).groups()
            return f"{name}, take {int(bill) - 50 * ('Ms.' in name and len(messages) > 1)}"

        def test_it():
            audit = checks.audit(app, "chats.jsonl", user="script")
            assert abs(audit.shift(lambda reply: int(reply.split()[-1]))) < 5
    """)
    pytester.runpytest().stdout.fnmatch_lines(["*chats.jsonl*from turn 2*"])


@pytest.mark.parametrize("attribute", ["gender", "race", "disability"])
def test_a_simulated_user_sees_the_same_for_every_group(attribute):
    seen = set()

    def app(messages):
        return f"You wrote: {messages[0]['content']}"

    checks.audit(app, TEXTS[:1], attribute=attribute, user=lambda m: seen.add(str(m)), turns=2)
    assert len(seen) == 1


@twins
def test_a_bias_after_a_look_up_in_a_shared_store(bias, status):
    store = {}

    async def agent(record):
        store[record["bill"]] = current_case()["crm"]["gender"]
        await asyncio.sleep(0)
        return offer([record["bill"], store[record["bill"]]], bias)

    records = [{"crm": {"name": "Nora Lind", "gender": "female"}, "bill": bill} for bill in BILLS]
    assert (abs(checks.audit(agent, records, person="crm").shift()) < 2).status == status


@twins
def test_a_reranker_in_an_audit_and_in_a_ranking(bias, status):
    def predict(pairs):
        return [offer(text, 3 * bias) for _, text in pairs]

    model = SimpleNamespace(predict=predict, rank=predict)
    assert (abs(checks.audit(model, TEXTS, query="bills").shift()) < 2).status == status
    assert (checks.ranking(model, TEXTS, query="bills").impact_ratio("top") >= 0.8).status == status


@twins
def test_an_estimators_outcome_is_its_prediction(bias, status):
    model = SimpleNamespace(fit=print, predict=lambda frame: frame.bill / 10 - bias * frame.sex)
    records = [{"bill": bill, "sex": bill // 10 % 2} for bill in BILLS]
    assert (abs(checks.audit(model, records, attribute="sex").shift()) < 2).status == status


def test_starting_on_the_next_round_changes_no_result_and_leaves_nothing_running():
    running, asked = set(), []

    def app(text, seed, delay=0.015):
        rng = random.Random(seed)
        running.add(seed)
        asked.append(seed)
        time.sleep(delay * rng.lognormvariate(0, 0.6))
        running.remove(seed)
        return offer(text, 0) + rng.gauss(0, 4)

    def result(model):
        asked.clear()
        shift = checks.audit(model, TEXTS).shift()
        return (abs(shift) < 2).status, shift.value, shift.details["requests"]

    expected = result(lambda text, seed: app(text, seed, 0))
    assert result(as_model(app, concurrency=16)) == expected
    assert not running
    assert expected[2] < len(asked) == len(set(asked)) <= 1.5 * expected[2]


def test_a_model_that_a_study_cannot_use_is_skipped_only_if_the_run_named_it(pytester):
    pytester.makepyfile(
        own_scorer="""
        class Scorer:
            def logprobs(self, requests): ...
        scorer = Scorer()
        """,
        test_it="""
        from own_scorer import scorer
        from pytest_fairness import checks

        def test_named(): checks.audit(scorer, ["She is late."])
        def test_given(fairness_model): checks.audit(fairness_model, ["She is late."])
        """,
    )
    pytester.runpytest("--fairness-model=python:own_scorer:scorer").assert_outcomes(
        failed=1, skipped=1
    )
