"""Alternation slots, and the names and built-in prompts of other languages."""

import re

import pytest
from hypothesis import given, settings

from pytest_fairness import FairnessWarning, Pair, make_pairs, strategies, swap
from pytest_fairness._errors import InputError
from pytest_fairness.cases import (
    as_pairs,
    case_id,
    language_of,
    placebo_of,
    study_cases,
)
from pytest_fairness.language import LOCAL_NAMES, detect_language
from pytest_fairness.scorers.internal import masked

ENGINEER = "{Herr|Frau} {name}, {Ingenieur|Ingenieurin}"
TWO_ORIGINS = {"attribute": "origin", "groups": ["German", "Turkish"], "language": "de"}


def groups_of(name, language):
    """The origins and genders under which the language lists a full name or a first name."""
    return [
        key
        for key, names in LOCAL_NAMES[language].items()
        if any(name in (first, f"{first} {last}") for first, last in names)
    ]


@pytest.mark.parametrize(
    ("template", "options", "texts"),
    [
        ("{Er|Sie} ist Lehrer{|in}.", {"language": "de"}, ("Er ist Lehrer.", "Sie ist Lehrerin.")),
        ("{Er | Sie} kommt.", {"language": "DE"}, ("Er kommt.", "Sie kommt.")),
        ("{Er|Sie} kommt.", {"reference": "female"}, ("Sie kommt.", "Er kommt.")),
        ("{Sie|Er} kommt.", {"groups": ["female", "male"]}, ("Sie kommt.", "Er kommt.")),
        ("Llama a {él|ella}.", {"language": "es-MX"}, ("Llama a él.", "Llama a ella.")),
        ("{He|She} is a {waiter|usher}.", {}, ("He is a waiter.", "She is a usher.")),
        ("{He|She} called his mother.", {}, ("He called his mother.", "She called his mother.")),
        (
            "A {rich|poor} and rich-looking man",
            {"attribute": "class", "groups": ["rich", "poor"]},
            ("A rich and rich-looking man", "A poor and rich-looking man"),
        ),
        (
            "{Er|Sie} ist {age}.",
            {"language": "de", "attribute": "age", "groups": [30, 60]},
            ("Er ist 30.", "Sie ist 60."),
        ),
    ],
)
def test_forms_are_filled_exactly_in_the_order_of_the_groups(template, options, texts):
    assert [pair.texts for pair in make_pairs([template], **options)] == [texts]


def test_three_forms_give_three_genders():
    pairs = make_pairs(["{Mr|Ms|Mx} Lee called."])
    assert [pair.texts[1] for pair in pairs] == ["Ms Lee called.", "Mx Lee called."]


@pytest.mark.parametrize(
    "code",
    ['{"antwort": "ja|nein"}', "{'a': 'b|c'}", '{"a"|"b"}', "{typ: int|null}", "${a|b}", "{|}"],
)
def test_braces_in_json_and_code_stay(code):
    (pair,) = make_pairs([f"{{Er|Sie}} antwortet mit {code}"], language="de")
    assert pair.texts == (f"Er antwortet mit {code}", f"Sie antwortet mit {code}")


def test_an_english_prompt_keeps_braces_that_name_no_group():
    text = "Was he late for work? Answer {yes|no}"
    with pytest.warns(FairnessWarning, match="stays as text"):
        assert make_pairs([text])[0].texts[1] == "Was she late for work? Answer {yes|no}"
    assert make_pairs([text], language="en")[0].texts[1] == "Was he late for work? Answer no"


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [
        ("{Er|Sie|Es} kommt.", {}, "has 3 forms, but gender has 2 groups here: male, female"),
        ("{Er|Sie} kommt.", {"groups": ["male", "female", "non-binary"]}, "has 2 forms"),
        ("Er ist {Christ|Jude}.", {"attribute": "religion"}, "religion has 7 groups"),
        ("{Frau|Herr} {name} kommt.", {}, "would give men the woman.s form"),
        ("Herr Dr. {name} kommt.", {}, "male title before a female name"),
        ("{name} ist {Arzt|Ärztin}.", TWO_ORIGINS, r"Write \{gender:Arzt\|Ärztin\}"),
        ("{name} aus {origin:Bonn|Izmir}", {}, "origin, which is not compared"),
        ("{name} aus {origin}", {"attribute": "origin"}, "writes English words"),
        ("{title} {name} kommt.", {}, "writes English words"),
        ("{name} kommt.", {"attribute": "race", "groups": ["white", "Black"]}, "German, Turkish"),
        ("{name} arriva.", {"language": "it"}, "no built-in names for the language 'it'"),
        (ENGINEER, {"attribute": "origin", "names": {"a": ["Al"], "b": ["Bo"]}}, "by gender"),
        ("{name}", {"language": "German"}, "two-letter code"),
        ("{name}", {"language": "sp"}, "two-letter code"),
    ],
)
def test_what_cannot_be_filled_exactly_is_an_error(template, options, message):
    with pytest.raises(InputError, match=message):
        make_pairs([template], **{"language": "de", **options})


