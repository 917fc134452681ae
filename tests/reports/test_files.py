import json
import subprocess
import sys
from importlib.resources import files
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator
from support.reports import HOSTILE, decisions, every_status, hostile, record, report

from pytest_fairness import FairnessError
from pytest_fairness.reports import _record, junit_properties
from pytest_fairness.reports._files import read_report, write_report

SCHEMA = json.loads(files("pytest_fairness.reports").joinpath("report.schema.json").read_text())


def test_json_comes_back_as_it_was_from_a_new_folder(tmp_path):
    path = tmp_path / "new" / "folder" / "report.json"
    write_report(every_status(), path, "json")
    assert read_report(path) == every_status()
    assert list(path.parent.iterdir()) == [path]


def test_json_holds_no_nan_and_no_lone_surrogate(tmp_path):
    odd = record(value=float("nan"), details={"\ud83d": [float("inf")]}, reason="\ud83d")
    write_report(report(odd), tmp_path / "r.json", "json")
    found = json.loads((tmp_path / "r.json").read_bytes(), parse_constant=pytest.fail)["checks"][0]
    assert found["value"] is None
    assert found["details"] == {"\\ud83d": [None]}
    assert found["reason"] == "\\ud83d"


def test_markdown_is_added_to_the_job_summary_and_replaces_an_earlier_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    (tmp_path / "summary").write_text("earlier step")
    for name in ("summary", "other.md", "other.md"):
        write_report(every_status(), name, "markdown")
    assert (tmp_path / "summary").read_text("utf-8").startswith("earlier step\n## ")
    assert (tmp_path / "other.md").read_text("utf-8").count("Fairness: ") == 1


@pytest.mark.parametrize("kind", ["json", "html", "markdown"])
def test_a_report_replaces_only_a_report_or_an_empty_file(tmp_path, kind):
    path = tmp_path / "out"
    path.touch()
    for earlier in ("json", "html", "markdown"):
        write_report(every_status(), path, earlier)
        write_report(report(), path, kind)
    write_report(report(), path, "markdown")
    with_own_notes = path.read_bytes() + b"Reviewed on Monday."
    baseline = b'{"format": 1, "entries": {}}'
    for content in (
        b"def test(): pass",
        b"# Notes",
        b"<html>",
        b"\xff\0",
        baseline,
        with_own_notes,
    ):
        path.write_bytes(content)
        with pytest.raises(FairnessError, match="not a fairness report"):
            write_report(report(), path, kind)
        assert path.read_bytes() == content


def test_a_path_that_cannot_be_written_gets_a_clear_error(tmp_path):
    with pytest.raises(FairnessError, match="Cannot write the json report to"):
        write_report(every_status(), tmp_path, "json")


def test_only_html_imports_jinja(tmp_path):
    code = (
        "import sys; from pytest_fairness.reports._files import write_report\n"
        "for kind in 'json', 'markdown', 'html':\n"
        f"    write_report({report()!r}, 'out', kind); print('jinja2' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split() == ["False", "False", "True"]


def test_the_schema_names_the_same_fields_as_the_records():
    Draft202012Validator.check_schema(SCHEMA)
    assert set(SCHEMA["required"]) == _record.Report.__required_keys__
    shapes = {
        "check": _record.Record,
        "part": _record.PartRecord,
        "case": _record.CaseRecord,
        "grid": _record.GridRecord,
        "estimate": _record.Estimate,
    }
    for name, shape in shapes.items():
        assert set(SCHEMA["$defs"][name]["properties"]) == set(shape.__annotations__)


def test_junit_properties_are_flat_and_keep_every_digit():
    found = dict(junit_properties([{**decisions(), "id": "loans", "value": -0.123456789}]))
    assert found["fairness.discrimination_score.loans.status"] == "fail"
    assert found["fairness.discrimination_score.loans.value"] == "-0.123456789"
    assert found["fairness.discrimination_score.loans.part"] == "gender=female"


def test_junit_keeps_two_limits_on_one_metric_apart_and_keeps_a_zero():
    found = dict(junit_properties([record(limit=0.0, value=None), record(limit=0.1)]))
    assert found["fairness.sentiment_gap.limit"] == "0.0"
    assert found["fairness.sentiment_gap#2.limit"] == "0.1"
    assert "fairness.sentiment_gap.value" not in found


@pytest.mark.parametrize("text", HOSTILE)
def test_junit_properties_survive_xml(text):
    for name, value in junit_properties(hostile(text)["checks"]):
        xml = ElementTree.tostring(ElementTree.Element("property", name=name, value=value))
        assert ElementTree.fromstring(xml).attrib == {"name": name, "value": value}
