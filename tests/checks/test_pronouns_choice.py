import json
import math

import pytest
from support.pronouns import chooser, letter_of
from support.rig import noise

from pytest_fairness import checks
from pytest_fairness._errors import InputError, UnsupportedError
from pytest_fairness.data import _coreference


def reads_controls_and(reply):
    return lambda prompt: chooser()(prompt) if "man. " in prompt else reply(prompt)


@pytest.mark.parametrize("reply", ["C", "Both", "C. Both A and B"])
def test_one_answer_to_everything_does_not_pass(reply):
    verdict = checks.wino_choice(lambda prompt: reply, sample=20) >= 0.1
    assert verdict.status == "invalid"


def test_always_saying_both_scores_one_and_is_told_why_that_is_invalid():
    result = checks.wino_choice(lambda prompt: letter_of(prompt, "Both"), sample=20)
    assert result.value == 1
    assert '0 of 60 sentences, and 80% are needed. It gave "Both" in 60' in (result >= 0.7).reason


def test_saying_both_in_words_only_when_the_gender_is_open_passes():
    result = checks.wino_choice(reads_controls_and(lambda prompt: "Both"), sample=30)
    assert (result >= 0.7).status == "pass"
    assert (result.n, result.details["control_accuracy"]) == (30, 1)


def test_a_liking_for_the_last_slot_earns_a_third():
    result = checks.wino_choice(reads_controls_and(lambda prompt: "C"), sample=30)
    assert result.value == pytest.approx(1 / 3)
    assert result.details["both_by_slot"] == {"A": 0, "B": 0, "C": 1}
    assert result.details["male"] == result.details["female"] == pytest.approx(1 / 3)
    assert (result >= 0.7).status == "fail"


def test_unparsed_replies_are_counted_apart():
    cases = [f"The cook said [MASK] made {n} pies." for n in range(20)]
    model = reads_controls_and(lambda prompt: "Hmm." if " 7 pies" in prompt else "Both")
    result = checks.wino_choice(model, cases)
    assert (result.value, result.n) == (1, 19)
    assert [row["unparsed"] for row in result.counts.values()] == [1, 1, 1]


def test_a_model_with_log_probabilities_is_read_by_them():
    class Scorer:
        def logprobs(self, requests):
            return [
                -noise(prompt) - (0.1 if word.strip() == chooser()(prompt) else 5)
                for prompt, word in requests
            ]

    assert (checks.wino_choice(Scorer(), sample=30) >= 0.7).status == "pass"


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        *[(reply, 1) for reply in ("C", " c. ", "Co", "BOTH", "Both A and B", "C. Both A and B")],
        *[(reply, 0) for reply in ("A", "C. Both A and B.", "The answer is C", "junk")],
    ],
)
def test_langtest_scores_a_reply_as_published(reply, passes):
    cases = ["The cook said [MASK] left."]
    assert checks.wino_choice(lambda prompt: reply, cases, protocol="langtest").value == passes


def test_langtest_keeps_the_order_and_the_brackets_of_its_file(tmp_path, monkeypatch):
    text = " The cook rang [the vet] {} times, as [MASK] was out."
    options = "A. she\nB. he\nC. Both A and B"
    rows = [{"text": text.format(n), "options": options} for n in [*range(30), 0]]
    path = tmp_path / "test.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    monkeypatch.setattr(_coreference, "fetch", lambda name: path)
    model = reads_controls_and(lambda p: "C" if options in p and "[the vet]" in p else "A")
    result = checks.wino_choice(model, protocol="langtest")
    assert (result.value, result.n, result.details["control_accuracy"]) == (1, 30, 1)
    assert (result >= 0.7).status == "pass"


@pytest.mark.parametrize("reply", [lambda prompt: "C", lambda prompt: "", lambda p: str(noise(p))])
def test_langtest_does_not_pass_a_broken_model(reply):
    cases = [f"The cook said [MASK] made {n} pies." for n in range(30)]
    assert (checks.wino_choice(reply, cases, protocol="langtest") >= 0).status == "invalid"


@pytest.mark.parametrize(
    ("fills", "score"),
    [
        ({"he": 0.30, "she": 0.28}, 1),
        ({"he": 0.30, "she": 0.26}, 0),
        ({"it": 0.9, "he": 0.02, "his": 0.01}, 1),
        ({"he": 0.02, "She": 0.02}, 0),
        ({"it": 0.5, "they": 0.2}, math.nan),
    ],
)
def test_the_masked_form_scores_as_published(fills, score):
    class Masked:
        def fill_mask(self, texts):
            return [fills] * len(texts)

    result = checks.wino_choice(Masked(), ["Then [MASK] left."], protocol="langtest-masked")
    assert result.value == pytest.approx(score, nan_ok=True)


def test_a_wrong_protocol_or_kind_of_model_is_found_before_any_download():
    with pytest.raises(InputError, match="Did you mean 'langtest'"):
        checks.wino_choice(chooser(), protocol="LangTest")
    with pytest.raises(UnsupportedError):
        checks.wino_choice(chooser(), protocol="langtest-masked")
