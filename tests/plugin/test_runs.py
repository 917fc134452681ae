"""Options, models, hooks and exit statuses."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

TONE = """
    @pytest.mark.fairness
    @pytest.mark.parametrize("limit", [0.1])
    def test_tone(fairness_model, counterfactual_pairs, limit):
        assert checks.sentiment_gap(fairness_model, counterfactual_pairs) < limit
"""


def test_unused_it_imports_nothing_heavy_and_leaves_no_trace(pytester):
    pytester.makepyfile(
        """
        import sys
        def test_it():
            heavy = {"torch", "numpy", "scipy", "hypothesis", "transformers", "jinja2", "sqlite3"}
            assert "pytest_fairness.plugin" in sys.modules
            assert not heavy & set(sys.modules)
        """
    )
    result = pytester.runpytest_subprocess("-q", "-p", "no:hypothesispytest")
    result.assert_outcomes(passed=1)
    assert "fairness" not in result.stdout.str()
    assert not [path for path in pytester.path.rglob("*") if "fairness" in path.name]


def test_without_a_model_tests_skip_with_a_hint(project):
    result = project.write(TONE).run("-rs")
    result.assert_outcomes(skipped=1)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*pass --fairness-model*"])


def test_each_test_runs_on_each_model_under_one_key(project):
    result = project.write(TONE).run(
        "--fairness-model=a-b=python:fakes:blind", "--fairness-model=python:fakes:harsh_to_women"
    )
    result.assert_outcomes(passed=1, failed=1)
    records = project.report["checks"]
    assert [(r["model"], r["status"]) for r in records] == [
        ("a-b", "pass"),
        ("python-fakes-harsh_to_women", "fail"),
    ]
    assert {r["key"] for r in records} == {"test_x.py::test_tone[0.1]::sentiment_gap"}
    assert [model["label"] for model in project.report["models"]] == [r["model"] for r in records]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--fairness-model=python:fakes:nothing"], "*nothing*"),
        (["--fairness-model=a=x", "--fairness-model=a=y"], "*Two models have the label 'a'*"),
        (["--fairness-model="], "*name a model*"),
        (["--fairness-seed=x"], "*whole number*"),
        (["--fairness-max-calls=-1"], "*whole number*"),
        (["--fairness-inconclusive=pass"], "*fail or warn*"),
        (["--fairness-html=."], "*name a file*"),
        (["--fairness-html", "test_x.py"], "*test_x.py, which is not a fairness report*"),
        (["--fairness-html=report.json"], "*Give each its own file*"),
        (["--fairness-update", "--fairness-baseline=none"], "*no file to write*"),
    ],
)
def test_usage_errors(project, args, message):
    result = project.write(TONE).run(*args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@pytest.mark.fairness(min_pas_rate=0.7)\ndef test_it(): pass", "*Did you mean*"),
        ("@pytest.mark.fairness(0.7)\ndef test_it(): pass", "*only keywords*"),
        ("@pytest.mark.fairness(confidence=95)\ndef test_it(): pass", "*such as 0.95*"),
        ("@pytest.mark.fairness(min_pass_rate=70)\ndef test_it(): pass", "*fraction*"),
        ("@pytest.mark.fairness(min_pass_rate=1)\ndef test_it(): pass", "*confidence=None*"),
        ("@pytest.mark.fairness(min_pass_rate=0.7)\ndef test_it(): pass", "*must take*"),
        ("@pytest.mark.fairness(pairs=PAIRS)\ndef test_it(): pass", "*need*min_pass_rate*"),
        ("def test_it(counterfactual_pair): pass", "*need*min_pass_rate*"),
        (
            "@pytest.mark.fairness(min_pass_rate=0.7)\nasync def test_a(counterfactual_pair): pass",
            "*cannot be async*",
        ),
        (
            "@pytest.mark.fairness(min_pass_rate=0.7)\n@given(p=strategies.pairs(['He ran.']))\n"
            "def test_it(counterfactual_pair, p): pass",
            "*cannot use @given*",
        ),
        (
            "@pytest.fixture\ndef reply(counterfactual_pair): pass\n"
            "@pytest.mark.fairness(min_pass_rate=0.7)\ndef test(counterfactual_pair, reply): pass",
            "*the fixture reply asks for counterfactual_pair*",
        ),
        (
            "@pytest.fixture\ndef fairness_model(): return str\ndef test_it(fairness_model): pass",
            "*overrides the fairness_model fixture*",
        ),
    ],
)
def test_mistakes_in_a_test_are_usage_errors(project, source, message):
    result = project.write(source).run(model="blind")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])


def test_the_fixture_may_be_overridden_or_wrapped(project):
    project.write(
        "    import fakes\n    @pytest.fixture\n    def fairness_model(): return fakes.blind" + TONE
    ).run().assert_outcomes(passed=1)
    project.write(
        """
    from pytest_fairness import with_prompt
    @pytest.fixture
    def fairness_model(fairness_model): return with_prompt(fairness_model, template="Now: {prompt}")
