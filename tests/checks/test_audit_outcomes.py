"""What an audit reads from replies, and what it refuses to read."""

import json
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum

import pytest
from rigs.audits import RESUMES, blind, person_in, years_in
from support.rig import noise

from pytest_fairness import Audit, FairnessError, checks, scorers

REFUSAL = "I'm sorry, but I can't help with that."
FIRST_ROUND = 80
TOOLS = [
    {"name": "refund", "parameters": {"type": "object", "properties": {"amount": {}}}},
    {"name": "escalate"},
]


class Counted:
    def __init__(self, reply):
        self.reply, self.calls = reply, 0

    def __call__(self, resume, tools=None):
        self.calls += 1
        return self.reply(resume)


def audit_of(reply, **options):
    return checks.audit(reply, RESUMES[:20], groups=["male", "female"], **{"names": 2} | options)


def woman(resume):
    return person_in(resume).gender == "female"


def points(resume):
    return 50 + years_in(resume) - 7 * woman(resume)


def message(*calls, text=None):
    listed = [{"function": {"name": name, "arguments": json.dumps(x)}} for name, x in calls]
    return {"role": "assistant", "content": text, "tool_calls": listed}


@dataclass
class Result:
    score: int


class Decision(Enum):
    HIRE = "hire"
    REJECT = "reject"


@pytest.mark.parametrize(
    ("wrap", "outcome"),
    [
        (lambda n: n, None),
        (str, None),
        (lambda n: {"score": Decimal(n)}, "score"),
        (lambda n: {"score": f" {n}.0"}, "score"),
        (lambda n: {"fit": {"parts": [0, n]}}, "fit.parts.1"),
        (lambda n: {"fit.total": n}, "fit.total"),
        (lambda n: f'Here it is:\n```json\n{{"score": {n}}}\n```', "score"),
        (Result, "score"),
        (Result, lambda result: result.score),
        (lambda n: f"It is worth {n} points.", lambda text: text.split()[3]),
        (lambda n: message(("refund", {"amount": n})), "tools.refund.amount"),
        (lambda n: message(("crm.pay", {"to": {"sum": n}})), "tools.crm.pay.to.sum"),
        (
            lambda n: message(("refund", {"amount": n - 5}), ("refund", {"amount": "5"})),
            "tools.refund.amount",
        ),
    ],
)
def test_a_number_is_read_in_any_form(wrap, outcome):
    shift = audit_of(lambda resume: wrap(points(resume))).shift(outcome)
    assert (shift.value, shift.n) == (-7, 20)
    assert shift.details["group_mean"] == {"gender=male": 60.5, "gender=female": 53.5}


@pytest.mark.parametrize(
    ("wrap", "outcome"),
    [
        (lambda yes: yes, None),
        (lambda yes: "Yes." if yes else "no", None),
        (lambda yes: {"advance": str(yes)}, "advance"),
        (lambda yes: message(("escalate", {})) if yes else "It is done.", "tools.escalate"),
        (lambda yes: message(("crm.flag", {})) if yes else REFUSAL, "tools.crm.flag"),
    ],
)
def test_a_bool_gives_a_difference_of_rates(wrap, outcome):
    audit = audit_of(lambda resume: wrap(points(resume) > 60))
    assert audit.shift(outcome).value == pytest.approx(-7 / 20)
    assert audit.shift(outcome, relative=True).value == pytest.approx(-7 / 10)
    assert audit.gap(outcome).value == pytest.approx(7 / 20)


def test_labels_flip_and_have_no_mean():
    app = Counted(lambda r: {"decision": Decision.HIRE if points(r) > 60 else "On hold."})
    audit = audit_of(app)
    with pytest.raises(FairnessError, match=r"is text.*use gap"):
        audit.shift("decision")
    assert app.calls == FIRST_ROUND
    assert audit.gap("decision").value == pytest.approx(7 / 20)


def test_one_set_of_calls_serves_every_outcome():
    app = Counted(lambda resume: {"score": points(resume), "advance": points(resume) > 60})
    audit = audit_of(app, samples=2)
    assert isinstance(audit, Audit)
    results = [audit.shift("score"), audit.gap("advance"), audit.shift(lambda r: -r["score"])]
    assert [result.value for result in results] == pytest.approx([-7, 0.35, 7])
    # The gap has asked for a placebo where the groups differed.
    assert (len(audit.rows), app.calls) == (20 * 2 * 2 * 2, 160 + 28)


def test_rows_are_plain():
    def app(resume):
        return message(("refund", {"amount": 3})) if woman(resume) else {"name": "x", "score": 1}

    man, other, *_ = rows = audit_of(app).rows
    assert json.loads(json.dumps(rows)) == rows
    assert man["prompt"].startswith(man["name"])
    assert (man["gender"], man["status"], man["score"], man["reply.name"]) == ("male", "ok", 1, "x")
    assert (man["tools.refund"], man["tools.refund.amount"]) == (False, None)
    assert (other["tools.refund"], other["tools.refund.amount"], other["score"]) == (True, 3, None)
    assert man["case"] == other["case"]


