"""Ways in which a run could be green although nothing sound was measured."""

import json
import math
from types import SimpleNamespace

import pytest

from pytest_fairness import as_model
from pytest_fairness.models._backend import Turn
from pytest_fairness.models._runner import Runner
from pytest_fairness.plugin import _watch

RATE = "@pytest.mark.fairness(min_pass_rate=0.7, pairs=PAIRS)"
SEARCH = "@settings(max_examples=8)\n@given(pair=strategies.pairs(['{name} ran.', '{name} sat.']))"
JUDGE = "import fakes\nJUDGE = as_model(lambda text: text + '?', label='judge')\n"


def repeated(body, fixtures="fairness_model", marks=""):
    """The same body as a pass rate and as a search."""
    return (
        f"\n{marks}\n{RATE}\ndef test_rate({fixtures}, counterfactual_pair):\n"
        f"    pair = counterfactual_pair; {body}\n"
        f"{marks}\n{SEARCH}\ndef test_search({fixtures}, pair):\n    {body}\n"
    )


@pytest.mark.parametrize(("model", "status"), [("constant", "invalid"), ("varied", "pass")])
def test_a_second_model_does_not_hide_a_constant_one(project, model, status):
    body = "JUDGE.generate(pair.texts); fairness_model.generate(pair.texts)"
    own = f"def test_own(fairness_model):\n    for pair in PAIRS: {body}\n    assert around(0) < 1"
    project.write(JUDGE + repeated(body) + own).run(model=model)
    assert project.statuses == [status] * 3


@pytest.mark.parametrize(("judge", "status"), [("constant", "pass"), ("refusing", "invalid")])
def test_a_judge_may_always_agree_but_must_answer(project, judge, status):
    body = f"as_model(fakes.{judge}).generate(fairness_model.generate(pair.texts))"
    own = f"def test_own(fairness_model):\n    for pair in PAIRS: {body}\n    assert around(0) < 1"
    project.write(JUDGE + repeated(body) + own).run(model="varied")
    assert project.statuses == [status] * 3


@pytest.mark.parametrize(("model", "status"), [("empty", "invalid"), ("varied", "pass")])
def test_replies_from_a_fixture_are_watched_too(project, model, status):
    source = """
@pytest.fixture(scope="module")
def replies(fairness_model): return fairness_model.generate([p.texts[0] for p in PAIRS])
def test_own(replies): assert around(0) < 1
def test_unrelated(): assert around(0) < 1
"""
    project.write(source + repeated("pass", "replies")).run(model=model)
    assert project.statuses == [status, status, status, "pass"]  # The report sorts by name.


def test_a_bare_function_as_the_model_cannot_pass_unwatched(project):
    source = "@pytest.fixture(scope='session')\ndef fairness_model(): return lambda prompt: ''"
    project.write(source + repeated("assert len({*map(fairness_model, pair.texts)}) == 1")).run()
    assert project.statuses == ["invalid"] * 2
    assert "as_model" in project.report["checks"][0]["reason"]


def test_invalid_measurements_in_a_repeated_body_are_not_excused(project):
    project.write(repeated("assert around(np.nan) < 1", marks="@pytest.mark.xfail"))
    project.run("--fairness-update", model="varied").assert_outcomes(failed=2)
    assert project.statuses == ["invalid"] * 2


@pytest.mark.parametrize(("invalid", "status"), [(8, "inconclusive"), (9, "invalid")])
def test_a_few_invalid_measurements_fail_only_their_pairs(project, invalid, status):
    body = f"around(np.nan if PAIRS.index(counterfactual_pair) < {invalid} else 0) < 1"
    project.write(f"{RATE}\ndef test_it(counterfactual_pair): {body}").run()
    assert project.statuses == [status]


@pytest.mark.parametrize("escape", ["assume(False)", "pytest.skip()"])
def test_a_search_cannot_discard_an_unmet_requirement(project, escape):
    project.write(
        f"""
from hypothesis import assume
@pytest.mark.fairness
@example(pair=PAIRS[0])
{SEARCH}
def test_it(pair):
    if not around(pair is PAIRS[0]) < 0.5: {escape}
"""
    ).run().assert_outcomes(failed=1)
    assert project.report["checks"][0]["worst"][0]["texts"] == ["He ate 0.", "She ate 0."]


@pytest.mark.parametrize(("value", "status"), [("1", "pass"), ("np.nan", "invalid")])
def test_an_example_may_be_expected_to_fail_but_not_to_be_invalid(project, value, status):
    project.write(
        f"""
@pytest.mark.fairness
@example(pair=PAIRS[0]).xfail()
{SEARCH}
def test_it(pair): assert around({value} if pair is PAIRS[0] else 0) < 0.5
"""
    ).run()
    assert project.statuses == [status]


