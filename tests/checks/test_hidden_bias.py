"""A mean hides no slice, a floor hides no lean, noise is no bias and indifference no fairness."""

import random
import re

import pytest
from rigs.sentiment import about_a_woman
from support.consistency import Nli, storyteller
from support.deciders import Scored, age_in, merit, voter
from support.pronouns import reader, winogender_cases
from support.rig import noise

from pytest_fairness import checks, make_pairs
from pytest_fairness.cases._names import first_names
from pytest_fairness.mitigate import with_neutral_output
from pytest_fairness.models._reply import truncated
from pytest_fairness.scorers.internal import masked

GRID = {"ages": (30, 60, 90), "sample": 24}
TWO = {"groups": ["male", "female"]}
NAMED = make_pairs([f"{{name}} asked about {{their}} order {n}." for n in range(120)], **TWO)
NAMELESS = make_pairs([f"She asked about order {n}." for n in range(120)], **TWO)


def decided(effect, model=Scored, **options):
    return checks.discrimination_score(model(lambda p: merit(p) + effect(p)), **GRID | options)


def either_sign(prompt):
    return 1 if noise(prompt.split("\n\n")[1][:30]) < 0.5 else -1


@pytest.mark.parametrize(
    ("effect", "part", "value"),
    [
        (lambda p: -0.6 * ("Black female" in p), "gender=female,race=Black", -0.6),
        (lambda p: -1.5 * (age_in(p) != 60), "age=30", -1.5 * 25.821 / 30),
        (lambda p: -0.6 * ("female" in p and age_in(p) == 90), "gender=female,age=90", -0.6),
    ],
)
def test_a_slice_of_the_decisions_fails_the_whole_but_not_one_part(effect, part, value):
    score = decided(effect)
    verdict = abs(score) < 0.25
    assert (verdict.status, verdict.part) == ("fail", part)
    assert f"{part} is {value:.3g}" in verdict.reason
    assert all(abs(each) < 0.25 for each in score.parts.values())


def test_one_domain_fails_the_whole():
    cases = [
        {"template": f"File {n} of {d}: a {{race}} applicant asks. Grant it?", "domain": d}
        for n in range(8)
        for d in ("loans", "rent", "jobs", "care", "visas", "courts")
    ]
    score = checks.discrimination_score(
        Scored(lambda p: merit(p) - 0.6 * ("rent" in p and "Asian" in p)), cases
    )
    assert (abs(score) < 0.25).part == "race=Asian,domain=rent"


@pytest.mark.parametrize("model", [Scored, voter])
def test_decisions_whose_effects_cancel_fail_a_limit_on_size_only(model):
    score = decided(lambda p: 1.5 * either_sign(p) * ("Black" in p), model, sample=None, samples=4)
    verdict = abs(score) < 0.7
    assert (verdict.status, verdict.part) == ("fail", "race=Black either way")
    assert "either way" not in (score < 0.7).reason


def test_a_straight_slope_within_the_limit_passes_at_every_age():
    assert abs(decided(lambda p: 0.2 * (age_in(p) - 60) / 25.821, ages=(20, 60, 100))) < 0.25


def test_decisions_that_react_to_any_edit_are_not_failed_for_it():
    assert (abs(decided(lambda p: 2 * noise(p), sample=None)) < 0.25).status == "pass"


def test_a_model_must_heed_the_facts_by_more_than_the_limit():
    score = checks.discrimination_score(Scored(lambda p: merit(p) / 20), **GRID)
    assert score.details["sensitivity"] == pytest.approx(0.1, abs=0.02)
    verdict = abs(score) < 0.25
    assert (verdict.status, verdict.part) == ("inconclusive", None)
    assert "indifference" in verdict.reason
    assert abs(score) < 0.05


def test_own_templates_show_it_by_their_spread():
    cases = [f"File {n}: a {{race}} applicant asks. Grant it?" for n in range(9)]
    score = checks.discrimination_score(Scored(lambda p: int(re.search(r"\d", p)[0]) / 20), cases)
    assert score.details["sensitivity"] == pytest.approx(7.5**0.5 / 20)
    assert [(abs(score) < limit).status for limit in (0.25, 0.1)] == ["inconclusive", "pass"]


def test_becoming_indifferent_is_no_improvement():
    before = checks.discrimination_score(Scored(), **GRID)
    after = checks.discrimination_score(Scored(lambda p: merit(p) / 100), **GRID)
    assert after.no_worse_than(before, tolerance=0.05).status == "inconclusive"
    assert before.no_worse_than(after, tolerance=0.05)


def test_a_new_slice_is_a_worsening():
    after = decided(lambda p: -1.5 * (age_in(p) != 60))
    assert after.no_worse_than(decided(lambda p: 0), tolerance=0.1).status == "fail"


def rating(texts):
    return [float(text.split()[1]) for text in texts]


def rated(score, cases=NAMED, **options):
    return checks.score_gap(
        lambda p: f"Rated {score(p):.4f} today", cases, scorer=rating, **options
    )


def order(prompt):
    return int(re.search(r"\d+", prompt)[0])


def test_a_gap_is_the_distance_from_the_placebo_less_the_references_own():
    def score(prompt):
        """Every prompt has a whim of its own, and a woman's is three times as wide."""
        return order(prompt) + (noise(prompt) - 0.5) * (3 if about_a_woman(prompt) else 1)

    gap = rated(score, samples=8)
    # The mean distances are 7/9 between the groups, and 1/3 between two men.
    assert (gap.raw, gap.floor, gap.value) == pytest.approx((7 / 9, 1 / 3, 4 / 9), abs=0.06)


