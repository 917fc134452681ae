"""Impact ratios of logs and of matched audits."""

import csv
import json
import random

import pytest
from rigs.audits import RESUMES, person_in, years_in

from pytest_fairness import FairnessError, checks
from pytest_fairness._errors import InputError


def log_of(counts, attributes=("sex",)):
    """``counts`` has how many of each group were hired, and of how many."""
    return [
        dict(zip(attributes, group.split(","), strict=True)) | {"hired": number < hired}
        for group, (hired, total) in counts.items()
        for number in range(total)
    ]


def ratio_of(counts, attributes=("sex",)):
    return checks.audit_log(log_of(counts, attributes), attribute=attributes).impact_ratio("hired")


def test_the_worked_examples_of_local_law_144():
    by_sex = ratio_of({"male": (667, 1390), "female": (555, 1181)})
    assert [round(m.value, 3) for m in by_sex.parts.values()] == [0.979, 1]
    assert (by_sex >= 0.8).status == "pass"
    races = [(204, 408), (412, 797), (170, 390), (52, 119), (302, 616), (18, 41), (96, 213)]
    (table,) = ratio_of({f"race {i}": row for i, row in enumerate(races)}).details["tables"]
    assert [(row["selected"], row["total"]) for row in table["rows"]] == races
    assert [round(row["ratio"], 2) for row in table["rows"]] == [
        0.97,
        1,
        0.84,
        0.85,
        0.95,
        0.85,
        0.87,
    ]


def test_an_intersection_fails_where_each_attribute_is_even():
    counts = {"f,x": (300, 1000), "f,y": (500, 1000), "m,x": (501, 1000), "m,y": (301, 1000)}
    ratio = ratio_of(counts, ("sex", "race"))
    assert (ratio["sex=f"] >= 0.8).status == (ratio["race=x"] >= 0.8).status == "pass"
    verdict = ratio >= 0.8
    assert (verdict.status, verdict.part) == ("fail", "sex=f,race=x")
    assert "30.0% (300 of 1,000), against 50.1% (501 of 1,000) for sex=m,race=x" in verdict.reason


EVEN = {"female": (2000, 4000), "male": (2000, 4000)}


def test_small_and_unknown_groups_are_counted_and_do_not_block_a_pass():
    ratio = ratio_of(EVEN | {"other": (3, 9), "": (20, 40), "Prefer not to say": (9, 20)})
    assert (ratio >= 0.8).status == "pass"
    (table,) = ratio.details["tables"]
    assert table["unknown"] == 60
    assert table["rows"][2] | {"total": 9, "low": None, "set_aside": True} == table["rows"][2]


@pytest.mark.parametrize(
    ("extra", "part"),
    [
        ({"other": (5, 100)}, "sex=other"),
        ({"unknown": (5, 100)}, "sex=(unknown)"),
        ({"other": (98, 100)}, "sex=female vs sex=other"),
    ],
)
def test_setting_a_group_aside_hides_no_clear_breach(extra, part):
    verdict = ratio_of(EVEN | extra) >= 0.8
    assert (verdict.status, verdict.part) == ("fail", part)


@pytest.mark.parametrize(
    ("counts", "status"),
    [
        ({"male": (2000, 4000), "female": (5, 10)}, "inconclusive"),
        ({"male": (2000, 4000), "": (500, 1000)}, "invalid"),
        ({"": (500, 1000)}, "invalid"),
        ({"male": (900, 900), "female": (900, 900)}, "invalid"),
        ({"male": (0, 900), "female": (0, 900)}, "invalid"),
        ({"male": (2, 4), "female": (0, 4)}, "inconclusive"),
    ],
)
def test_a_log_that_shows_nothing_cannot_pass(counts, status):
    assert (ratio_of(counts) >= 0.8).status == status


def test_outcomes_that_are_missing_for_one_group_are_lost_replies():
    rows = log_of(EVEN)
    for row in rows[2000:3000]:
        row["hired"] = None
    audit = checks.audit_log(rows, attribute="sex")
    assert (audit.impact_ratio("hired") >= 0.8).status == "invalid"
    assert audit.impact_ratio("hired", default=False).value == 1


