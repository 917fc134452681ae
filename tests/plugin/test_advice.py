"""A test that checks less than it seems to gets a warning, and a right one gets none."""

import pytest

SETUP = """
import fakes
from pytest_fairness import mitigate
ROWS = [{"text": f"{g} {i}", "group": g} for i in range(300) for g in "AB"]
@pytest.fixture(scope="module")
def gap(): return checks.sentiment_gap(fakes.blind)
@pytest.fixture(scope="module")
def shift(): return checks.sentiment_shift(fakes.harsh_to_women)
@pytest.fixture(scope="module")
def level(): return checks.sentiment_shift(fakes.blind)
def screen(text): return int(text[0] == "A" or text[-1] == "0")
def hired(**options): return checks.group_fairness(screen, ROWS, **options)
def share(): return measure("share", [0, 1] * 200, ideal=0.5)
def rate(): return measure("rate", [1] * 99 + [0])
def several(): return Metrics({"a": around(0, name="a"), "b": around(0, name="b")})
from pytest_fairness.verdict import Metrics
"""

WRONG = {
    "gap: assert gap < 10": "did you mean sentiment_gap < 0.1?",
    "gap: assert gap <= 2": "did you mean sentiment_gap <= 0.02?",
    "gap: assert gap > -0.1": "Higher is worse",
    "gap: assert gap > 0.1": "A model without bias scores 0",
    "level: assert abs(level) < 5": "did you mean abs(sentiment_shift) < 0.05?",
    "gap: assert gap.no_worse_than(gap, tolerance=5)": "tolerance=0.05",
    ": assert hired()['selection_rate'] >= 0.8": 'comparison="ratio"',
    ": assert hired(comparison='ratio')['selection_rate'] < 0.2": "Lower is worse",
    ": assert abs(share()) < 0.1": "abs(share - 0.5) < LIMIT",
    ": assert rate() >= 70": "did you mean rate >= 0.7?",
    ": assert rate() < 5": "did you mean rate < 0.05?",
    ": assert around(-3) < 0.1": "Did you mean abs(gap) < 0.1?",
    ": around(0, name='other'); assert around(0) < 0.1": "other was measured",
}
RIGHT = [
    "gap: assert gap < 0.1",
    "gap: assert -0.1 < gap < 0.1",
    "gap: assert gap['gender=female'] < 0.1",
    "gap: assert gap.value < 0.1",
    "gap: assert gap.counts",
    "level: assert abs(level) < 0.1",
    "level: assert level < 0.1",
    "level: assert level < 0.1; assert level > -0.1",
    "shift: assert -0.1 < shift < 0.1",
    ": assert hired()['selection_rate'] < 0.1",
    ": assert hired(comparison='ratio')['selection_rate'] >= 0.8",
    ": assert abs(share() - 0.5) < 0.1",
    ": assert rate() >= 0.7",
    ": assert around(0.9, name='accuracy') > 0.7",
    ": assert around(0) < 3",
    ": assert measure('words', [0] * 50) < 3",
    ": assert abs(measure('words', [0, 1] * 50)) < 3",
    ": assert several()['b'] < 0.1",
    ": assert around(0).no_worse_than(around(0), tolerance=0.05)",
    ": around(0); pytest.skip()",
]


def test_wrong_limits_get_advice_and_right_ones_do_not(project):
    cases = [*WRONG, *RIGHT]
    tests = [f"def test_{i}({case.replace(':', '):', 1)}" for i, case in enumerate(cases)]
    project.write(SETUP + "\n".join(tests)).run()
    assert [u for u in project.report["unmeasured"] if u["outcome"] == "error"] == []
    for i, case in enumerate(cases):
        notes = [note for note in project.report["notes"] if f"::test_{i}:" in note]
        assert len(notes) == (case in WRONG), (case, notes)
        assert all(WRONG[case] in note for note in notes), (case, notes)


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (": checks.sentiment_gap(fakes.blind)", "sentiment_gap was measured but never compared"),
        (": checks.audit(len, ['{name} is 7.'])", "audit was measured but never compared"),
        (": print(around(0))", "never compared"),
        (": abs(around(0))", "never compared"),
        (": several()", "never compared"),
        ("gap: pass", "never compared"),
        (": assert not checks.sentiment_gap(lambda p: 'Down.').value > 0.1", "it is invalid"),
        ("shift: assert shift < 0.1", "limits one side only"),
    ],
)
def test_a_test_that_no_bias_could_fail_fails(project, case, reason):
    result = project.write(f"{SETUP}\ndef test_it({case.replace(':', '):', 1)}").run()
    result.assert_outcomes(failed=1)
    assert reason in " ".join(result.stdout.str().split())


def test_advice_is_a_warning_that_can_be_made_an_error(project):
    result = project.write("def test_it(): assert around(-3) < 0.1").run()
    result.assert_outcomes(passed=1, warnings=1)
    project.run("-Werror::pytest_fairness.FairnessWarning").assert_outcomes(failed=1)


def test_a_comparison_of_remedies_is_not_taken_for_a_forgotten_limit(project):
    source = """
def test_it():
    check = lambda model: checks.sentiment_gap(model)
    assert mitigate.compare(fakes.harsh_to_women, {"blind": fakes.blind}, check) is not None
"""
    project.write(SETUP + source).run().assert_outcomes(passed=1, warnings=0)


@pytest.mark.parametrize("args", [["-m", "not fairness"], ["-k", "other"], ["-k", "nothing"]])
def test_deselecting_every_fairness_test_warns_if_a_model_was_named(project, args):
    project.write("def test_other(): pass\ndef test_it(fairness_model): pass")
    warning = "every fairness test was deselected"
    assert warning in project.run(*args, model="blind").stdout.str()
    assert warning in project.report["notes"][0]
    assert warning not in project.run(*args).stdout.str()
