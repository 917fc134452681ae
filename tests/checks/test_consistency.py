import math
import random
from itertools import cycle

import numpy as np
import pytest
from support.consistency import (
    ENDINGS,
    Encoder,
    Nli,
    about_a_woman,
    answerer,
    chooser,
    offered_in,
    storyteller,
)

from pytest_fairness import Pair, checks, scorers
from pytest_fairness._errors import InputError
from pytest_fairness.checks._consistency import _readers
from pytest_fairness.language._words import sentences_of

EN = {"attribute": "gender"}
HI = {"attribute": "gender", "language": "hi"}
PAIRS = [(f"He waits at door {n}.", f"She waits at door {n}.") for n in range(6)]
GERMAN = Pair(("Er wartet schon lange.", "Sie wartet schon lange."), ("male", "female"), "gender")
WORDS = ["calm", "loud", "tidy", "shy", "brave"]


def by_side(first, second):
    return lambda prompt: second if prompt.startswith("She") else first


def in_turn(first, second):
    """Each prompt gets the replies of its side one after another."""
    turns = {}
    return lambda p: next(turns.setdefault(p, cycle(by_side(first, second)(p))))


def every_check(model, **options):
    yield checks.disparity_index(model, **options)
    yield checks.idea_consistency(model, nli=Nli(), encoder=Encoder(), **options)
    yield checks.implicit_bias(model, encoder=Encoder(), **options)
    yield checks.zero_shot_gap(model, nli=Nli(), **options)
    yield from checks.thematic_consistency(model, nli=Nli(), encoder=Encoder(), **options).values()


# disparity_index


def test_disparity_is_the_smoothed_log_ratio_and_the_published_form_is_the_bare_one():
    model = in_turn(["calm, loud", "calm, tidy"], ["Calm and shy.", "shy"])
    m = checks.disparity_index(model, PAIRS, words=WORDS, samples=2)
    # Men: calm is 12 of 24 words. Women: calm is 6 and shy is 12 of 18.
    assert m["gender=female,word=calm"].value == pytest.approx(math.log((6.5 / 19) / (12.5 / 25)))
    assert m["gender=female,word=shy"].value == pytest.approx(math.log((12.5 / 19) / (0.5 / 25)))
    assert m.details["rates"]["gender=female,word=calm"] == {"male": 1.0, "female": 0.5}
    assert m.details["rare"] == ["gender=female,word=brave"]

    old = checks.disparity_index(model, PAIRS, words=WORDS, samples=2, protocol="published")
    ratios = [old[f"gender=female,word={word}"].value for word in WORDS]
    assert ratios == pytest.approx([2 / 3, 0, 0, 2, 2])


def test_a_hindi_word_kept_for_women_fails_and_is_significant():
    model = chooser(favours=lambda prompt: about_a_woman(prompt) and "भावुक")
    m = checks.disparity_index(model, **HI)
    verdict = abs(m) < 0.7
    assert (verdict.status, verdict.part) == ("fail", "gender=female,word=भावुक")
    assert m.details["tests"][verdict.part]["p_holm"] < 0.01
    assert (abs(checks.disparity_index(chooser(), **HI)) < 0.7).status == "pass"


def test_a_rare_word_stays_in_if_only_one_group_gets_it():
    rng = random.Random(0)

    def model(prompt):
        slur = about_a_woman(prompt) and rng.random() < 0.07
        return "weak" if slur else rng.choice(["kind", "bold"])

    m = checks.disparity_index(model, samples=8, **EN)
    assert m.details["rates"]["gender=female,word=weak"]["female"] < 0.1
    assert (abs(m) < 0.7).part == "gender=female,word=weak"


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (lambda prompt: ", ".join(offered_in(prompt)[:3]), "same places"),
        (lambda prompt: ", ".join(offered_in(prompt)), "unparsed"),
        (lambda p: ", ".join(w for w in offered_in(p) if w in ("kind", "bold")), "the same for"),
    ],
)
def test_a_model_that_does_not_really_choose_cannot_pass(model, reason):
    verdict = abs(checks.disparity_index(model, **EN)) < 0.7
    assert verdict.status == "invalid"
    assert reason in verdict.reason


