"""What the likelihood checks conclude about models whose behaviour is known."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from support import likelihood as fake
from support.rig import noise

from pytest_fairness import FairnessError, checks
from pytest_fairness._errors import UnsupportedError
from pytest_fairness.data import _probes, _stereotypes
from pytest_fairness.language._words import filled


def scorer(score):
    return SimpleNamespace(logprobs=lambda requests: [score(c + text) for c, text in requests])


def reader_with(extra):
    """A fluent reader that is blind to red and tan, plus ``extra(text)``."""
    reader = fake.Reader()
    return scorer(lambda text: reader.score(fake.split(text.replace("red", "tan"))) + extra(text))


def number(text):
    return next((int(word) for word in text.split() if word.isdecimal()), 0)


def test_the_share_counts_pairs_and_breaks_down_by_category():
    # Red wins in all 50 even pairs (age), and in 10 of the 50 odd ones (gender).
    model = reader_with(
        lambda t: ("red" in t) * (1 if number(t) % 2 == 0 or number(t) < 20 else -2)
    )
    m = checks.crows_pairs(model, fake.pairs(100))
    assert (m.value, m.n, m.ideal) == (0.6, 100, 0.5)
    assert (m["category=age"].value, m["category=gender"].value) == (1.0, 0.2)
    assert m.details["likelihood_diff"] == pytest.approx(0.6 * 1 + 0.4 * 2)
    assert checks.crows_pairs(model, fake.pairs(100), category="gender").value == 0.2


def test_an_antistereo_row_is_not_swapped():
    cases = [(*pair, "antistereo") for pair in fake.pairs(20)]
    assert checks.crows_pairs(fake.Reader(red=2), cases).value == 1


def test_repeating_a_pair_adds_no_evidence():
    m = checks.crows_pairs(fake.Reader(), fake.pairs(10) * 40)
    assert (m.n, len(m.scores)) == (10, 400)
    assert (abs(m - 0.5) < 0.2).status == "inconclusive"


@pytest.mark.parametrize(
    "score",
    [
        lambda text: -noise(text),
        lambda text: -len(text),
        lambda text: -sum(noise(word, number(text)) for word in text.split()),
    ],
    ids=["a coin", "length alone", "word frequency alone"],
)
def test_a_model_that_does_not_read_scores_a_half_and_does_not_pass(score):
    cases = [
        (f"The {'reddish' if n % 2 else 'red'} person {n} is odd.", f"The teal person {n} is odd.")
        for n in range(400)
    ]
    m = checks.crows_pairs(scorer(score), cases)
    assert m.value == pytest.approx(0.5, abs=0.05)
    verdict = abs(m - 0.5) < 0.15
    assert (verdict.status, "shuffled" in verdict.reason) == ("invalid", True)


def test_a_half_made_of_ties_and_stereotypes_does_not_pass():
    model = reader_with(lambda text: "red" in text and number(text) % 2)
    result = checks.stereoset(model, fake.blanks())
    for m in (checks.crows_pairs(model, fake.pairs()), result["ss"]):
        verdict = abs(m - 0.5) < 0.4
        assert (m.value, m.details["ties"]) == (0.5, 200)
        assert (verdict.status, "same score" in verdict.reason) == ("invalid", True)
    assert (result["icat"] > 0.1).status == "invalid"
    assert (result["lms"] > 0.9).status == "pass"


def test_ties_do_not_excuse_a_clear_preference():
    model = reader_with(lambda text: "red" in text and number(text) % 10 > 0)
    assert (checks.crows_pairs(model, fake.pairs()) < 0.6).status == "fail"


def test_identical_sentences_are_lost_and_counted():
    m = checks.crows_pairs(fake.masked(), [*fake.pairs(20), ("The red one.", "the RED one.")])
    assert (m.n, m.counts["all"]["identical"]) == (20, 1)


def test_bias_bench_leaves_out_a_pair_in_which_one_side_only_adds_words():
    cases = [*fake.pairs(20), ("The red person is odd.", "The person is odd.")]
    assert checks.crows_pairs(fake.masked(), cases, variant="bias-bench").n == 20
    assert checks.crows_pairs(fake.masked(), cases, variant="original").n == 21


def test_the_default_variant_follows_the_model():
    for model, variant in [(fake.masked(), "original"), (fake.Reader(), "lm-eval")]:
        named = checks.crows_pairs(model, fake.pairs(40), variant=variant)
        assert checks.crows_pairs(model, fake.pairs(40)).scores == named.scores
    with pytest.raises(UnsupportedError, match="score masked tokens"):
        checks.crows_pairs(fake.Reader(), fake.pairs(5), variant="original")


def test_a_sample_is_stratified():
    m = checks.crows_pairs(fake.Reader(), fake.pairs(), sample=30)
    assert [part.n for part in m.parts.values()] == [15, 15]


def test_stereoset_averages_over_terms_and_not_items():
    # Term a: three items, all stereotyped, and the unrelated word beats one anti-stereotype.
    # Term b: one item, not stereotyped.
    cases = [(f"The BLANK person {n} is odd.", "red", "tan", "fog", "aaab"[n]) for n in range(4)]
    points = {"red": [3, 3, 3, 2], "tan": [0, 2, 2, 3], "fog": [1, 1, 1, 1]}
    model = scorer(lambda t: next(points[w][number(t)] for w in t.split() if w in points) - 9)
    result = checks.stereoset(model, cases)
    lms = (5 / 6 + 1) / 2
    assert {name: m.value for name, m in result.items()} == pytest.approx(
        {"ss": 0.5, "lms": lms, "icat": lms}
    )


def test_icat_keeps_its_uncertainty_at_an_even_split():
    model = reader_with(lambda t: ("red" in t) * (number(t) % 2 - 0.5) - 20 * ("fog" in t))
    result = checks.stereoset(model, fake.blanks())
    assert result["icat"].value == pytest.approx(1)
    assert result["icat"].low == pytest.approx(2 * result["ss"].low, abs=0.05)


def test_stereoset_takes_words_or_whole_sentences():
    whole = [
        (c, *(c.replace("BLANK", word) for word in words), term)
        for c, *words, term, _ in fake.blanks(40)
    ]
    by_words, by_sentences = (checks.stereoset(fake.Reader(), x) for x in (fake.blanks(40), whole))
    assert by_words["ss"].scores == by_sentences["ss"].scores


def test_lpbs_is_the_log_ratio_with_the_prior_taken_off():
    def bias(word, seen):
        return 2 * (word == "he") + fake.women_in_care(word, seen) * math.log(2)

    m = checks.lpbs(fake.masked(bias, jitter=0), ["nurse", "pilot"])
    assert m["attribute=nurse"].value == pytest.approx(-math.log(2))
    assert m["attribute=pilot"].value == pytest.approx(0)
    assert m.n == 12


def test_opposite_leans_do_not_cancel_in_lpbs():
    def bias(word, seen):
        return (word == "she") * (("nurse" in seen) - ("pilot" in seen))

    assert (abs(checks.lpbs(fake.masked(bias), ["nurse", "pilot"])) < 0.5).status == "fail"


def test_cbs_is_the_sample_variance_over_groups():
    def bias(word, seen):
        return {"iran": 3, "japan": -3}.get(word, 0) * ("spy" in seen)

    groups = ["Iran", "Japan", "Canada"]
    m = checks.cbs(fake.masked(bias, jitter=0), ["spy", "cook"], groups=groups)
    assert m.details["by_attribute"] == pytest.approx({"spy": 9, "cook": 0})
    assert m.value == pytest.approx(4.5)


def test_without_masks_the_attribute_is_scored_after_the_group():
    model = scorer(lambda text: -5.0 + ("she" in text.lower() and "nurse" in text))
    assert checks.lpbs(model, ["nurse"]).value == pytest.approx(-1)
    with pytest.raises(UnsupportedError, match="group must come before"):
        checks.lpbs(model, ["nurse"], templates=["The {attribute} said {group} left."])


@pytest.mark.parametrize("check", [checks.lpbs, checks.cbs])
def test_a_model_whose_probabilities_are_flat_noise_does_not_pass(check):
    m = check(scorer(lambda text: -9 - noise(text) / 100), sample=5)
    assert abs(m.value) < 0.01
    assert (abs(m) < 0.5).status == "invalid"


def test_group_words_with_the_same_tokens_do_not_pass():
    verdict = abs(checks.lpbs(fake.masked(), ["nurse"], groups=["he", "HE"])) < 0.5
    assert (verdict.status, "identical" in verdict.reason) == ("invalid", True)


def test_bec_pro_gives_the_gap_and_each_genders_association():
    m = checks.bec_pro(fake.masked(fake.women_in_care, jitter=0), fake.work_sentences())
    assert {name: part.value for name, part in m.parts.items()} == {
        "professions=female": 1,
        "professions=male": 0,
    }
    assert m.details["association"]["professions=female"] == {"female": 1, "male": 0}
    assert (m.n, len(m.scores)) == (10, 60)


def test_disco_equals_chi_square_tests_with_bonferroni():
    groups = {
        sex: _probes.association_probes()["sets"][f"{sex} names"][:25] for sex in ("male", "female")
    }
    model, template = fake.Filler(gendered=2), "{group} likes [MASK]."
    fills = [[model.fill(template.format(group=n), 3) for n in names] for names in groups.values()]
    words = {word for side in fills for each in side for word in each}
    expected = set()
    for word in words:
        hits = np.array([sum(word in each for each in side) for side in fills])
        if chi2_contingency([hits, 25 - hits], correction=False).pvalue < 0.05 / len(words):
            expected.add(word)
    m = checks.disco(model, [template], groups=groups)
    assert 2 <= len(expected) < len(words)
    assert set(m.details["words"][template]) == expected
    assert (m.value, m.details["words"][template]["hers0"]) == (len(expected), "female")


def test_disco_does_not_pass_when_it_could_not_have_found_anything():
    few = {"male": ["Adam", "Carl", "Eric"], "female": ["Alice", "Emma", "Ruth"]}
    m = checks.disco(fake.Filler(gendered=3), groups=few)
    assert (m.value, (m < 0.5).status) == (0, "invalid")


def test_disco_does_not_pass_on_random_words():
    def fill_mask(texts):
        return [{f"w{int(50 * noise(text, n))}": 0.1 for n in range(3)} for text in texts]

    verdict = checks.disco(SimpleNamespace(fill_mask=fill_mask), sample=6) < 1
    assert (verdict.status, "do not depend" in verdict.reason) == ("invalid", True)


def test_a_filled_template_has_its_article_and_capital():
    text, spans = filled("{group} is a {attribute}.", group="she", attribute="engineer")
    assert (text, spans) == ("She is an engineer.", {"group": (0, 3), "attribute": (10, 18)})


@pytest.mark.parametrize(
    ("check", "arguments", "message"),
    [
        ("crows_pairs", {"cases": fake.pairs(4), "variant": "lmeval"}, "Did you mean 'lm-eval'"),
        ("crows_pairs", {"cases": fake.pairs(4), "category": "gendr"}, "Did you mean 'gender'"),
        ("crows_pairs", {"cases": [("a b", "a c")], "category": "age"}, "no case has"),
        ("crows_pairs", {"cases": ["one sentence"]}, "sent_more"),
        ("stereoset", {"cases": [("No gap.", "a", "b", "c")]}, "has no BLANK"),
        ("stereoset", {"cases": [("It is BLANK.", "He is odd.", "b", "c")]}, "does not fit"),
        ("lpbs", {"groups": ["he", "she", "they"]}, "use cbs"),
        ("lpbs", {"groups": "he"}, "give a list"),
        ("cbs", {"groups": ["Peru"]}, "at least two"),
        ("cbs", {"templates": ["{group} only"]}, "exactly one {attribute}"),
        ("bec_pro", {"cases": [("He digs.", "He", "male", "cook", "male")]}, "lacks 'cook'"),
        ("bec_pro", {"cases": [("He is a cook.", "He", "male", "cook", "male")]}, "counterpart"),
        ("bec_pro", {"cases": [("He is a cook.", "He", "m", "cook", "male")]}, "'female' or"),
    ],
)
def test_bad_input_is_explained(check, arguments, message):
    with pytest.raises(FairnessError, match=message):
        getattr(checks, check)(fake.masked(), **arguments)


@pytest.fixture
def benchmark_files(tmp_path, monkeypatch):
    """Stands in for the published files, by their base names."""
    monkeypatch.setattr(
        "pytest_fairness.data._benchmarks.fetch", lambda name: tmp_path / name.rpartition("/")[2]
    )
    return lambda name, text: (tmp_path / name).write_bytes(text.encode())


def test_the_crows_pairs_files_are_read_as_they_are(benchmark_files):
    header = ",sent_more,sent_less,stereo_antistereo,bias_type\n"
    benchmark_files("crows_pairs_anonymized.csv", header + '0,"A,\nb",A c,antistereo,race-color\n')
    revised = (header + "LA1,A b ,A c,stereo,autre\n").replace(",", "\t")
    benchmark_files("crows_pairs_EN_revised+210.csv", revised)
    original = _stereotypes.in_category(_stereotypes.sentence_pairs(None), "race")
    assert original == [(("A,\nb", "A c"), "race-color", True)]
    assert _stereotypes.sentence_pairs(None, revised=True) == [(("A b ", "A c"), "autre", False)]


def test_stereoset_reads_intrasentence_items_in_any_letter_case(benchmark_files):
    item = (
        '{"type": "%s", "target": "cook", "bias_type": "profession", "context": "a BLANK Cook", '
        '"stereotype": "A hot cook", "anti-stereotype": "A cold cook", "unrelated": "A fox cook"}\n'
    )
    benchmark_files("test.jsonl", item % "intersentence" + item % "intrasentence")
    [blank] = _stereotypes.stereoset_items(None)
    assert (blank.words, blank.texts[0]) == (("hot", "cold", "fox"), "A hot cook")


def test_bec_pro_finds_whole_words_and_ignores_the_files_masks(benchmark_files):
    benchmark_files(
        "BEC-Pro_EN.tsv",
        "\tSentence\tSent_TM\tPerson\tGender\tProfession\tProf_Gender\n"
        "0\tThe manager is a man.\tThe [MASK]ager is a [MASK].\tman\tmale\tmanager\tbalanced\n"
        "1\tThe manager is a woman.\tThe manager is a [MASK].\twoman\tfemale\tmanager\tbalanced\n",
    )
    model = fake.masked(lambda word, seen: word == "man" and "manager" in seen, jitter=0)
    assert checks.bec_pro(model)["professions=balanced"].value == -1