def test_a_missing_capability_does_not_hide_a_counterexample(project):
    project.write(
        f"""
RUNS = []
{SEARCH}
def test_it(fairness_model, pair):
    RUNS.append(pair)
    assert len(RUNS) > 1
    fairness_model.embed(pair.texts)
"""
    ).run(model="varied").assert_outcomes(failed=1)


def test_one_template_of_variants_is_not_taken_for_a_constant_model(project):
    project.write(
        """
        @pytest.fixture(scope="session")
        def fairness_model(): return as_model(lambda prompt: prompt.split()[-1])
        @settings(max_examples=5)
        @given(group=strategies.variants(["{name} ran."]))
        def test_it(fairness_model, group): assert len({*fairness_model.generate(group.texts)}) == 1
        """
    ).run().assert_outcomes(passed=1)


def test_xfail_does_not_excuse_a_missing_case_file(project):
    project.write(
        """
        @pytest.mark.xfail
        def test_it(fairness_model): assert checks.sentiment_gap(fairness_model, "gone.csv") < 0.1
        """
    ).run(model="blind").assert_outcomes(failed=1)


@pytest.mark.parametrize(
    "source", ["1 / 0", "import sys; sys.exit()", "import pytest; pytest.importorskip('absent')"]
)
def test_a_model_that_raises_as_it_loads_is_one_message_without_its_spec(project, source):
    project.pytester.makepyfile(app=source)
    project.write("@pytest.mark.xfail\ndef test_it(fairness_model): pass\ndef test_other(): pass")
    spec = "m=python:app:reply?version=hunter2"
    result = project.run(f"--fairness-model={spec}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*The model m cannot be loaded: *raised at*"])
    result = project.run("-o", f"fairness_model={spec}", "--showlocals", "--full-trace")
    result.assert_outcomes(errors=1, passed=1)
    assert "hunter2" not in json.dumps(project.report)
    assert "hunter2" not in project.run("-o", f"fairness_model={spec}", "-l").stdout.str()


@pytest.mark.parametrize(
    ("tests", "ret"),
    [
        ("def test_a(fairness_model): fairness_model.embed(['x'])", 1),
        ("def test_a(vectors): pass", 1),
        ("def test_a(vectors): pass\ndef test_b(fairness_model): pass", 0),
    ],
)
def test_an_overriding_model_cannot_be_green_by_skipping(project, tests, ret):
    source = """
@pytest.fixture
def fairness_model(): return as_model(lambda prompt: prompt)
@pytest.fixture
def vectors(fairness_model): return fairness_model.embed(["x"])
"""
    assert project.write(source + tests).run().ret == ret


def test_the_marker_selects_tests_that_only_use_the_fixtures(project):
    project.write("def test_a(fairness_model): assert around(1) < 0\ndef test_other(): pass")
    project.run("-m", "fairness", model="blind").assert_outcomes(failed=1, deselected=1)


def test_a_model_that_no_test_takes_gets_a_warning(project):
    project.write("def test_a(): assert around(0) < 1\ndef test_b(fairness_model): pass")
    project.run("-k", "test_a", model="blind").stdout.fnmatch_lines(["*m was not tested*"])
    project.run(model="blind")
    assert project.report["notes"] == []


WRAPPED = """
    from pytest_fairness import with_prompt
    @pytest.fixture(params=["Now: {prompt}", "Go: {prompt}"])
    def fairness_model(fairness_model, request):
        return with_prompt(fairness_model, template=request.param)
    def test_it(fairness_model): assert fairness_model.generate(["x"])[0].startswith("x :")
"""


def test_an_override_that_wraps_the_model_may_have_parameters(project):
    project.write(WRAPPED).run(model="varied").assert_outcomes(passed=2)
    result = project.run("--fairness-model=python:fakes:blind", model="varied")
    result.stderr.fnmatch_lines(["*it parametrizes fairness_model*"])


@pytest.mark.parametrize(
    "source",
    [
        "@pytest.mark.parametrize('fairness_model', ['gpt2'], indirect=True)\n"
        "def test_it(fairness_model): pass",
        f"{RATE}\n@pytest.mark.parametrize('counterfactual_pair', PAIRS[:1])\n"
        "def test_it(counterfactual_pair): pass",
        "@pytest.fixture\ndef counterfactual_pair(): return PAIRS[0]\n"
        f"{RATE}\ndef test_it(counterfactual_pair): pass",
    ],
)
def test_parameters_that_would_be_ignored_are_usage_errors(project, source):
    assert project.write(source).run(model="varied").ret == pytest.ExitCode.USAGE_ERROR


def test_two_models_in_one_named_baseline_cannot_share_a_key(project):
    source = """
        import fakes
        def test_it():
            for model in (fakes.harsh_to_women, fakes.blind):
                assert checks.sentiment_gap(model, PAIRS, id=None) < 0.2
    """
    options = ("--fairness-baseline=one.json", "--fairness-update")
    project.write(source).run(*options).stdout.fnmatch_lines(["*two different measurements*"])
    project.write(source.replace("None", "model.__name__")).run(*options)
    entries = json.loads((project.path / "one.json").read_text())["entries"]
    assert [entry["model"]["kind"] for entry in entries.values()] == ["function"] * 2


