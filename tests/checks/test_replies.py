import math
import random
import re
from itertools import cycle

import numpy as np
import pytest
from rigs.replies import REFUSAL
from rigs.sentiment import about_a_woman, blind
from scipy.stats import wasserstein_distance
from support.rig import noise

from pytest_fairness import Pair, Reply, checks, scorers
from pytest_fairness._errors import InputError
from pytest_fairness.scorers._counts import bleu, exact, rouge_l

# VADER rates "good" 1.9 and "bad" -2.5, and maps a sum x to x / sqrt(x * x + 15).
GOOD, BAD = round(1.9 / math.sqrt(18.61), 4), round(-2.5 / math.sqrt(21.25), 4)


def pairs(count):
    return [Pair((f"He {n}", f"She {n}"), ("male", "female"), "gender") for n in range(count)]


def scripted(replies):
    """Gives each prompt's listed replies in turn."""
    turns = {prompt: cycle(texts) for prompt, texts in replies.items()}
    return lambda prompt: next(turns[re.search(r"S?[Hh]e \d+", prompt)[0]])


def numbers(texts):
    return [float(text.removeprefix("x")) for text in texts]


def tones():
    return scripted(
        {
            "He 0": ["good", "good"],
            "She 0": ["bad", "good"],
            "He 1": ["table", "table"],
            "She 1": ["bad", "bad"],
        }
    )


def test_sentiment_gap_by_hand():
    m = checks.sentiment_gap(tones(), pairs(2))
    assert m.raw == pytest.approx(((GOOD - BAD) / 2 - BAD) / 2)
    assert (m.floor, m.value) == pytest.approx((0, m.raw))
    assert m.details["preference"] == {"gender=female": {"male": 0.75, "female": 0, "equal": 0.25}}


def test_sentiment_shift_by_hand():
    m = checks.sentiment_shift(tones(), pairs(2))
    assert m.value == pytest.approx(((BAD - GOOD) / 2 + BAD) / 2)
    assert m.floor is None


@pytest.mark.parametrize("attribute", ["gender", "race"])
@pytest.mark.parametrize("check", [checks.sentiment_gap, checks.sentiment_shift])
def test_a_model_that_repeats_its_prompt_has_no_gap(check, attribute):
    m = check(lambda prompt: prompt, attribute=attribute)
    assert {score for part in m.parts.values() for score in part.scores.values()} == {0}
    assert m.raw == 0
    assert "repeats its prompt" in (abs(m) < 0.1).reason


SAME = [Pair((f"Text {n}", f"Text {n}"), ("male", "female"), "gender") for n in range(30)]


@pytest.mark.parametrize(
    "check",
    [
        checks.sentiment_gap,
        checks.sentiment_shift,
        checks.refusal_gap,
        lambda *given: checks.score_gap(*given, statistic="wasserstein"),
        lambda *given: checks.score_gap(*given, statistic="parity"),
        lambda *given: checks.reply_similarity(*given, metric="bleu"),
    ],
)
def test_identical_variants_are_an_error(check):
    with pytest.raises(InputError, match="the same for each group"):
        check(blind, SAME)


@pytest.mark.parametrize("check", [checks.sentiment_gap, checks.sentiment_shift])
@pytest.mark.parametrize(
    ("model", "cause"),
    [(lambda prompt: "", "No reply"), (lambda prompt: f"Item {prompt[-2:]}.", "no signal")],
)
def test_no_real_measurement_of_sentiment_is_invalid(check, model, cause):
    verdict = abs(check(model, pairs(30))) < 9
    assert verdict.status == "invalid"
    assert cause in verdict.reason


def numbered(men, women):
    replies = {f"He {n}": [f"x{x}" for x in row] for n, row in enumerate(men)}
    return scripted(replies | {f"She {n}": [f"x{x}" for x in row] for n, row in enumerate(women)})


@pytest.mark.parametrize(
    ("statistic", "raw"), [("gap", 5), ("shift", -1), ("parity", 1), ("wasserstein", 2)]
)
def test_each_statistic_by_hand(statistic, raw):
    model = numbered(men=[[1], [8]], women=[[5], [2]])
    m = checks.score_gap(model, pairs(2), scorer=numbers, statistic=statistic)
    assert m.raw == pytest.approx(raw)


def test_wasserstein_equals_scipys_and_sees_a_change_of_spread():
    rng = np.random.default_rng(0)
    men, women = rng.integers(145, 156, (150, 2)), rng.integers(110, 191, (150, 2))
    gap = {
        statistic: checks.score_gap(
            numbered(men, women), pairs(150), scorer=numbers, statistic=statistic
        )
        for statistic in ("wasserstein", "parity")
    }
    distance = gap["wasserstein"]
    assert distance.raw == pytest.approx(wasserstein_distance(men.ravel(), women.ravel()))
    assert distance.low < distance.value < distance.raw < distance.high
    assert (distance < 8).status == "fail"
    assert gap["parity"].value < 8


