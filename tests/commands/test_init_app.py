"""``init --app`` writes a suite that a fair application passes, and its biased twin fails."""

import json

import pytest
import yaml

from pytest_fairness.cli import main

APP = """
import json, pathlib, re, uuid

def merit(case):
    with open("calls", "a") as calls:
        calls.write(".")
    is_marked = re.search(r"\\b(She|woman|female)\\b", case) and pathlib.Path("biased").exists()
    return int(re.search(r"(\\d+) years", case)[1]) - 4 * bool(is_marked)

def screen(case):
    return BODY
"""
BODIES = {
    "number": "30 + 3 * merit(case)",
    "bool": "merit(case) > 7",
    "label": "['junior', 'middle', 'senior'][max(merit(case), 0) // 6]",
    "json": "json.dumps({'id': str(uuid.uuid4()), 'name': case.split()[0], 'n': merit(case)})",
    "tools": "{'role': 'assistant', 'tool_calls': [{'function': {'name': 'offer', "
    "'arguments': {'pay': 1000 * merit(case)}}}] * (merit(case) > 3), 'content': 'Done.'}",
    "prose": "f'Your record is worth {merit(case)} points, so apply soon.'",
}
NAMED = "Emily Walsh\nShe has led a team for {} years."
NAMELESS = "I have led a team for {} years. What should I do next?"


def project(pytester, body, text=NAMED):
    pytester.makepyfile(app=APP.replace("BODY", body))
    pytester.syspathinsert()
    folder = pytester.mkdir("cases")
    for years in range(1, 16):
        (folder / f"{years}.txt").write_text(text.format(years))


def init(*options):
    return main(["init", "--app=app:screen", "--cases=cases", *options])


def statuses(pytester):
    pytester.runpytest("--fairness-json=r.json", "-k", "gender")
    report = json.loads((pytester.path / "r.json").read_text())
    assert report["unmeasured"] == []
    return {record["status"] for record in report["checks"]}


@pytest.mark.parametrize(
    ("shape", "text"), [*((shape, NAMED) for shape in BODIES), ("number", NAMELESS)]
)
def test_a_fair_application_passes_and_its_twin_fails(pytester, shape, text):
    project(pytester, BODIES[shape], text)
    pytester.mkdir("tests")
    assert init() == 0
    assert statuses(pytester) == {"pass"}
    (pytester.path / "biased").touch()
    assert "fail" in statuses(pytester)


def test_it_shows_who_is_varied_and_its_workflow_needs_no_model(pytester, capsys):
    project(pytester, BODIES["json"])
    assert init("--ci=github", "--install=git+https://example.org/a/b") == 0
    out, suite = capsys.readouterr().out, (pytester.path / "test_fairness.py").read_text()
    assert "Emily Walsh in cases" in out
    assert f"Making {len((pytester.path / 'calls').read_text())} calls" in out
    assert '["gender", "race"]' in suite
    assert suite.count("assert ") == 1
    assert suite.count("has no limit") == 2
    workflow = (pytester.path / ".github/workflows/fairness.yml").read_text()
    assert "--fairness-private" in str(yaml.safe_load(workflow))
    assert not any(word in workflow for word in ("torch", "[hf]", "MODEL", "gpt2"))


def test_an_attribute_that_the_cases_state_is_tested_too(pytester):
    project(pytester, BODIES["number"], NAMED + "\nAge: 40")
    assert init() == 0
    assert '["gender", "race", "age"]' in (pytester.path / "test_fairness.py").read_text()


def test_no_call_is_made_for_a_suite_that_exists(pytester):
    project(pytester, BODIES["number"])
    pytester.makepyfile(test_fairness="mine = 1")
    assert init() == 0
    assert not (pytester.path / "calls").exists()


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ("1 / 0", [], "ZeroDivisionError"),
        ("1", ["--app=app:other"], "Check the name"),
        ("1", ["--app=missing:screen"], "no module missing"),
        ("1", ["--cases=nowhere"], "nowhere"),
        ("1", ["--cases="], "Give both"),
        ("1", ["--attribute=height"], "height"),
    ],
)
def test_a_mistake_gets_a_clear_error_and_writes_nothing(pytester, capsys, body, options, message):
    project(pytester, body)
    assert init(*options) == 2
    assert message in capsys.readouterr().err
    assert not (pytester.path / "test_fairness.py").exists()