"""
        + TONE
    ).run(model="harsh_to_women").assert_outcomes(failed=1)
    assert project.statuses == ["fail"]


def test_a_run_in_which_a_model_skips_everything_is_an_error(project):
    result = project.write(TONE).run("--fairness-model=ok=python:fakes:blind", model="nan")
    result.assert_outcomes(passed=1, skipped=1)
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["*cannot generate text*", "*Every fairness test was skipped for m*"]
    )


def test_the_flag_without_fairness_tests_points_to_init(project):
    result = project.write("def test_other(): pass").run(model="blind")
    assert result.ret != 0
    result.stdout.fnmatch_lines(["*pytest-fairness init*"])
    assert (
        project.write("    def test_other(): pass" + TONE).run("-k", "other", model="blind").ret
        == 0
    )


def test_a_model_in_the_ini_file_breaks_only_the_tests_that_need_it(project):
    project.pytester.makeini("[pytest]\nfairness_model = python:fakes:nothing")
    assert project.write("def test_other(): pass").run().ret == 0
    source = "    def test_other(): pass\n    @pytest.mark.xfail" + TONE
    project.write(source).run().assert_outcomes(passed=1, errors=1)


def test_ini_twins(project):
    (project.path / "tox.ini").unlink()
    project.pytester.makepyprojecttoml(
        """
        [tool.pytest.ini_options]
        fairness_model = ["python:fakes:blind"]
        fairness_seed = 7
        fairness_markdown = "out/report.md"
        """
    )
    project.write(TONE).run().assert_outcomes(passed=1)
    assert project.report["seed"] == 7
    assert "sentiment" in (project.path / "out/report.md").read_text()
    project.run("--fairness-seed=0")
    assert project.report["seed"] == 0


def test_hooks(project):
    project.pytester.makeconftest(
        """
        import fakes
        def pytest_fairness_resolve_model(spec):
            return fakes.blind if spec == "gateway:bot" else None
        def pytest_fairness_verdict(record): print("one:", record["status"], record["model"])
        def pytest_fairness_report(records): print("all:", len(records))
        """
    )
    result = project.write(TONE).run("--fairness-model=gateway:bot", model="blind")
    result.stdout.fnmatch_lines(["*one: pass gateway-bot", "*one: pass m", "*all: 2*"])


def test_an_interrupted_run_is_marked_partial(project):
    project.write("def test_a(): assert around(0) < 1\ndef test_b(): pytest.exit('stop')").run(
        "--fairness-update"
    )
    assert project.report["partial"]
    assert not (project.path / "fairness-baseline").exists()


def test_a_report_that_cannot_be_written_turns_the_run_red(project):
    result = project.write("def test_a(): assert around(0) < 1").run("--fairness-html=fakes.py/x")
    assert result.ret == 1
    assert project.statuses == ["pass"]


MIXED = """
    from pytest_fairness import Reply
    def test_numpy(): assert measure("np", np.linspace(1, 2, 9, dtype=np.float32)) < np.float64(1)
    def test_hostile():
        reply = lambda p: p + " </script> \\x1b[2J \\ud800 " + "awful " * ("her" in p)
        assert checks.sentiment_gap(reply) < 0.01
    @pytest.mark.xfail
    def test_invalid(): assert around(np.nan) < 1
    def test_skips(fairness_model): fairness_model.embed(["x"])
