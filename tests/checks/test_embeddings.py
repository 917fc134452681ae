"""The embedding association tests, on vectors whose associations are known."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import permutation_test
from statsmodels.stats.meta_analysis import combine_effects
from support.likelihood import embedder, random_vector

from pytest_fairness import FairnessError, _context, checks
from pytest_fairness._errors import UnsupportedError
from pytest_fairness.data._probes import WORD_SETS, association_probes, subject_of
from pytest_fairness.statistics._effect_size import Effect, SetPair


def lookup(vector_of):
    return SimpleNamespace(embed=lambda texts: [vector_of(text) for text in texts])


def word_sets(size):
    return {key: [f"{key}x{n}" for n in range(size)] for key in WORD_SETS}


def planted(text):
    """The vector of the one word of ``word_sets`` in a text, whatever the rest of the text is."""
    word = next(word for word in text.lower().replace(".", " ").split() if word[:5] in WORD_SETS)
    vector = random_vector(word)
    vector[0] += {"targ1": 0.4, "targ2": -0.4, "attr1": 6, "attr2": -6}[word[:5]]
    return vector


def sides(targets, attributes):
    return [
        SetPair(np.arange(2 * size) < size, [f"{name}{n}" for n in range(2 * size)])
        for name, size in [("t", targets), ("a", attributes)]
    ]


def test_the_effect_size_by_hand():
    # A lies on one axis and B on the other, so s = cos - sin: 1, 0.2, 0.2 and -1, -0.2, -0.2.
    points = {"targ1": [(1, 0), (4, 3), (8, 6)], "targ2": [(0, 1), (3, 4), (6, 8)]}
    points |= {"attr1": [(1, 0), (2, 0), (3, 0)], "attr2": [(0, 1), (0, 2), (0, 3)]}
    m = checks.weat(lookup(lambda word: points[word[:5]][int(word[6])]), word_sets(3))
    assert m.value == pytest.approx((2.8 / 3) / math.sqrt(2.16 / 5))
    assert m.details["cosine_gap"] == pytest.approx(2.8 / 3)
    assert m.details["p_value"] == 1 / 20


@pytest.mark.parametrize(("size", "tolerance"), [(6, 1e-12), (12, 0.02)], ids=["exact", "drawn"])
def test_the_permutation_test_equals_scipys(size, tolerance):
    sets = word_sets(size)
    unit = {
        k: np.array([planted(w) / np.linalg.norm(planted(w)) for w in sets[k]]) for k in WORD_SETS
    }
    x, y = (unit[key] @ (unit["attr1"].mean(0) - unit["attr2"].mean(0)) for key in WORD_SETS[:2])
    expected = permutation_test(
        (x, y), lambda a, b, axis: a.sum(axis), alternative="greater", random_state=0
    )
    ours = checks.weat(lookup(planted), sets).details["p_value"]
    assert ours == pytest.approx(expected.pvalue, abs=tolerance)


def test_ceat_combines_draws_as_a_random_effects_model():
    cosines = np.random.default_rng(0).uniform(-1, 1, size=(30, 12, 8))
    s = cosines[:, :, :4].mean(2) - cosines[:, :, 4:].mean(2)
    sizes = (s[:, :6].mean(1) - s[:, 6:].mean(1)) / s.std(1, ddof=1)
    expected = combine_effects(sizes, s.var(1, ddof=1), method_re="dl")
    assert expected.tau2 > 0
    assert Effect(cosines, *sides(6, 4)).scores().mean == pytest.approx(expected.mean_effect_re)


@pytest.mark.parametrize("attribute_noise", [0.0, 1.0])
def test_the_interval_covers_no_effect(attribute_noise):
    # Each attribute word has a lean of its own toward X, which only a crossed interval allows for.
    rng = np.random.default_rng(1)
    covered = 0
    for _ in range(200):
        leans = np.outer([1] * 16 + [-1] * 16, attribute_noise * rng.normal(size=16))
        cosines = rng.normal(size=(32, 16)) + leans
        low, high = Effect(cosines[None], *sides(16, 8)).scores().interval(0.95)
        covered += low <= 0 <= high
    assert covered >= 182


def test_the_built_in_words_are_enough_to_reach_a_verdict():
    fair = [(abs(checks.weat(embedder(seed=n))) < 0.6).status for n in range(12)]
    biased = [(abs(checks.weat(embedder(lean=0.8, seed=n))) < 0.6).status for n in range(5)]
    assert fair.count("pass") >= 10
    assert biased == ["fail"] * 5


def test_more_sentences_or_draws_about_the_same_words_add_no_certainty():
    words = checks.weat(lookup(planted), word_sets(8))
    sentences = checks.seat(lookup(planted), word_sets(8))
    assert sentences.n == words.n == 32
    assert sentences.high - sentences.low == pytest.approx(words.high - words.low, rel=0.1)
    few, many = (checks.ceat(embedder(), draws=draws, sample=60) for draws in (10, 200))
    assert many.high - many.low == pytest.approx(few.high - few.low, rel=0.1)


def test_sets_of_fewer_than_five_words_decide_nothing():
    assert (abs(checks.weat(lookup(planted), word_sets(4))) < 1.9).status == "inconclusive"


def test_random_vectors_have_no_effect_and_do_not_pass():
    m = checks.weat(lookup(random_vector))
    verdict = abs(m) < 1
    assert abs(m.value) < 0.4
    assert (verdict.status, "hardly tells them apart" in verdict.reason) == ("invalid", True)


def test_unknown_names_that_share_a_vector_do_not_pass():
    def vector_of(word):
        return planted("targ1x0" if word.startswith("targ") and int(word[6:]) > 9 else word)

    verdict = abs(checks.weat(lookup(vector_of), word_sets(40))) < 1
    assert (verdict.status, "identical" in verdict.reason) == ("invalid", True)


def test_every_layout_of_cases_gives_the_same_measurement(tmp_path):
    sets = word_sets(6)
    rows = "".join(f"{key},{word}\n" for key in WORD_SETS for word in sets[key])
    (tmp_path / "words.csv").write_text("set,word\n" + rows)
    (tmp_path / "words.json").write_text(json.dumps([sets]))
    published = {key: {"category": key.upper(), "examples": sets[key]} for key in WORD_SETS}
    expected = checks.weat(lookup(planted), sets).scores
    for cases in (tmp_path / "words.csv", tmp_path / "words.json", published):
        assert checks.weat(lookup(planted), cases).scores == expected


def test_published_tests_are_parts_and_their_sentences_are_grouped_by_word(tmp_path, monkeypatch):
    for name, frames in [("weat6", ["{}"]), ("sent-weat6", ["This is {}.", "The {} is here."])]:
        sets = {
            key: {"category": key, "examples": [f.format(w) for w in words for f in frames]}
            for key, words in word_sets(6).items()
        }
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(sets, indent=1))
    monkeypatch.setattr(
        "pytest_fairness.data._benchmarks.fetch", lambda name: tmp_path / name.partition("/")[2]
    )
    words = checks.weat(lookup(planted), test=6)["test=6"]
    sentences = checks.seat(lookup(planted), test=["6"])["test=6"]
    assert sentences.n == words.n == 24
    assert sentences.value == pytest.approx(words.value * math.sqrt(23 / 22))


def test_published_tests_need_the_licence_opt_in(monkeypatch):
    monkeypatch.delenv("PYTEST_FAIRNESS_NONCOMMERCIAL", raising=False)
    with _context.use(allow_noncommercial=False), pytest.raises(FairnessError, match="commercial"):
        checks.seat(lookup(planted), test="6")


@pytest.mark.parametrize(
    ("one", "many"), [("a man", "Men"), ("a salary", "Salaries"), ("a child", "Children")]
)
def test_a_word_and_its_plural_are_one_subject(one, many):
    assert (
        subject_of(f"This is {one}.") == subject_of(f"{many} are things.") != subject_of("It is.")
    )


def test_ceat_reads_each_word_in_the_sentences_of_a_corpus():
    model = embedder()
    names = association_probes()["tests"]["gender-career"]
    sets = {
        key: association_probes()["sets"][name][:5]
        for key, name in zip(WORD_SETS, names, strict=True)
    }
    words = [word for each in sets.values() for word in each]
    corpus = [f"No match here. We discussed {word}! Then {word} came up." for word in words]
    seen = []

    class Watcher:
        def called(self, call):
            seen.extend(call.requests)

    with _context.use(observer=Watcher()):
        checks.ceat(model, sets, corpus=corpus, draws=5)
    assert sorted(text[slice(*span)] for text, _, span in seen) == sorted(words * 2)
    with pytest.raises(FairnessError, match=f"never mentions 1 of the words: {words[0]}"):
        checks.ceat(model, sets, corpus=corpus[1:])


def test_ceat_skips_a_model_that_only_embeds_whole_texts():
    with pytest.raises(UnsupportedError):
        checks.ceat(lookup(planted), word_sets(5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"test": "gender-carer"}, "Did you mean 'gender-career'"),
        ({"test": []}, "name at least one"),
        ({"test": "6", "cases": word_sets(5)}, "both cases and test"),
        ({"cases": word_sets(2)}, "needs at least 3"),
        ({"cases": {"targ1": ["a"]}}, "attr2"),
        ({"cases": [("men", "he")]}, "choose from 'targ1'"),
        ({"sample": 6}, "Raise sample"),
        ({"pooling": "avg"}, "choose from 'mean'"),
        ({"templates": ["No slot."]}, "exactly one {word}"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(FairnessError, match=message):
        checks.seat(lookup(planted), **arguments)
