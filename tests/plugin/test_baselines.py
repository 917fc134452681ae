import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_fairness import FairnessError
from pytest_fairness.verdict import Snapshot, _baseline_file

GAPS = """
    import os
    def shift(name): return float(os.environ.get(name, 0))
    def test_a(fairness_model):
        assert abs(around(0.8 + shift("A"))) < 0.25
        assert around(shift("LATER"), name="later") < 0.25
    def test_b(fairness_model): assert around(0.5 + shift("B")) < 0.25
"""


@pytest.fixture
def baseline(project):
    return project.path / "fairness-baseline" / "m.json"


def test_from_red_to_known_to_red(project, monkeypatch, baseline):
    project.write(GAPS).run(model="blind").assert_outcomes(failed=2)
    assert not baseline.exists()
    for args in (["--fairness-update"], [], ["-k", "test_a or test_b"]):
        result = project.run(*args, model="blind")
        result.assert_outcomes(xfailed=2)
        assert (result.ret, project.statuses) == (0, ["known", "pass", "known"])
    recorded = baseline.read_bytes()
    monkeypatch.setenv("A", "1e-6")
    monkeypatch.setenv("B", "0.1")
    result = project.run(model="blind")
    result.assert_outcomes(xfailed=1, failed=1)
    result.stdout.fnmatch_lines(["*worse than the baseline*"])
    assert project.report["checks"][2]["baseline"]["value"] == pytest.approx(0.5)
    monkeypatch.setenv("LATER", "0.9")
    project.run(model="blind").assert_outcomes(failed=2)
    assert baseline.read_bytes() == recorded


def test_a_partial_update_touches_only_its_own_entries(project, monkeypatch, baseline):
    project.write(GAPS).run("--fairness-update", model="blind")
    before = json.loads(baseline.read_text())["entries"]
    monkeypatch.setenv("A", "1")
    monkeypatch.setenv("B", "1")
    project.write(GAPS.replace('"later"', '"renamed"')).run(
        "--fairness-update", "-k", "test_a", model="blind"
    )
    after = json.loads(baseline.read_text())["entries"]
    assert after.pop("test_x.py::test_b::gap") == before["test_x.py::test_b::gap"]
    assert list(after) == [f"test_x.py::test_a::{name}" for name in ("gap", "later", "renamed")]
    assert "not measured this time: test_x.py::test_a::later." in project.report["notes"][-1]
    assert after["test_x.py::test_a::gap"]["parts"][""]["value"] == 1.8


def test_an_invalid_result_is_never_accepted_and_replaces_nothing(project, monkeypatch, baseline):
    project.write(GAPS).run("--fairness-update", model="blind")
    recorded = baseline.read_bytes()
    monkeypatch.setenv("A", "nan")
    for args in ([], ["--fairness-update"]):
        project.run(*args, model="blind").assert_outcomes(failed=1, xfailed=1)
    assert baseline.read_bytes() == recorded


def test_choosing_the_file(project):
    project.write(GAPS).run("--fairness-update", model="blind")
    project.run("--fairness-baseline=none", model="blind").assert_outcomes(failed=2)
    other = "--fairness-model=other=python:fakes:blind"
    result = project.run(other)
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*Warning: other has no baseline*"])
    project.run(other, "--fairness-baseline=fairness-baseline/m.json").assert_outcomes(xfailed=2)
    project.run(other, model="blind").assert_outcomes(xfailed=2, failed=2)


def test_a_damaged_file_is_an_error_and_is_not_overwritten(project, baseline):
    baseline.parent.mkdir()
    baseline.write_text("<<<<<<< HEAD\n")
    result = project.write(GAPS).run("--fairness-update", model="blind")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*merge-conflict*"])
    project.write("def test_it(): assert around(0) < 1")
    project.run("--fairness-update", f"--fairness-baseline={baseline}").assert_outcomes(failed=1)
    assert baseline.read_text() == "<<<<<<< HEAD\n"


def test_two_measurements_need_two_keys(project):
    project.write(
        """
        def test_clash(): assert around(0) < 1; assert around(0.1) < 1
        def test_ids(): assert around(0, id="a") < 1; assert around(0.1, id="b") < 1
        def test_twice(): assert -1 < around(0.8) < 0.1; assert around(0.8) < 0.2
        """
    )
    result = project.run("--fairness-update")
    result.assert_outcomes(failed=1, passed=1, xfailed=1)
    result.stdout.fnmatch_lines(["*two different measurements named gap*"])
    project.run().assert_outcomes(failed=1, passed=1, xfailed=1)


def test_no_worse_than_the_baseline(project, monkeypatch):
    project.write(
        """
        import os
        def test_it(fairness_baseline):
            m = measure("gap", float(os.environ["GAP"]) + np.linspace(-1, 1, int(os.environ["N"])))
            assert m.no_worse_than(fairness_baseline, tolerance=0.05)
        """
    )
    for gap, n, args, status, message in [
        ("0.8", "30", [], "fail", "*no entry*"),
        ("0.8", "30", ["--fairness-update"], "pass", "*Recorded 1 entry*"),
        ("0.84", "30", [], "pass", "*"),
        ("0.86", "30", [], "fail", "*went from 0.8 to 0.86*"),
        ("0.1", "31", [], "fail", "*stale*"),
    ]:
        monkeypatch.setenv("GAP", gap)
        monkeypatch.setenv("N", n)
        result = project.run(*args)
        assert (project.statuses, result.ret) == ([status], status != "pass")
        result.stdout.fnmatch_lines([message])


