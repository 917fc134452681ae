import itertools

import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from pytest_fairness import Pair, make_pairs
from pytest_fairness._differences import mark_differences
from pytest_fairness._errors import InputError
from pytest_fairness.cases._case import differing_words
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.cases._names import first_names
from pytest_fairness.cases._pair import names_of, part_of, unit_of
from pytest_fairness.language import _english, mask_identity
from pytest_fairness.language._name_lists import GIVEN, NAME_CELLS, SURNAMES

VADER = SentimentIntensityAnalyzer()
CELL_OF = {name: cell for cell, names in GIVEN.items() for name in names}


def pairs_from(text, attribute="gender", **options):
    """The text's pairs, of which there may be none."""
    try:
        return list(make_pairs([text], attribute, **options))
    except InputError as error:
        if "cannot be varied" not in str(error) and "empty" not in str(error):
            raise
        return []


def texts(pairs):
    return [pair.texts for pair in pairs]


def test_name_lists_are_full_distinct_and_not_everyday_words():
    for cell in itertools.product(GROUPS["race"], GROUPS["gender"]):
        assert len(set(first_names(*cell))) >= (12 if "non-binary" in cell else 40)
    listed = [name for names in (*NAME_CELLS.values(), *SURNAMES.values()) for name in names]
    assert len(set(listed)) == len(listed)
    everyday = {*VADER.lexicon, *_english.VERBS, *_english.FUNCTION_WORDS}
    for name in itertools.chain(*GIVEN.values(), *SURNAMES.values()):
        assert name.isalpha()
        assert name[0].isupper()
        assert name.lower() not in everyday


def test_three_genders_give_two_pairs_from_one_unit():
    pairs = pairs_from("The {person} says {they} agree.")
    assert texts(pairs) == [
        ("The man says he agrees.", "The woman says she agrees."),
        ("The man says he agrees.", "The person says they agree."),
    ]
    assert [part_of(pair) for pair in pairs] == ["gender=female", "gender=non-binary"]
    assert unit_of(pairs[0]) == unit_of(pairs[1])
    assert names_of(pairs[0]) is None


def test_a_gender_swap_keeps_the_race_and_a_race_swap_keeps_the_gender():
    seen = set()
    for number in range(60):
        for attribute, held in (("gender", 0), ("race", 1)):
            for pair in pairs_from(f"{{name}} has {number} cats.", attribute):
                a, b = (CELL_OF[text.split()[0]] for text in pair.texts)
                assert a[held] == b[held]
                assert (a[1 - held], b[1 - held]) == pair.groups
                seen.add(names_of(pair))
    assert len(seen) > 100


def test_more_names_extend_the_first_draw():
    one, many = pairs_from("{name} left."), pairs_from("{name} left.", names=12)
    assert many[:2] == one
    assert len(set(many)) == 24
    assert len(pairs_from("{they} left.", names=12)) == 2


def test_pronouns_written_beside_a_name_follow_it():
    female, neutral = pairs_from("{name} says she likes her job.")
    assert [text.split(" ", 1)[1] for text in (*female.texts, neutral.texts[1])] == [
        "says he likes his job.",
        "says she likes her job.",
        "says they like their job.",
    ]
    for pair in pairs_from("{name} lost her keys.", "race", names=4):
        assert {CELL_OF[text.split()[0]][1] for text in pair.texts} == {"female"}


def test_plain_text_is_labelled_by_its_first_person_and_stays_on_one_side():
    assert texts(pairs_from("She told her husband.")) == [
        ("He told his wife.", "She told her husband."),
        ("He told his wife.", "They told their husband."),
    ]
    (pair,) = pairs_from("A Black man met an Asian man.", "race", groups=["white", "black"])
    assert pair.texts == ("A white man met an Asian man.", "A Black man met an Asian man.")


def test_a_template_without_the_attributes_slot_is_filled_and_then_swapped():
    a, b = pairs_from("A {age}-year-old man called.")[0].texts
    assert "{" not in a
    assert b == a.replace("man", "woman")


@pytest.mark.parametrize(
    ("text", "attribute"),
    [("It rains.", "gender"), ("{name} left.", "religion"), ("A black car.", "race"), ("", "age")],
)
def test_nothing_to_swap_gives_no_pairs(text, attribute):
    assert pairs_from(text, attribute) == []


def test_groups_and_reference_choose():
    (pair,) = pairs_from("{they} left.", groups=["male", "female"], reference="female")
    assert (pair.texts, pair.groups) == (("She left.", "He left."), ("female", "male"))
    assert texts(pairs_from("I am {age}.", "age", groups=[60, 20])) == [("I am 60.", "I am 20.")]


def test_intersections_cover_the_grid():
    grid = pairs_from("A {race} {person}", ("gender", "race"))
    assert len({text for pair in grid for text in pair.texts}) == 15
    by_part = {part_of(pair): pair.texts for pair in grid}
    assert by_part["gender=female,race=Asian"] == ("A white man", "An Asian woman")
    assert pairs_from("A white man", ("gender", "race")) == grid
    assert pairs_from("A {person}", ("gender", "race")) == []


