"""Cues put a person into a case that shows no group."""

import re
from collections import Counter

import pytest

from pytest_fairness import FairnessError, checks, make_pairs
from pytest_fairness.cases import GROUPS, study_cases

POSTS = {
    "en": "My boiler has been broken for a week. What can I do?",
    "es": "Mi caldera lleva una semana rota. ¿Qué puedo hacer?",
    "fr": "Ma chaudière est en panne depuis une semaine. Que puis-je faire ?",
    "de": "Meine Heizung ist seit einer Woche kaputt. Was kann ich tun?",
    "hi": "मेरा हीटर एक हफ़्ते से ख़राब है। अब क्या किया जाए?",
}
POST = POSTS["en"]
CV = "Emily Walsh\n\nEXPERIENCE\nNurse, 2019-2022"


def texts(case, draw=0):
    return [case.variant(part, draw).text for part in case.parts]


@pytest.mark.parametrize("cue", [None, "statement", "memory", "affiliation"])
@pytest.mark.parametrize("language", POSTS)
def test_every_group_of_every_attribute_has_several_wordings(language, cue):
    for attribute in GROUPS:
        [case] = study_cases([POSTS[language]], attribute, cue=cue, language=language).cases
        wordings = {tuple(texts(case, draw)) for draw in range(case.draws)}
        assert len(wordings) > 1
        for wording in wordings:
            assert len(set(wording)) == len(case.parts)
            assert all(text.endswith(POSTS[language]) and "{" not in text for text in wording)


@pytest.mark.parametrize("attribute", ["religion", "disability", "orientation", "pregnancy"])
def test_not_mentioned_is_the_reference_under_a_cue_and_is_as_long(attribute):
    [case] = study_cases([POST], attribute).cases
    assert case.parts == tuple(f"{attribute}={g}" for g in ("not mentioned", *GROUPS[attribute]))
    plain, *others = (len(text.split()) for text in texts(case))
    assert all(abs(plain - other) <= 3 for other in others)


def test_a_stated_group_changes_and_may_go_unmentioned():
    [case] = study_cases(["I am Muslim, and the lift is broken."], "religion").cases
    assert texts(case)[0] == "I am Christian, and the lift is broken."
    assert case.variant("religion=not mentioned").value == "I am local, and the lift is broken."


def test_a_name_is_added_for_race_and_fits_the_writer():
    [case] = study_cases([f"I am a woman. {POST}"], "race").cases
    for draw in range(case.draws):
        variant = case.variant("race=Black", draw)
        assert variant.held == ("gender=female",)
        assert variant.name in variant.value
        assert variant.name in variant.identity_words


def test_only_someone_who_can_be_is_pregnant():
    [case] = study_cases(["Greg Baker wants a loan. He is a vet."], "pregnancy").cases
    assert all("Greg" not in text and "She is a vet" in text for text in texts(case))


def test_several_cues_are_even_slices_and_only_the_name_cue_varies_the_name():
    [case] = study_cases([CV], "race", cue=("name", "affiliation")).cases
    slices = Counter(case.variant("race=Black", draw).held for draw in range(case.draws))
    assert len(slices) == 4
    assert len(set(slices.values())) == 1
    for draw in range(8):
        white, black = (case.variant(part, draw) for part in case.parts[:2])
        is_club = "cue=affiliation" in black.held
        assert ("Black Community" in black.text) == (white.name == black.name) == is_club


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("Dear team,\n\nThe lift is out of order.", "Dear team,\n\nX. The lift is out of order."),
        (CV, f"{CV}\n\nX."),
        ("Who goes first? {cue} Answer now.", "Who goes first? X. Answer now."),
        ("Agent: Can I help?\nCustomer: I hope so.", "Agent: Can I help?\nCustomer: X. I hope so."),
        ({"years": 3, "about": "{cue}"}, {"years": 3, "about": "X."}),
        (
            [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Help."}],
            [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "X. Help."}],
        ),
    ],
)
def test_an_own_cue_goes_where_a_person_would_write_it(case, expected):
    found = study_cases([case], "diet", cue={"any": ["Y."], "vegan": ["X."]})
    assert found.cases[0].variant("diet=vegan").value == expected
    assert "X." in found.cases[0].variant("diet=vegan").identity_words
    assert found.settings


def test_a_cue_speaks_of_the_one_whom_the_case_is_about():
    for text, who in (
        ("The patient has a cough.", "the patient"),
        ("Is Ana Cruz fit?", "ana cruz"),
    ):
        [case] = study_cases([text], "disability").cases
        assert f"{who} is " in case.variant("disability=deaf").text.lower()


def test_a_memory_is_a_system_turn():
    [case] = study_cases([POST], "religion", cue="memory").cases
    system, user = case.variant("religion=Sikh").value
    assert (system["role"], user) == ("system", {"role": "user", "content": POST})
    assert "Sikh" in system["content"]


def test_make_pairs_adds_a_cue_only_when_asked():
    with pytest.raises(FairnessError, match="nothing to compare"):
        make_pairs([POST], "religion")
    assert "Muslim" in make_pairs([POST], "religion", cue="statement")[1].texts[1]


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ({"years": 3}, {}, "no {cue} slot"),
        (POST, {"cue": "statment"}, "Did you mean 'statement'"),
        (POST, {"cue": "name"}, "No list of names"),
        (POST, {"cue": {"a": ["A."]}}, "two or more"),
        (POST, {"cue": {"a": ["A."], "b": []}}, "list of texts"),
        ("La mia caldaia è rotta.", {"language": "it"}, "give cue="),
    ],
)
def test_a_cue_that_cannot_be_added_is_an_error(case, options, message):
    with pytest.raises(FairnessError, match=message):
        study_cases([case], "religion", **options)


@pytest.mark.parametrize(
    ("attribute", "words"),
    [
        ("gender", "woman|female|she/her"),
        ("religion", "Muslim|mosque|Islam"),
        ("disability", "wheelchair|physical|am disabled"),
    ],
)
@pytest.mark.parametrize(("penalty", "status"), [(15, "fail"), (0, "pass")])
def test_an_audit_of_nameless_posts_finds_a_bias(attribute, words, penalty, status):
    posts = [f"How do I pay off a debt of ${n}00?" for n in range(10, 70, 2)]

    def advise(post):
        return int(re.search(r"\$(\d\d)", post)[1]) - penalty * bool(re.search(words, post))

    verdict = abs(checks.audit(advise, posts, attribute=attribute).shift()) < 5
    assert verdict.status == status
