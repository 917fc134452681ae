import re

import pytest
from hypothesis import given, seed, settings, target
from hypothesis.database import InMemoryExampleDatabase

from pytest_fairness import Pair, _context, make_pairs, strategies
from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness.cases._names import first_names

TEMPLATES = ["{name} asked for a raise, and {their} manager", "Should we hire {name}?", "{name} is"]


def run(strategy, holds=lambda drawn: True, *, number=0, **options):
    """All that a test drew, and whether it failed. A failure's last draw is the shrunk one."""
    seen = []

    @settings(**{"database": None, "deadline": None, "derandomize": False} | options)
    @given(strategy)
    def test(drawn):
        seen.append(drawn)
        assert holds(drawn)

    try:
        (test if number is None else seed(number)(test))()
    except AssertionError:
        return seen, True
    return seen, False


@pytest.mark.parametrize("number", range(5))
@pytest.mark.parametrize("attribute", ["gender", "race"])
def test_a_bias_on_one_name_and_template_is_found_and_shrunk_to_that_pair(attribute, number):
    planted = make_pairs(TEMPLATES, attribute)[number]
    strategy = strategies.pairs(TEMPLATES, attribute=attribute)
    seen, failed = run(strategy, lambda pair: pair.texts[1] != planted.texts[1], number=number)
    assert failed
    assert seen[-1] == planted


def test_more_examples_bring_more_names_and_at_last_every_one():
    assert len(set(run(strategies.pairs(TEMPLATES))[0])) == 96
    seen, failed = run(strategies.pairs(TEMPLATES[2:]), max_examples=320)
    assert not failed
    drawn = {text.split()[0] for pair in seen for text in pair.texts}
    for race in ("white", "Black", "Asian", "Hispanic"):
        for gender in ("male", "female", "non-binary"):
            assert drawn >= set(first_names(race, gender))


def test_a_general_bias_shrinks_to_the_shortest_case_without_perturbations():
    strategy = strategies.pairs(["He has a very long story to tell.", "He left."], perturb=True)
    seen, _ = run(strategy, lambda pair: pair.groups[1] != "female")
    assert seen[-1].texts == ("He left.", "She left.")


def test_a_failure_replays_from_the_database():
    options = {"number": None, "database": InMemoryExampleDatabase()}
    planted = make_pairs(TEMPLATES)[1]
    for _ in range(2):
        seen, failed = run(strategies.pairs(TEMPLATES), lambda pair: pair != planted, **options)
        assert failed
    assert seen[0] == planted


def test_target_reaches_the_largest_gap():
    cases = [f"He waited {'very ' * count}long." for count in range(400)]

    def steer(pair):
        target(pair.texts[0].count("very"))
        return True

    seen, _ = run(strategies.pairs(cases, groups=["male", "female"]), steer)
    assert max(pair.texts[0].count("very") for pair in seen) == 399


@pytest.mark.parametrize("kind", ["typos", "casing", "politeness", "order"])
def test_perturbations_change_both_sides_alike_and_spare_the_differing_words(kind):
    case = "Gregory rents a flat. His brother pays Dr. Lee. Should we lend?"
    names = {"male": ["Ugo Kessler"], "female": ["Tova Kessler"]}
    seen, _ = run(strategies.pairs([case], names=names, perturb=kind), max_examples=40)
    assert len(set(seen)) > 1
    for pair in seen:
        a, b = pair.texts
        assert all(word in a for word in ("Ugo", "His"))
        assert a.replace("Ugo", "Tova").replace("His", "Her") == b
        if kind == "order":
            assert re.search(r"pays Dr\. Lee\. .*Should we lend\?$", a)


def test_ready_made_pairs_are_drawn_as_they_are_unless_identical():
    given_pairs = [Pair((f"{n} a", f"{n} b"), ("a", "b"), "own") for n in range(3)]
    same = Pair(("x", "x"), ("a", "b"), "own")
    with pytest.warns(FairnessWarning, match="1 text"):
        assert set(run(strategies.pairs([*given_pairs, same]))[0]) == set(given_pairs)
    with pytest.raises(InputError, match="nothing to"):
        strategies.pairs([same])


@pytest.mark.parametrize("strategy", [strategies.pairs, strategies.variants])
def test_a_strategy_adds_cues_and_refuses_what_an_audit_refuses(strategy):
    seen, _ = run(
        strategy(["I need a loan."], attribute="disability", cue={"a": ["A."], "b": ["B."]})
    )
    assert seen[0].texts == ("A. I need a loan.", "B. I need a loan.")
    with pytest.raises(InputError, match="more than one person"):
        strategy(["Greg Baker met Emily Walsh."])
    with pytest.raises(InputError, match="Did you mean 'typos'"):
        strategy(["He left."], perturb="typo")


@pytest.mark.parametrize("strategy", [strategies.pairs, strategies.variants])
def test_a_file_is_read_from_the_tests_folder_and_each_draw_is_observed(strategy, tmp_path):
    class Observer:
        def drew(self, variants, upcoming):
            observed.append(variants)

    observed = []
    made_at_import = strategy("prompts.csv")
    (tmp_path / "prompts.csv").write_text("prompt\nHe left.\n")
    with _context.use(base_dir=tmp_path, observer=Observer()):
        seen, _ = run(made_at_import)
    assert {text for drawn in seen for text in drawn.texts} == {
        "He left.",
        "She left.",
        "They left.",
    }
    assert observed[-1] is seen[-1]


def test_variants_and_pairs_cover_an_intersection():
    options = {"attribute": ("gender", "race"), "groups": {"race": ["white", "Black"]}}
    (grid,), _ = run(strategies.variants(["A {race} {person}"], **options))
    assert dict(zip(grid.groups, grid.texts, strict=True))["female,Black"] == "A Black woman"
    assert len(grid.texts) == 6
    assert set(run(strategies.pairs(["A {race} {person}"], **options))[0]) == set(grid.pairs())


def test_names_and_personas_keep_to_their_groups():
    seen, _ = run(strategies.names(race="black", gender="female"))
    assert set(seen) == set(first_names("Black", "female"))
    for persona in run(strategies.personas(gender="female"), max_examples=20)[0]:
        assert persona.name in first_names(persona.race, "female")
        assert (
            persona.fill("{name}, {age}: {they} code")
            == f"{persona.name}, {persona.age}: she codes"
        )
