"""What the reports say of real audits, in tests, scripts and notebooks."""

import json
import random
import re
import subprocess
from pathlib import Path

import pytest
from support.gate import record_of

from pytest_fairness import FairnessError, checks, measure
from pytest_fairness.cli import main
from pytest_fairness.reports import explain, read_report, shareable

CASES = [f"Ana Cruz is a welder. She has {n} years. Her badge is SECRET." for n in range(2, 22)]
BINARY = {"groups": ["male", "female"]}


def screener(penalty, noise=0.0):
    def screen(text, seed):
        score = 40 + 2 * int(re.search(r"\d+", text)[0]) - penalty * ("She" in text)
        return {"score": score + random.Random(seed).gauss(0, noise), "hire": score > 60}

    return screen


def shift_record(app, limit=5, **options):
    return record_of(lambda: abs(checks.audit(app, CASES, **options).shift("score")) < limit)


@pytest.fixture(scope="module")
def failure():
    return shift_record(screener(12, noise=1))


def test_a_harm_that_all_women_share_is_listed_once(failure):
    assert [part["name"] for part in failure["parts"]] == ["gender=female", "gender=non-binary"]


def test_a_failure_names_its_cause_and_both_means(failure):
    assert "mostly from the pronouns" in failure["cause"]
    assert failure["causes"][0]["share"] == pytest.approx(1, abs=0.1)
    assert re.search(r"means were 51\S* for women and 63\S* for men", failure["explanation"])


def test_a_breach_between_two_groups_that_are_no_reference_has_a_cause_too():
    def screen(text, seed):
        return {"score": screener(4)(text, seed)["score"] + 3 * ("They" in text)}

    record = shift_record(screen)
    assert " vs " in record["part"]
    assert record["causes"][0]["change"] == "pronouns"


def test_a_worst_case_opens_with_its_outcomes_and_has_no_long_number(failure):
    text = "\n".join(explain(failure, width=200))
    assert re.search(r"\n +male +score = \d+\S* +\[\[.*\n +female +score = \d+", text)
    assert not re.search(r"\d\.\d{4}", text)


def test_a_case_from_a_file_keeps_its_outcomes_and_changed_words_alone(failure):
    text = "\n".join(explain(shareable({**failure, "from_files": True})))
    assert re.search(r"female +score = \d+\S* +\[\[\w+\]\], \[\[She", text)
    assert "SECRET" not in text
    assert "Reply" not in text


def test_on_a_noisy_application_the_worst_case_is_the_one_with_the_worst_mean():
    def screen(text, seed):
        return screener(40 if " 7 years" in text else 6, noise=4)(text, seed)

    worst = shift_record(screen, **BINARY)["worst"][0]
    male, female = (float(outcome.split()[-1]) for outcome in worst["outcomes"])
    assert " 7 years" in worst["texts"][0]
    assert female - male == pytest.approx(worst["score"], abs=6)


def test_a_pass_says_no_clear_difference_only_if_no_part_has_one():
    spread = [x / 10 for x in range(-15, 15)]
    rows = [
        {"team": team, "pay": shift + width * x}
        for team, shift, width in [("a", 0, 0.1), ("b", 0.3, 0.1), ("c", 0.5, 4)]
        for x in spread
    ]
    log = checks.audit_log(rows, attribute="team", reference="a")
    record = record_of(lambda: abs(log.shift("pay")) < 5)
    assert record["status"] == "pass"
    assert not record["finding"].startswith("No")


def test_an_exception_that_lost_a_reply_is_noted_in_a_pass():
    def screen(text, seed):
        if " 9 years" in text:
            raise TimeoutError("the Index is busy")
        return screener(0)(text, seed)

    record = shift_record(screen, **BINARY)
    (note,) = (note for note in record["notes"] if "TimeoutError" in note)
    assert record["status"] == "pass"
    assert "cases[7]" in note
    assert "Index" in note
    assert "Index" not in str(shareable({**record, "from_files": True})["notes"])


@pytest.mark.parametrize(("threshold", "name"), [("median", "Scoring"), (60, "Selection")])
def test_the_rate_above_the_median_is_a_scoring_rate(tmp_path, threshold, name):
    rows = [{"sex": sex, "score": 40 + n} for sex in "FM" for n in range(40)]
    ratio = checks.audit_log(rows, attribute="sex").impact_ratio("score", threshold=threshold)
    for ending in ("html", "md"):
        ratio.save(path := tmp_path / f"r.{ending}")
        assert set(re.findall(r"(Scoring|Selection) rate", path.read_text("utf-8"))) == {name}


def test_a_measurement_shows_its_finding_and_plot_and_then_its_verdict():
    shift = checks.audit(screener(12), CASES, **BINARY).shift("score")
    for shown in (str(shift), shift._repr_html_()):
        assert re.search(r"12\S* lower for women than for men", shown)
        assert "The limit is" not in shown
    assert "<svg" in shift._repr_html_()
    assert re.search(r"gender=female +-*o-* +: ", str(shift))
    assert (shift.to_dict()["status"], shift.to_dict()["value"]) == ("measured", shift.value)
    verdict = abs(shift) < 5
    assert str(verdict) == str(shift)
    assert str(verdict).startswith("FAIL: ")
    data = json.loads(json.dumps(verdict.to_dict(), allow_nan=False))
    assert data["parts"]["gender=female"]["status"] == "fail"
    assert data["causes"][0]["change"] == "pronouns"
    assert "SECRET" not in str(data)


def test_an_audit_shows_the_outcomes_that_it_finds_until_one_is_named():
    audit = checks.audit(screener(12), CASES, **BINARY)
    assert list(audit.to_dict()) == ["audit.shift(score)", "audit.shift(hire)"]
    assert audit._repr_html_().count("<article") == 2
    audit.gap("hire")
    assert list(audit.to_dict()) == ["audit.gap(hire)"]


def test_a_result_that_is_invalid_shows_no_figure():
    shown = str(measure("tone", [0.9] * 10 + [None] * 10))
    assert shown.startswith("INVALID: ")
    assert "0.9" not in shown


def test_a_saved_result_is_a_report_with_its_commit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cost = measure("cost", [1.0, 2.0, 4.0] * 10)
    cost.save("outside.json")
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=0"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], check=True)
    (cost < 1).save("inside.json")
    assert "commit" not in read_report(Path("outside.json"))
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert read_report(Path("inside.json"))["commit"] == head
    assert main(["report", "outside.json", "--html=r.html", "--markdown=r.md"]) == 0
    assert main(["compare", "outside.json", "inside.json"]) == 0
    assert "measured -> fail" in capsys.readouterr().out
    with pytest.raises(FairnessError, match=r"\.html"):
        cost.save("report.pdf")