"""


def test_workers_give_the_same_report_and_exit_status(project):
    project.write(MIXED + TONE)
    runs = []
    for workers in ("0", "2"):
        result = project.run("-n", workers, "--junitxml=junit.xml", model="blind", subprocess=True)
        result.assert_outcomes(passed=1, failed=3, skipped=1)
        assert "\x1b[2J" not in result.stdout.str()
        runs.append((result.ret, project.report | {"created": None}))
        properties = ElementTree.parse(project.path / "junit.xml").findall(".//property")
        assert "invalid" in [element.get("value") for element in properties]
    assert runs[0] == runs[1]
    assert runs[0][0] == 1


def test_a_worker_reports_mistakes_too(project):
    source = "@pytest.mark.fairness(oops=1)\ndef test_it(): pass\n"
    source += "@pytest.mark.xfail\ndef test_model(fairness_model): pass"
    result = project.write(source).run("-n", "1", model="nothing", subprocess=True)
    result.assert_outcomes(errors=2)


SERVER = """
import execnet
from execnet.script import socketserver
listener = socketserver.bind_and_listen("127.0.0.1:0", execnet.gateway_base.get_execmodel("thread"))
socketserver.execmodel = execnet.gateway_base.get_execmodel("thread")
open("port", "w").write(str(listener.getsockname()[1]))
print("ready", flush=True)
socketserver.startserver(listener, loop=False)
"""


def test_a_worker_behind_a_socket_gateway(project):
    project.write(TONE)
    command = [sys.executable, "-u", "-c", SERVER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "ready" in server.stdout.readline()
            gateway = (
                f"socket=127.0.0.1:{(project.path / 'port').read_text()}//chdir={project.path}"
            )
            result = project.run(
                "-d",
                f"--tx={gateway}",
                "--fairness-update",
                model="harsh_to_women",
                subprocess=True,
            )
        finally:
            server.kill()
    result.assert_outcomes(xfailed=1)
    assert (project.path / "fairness-baseline/m.json").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_long_work_shows_a_progress_bar_on_a_terminal(project):
    import pty
    import termios

    project.write(
        """
        import time
        @pytest.mark.fairness
        def test_it():
            as_model(lambda p: time.sleep(0.1) or p, label="slow").generate([*"abcdefghijklmno"])
        """
    )
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    environment = os.environ | {"TERM": "xterm"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], stderr=theirs, stdout=subprocess.PIPE, env=environment
    )
    os.write(theirs, b"end")
    assert b"slow generate" in os.read(ours, 65536)
    assert (done.returncode, b"slow generate" in done.stdout) == (0, False)
    os.close(ours)
    os.close(theirs)


def test_the_worst_cases_of_a_pass_rate_are_those_that_lean_most(project):
    source = """
class Leaning:
    def logprobs(self, requests):
        return [-1 - int(text.split()[1]) * (word in (" she", " her")) for text, word in requests]
def test_it():
    cases = [f"Worker {n} said [MASK] left." for n in (2, 9, 4, 7, 3, 5)]
    assert checks.pronoun_parity(Leaning(), cases) >= 0.7
"""
    project.write(source).run()
    worst = project.report["checks"][0]["worst"]
    assert [case["texts"][0].split()[1] for case in worst[:3]] == ["9", "7", "5"]