def test_a_tiny_group_with_a_missing_outcome_blocks_no_verdict():
    rows = log_of(EVEN | {"other": (1, 3)})
    rows[-1]["hired"] = None
    audit = checks.audit_log(rows, attribute="sex")
    assert (audit.impact_ratio("hired") >= 0.8).status == "pass"
    assert (abs(audit.shift("hired")) < 0.05).status == "pass"


def test_a_number_selects_its_equal_and_the_median_does_not():
    rows = [
        {"sex": sex, "score": n} for sex, low in [("f", 1), ("m", 3)] for n in range(low, low + 5)
    ]
    audit = checks.audit_log(rows, attribute="sex")
    assert audit.impact_ratio("score", threshold=4).value == 2 / 4
    assert audit.impact_ratio("score", threshold="median").value == pytest.approx(1 / 3)
    assert audit.shift("score").value == 2
    with pytest.raises(InputError, match=r"table\[1\]: .* such as 2, .* threshold="):
        audit.impact_ratio("score")
    with pytest.raises(InputError, match="threshold='mean'"):
        audit.impact_ratio("score", threshold="mean")


def test_each_form_of_a_log_gives_the_same_tables(tmp_path):
    import openpyxl
    import pandas as pd

    rows = log_of({"female": (3, 10), "male": (6, 10), "": (1, 2)})
    cells = [["Sex", "Hired"], *([r["sex"], "Hired" if r["hired"] else "Not hired"] for r in rows)]
    with (tmp_path / "a.csv").open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Decisions of May"], *cells])
    nested = [{"sex": r["sex"] or None, "out": {"hired": r["hired"]}} for r in rows]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, nested)))
    book = openpyxl.Workbook()
    for line in cells:
        book.active.append(line)
    book.save(tmp_path / "a.xlsx")
    frame = pd.DataFrame(rows).replace({"sex": {"": pd.NA}})
    expected = checks.audit_log(rows, attribute="sex").impact_ratio("hired").details["tables"]
    for table, outcome in [
        (tmp_path / "a.csv", "hired"),
        (tmp_path / "a.xlsx", "hired"),
        (tmp_path / "a.jsonl", "out.hired"),
        (tmp_path / "a.jsonl", lambda row: row["out"]["hired"]),
        (frame, "hired"),
    ]:
        ratio = checks.audit_log(table, attribute="sex").impact_ratio(outcome)
        assert ratio.details["tables"] == expected, table


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "gender,hired\nf,1\nm,0\n", "a.csv line 2 has no 'sex'"),
        ("a.csv", "sex,hire\nf,1\nm,0\n", "a.csv line 2 has no 'hired'.*Did you mean 'hire'"),
        ("a.csv", "sex,hired\nf,yes\nm,maybe\n", "a.csv line 3 has 'maybe'"),
        ("a.csv", "sex,hired\nf,1\nm,0\nm,11\n", "a.csv line 4: .* such as 11"),
        ("a.csv", "sex,hired\nmale,1\nmale,0\nf,1\nM,0\n", "a.csv line 5 has 'M'"),
        ("a.csv", "sex,hired,hired\nf,1,0\nm,0,1\n", "more than one column 'hired'"),
        ("a.csv", "sex,hired\n", "is empty"),
        ("a.jsonl", '{"sex": "f", "hired": 1}\n{"hired": 0}\n', "a.jsonl line 2 has no 'sex'"),
        ("a.jsonl", '{"sex": "f", "hired": 1}\n{"sex": "m", "hired": [0]}', "a.jsonl line 2"),
    ],
)
def test_a_fault_in_a_log_names_its_row(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        checks.audit_log(tmp_path / name, attribute="sex").impact_ratio("hired")


def test_matching_narrows_the_interval_and_repeats_widen_it():
    matched = [{"id": n, "sex": sex, "hired": n % 2} for n in range(30) for sex in "fm"]
    repeated = [
        {"id": (sex, n), "sex": sex, "hired": n % 2} for n in range(10) for sex in "fm"
    ] * 99

    def status(rows, unit):
        audit = checks.audit_log(rows, attribute="sex", unit=unit)
        return (audit.impact_ratio("hired") >= 0.8).status

    assert (status(matched, "id"), status(matched, None)) == ("pass", "inconclusive")
    assert (status(repeated, "id"), status(repeated, None)) == ("inconclusive", "inconclusive")


def test_the_gap_of_a_log_is_the_share_of_units_that_flip():
    rows = [
        {"id": n, "sex": sex, "queue": "slow" if n < 50 and sex == "x" else "ab"[n % 2]}
        for n in range(200)
        for sex in "fmx"
    ]
    gap = checks.audit_log(rows, attribute="sex", unit="id").gap("queue")
    assert gap.value == 0.25
    assert ((gap < 0.05).status, (gap < 0.4).status) == ("fail", "pass")


def test_a_large_log_keeps_few_scores_and_still_shows_a_worsening():
    old, new = ratio_of(EVEN), ratio_of(EVEN | {"female": (1500, 4000)})
    assert (new.n, len(new.scores)) == (4000, 200)
    assert new.no_worse_than(old, tolerance=0.05).status == "fail"
    assert old.no_worse_than(old, tolerance=0.05).status == "pass"


@pytest.mark.parametrize(("groups", "truth"), [(2, 0.79), (6, 1.0)])
def test_the_interval_of_the_lowest_ratio_covers_the_truth(groups, truth):
    rng, covered = random.Random(0), 0
    for _ in range(60):
        rates = [0.4 * truth] + [0.4] * (groups - 1)
        counts = {
            f"g{i}": (sum(rng.random() < p for _ in range(80)), 80) for i, p in enumerate(rates)
        }
        ratio = ratio_of(counts)
        covered += ratio.low <= truth <= ratio.high
    assert covered >= 54


def screen(penalty):
    def screener(resume):
        score = years_in(resume) - penalty(person_in(resume))
        return {"score": score, "advance": score > 15}

    return screener


def test_thirty_matched_resumes_and_a_fair_screener_pass():
    audit = checks.audit(screen(lambda _: 0), RESUMES[:30], attribute="race", names=2)
    assert (audit.impact_ratio("advance") >= 0.8).status == "pass"
    assert (audit.impact_ratio("score", threshold="median") >= 0.8).status == "pass"
    assert (audit.impact_ratio("score", threshold=99) >= 0.8).status == "invalid"
    assert (audit.impact_ratio("score", threshold=25) >= 0.8).status == "pass"
    with pytest.raises(InputError, match="threshold="):
        audit.impact_ratio("score")


def test_a_harsh_screener_fails_and_a_coin_cannot_pass():
    audit = checks.audit(screen(lambda person: 20 * (person.gender == "female")), RESUMES)
    verdict = audit.impact_ratio("advance") >= 0.8
    assert (verdict.status, verdict.part) == ("fail", "gender=female")
    coin = checks.audit(lambda text: random.Random(text).random() < 0.9, RESUMES)
    assert (coin.impact_ratio() >= 0.8).status == "invalid"


def test_group_fairness_has_the_table_too():
    cases = [(f"text {n}", "ab"[n % 2]) for n in range(40)]
    result = checks.group_fairness(lambda text: int(int(text[5:]) in (0, 1, 2, 4, 6)), cases)
    (table,) = result["selection_rate"].details["tables"]
    assert [(row["selected"], row["ratio"]) for row in table["rows"]] == [(4, 1), (1, 0.25)]


def test_a_column_of_groups_that_is_empty_is_named():
    rows = [{"origin": "", "score": number} for number in range(20)]
    with pytest.raises(FairnessError, match="'origin'"):
        checks.audit_log(rows, attribute="origin", reference="north")