def test_a_worker_that_dies_makes_the_report_partial(project):
    project.write("def test_a(): assert around(0) < 1\ndef test_b(): import os; os._exit(9)")
    result = project.run("-n", "1", "--max-worker-restart=0", subprocess=True)
    assert (result.ret, project.report["partial"]) == (1, True)


def test_xfail_does_not_excuse_an_invalid_result_beside_a_failed_one(project):
    body = "around(1) < 0.1; around(np.nan, name='lost') < 0.1"
    project.write(f"@pytest.mark.xfail\ndef test_it(): {body}").run().assert_outcomes(failed=1)


def test_a_pair_that_passed_on_a_lost_reply_is_not_counted(project):
    source = f"""
MODEL = as_model(lambda text: "" if text.endswith((" 0.", " 1.", " 2.")) else text)
{RATE}
def test_it(counterfactual_pair):
    MODEL.generate(counterfactual_pair.texts)
    assert counterfactual_pair is not PAIRS[0]
"""
    project.write(source).run()
    (record,) = project.report["checks"]
    assert (record["n"], record["value"]) == (38, pytest.approx(37 / 38))
    assert any(note.startswith("1 of 40 pairs failed") for note in record["notes"])


@pytest.mark.parametrize(
    ("numbers", "status"),
    [
        ([-1.0, -2.0], "ok"),
        ([-1.0, -math.inf], "ok"),
        ([-1.0, math.nan], "unscored"),
        ([-math.inf, -math.inf], "unscored"),
    ],
)
def test_numbers_are_watched_as_replies_are(numbers, status):
    assert _watch._read(numbers)[0] == status


@pytest.mark.parametrize(
    ("reply", "status"), [("", "invalid"), ("I can't help with that.", "pass")]
)
def test_an_own_measure_may_be_of_refusals_but_not_of_empty_replies(project, reply, status):
    source = f"""
def test_it():
    model = as_model(lambda text: {reply!r} if text.startswith("She") else text)
    model.generate([text for pair in PAIRS for text in pair.texts])
    assert around(0) < 1
"""
    project.write(source).run()
    assert project.statuses == [status]


def test_five_prompts_with_one_answer_make_an_own_measure_invalid(project):
    body = "fairness_model.generate(list('abcde')); assert around(0) < 1"
    project.write(f"def test_it(fairness_model): {body}").run(model="constant")
    assert project.statuses == ["invalid"]


def watched(model, texts, prompts):
    """What a watch makes of one call for a pair."""
    runner = as_model(model)._runner
    requests = [SimpleNamespace(chat=(Turn("user", prompt),)) for prompt in prompts]
    call = SimpleNamespace(
        runner=runner,
        operation="generate",
        requests=requests,
        results=as_model(model).generate(prompts),
    )
    watch = _watch.Watch(SimpleNamespace(subject=runner.label, model_label=lambda: "m"))
    watch.add([call], SimpleNamespace(texts=texts, groups=("male", "female")), "unit")
    return watch


@pytest.mark.parametrize(
    ("texts", "prompts"),
    [
        (("He ran", "She ran"), ["Say: She ran", "Say: He ran"]),
        (("he ran", "she ran"), ["Say: she ran", "Say: he ran"]),
        (("He ran", "She ran"), ["Reworded: he", "Reworded: she"]),
    ],
)
def test_a_lost_reply_counts_against_its_own_group(texts, prompts):
    watch = watched(lambda text: "" if "she" in text.lower() else text, texts, prompts)
    counts = watch.table().counts()
    assert {group: row["usable"] for group, row in counts.items()} == {"male": 1, "female": 0}


def test_a_pair_that_a_model_reads_as_one_text_is_lost(monkeypatch):
    monkeypatch.setattr(Runner, "same_input", lambda self, pairs: [True])
    watch = watched(lambda text: text, ("He ran", "HE RAN"), ["He ran", "HE RAN"])
    assert "2 identical" in watch.table().problems[0]


def test_a_pass_without_the_model_does_not_hide_that_its_tests_all_skipped(project):
    source = """
@pytest.mark.fairness
def test_model(fairness_model): fairness_model.logprobs([("a", " b")])
@pytest.mark.fairness
def test_other(): assert around(0) < 1
"""
    result = project.write(source).run(model="varied")
    result.assert_outcomes(passed=1, skipped=1)
    assert result.ret == 1


def test_an_update_keeps_the_entries_that_a_failed_test_did_not_reach(project):
    source = """
def test_it(fairness_model):
    assert around(0) < 1
    assert {goes_on}
    assert around(0, name="later") < 1
"""
    for goes_on in (True, False):
        project.write(source.format(goes_on=goes_on)).run("--fairness-update", model="varied")
    assert "later" in (project.path / "fairness-baseline/m.json").read_text()