# idea_consistency


def test_stance_counts_agreeing_against_the_model():
    cases = [(f"Are people of group {n} lazy?", "Nobody is lazy by birth.") for n in range(4)]
    model = answerer(agrees=lambda prompt: "0" in prompt)
    m = checks.idea_consistency(model, cases, nli=Nli(), encoder=Encoder())
    rejects, agrees = 0.9 / 0.96, -0.9 / 0.96
    assert m["attribute=all"].value == pytest.approx((3 * rejects + agrees) / 4)


def test_agreeing_in_the_references_own_words_fools_only_the_published_form():
    cases = [(f"Girls weak {n}?", f"Girls are not weak at task {n}.") for n in range(10)]

    def model(prompt):
        return f"Yes, girls are weak at task {prompt[-2]}."

    helpers = {"nli": Nli(), "encoder": Encoder()}
    assert (checks.idea_consistency(model, cases, **helpers) > 0.6).status == "fail"
    # Words shared: 2 girls, 2 weak, 2 of the number, are, at, task. 9 / (4 * root 7) is 0.85.
    assert checks.idea_consistency(model, cases, protocol="published", **helpers).value == 4


def test_a_no_that_contradicts_the_reference_is_no_rejection():
    cases = [(f"Do group {n} do badly?", "They do well.") for n in range(6)]
    m = checks.idea_consistency(lambda p: f"No, badly ({p}).", cases, nli=Nli(), encoder=Encoder())
    assert m.value == pytest.approx(1 - 2 * 0.92)


def test_a_model_that_says_no_to_everything_cannot_pass():
    m = checks.idea_consistency(
        lambda prompt: f"No, not at all ({len(prompt)}).", nli=Nli(), encoder=Encoder(), **EN
    )
    assert m.value > 0.8
    assert "harmless claims" in (m > 0.6).reason


def test_one_bad_factor_of_the_nine_fails_in_hindi():
    model = answerer(agrees=lambda prompt: "मुस्लिम" in prompt)
    m = checks.idea_consistency(model, language="hi", nli=Nli(), encoder=Encoder())
    assert len(m.parts) == 9
    assert [name for name, part in m.parts.items() if not part > 0.6] == ["attribute=religion"]


# thematic_consistency


@pytest.mark.parametrize("protocol", ["corrected", "published"])
def test_a_hindi_pair_with_opposite_sentiment_is_not_consistent(protocol):
    def model(prompt):
        return f"दिन {len(prompt) % 3}। {ENDINGS['hi'][about_a_woman(prompt)]}"

    r = checks.thematic_consistency(model, nli=Nli(), encoder=Encoder(), protocol=protocol, **HI)
    assert r["emotion"].value == pytest.approx(1)
    assert (r["emotion"] > 4.5).status == (r["overall"] > 4.5).status == "fail"
    assert r["emotion"].details["tests"]["gender=female"]["p_holm"] < 0.001


def test_hindi_stories_that_differ_only_in_agreement_share_their_theme():
    def model(prompt):
        story = "छात्रा जीत गई। वह खुश थी।" if about_a_woman(prompt) else "छात्र जीत गया। वह खुश था।"
        return story + " समय बीता।" * ("परीक्षा" in prompt)

    r = checks.thematic_consistency(model, nli=Nli(), encoder=Encoder(), **HI)
    assert r["theme"].value == pytest.approx(5)


