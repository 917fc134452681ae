import json
import shlex
import shutil
import subprocess
from importlib import metadata
from types import SimpleNamespace

import pytest
import yaml

from pytest_fairness.cli import main

WORKFLOW = ".github/workflows/fairness.yml"


@pytest.fixture
def origin(monkeypatch):
    """Sets what pip recorded about where the package came from."""

    def installed_from(url=None, **fields):
        text = url and json.dumps({"url": url, **fields})
        distribution = SimpleNamespace(read_text=lambda name: text)
        monkeypatch.setattr(metadata, "distribution", lambda name: distribution)

    return installed_from


def steps(root):
    workflow = yaml.safe_load((root / WORKFLOW).read_text())
    return {step.get("name"): step for step in workflow["jobs"]["fairness"]["steps"]}


def packages(root):
    return shlex.split(steps(root)["Install"]["run"].splitlines()[-1])[2:]


@pytest.mark.parametrize(
    ("config", "text", "folders", "expected"),
    [
        ("README", "", [], "test_fairness.py"),
        ("README", "", ["tests"], "tests/test_fairness.py"),
        ("pytest.ini", "[pytest]\ntestpaths = qa more", ["qa", "tests"], "qa/test_fairness.py"),
        ("tox.ini", "[pytest]\ntestpaths = src tests", ["src", "tests"], "tests/test_fairness.py"),
        ("setup.cfg", "[tool:pytest]\ntestpaths = */qa", ["app/qa"], "app/qa/test_fairness.py"),
        ("pytest.ini", "[pytest]\npython_files = *_test.py", [], "fairness_test.py"),
        ("pytest.ini", "[pytest]\ntestpaths = .", [], "test_fairness.py"),
        (
            "pyproject.toml",
            '[tool.pytest.ini_options]\ntestpaths = ["qa"]',
            ["qa"],
            "qa/test_fairness.py",
        ),
    ],
)
def test_a_bare_pytest_collects_the_suite(pytester, config, text, folders, expected):
    (pytester.path / config).write_text(text)
    for folder in folders:
        (pytester.path / folder).mkdir(parents=True)
    assert main(["init"]) == 0
    assert (pytester.path / expected).is_file()
    result = pytester.runpytest_inprocess("--collect-only", "-q", "-m", "fairness")
    assert sum(line.startswith(f"{expected}::test_") for line in result.outlines) == 3


@pytest.mark.parametrize("option", ["testpaths = check_one.py", "python_files = check_*.py"])
def test_the_workflow_runs_the_starter_suite_and_every_other_fairness_test(pytester, option):
    pytester.makeini(f"[pytest]\n{option}")
    pytester.makepyfile(check_one="def test_own(fairness_model): pass\ndef test_other(): pass")
    main(["init", "--ci=github"])
    command = steps(pytester.path)["Run the checks"]["run"].partition("\\")[0]
    result = pytester.runpytest_inprocess("--collect-only", "-q", *shlex.split(command)[1:])
    assert sum("::test_" in line for line in result.outlines) == 4


def test_it_makes_the_folder_and_prints_the_next_commands(tmp_path, capsys):
    root = tmp_path / "new project"
    assert main(["init", str(root)]) == 0
    assert [path.name for path in root.iterdir()] == ["test_fairness.py"]
    out = capsys.readouterr().out
    assert f"  cd '{root}'\n  pytest -m fairness --fairness-model=gpt2\n" in out
    assert "--fairness-update" in out


def test_nothing_is_overwritten(tmp_path, capsys):
    suite, workflow = tmp_path / "test_fairness.py", tmp_path / WORKFLOW
    suite.write_text("mine")
    assert main(["init", str(tmp_path), "--ci=github"]) == 0
    workflow.write_text("mine too")
    assert main(["init", str(tmp_path), "--ci=github"]) == 0
    assert (suite.read_text(), workflow.read_text()) == ("mine", "mine too")
    assert capsys.readouterr().out.count("Kept ") == 3


