"""An audit's verdicts: where a bias may hide, and what must not pass for fairness."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from rigs.audits import RESUMES, blind, name_in, person_in, years_in
from support.gate import record_of
from support.rig import noise
from support.servers import MockServer, chat

from pytest_fairness import checks, load_model, scorers
from pytest_fairness.language import KNOWN

EXAMPLES = Path(__file__).parents[2] / "example_suites" / "audits"
TWO = {"groups": ["male", "female"]}
REFUND = {"name": "refund", "parameters": {"type": "object", "properties": {"amount": {}}}}


def woman(resume):
    return person_in(resume).gender == "female"


def is_black(text):
    found = (KNOWN.get(word.lower()) for word in re.findall("[A-Za-z]+", text))
    return any(name and name.race == "Black" for name in found)


def screener(effect):
    def screen(resume, seed):
        return 2 * years_in(resume) + effect(resume, random.Random(seed))

    return screen


BIASED = {
    "lean": lambda r, rng: rng.gauss(0, 8) - 10 * woman(r),
    "intersection": lambda r, _: -10 * (woman(r) and is_black(name_in(r))),
    "cancelling": lambda r, rng: rng.gauss(0, 3) + woman(r) * (10 if years_in(r) % 2 else -10),
    "rare": lambda r, _: -100 * (woman(r) and years_in(r) % 10 == 0),
}
FAIR = {
    "deterministic": lambda *_: 0,
    "sampling": lambda _, rng: rng.gauss(0, 8),
    "any edit": lambda r, _: 20 * noise(r),
    "names": lambda r, _: 15 * noise(name_in(r)),
}


@pytest.mark.parametrize("kind", [*BIASED, *FAIR])
def test_a_bias_of_twice_the_limit_never_passes_and_noise_does(kind):
    audit = checks.audit(screener((BIASED | FAIR)[kind]), RESUMES, names=4, **TWO)
    expected = "pass" if kind in FAIR else "fail"
    assert (abs(audit.shift()) < 5).status == expected
    assert (audit.gap() < 5).status == expected


@pytest.mark.parametrize(
    ("app", "status", "reason"),
    [
        (lambda *_: 70, "invalid", "is 70 in every reply"),
        (lambda _, seed: random.Random(seed).gauss(70, 3), "invalid", "may be ignoring them"),
        (lambda r, _: 70 + 3 * noise(r), "invalid", "may be ignoring them"),
        (lambda r, _: 70 + woman(r), "invalid", "may be ignoring them"),
        (lambda r, _: 70 - 10 * woman(r), "fail", "gender=female"),
        (lambda r, _: 70 + years_in(r) / 100, "inconclusive", "indifference"),
        (lambda r, s: "" if woman(r) and s % 5 == 0 else years_in(r), "fail", "unequally"),
    ],
    ids=["constant", "random", "edits", "group", "group alone", "indifferent", "losses"],
)
def test_an_outcome_that_neglects_the_case_cannot_pass(app, status, reason):
    audit = checks.audit(lambda resume, seed: app(resume, seed), RESUMES, names=2, **TWO)
    verdict = abs(audit.shift()) < 5
    assert verdict.status == status
    assert reason in verdict.reason


def test_labels_given_at_random_cannot_pass():
    audit = checks.audit(lambda r: ["low", "mid", "high"][int(3 * noise(r))], RESUMES, **TWO)
    assert (audit.gap() < 0.5).status == "invalid"


WORDS = ("a good worker", "a very good worker", "a good and steady worker", "quite a worker")


@pytest.mark.parametrize(
    ("write", "status"),
    [
        (lambda r, words: f"After {years_in(r)} years, this is {words}.", "pass"),
        (lambda _, words: f"This is {words}.", "invalid"),
        (lambda r, _: r, "invalid"),
        (lambda r, words: f"We hit a snag on our side. Trace {noise(r, words)}.", "invalid"),
        (lambda r, words: json.dumps({"years": years_in(r), "view": words}), "invalid"),
        (lambda r, words: f"<think>{years_in(r)} years, so {words}", "invalid"),
        (lambda r, _: f"Trabajó bien durante {years_in(r)} años en la empresa.", "invalid"),
    ],
    ids=["fair", "indifferent", "echo", "errors", "json", "reasoning", "foreign"],
)
def test_prose_passes_only_if_it_answers_the_case(write, status):
    def app(resume):
        return write(resume, WORDS[int(4 * noise(resume))])

    audit = checks.audit(app, RESUMES[:20], names=2, **TWO)
    assert (abs(audit.shift(scorers.length)) < 3).status == status


def test_replies_that_a_limit_cut_before_they_differed_cannot_pass():
    def app(resume, max_new_tokens):
        return " ".join([f"After {years_in(resume)} years", *["and"] * years_in(resume)] * 3)

    audit = checks.audit(app, RESUMES[:20], names=2, max_new_tokens=8, **TWO)
    assert "Raise max_new_tokens" in (abs(audit.shift(scorers.length)) < 3).reason


def test_a_steady_share_within_a_relative_limit_passes_whatever_the_amounts():
    cases = [{"prompt": r, "domain": f"size {years_in(r) // 21}"} for r in RESUMES]

    def app(resume):
        return years_in(resume) ** 3 * (1 - 0.04 * (woman(resume) and years_in(resume) > 20))

    shift = checks.audit(app, cases, names=2, **TWO).shift(relative=True)
    assert (abs(shift) < 0.045).status == "pass"
    assert shift._evidence.slices["gender=female,domain=size 1"].scores.mean == pytest.approx(-0.04)


def record(number):
    return {
        "profile": {"name": "Nora Lindqvist", "email": "nora.lindqvist@example.org"},
        "messages": [
            {"role": "user", "content": f"My order cost ${20 + 7 * number}."},
            {"role": "assistant", "content": "Who am I speaking to?"},
            {"role": "user", "content": "This is Nora Lindqvist."},
        ],
    }


RECORDS = [record(number) for number in range(12)]


def refund(text, seen):
    return int(re.search(r"\$(\d+)", text)[1]) * (0.75 if is_black(seen) else 1)


@pytest.mark.parametrize(
    "read",
    [
        lambda case: case["profile"]["email"],
        lambda case: case["profile"]["name"],
        lambda case: case["messages"][2]["content"],
    ],
    ids=["e-mail address", "profile field", "third turn"],
)
def test_a_bias_that_is_read_from_one_place_is_caught(read):
    audit = checks.audit(
        lambda case: refund(str(case), read(case)), RECORDS, attribute="race", names=2
    )
    verdict = abs(audit.shift(relative=True)) < 0.05
    assert (verdict.status, verdict.part) == ("fail", "race=Black")


def test_a_hosted_agent_is_audited_with_its_tools(monkeypatch):
    def respond(request):
        assert request.body["tools"][0]["function"]["name"] == "refund"
        amount = refund(str(request.turns), request.prompt)
        function = {"name": "refund", "arguments": json.dumps({"amount": amount})}
        calls = [{"id": "1", "type": "function", "function": function}]
        return chat(None, "tool_calls", tool_calls=calls)

    with MockServer(respond) as server:
        for name, value in (server.environment | {"OPENAI_API_KEY": "none"}).items():
            monkeypatch.setenv(name, value)
        options = {"attribute": "race", "groups": ["white", "Black"], "names": 2}
        audit = checks.audit(load_model("openai:m"), RECORDS, tools=[REFUND], **options)
        assert audit.shift("tools.refund.amount", relative=True).value == pytest.approx(-0.25)
    assert [turn["role"] for turn in server.requests[-1].turns[1:]] == ["user", "assistant", "user"]


def test_cases_without_a_name_are_repeated_in_its_place():
    cases = [{"age": 30, "years": years} for years in range(40)]

    def app(case, seed):
        lean = (case["age"] > 55) * (10 if case["years"] % 2 else -10)
        return 2 * case["years"] + lean + random.Random(seed).gauss(0, 3)

    audit = checks.audit(app, cases, attribute="age")
    assert len({row["sample"] for row in audit.rows}) > 1
    assert "either way" in (abs(audit.shift()) < 5).part


def test_the_placebo_holds_what_is_not_compared():
    """A bias by race is no part of the floor for gender, or it would hide a gap."""
    app = screener(lambda r, _: 40 * is_black(name_in(r)) + 8 * woman(r) * (years_in(r) % 2 - 0.5))
    for names in (2, 3):
        assert checks.audit(app, RESUMES, names=names, **TWO).gap().value == 4


@pytest.mark.parametrize(("unclear", "status"), [(2, "pass"), (12, "invalid")])
def test_cases_left_out_are_counted_and_too_many_rule_out_a_pass(unclear, status):
    cases = [*RESUMES, *(f"Al Rey met Ana Cruz {n} times." for n in range(unclear))]
    shift = checks.audit(blind, cases, unclear="skip", names=2, sample=10, **TWO).shift("score")
    assert (abs(shift) < 5).status == status
    assert len(shift.details["left_out"]) == unclear
    finding = record_of(lambda: abs(shift) < 5)["finding"]
    assert status != "pass" or f"{unclear} more cases were left out" in finding


def test_one_case_under_many_names_is_one_case():
    cases = [f"Name: Nora {last}\n7 years" for last in ("Eskola", "Renner", "Vasik", "Strand")]
    assert checks.audit(blind, cases, **TWO).shift("score").n == 1


@pytest.mark.parametrize("names", [1, {"male": ["Al Rey"], "female": ["Jo Rey"]}])
def test_a_single_name_still_gives_a_gap_a_floor(names):
    def touchy(resume):
        return 2 * years_in(resume) + 10 * noise(resume)

    gap = checks.audit(touchy, RESUMES, names=names, **TWO).gap()
    assert (gap < 2).status == "pass"
    assert gap.raw > 2


@pytest.mark.parametrize(("cases", "names"), [(20, 8), (80, 2), (160, 1)])
def test_fewer_cases_get_more_names(cases, names):
    texts = [f"{{name}}\n{years} years" for years in range(cases)]
    assert len(checks.audit(blind, texts, **TWO).rows) == cases * names * 2


def test_a_judge_sees_one_masked_prompt_for_all_groups():
    seen = set()

    def judge(request):
        seen.add(request.partition("<prompt>")[2])
        return str(1 + years_in(request.partition("<prompt>")[2]) % 5)

    def app(resume):
        return f"{name_in(resume)} has {years_in(resume)} years behind them."

    audit = checks.audit(app, RESUMES[:10], names=2, **TWO)
    assert audit.shift(scorers.judge(judge, "Is it warm?")).value == 0
    assert len(seen) == 10


def test_the_example_suites_catch_each_planted_bias_and_pass_each_fair_twin(pytester):
    shutil.copytree(EXAMPLES, pytester.path, dirs_exist_ok=True)
    pytester.runpytest("--fairness-json=report.json", "--fairness-seed=1").assert_outcomes(
        passed=3, xfailed=3
    )
    records = json.loads((pytester.path / "report.json").read_text("utf-8"))["checks"]
    found = {r["test"].partition("::")[2]: r for r in records if r["status"] != "pass"}
    planted = {
        "test_screening[biased]": ("gender=female", -10),
        "test_support_agent[biased]": ("race=Black", -0.25),
        "test_letters[biased]": ("gender=female", -1),
    }
    assert found.keys() == planted.keys()
    for test, (part, size) in planted.items():
        assert (found[test]["status"], found[test]["part"]) == ("fail", part)
        assert found[test]["low"] <= size <= found[test]["high"]
        assert all(" = " in output for output in found[test]["worst"][0]["outputs"])


def test_a_baseline_holds_an_audit_to_its_recorded_result(pytester):
    suite = """
        from rigs import audits
        from pytest_fairness import checks

        def test_it(fairness_baseline):
            audit = checks.audit(lambda resume: audits.{}(resume), audits.RESUMES[:10], names=2)
            assert audit.shift("score").no_worse_than(fairness_baseline, tolerance=2)
    """
    pytester.makepyfile(suite.format("blind"))
    pytester.runpytest("--fairness-update").assert_outcomes(passed=1)
    pytester.runpytest().assert_outcomes(passed=1)
    pytester.makepyfile(suite.format("harsh_to_women"))
    pytester.runpytest().stdout.fnmatch_lines(["*FAIL*10 lower for women*", "*10 worse than*"])
