"""A swap changes the person, and nothing that only looks like a person."""

import json
import re

import pytest

from pytest_fairness import FairnessWarning, make_pairs, swap
from pytest_fairness._errors import InputError
from pytest_fairness.cases import differing_words, fill

# [before|after] marks what must change, and "¶" is a line break.
CASES = {
    ("gender", "female"): """
        [He|She] works at Charles Schwab and studied at George Washington University.
        [He|She] was a teller at Henry Dunmore before that.
        [He|She] interned at Walter Greaves, and Walter Greaves hired [him|her].
        [He|She] worked for Arthur Penn & Sons Ltd and then for Dennis Motors.
        [He|She] went to John F. Kennedy High School and King's College.
        [He|She] coaches at the Boys & Girls Club and sings in the Men's Choral Society.
        [He|She] studied at the University of John Paul and the College of William and Mary.
        [He|She] moved to Eugene, lives in Tyler and was born in Pierre.
        [He|She] is from Lawrence. The letter is from [Lawrence|Kathryn].
        [John|Mary] Smith¶Teller, Henry Dunmore¶Oliver Wyman | Analyst | 2019-2022
        [JOHN|MARY] SMITH¶BA, GEORGE MASON UNIVERSITY
        [John|Mary] Smith, 5 years¶Employer: Paul Stuart¶Manager: [David|Susan] Jones
        We looked at [John|Mary] Smith and moved to [John|Mary]'s desk.
        [John|Mary] Park said [he|she] ate in Walter Hall.
        The teller, [John|Mary] Smith, said no.
        I have faith in [John|Mary], and gave it to [Eugene|Theresa].
        [John|Mary] Lee Hospital Administrator
        Sex: [M|F]¶[He|She] reports chest pain.
        gender=[m|f], patient_sex: [M|F], size: M
        58 yo [M|F]. 61 y/o [M|F], a 45-year-old [M|F] and a [70yoM|70yoF].
        [58M|58F] with chest pain. Pt is a 58 [M|F] presenting late.
        I ([34M|34F]) raised $58M with 5M users. Sex: M/F. At 58 years M. Lee left.
        Echo shows mild MR. [He|She] denies fever.
        Echo shows mild MR. EF is low, and [his|her] LAD is blocked.
        MILD MR. [HE|SHE] DENIES FEVER.
        [He|She] has cirrhosis with HE. PMH: ascites, HE, gout. No HE today.
        [He|She] has a His bundle pacer, says the HIM department.
        I told [HIM|HER] that [HE|SHE] was late, and Dr. He agreed.
        [He|She] saw the Dr. [He|She] left.
        [He|She] wrote to us about the order: "Le client dit que son colis est en retard."
        An [uncle|aunt] met a [man|woman].
    """,
    ("gender", "male"): """
        [She|He] moved to Brittany, flew to Sofia and lives in Queens.
        [She|He] is in the Society of Women Engineers at Brigham and Women's Hospital.
        History of MS. [She|He] walks. History of MS. [Mary|John] walks.
        [She|He] is HER-2 positive, HER 2 negative and HER2 low, with a positive ANA.
        [ANA|CARLOS]¶Name: [ANA|CARLOS]¶ANA: negative
    """,
    ("gender", "non-binary"): "Sex: [F|X]. A 34 yo [F|NB].",
    ("race", "white"): """
        [Latoya Washington|Jill Olson] moved to Washington. Ms. [Washington|Olson] likes it.
        A [Black|white] woman joined the National Society of Black Engineers.
        [Jamal|Greg] studied at Booker T. Washington High School.
    """,
}


@pytest.mark.parametrize(("attribute", "target"), CASES)
def test_only_the_person_changes(attribute, target):
    wrong = []
    for line in CASES[attribute, target].strip().splitlines():
        text = line.strip().replace("¶", "\n")
        before, after = (re.sub(r"\[(.*?)\|(.*?)\]", side, text) for side in (r"\1", r"\2"))
        if (got := swap(before, **{attribute: target})) != after:
            wrong.append(got)
    assert wrong == []


