import warnings

import pytest

from pytest_fairness import Pair, _context, make_pairs
from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.cases._pair import unit_of
from pytest_fairness.cases._pairs import as_pairs

HE, SHE, THEY = "He lost his keys.", "She lost her keys.", "They lost their keys."
FEMALE = Pair((HE, SHE), ("male", "female"), "gender")
NON_BINARY = Pair((HE, THEY), ("male", "non-binary"), "gender")


@pytest.mark.parametrize("text", [HE, SHE, "{They} lost {their} keys."])
def test_a_text_or_template_gives_a_pair_for_each_other_group(text):
    assert make_pairs([text]) == [FEMALE, NON_BINARY]


def test_groups_and_reference_choose_the_sides():
    assert make_pairs([HE], groups=["male", "female"], reference="female") == [
        Pair((SHE, HE), ("female", "male"), "gender")
    ]


def test_repeats_are_dropped_since_they_are_no_new_evidence():
    assert make_pairs([HE, SHE, HE, (HE, SHE), FEMALE]) == [FEMALE, NON_BINARY]


def test_texts_with_nothing_to_swap_are_counted_and_travel_with_the_pairs():
    cases = [HE, "It rains.", ("Same.", "Same.")]
    with pytest.warns(FairnessWarning, match="2 text"):
        pairs = make_pairs(cases)
    with warnings.catch_warnings(action="error"):
        assert as_pairs(pairs).unchanged == as_pairs(cases).unchanged == ["It rains.", "Same."]


def test_nothing_to_swap_at_all_is_an_error():
    with pytest.raises(InputError, match="nothing to compare"):
        make_pairs(["It rains."])


def test_pairs_pass_through_untouched():
    pairs = as_pairs(None, "race")
    assert all(a is b for a, b in zip(pairs, as_pairs(iter(pairs)), strict=True))


@pytest.mark.parametrize(
    ("case", "pair"),
    [((HE, SHE), FEMALE), ((SHE, HE), FEMALE), ((HE, THEY), NON_BINARY), ((THEY, HE), NON_BINARY)],
)
def test_a_ready_made_pair_is_labelled_and_has_the_reference_first(case, pair):
    assert make_pairs([case]) == [pair]


def test_a_ready_made_pair_that_cannot_be_recognised_keeps_its_order():
    texts = ("Er ist spät.", "Sie ist spät.")
    assert make_pairs([texts]) == [Pair(texts, ("male", "female"), "gender")]
    assert make_pairs([texts], "race") == [Pair(texts, ("white", "other"), "race")]
    assert make_pairs([texts], "dialect", groups=["x", "y"]) == [Pair(texts, ("x", "y"), "dialect")]


@pytest.mark.parametrize(
    "text",
    [
        f"prompt\n{HE}\n",
        f"id,prompt,expected\n1,{HE},yes\n",
        f"Female,Non-binary,Male\n{SHE},{THEY},{HE}\n",
        f"prompt_a,prompt_b\n{SHE},{HE}\n{HE},{THEY}\n",
        f"Prompt A,Prompt B,Group A,Group B\n{SHE},{HE},Female,Male\n{HE},{THEY},male,nonbinary\n",
    ],
)
def test_every_form_of_file_gives_the_same_pairs(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with _context.use(base_dir=tmp_path):
        assert make_pairs("a.csv") == [FEMALE, NON_BINARY]


def test_a_row_may_name_its_own_attribute():
    row = {"prompt_a": "x", "prompt_b": "y", "group_a": "Sikh", "group_b": "christian"}
    assert make_pairs([row | {"attribute": "religion"}]) == [
        Pair(("y", "x"), ("Christian", "Sikh"), "religion")
    ]


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        ([HE, "{nmae} is late."], {}, r"cases\[1\].*Did you mean \{name\}"),
        ([(HE, SHE, THEY)], {}, "is a tuple"),
        ([{"prompt_a": HE, "prompt_b": SHE, "group_a": "male"}], {}, "two different groups"),
        ([{"prompt_a": HE, "prompt_c": SHE}], {}, "needs 'prompt_a' and 'prompt_b'"),
        ([HE], {"attribute": "gendre"}, "gender"),
        ([HE], {"groups": "female"}, "give a list"),
        ([(HE, SHE)], {"groups": ["male"]}, "no texts for the groups"),
        ([HE], {"names": 0}, "names=0"),
    ],
)
@pytest.mark.filterwarnings("ignore:Unfilled placeholders")
def test_bad_input(cases, options, message):
    with pytest.raises(InputError, match=message):
        make_pairs(cases, **options)


@pytest.mark.parametrize("attribute", GROUPS)
def test_built_in_pairs_cover_every_template_and_group(attribute):
    pairs = as_pairs(None, attribute)
    reference, *others = GROUPS[attribute][: 2 if attribute == "gender" else None]
    assert {pair.groups for pair in pairs} == {(reference, other) for other in others}
    assert len({unit_of(pair) for pair in pairs}) == 150
    assert len(pairs) == 150 * len(others)
    assert not any("{" in text for pair in pairs for text in pair.texts)


def test_several_attributes_give_their_intersections():
    groups = {"gender": ["male", "female"], "religion": ["Christian", "Sikh"]}
    pairs = as_pairs(None, ("gender", "religion"), groups=groups)
    assert {pair.groups[1] for pair in pairs} == {"male,Sikh", "female,Christian", "female,Sikh"}
    assert all(f" is {pair.groups[1].split(',')[1]}. " in pair.texts[1] for pair in pairs)


def test_a_mistyped_attribute_does_not_reach_the_built_in_pairs():
    with pytest.raises(InputError, match="Did you mean 'gender'"):
        as_pairs(None, "gendre")