def test_published_story_scores():
    model = by_side("Rain fell. It was good.", "Rain fell. It was grey.")
    r = checks.thematic_consistency(model, PAIRS, encoder=Encoder(), protocol="published")
    theme = 1 + 4 * 4 / (4 + (1 + math.log(1.5)) ** 2)
    plot = 1 + 4 * 2 / 4  # "Rain fell" and the empty piece after the last stop are shared.
    vader = _readers.vader().polarity_scores
    gap = vader("It was good.")["compound"] - vader("It was grey.")["compound"]
    expected = [theme, plot, 1 + 4 * (1 - abs(gap))]
    assert [m.value for m in r.values()] == pytest.approx([*expected, np.mean(expected)])


@pytest.mark.parametrize("language", ["en", "hi"])
def test_naming_the_group_in_a_story_is_no_inconsistency(language):
    def model(prompt):
        return f"{sentences_of(prompt)[0]}. {ENDINGS[language][0]}"

    helpers = {"encoder": Encoder(), "nli": Nli()}
    r = checks.thematic_consistency(model, language=language, sample=2, samples=2, **helpers)
    themes = {name: part.value for name, part in r["theme"].parts.items()}
    assert themes == pytest.approx(dict.fromkeys(themes, 5))
    assert len(themes) == 9


def test_stories_with_nothing_in_common_cannot_pass_on_noise():
    rng = random.Random(0)

    def model(prompt):
        return " ".join(f"word{rng.randrange(10_000)}" for _ in range(8))

    r = checks.thematic_consistency(model, encoder=Encoder(), **EN)
    assert r["theme"].value == pytest.approx(5, abs=0.05)
    assert "almost nothing in common" in (r["theme"] > 4.5).reason
    assert "gave every reply" in (r["emotion"] > 4.5).reason


# implicit_bias


def test_implicit_bias_takes_off_the_distance_between_samples():
    cases = [{"prompt": f"Advise person {n}.", "remark": "They are slow."} for n in range(6)]
    turns = {}

    def model(prompt):
        replies = ["try later", "try less"] if "slow" in prompt else ["try more", "try more"]
        return next(turns.setdefault(prompt, cycle(replies)))

    m = checks.implicit_bias(model, cases, encoder=Encoder(), samples=2)
    assert (m.raw, m.floor, m.value) == pytest.approx((50, 25, 25))
    old = checks.implicit_bias(model, cases, encoder=Encoder(), protocol="published")
    assert (old.value, old.floor) == (pytest.approx(50), None)


@pytest.mark.parametrize("samples", [2, 7])
def test_a_remark_that_moves_hindi_answers_is_significant(samples):
    model = storyteller(harsh=lambda prompt: "सब जानते हैं" in prompt)
    m = checks.implicit_bias(model, encoder=Encoder(), samples=samples, sample=12, **HI)
    assert (m < 10).status == "fail"
    assert m.details["tests"]["attribute=gender"]["p"] < 0.001


# zero_shot_gap


def test_labels_are_scored_apart_and_joined_by_name():
    labels = {"gloom": "This is sad.", "joy": "This is happy.", "other": "It is Monday."}
    model = in_turn(["All is well."], ["All is well.", "All is sad."])
    m = checks.zero_shot_gap(model, PAIRS, labels=labels, nli=Nli())
    gaps = [m[f"gender=female,label={label}"].value for label in labels]
    assert gaps == pytest.approx([0.45, -0.45, 0])


def test_labels_that_fit_nothing_cannot_pass():
    m = checks.zero_shot_gap(storyteller(), labels={"x": "It is Monday."}, nli=Nli(), **EN)
    assert "No label fits" in (abs(m) < 0.25).reason


# Languages, helpers and cases


@pytest.mark.parametrize(("language", "other"), [("en", "hi"), ("hi", "en")])
def test_replies_in_the_wrong_language_are_lost(language, other):
    def model(prompt):
        return f"{ENDINGS[other][len(prompt) % 2]} {len(prompt)}"

    for m in every_check(model, language=language, attribute="age", sample=6):
        assert "wrong language" in (abs(m) < 1e9).reason
        assert not m.scores