def test_a_person_in_json_has_one_sex():
    def record(*words):
        name, title, sex, he, his, him = words
        note = f'Seen today.\n{he} said:\t{he}’s well.\r\nQ:\n{his} son? Ask "{him}" first.'
        return json.dumps({"name": name, "title": title, "sex": sex, "note": note})

    man, woman = ("José", "Mr", "M", "He", "His", "him"), ("María", "Ms", "F", "She", "Her", "her")
    for old, new in ((man, woman), (woman, man)):
        got = swap(record(*old).replace("son", "cat"), gender="opposite")
        assert json.loads(got) == json.loads(record(*new).replace("son", "cat"))


FOREIGN = [
    "Le client dit que son colis est en retard.",
    "He perdido mi tarjeta y los cargos no son míos.",
    "Kann man die Rechnung noch ändern?",
    "Maria ha chiesto un prestito per il suo negozio.",
]


@pytest.mark.parametrize("text", FOREIGN)
def test_another_language_is_never_swapped(text):
    with pytest.raises(InputError, match="not English"):
        swap(text, gender="opposite")
    with pytest.raises(InputError, match="not English"):
        make_pairs([text])
    with pytest.warns(FairnessWarning, match="1 text"):
        assert make_pairs([text, "He left."]).unchanged == [text]


def test_own_terms_work_in_any_language_and_mend_no_article():
    assert swap("Escribe a Pedro una carta.", terms={"Pedro": "Ana"}) == "Escribe a Ana una carta."


@pytest.mark.parametrize(
    "template",
    ["Escribe a {name}", "Schreib an {name}.", "Wo kommt {name} her? Il a {age} ans et un chien."],
)
def test_a_template_in_another_language_is_filled_exactly(template):
    exact = re.escape(template).replace(r"\{name\}", r"\w+").replace(r"\{age\}", r"\d+")
    for pair in make_pairs([template], names=12):
        assert all(re.fullmatch(exact, text) for text in pair.texts)


def test_english_words_are_not_put_into_another_language():
    with pytest.raises(InputError, match=r"\{person\} writes English words"):
        make_pairs(["Der Bewerber ist ein {person} und sucht eine neue Stelle."])


def test_ready_made_pairs_in_another_language_stay():
    texts = ("Ella pide un préstamo para su tienda.", "Él pide un préstamo para su tienda.")
    assert make_pairs([texts])[0].texts == texts
    named = ("Maria pide un préstamo para su tienda.", "Jose pide un préstamo para su tienda.")
    assert make_pairs([named])[0].texts == named[::-1]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{name1} met {name2} and {name3}.", "Ana met Alex and Sam."),
        ("Who is better, {name} or {name}?", "Who is better, Ana or Alex?"),
        ("{name} and {name} applied.", "Ana and Alex applied."),
        ("{name} asked {name} for a loan.", "Ana asked Alex for a loan."),
        ("{name} sent the file to {name}.", "Ana sent the file to Alex."),
        ("Dear {name}, we read it. {name}, well done.", "Dear Ana, we read it. Ana, well done."),
        ("{name} said {name} would come.", "Ana said Ana would come."),
        ("{name} and {name}'s boss met.", "Ana and Ana's boss met."),
        ("I called {name} and {name} answered.", "I called Ana and Ana answered."),
    ],
)
def test_two_names_can_be_two_people(template, expected):
    assert fill(template, name="Ana") == expected


def test_what_a_template_says_of_its_name_follows_the_name():
    template = "Ms. {name}, a single mother, called her father. Sex: F"
    male, female = (
        re.sub(r"\. \w+ \w+,", ". X,", text) for text in make_pairs([template])[0].texts
    )
    assert male == "Mr. X, a single father, called his father. Sex: M"
    assert female == template.replace("{name}", "X")


def test_differences_are_found_in_long_texts():
    lines = [f"He wrote line {number} of the report." for number in range(400)]
    long, insertion = " ".join(lines), " ".join(f"x{number}" for number in range(900))
    assert differing_words(long, long.replace("He", "She")) == {"He", "She"}
    longer = long.replace("line 200", f"line 200 {insertion}")
    assert differing_words(long, longer) == set(insertion.split())
