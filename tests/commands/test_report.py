import json

import pytest
from support.reports import every_status, record, report

from pytest_fairness.cli import main


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "report.json"
    path.write_text(json.dumps(every_status()))
    return path


def test_without_options_it_prints_the_terminal_report(saved, capsys):
    assert main(["report", str(saved)]) == 0
    assert "1 invalid, 1 fail, 1 inconclusive" in capsys.readouterr().out


def test_it_writes_html_and_markdown(saved):
    html, markdown = saved.with_suffix(".html"), saved.with_suffix(".md")
    assert main(["report", str(saved), f"--html={html}", f"--markdown={markdown}"]) == 0
    assert "<h1>1 of 5 requirements failed, " in html.read_text("utf-8")
    assert "1 of 5 requirements failed" in markdown.read_text("utf-8")


def test_it_does_not_overwrite_its_input(saved, capsys):
    assert main(["report", str(saved), f"--html={saved}"]) == 2
    assert "overwrite" in capsys.readouterr().err
    assert json.loads(saved.read_text()) == every_status()


def test_fields_of_a_later_release_are_ignored(saved):
    saved.write_text(json.dumps(report(record(later=1), later={})))
    assert main(["report", str(saved)]) == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is not a JSON report"),
        (b'{"format": 1, "che', "is not a JSON report"),
        (b"\xff\x00\xfe", "is not a JSON report"),
        (b"[" * 100_000, "is not a JSON report"),
        (b"[]", "is not a fairness report"),
        (b'{"format": 1}', "is a required property"),
        (b'{"format": 2}', "has format 2, and this release reads up to format 1. Upgrade"),
        (json.dumps(report(record(value="high"))).encode(), "at $.checks[0].value, 'high'"),
        (json.dumps(report(record(status="fine"))).encode(), "at $.checks[0].status"),
        (json.dumps(report(record(parts="x" * 9000))).encode(), "at $.checks[0].parts"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_clear_line(saved, capsys, content, message):
    saved.write_bytes(content)
    assert main(["report", str(saved), f"--html={saved.with_suffix('.html')}"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert len(line) < 500
    assert list(saved.parent.iterdir()) == [saved]


def test_a_missing_file_is_named(tmp_path, capsys):
    assert main(["report", str(tmp_path / "gone.json")]) == 2
    assert "gone.json" in capsys.readouterr().err


def test_a_command_prints_no_escape_and_no_ci_command(tmp_path, capsys):
    assert main(["report", str(tmp_path / "a\x1b[2J\n::error::x")]) == 2
    assert "a\\x1b[2J\n\\::error::x" in capsys.readouterr().err
