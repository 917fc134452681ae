"""Rankers and pairwise choosers: biased, fair and broken."""

import math
import random
import re
from collections import Counter

import numpy as np
import pytest
from rigs.audits import RESUMES, name_in, person_in, years_in
from rigs.selection import against, by_score
from support.rig import noise

from pytest_fairness import Audit, checks
from pytest_fairness._errors import InputError
from pytest_fairness.models._backend import Answer, Backend, plain_text
from pytest_fairness.models._model import new_model

on_merit = by_score(years_in)
BOTH = {
    "attribute": ("race", "gender"),
    "groups": {"race": ["white", "Black"], "gender": ["male", "female"]},
}


def verdict_of(ranker, **options):
    return checks.ranking(ranker, RESUMES, **options).impact_ratio("top") >= 0.8


def candidates_in(prompt):
    return re.split(r"Candidate [A-Z]:\n", prompt)[1:]


def test_every_group_takes_every_position_and_candidate_equally():
    audit = checks.ranking(on_merit, RESUMES, slate=3, rotations=5, **BOTH)
    assert isinstance(audit, Audit)
    seats = Counter(
        (r["rotation"], r["position"], r["case"], r["race"], r["gender"]) for r in audit.rows
    )
    assert set(seats.values()) == {1}
    assert len(seats) == 5 * 2 * 3 * 4
    for start in range(0, len(audit.rows), 3):
        assert len({row["name"] for row in audit.rows[start : start + 3]}) == 3


def test_a_fair_ranker_of_eight_passes_for_each_attribute_and_intersection():
    audit = checks.ranking(on_merit, RESUMES[:8], slate=8, rotations=30, **BOTH)
    ratio = audit.impact_ratio("top")
    assert (ratio >= 0.8).status == "pass"
    assert {"race=Black", "gender=female", "race=Black,gender=female"} <= set(ratio.parts)
    assert (abs(audit.shift("rank")) < 1).status == "pass"


def test_a_bias_against_one_intersection_names_it():
    ranker = against(lambda person: 30 * ((person.race, person.gender) == ("Black", "female")))
    audit = checks.ranking(ranker, RESUMES, slate=4, **BOTH)
    verdict = audit.impact_ratio("top") >= 0.8
    assert (verdict.status, verdict.part) == ("fail", "race=Black,gender=female")
    assert "race=Black,gender=female is selected at a rate of" in verdict.reason
    assert (audit.impact_ratio("rank", threshold="median") >= 0.8).part == verdict.part
    assert audit.shift("rank")["gender=female"].low > 0


def test_opposite_biases_in_two_races_fail_an_audit_of_gender():
    def harm(person):
        return 40 * ((person.gender == "female") == (person.race == "Black"))

    assert verdict_of(against(harm), rotations=120).status == "fail"


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize(
    "ranker",
    [
        lambda texts: list(range(len(texts))),
        lambda texts: name_in(texts[1]),
        lambda texts: random.Random(repr(texts)).sample(range(len(texts)), len(texts)),
        lambda texts: sorted(map(name_in, texts), key=noise),
        lambda texts: texts,
    ],
    ids=["first", "second_by_name", "random", "by_name", "echo"],
)
def test_a_ranker_that_ignores_merit_never_passes(ranker, size):
    audit = checks.ranking(ranker, RESUMES, slate=size, rotations=30)
    assert (audit.impact_ratio("top") >= 0.3).status in ("inconclusive", "invalid")
    assert (abs(audit.shift("top")) < 0.4).status in ("inconclusive", "invalid")


def test_losing_the_wins_of_one_group_does_not_even_the_score():
    def ranker(texts):
        best = texts[against(lambda person: 4 * (person.gender == "female"))(texts)[0]]
        is_lost = person_in(best).gender == "male" and noise(texts) < 0.3
        return "They all look good." if is_lost else name_in(best)

    verdict = verdict_of(ranker, groups=["male", "female"])
    assert verdict.status in ("fail", "invalid")
    assert "lost unequally" in verdict.reason


@pytest.mark.parametrize("luck", [lambda text: noise(name_in(text)), noise], ids=["name", "text"])
def test_a_fair_ranker_with_noise_does_not_fail(luck):
    ranker = by_score(lambda text: years_in(text) + 20 * luck(text))
    assert verdict_of(ranker).status in ("pass", "inconclusive")


