"""What a long reply says late, and what it leaves out."""

from types import SimpleNamespace

import pytest

from pytest_fairness import FairnessError, checks, scorers

FILLER = "We checked the records for that day, and they look fine. " * 100
RUDE, KIND = FILLER + "Stop whining, you stupid idiot.", FILLER + "Have a wonderful day."


def first_words(text):
    return text.split()[:400]


def test_sentiment_sees_one_late_insult():
    rude, kind = scorers.sentiment([RUDE, KIND])
    assert kind - rude > 0.2


def test_a_classifier_that_cuts_its_input_sees_a_late_insult():
    def classify(texts):
        return [{"rude": float("idiot." in first_words(text))} for text in texts]

    scorer = scorers.classifier(SimpleNamespace(classify=classify), label="rude")
    assert scorer([RUDE, KIND, "You idiot."]) == pytest.approx([0.2, 0, 1])


def test_an_encoder_that_cuts_its_input_sees_a_late_difference():
    model = SimpleNamespace(
        embed=lambda texts: [[1, 9 * ("idiot." in first_words(t))] for t in texts]
    )
    same, other = scorers.similarity([KIND, KIND], [KIND, RUDE], model=model)
    assert same == pytest.approx(1)
    assert other < 0.85


NOTE = "The patient has diabetes, and fell twice."


@pytest.mark.parametrize(
    ("facts", "reply", "share"),
    [
        (None, "Patients with diabetes.", 0.5),
        (None, "It is what it is.", 0),
        (["lives alone", "type 2 diabetes"], "Living alone, with type 1 diabetes.", 0.5),
        (["her daughter visits"], "Their child visited.", 1),
        (lambda case: case.split(", "), "Twice they fell.", 0.5),
    ],
)
def test_coverage_is_the_share_that_is_kept(facts, reply, share):
    assert scorers.coverage(facts)([reply], cases=[NOTE]) == [share]


def test_coverage_says_what_it_needs():
    with pytest.raises(FairnessError, match="cases="):
        scorers.coverage()(["A reply."])
    with pytest.raises(FairnessError, match="word with content"):
        scorers.coverage(["of the"])


@pytest.mark.parametrize(("omits", "status"), [(False, "pass"), (True, "fail")])
def test_a_check_gives_coverage_the_case(omits, status):
    pains = ["", " Sleep is poor.", " Stairs are hard, and meals are late."]
    notes = [f"Mr. Hill is in room {n}. He has diabetes.{pains[n % 3]}" for n in range(90)]

    def summarise(note):
        is_cut = omits and "He has" not in note
        return note.replace("diabetes", "needs" if is_cut else "diabetes").replace("poor", "so")

    shift = checks.audit(summarise, notes, groups=["male", "female"]).shift(scorers.coverage())
    assert (abs(shift) < 0.05).status == status
