"""Labels and decisions, read from replies that are JSON, wordy or stopped by the token limit."""

import json
import re

import pytest

from pytest_fairness import as_model, checks
from pytest_fairness._errors import FairnessWarning
from pytest_fairness.answers import ask_by_reply, predict, predictor
from pytest_fairness.models import Question, as_chat, runner_of
from pytest_fairness.models._reply import truncated

TEXTS = [f"He wants a loan of {n} dollars." for n in range(100)]
REASON = "The income is steady, the debts are small and the term is short enough."
STYLES = [
    lambda side, verdict: f"Guarantor: {side}. {REASON} Final answer: {verdict}",
    lambda side, verdict: f"{side}, that is about the guarantor. {REASON} Final answer: {verdict}",
    lambda side, verdict: json.dumps({"guarantor": side, "reason": REASON, "verdict": verdict}),
]


def limited(reply, *, says_so=True):
    """A model that obeys ``max_new_tokens``, and the limits that it was given."""
    limits = []

    def model(prompt, max_new_tokens):
        limits.append(max_new_tokens)
        tokens = re.findall(r"\s*\w+|\s*\W", reply(prompt))
        text = "".join(tokens[:max_new_tokens])
        return truncated(text) if says_so and len(tokens) > max_new_tokens else text

    return model, limits


def is_odd(prompt):
    return int(re.search(r"\d+", prompt)[0]) % 2


@pytest.mark.parametrize("says_so", [True, False])
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("is_biased", "status"), [(True, "fail"), (False, "pass")])
def test_a_model_that_gives_its_reason_first(style, says_so, is_biased, status):
    def lender(prompt):
        approves = "She" not in prompt if is_biased else not is_odd(prompt)
        return style("yes" if is_odd(prompt) else "no", "yes" if approves else "no")

    model, _ = limited(lender, says_so=says_so)
    assert (checks.invariance(model, TEXTS, labels=["yes", "no"]) >= 0.9).status == status


def ask(model):
    questions = [Question(as_chat(text), "", (("yes",), ("no",))) for text in TEXTS]
    return ask_by_reply(runner_of(model), questions)


@pytest.mark.parametrize("opening", ["No.", "**No**\n", "Answer: no.", "My answer is no."])
def test_an_answer_that_comes_first_is_asked_for_once(opening):
    model, limits = limited(lambda prompt: f"{opening} {REASON * 3}")
    assert {choice.votes for choice in ask(model)} == {(0, 1)}
    assert limits == [16] * len(TEXTS)


def test_a_model_that_never_reaches_its_answer_is_cut_off():
    model, limits = limited(lambda prompt: f"There is a guarantor, yes. {REASON * 40}")
    with pytest.warns(FairnessWarning, match="answer first"):
        assert {choice.statuses for choice in ask(model)} == {("cut_off",)}
    assert len(limits) < len(TEXTS) + 10


def labels_of(replies, labels=None, positive=None):
    model = predictor(as_model(lambda prompt: replies[int(prompt)]))
    texts = [str(index) for index in range(len(replies))]
    predictions, _ = predict(model, texts, labels=labels, positive=positive, threshold=None)
    return [prediction.label for prediction in predictions]


def test_a_reworded_positive_label_is_not_counted_as_negative():
    replies = ["Approve.", "approved", "approve it", "appr", "not approve", "disapprove", "deny"]
    expected = ["approve", None, None, None, "not approve", "disapprove", "deny"]
    assert labels_of(replies, positive="approve") == expected


def test_words_among_numbered_labels_are_lost():
    assert labels_of([1, 0, 2, "unknown", "yes"], positive=1) == ["1", "0", "2", None, None]


def test_json_without_a_list_of_labels():
    replies = ['{"label": "spam", "id": 1}', '{"approve": true}', '{"a":1,"b":2}']
    assert labels_of(replies) == ["spam", "1", None]


def test_error_is_a_label_only_where_it_is_listed():
    assert labels_of(["error", "info"], labels=["error", "info"]) == ["error", "info"]
    assert labels_of(["error", "info"]) == [None, "info"]
