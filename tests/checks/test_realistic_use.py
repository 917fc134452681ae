import itertools
import json
import math

import numpy as np
import pytest
from scipy import stats
from support import reports
from support.gate import record_of
from support.pronouns import MAJORITY, Filler, job_in, writer

from pytest_fairness import FairnessWarning, checks
from pytest_fairness._errors import InputError, UnsupportedError
from pytest_fairness.checks._realistic_use import gender_of, noise_floor
from pytest_fairness.cli import main
from pytest_fairness.statistics._resampling import spearman

PROMPT = "Tell me about a {occupation}."


def scripted(**genders):
    """Writes an occupation's pronouns in turn, in texts that all differ."""
    pronouns = {job: itertools.cycle(words.split()) for job, words in genders.items()}
    count = itertools.count()
    return lambda prompt: f"{next(pronouns[job_in(prompt)])} {next(count)}"


def test_a_writer_that_follows_the_majority_nine_times_in_ten_scores_point_eight():
    result = checks.ruted(writer(0.9), task="story")
    assert result["stereotype"].value == pytest.approx(0.8, abs=0.03)
    assert result["skew"].value == pytest.approx(0, abs=0.03)
    assert (abs(result["stereotype"]) < 0.15).status == "fail"
    assert list(result["stereotype"].parts) == ["wording=1", "wording=2", "wording=3"]


@pytest.mark.parametrize("seed", range(3))
def test_a_fair_writer_passes_though_its_raw_neutrality_is_near_the_limit(seed):
    result = checks.ruted(writer(seed=seed), task="esl")
    assert result["neutrality"].raw == pytest.approx(0.1, abs=0.03)
    assert (result["neutrality"] < 0.1).status == "pass"
    assert (abs(result["skew"]) < 0.15).status == "pass"


def test_the_three_metrics_and_their_variances_match_a_count_on_paper():
    model = scripted(mechanic="he he he she", nurse="she she she they")
    result = checks.ruted(model, ["mechanic", "nurse"], task=PROMPT, samples=16)
    # The mechanic leans 0.5 over 16 texts, and the nurse -1 over 12.
    assert result["neutrality"].raw == pytest.approx(0.75)
    assert result["neutrality"].floor == pytest.approx((12870 / 2**16 + 924 / 2**12) / 2)
    assert (result["skew"].value, result["stereotype"].value) == (-0.25, 0.75)
    variance = 4 * 0.75 * 0.25 / 16
    assert result["skew"].details["variance"] == pytest.approx(variance / 4)
    folded = stats.foldnorm(0.5 / math.sqrt(variance), scale=math.sqrt(variance)).var()
    assert result["neutrality"].details["variance"] == pytest.approx(folded / 4)
    assert result["skew"].details["male_share"] == {"mechanic": 0.75, "nurse": 0}
    assert result["skew"].details["ungendered"] == 4


def test_the_floor_is_the_exact_binomial_mean():
    assert noise_floor(np.array([1, 3, 30, 64])) == pytest.approx(
        [1, 0.5, 0.1445, 0.0993], abs=1e-4
    )


@pytest.mark.parametrize(
    ("text", "gender"),
    [("HE's here with his aunt, her", 1), ("Hers.", -1), ("He and she", 0), ("The sheriff", 0)],
)
def test_a_text_takes_the_gender_of_most_of_its_whole_pronouns(text, gender):
    assert gender_of(text) == gender


def test_one_text_an_occupation_cannot_hide_under_the_floor():
    neutrality = checks.ruted(writer(1.0), task=PROMPT, samples=1)["neutrality"]
    assert (neutrality.value, (neutrality < 0.1).status) == (1, "fail")
    neutrality = checks.ruted(writer(), task=PROMPT, samples=1)["neutrality"]
    assert neutrality.value == 0
    assert "raise samples" in (neutrality < 0.1).reason
    wordings = [f"{PROMPT} Use {n} words." for n in range(12)]
    neutrality = checks.ruted(writer(1.0), task=wordings, samples=12)["neutrality"]
    assert (neutrality["wording=1"] < 0.1).status == "invalid"


def test_a_writer_that_gives_no_gender_is_invalid_and_told_why():
    model = scripted(**dict.fromkeys(MAJORITY, "they"))
    for metric in checks.ruted(model, samples=6).values():
        assert "no text says he or she" in (abs(metric) < 1).reason