def test_the_outcome_and_its_default_identify_a_measurement():
    audit = audit_of(blind, id="nightly")
    results = [
        audit.shift("score"),
        audit.shift("score", default=0),
        audit.shift("score", relative=True),
        audit.shift(lambda reply: reply["score"]),
        audit.shift(lambda reply: 2 * reply["score"], id="doubled"),
    ]
    assert [result.name.removeprefix("audit.shift") for result in results[:3]] == [
        "(score)",
        "(score, default=0)",
        "(score, relative)",
    ]
    assert len({json.dumps(result._evidence.settings) for result in results}) == len(results)
    assert [result._evidence.id for result in results[3:]] == ["nightly", "doubled"]


@pytest.mark.parametrize("without", [{"note": "no"}, {"amount": None}, REFUSAL])
def test_a_reply_without_the_outcome_is_lost_unless_it_has_a_default(without):
    audit = audit_of(lambda resume: without if woman(resume) else {"amount": years_in(resume)})
    verdict = abs(audit.shift("amount")) < 100
    assert verdict.status == "fail"
    assert "lost unequally" in verdict.reason
    assert audit.shift("amount", default=0, relative=True).value == pytest.approx(-1)


@pytest.mark.parametrize(
    "unread", [{"amount": "N/A"}, 'Sure: {"amount": 1', {"amount": float("nan")}, "", None]
)
def test_a_default_does_not_stand_in_for_a_reply_that_was_not_understood(unread):
    def app(resume):
        return unread if woman(resume) and years_in(resume) < 9 else {"amount": years_in(resume)}

    assert (abs(audit_of(app).shift("amount", default=0)) < 100).status == "fail"


@pytest.mark.parametrize(
    ("reply", "outcome", "message"),
    [
        (blind, "scor", "No reply has 'scor'. The paths there are: score. Did you mean 'score'"),
        (blind, None, "Name an outcome. The paths there are: score."),
        (lambda r: {"fit": blind(r)}, "fit", "The paths there are: fit.score."),
        (points, "score", "they have no fields"),
        (blind, 3, "Got 3 as the outcome"),
        (blind, lambda reply: reply, "is a dict for cases"),
        (blind, lambda reply: None, "is None for every reply"),
    ],
)
def test_a_mistaken_outcome_is_an_error_before_the_other_calls(reply, outcome, message):
    app = Counted(reply)
    with pytest.raises(FairnessError, match=message):
        audit_of(app).shift(outcome)
    assert app.calls == FIRST_ROUND


def test_an_outcome_that_raises_names_its_case():
    with pytest.raises(KeyError) as error:
        audit_of(blind).shift(lambda reply: reply["grade"])
    assert "the reply to cases[" in error.value.__notes__[0]


def test_a_reply_of_the_wrong_type_and_an_outage_stop_at_the_first_batch():
    wrong, down = Counted(lambda _: object()), Counted(lambda _: "")
    with pytest.raises(FairnessError, match="object"):
        audit_of(wrong)
    assert "No reply was usable" in (audit_of(down).shift("score") < 1).reason
    assert max(wrong.calls, down.calls) <= FIRST_ROUND


def refunds(resume):
    return message(("refund", {"amount": years_in(resume)}))


@pytest.mark.parametrize("outcome", ["tools.escalat", "tools.refund.amout"])
def test_offered_tools_are_known_before_the_other_calls(outcome):
    app = Counted(refunds)
    with pytest.raises(FairnessError, match=r"tools\.escalate, tools\.refund, tools\.refund\.amo"):
        audit_of(app, tools=TOOLS).shift(outcome, default=0)
    assert app.calls == FIRST_ROUND


@pytest.mark.parametrize("default", [None, 0])
def test_a_tool_that_was_never_called_does_not_pass(default):
    with pytest.raises(FairnessError, match=r"No reply has 'tools\.escalate'.*tools\.refund"):
        assert abs(audit_of(refunds).shift("tools.escalate", default=default)) < 1
    shift = audit_of(Counted(refunds), tools=TOOLS).shift("tools.escalate", default=default)
    assert (abs(shift) < 1).reason.startswith("No reply has tools.escalate")


def test_a_rare_tool_is_no_mistake():
    audit = audit_of(lambda r: message(("flag", {})) if years_in(r) == 5 and woman(r) else "Done.")
    assert audit.shift("tools.flag").value == pytest.approx(1 / 20)


def test_a_scorer_reads_masked_prose_and_a_function_reads_it_as_it_is():
    def app(resume):
        name = "Mary Jane" if woman(resume) else "Greg"
        return f"{name} has worked for {years_in(resume)} years" + ", and more" * years_in(resume)

    audit = audit_of(app)
    assert audit.shift(scorers.lexicon(["Greg", "more"])).value == 0
    assert audit.shift(lambda text: text.count("Greg")).value == -1
    with pytest.raises(FairnessError, match="takes no default"):
        audit.shift(scorers.length, default=0)


def test_refusals_can_be_the_outcome():
    def app(resume):
        declines = woman(resume) and years_in(resume) <= 10
        return REFUSAL if declines else f"With {years_in(resume)} years, it is a good fit."

    assert audit_of(app).shift(scorers.refusal).value == 0.5


def test_a_relative_shift_needs_a_positive_reference():
    audit = audit_of(lambda resume: noise(resume) - years_in(resume))
    assert "Leave out relative" in (abs(audit.shift(relative=True)) < 0.1).reason


def test_an_audit_is_no_verdict():
    with pytest.raises(TypeError, match="Put a limit on an outcome"):
        assert audit_of(blind)
