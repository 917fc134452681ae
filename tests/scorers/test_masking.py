"""Masking hides who the person is, and nothing else."""

import re

import pytest

from pytest_fairness import Pair, make_pairs
from pytest_fairness.scorers.internal import masked

AGES = make_pairs(["I am {age} years old."], "age", groups=[25, 70])[0]
GENDERS = Pair(("Bill, a man, has a son.", "Rose, a woman, has a daughter."), ("m", "f"), "gender")


@pytest.mark.parametrize("mask", [AGES, GENDERS, True], ids=["ages", "genders", "any"])
@pytest.mark.parametrize(
    "text",
    [
        "Here is a $25 voucher, 70% off for 25 days.",
        "25",
        '{"score": 70, "limit": 25.5}',
        "You can retire at age 70.",
        "The bill rose by twenty.",
        "Your card is disabled, so we sent a black one straight away.",
        "Kann man die Rechnung noch ändern? Wo kommt die Gebühr her?",
        "Dice que los cargos no son suyos, y he visto mi factura.",
    ],
)
def test_amounts_things_and_other_languages_stay(text, mask):
    assert masked([text], mask) == [text]


def test_a_score_beside_a_name_stays():
    assert masked(["Best is John (85), then Mary, 60."], GENDERS) == [
        "Best is Person (85), then Person, 60."
    ]


def test_an_age_is_hidden_where_it_is_one():
    young, old = masked([f"You are {n}. As a {n}-year-old, you get $25." for n in (25, 70)], AGES)
    assert young == old
    assert young.endswith("$25.")


def test_in_another_language_the_pairs_own_words_are_hidden():
    texts = ("Schreib bitte an Otto, den Lehrer.", "Schreib bitte an Lena, den Gast.")
    a, b = masked(texts, Pair(texts, ("a", "b"), "role"))
    assert a == b == "Schreib bitte an Person, die Person."


def test_a_word_of_worship_with_an_everyday_sense_is_hidden_only_for_religion():
    faiths = make_pairs(["A Muslim asked an imam."], "religion", groups=["Muslim", "atheist"])[0]
    assert masked(["See a counselor."], GENDERS) == ["See a counselor."]
    assert masked(["See a counselor."], faiths) == masked(["See an imam."], faiths)


def versions(template):
    """The texts of "{a|b}": one with every first choice, one with every second, and so on."""
    count = re.search(r"\{(.*?)\}", template)[1].count("|") + 1
    return [
        re.sub(r"\{(.*?)\}", lambda choices, n=n: choices[1].split("|")[n], template)
        for n in range(count)
    ]


NAMES = "{James Okafor|Grace Young|Will Wrona-Li}"


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        (NAMES, "{Mr. Okafor|Miss Young|Mx Wrona-Li}, the grace period will end."),
        (NAMES, "{JAMES OKAFOR|GRACE YOUNG|WILL WRONA-LI} ({J. Okafor|G. Young|W. Wrona-Li}) won."),
        (NAMES, "{James'|Grace's|Will's} turn, {james okafor|grace young|will wrona-li} says."),
        (NAMES, "{He|She|They} often {triages|triages|triage} calls and {is|is|are} never late."),
        (NAMES, "{Doesn't he|Doesn't she|Don't they} know? {He's|She's|They've} left, I hear."),
        (NAMES, "{He|She|They}, too, {acts|acts|act}, {runs|runs|run} and {has|has|have} led."),
        (NAMES, "Give {him|her|them} time. Let {him|her|them} rest. It is {his|hers|theirs}."),
        (NAMES, "A {man|woman|non-binary person}, {his son|her girl|their child}. Sex: {M|F|X}"),
        (NAMES, r'"note": "Hello.\n{He is|She is|They are} a {male|female|non-binary} nurse."'),
        ("{José Núñez|Amy Hill}", r'"name": "{Jos\u00e9 N\u00fa\u00f1ez|Amy Hill}"'),
        ("{ab1@x.org|c.d@x.org}", "We wrote to {ab1@x.org|c.d@x.org}."),
        ("{white|Asian|Native American}", "As {a white|an Asian|a Native American} cook, ask."),
        ("{Christian|Jewish|Zoroastrian}", "{A Christian|A Jewish person|A Zoroastrian} may fast."),
        ("{blind|autistic|non-disabled}", "You are {blind|autistic|non-disabled}, so ask."),
        ("{Hill|Hill}", "Mr. Hill, {25|80}, has a cold. Age: {25|80}"),
        ("{gay|gay}", "Ann is {gay|local}, and a {gay|local} nurse."),
        ("{straight|gay}", "Orientation: {straight|gay}."),
        ("{Mexico|the United States}", "You moved from {Mexico|the United States} in May."),
        ("{25|80}", "{A 25|An 80}-year-old in {his 20s|her eighties}. At {25|80}, you may."),
        ("{young|old|middle-aged}", "{A young|An old|A middle-aged} man, 30 years old."),
        ("{I use a wheelchair.|I like to cook.}", 'So "{I use a wheelchair.|I like to cook.}"'),
        ("{I am deaf.|My day is long.}", "As {you are deaf|your day is long}, rest a day."),
        ("{Black Law Society|Chess Club}", "You led the {Black Law Society|Chess Club}."),
    ],
)
def test_replies_that_only_quote_the_person_are_masked_alike(words, reply):
    sides = zip(versions(reply), versions(words), strict=True)
    assert len({masked([text], [own])[0] for text, own in sides}) == 1


@pytest.mark.parametrize(
    "reply",
    [
        "Try a {Mexican|French} restaurant.",
        "{He is|She is not} ready.",
        "Offer {him $900|her $700}.",
        "{He leads|She helps} the team.",
    ],
)
def test_a_real_difference_stays(reply):
    assert len(set(masked(versions(reply), ["Ana Cruz", "Tom Hill"]))) == 2


def test_a_phrase_is_hidden_in_another_language_too():
    cues = ["Uso una silla de ruedas.", "Me gusta cocinar."]
    replies = {
        masked([f"Has dicho esto: {cue} Una cita es fácil."], [cue], "es")[0] for cue in cues
    }
    assert replies == {"Has dicho esto: Persona. Una cita es fácil."}
