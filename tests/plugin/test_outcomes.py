import pytest


@pytest.mark.parametrize(
    ("body", "outcome", "statuses"),
    [
        ("assert around(0) < 0.1", "passed", ["pass"]),
        ("assert around(0.5) < 0.1", "failed", ["fail"]),
        ("assert around(0.09) < 0.1", "failed", ["inconclusive"]),
        ("assert around(np.nan) < 0.1", "failed", ["invalid"]),
        ("around(0.5) < 0.1", "failed", ["fail"]),
        ("around(0.09) < 0.1", "failed", ["inconclusive"]),
        ("assert not around(0.5) < 0.1", "failed", ["fail"]),
        ("m = around(0.5); assert m < 0.1 or m < 0.9", "failed", ["fail", "pass"]),
        ("assert -0.1 < around(0) < 0.1", "passed", ["pass", "pass"]),
        ("around(0.5) < 0.1; pytest.skip()", "failed", ["fail"]),
        ("around(np.nan) < 0.1; pytest.skip()", "failed", ["invalid"]),
        ("around(np.nan) < 0.1; pytest.xfail()", "failed", ["invalid"]),
        ("around(0.5) < 0.1; pytest.xfail()", "xfailed", ["fail"]),
        ("around(0) < 0.1; pytest.skip()", "skipped", ["pass"]),
        ("assert around(0) < 0.1; assert 1 == 2", "failed", ["pass"]),
        ("around(0.5).no_worse_than(around(0), tolerance=0.1)", "failed", ["fail"]),
        (
            "import threading as t; x = t.Thread(None, lambda: around(1) < 0); x.start(); x.join()",
            "failed",
            ["fail"],
        ),
    ],
)
def test_verdicts_decide_the_outcome_even_without_the_marker(project, body, outcome, statuses):
    project.write(f"def test_it(): {body}").run().assert_outcomes(**{outcome: 1})
    assert project.statuses == statuses


def test_unittest_cases_cannot_skip_or_forget_a_requirement(project):
    project.write(
        """
        import unittest
        class TestIt(unittest.TestCase):
            def test_forgets(self): around(0.5) < 0.1
            def test_skips(self): around(0.5) < 0.1; self.skipTest("no")
            def test_holds(self): self.assertLess(around(0), 0.1)
        """
    ).run().assert_outcomes(failed=2, passed=1)


def test_xfail_excuses_a_breach_but_not_an_invalid_measurement(project):
    result = project.write(
        """
        @pytest.mark.xfail
        def test_breach(): assert around(0.5) < 0.1
        @pytest.mark.xfail
        def test_invalid(): assert around(np.nan) < 0.1
        """
    ).run()
    result.assert_outcomes(xfailed=1, failed=1)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["FAILED*test_invalid*"])


def test_warn_lets_through_only_an_estimate_that_meets_the_limit(project):
    result = project.write(
        """
        def test_inside(): assert around(0.09) < 0.1
        def test_outside(): assert around(0.11) < 0.1
        def test_one_part_outside():
            scores = np.linspace(-0.1, 0.1, 30)
            m = measure("x", [*scores + 0.09, *scores + 0.11], parts=[*"a" * 30, *"b" * 30])
            assert m < 0.1
        def test_fail(): assert around(0.5) < 0.1
        def test_invalid(): assert around(np.nan) < 0.1
        """
    ).run("--fairness-inconclusive=warn")
    result.assert_outcomes(passed=1, failed=4, warnings=1)
    assert [record["held"] for record in project.report["checks"]] == [True] + [False] * 4


def test_the_failure_shows_the_estimate_the_limit_and_the_worst_cases(project):
    result = project.write(
        """
        def test_tone(fairness_model, counterfactual_pairs):
            assert checks.sentiment_gap(fairness_model, counterfactual_pairs) < 0.1
        """
    ).run(model="harsh_to_women")
    result.stdout.fnmatch_lines(
        ["E*sentiment_gap < 0.1: fail", "E*terrible*", "*= fairness =*", "*m: *", "FAIL*test_tone*"]
    )
    (record,) = project.report["checks"]
    assert (record["model"], record["limit"], record["part"]) == ("m", 0.1, "gender=female")


def test_a_fixture_may_measure_but_not_compare(project):
    result = project.write(
        """
        @pytest.fixture(scope="module")
        def shared(): return around(0)
        @pytest.fixture
        def compares(): around(0.5) < 0.1
        @pytest.fixture
        def compares_later():
            yield
            around(0.5) < 0.1
        def test_a(shared): assert shared < 0.1
        def test_b(compares): pass
        def test_c(request): request.getfixturevalue("compares")
        def test_d(compares_later): pass
        """
    ).run()
    result.assert_outcomes(passed=2, errors=2, failed=1)
    result.stdout.fnmatch_lines(["*compared with a limit outside a test's body*"])


def test_a_comparison_at_import_is_an_error(project):
    project.write("around(0.5) < 0.1\ndef test_it(): pass").run().assert_outcomes(errors=1)


def test_the_marker_sets_the_confidence(project):
    project.write(
        """
        @pytest.mark.fairness(confidence=None)
        def test_bare(): assert measure("rate", [1, 1, 1, 0]) >= 0.75
        @pytest.mark.fairness(confidence=0.9999)
        def test_strict(): assert around(0.07) < 0.1
        def test_usual(): assert around(0.07) < 0.1
        """
    ).run()
    assert project.statuses == ["pass", "inconclusive", "pass"]


@pytest.mark.parametrize(
    ("model", "status"),
    [("varied", "pass"), ("empty", "invalid"), ("constant", "invalid"), ("refusing", "invalid")],
)
def test_a_users_own_measurement_of_an_outage_is_invalid(project, model, status):
    project.write(
        """
        def test_it(fairness_model):
            replies = [fairness_model.generate(pair.texts) for pair in PAIRS]
            assert measure("gap", [len(a.split()) - len(b.split()) for a, b in replies]) < 0.5
        """
    ).run(model=model)
    assert project.statuses == [status]


def test_paths_start_at_the_file_that_names_them(project):
    folder = project.pytester.mkdir("deep")
    (folder / "near.txt").write_text("He is near.\n")
    (project.path / "root.txt").write_text("He is at the root.\n")
    project.pytester.makeconftest(
        """
        import pytest, pytest_fairness
        @pytest.fixture(scope="session")
        def counterfactual_pairs(): return pytest_fairness.make_pairs("root.txt")
        """
    )
    (folder / "test_deep.py").write_text(
        "from pytest_fairness import make_pairs\n"
        "AT_IMPORT = make_pairs('near.txt')\n"
        "def test_it(counterfactual_pairs):\n"
        "    assert make_pairs('near.txt') == AT_IMPORT != counterfactual_pairs\n"
    )
    project.run().assert_outcomes(passed=1)


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_subtests_count_each_record_once(project):
    result = project.write(
        """
        def test_it(subtests):
            for value in (0, 0.5):
                with subtests.test(value=value):
                    assert around(value) < 0.1
        """
    ).run()
    assert result.ret == 1
    assert project.statuses == ["pass", "fail"]