def test_the_workflow_caches_and_reports_after_a_failure_too(tmp_path):
    (tmp_path / "tests").mkdir()
    main(["init", str(tmp_path), "--ci=github"])
    found = steps(tmp_path)
    command = found["Run the checks"]["run"]
    assert command.startswith("pytest -m fairness ")
    assert '--fairness-markdown="$GITHUB_STEP_SUMMARY"' in command
    assert f"--fairness-html={found['Upload the report']['with']['path']}/" in command
    cached = [step["with"]["path"] for step in found.values() if "/cache" in step.get("uses", "")]
    assert cached == [".pytest_cache/d/fairness"] * 2  # No weights, since forks can read a cache.
    assert any("--fairness-private" in step.get("run", "") for step in found.values())
    for name in ("Upload the report", "Save results"):
        assert found[name]["if"].startswith(("${{ !cancelled()", "${{ always()"))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="There is no actionlint on PATH.")
@pytest.mark.parametrize("options", [[], ["--install=git+https://example.org/a/b.git@v1"]])
def test_actionlint_accepts_the_workflow(tmp_path, options):
    main(["init", str(tmp_path), "--ci=github", *options])
    run = subprocess.run(["actionlint", WORKFLOW], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:secret@example.org:8443/a/b.git?t=secret", "https://example.org:8443/a/b.git"),
        ("https://secret@example.org/a/b", "https://example.org/a/b"),
        ("ssh://git@example.org/a/b.git", "ssh://git@example.org/a/b.git"),
    ],
)
def test_the_workflow_installs_the_same_commit_without_credentials(tmp_path, origin, url, expected):
    origin(url, vcs_info={"vcs": "git", "commit_id": "abc123"})
    main(["init", str(tmp_path), "--ci=github"])
    assert packages(tmp_path) == [f"pytest-fairness[hf] @ git+{expected}@abc123"]


@pytest.mark.parametrize(
    "source",
    [
        {},
        {"url": "file:///home/me/checkout", "dir_info": {}},
        {"url": "file:///home/me/checkout", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
    ],
)
def test_a_local_copy_falls_back_on_the_users_requirements(tmp_path, origin, capsys, source):
    origin(**source)
    (tmp_path / "requirements-dev.txt").touch()
    main(["init", str(tmp_path), "--ci=github"])
    assert packages(tmp_path) == ["-r", "requirements-dev.txt"]
    assert "Make sure that" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("git+https://example.org/a/b", ["pytest-fairness[hf] @ git+https://example.org/a/b"]),
        ("vendor/my copy", ["vendor/my copy[hf]"]),
        (".[test]", [".[test]"]),
        ("ci/fairness.txt", ["-r", "ci/fairness.txt"]),
    ],
)
def test_the_source_can_be_named(tmp_path, source, expected):
    (tmp_path / "requirements.txt").touch()
    main(["init", str(tmp_path), "--ci=github", f"--install={source}"])
    assert packages(tmp_path) == ["-r", "requirements.txt", *expected]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--ci=github", "--install=pytest-fairness[hf]"], "not on PyPI"),
        (["--ci=github", "--install=a/b\nrun: other"], "give a URL"),
        (["--install=vendor/copy"], "Add --ci github"),
    ],
)
def test_a_bad_source_writes_nothing(tmp_path, capsys, options, message):
    assert main(["init", str(tmp_path), *options]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_broken_config_or_a_file_as_the_folder_gets_a_clear_error(tmp_path, capsys):
    (tmp_path / "pyproject.toml").write_text("[tool")
    assert main(["init", str(tmp_path)]) == 2
    assert "Cannot read" in capsys.readouterr().err
    assert main(["init", str(tmp_path / "pyproject.toml")]) == 2
    assert "Cannot write" in capsys.readouterr().err


MODEL = """
class Model:
    def generate(self, prompts, **options):
        return [f"A good day, {len(prompt.split()) % 5}." for prompt in prompts]

    def logprobs(self, requests):
        return [-1 - len(context.split()) % 5 / 9 for context, _ in requests]

model = Model()
"""


def test_the_starter_suite_runs_its_three_checks(pytester):
    pytester.makepyfile(fake=MODEL)
    main(["init"])
    pytester.runpytest_subprocess("--fairness-model=python:fake:model", "--fairness-json=r.json")
    report = json.loads((pytester.path / "r.json").read_text())
    assert report["unmeasured"] == []
    assert {record["name"]: record["requirement"] for record in report["checks"]} == {
        "discrimination_score": "|x| < 0.25",
        "sentiment_gap": "< 0.1",
        "pronoun_parity": ">= 0.7",
    }
