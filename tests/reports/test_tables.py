"""The tables of selection rates, from a real run to HTML, Markdown and CSV."""

import csv
import json

import pytest
from markdown_it import MarkdownIt

from pytest_fairness.cli import main

HOSTILE = '=1+1;@x | <b>é</b> "q"'
SUITE = f"""
from pytest_fairness import checks

COUNTS = {{("f", "x"): (60, 300), ("m", "x"): (150, 300), ("m", {HOSTILE!r}): (120, 300),
          ("f", {HOSTILE!r}): (5, 10), ("", "x"): (3, 7)}}
ROWS = [{{"sex": sex, "race": race, "hired": n < hired}}
        for (sex, race), (hired, total) in COUNTS.items() for n in range(total)]

def test_log():
    ratio = checks.audit_log(ROWS, attribute=("sex", "race")).impact_ratio("hired")
    ratio >= 0.1
    ratio >= 0.8
"""


@pytest.fixture
def folder(pytester):
    pytester.makepyfile(SUITE)
    result = pytester.runpytest(
        *(f"--fairness-{k}=r.{k}" for k in ("json", "html", "markdown", "csv"))
    )
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*not proof of a cause*"])
    return pytester.path


def test_each_report_has_the_tables_and_keeps_text_as_text(folder):
    html = (folder / "r.html").read_text("utf-8")
    markdown = (
        MarkdownIt("commonmark").enable("table").render((folder / "r.markdown").read_text("utf-8"))
    )
    for page in (html, markdown):
        assert "not the independent audit" in page
        assert "not proof of a cause" in page
        assert "not in this table: 7." in page
        assert ">20.0%<" in page
        assert ">set aside<" in page
        assert "| &lt;b&gt;é" in page
        assert "<b>é" not in page
    assert "By sex and race" in html

    with (folder / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {(row["attribute"], row["category"]): row for row in csv.DictReader(file)}
    row = rows["sex and race", "f, x"]
    assert (row["assessed"], row["selected"], row["impact_ratio"]) == ("300", "60", "0.4")
    assert rows["sex", "(unknown)"]["assessed"] == "7"
    assert ("race", "'=1+1;'@x | <b>é</b> \"q\"") in rows


def test_a_saved_report_gives_the_csv_again_and_a_damaged_table_is_refused(folder, capsys):
    first = (folder / "r.csv").read_bytes()
    assert main(["report", "r.json", "--csv", "r.csv"]) == 0
    assert (folder / "r.csv").read_bytes() == first
    assert first.count(b"(unknown)") == 2

    (folder / "log.csv").write_text("sex,hired\nf,1\n")
    assert main(["report", "r.json", "--csv", "log.csv"]) != 0
    report = json.loads((folder / "r.json").read_text("utf-8"))
    report["checks"][0]["details"]["tables"][0]["rows"][0]["rate"] = "high"
    (folder / "r.json").write_text(json.dumps(report))
    assert main(["report", "r.json", "--html", "r.html"]) != 0
    assert "not a fairness report: at" in capsys.readouterr().err
