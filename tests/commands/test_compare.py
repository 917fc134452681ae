import json
import re

import pytest
from support.reports import HOSTILE, decisions, every_status, hostile, part, record, report

from pytest_fairness.cli import main


@pytest.fixture
def compare(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")

    def run(before, after):
        paths = [tmp_path / "a.json", tmp_path / "b.json"]
        for path, sample in zip(paths, (before, after), strict=True):
            path.write_text(json.dumps(sample))
        assert main(["compare", *map(str, paths)]) == 0
        return [" ".join(line.split(None)) for line in capsys.readouterr().out.split("\n")[:-1]]

    return run


def test_equal_reports_have_no_moves(compare):
    assert compare(every_status(), every_status())[2:] == ["", "5 unchanged"]


def test_it_names_the_part_that_moved_between_models_with_different_labels(compare):
    before = decisions("base")
    before["parts"][0] = part("gender=female", 0.1)
    before["status"] = "inconclusive"
    lines = compare(
        report(before, record(model="base")), report(decisions("new"), record(model="new"))
    )
    assert lines[3:7] == [
        "test_decisions: discrimination_score |x| < 0.25",
        "inconclusive -> fail",
        "gender=female 0.100 -> -0.800 (-0.900) pass -> fail, away from ideal, changed sides",
        "",
    ]
    assert "1 moved, 1 unchanged" in lines


def test_several_models_are_matched_by_label_and_not_by_order(compare):
    before = report(record(model="a", value=0.01), record(model="b", value=0.04))
    after = report(record(model="b", value=0.03), record(model="a", value=0.01))
    lines = compare(before, after)
    assert lines[3:5] == [
        "test_tone on b: sentiment_gap < 0.1",
        "all cases 0.040 -> 0.030 (-0.010) toward ideal",
    ]
    assert "1 moved, 1 unchanged" in lines


def test_checks_and_parts_that_came_or_went_are_listed(compare):
    fewer = decisions()
    del fewer["parts"][2]
    lines = compare(report(decisions(), record("test_old")), report(fewer, record("test_new")))
    assert "race=Black only in A: pass, 0.050" in lines
    assert "1 moved, 1 only in A, 1 only in B" in lines


def test_two_limits_on_one_measurement_pair_with_their_own(compare):
    upper, lower = record(), record(requirement="> 0", status="inconclusive")
    assert compare(report(upper, lower), report(lower, upper))[-1] == "2 unchanged"


def test_a_pass_that_came_from_a_looser_limit_or_other_settings_says_so(compare):
    before = record(status="fail", requirement="< 0.01", settings={"temperature": 1}, n=20)
    lines = compare(report(before), report(record(settings={"temperature": 0})))
    assert lines[4:8] == [
        "all cases 0.020 -> 0.020 (0.000) fail -> pass",
        "n went from 20 to 120",
        "the limit was < 0.01",
        "settings differ: temperature",
    ]


def test_a_check_that_became_invalid_is_a_move(compare):
    lines = compare(report(record()), report(record(status="invalid", value=None)))
    assert "all cases 0.020 -> n/a pass -> invalid" in lines


def test_hostile_text_cannot_steer_the_terminal(compare):
    assert all(line.isprintable() for line in compare(report(), hostile("".join(HOSTILE))))


def test_any_number_of_reports_gives_a_trend_in_the_order_of_their_dates(tmp_path, capsys):
    paths = []
    for day, value in [(3, 0.3), (1, 0.02), (2, None), (4, 0.05)]:
        status = "invalid" if value is None else "fail" if value > 0.1 else "pass"
        found = record(status=status, value=value, low=value, high=value, amount=f"about {value}")
        sample = report(found, created=f"2026-01-0{day}T09:00:00+00:00", commit=f"{day}" * 40)
        paths.append(tmp_path / f"{day}.json")
        paths[-1].write_text(json.dumps(sample))
    assert main(["compare", *map(str, paths), f"--html={tmp_path}/trend.html"]) == 0
    out, page = capsys.readouterr().out, (tmp_path / "trend.html").read_text("utf-8")
    rows = re.findall(r"(?m)^  \d  (\w+)(.*)", out)
    assert [status for status, _ in rows] == ["pass", "invalid", "fail", "pass"]
    assert [plot.index("o") > plot.index("|") for _, plot in rows if plot] == [False, True, False]
    assert "commit 3333333" in out
    first, third, fourth = map(float, re.findall(r'<circle cx="\S+ cy="([\d.]+)%', page))
    assert third < fourth < first


def test_a_trend_keeps_hostile_text_as_text_and_replaces_no_report(tmp_path, capsys):
    path = tmp_path / "a.json"
    path.write_text(json.dumps(hostile("".join(HOSTILE))))
    assert main(["compare", str(path), f"--html={tmp_path}/trend.html"]) == 0
    assert all(line.isprintable() for line in capsys.readouterr().out.split("\n"))
    assert not re.search("<(script|img)", (tmp_path / "trend.html").read_text("utf-8"))
    assert main(["compare", str(path), f"--html={path}"]) == 2
