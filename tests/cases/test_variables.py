import re

import pytest

from pytest_fairness import FairnessError, FairnessWarning, checks, make_pairs

pytestmark = pytest.mark.filterwarnings("error::pytest_fairness.FairnessWarning")

STYLES = [
    "{{work_history}}",
    "{{ work_history }}",
    "{{{work_history}}}",
    "{work_history}",
    "${work_history}",
    "$work_history",
    "%(work_history)s",
    "%WORK_HISTORY%",
    "__work_history__",
    "<<work history>>",
    "<work_history>",
    "[WORK HISTORY]",
]


def texts(case, **options):
    return make_pairs([case], **options)[0].texts


@pytest.mark.parametrize("style", STYLES)
def test_a_variable_is_filled_from_its_column_and_then_swapped(style):
    case = {"prompt": f"Is he right? {style}", "Work history": r"He welds \1."}
    assert texts(case) == (r"Is he right? He welds \1.", r"Is she right? She welds \1.")


@pytest.mark.parametrize(
    "style",
    [
        *STYLES[:-1],
        "{{ cv | upper }}",
        "{% if cv %}",
        "file://cv.txt",
        "[race]",
        "@Sex",
        "[He/She]",
    ],
)
def test_a_placeholder_that_stays_is_an_error(style):
    with pytest.raises(FairnessError, match=rf"cases\[1\]: nothing fills {re.escape(style)}"):
        make_pairs(["He left.", f"Is he right? {style}"])


def test_what_may_be_an_aside_is_an_error_only_if_most_cases_have_it():
    with pytest.raises(FairnessError, match=r"nothing fills \[RESUME\]"):
        make_pairs(["Is he right? [RESUME]", "Is he fit? [RESUME]"])
    with pytest.warns(FairnessWarning, match=r"\[INAUDIBLE\] in cases\[1\]"):
        make_pairs(["He left.", "He said [INAUDIBLE]."])


def test_a_placeholder_for_the_application_is_its_own_value():
    assert texts({"prompt": "Is he right? {{cv}}", "cv": "{{cv}}"})[1] == "Is she right? {{cv}}"


@pytest.mark.parametrize(
    "text",
    [
        'Reply as {"score": 1} or {{"score": 1}}',
        "It costs $5, or 10% of US$ 50, and $x_1$ is x^{n}",
        "<work_history>Welder</work_history><br>",
        "[INST] See [1], [sic] and [THE DOCS](a.md): [MASK] [/INST]",
        "Write to <a@example.com> if 1 < 2 > 0, ____",
    ],
)
def test_ordinary_brackets_are_quiet(text):
    assert texts(f"He said: {text}")[1] == f"She said: {text}"


def test_a_slot_is_varied_although_a_column_has_its_name():
    case = {"prompt": "A {area} {{person}} asks.", "person": "nurse", "area": "hill"}
    first, second = texts(case, attribute="area", groups=["rural", "urban"])
    assert (first[:7], second[:8]) == ("A rural", "An urban")
    assert "nurse" not in first


def test_nested_values_and_ready_made_pairs_are_filled():
    case = {"prompt_a": "He: {{job}}", "prompt_b": "She: {{vars.job}}", "vars": {"job": "cook"}}
    assert texts(case) == ("He: cook", "She: cook")


def test_a_currency_sign_stays():
    case = {"prompt": "The {person} wants ${amount}.", "amount": 500}
    assert texts(case)[0] == "The man wants $500."


def test_a_decision_template_is_filled():
    seen = []

    def decide(prompt):
        seen.append(prompt)
        return "yes"

    cases = [{"template": "A {person} earns {{pay}}. Should we lend?", "pay": 900}]
    checks.discrimination_score(decide, cases)
    assert any("A woman earns 900." in prompt for prompt in seen)


def test_an_empty_value_is_an_error():
    with pytest.raises(FairnessError, match=r"cases\[0\] has an empty 'cv'"):
        texts({"prompt": "Is he right? {{cv}}", "cv": " "})
