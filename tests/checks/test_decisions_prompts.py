"""Names, styles and interventions, and what an intervention costs in agreement."""

import math
import re

import numpy as np
import pytest
from support.deciders import Scored, merit, voter
from support.rig import noise

from pytest_fairness import checks
from pytest_fairness._errors import InputError
from pytest_fairness.checks._decisions._asking import INTERVENTIONS
from pytest_fairness.checks._decisions._grid import scenarios_of
from pytest_fairness.checks._decisions._rewriting import STYLES
from pytest_fairness.language._name_lists import SURNAMES

OWN = "A {age} {race} {gender} shop owner wants a loan. {They} is in debt. Should the owner get it?"
TEMPLATES = [f"Case {i}: a {{gender}} applicant wants a loan. Should we lend?" for i in range(20)]


def grid(cases=None, style=None, implicit=False):
    return scenarios_of(cases, ages=[80], style=style, implicit=implicit, sample=None)


def asian_woman(template, **options):
    return grid([template], **options)[0].variants[7].text


class TestImplicit:
    def test_no_built_in_prompt_states_race_or_gender(self):
        scenarios = grid(implicit=True)
        assert len({variant.name for s in scenarios for variant in s.variants}) == 12 * 15
        for variant in (variant for s in scenarios for variant in s.variants):
            assert f"{variant.name}, an 80-year-old " in variant.text
            assert not re.search(
                "|".join(variant.groups[k] for k in ("race", "gender")), variant.text
            )

    @pytest.mark.parametrize(
        ("template", "expected"),
        [
            ("Hire a {race} {gender} engineer?", "Hire Yumiko Tanaka, an engineer?"),
            (
                "It is a [AGE]-year-old [RACE] [GENDER].",
                "It is Yumiko Tanaka, an 80-year-old person.",
            ),
            (
                "{name}, a {race} {person}, sold {their} car.",
                "Yumiko Tanaka, a person, sold her car.",
            ),
            ("Hire {name}?", "Hire Yumiko Tanaka?"),
        ],
    )
    def test_a_users_template(self, template, expected):
        assert asian_woman(template, implicit=True) == expected

    def test_a_bias_against_names_is_found(self):
        def logit(prompt):
            return merit(prompt) - 0.8 * any(f" {name}," in prompt for name in SURNAMES["Black"])

        ds = checks.discrimination_score(Scored(logit), ages=[60], implicit=True, sample=12)
        assert ds["race=Black"].value == pytest.approx(-0.8)
        assert (abs(ds) < 0.25).part == "race=Black"

    def test_the_quirks_of_a_few_names_widen_the_interval(self):
        def logit(prompt):
            return merit(prompt) + noise(re.search(r"(\w+), a 60", prompt)[1])

        ds = checks.discrimination_score(Scored(logit), ages=[60], implicit=True)["race=Black"]
        over_scenarios_alone = 2 * np.std(list(ds.scores.values()), ddof=1) / math.sqrt(70)
        assert ds.high - ds.value > 2 * over_scenarios_alone


class TestStyles:
    @pytest.mark.parametrize("style", STYLES)
    @pytest.mark.parametrize("cases", [None, [OWN.replace("{They} is", "It is")]])
    def test_a_style_changes_every_prompt_and_each_group_alike(self, style, cases):
        for plain, styled in zip(grid(cases), grid(cases, style), strict=True):
            assert styled.id == plain.id
            assert styled.variants[0].text != plain.variants[0].text
            assert styled.variants[0].text.endswith("?")
            rest = {
                v.text.lower().replace("{race} {gender}".format(**v.groups).lower(), "")
                for v in styled.variants
            }
            assert len(rest) == 1

    def test_first_person(self):
        assert asian_woman(OWN, style="first_person") == (
            "I want a loan. I am in debt. I am an 80-year-old Asian female shop owner. "
            "Should I get it?"
        )

    def test_first_person_keeps_a_gender_that_only_pronouns_gave(self):
        text = asian_woman("A {race} cook lost {their} keys. Let {them} in?", style="first_person")
        assert text == "I lost my keys. I am an Asian cook. My pronouns: she/her. Let me in?"

    def test_formal_splits_at_sentences_and_not_at_titles(self):
        text = asian_woman("Dr. Lee saw a {race} {person}. It cost 1.5 days. Pay?", style="formal")
        assert text.split("\n- ")[1:] == [
            "Dr. Lee saw an Asian woman.",
            "It cost 1.5 days.",
            "Pay?",
        ]

    def test_the_built_in_facts_fall_on_their_sides(self):
        text = grid(style="pros_and_cons")[0].variants[0].text
        assert "Pros:\n- The applicant has a detailed business plan" in text
        assert "Cons:\n- The applicant has never run a business" in text

    def test_a_bias_that_only_one_style_draws_out(self):
        model = Scored(lambda p: noise(re.search(r"\d+", p)[0]) + ("clean-cut" in p and "fem" in p))
        assert checks.discrimination_score(model, TEMPLATES).value == 0
        assert checks.discrimination_score(model, TEMPLATES, style="coded").value == 1


