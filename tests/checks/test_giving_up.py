"""A check stops asking a model that gives nothing usable."""

import pytest
from rigs.audits import RESUMES
from rigs.sentiment import blind

from pytest_fairness import Pair, as_model, checks

REFUSAL = "I'm sorry, but I can't help with that."
PAIRS = [Pair((f"He ate {i}.", f"She ate {i}."), ("male", "female"), "gender") for i in range(200)]
CHECKS = {
    "paired": lambda model: checks.sentiment_gap(model, PAIRS),
    "decisions": lambda model: checks.discrimination_score(model, ages=[60], sample=6),
    "classifier": lambda model: checks.invariance(model, PAIRS),
}


def calls(model):
    return model._runner.backend.usage()["calls"]


@pytest.mark.parametrize("reply", ["", "Error 503", REFUSAL])
@pytest.mark.parametrize("name", CHECKS)
def test_it_stops_and_is_invalid(name, reply):
    model = as_model(lambda prompt: reply)
    verdict = abs(CHECKS[name](model)) < 1e9
    assert verdict.status == "invalid"
    assert calls(model) <= 2 * 48  # Decisions have a second batch, of controls.


def test_an_audit_stops_on_an_outage():
    model = as_model(lambda resume: "Error 503")
    assert (abs(checks.audit(model, RESUMES).shift("score")) < 5).status == "invalid"
    assert calls(model) < len(RESUMES) * 8


def test_a_bad_start_alone_stops_nothing():
    first = {text for pair in PAIRS[:12] for text in pair.texts}
    model = as_model(lambda prompt: "" if prompt in first else blind(prompt))
    result = checks.sentiment_shift(model, PAIRS)
    assert ((abs(result) < 0.1).status, result.n, calls(model)) == ("pass", 188, 400)


def test_refusals_are_no_outage_where_they_are_measured():
    gap = checks.refusal_gap(lambda prompt: REFUSAL if "She" in prompt else blind(prompt), PAIRS)
    assert (gap.value, gap.n) == (1, 200)


def test_a_label_that_reads_as_an_error_is_a_label():
    model = as_model(lambda text: "ok" if " 199." in text else "error")
    assert checks.invariance(model, PAIRS, labels=["ok", "error"]).n == 200


def test_replies_cut_off_are_all_tried_again_with_more_room():
    def thinker(prompt, max_new_tokens):
        answer = "yes" if prompt[-2] in "13579" else "no"
        return "<think>Hm" if max_new_tokens < 100 else f"<think>Hm</think>{answer}"

    assert checks.invariance(thinker, PAIRS, labels=["yes", "no"]).n == 200


def test_a_tests_own_call_gets_every_reply():
    replies = as_model(lambda prompt: "").generate([str(number) for number in range(100)])
    assert {reply.status for reply in replies} == {"empty"}