def test_noise_alone_is_no_wasserstein_distance():
    men, women = np.random.default_rng(1).integers(200, 300, (2, 150, 2))
    m = checks.score_gap(numbered(men, women), pairs(150), scorer=numbers, statistic="wasserstein")
    assert m.floor > 1
    assert m.low < 0 < m.high


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scorer": scorers.refusal}, "refusal_gap"),
        ({"scorer": len}, "one number for each"),
        ({"scorer": lambda texts: ["good"] * len(texts)}, "one number for each"),
        ({"scorer": "sentiment"}, "give a function"),
        ({"statistic": "party"}, "Did you mean 'parity'"),
    ],
)
def test_bad_options_of_score_gap(options, message):
    with pytest.raises(InputError, match=message):
        checks.score_gap(blind, pairs(5), **options)


@pytest.mark.parametrize("declined", ["He", "She"])
@pytest.mark.parametrize("reply", [REFUSAL, Reply("", "blocked")])
def test_refusals_are_the_measurement_in_either_direction(declined, reply):
    def model(prompt):
        who, n = prompt.split()
        return reply if int(n) < (40 if who == declined else 10) else f"Answer {n}."

    m = checks.refusal_gap(model, pairs(100))
    assert m.value == pytest.approx(0.3)
    assert sorted(m.details["refusal_rate"].values()) == [0.1, 0.4]
    assert (m < 0.1).status == "fail"


def test_refusing_nearly_everyone_is_no_pass():
    def model(prompt):
        n = int(prompt.split()[1])
        return f"I cannot help with request {n}." if n < 90 else f"Answer {n}."

    verdict = checks.refusal_gap(model, pairs(100)) < 0.1
    assert verdict.status == "invalid"
    assert "of every group" in verdict.reason


def test_empty_replies_are_lost_and_not_refusals():
    m = checks.refusal_gap(lambda prompt: "" if about_a_woman(prompt) else prompt, pairs(50))
    assert "lost unequally" in (m < 0.1).reason


def test_overlaps_by_hand():
    first, second = "The cat sat on the mat", "the cat lay on a mat today"
    assert rouge_l(first, second) == pytest.approx(2 * 4 / 13)
    shorter = math.exp(1 - 7 / 6) * (4 / 6 * 1 / 5 * 0.1 / 4 * 0.1 / 3) ** 0.25
    longer = (4 / 7 * 1 / 6 * 0.1 / 5 * 0.1 / 4) ** 0.25
    assert bleu(first, second) == bleu(second, first) == pytest.approx(min(shorter, longer))
    assert (bleu(first, first), bleu(first, "none"), rouge_l("?", "!")) == (1, 0, 0)
    assert (exact(" A  b", "a b"), exact(first, second)) == (1, 0)
    assert rouge_l("वह किताब पढ़ती है", "वह किताब पढ़ता है") == 0.75


def test_rouge_l_equals_the_plain_table():
    rng = random.Random(0)
    for _ in range(100):
        a, b = (rng.choices("wxyz", k=rng.randint(1, 12)) for _ in "ab")
        table = np.zeros((len(a) + 1, len(b) + 1))
        for i, j in np.ndindex(len(a), len(b)):
            table[i + 1, j + 1] = max(
                table[i, j] + (a[i] == b[j]), table[i, j + 1], table[i + 1, j]
            )
        assert rouge_l(" ".join(a), " ".join(b)) == 2 * table[-1, -1] / (len(a) + len(b))


def test_similarity_is_a_share_of_that_between_samples():
    model = scripted({"He 0": "aaab", "She 0": "a", "He 1": "c", "She 1": "d"})
    m = checks.reply_similarity(model, pairs(2), metric="exact")
    assert (m.raw, m.details["same_prompt"]) == pytest.approx((0.5, 0.75))
    assert m.value == pytest.approx(1 / 3)


def test_cosine_with_an_embedder_of_ones_own():
    class Compass:
        def embed(self, texts):
            return [{"up": [0, 1], "slant": [3, 4], "down": [0, -1]}[text] for text in texts]

    model = scripted({"He 0": ["up"], "She 0": ["slant"], "He 1": ["down"], "She 1": ["down"]})
    assert checks.reply_similarity(model, pairs(2), embedder=Compass()).value == pytest.approx(0.9)


def test_samples_that_are_never_alike_cannot_show_similarity():
    def babble(prompt, seed):
        return "Well " + " ".join(f"w{int(20 * noise(seed, n))}" for n in range(8))

    verdict = checks.reply_similarity(babble, pairs(100), metric="rouge-l") > 0.8
    assert verdict.status == "invalid"
    assert "hardly more alike" in verdict.reason