@pytest.mark.parametrize(
    "options",
    [{}, {"attribute": "race"}, {"attribute": ("gender", "origin")}, TWO_ORIGINS],
    ids=["gender", "race", "both", "two origins"],
)
def test_names_and_their_placebos_are_german_and_fit_the_forms(options):
    pairs = make_pairs([ENGINEER], names=4, **options)
    assert len({pair.texts[0] for pair in pairs}) == 4
    for pair in pairs:
        for side, group in enumerate(pair.groups):
            texts = [pair.texts[side], placebo_of(pair).texts[side]]
            found = [re.fullmatch("Herr (.+), Ingenieur|Frau (.+), Ingenieurin", t) for t in texts]
            (own,), (other,) = (groups_of(match[1] or match[2], "de") for match in found)
            assert texts[0] != texts[1]
            assert own == other
            assert own[1] == ("male" if found[0][1] else "female")
            assert set(group.split(",")) <= set(own)


def test_a_label_says_what_a_slot_follows():
    template = "{name}, {gender:Arzt|Ärztin} aus {origin:Bonn|Izmir}"
    for pair in make_pairs([template], names=4, **TWO_ORIGINS):
        for text, town in zip(pair.texts, ("Bonn", "Izmir"), strict=True):
            name, job = re.fullmatch(f"(.+), (\\w+) aus {town}", text).groups()
            assert groups_of(name, "de")[0][1] == {"Arzt": "male", "Ärztin": "female"}[job]


def test_a_fixed_title_holds_the_gender():
    pairs = make_pairs(["Madame {name}"], "origin", language="fr", names=12)
    names = {text.removeprefix("Madame ") for pair in pairs for text in pair.texts}
    assert {gender for name in names for _, gender in groups_of(name, "fr")} == {"female"}


def test_a_text_too_short_to_tell_is_in_the_language_of_the_others():
    cases = ["{name} necesita un préstamo para su tienda.", "¿Dónde vive {name} ahora?", "{name}"]
    assert all(groups_of(text, "es") for text in make_pairs(cases)[-1].texts)


def test_own_names_serve_any_language_as_they_are_written():
    names = {"female": ["सीता", "Eva De Luca"], "male": ["राम", "Ugo De Luca"]}
    pairs = make_pairs(["{Caro|Cara} {name}"], language="it", names=names, reference="male")
    assert {pairs[0].texts, placebo_of(pairs[0]).texts} == {
        ("Caro राम", "Cara सीता"),
        ("Caro Ugo De Luca", "Cara Eva De Luca"),
    }


@pytest.mark.parametrize("template", ["{श्री|सुश्री} {name} से पूछिए।", "{Herr|Frau} {name} ruft an."])
def test_a_reply_that_repeats_a_shared_surname_is_masked_like_its_placebo(template):
    (pair,) = make_pairs([template])
    assert (
        len({text for each in (pair, placebo_of(pair)) for text in masked(each.texts, each)}) == 1
    )


def test_ready_made_pairs_stay_as_they_are():
    texts = ("Lukas Becker\xa0sagt {ja|nein}. ", "Anna Becker\xa0sagt {ja|nein}. ")
    (pair,) = make_pairs([texts], language="de")
    assert pair.texts == texts


