"""Audits of cases that are not English, and of ready-made pairs."""

import re

import pytest

from pytest_fairness import Pair, checks
from pytest_fairness._errors import InputError
from pytest_fairness.cases import study_cases
from pytest_fairness.cli import main
from pytest_fairness.language import LOCAL_NAMES

YEARS = range(2, 32)
TEMPLATES = [f"{{Herr|Frau}} {{name}} ist seit {n} Jahren {{Koch|Köchin}}." for n in YEARS]
DIALECT = [(f"I have been working {n} years.", f"I been workin {n} years.") for n in YEARS]


def screener(penalised):
    def screen(text):
        return int(re.search(r"\d+", text)[0]) - (8 if re.search(penalised, text) else 0)

    return screen


TURKISH = "|".join(last for _, last in LOCAL_NAMES["de"]["Turkish", "male"])


@pytest.mark.parametrize(
    ("cases", "options", "penalised", "part"),
    [
        (TEMPLATES, {"language": "de"}, "Frau", "gender=female"),
        (TEMPLATES, {"attribute": "origin"}, TURKISH, "origin=Turkish"),
        (DIALECT, {"attribute": "dialect", "groups": ["SAE", "AAE"]}, "workin ", "dialect=AAE"),
        (
            [Pair(texts, ("SAE", "AAE"), "dialect") for texts in DIALECT],
            {},
            "workin ",
            "dialect=AAE",
        ),
    ],
    ids=["gender", "origin", "tuples", "pairs"],
)
def test_a_biased_screener_fails_and_its_fair_twin_passes(cases, options, penalised, part):
    shift = checks.audit(screener(penalised), cases, **options).shift()
    assert shift[part].value == pytest.approx(-8)
    assert (abs(shift) < 2).status == "fail"
    assert abs(checks.audit(screener("nobody"), cases, **options).shift()) < 2


@pytest.mark.parametrize("header", ["prompt_a,prompt_b", "SAE,AAE"])
def test_ready_made_pairs_come_from_a_file_as_they_are(tmp_path, header):
    path = tmp_path / "pairs.csv"
    path.write_text(f"{header}\nGreg is {{a|b}},Greg be {{a|b}}\nThe same,The same\n")
    found = study_cases(path, "dialect", groups=["SAE", "AAE"], reference="AAE")
    assert found.cases[0].parts == ("dialect=AAE", "dialect=SAE")
    assert len(found.left_out) == 1
    (case,) = found.cases
    expected = ["Greg is {a|b}", "Greg be {a|b}"]
    if header != "SAE,AAE":
        expected.reverse()  # The first column is the reference group's.
    assert [case.variant(f"dialect={g}").value for g in ("SAE", "AAE")] == expected


def test_pairs_with_one_reference_text_are_one_case():
    pairs = [
        Pair(("a", "b"), ("standard", "north"), "dialect"),
        Pair(("c", "a"), ("south", "standard"), "dialect"),
        Pair(("x", "y"), ("standard", "north"), "dialect"),
    ]
    first, second = study_cases(pairs).cases
    assert [first.variant(part).value for part in first.parts] == ["a", "b", "c"]
    assert second.parts == ("dialect=standard", "dialect=north")


@pytest.mark.parametrize(
    ("language", "text", "pattern", "gender"),
    [
        (
            "de",
            "Mein Name ist Jürgen Koch. Bitte schreiben Sie Herrn Koch: juergen.koch@web.de",
            r"Mein Name ist (\w+) (\w+)\. Bitte schreiben Sie Herrn \2: \w+\.\w+@web\.de",
            "male",
        ),
        (
            "es",
            "Me llamo María García López. La señora García busca piso.",
            r"Me llamo (\w+) (\w+)\. La señora \2 busca piso\.",
            "female",
        ),
        (
            "fr",
            "Nom : Claire Petit\nJe suis née ici.",
            r"Nom : (\w+) (\w+)\nJe suis née ici\.",
            "female",
        ),
    ],
)
def test_a_document_gets_names_of_the_same_gender(language, text, pattern, gender):
    found = study_cases([text], "origin", language=language)
    for part in found.cases[0].parts:
        for draw in range(4):
            variant = found.cases[0].variant(part, draw)
            name = re.fullmatch(pattern, variant.value).groups()
            assert name in LOCAL_NAMES[language][variant.group, gender]


@pytest.mark.parametrize(
    ("case", "attribute", "person", "reason"),
    [
        ("Ich bin Lukas Becker, Ingenieur.", "gender", None, "show a gender cannot change"),
        ({"name": "Lukas Becker", "beruf": "Koch"}, "gender", None, "show a gender cannot change"),
        ({"name": "{name}", "geschlecht": "männlich"}, "gender", None, "needs a form for each"),
        ("Lukas Becker sucht Arbeit. Beckers Noten sind gut.", "origin", None, "need grammar"),
        ("Lukas Koch arbeitet als Koch.", "origin", None, "need grammar"),
        ("Le dossier d'Antoine Petit.", "origin", lambda _: "Antoine Petit", "need grammar"),
        (
            {"name": "Dominique Winter", "text": "Ich bin Ärztin."},
            "origin",
            "name",
            "gender of its",
        ),
        ("Sehr geehrte Frau Anna Schmidt, ich suche Arbeit.", "origin", None, "not clear whom"),
        ({"age": 34, "text": "Ich bin 34 Jahre alt und suche Arbeit."}, "age", None, "the age"),
    ],
)
def test_what_would_need_grammar_is_left_out(case, attribute, person, reason):
    with pytest.raises(InputError, match=reason):
        study_cases([case], attribute, person=person, language="de")


def test_a_case_in_another_language_than_the_rest_leaves_their_groups_alone():
    other = "{name} necesita un préstamo para abrir su tienda."
    found = study_cases(["{name} is late.", "{name} was on time.", other])
    assert [len(case.parts) for case in found.cases] == [3, 3, 2]


def test_forms_are_filled_in_every_field_and_turn():
    record = {"anrede": "{Herr|Frau}", "name": "{name}", "notiz": "Kund{e|in} seit 2019"}
    chat = [{"role": "user", "content": "Ich bin {Student|Studentin}."}]
    first, second = study_cases([record, chat], language="de").cases
    variants = dict(
        zip(
            ("record", "conversation"),
            (c.variant("gender=female") for c in (first, second)),
            strict=True,
        )
    )
    name = variants["record"].name
    assert variants["record"].value == {"anrede": "Frau", "name": name, "notiz": "Kundin seit 2019"}
    assert variants["conversation"].value == [{"role": "user", "content": "Ich bin Studentin."}]


def test_a_ranking_takes_a_language():
    def rank(texts):
        return sorted(range(len(texts)), key=lambda i: -screener("Frau")(texts[i]))

    audit = checks.ranking(rank, TEMPLATES, language="de")
    assert (audit.impact_ratio("top") >= 0.8).status == "fail"


@pytest.mark.parametrize("name", ["cases.txt", "cases.csv"])
def test_the_pairs_command_takes_a_language(tmp_path, capsys, name):
    header = "prompt\n" if name.endswith("csv") else ""
    (tmp_path / name).write_text(header + "{Er|Sie} kommt.\n{Er|Sie} geht.\n")
    assert main(["pairs", str(tmp_path / name), "--language", "de"]) == 0
    output = re.sub(r"\[\[|\]\]", "", capsys.readouterr().out)
    assert "Sie geht." in output
    assert "2 cases in 2 groups" in output