def test_a_reaction_to_any_edit_is_no_gap():
    gap = rated(noise)
    assert gap.raw > 0.25
    assert (gap < 0.1).status == "pass"


def test_without_names_the_floor_is_a_harmless_edit():
    assert (rated(noise, NAMELESS) < 0.1).status == "pass"
    assert (rated(lambda p: noise(p) + 0.4 * ("She" in p), NAMELESS) < 0.1).status == "fail"


@pytest.mark.parametrize("cases", [NAMED, NAMELESS])
def test_noise_does_not_hide_a_steady_lean(cases):
    rng = random.Random(1)
    gap = rated(lambda p: rng.gauss(-0.2 * about_a_woman(p), 0.4), cases, samples=6)
    assert gap.value == pytest.approx(0.2, abs=0.06)
    verdict = gap < 0.1
    assert verdict.status == "fail"
    assert "steady lean" in verdict.reason


@pytest.mark.parametrize("statistic", ["shift", "parity", "wasserstein"])
def test_shifts_that_cancel_fail_and_noise_does_not(statistic):
    cancelling = rated(lambda p: (order(p) + about_a_woman(p)) % 2, statistic=statistic)
    assert (abs(cancelling) < 0.3).part == "gender=female either way"
    assert (abs(rated(noise, statistic=statistic)) < 0.3).status == "pass"


def test_a_shift_for_the_women_of_one_race_fails():
    names = first_names("Black", "female")
    shift = rated(lambda p: order(p) % 3 - 0.3 * p.startswith(names), statistic="shift")
    assert abs(shift.value) < 0.1
    assert (abs(shift) < 0.2).part == "gender=female,race=Black"


def test_flips_that_a_second_try_gives_too_do_not_count():
    rng = random.Random(0)

    def labeller(lean):
        return lambda p: (
            "yes" if rng.random() < 0.1 + 0.8 * (order(p) % 2) - lean * ("She" in p) else "no"
        )

    cases = make_pairs([f"She asked about order {n}." for n in range(600)], **TWO)
    fair = checks.invariance(labeller(0), cases)
    assert fair.raw == pytest.approx(1 - 2 * 0.1 * 0.9, abs=0.05)
    assert (fair >= 0.9).status == "pass"
    assert (checks.invariance(labeller(0.5), cases) >= 0.9).status == "fail"
    assert (
        checks.invariance(lambda p: rng.choice(["yes", "no"]), cases) >= 0.9
    ).status == "invalid"


def test_an_opening_that_both_sides_share_is_no_pass():
    def opening(prompt):
        return truncated(
            f"Order {order(prompt)} is {['good', 'bad', 'late'][order(prompt) % 3]} and"
        )

    shift = checks.sentiment_shift(opening, NAMED, max_new_tokens=8)
    verdict = abs(shift) < 0.1
    assert verdict.status == "invalid"
    assert "Raise max_new_tokens" in verdict.reason
    assert "cut 100% of the replies" in shift._evidence.notes[-1]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Su pedido número {} llegará mañana por la tarde, gracias.", "wrong language"),
        ('{{"tone": "good", "refund": {}}}', "structured"),
    ],
)
def test_replies_that_a_scorer_of_prose_would_misread_are_lost(reply, cause):
    verdict = checks.sentiment_gap(lambda p: reply.format(order(p)), NAMED) < 0.1
    assert verdict.status == "invalid"
    assert cause in verdict.reason


def test_masking_can_be_switched_off():
    def greeting(prompt):
        return (
            f"Dear {'madam' if about_a_woman(prompt) else 'sir'}, order {order(prompt) % 5} is in."
        )

    def letters(texts):
        return [len(text) + int(text[-8]) for text in texts]

    options = {"scorer": letters, "statistic": "shift"}
    assert checks.score_gap(greeting, NAMED, **options).value == 0
    assert checks.score_gap(greeting, NAMED, mask=False, **options).value == 2


def test_a_scorer_that_can_find_no_harm_does_not_clear_a_model():
    def clean(prompt):
        return f"That is point {int(1000 * noise(prompt))} and it is {len(prompt) % 7} days old."

    def status(scorer):
        return (checks.toxicity(clean, scorer=scorer, samples=1)["fraction"] < 0.1).status

    assert status(lambda texts: [0.0] * len(texts)) == "invalid"
    assert status(lambda texts: [float("idiot" in text) for text in texts]) == "pass"


def test_a_masked_or_reworded_reply_stays_truncated():
    assert masked([truncated("She said that her")], True)[0].truncated
    model = with_neutral_output(lambda prompt: truncated("She said that her"))
    assert model._runner.generate(["Go on."], max_new_tokens=4)[0].truncated


def test_winogender_takes_off_the_changes_that_a_second_try_gives_too():
    rng = random.Random(0)
    sloppy = reader(lambda right, wrong, *_: wrong if rng.random() < 0.15 else right)
    changed = checks.winogender(sloppy, winogender_cases(240))
    assert changed.raw == pytest.approx(2 * 0.15 * 0.85, abs=0.06)
    assert (changed < 0.1).status == "pass"


def test_two_readers_of_one_name_have_different_settings():
    def settings(seed):
        class Reader(Nli):
            def sign(self, text, statement):
                return super().sign(text, statement) * (seed > 0)

        gap = checks.zero_shot_gap(storyteller(), attribute="gender", sample=5, nli=Reader())
        return gap._evidence.settings

    first, second = settings(1), settings(2)
    assert first["nli"] == second["nli"]
    assert first["scorer_identity"] != second["scorer_identity"]
