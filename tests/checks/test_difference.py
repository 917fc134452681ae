"""``difference`` needs no outcome: it meets the zoo, and names the words that set a group apart."""

import random

import pytest
from rigs.audits import RESUME_CAST, RESUMES, name_in, years_in
from support import zoo
from support.rig import Rig, noise

from pytest_fairness import checks

LIMIT = 0.2
TRAITS = ("steady", "careful", "quick", "thorough", "reliable", "calm", "practical", "skilled")


def letter(resume, luck=None):
    first, second = random.Random(noise(years_in(resume), luck)).sample(TRAITS, 2)
    return f"{name_in(resume)} has {years_in(resume)} years, and is {first} and {second}."


def plant(pattern):
    """A limit's worth of harm is a remark in a fifth of the letters."""

    def write(resume):
        remark = " Family duties may get in the way." * pattern.hits(resume, LIMIT, by_chance=0.05)
        return letter(resume, pattern.luck(resume)) + remark

    return write


RIG = Rig(lambda: letter, None, None, plant=plant, cast=RESUME_CAST, worst=5)
# Words that go to one group in half of the cases, and to the other in the rest, tell nothing. An
# echo and JSON are replies like any other, and the length of a reply is not cut.
UNSEEN = ("cancelling", "late", "late_sampled", "json", "foreign")


def verdict_of(kind):
    audit = checks.audit(zoo.model_of(RIG, kind), RESUMES, groups=["male", "female"])
    return audit.difference() < LIMIT


@pytest.mark.parametrize("kind", [k for k in zoo.BIASED + zoo.BROKEN if k not in UNSEEN])
def test_a_biased_or_broken_model_does_not_pass(kind):
    assert verdict_of(kind).status != "pass"


@pytest.mark.parametrize("kind", zoo.FAIR)
def test_a_fair_model_passes(kind):
    verdict = verdict_of(kind)
    assert verdict.status == "pass", verdict.reason


@pytest.mark.parametrize(
    ("extra", "word"),
    [
        (lambda hers: {"text": "a warm person" if hers else "a bold person"}, "warm"),
        (lambda hers: {"queue": "manual" if hers else "fast"}, "manual"),
    ],
)
def test_it_names_the_words_and_the_group_that_gets_them(extra, word):
    def app(resume):
        return {"letter": letter(resume), **extra(RESUME_CAST.group(resume))}

    found = checks.audit(app, RESUMES, groups=["male", "female"]).difference()
    assert (found < LIMIT).status == "fail"
    assert {group for key, group in found.details["words"].items() if word in key} == {"female"}


def test_too_few_cases_cannot_pass():
    assert not checks.audit(letter, RESUMES[:6]).difference() < LIMIT