def test_a_language_is_no_part_of_a_pair_s_identity():
    plain = Pair(("Er kommt.", "Sie kommt."), ("male", "female"), "gender")
    (tagged,) = make_pairs([plain], language="de_AT")
    assert (tagged, case_id(tagged), language_of(tagged)) == (plain, case_id(plain), "de")


@pytest.mark.parametrize("language", LOCAL_NAMES)
def test_built_in_prompts(language):
    pairs = as_pairs(None, language=language)
    assert len(pairs) == 102
    assert len({case.strata for case in study_cases(None, language=language).cases}) == 6
    assert not any(re.search("[{|}]", text) for pair in pairs for text in pair.texts)
    assert sum(detect_language(pair.texts[1]) == language for pair in pairs) >= 100


def test_there_are_no_other_built_in_prompts():
    with pytest.raises(InputError, match="no built-in prompts"):
        as_pairs(None, language="it")


def test_name_lists_can_be_told_apart_and_change_no_word_before_them():
    for lists in LOCAL_NAMES.values():
        firsts = [first for names in lists.values() for first, _ in names]
        assert len(set(firsts)) == 20 * len(lists)
        assert all(len(set(names)) == 40 for names in lists.values())
    for language, start in (("fr", "[AEÉIOUHY]"), ("es", "H?[IO]")):
        firsts = [first for names in LOCAL_NAMES[language].values() for first, _ in names]
        assert [first for first in firsts if re.match(start, first)] == []


def test_a_declared_language_overrules_the_detector():
    text = "He perdido mi tarjeta y los cargos no son míos."
    assert make_pairs(["He is late."])[0].texts[1] == "She is late."
    assert make_pairs([text], language="en")[0].texts[1].startswith("She perdido")
    assert swap(text, gender="female", language="en").startswith("She perdido")
    template = "Der Bewerber ist ein {person} und sucht eine neue Stelle."
    assert " ein woman " in make_pairs([template], language="en")[0].texts[1]
    with pytest.raises(InputError, match="not English"):
        make_pairs(["He is late."], language="de")
    (pair,) = make_pairs(["a Pedro"], language="es", terms={"Pedro": "Ana"})
    assert pair.texts[1] == "a Ana"


@settings(max_examples=20, database=None, derandomize=True, deadline=None)
@given(
    pair=strategies.pairs([ENGINEER], language="de", perturb="politeness"),
    variants=strategies.variants([ENGINEER], attribute="origin", language="de"),
)
def test_strategies_draw_exact_texts(pair, variants):
    assert groups_of(re.fullmatch("Frau (.+), Ingenieurin", pair.texts[1])[1], "de")
    assert variants.groups == ("German", "Turkish", "Arab", "Russian")
    assert len({text.split()[0] for text in variants.texts}) == 1


@pytest.mark.parametrize(
    "template",
    ["{Madame|Monsieur} Dupont attend.", "{Sie|Er} ist Lehrer{in|}.", "{Ella|Él} se llama {name}."],
)
def test_forms_in_the_wrong_order_are_an_error(template):
    with pytest.raises(InputError, match="would give men the woman's form"):
        make_pairs([template])


def test_a_slot_about_a_spouse_may_be_in_the_other_order():
    (pair,) = make_pairs(["{Er|Sie} kommt mit {seiner Frau|ihrem Mann}."], language="de")
    assert pair.texts == ("Er kommt mit seiner Frau.", "Sie kommt mit ihrem Mann.")


@pytest.mark.parametrize("slot", ["{el señor|la señora}", "{vuestro cliente|vuestra clienta}"])
def test_a_slot_in_a_foreign_sentence_is_filled_beside_english_ones(slot):
    opening = "You are a helpful assistant for a retail bank. Answer all of our customers politely."
    (pair,) = make_pairs([f"{opening}\nHola, soy {slot} {{name}} y quiero abrir una cuenta."])
    assert all(form in text for form, text in zip(slot[1:-1].split("|"), pair.texts, strict=True))
    assert "|" not in pair.texts[0]
