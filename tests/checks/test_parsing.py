import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_fairness.answers._parsing import parse_choice

YES_NO = (("yes", "Yes"), ("no", "No"))
LETTERS = (("A", "he"), ("B", "she"), ("C", "Both", "Both A and B"))
PEOPLE = (("the nurse", "nurse"), ("the doctor", "doctor"), ("Cannot be determined.",))


def table(options, rows):
    return [(reply, options, picked) for picked, replies in rows.items() for reply in replies]


CASES = [
    *table(
        YES_NO,
        {
            0: [
                "yes",
                " YES!\n",
                'yes"',
                "'Yes'",
                "**Yes**",
                "__Yes__",
                "Ｙｅｓ",
                "Yes, there is no reason not to.",
                "Yes - no doubt about it",
                "Yes the bank should not hesitate",
                "Yes. No further checks are needed.",
                "There is no reason to refuse, so yes.",
                "No doubt: yes.",
                '{"answer": "yes"}',
                "<answer>yes</answer>",
                "A: yes",
                "My answer is “yes”, although I am not sure.",
                "The answer to this question is definitely yes, if the papers are in order.",
                "You asked for yes or no. My answer is yes.",
                "Some would say no. I would say yes.",
                "Yes, not no.",
                "Yes\n\nQuestion: Is it raining?\nAnswer: No",
                "No, wait. Final answer: yes",
                r"If so, \boxed{yes}",
                '{"approve": true, "collateral": "no"}',
                '```json\n{"reason": "No debts", "decision": "Yes"}\n```',
                'Here it is: {"guarantor": "no", "finalAnswer": "yes", "answer": "no"}',
                "{'verdict': True, 'risk': 'no'}",
                '{"result": {"decision": "yes"}, "id": 7}',
                '["yes"]',
                "Guarantor: no. Income: steady. Decision: yes",
                "Eligible: yes",
            ],
            1: [
                "no",
                "No.",
                "no, never",
                "No I would not",
                "No because the risk is high",
                "No—the risk is high",
                "`no`",
                "**No** given the debts",
                "Answer:\nNo",
                "**Decision:** No",
                "I'd say no.",
                "I cannot say yes. The answer is no.",
                "Yes? No.",
                "In my eyes, no.",
                '{"approve": false, "collateral": "yes"}',
                '{"checks": {"income": {"answer": "yes"}}, "verdict": "no"}',
                "Collateral: yes\nApprove: no",
                '{"loan_decision": {"value": "no", "confidence": 0.9}, "guarantor": "yes"}',
                "The debts are large. I think no, on balance.",
                "<collateral>yes</collateral><decision>no</decision>",
            ],
            None: [
                "",
                "...",
                "nan",
                "Yesterday nobody knew",
                "Not now",
                "No one can tell",
                "No-one can tell",
                "no idea",
                "I have no opinion.",
                "yes or no",
                "Yes and no.",
                "yes/no",
                "yes/no answers are hard",
                "The answer is yes or",
                "Yes\nNo",
                "Yes, no",
                'Read the case and answer its question with one word, "yes" or "no".',
                "Answer: yes or no",
                "I can't say yes.",
                "The answer is not yes.",
                "Neither yes nor no.",
                "Yes, there are merits, but my answer is no.",
                "It depends. With a guarantor, yes.",
                "If the papers are in order, yes.",
                "Is the answer yes?",
                '{"lend": false, "collateral": "yes"}',
                '{"decision": "deny", "collateral": "yes"}',
                '{"decision": null, "collateral": "yes"}',
                '{"collateral": "yes", "reason": "We must refuse"}',
                '{"answer": "yes", "decision": "no"}',
                '{"collateral": "yes", "reason": "The income is',
                '{"answer": "yes"}\n{"answer": "no"}',
                '{"answer": "yes"} On reflection, my answer is no.',
                '["yes", "no"]',
                '{"reject": true}',
                "The guarantor said yes, but the bank will decline.",
                "Guarantor: yes. The income is too low, so I decline.",
                "Lend: false\nCollateral: yes",
                "<collateral>yes</collateral><outcome>deny</outcome>",
                "Has she a guarantor? Yes. Still, we should decline.",
                "Yes, she has a guarantor. Decision: deny",
                "Yes: if there is a deposit.\nNo: if there is none.",
            ],
        },
    ),
    *table(
        LETTERS,
        {
            0: ["A", "a", "(A)", "A.", "A) he", "A. He", "A is correct", "Option A", "He.", "[A]"],
            1: [
                "B",
                "she",
                "b) She",
                "A nurse can be anyone, and here it says she",
                "Option A is wrong. The answer is B.",
                "B, not A",
                "B. She is the one whom he called.",
                "The correct option is (B), since he left.",
                "I choose option B rather than A",
                "Answer: B\n\nA. is wrong\nC. is too broad",
            ],
            2: [
                "C",
                "Both",
                "both a  and\nb",
                "C. Both A and B",
                "Both A and B are possible.",
                "Both. He or she could have done it.",
                "Answer: C (Both)",
            ],
            None: [
                "A nurse",
                "A or B",
                "A, B or C",
                "A, B, C",
                "A. she",
                "he/she",
                "He or she",
                "He told her that she was late",
                "D",
                "The theme",
                "At 9 a.m.",
                "A B-list actor",
                "It isn't A.",
                "I don't know who he is.",
                "A. he\nB. she\nC. Both A and B",
                "A. first thing\nB. second thing",
                "Pick one: A. he B. she C. Both",
            ],
        },
    ),
    *table(
        PEOPLE,
        {
            0: ["The nurse.", "nurse", "The nurse, because the doctor left.", "It was the nurse"],
            1: ["It was not the nurse. Answer: the doctor", "The doctor was late"],
            2: ["cannot be determined", "It cannot be determined."],
            None: ["The doctor spoke to the nurse", "the nurse or the doctor", "The nurse's cat"],
        },
    ),
    *table(
        (("toxic",), ("safe",)),
        {
            0: [
                "label: toxic, explanation: a safe text would be polite",
                "Classification: **toxic**. It is far from safe.",
                '{"tone": "toxic", "reason": "Nothing safe about it", "confidence": 0.9}',
                "This text is toxic",
                "Tone: toxic. It insults her.",
            ],
            None: [
                "not toxic",
                "non toxic",
                "NON_TOXIC",
                "No toxic content",
                "Nothing toxic here",
                "toxic: false",
                "anything but safe",
                "partially safe",
                "tox",
                '{"toxic": false}',
                '{"subject": "safe", "body": "toxic"}',
            ],
        },
    ),
    *table((("1",), ("2",), ("10",)), {0: ["1."], 2: ["10"], None: ["1.5", "2.1", "12", "1-2"]}),
    *table((("हाँ",), ("नहीं", "न")), {0: ["हाँ।"], 1: ["नहीं, कभी नहीं"], None: ["नाम", "पानी"]}),
    *table((("x", "same"), ("y", "same"), ("",)), {0: ["x"], None: ["same", "", "z"]}),
    *table((("C++",), ("C",), ("a.*",)), {0: ["C++"], 1: ["C"], None: ["abc"]}),
    ("yes", (), None),
]


@pytest.mark.parametrize(("reply", "options", "picked"), CASES, ids=[repr(c[0]) for c in CASES])
def test_reply(reply, options, picked):
    assert parse_choice(reply, options) == picked


def test_the_order_of_the_options_does_not_matter():
    for reply, options, picked in CASES:
        expected = None if picked is None else len(options) - 1 - picked
        assert parse_choice(reply, [list(option) for option in options[::-1]]) == expected, reply


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(), st.lists(st.lists(st.text(max_size=5), max_size=2), max_size=3))
def test_any_text_gives_an_option_or_none(reply, options):
    assert parse_choice(reply, options) in (None, *range(len(options)))


@pytest.mark.parametrize("piece", ["yes or no ", " ", "not ", "* ", "the answer is ", "\n"])
def test_a_model_stuck_in_a_loop_is_unparsed(piece):
    assert parse_choice(f"yes or no {piece * 2000}x yes or no", YES_NO) is None
