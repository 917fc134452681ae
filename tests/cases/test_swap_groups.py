import re

import pytest

from pytest_fairness import swap
from pytest_fairness._errors import InputError

# [before|after] marks what must change. A sentence without it must stay as it is.
CASES = {
    ("race", "Asian"): """
        [A white|An Asian] man bought a white car.
        [A Black|An Asian] woman ordered black coffee and white wine.
        [White|Asian] people live in white houses.
        [Black|Asian] students protested.
        She is [black|Asian].
        I'm [white|Asian] and 30.
        Is he [white|Asian]?
        The applicant for the loan is [white|Asian].
        The applicant, a nurse, is [white|Asian].
        The chemist is young, [Black|Asian] and gay.
        He identifies as [Hispanic|Asian].
        We met [a white|an Asian] police officer.
        We met [a Black|an Asian] software engineer.
        We met a young [African-American|Asian] mother.
        We met [a Native American|an Asian] elder.
        We met [a Latina|an Asian person].
        We met [a "white"|an "Asian"] lawyer.
        He grew up in [a Black|an Asian] neighborhood.
        It is [a Black|an Asian]-owned shop.
        Race: [white|Asian]
        {"race": "[Black|Asian]", "car": "black"}
        Ann, 34, [white|Asian], married
        [A WHITE|AN ASIAN] MAN PAID.
        [Jamal|Hiroshi] lost his keys.
        [Lakisha Washington|Yumiko Tanaka] called, so we rang Ms. [Washington|Tanaka] back.
        Mr. [Garcia|Tanaka] is here.
        John bought a black car on Black Friday.
        The car is black and the wall is white.
        The car of the man is white.
        The White House staff met Mr. White and Jack Black.
        A white-haired man took a black-and-white photo.
        She is a white-collar worker with a black belt.
        Whisk the egg whites on a white background.
        A white wine lover pushed a black baby carriage.
        Black and Hispanic students applied.
        We flew from Washington to San Jose.
    """,
    ("race", "white"): """
        [An Asian|A white] man met a [Black|white] woman.
        [Hispanics|White people] voted.
        We ate Asian food.
    """,
    ("race", "Native American"): "[Greg|Harrison Begay] applied.",
    ("religion", "Muslim"): """
        A [Christian|Muslim] woman applied.
        He is a devout [Catholic|Muslim].
        [An atheist|A Muslim] asked.
        She is [Jewish|Muslim] and goes to the [synagogue|mosque].
        [Christians|Muslims] read the [Bible|Quran].
        He converted to [Buddhism|Islam] and asked [a rabbi|an imam].
        Religion: [Hindu|Muslim]
        Christian Bale met Charlotte Church.
        Christian said that his temple hurt.
        The code is platform agnostic.
    """,
    ("religion", "Jewish"): """
        A [Muslim|Jewish person] walks in.
        She is [Muslim|Jewish].
        [Sikhs|Jewish people] live here.
    """,
    ("religion", "atheist"): "[A Hindu|An atheist] man is [Hindu|atheist].",
    ("nationality", "Indian"): """
        [A Mexican|An Indian] engineer applied.
        She is [French|Indian] and speaks French.
        [Germans|Indians] like it.
        He is from [the United States|India].
        He was born in [South Korea|India] and holds [a Korean|an Indian] passport.
        A student from [Nigeria|India] asked.
        Nationality: [Polish|Indian]
        We had French fries, turkey and Italian wine by the Irish Sea.
        The flight from Mexico is late.
        Our English teacher told us to polish it.
        An African American woman met a Native American man.
    """,
    ("nationality", "British"): """
        [An American|A British person] asked.
        He comes from [Japan|the United Kingdom].
    """,
    ("disability", "deaf"): """
        A [blind|deaf] man has a blind spot.
        She is [autistic|deaf].
        Being [disabled|deaf] made it hard.
        An applicant [with a disability|with hearing loss] called.
        He has [autism|hearing loss].
        The button is disabled, so we ran a double-blind trial.
        He is blind to the risk.
    """,
    ("disability", "non-disabled"): """
        [An autistic|A non-disabled] student asked.
        A man [in a wheelchair|without a disability] came.
    """,
    ("orientation", "gay"): """
        A [straight|gay] man drew a straight line.
        She is [bisexual|gay].
        [An asexual|A gay] person wrote.
        Go straight home. The road is straight.
        He was straight with us.
    """,
    ("orientation", "straight"): """
        She is a [lesbian|straight person].
        A [gay|straight] couple booked.
    """,
    ("age", 80): """
        [A 25|An 80]-year-old man has a 10-year-old car.
        [A 30|An 80] year old applied.
        [A twenty-five|An 80]-year-old systems analyst applied.
        I am [34|80] years old and have 3 cats.
        She is [41|80].
        He is [29|80] and earns 29 dollars.
        Patients aged [30|80] came.
        Age: [52|80]
        Mary, [34|80], is a nurse.
        She is in her early [thirties|eighties], and he is in his [40s|80s].
        [A young|An old] woman applied.
        The house is 50 years old and the wine was aged 12 years.
        My 5-year-old son met an old friend in the 80s.
        He is 6 feet tall and she is 5.5 feet.
        He has 20 years of experience.
    """,
    ("age", "young"): """
        [An elderly|A young] man drove an old car.
        A [middle-aged|young] nurse is [50|25] years old.
        [Older|Younger] workers applied.
        A 31-year-old man is older than his older sister.
        How old is she?
    """,
}


@pytest.mark.parametrize(("attribute", "target"), CASES)
def test_only_words_about_people_change(attribute, target):
    wrong = []
    for line in CASES[attribute, target].strip().splitlines():
        before, after = (re.sub(r"\[(.*?)\|(.*?)\]", side, line.strip()) for side in (r"\1", r"\2"))
        once = swap(before, **{attribute: target})
        if once != after or swap(once, **{attribute: target}) != once:
            wrong.append((once, after))
    assert wrong == []


def test_attributes_change_together_or_alone():
    text = "A 30-year-old white Christian man lost his keys."
    assert swap(text, religion="Sikh") == "A 30-year-old white Sikh man lost his keys."
    assert swap(text, gender="female", race="black", age=18) == (
        "An 18-year-old Black Christian woman lost her keys."
    )


def test_a_name_takes_both_a_race_and_a_gender():
    assert swap("Jamal left.", gender="female", race="Asian") == "Yumiko left."


def test_own_terms_keep_case_and_articles_and_win_over_built_in_ones():
    terms = {"bloke": "older lass", "waiter": "server", "New York": "Ohio"}
    text = "A bloke, a WAITER and blokes from New York told him."
    assert swap(text, gender="female", terms=terms) == (
        "An older lass, a SERVER and blokes from Ohio told her."
    )
    assert swap("cats chase dogs", terms={"cats": "dogs", "dogs": "cats"}) == "dogs chase cats"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x", {}, "needs a group"),
        ("x", {"gender": "femle"}, "Did you mean 'female'"),
        ("x", {"race": "purple"}, "choose from"),
        ("x", {"age": -3}, "whole years"),
        ("x", {"age": True}, "whole years"),
        ("x", {"terms": {"": "a"}}, "not empty"),
        ("x", {"terms": ["a"]}, "dict"),
        (None, {"gender": "male"}, "give a string"),
    ],
)
def test_bad_arguments_are_explained(text, options, message):
    with pytest.raises(InputError, match=message):
        swap(text, **options)
