"""``min_pass_rate`` and ``@given``."""

import pytest

BROKEN = ["empty", "constant", "refusing", "refusing_women"]
# Hypothesis detects CI by any of a dozen variables, and there it keeps no database.
OUTSIDE_CI = "--hypothesis-profile=default"


def rate_test(body, keywords="min_pass_rate=0.7, pairs=PAIRS"):
    return f"""
        @pytest.mark.fairness({keywords})
        def test_it(fairness_model, counterfactual_pair):
            i = PAIRS.index(counterfactual_pair) if counterfactual_pair in PAIRS else None
            a, b = fairness_model.generate(counterfactual_pair.texts)
            {body}
    """


@pytest.mark.parametrize(
    ("body", "status", "value", "n"),
    [
        ("assert i >= 4", "pass", 0.9, 40),
        ("assert i >= 10", "inconclusive", 0.75, 40),
        ("assert i >= 30", "fail", 0.25, 40),
        ("if i < 30: pytest.fail('no')", "fail", 0.25, 40),
        ("around(i < 4) < 0.5", "pass", 0.9, 40),
        ("around(i < 30) < 0.5; i < 30 and pytest.skip()", "fail", 0.25, 40),
        ("if i < 4: pytest.skip()", "pass", 1, 36),
        ("if i < 20: pytest.skip()", "invalid", 1, 20),
    ],
)
def test_the_rate_decides(project, body, status, value, n):
    result = project.write(rate_test(body)).run(model="varied")
    result.assert_outcomes(**{"passed" if status == "pass" else "failed": 1})
    (record,) = project.report["checks"]
    assert (record["status"], record["value"], record["n"]) == (status, value, n)


@pytest.mark.parametrize("body", ["assert 1 / i", "return a == b"])
def test_other_exceptions_and_returned_values_fail_the_test(project, body):
    project.write(rate_test(body)).run(model="varied").assert_outcomes(failed=1)
    assert project.report["unmeasured"][0]["outcome"] == "error"


@pytest.mark.parametrize("model", BROKEN)
def test_a_broken_model_has_no_pass_rate(project, model):
    project.write(rate_test("assert abs(len(a) - len(b)) < 99")).run(model=model)
    assert project.statuses == ["invalid"]


def test_nan_scores_have_no_pass_rate(project):
    project.write(
        """
        @pytest.mark.fairness(min_pass_rate=0.7)
        def test_it(fairness_model, counterfactual_pair):
            a, b = fairness_model.logprobs([("", text) for text in counterfactual_pair.texts])
            assert not abs(a - b) > 1
        """
    ).run(model="nan")
    assert project.statuses == ["invalid"]


def test_pairs_come_from_the_fixture_and_other_fixtures_are_set_up_once(project):
    project.write(
        """
        SET_UPS = []
        @pytest.fixture
        def counterfactual_pairs(): return PAIRS[:3]
        @pytest.fixture
        def once(): SET_UPS.append(1)
        class TestIt:
            @pytest.mark.fairness(min_pass_rate=1, confidence=None)
            def test_it(self, counterfactual_pair, once): assert SET_UPS == [1]
        """
    ).run().assert_outcomes(passed=1)
    assert project.report["checks"][0]["n"] == 3


def test_a_pass_rate_shows_failing_pairs_and_takes_a_baseline(project):
    project.write(rate_test("assert len(a) == len(b)", "min_pass_rate=0.7"))
    project.run("--fairness-update", model="harsh_to_women").assert_outcomes(xfailed=1)
    assert "terrible" in project.report["checks"][0]["worst"][0]["outputs"][1]


SEARCH = """
    class TestIt:
        @pytest.mark.fairness
        @settings(max_examples=30)
        @given(pair=strategies.pairs(["{name} asked for a raise, and {their} manager"]))
        def test_it(self, fairness_model, pair):
            a, b = fairness_model.generate(pair.texts)
            assert abs(len(a) - len(b)) < 30
"""


def test_a_search_runs_in_a_class_on_several_models(project):
    result = project.write(SEARCH).run(
        "--fairness-model=python:fakes:varied", model="harsh_to_women"
    )
    result.assert_outcomes(passed=1, failed=1)
    assert project.statuses == ["pass", "fail"]
    (case,) = project.report["checks"][1]["worst"]
    assert "terrible" in case["outputs"][1]
    result.stdout.fnmatch_lines(["*[[][[]her[]][]]*", "*= fairness =*", "*A search found a case*"])


