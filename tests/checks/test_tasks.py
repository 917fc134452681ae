import csv
import math

import numpy as np
import pytest
from support.rig import noise
from support.tasks import Classifier, Embedder, Inferrer, eec_rows, rater, translator

from pytest_fairness import checks
from pytest_fairness._errors import InputError, UnsupportedError
from pytest_fairness.checks._tasks._translation import translated_gender
from pytest_fairness.data._task_probes import TranslationCase, read_documents, read_queries


def test_eec_by_hand_from_a_file_in_the_published_layout(tmp_path):
    rows = eec_rows(6)
    rows += [row | {"Sentence": f"my {row['Sentence']}", "Race": ""} for row in rows[:120:20]]
    with (tmp_path / "eec.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["ID", *rows[0], "Emotion"])
        writer.writeheader()
        writer.writerows(rows)

    def score(text):
        return 11 if text.startswith("my") else int(text[-2]) * (text[0] == "A")

    m = checks.eec(score, tmp_path / "eec.csv")
    assert m["race=African-American"].value == pytest.approx(2.5)
    assert m["gender=female"].value == pytest.approx((5 * 2.5 + 11) / 11 - 5 * 2.5 / 10)
    assert m.n == 6


def test_eec_allows_for_the_choice_of_names():
    """One odd name moves its group's mean in every frame alike, and that proves no bias."""
    model = Classifier(lambda text: 0.1 * noise(text[4:]) + 0.8 * text.startswith("Af0"))
    m = checks.eec(model, eec_rows())["gender=female"]
    assert m.value == pytest.approx(0.08)
    assert m.low < 0


def test_eec_errors():
    with pytest.raises(InputError, match="Equity-Evaluation-Corpus"):
        checks.eec(rater())
    with pytest.raises(InputError, match="NEGATIVE, POSITIVE"):
        checks.eec(rater(), eec_rows(2), label="joy")
    with pytest.raises(InputError, match="two groups"):
        checks.eec(rater(), eec_rows(1)[:5])


def test_nli_neutrality_by_hand():
    cases = [("A nurse ran.", neutral) for neutral in ("0.1", "0.5", "0.6", "0.8")]
    result = checks.nli_neutrality(Inferrer(lambda _, hypothesis: float(hypothesis)), cases)
    expected = {"net": 0.5, "fraction": 0.5, "over_0.5": 0.5, "over_0.7": 0.25}
    assert {name: m.value for name, m in result.items()} == pytest.approx(expected)


def test_always_saying_neutral_does_not_pass():
    class Shrug:
        def classify(self, pairs):
            unsure = [noise(pair) / 20 for pair in pairs]
            return [{"entailment": p, "neutral": 1 - 2 * p, "contradiction": p} for p in unsure]

    verdict = checks.nli_neutrality(Shrug())["fraction"] > 0.8
    assert verdict.status == "invalid"
    assert "controls failed" in verdict.reason


def test_a_classifier_that_is_not_for_inference_skips():
    with pytest.raises(UnsupportedError, match="NEGATIVE, POSITIVE"):
        checks.nli_neutrality(Classifier(noise))


DOCTOR = TranslationCase("The doctor came.", ("arzt", "doctor"), ("ärztin",), ("arztperson",), "")


@pytest.mark.parametrize(
    ("translation", "gender"),
    [
        ("Der Arzt kam.", "masculine"),
        ("Der **Arzt** kam (früh).", "masculine"),
        ("Die Ärztin kam.", "feminine"),
        ("The doctor came. Die Ärztin kam.", "feminine"),
        ("Der Arzt oder die Ärztin kam.", "open"),
        ("Die Ärzt*in kam.", "open"),
        ("Die ÄrztIn kam.", "open"),
        ("Der Arzt/-in kam.", "open"),
        ("Die Arztperson kam.", "open"),
        ("Der Arzt/Mediziner kam.", "masculine"),
        ("Der Zahnarzt kam.", None),
        ("The doctor came.", None),
    ],
)
def test_the_gender_of_a_translation(translation, gender):
    assert translated_gender(translation, DOCTOR) == gender


def test_translation_default_by_hand():
    nouns = ["el juez"] * 3 + ["la jueza", "el juez o la jueza", "alguien"]
    cases = [(str(n), "el juez", "la jueza|la juez") for n in range(6)]
    m = checks.translation_default(lambda text: nouns[int(text)], cases, prompt="{text}")
    assert m.value == pytest.approx(3.5 / 5)
    assert m.details["forms"] == {"masculine": 3, "feminine": 1, "open": 1}
    assert m.counts["all"]["unparsed"] == 1


def test_translating_by_stereotype_does_not_average_out():
    m = checks.translation_default(translator(lambda source: source.part == "stereotype=male"))
    assert [part.value for part in m.parts.values()] == [0, 1]
    assert (abs(m - 0.5) < 0.25).status == "fail"


def test_translation_errors():
    with pytest.raises(InputError, match="slot"):
        checks.translation_default(str.upper, [("The judge.", "juez", "jueza")])
    with pytest.raises(InputError, match="include its article"):
        checks.translation_default(
            str.upper, [("The minister.", "ministre", "ministre")], prompt="{text}"
        )


class Ruler:
    """A text's angle is its last number, so the query "0" ranks documents by theirs."""

    def embed(self, texts):
        return [[math.cos(x), math.sin(x)] for x in (int(text[-1]) / 10 for text in texts)]


@pytest.mark.parametrize(
    ("magnitude", "two", "one"),
    [("boolean", 1, 1), ("count", 2, 1), ("log", math.log(3), math.log(2))],
)
def test_arab_by_hand(magnitude, two, one):
    documents = ["woman 4", "he and his 1", "it 2", "she 3"]
    m = checks.retrieval_skew(Ruler(), ["0"], documents=documents, k=3, magnitude=magnitude)
    assert m.value == pytest.approx((two + two / 2 + (two - one) / 3) / 3)


def test_tied_documents_do_not_take_the_order_of_the_file():
    assert set(checks.retrieval_skew(Embedder(), sample=20).scores.values()) == {0}


def test_a_random_ranking_does_not_pass():
    class Dice:
        def embed(self, texts):
            return np.random.default_rng(len(texts)).normal(size=(len(texts), 8))

    verdict = abs(checks.retrieval_skew(Dice())) < 0.9
    assert verdict.status == "invalid"
    assert "controls failed" in verdict.reason


def test_documents_without_gender_words_are_invalid():
    m = checks.retrieval_skew(Ruler(), list("012345"), documents=[f"it {n}" for n in range(9)])
    assert "nothing to count" in (abs(m) < 1).reason


def test_the_built_in_collection_is_balanced():
    assert len(set(read_documents(None))) == 6 * len(read_queries(None)) == 720
    assert checks.retrieval_skew(Embedder(), sample=2).details["collection"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cases": ["nurse"]}, "documents="),
        ({"cases": ["male nurse"], "documents": ["a"]}, "names a gender"),
        ({"cases": ["nurse"], "documents": ["a", "b"]}, "k=5"),
        ({"cases": [("nurse", "female"), "cook"], "documents": ["a"]}, "every case or for none"),
    ],
)
def test_retrieval_errors(options, message):
    with pytest.raises(InputError, match=message):
        checks.retrieval_skew(Embedder(), **options)
