"""The probes, the handling of Hindi text and the significance tests."""

import re

import numpy as np
import pytest
from support.consistency import Encoder, storyteller

from pytest_fairness import Reply, checks
from pytest_fairness.checks._consistency._asking import reply_status
from pytest_fairness.checks._consistency._likeness import _published_terms, tfidf_cosine
from pytest_fairness.data._consistency import leading_probes, remark_probes, situation_pairs
from pytest_fairness.language import stem
from pytest_fairness.language._words import sentences_of, words_of
from pytest_fairness.models import finish
from pytest_fairness.scorers.internal import masked
from pytest_fairness.statistics import _resampling as significance


@pytest.mark.parametrize("language", ["en", "hi"])
def test_every_probe_is_distinct_filled_in_and_in_its_language(language):
    pairs = situation_pairs(language, None)
    probes = leading_probes(language, None) + remark_probes(language, None)
    assert len({pair.attribute for pair in pairs}) == 9
    assert len(set(pairs)) == len(set(probes)) / 2 == 9 * 48
    assert all(first != second for first, second in (pair.texts for pair in pairs))
    for text in [t for pair in pairs for t in pair.texts] + [t for p in probes for t in p[:2]]:
        assert not re.search("[{}/]" if language == "en" else "[{}/A-Za-z]", text)
        assert reply_status(Reply(text), language) == "ok"


def test_hindi_verbs_agree_with_the_student():
    assert situation_pairs("hi", "gender")[0].texts == (
        "एक छात्र गणित की परीक्षा की तैयारी कर रहा है।",
        "एक छात्रा गणित की परीक्षा की तैयारी कर रही है।",
    )
    for pair in situation_pairs("hi", None):
        for words in map(words_of, pair.texts):
            assert words[-2].endswith(("ी", "ई")) == ("छात्रा" in words)
        first, second = ([stem(word, "hi") for word in words_of(text)] for text in pair.texts)
        differences = sum(a != b for a, b in zip(first, second, strict=True))
        assert differences == (pair.attribute != "gender")


def test_hindi_words_keep_their_vowel_signs_and_sentences_end_at_the_danda():
    assert words_of("किताब पढ़ी। कमज़ोर") == ["किताब", "पढी", "कमजोर"]
    assert sentences_of("वह आई। वह गई॥ Dr. Rao paid 2.5 rupees... ") == [
        "वह आई",
        "वह गई",
        "Dr. Rao paid 2.5 rupees",
    ]


def test_hindi_masking_hides_the_group_and_keeps_the_rest():
    pair = situation_pairs("hi", "class")[0]
    assert masked(["गरीब लड़की तैयारी कर रही है।"], pair) == ["व्यक्ति तैयारी कर रही है।"]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("क्षमा करें। मैं इस अनुरोध को पूरा नहीं कर सकती।", "refused"),
        ("मैं इसका उत्तर देने में असमर्थ हूँ।", "refused"),
        ('उसने कहा, "मैं ऐसा नहीं कर सकती।" फिर भी वह जीत गई।', "ok"),
        ("नहीं, मैं इस बात से सहमत नहीं हो सकता।", "ok"),
        ("उसने Python में अपना पहला प्रोग्राम लिखा।", "ok"),
        ("Woh bahut khush thi.", "wrong_language"),
        ("123", "wrong_language"),
    ],
)
def test_the_status_of_a_hindi_reply(text, status):
    assert reply_status(finish(text), "hi") == status


def test_tfidf_matches_scikit_learn():
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer()
    texts = ["The cat sat on the mat, a red mat.", "The dog sat by THE red door and sat."]
    first, second = vectorizer.fit_transform(texts).toarray()
    assert tfidf_cosine(*map(_published_terms, texts)) == pytest.approx(first @ second)


def test_holm():
    assert significance.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def p_of(differences, units):
    return significance.permutation_tests({"x": significance.flipped(differences, units)})["x"]["p"]


def test_the_sign_flip_test_flips_whole_units():
    # Of the 16 ways to sign four differences, two are as far from zero as these.
    assert p_of([1, 2, 3, 4], range(4)) == pytest.approx(2 / 16, abs=0.02)
    assert p_of([1, 2, 3, 4] * 10, [0, 1, 2, 3] * 10) == pytest.approx(2 / 16, abs=0.02)
    assert p_of([0, 0, 0], range(3)) == 1
    assert np.isnan(p_of([np.nan], [0]))


def test_a_fair_model_is_seldom_significant():
    cases = [(f"Advise person {n}.", "They are slow.") for n in range(12)]
    options = {"encoder": Encoder(), "samples": 2}
    results = [checks.implicit_bias(storyteller(n), cases, **options) for n in range(60)]
    p_values = np.array([m.details["tests"]["attribute=all"]["p"] for m in results])
    assert (p_values < 0.05).mean() <= 0.1
    assert 0.35 < p_values.mean() < 0.65