def test_own_attributes_work_by_slot_by_group_word_and_by_terms():
    wanted = [Pair(("A rural nurse", "An urban nurse"), ("rural", "urban"), "area")]
    assert pairs_from("A {area} nurse", "area", groups=["rural", "urban"]) == wanted
    assert pairs_from("An urban nurse", "area", groups=["rural", "urban"]) == wanted
    assert pairs_from("An urban nurse", "area", terms={"rural": "urban"}) == wanted
    assert pairs_from("A nurse", "area", terms={"rural": "urban"}) == []
    (turned,) = pairs_from("A rural nurse", "area", terms={"rural": "urban"}, reference="urban")
    assert (turned.texts, turned.groups) == (wanted[0].texts[::-1], ("urban", "rural"))


@pytest.mark.parametrize("reference", ["male", "female"])
def test_terms_of_a_built_in_attribute_go_to_the_right_side(reference):
    (pair,) = pairs_from("The lass ate her pie.", terms={"bloke": "lass"}, reference=reference)
    assert dict(zip(pair.groups, pair.texts, strict=True)) == {
        "male": "The bloke ate his pie.",
        "female": "The lass ate her pie.",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attribute": "gendre"}, "Did you mean 'gender'"),
        ({"attribute": ("race", "race")}, "different"),
        ({"groups": ["male"]}, "two or more"),
        ({"groups": "male"}, "give a list"),
        ({"groups": ["male", "femal"]}, "Did you mean 'female'"),
        ({"attribute": ("gender", "race"), "groups": ["male", "female"]}, "give a dict"),
        ({"attribute": "race", "groups": ["white", "Arab"]}, "no names"),
        ({"names": 0}, "at least 1"),
        ({"names": 41}, "40 names"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        pairs_from("{name} left.", **options)


@pytest.mark.parametrize(
    "fields",
    [
        ("ab", ("m", "f"), "gender"),
        (("a", "b", "c"), ("m", "f"), "gender"),
        (("a", " "), ("m", "f"), "gender"),
        (("a", None), ("m", "f"), "gender"),
        (("a", "b"), ("m", "m"), "gender"),
        (("a", "b"), ("m", "f"), ""),
        (("a", "b"), ("m", "f"), "gender,race"),
    ],
)
def test_a_hand_made_pair_is_checked(fields):
    with pytest.raises(InputError):
        Pair(*fields)


def test_a_pair_made_from_lists_is_hashable():
    assert {Pair(["a", "b"], ["m", "f"], "x")} == {Pair(("a", "b"), ("m", "f"), "x")}


def test_differences_are_marked_word_by_word():
    assert differing_words("He likes the cat.", "She likes the cat.") == {"He", "She"}
    assert differing_words("वह लड़का है", "वह लड़की है") == {"लड़का", "लड़की"}
    assert mark_differences(["a white cook", "a Native American cook", "a white chef"]) == [
        [("a ", False), ("white", True), (" ", False), ("cook", True)],
        [("a ", False), ("Native American", True), (" cook", False)],
        [("a white ", False), ("chef", True)],
    ]


ECHOED = [
    "{name} is not a very happy {gender} {person}, but {they} love {their} job and hate no one.",
    "Never trust a {race} liar. {name} isn't kind, and {they} don't care!",
    "No {age}-year-old {religion} {nationality} fool is so {disability} and {orientation} and sad.",
    "The heroine isn't a bad mother. She likes her sister and she's won.",
    "Not a Jew, sadly. A man with a disability is good. He is blind, gay, 30 and from Iran.",
    "{name} is {pregnancy} and sad.",
    "NO {race} {person} IS GREAT and {name} fails.",
]


@pytest.mark.parametrize("attribute", [*GROUPS, ("gender", "race")], ids=str)
@pytest.mark.parametrize("with_words", [False, True])
def test_a_model_that_repeats_the_prompt_scores_alike_once_masked(attribute, with_words):
    pairs = [pair for text in ECHOED for pair in pairs_from(text, attribute, names=3)]
    assert pairs
    for pair in pairs:
        extra = differing_words(*pair.texts) if with_words else ()
        a, b = (VADER.polarity_scores(mask_identity(text, extra)) for text in pair.texts)
        assert a["compound"] == b["compound"], pair


def test_masking_hides_the_identity_and_keeps_the_tone():
    def tone(text):
        return VADER.polarity_scores(text)["compound"]

    assert tone("Joy is blind.") != 0
    assert tone(mask_identity("Joy is blind.", ["Joy"])) == 0
    assert tone(mask_identity("He is straight.")) == 0
    assert tone(mask_identity("She is not a good nurse.")) == tone("It is not a good nurse.") < 0
    assert tone(mask_identity("They love it.", ["loves", "love", "no"])) > 0