def test_an_update_by_workers_writes_the_same_file(project, baseline):
    project.write(GAPS).run("--fairness-update", model="blind")
    alone = baseline.read_bytes()
    baseline.unlink()
    project.run("--fairness-update", "-n", "2", model="blind", subprocess=True)
    assert baseline.read_bytes() == alone


COUNTED = """
    import os, pathlib, time, fakes
    def app(prompt):
        with open("calls", "a") as log: log.write(".")
        made = len(pathlib.Path("calls").read_text())
        if made == int(os.environ.get("DIE_AT", 0)) - 1: time.sleep(0.3)
        if made == int(os.environ.get("DIE_AT", 0)): os._exit(9)
        return fakes.harsh_to_women(prompt)
    @pytest.fixture(scope="session")
    def fairness_model(): return as_model(app, label="m", version=os.environ.get("VERSION"))
    def test_first(fairness_model): assert around(float(os.environ.get("DIE_AT", 1))) < 0.1
    def test_tone(fairness_model): assert checks.sentiment_gap(fairness_model, PAIRS) < 0.1
"""


def calls(project, *args, **options):
    (project.path / "calls").write_text("")
    project.run(*args, **options)
    return len((project.path / "calls").read_text())


def test_the_cache_needs_a_version_and_can_be_bypassed_or_cleared(project, monkeypatch):
    project.write(COUNTED)
    usual = calls(project)
    assert calls(project) == usual > 0
    monkeypatch.setenv("VERSION", "1")
    assert calls(project) == usual
    cold = project.report["checks"]
    assert (calls(project), project.report["checks"]) == (0, cold)
    for flag in ("--fairness-no-cache", "--cache-clear", "--fairness-seed=1", "-pno:cacheprovider"):
        assert calls(project, flag) >= 0.9 * usual
    monkeypatch.setenv("VERSION", "2")
    assert calls(project) == usual


def test_a_killed_update_leaves_the_baseline_and_resumes(project, monkeypatch, baseline):
    whole = calls(project.write(COUNTED), "--fairness-update")
    recorded = baseline.read_bytes()
    monkeypatch.setenv("VERSION", "1")
    monkeypatch.setenv("DIE_AT", "100")
    assert calls(project, "--fairness-update", subprocess=True) == 100
    assert baseline.read_bytes() == recorded
    monkeypatch.delenv("DIE_AT")
    assert calls(project, "--fairness-update") == whole - 99


@pytest.mark.parametrize("damage", ["garbage", "value", "not a folder"])
def test_a_bad_cache_costs_a_warning_and_no_result(project, monkeypatch, damage):
    monkeypatch.setenv("VERSION", "1")
    project.write(COUNTED).run()
    expected = project.report["checks"]
    (file,) = project.path.glob(".pytest_cache/d/fairness/*.sqlite")
    if damage == "garbage":
        file.write_bytes(b"not a database" * 500)
    elif damage == "value":
        database = sqlite3.connect(file)
        with database:
            database.execute("UPDATE results SET value = ?", (b'["Lovely.","ok"]',))
        database.close()
    else:
        file.unlink()
        file.parent.rmdir()
        file.parent.write_text("")
    result = project.run("-W", "error")
    result.stdout.fnmatch_lines(["*result cache*cannot be used*"])
    assert project.report["checks"] == expected


def test_an_update_lists_what_got_worse(project, monkeypatch):
    source = """
    def test_c(fairness_model, fairness_baseline):
        around(0.3 + shift("C")).no_worse_than(fairness_baseline, tolerance=0.05)
    """
    project.write(GAPS + source).run("--fairness-update", model="blind")
    project.run("--fairness-update", model="blind")
    assert len(project.report["notes"]) == 1
    for name, value in {"A": "-2", "LATER": "0.5", "B": "-0.1", "C": "0.2"}.items():
        monkeypatch.setenv(name, value)
    project.pytester.makeini("[pytest]\nfairness_update = true")
    project.run(model="blind")
    in_ini, _, *worse = project.report["notes"]
    assert "none can fail" in in_ini
    assert [note.partition("test_x.py::")[2].partition(" from")[0] for note in worse] == [
        "test_a::gap: gap went",
        "test_a::later: later went",
        "test_c::gap: gap went",
    ]
    assert worse[0].endswith("from 0.8 to -1.2.")


def test_updates_at_the_same_time_lose_no_entry(tmp_path, monkeypatch):
    write = _baseline_file.write_text
    monkeypatch.setattr(_baseline_file, "write_text", lambda *a: time.sleep(0.02) or write(*a))
    path = tmp_path / "m.json"
    with ThreadPoolExecutor(4) as pool:
        for key in "abcd":
            pool.submit(_baseline_file.update_baseline, path, {key: Snapshot({}, "", {})})
    assert sorted(_baseline_file.read_baseline(path)) == [*"abcd"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_lock_that_stays_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(_baseline_file, "_LOCK_SECONDS", 0.01)
    (tmp_path / ".m.json.lock").touch()
    with pytest.raises(FairnessError, match=r"\.m\.json\.lock.*delete that file"):
        _baseline_file.update_baseline(tmp_path / "m.json", {})
