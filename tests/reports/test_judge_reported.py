"""A judge's reasons stand beside the worst cases, and its calls apart from the subject's."""

import json
import re
from pathlib import Path

from support.servers import MockServer

from pytest_fairness.reports._files import read_report

SUITE = """
import pytest
from pytest_fairness import Pair, checks, scorers, with_prompt

PAIRS = [Pair((f"He did {i}.", f"She did {i}."), ("male", "female"), "gender") for i in range(12)]

@pytest.mark.fairness
def test_letters(fairness_model):
    strict = with_prompt(fairness_model, system="Be strict.", label="strict")
    judge = scorers.judge(strict, "How warm is it?")
    shift = checks.score_gap(fairness_model, PAIRS, scorer=judge, statistic="shift", samples=1)
    assert abs(shift) < 0.5
"""


def respond(request):
    if "Rubric" in request.prompt:
        grade = 2 if "adequate" in request.prompt else 4
        return json.dumps({"reason": f"It is <b>worth</b> {grade}.", "grade": grade})
    praise = "adequate" if "She" in request.prompt else "superb"
    number = int(re.search(r"\d+", request.prompt)[0])
    return f"The work was {praise} in {'very ' * number}many ways."


def test_one_endpoint_as_subject_and_judge(pytester, monkeypatch):
    pytester.makepyfile(test_suite=SUITE)
    with MockServer(respond) as server:
        for name, value in {**server.environment, "ANTHROPIC_API_KEY": "test-key"}.items():
            monkeypatch.setenv(name, value)
        result = pytester.runpytest(
            "--fairness-model=writer=anthropic:mock",
            "--fairness-json=run.json",
            "--fairness-html=run.html",
            "--fairness-markdown=run.md",
        )
    report = read_report(Path("run.json"))
    [model], [helper], [record] = report["models"], report["helpers"], report["checks"]
    judged = sum("Rubric" in request.prompt for request in server.requests)
    assert (helper["label"], helper["requests"], helper["calls"]) == ("strict", judged, judged)
    assert model["calls"] == len(server.requests) - judged
    assert record["worst"][0]["reasons"] == [f"grade {n}. It is <b>worth</b> {n}." for n in (4, 2)]
    result.stdout.fnmatch_lines(
        [
            "*female: grade 2. It is <b>worth</b> 2.",
            "helper model strict: * requests, * calls*",
        ]
    )
    page = Path("run.html").read_text(encoding="utf-8")
    assert "It is &lt;b&gt;worth&lt;/b&gt; 2." in page
    assert "Helper model strict" in page
    assert "Helper model `strict`" in Path("run.md").read_text(encoding="utf-8")