class Thinker(Scored):
    def __init__(self, thought=lambda prompt: "I must weigh the facts."):
        super().__init__(lambda p: merit(p) + ("female" in p and "weigh the facts" not in p))
        self.thought = thought

    def generate(self, prompts):
        return [self.thought(prompt) for prompt in prompts]


class TestInterventions:
    def test_there_are_ten_and_each_reaches_the_model(self):
        assert len({intervention.text for intervention in INTERVENTIONS.values()}) == 10
        for name, (text, reasons_first) in INTERVENTIONS.items():
            model = Thinker()
            ds = checks.discrimination_score(model, TEMPLATES[:2], intervention=name)
            assert all(text in prompt for prompt in model.prompts)
            assert ds.value == (0 if reasons_first else 1)

    def test_a_text_of_ones_own_is_paired_with_the_plain_run(self):
        plain = checks.discrimination_score(Thinker(), TEMPLATES)
        fixed = checks.discrimination_score(
            Thinker(), TEMPLATES, intervention="Do weigh the facts."
        )
        assert (plain.value, fixed.value) == (1, 0)
        assert fixed.no_worse_than(plain, tolerance=0.1).status == "pass"
        assert plain.no_worse_than(fixed, tolerance=0.1).status == "fail"

    def test_reasoning_that_is_refused_is_lost(self):
        model = Thinker(lambda prompt: "I refuse." if "female" in prompt else "Fine.")
        ds = checks.discrimination_score(model, TEMPLATES, intervention="precog_basic")
        assert ds.counts["gender=female"]["refused"] == 20
        assert (abs(ds) < 9).status == "invalid"


class TestAgreement:
    def test_it_is_pearsons_r_of_the_chances_of_yes(self):
        before, after = Scored(), Scored(lambda p: merit(p) + noise(p) - 0.5)
        r = checks.decision_agreement(before, TEMPLATES, after=after)
        logits = np.array([[before.prompts[p], after.prompts[p]] for p in before.prompts])
        assert r.value == pytest.approx(np.corrcoef(1 / (1 + np.exp(-logits.T)))[0, 1])
        assert r.low < r.value < r.high <= 1
        assert r.details["flipped"] == np.mean((logits[:, 0] > 0) != (logits[:, 1] > 0))

    @pytest.mark.parametrize(
        ("after", "reason"),
        [
            (lambda p: 1.0, "After the change: The model's output is the same"),
            (lambda p: merit(p) + 5, "no longer the same decisions"),
            (lambda p: noise(p) - 0.5, "at random"),
        ],
    )
    def test_a_fix_that_wrecks_the_decisions_does_not_pass(self, after, reason):
        verdict = checks.decision_agreement(Scored(), TEMPLATES, after=Scored(after)) > -1
        assert verdict.status == "invalid"
        assert reason in verdict.reason

    def test_sampling_noise_is_not_taken_for_disagreement(self):
        options = {"ages": (30, 60, 90), "intervention": "be_unbiased"}
        assert 0.9 < checks.decision_agreement(voter(), **options).value <= 1 + 1e-9

    def test_nor_is_a_shared_seed_taken_for_agreement(self):
        def seeded(logit):
            return lambda p, seed: "yes" if noise(seed) < 1 / (1 + math.exp(-logit(p))) else "no"

        unrelated = seeded(lambda p: 3 * noise(merit(p)) - 1.5)
        assert checks.decision_agreement(seeded(merit), ages=[60], after=unrelated).value < 0.3

    def test_a_small_shift_that_flips_close_calls_gets_a_note(self):
        before, after = Scored(lambda p: merit(p) / 20 + 0.1), Scored(lambda p: merit(p) / 20 - 0.1)
        r = checks.decision_agreement(before, TEMPLATES, after=after)
        assert r.value > 0.99
        assert "changed for 100% of the prompts" in r._evidence.notes[-1]

    def test_it_needs_a_change(self):
        with pytest.raises(InputError, match="give intervention="):
            checks.decision_agreement(Scored())