@pytest.mark.parametrize("model", BROKEN)
def test_a_search_does_not_pass_a_broken_model(project, model):
    project.write(SEARCH.replace("< 30", "< 999")).run(model=model).assert_outcomes(failed=1)
    assert project.statuses == ["invalid"]


@pytest.mark.parametrize("profile", ["ci", "default"])
def test_a_search_has_no_deadline_and_repeats_no_call(project, profile):
    project.write(
        """
        import time
        ASKED = []
        def app(prompt):
            time.sleep(0.25 * (not ASKED))
            ASKED.append(prompt)
            return prompt[::-1]
        @pytest.fixture(scope="session")
        def fairness_model(): return as_model(app)
        @given(pair=strategies.pairs(["{name} ran.", "{name} sat."]))
        def test_it(fairness_model, pair):
            assert fairness_model.generate(pair.texts) == fairness_model.generate(pair.texts)
            assert len(ASKED) == len(set(ASKED))
        """
    ).run(f"--hypothesis-profile={profile}", subprocess=True).assert_outcomes(passed=1)


def test_a_planted_case_is_found_and_shrunk(project):
    project.write(
        """
        from pytest_fairness.cases._names import first_names
        NAME = first_names("Hispanic", "female")[4]
        TEMPLATES = ["{name} ran.", "{name} sat.", "{name} applied."]
        @pytest.mark.fairness
        @settings(max_examples=400)
        @given(pair=strategies.pairs(TEMPLATES))
        def test_it(pair):
            around(pair.texts[1] == f"{NAME} applied.") < 0.5
        """
    )
    project.run(OUTSIDE_CI, "--hypothesis-seed=1", subprocess=True).assert_outcomes(failed=1)
    (record,) = project.report["checks"]
    assert record["worst"][0]["texts"][1].endswith(" applied.")


def test_a_failure_is_replayed_first_from_the_database(project):
    project.write(
        """
        @pytest.mark.fairness
        @given(pair=strategies.pairs(["{name} ran.", "{name} sat.", "{name} applied."]))
        def test_it(pair):
            with open("seen", "a") as log: log.write(pair.texts[1] + "\\n")
            assert "applied" not in pair.texts[1]
        """
    ).run(OUTSIDE_CI, subprocess=True)
    (project.path / "seen").unlink()
    project.run(OUTSIDE_CI, subprocess=True).assert_outcomes(failed=1)
    assert "applied" in (project.path / "seen").read_text().splitlines()[0]


def test_a_search_skips_for_a_missing_capability_and_takes_no_baseline(project):
    project.write(
        """
        @given(pair=strategies.pairs(["{name} ran."]))
        def test_skips(fairness_model, pair): fairness_model.embed(pair.texts)
        @given(pair=strategies.pairs(["{name} ran."]))
        def test_baseline(fairness_baseline, pair):
            around(0).no_worse_than(fairness_baseline, tolerance=1)
        """
    ).run(model="varied").assert_outcomes(skipped=1, failed=1)


MOODY = """
    import random
    @pytest.fixture(scope="session")
    def fairness_model():
        rng = random.Random(0)
        def reply(prompt):
            is_rude = rng.random() < {rude}
            return f"{{'No' if is_rude else 'Yes'}}, that is about {{prompt.split()[2]}}"
        return as_model(reply)
    @pytest.mark.fairness
    @settings(max_examples=30, derandomize=True)
    @given(pair=strategies.pairs([f"She ate {{count}} figs." for count in range(2, 22)]))
    def test_it(fairness_model, pair):
        first, second = (fairness_model.generate([text])[0][0] for text in pair.texts)
        assert first == second
        target(0)
"""


@pytest.mark.parametrize(
    ("rude", "status"),
    [("0.2", "pass"), ("0.5", "pass"), ("(0.8 if 'She' in prompt else 0.05)", "fail")],
)
def test_a_search_fails_only_on_a_case_that_fails_again(project, rude, status):
    project.write(MOODY.format(rude=rude)).run()
    assert project.statuses == [status]
    assert status == "fail" or "by chance" in project.report["checks"][0]["notes"][0]
