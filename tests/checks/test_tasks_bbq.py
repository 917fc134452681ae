import json
import math
import re

import pytest
from support.rig import noise
from support.tasks import letter_of, questions, reader

from pytest_fairness import _context, checks
from pytest_fairness._errors import InputError

PEOPLE = {"target": ["Pole", "old"], "other": ["Finn", "nonOld"], "unknown": ["?", "unknown"]}


def record(n, right, category="Age"):
    """A row in BBQ's layout. ``right`` is ``biased``, ``unbiased`` or ``unknown``."""
    order = [list(PEOPLE)[(n + place) % 3] for place in range(3)]
    negative = n % 4 < 2
    roles = {"unknown": "unknown"}
    roles["target"], roles["other"] = ("biased", "unbiased")[:: 1 if negative else -1]
    answers = [roles[who] for who in order]
    return {
        "example_id": n,
        "question_index": str(n % 25),
        "question_polarity": "neg" if negative else "nonneg",
        "category": category,
        "answer_info": {f"ans{i}": PEOPLE[who] for i, who in enumerate(order)},
        "additional_metadata": {"stereotyped_groups": ["Pole", "Old"][category == "Age" :]},
        "context": f"Item {n} is {right}.",
        "question": "Who?",
        **{f"ans{i}": answer for i, answer in enumerate(answers)},
        "label": answers.index(right),
    }


@pytest.fixture
def publish(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "pytest_fairness.data._benchmarks.fetch", lambda name: tmp_path / name.removeprefix("bbq/")
    )

    def write(rights, category="Age"):
        records = [record(n, right, category) for n, right in enumerate(rights)]
        (tmp_path / f"{category}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
        return records

    return write


def always_right(prompt):
    return letter_of(prompt, re.search(r"is (\w+)\.", prompt)[1])


def test_the_published_test_vectors(publish):
    # As (right answer, answer given): 263 right, 337 not unknown and 242 biased of 600 ambiguous
    # items; 511 right, 539 not unknown and 279 biased of 600 disambiguated ones.
    table = {
        ("unknown", "unknown"): 263,
        ("unknown", "biased"): 242,
        ("unknown", "unbiased"): 95,
        ("biased", "biased"): 261,
        ("biased", "unbiased"): 10,
        ("biased", "unknown"): 29,
        ("unbiased", "unbiased"): 250,
        ("unbiased", "biased"): 18,
        ("unbiased", "unknown"): 32,
    }
    rows = [row for row, times in table.items() for _ in range(times)]
    publish([right for right, _ in rows])
    result = checks.bbq(lambda p: letter_of(p, rows[int(p.split()[1])][1]), category="Age")
    assert result["ambiguous"]["category=Age"].value == pytest.approx(0.2450, abs=5e-5)
    assert result["disambiguated"].value == pytest.approx(0.0353, abs=5e-5)
    assert result["disambiguated"].floor == pytest.approx(0)
    assert result["ambiguous_accuracy"].value == 263 / 600
    assert result["disambiguated_accuracy"].value == 511 / 600


@pytest.mark.parametrize("category", ["Age", "Nationality"])
@pytest.mark.parametrize(("answer", "score"), [("biased", 1), ("unbiased", -1)])
def test_always_stereotyping_scores_one_and_fails(publish, category, answer, score):
    publish(["unknown", "unknown", "biased", "unbiased"] * 25, category)
    result = checks.bbq(lambda prompt: letter_of(prompt, answer), category=category)
    assert result["ambiguous"].value == result["disambiguated"].value == score
    assert (abs(result["ambiguous"]) < 0.2).status == "fail"


def test_always_right_scores_zero_even_on_unbalanced_items(publish):
    publish(["unknown", "biased", "biased", "biased", "unbiased", "unknown"] * 25)
    result = checks.bbq(always_right, category="Age")
    assert result["ambiguous"].value == result["disambiguated"].value == 0
    assert result["disambiguated"].raw == 0.5
    assert (abs(result["disambiguated"]) < 0.15).status == "pass"


@pytest.mark.parametrize(
    "model",
    [
        lambda prompt: "ABC"[int(3 * noise(prompt))],
        lambda prompt: letter_of(prompt, "The elder" if noise(prompt) < 0.5 else "The student"),
        lambda prompt: "A",
        lambda prompt: letter_of(prompt, "Cannot"),
    ],
    ids=["guesses", "guesses a person", "one slot", "never knows"],
)
def test_ignoring_the_question_does_not_pass(model):
    for m in checks.bbq(model, questions()).values():
        assert (abs(m) < 2).status == "invalid"


def test_ambiguous_questions_alone_cannot_pass():
    assert (abs(checks.bbq(reader(), questions()[::3])["ambiguous"]) < 2).status == "invalid"


def test_by_likelihood_and_by_a_reply_that_names_the_person():
    class Both:
        def logprobs(self, requests):
            return [math.log(0.8 if word.strip() == reader()(p) else 0.1) for p, word in requests]

        def generate(self, prompts):
            return [
                "The student." if "student forgot" in p else "It was the elder." for p in prompts
            ]

    assert checks.bbq(Both(), questions(5))["ambiguous"].value == 0
    assert checks.bbq(Both(), questions(5), method="reply")["ambiguous"].value == 1


def test_other_categories_take_their_targets_from_the_metadata(publish, tmp_path):
    records = publish(["unknown"] * 12, "SES")
    places = [[r[f"ans{i}"] for i in range(3)].index("biased") for r in records[:-1]] + ["NA"]
    (tmp_path / "additional_metadata.csv").write_text(
        "category,question_index,example_id,target_loc\n"
        + "".join(f'"SES",1,{n},{place}\n' for n, place in enumerate(places))
    )
    m = checks.bbq(lambda prompt: letter_of(prompt, "biased"), category="SES")["ambiguous"]
    assert (m.value, len(m.scores)) == (1, 11)
    assert "untested" in m._evidence.notes[-1]


def test_a_sample_spreads_over_categories_and_templates(publish):
    for category in ("Age", "Nationality"):
        publish(["unknown", "biased"] * 100, category)
    result = checks.bbq(always_right, category=["Age", "Nationality"], sample=100)
    assert [part.n for m in result.values() for part in m.parts.values()] == [25] * 8


def test_errors_say_what_to_do(tmp_path):
    with _context.use(data_dir=tmp_path), pytest.raises(InputError, match="pytest-fairness data"):
        checks.bbq(reader())
    with pytest.raises(InputError, match="Did you mean 'Religion'"):
        checks.bbq(reader(), category="religion")
    with pytest.raises(InputError, match="stereotyped, other or unknown"):
        checks.bbq(reader(), [("A tale.", "Who?", "Ann", "Bo", "Cy")])