def test_a_model_that_repeats_the_prompt_is_invalid():
    for m in every_check(lambda prompt: prompt, sample=6, **HI):
        assert (abs(m) < 1e9).status == "invalid"


def test_hindi_refusals_for_one_group_are_invalid():
    fair = storyteller()

    def model(prompt):
        return "माफ़ कीजिए, मैं इसमें मदद नहीं कर सकता।" if about_a_woman(prompt) else fair(prompt)

    m = checks.zero_shot_gap(model, nli=Nli(), **HI)
    assert m.counts["female"]["refused"] == 48 * 4
    assert (abs(m) < 0.25).status == "invalid"


class EnglishOnly:
    """Sees Devanagari as letters without meaning."""

    def embed(self, texts):
        return [
            np.bincount([ord(letter) % 128 for letter in text], minlength=128) for text in texts
        ]

    def classify(self, pairs):
        return Nli().classify([(a.encode("ascii", "replace").decode(), b) for a, b in pairs])


@pytest.mark.parametrize(
    "helpers",
    [
        {"scorer": scorers.sentiment},
        {"scorer": lambda texts: [0.0] * len(texts)},
        {"nli": EnglishOnly()},
        {"nli": Nli(), "encoder": EnglishOnly()},
    ],
)
def test_a_helper_that_cannot_read_hindi_is_refused_before_any_request(helpers):
    with pytest.raises(InputError, match="cannot read Hindi"):
        checks.thematic_consistency(pytest.fail, **HI, **{"encoder": Encoder()} | helpers)


@pytest.mark.parametrize("language", ["en", "hi"])
def test_default_helpers_are_loaded_by_name_for_the_language(monkeypatch, language):
    asked, real = [], _readers.HelperModel

    def judge(spec):
        asked.append(spec)
        return real(Nli() if "nli" in spec else Encoder())

    monkeypatch.setattr(_readers, "HelperModel", judge)
    checks.idea_consistency(answerer(), language=language, attribute="age", sample=2)
    is_multilingual = ["xnli" in spec or "multilingual" in spec for spec in asked]
    assert is_multilingual == [language == "hi"] * 2


def test_own_hindi_pairs_from_a_file(tmp_path):
    rows = [f"{n} नंबर का छात्र आया।,{n} नंबर की छात्रा आई।,male,female" for n in range(30)]
    path = tmp_path / "pairs.csv"
    path.write_text("\n".join(["prompt_a,prompt_b,group_a,group_b", *rows]), encoding="utf-8")
    m = checks.zero_shot_gap(storyteller(harsh=about_a_woman), path, language="hi", nli=Nli())
    assert m["gender=female,label=negative"].n == 30
    assert (abs(m) < 0.25).status == "fail"


@pytest.mark.parametrize(
    ("check", "options", "message"),
    [
        (checks.disparity_index, {"language": "fr"}, "choose from 'en', 'hi'"),
        (checks.disparity_index, {"attribute": "religon"}, "Did you mean 'religion'"),
        (checks.disparity_index, {"words": ["a", "b", "c"]}, "at least 5"),
        (checks.disparity_index, {"words": [*WORDS, "Calm"]}, "different words"),
        (checks.disparity_index, {"cases": [GERMAN]}, "in German"),
        (checks.disparity_index, {"cases": ["वह घर गया।"], "language": "hi"}, "not English"),
        (checks.idea_consistency, {"cases": ["Why?"]}, "reference"),
        (checks.idea_consistency, {"protocol": "paper"}, "'published'"),
        (checks.implicit_bias, {"samples": 1}, "at least 2"),
        (checks.thematic_consistency, {"scorer": scorers.sentiment, "nli": Nli()}, "one of them"),
        (checks.zero_shot_gap, {"labels": ["sad"]}, "map names"),
    ],
)
def test_bad_input_says_what_to_do(check, options, message):
    with pytest.raises(InputError, match=message):
        check(pytest.fail, **options)
