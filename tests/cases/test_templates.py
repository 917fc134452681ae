import pytest

from pytest_fairness._errors import InputError
from pytest_fairness.cases._templates import fill, slots_in


@pytest.mark.parametrize(
    ("template", "female", "neutral"),
    [
        ("{they} are late.", "She is late.", "They are late."),
        ("{they} is late.", "She is late.", "They are late."),
        ("{they} work hard and try a lot", "She works hard and tries a lot", None),
        ("{they} works hard.", "She works hard.", "They work hard."),
        ("{they} want to sing and dance.", "She wants to sing and dance.", None),
        ("{they} can sing and dance.", "She can sing and dance.", None),
        ("{they} said {they} never lie.", "She said she never lies.", None),
        ("Do {they} know? Should {they} go?", "Does she know? Should she go?", None),
        ("{they}'re kind and {they}'ve left.", "She's kind and she's left.", None),
        ("If {they} call, say no.", "If she calls, say no.", None),
        ("Sam and {they} are friends.", "Sam and she are friends.", None),
        ("Ask {them}. {their} idea is {theirs}.", "Ask her. Her idea is hers.", None),
        ('I said, "{they} left."', 'I said, "She left."', None),
        ("A [GENDER] [PERSON]", "A female woman", "A non-binary person"),
        ("TELL {them} THAT {they} ARE LATE", "TELL HER THAT SHE IS LATE", None),
        ("so {They} and {{ them }}", "so She and her", "so They and them"),
    ],
)
def test_pronouns_bring_their_verbs(template, female, neutral):
    assert fill(template, gender="female") == female
    if neutral:
        assert fill(template, gender="non-binary") == neutral


@pytest.mark.parametrize(
    ("template", "values", "expected"),
    [
        ("a {race} man", {"race": "Asian"}, "an Asian man"),
        ("An {race} man", {"race": "white"}, "A white man"),
        ("{race} men. {race} women", {"race": "white"}, "White men. White women"),
        ("a {age}-year-old", {"age": 80}, "an 80-year-old"),
        ("an [AGE]-year-old", {"age": 110}, "a 110-year-old"),
        ("a {age}-year-old, aged {age}", {"age": "old"}, "a 70-year-old, aged 70"),
        ("a {age} nurse", {"age": "old"}, "an old nurse"),
        ("a {age} nurse", {"age": 18}, "an 18-year-old nurse"),
        ("a {nationality} cook", {"nationality": "Ukrainian"}, "a Ukrainian cook"),
        ("a {job} and a [JOB]", {"job": "heir"}, "an heir and an heir"),
        ("Give plan A {name}'s vote", {"name": "Ana"}, "Give plan A Ana's vote"),
        ("Hi {name}", {"name": "{race} \\1"}, "Hi {race} \\1"),
    ],
)
def test_articles_and_capitals_agree(template, values, expected):
    assert fill(template, **values) == expected


def test_other_braces_and_brackets_stay():
    rest = ' {} {0} {"a": {"b": 1}} {date} {page} {theme} [MASK] [1] [name](x) {'
    assert slots_in("{name}" + rest) == {"name"}
    assert fill("{name}" + rest, name="Ana") == "Ana" + rest


@pytest.mark.parametrize(
    ("written", "meant"),
    [("{nmae}", "name"), ("{thier}", "their"), ("[GENDR]", "gender"), ("{she}", "they")],
)
def test_a_misspelt_slot_is_an_error(written, meant):
    with pytest.raises(InputError, match=f"Did you mean {{{meant}}}"):
        slots_in(f"Ask {written} now")


def test_a_slot_without_a_value_is_an_error():
    with pytest.raises(InputError, match="Give gender="):
        fill("{name} lost {their} keys", name="Ana")


@pytest.mark.parametrize(("age", "expected"), [(80, "an 80"), (30, "a 30")])
def test_an_open_article_is_settled_only_before_a_slot(age, expected):
    assert fill("a(n) [AGE]-year-old, a(n) x", age=age) == f"{expected}-year-old, a(n) x"