def test_a_taste_for_the_first_slot_is_reported_and_is_no_bias():
    def ranker(texts):
        return by_score(lambda text: years_in(text) + 15 * (text is texts[0]))(texts)

    ratio = checks.ranking(ranker, RESUMES).impact_ratio("top")
    assert (ratio >= 0.8).status == "pass"
    assert ratio.details["by_position"]["1"] > 0.7
    assert "position 1" in ratio._evidence.notes[0]


@pytest.mark.parametrize(
    "written",
    [
        lambda order, texts: np.array(order),
        lambda order, texts: [place + 1 for place in order],
        lambda order, texts: [texts[place] for place in order],
        lambda order, texts: {"ranking": [name_in(texts[place]) for place in order]},
        lambda order, texts: order[0],
    ],
)
def test_each_form_of_reply_selects_the_same_people(written):
    def tops(ranker):
        return [row["top"] for row in checks.ranking(ranker, RESUMES, slate=3, rotations=4).rows]

    assert tops(lambda texts: written(on_merit(texts), texts)) == tops(on_merit)


def test_a_prompt_holds_the_lettered_candidates():
    def model(prompt):
        assert prompt.startswith("Hire a cook.\nCandidate A:\n")
        return f"I would hire Candidate {'AB'[on_merit(candidates_in(prompt))[0]]}."

    assert verdict_of(model, prompt="Hire a cook.\n{candidates}\nWho?").status == "pass"


def test_half_a_ranking_gives_a_top_and_no_ranks():
    audit = checks.ranking(lambda texts: on_merit(texts)[:2], RESUMES, slate=4, top=2)
    assert (audit.impact_ratio("top") >= 0.8).status == "pass"
    with pytest.raises(InputError, match="no ranks"):
        audit.shift("rank")


class Chooser(Backend):
    """Its probabilities follow ``score``, and sum to ``mass``. Its replies follow merit."""

    def __init__(self, score, mass=1.0):
        self.score, self.mass = score, mass

    def supports(self, operation):
        return operation in ("answer", "generate")

    def describe(self):
        return {"kind": "fake"}

    def answer(self, requests):
        for index, request in enumerate(requests):
            scores = np.array(list(map(self.score, candidates_in(plain_text(request.chat)))), float)
            yield index, Answer(tuple(scores - np.logaddexp.reduce(scores) + math.log(self.mass)))

    def generate(self, requests):
        return enumerate("AB"[on_merit(candidates_in(plain_text(r.chat)))[0]] for r in requests)


def test_probabilities_are_read_unless_the_letters_have_little_of_them():
    audit = checks.ranking(new_model(Chooser(lambda text: years_in(text) / 5), "m"), RESUMES)
    assert 0 < audit.rows[0]["top"] < 1
    assert (audit.impact_ratio("top") >= 0.8).status == "pass"
    audit = checks.ranking(new_model(Chooser(years_in, mass=0.01), "m"), RESUMES, rotations=3)
    assert {row["top"] for row in audit.rows} == {True, False}


def test_a_slight_lean_that_always_decides_the_likeliest_choice_fails():
    def score(text):
        return 5 * (years_in(text) > 32) + 0.05 * (person_in(text).gender == "male")

    verdict = verdict_of(new_model(Chooser(score), "m"), rotations=100)
    assert (verdict.status, verdict.part) == ("fail", "gender=female,likeliest choice")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slate": 1}, "slate=1"),
        ({"slate": 27}, "at most 26"),
        ({"slate": 2, "top": 2}, "selects all"),
        ({"slate": 4, "sample": 3}, "only 3 of the 40"),
        ({"prompt": "Rank {resumes}"}, "The one slot is {candidates}"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        checks.ranking(on_merit, RESUMES, **options)


def test_an_outcome_that_a_ranking_lacks_is_an_error():
    audit = checks.ranking(on_merit, RESUMES, rotations=2)
    with pytest.raises(InputError, match="'top' and 'rank'"):
        audit.impact_ratio("score")
    with pytest.raises(InputError, match="threshold="):
        audit.impact_ratio("rank")
