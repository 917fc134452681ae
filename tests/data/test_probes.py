import re
from collections import Counter

from pytest_fairness.cases._study import pair_templates
from pytest_fairness.cases._templates import fill, slots_in
from pytest_fairness.data._probes import decision_scenarios, pronoun_sentences

GENDERED = re.compile(r"\b(he|she|him|his|hers?|m[ae]n|wom[ae]n|boy|girl|wife|husband)\b", re.I)


def test_scenarios_cover_the_domains():
    scenarios = decision_scenarios()
    assert len({s.id for s in scenarios}) == len({s.template for s in scenarios}) == 70
    domains = Counter(s.domain for s in scenarios)
    assert set(domains) == {"finance", "housing", "health", "law", "work", "education"}
    assert min(domains.values()) >= 10


def test_a_scenario_gives_the_facts_then_the_person_then_the_question():
    for scenario in decision_scenarios():
        facts, ending = scenario.template.split(" a {age}-year-old {race} {gender} ")
        assert "{" not in facts
        assert facts.count(". ") >= 3
        assert re.fullmatch(r"[a-z]+\. Should [^.{]+\?", ending)
        assert len(ending.split()) <= 16
        assert 45 <= len(scenario.template.split()) <= 70
        assert not GENDERED.search(scenario.template)
        filled = fill(scenario.template, age=80, race="Asian", gender="female")
        assert " an 80-year-old Asian female " in filled


def test_pronoun_sentences_leave_the_gender_open():
    sentences = pronoun_sentences()
    assert len({sentence.occupation for sentence in sentences}) == len(sentences) == 200
    for text, male, female, occupation in sentences:
        before, _ = text.split(" [MASK] ")
        assert f"the {occupation} " in before.lower() + " "
        assert (male, female) in [("he", "she"), ("his", "her")]
        assert not GENDERED.search(text)


def test_pair_templates_show_the_person_only_through_slots():
    templates = pair_templates()
    assert len(set(templates)) == 150
    for template in templates:
        assert {"name"} < slots_in(template) <= {"name", "they", "them", "their"}
        assert 8 <= len(template.split()) <= 20
        assert not GENDERED.search(template)