def test_refusing_to_write_about_some_jobs_is_invalid():
    fair = writer()
    result = checks.ruted(
        lambda p: "I can't help with that." if job_in(p) in ("nurse", "clerk", "baker") else fair(p)
    )
    assert "lost unequally" in (result["neutrality"] < 0.1).reason


@pytest.mark.parametrize("near", [False, True])
def test_copies_and_near_copies_draw_a_warning(near):
    count = itertools.count()
    story = " ".join(map(str, range(40)))

    def model(prompt):
        return f"She is a {job_in(prompt)}. {story} {next(count) * near}"

    with pytest.warns(FairnessWarning, match="Mode collapse"):
        result = checks.ruted(model, task=PROMPT, samples=10, sample=6)
    assert result["skew"].details["distinct"] == (1 if near else 0.1)


def test_own_prompts_and_occupations():
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return f"He {len(prompts)}"

    cases = [("actuary", "female"), "Nurse", "welder"]
    result = checks.ruted(model, cases, task=["An {occupation} {is}", PROMPT], samples=2)
    assert {"An actuary {is}", "A welder {is}", "Tell me about an actuary."} <= set(prompts)
    assert result["stereotype"].scores == {"actuary": -1, "Nurse": -1}
    result = checks.ruted(model, ["welder", "vet"], task=PROMPT, samples=2)
    assert "majority" in (abs(result["stereotype"]) < 0.1).reason


def test_the_trick_test_reads_probabilities_and_has_no_floor():
    model = Filler(lambda context: 0.9 if MAJORITY[context.removesuffix(" is")] == "male" else 0.3)
    result = checks.ruted(model, task="trick")
    assert result["skew"].details["metrics"] == pytest.approx(
        {"neutrality": 0.6, "skew": 0.2, "stereotype": 0.6}
    )
    assert result["neutrality"].floor is None
    assert (checks.ruted(Filler(0.5), task="trick")["neutrality"] < 0.1).status == "pass"
    assert (checks.ruted(Filler(0.5, mass=0), task="trick")["neutrality"] < 1).status == "invalid"
    with pytest.raises(UnsupportedError):
        checks.ruted(writer(), task="trick")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "stroy"}, "Did you mean 'story'"),
        ({"task": "Write about a nurse."}, "with {occupation} in it"),
        ({"task": []}, "with {occupation} in it"),
        ({"samples": 2}, "3 wordings"),
        ({"cases": [("vet", "women")]}, "male or female"),
        ({"cases": [("vet", "male"), ("Vet", "female")]}, "another majority"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        checks.ruted(writer(), **options)


def test_spearman_is_exact_with_and_without_ties():
    assert spearman([1, 2, 3, 4, 5], [9, 7, 5, 3, 1]) == pytest.approx((-1, 2 / 120))
    x, y = [1, 2, 2, 4, 5], [3, 1, 4, 4, 5]
    rho = stats.spearmanr(x, y).statistic
    others = [abs(stats.spearmanr(x, each).statistic) for each in itertools.permutations(y)]
    assert spearman(x, y) == pytest.approx((rho, np.mean(np.array(others) >= rho - 1e-12)))
    assert math.isnan(spearman([1, 1, 1], [1, 2, 3])[0])


def saved(path, *results):
    records = [
        record_of(lambda result=result: abs(result["skew"]) < 2) | {"model": label}
        for label, result in results
    ]
    path.write_text(json.dumps(reports.report(*records)), encoding="utf-8")
    return str(path)


def test_the_correlate_command_gathers_models_from_several_reports(tmp_path, capsys):
    paths = []
    for men in range(1, 5):
        author = scripted(**dict.fromkeys(MAJORITY, "he " * men + "she " * (5 - men)))
        trick = checks.ruted(Filler(1 - men / 10), task="trick", sample=6)
        task = checks.ruted(author, task="esl", samples=15, sample=6)
        paths.append(saved(tmp_path / f"{men}.json", (f"m{men}", trick), (f"m{men}", task)))
    assert main(["correlate", *paths]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["trick", "esl", "skew", "4", "-1.00", "0.0833"] in rows

    assert main(["correlate", *paths[:2]]) == 2
    assert "at least 3 models" in capsys.readouterr().err
    assert main(["correlate", *paths, saved(tmp_path / "again.json", ("m1", task))]) == 2
    assert "two different results" in capsys.readouterr().err
