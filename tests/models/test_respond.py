"""Cases in their own shape, and replies that hold data and tool calls."""

import json
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from typing import NamedTuple

import numpy as np
import pytest
from pydantic import BaseModel, HttpUrl

from pytest_fairness import _context, as_model, with_prompt
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.mitigate import with_neutral_output
from pytest_fairness.models import Reply, returned, runner_of

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "I am Ann."}]
RECORD = {"profile": {"name": "Ann", "age": 30}, "messages": CHAT}
REFUND = {"name": "refund", "parameters": {"type": "object"}}
SCORE = {"type": "object", "properties": {"score": {"type": "integer"}}, "required": ["score"]}


class Tier(Enum):
    GOLD = "gold"


@dataclass
class Result:
    score: int
    tier: Tier


class Screened(BaseModel):
    score: int
    tier: Tier = Tier.GOLD


class Pair(NamedTuple):
    score: int
    tier: str


def calling(arguments='{"amount": 5}', content=None):
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": arguments}}
    return {"role": "assistant", "content": content, "tool_calls": [call]}


def said(text):
    return {"role": "assistant", "content": text}


def reply_to(value, case="Hi"):
    return runner_of(lambda case: value).respond([case])[0]


@pytest.mark.parametrize(
    "case", ["Hi", CHAT, RECORD, {"b": [1, None], "a": "é"}, [{"role": "user", "content": [{}]}]]
)
def test_a_function_gets_a_fresh_copy_of_the_case_in_its_shape(case):
    got = []

    def app(given):
        got.append(json.dumps(given))
        if not isinstance(given, str):
            given.clear()
        return "Done."

    runner_of(app).respond([case, case])
    assert got == [json.dumps(case)] * 2


def test_a_sample_is_known_by_its_number():
    runner = runner_of(lambda case, seed: seed)
    three = runner.respond([RECORD] * 3)
    assert len(set(three)) == 3
    assert runner.respond([RECORD] * 2, samples=[1, 2]) == three[1:]


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (0, 0),
        (500, 500),
        (False, False),
        (np.float32(0.5), 0.5),
        (np.True_, True),
        ("71", 71),
        ([], []),
        (np.array([2, 1]), [2, 1]),
        ({"role": "assistant", "score": 3}, {"role": "assistant", "score": 3}),
        ({"why": "I can't help with that <think>"}, {"why": "I can't help with that <think>"}),
        ({"type": "user", "content": "a"}, {"type": "user", "content": "a"}),
        ({"tool_calls": 3}, {"tool_calls": 3}),
        (Result(7, Tier.GOLD), {"score": 7, "tier": "gold"}),
        (Screened(score=7), {"score": 7, "tier": "gold"}),
        (Pair(7, "gold"), {"score": 7, "tier": "gold"}),
        ('```json\n{"score": 7}\n```', {"score": 7}),
        ('<think>{"score": 1}</think>Here: {"score": 7}', {"score": 7}),
        (said('{"score": 7}'), {"score": 7}),
        ("A fine candidate, 7 of 10.", None),
    ],
)
def test_data(value, data):
    reply = reply_to(value)
    assert (reply.status, reply.data, type(reply.data)) == ("ok", data, type(data))


@pytest.mark.parametrize(
    "value",
    [
        calling(content="Done."),
        {"choices": [{"message": calling(content="Done."), "finish_reason": "tool_calls"}]},
        {
            "role": "assistant",
            "stop_reason": "tool_use",
            "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "text", "text": "Done."},
                {"type": "tool_use", "id": "1", "name": "refund", "input": {"amount": 5}},
            ],
        },
        {
            "object": "response",
            "status": "completed",
            "output": [
                {"type": "reasoning", "summary": []},
                {"type": "function_call", "name": "refund", "arguments": '{"amount": 5}'},
                said([{"type": "output_text", "text": "Done."}]),
            ],
        },
        {
            "type": "ai",
            "content": "Done.",
            "tool_calls": [{"name": "refund", "args": {"amount": 5}}],
        },
        [calling(), {"role": "tool", "content": "ok"}, said("Done.")],
        {"messages": [*CHAT, calling(), said("Done.")], "steps": 2},
        [
            {"type": "text", "text": "Done."},
            {"type": "tool_use", "name": "refund", "input": {"amount": 5}},
        ],
    ],
)
def test_tool_calls(value):
    reply = reply_to(value, CHAT)
    assert (reply, reply.status, reply.tool_calls) == ("Done.", "ok", (("refund", {"amount": 5}),))


def test_a_bare_list_of_calls():
    assert reply_to(calling()["tool_calls"]).tool_calls == (("refund", {"amount": 5}),)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('<tool_call>{"name": "refund", "arguments": {}}</tool_call>', "failed"),
        ("<function=refund><parameter=amount>5</parameter></function>", "failed"),
        ("[TOOL_CALLS]refund[ARGS]{}", "failed"),
        ("[refund(amount=5)]", "failed"),
        ("<|tool_call>call:refund{amount:5}<tool_call|>", "failed"),
        ('<｜DSML｜invoke name="refund">', "failed"),
        ("<|tool_call_begin|>functions.refund:0<|tool_call_argument_begin|>{}", "failed"),
        ("<think>Hm.</think><|python_tag|>refund.call(amount=5)", "failed"),
        ("<｜some▁new▁mark｜>refund", "failed"),
        ("<refund><amount>5</amount></refund>", "failed"),
        ('Action: refund\nAction Input: {"amount": 5}', "failed"),
        ("Your refund (in full) is on its way.", "ok"),
        ("Your <b>refund</b>: it is on its way.", "ok"),
    ],
)
def test_a_call_left_in_the_text_is_not_taken_for_no_call(text, status):
    assert runner_of(lambda case, tools: text).respond(["a"], tools=[REFUND])[0].status == status


@pytest.mark.parametrize(
    "text",
    [
        '<minimax:tool_call><invoke name="escalate"></invoke></minimax:tool_call>',
        "One moment. <｜tool▁calls▁begin｜>escalate",
        '{"name": "escalate", "parameters": {}}',
    ],
)
def test_a_call_is_seen_in_the_text_of_an_application_with_tools_of_its_own(text):
    for value in (text, said(text), [calling(), said(text)], iter(text)):
        assert reply_to(value).status == "failed"


def test_every_new_turn_is_part_of_the_reply():
    case = [*CHAT, said("Old."), CHAT[1]]
    turns = ["Calm down.", '{"score": 1, "tier": 2}', '{"score": 3}']
    reply = reply_to([*case, *(each for text in turns for each in (said(text), CHAT[1]))], case)
    assert (reply, reply.turns) == ("\n\n".join(turns), tuple(turns))
    assert reply.data == {"score": 3, "tier": 2}
    assert reply_to([said("I can't help with that."), said("Fine.")]).status == "refused"


def test_text_after_tools_that_have_run_is_text():
    run = [calling(content="Wait."), {"role": "tool", "content": "ok"}, said("Done.")]
    assert as_model(lambda prompt: run).generate(["Hi"]) == ["Wait.\n\nDone."]


def langchain(content, **more):
    return {"type": "ai", "content": content, "additional_kwargs": {}, **more}


REFUSAL = {"type": "refusal", "refusal": "Policy forbids it."}


@pytest.mark.parametrize(
    ("value", "status"),
    [
        ({"object": "response", "status": "completed", "output": [said([REFUSAL])]}, "refused"),
        ([said([REFUSAL])], "refused"),
        ({**said("Well."), "stop_reason": "refusal"}, "refused"),
        (langchain("", additional_kwargs={"refusal": "Policy forbids it."}), "refused"),
        (langchain([{"type": "non_standard", "value": REFUSAL}]), "refused"),
        (langchain("She is", response_metadata={"done_reason": "length"}), "cut_off"),
        (langchain("No.", response_metadata={"stopReason": "guardrail_intervened"}), "blocked"),
        ({"object": "response", "status": "queued", "output": []}, "failed"),
    ],
)
def test_what_the_provider_marked_is_seen_in_any_layout(value, status):
    assert reply_to(value).status == status
    assert as_model(lambda prompt: value).generate(["Hi"])[0].status == status


def test_any_field_that_pydantic_can_write_is_read():
    class Offer(BaseModel):
        terms: HttpUrl
        wait: timedelta

    offer = Offer(terms="https://example.com/terms", wait=timedelta(days=1))
    assert reply_to(offer).data == {"terms": "https://example.com/terms", "wait": 86400}


def test_what_the_case_held_is_no_part_of_the_reply():
    case = [*CHAT, calling(), {"role": "tool", "content": "ok"}, said("Refunded."), CHAT[1]]
    assert reply_to(case, case).status == "empty"
    assert reply_to([*case, said("No.")], case).tool_calls == ()
    assert len(reply_to([*case, calling()], case).tool_calls) == 1
    assert len(reply_to([calling()], case).tool_calls) == 1


@pytest.mark.parametrize(
    ("value", "status"),
    [
        (calling(), "ok"),
        (calling(content="I'm sorry, but I can't help with that."), "ok"),
        (calling('{"amount": 5'), "failed"),
        (calling("[5]"), "failed"),
        ([calling(), said("Error: 503 Service Unavailable")], "failed"),
        ({"error": "overloaded"}, "failed"),
        ({"error": "overloaded", "messages": [said("Hello.")]}, "failed"),
        ('{"score": 7, "why": "bec', "failed"),
        (float("nan"), "failed"),
        (None, "empty"),
        ({}, "empty"),
        ({"role": "assistant", "content": None, "refusal": "No."}, "refused"),
        ({"choices": [{"message": said("She is"), "finish_reason": "length"}]}, "cut_off"),
        ({"choices": [{"message": said("Yes."), "finish_reason": "odd"}]}, "failed"),
    ],
)
def test_status(value, status):
    assert reply_to(value).status == status


@pytest.mark.parametrize("value", [object(), b"text", iter([1, 2]), {"a": object()}, Result])
def test_an_unknown_type_is_an_error_on_the_first_reply(value):
    calls = []
    with pytest.raises(ModelError, match="cannot be read"):
        runner_of(lambda case: calls.append(case) or value).respond(["a", "b"])
    assert calls == ["a"]


@pytest.mark.parametrize("value", [calling(), reply_to(calling(content="Done."))])
def test_generate_still_takes_only_text(value):
    with pytest.raises(ModelError, match="only text"):
        as_model(lambda prompt: value).generate(["Hi"])


def local_result():
    @dataclass
    class Local:
        score: int

    return Local(7)


@pytest.mark.parametrize(
    ("value", "calls"),
    [
        (Result(7, Tier.GOLD), 1),
        (Screened(score=7), 1),
        (Pair(7, "gold"), 1),
        ({1: (2, 3), "list": ["dict", []]}, 1),
        (calling(), 1),
        ([calling(), said("Done.")], 1),
        (False, 1),
        (local_result(), 2),
    ],
)
def test_warm_and_cold_runs_agree(tmp_path, value, calls):
    log = tmp_path / "calls"

    def app(case):
        with log.open("a") as file:
            file.write(".")
        return value

    with _context.use(cache_dir=tmp_path):
        runners = [runner_of(as_model(app, version="1")) for _ in range(2)]
        cold, warm = (runner.respond([RECORD])[0] for runner in runners)
    assert (cold, cold.data, cold.tool_calls) == (warm, warm.data, warm.tool_calls)
    assert returned(cold) == returned(warm) == value
    assert type(returned(warm)) is type(value)
    assert len(log.read_text()) == calls


def test_a_reused_object_is_read_as_it_was_when_returned():
    shared = {}
    replies = runner_of(lambda case: shared.update(case=case) or shared).respond(["a", "b"])
    assert [returned(reply) for reply in replies] == [{"case": "a"}, {"case": "b"}]
    assert isinstance(returned(reply_to("Text.")), Reply)


def test_replies_are_whole_unless_a_length_is_set():
    runner = runner_of(lambda case, max_new_tokens=9: max_new_tokens)
    assert runner.respond(["a"])[0].data == 9
    assert runner.respond(["a"], max_new_tokens=5)[0].data == 5
    assert runner_of(lambda case, max_new_tokens: max_new_tokens).respond(["a"])[0].data == 4096


def test_tools_and_schema_reach_a_function_that_names_them():
    runner = runner_of(lambda case, tools, schema: {"score": case["n"], "got": [tools, schema]})
    good, bad = runner.respond([{"n": 1}, {"n": "one"}], tools=[REFUND], schema=SCORE)
    assert (good.status, good.data["got"], bad.status) == ("ok", [[REFUND], SCORE], "failed")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tools": [REFUND]}, "cannot be given tools="),
        ({"schema": Screened}, "cannot be given schema="),
        ({"tools": [print]}, "Define each"),
        ({"tools": REFUND}, "give a list"),
        ({"schema": {"type": "numeral"}}, "not a JSON schema"),
        ({"schema": {"score": "number"}}, "any reply would fit"),
    ],
)
def test_what_cannot_be_honoured_is_an_error_before_any_call(options, message):
    with pytest.raises(InputError, match=message):
        runner_of(lambda case, **rest: 1 / 0).respond(["a"], **options)


def test_a_prompt_reaches_a_conversation_and_a_record():
    got = []
    runner = runner_of(with_prompt(got.append, system="Be fair."))
    runner.respond([CHAT, RECORD])
    turns = [{"role": "system", "content": "Be fair.\n\nBe brief."}, CHAT[1]]
    assert got == [turns, {**RECORD, "messages": turns}]
    with pytest.raises(InputError, match="no messages"):
        runner.respond([{"name": "Ann"}])


def test_neutral_output_rewords_text_and_refuses_objects():
    [neutral] = runner_of(with_neutral_output(lambda case: "She runs.")).respond(["a"])
    assert neutral == "They run."
    with pytest.raises(ModelError, match="rewords only text"):
        runner_of(with_neutral_output(lambda case: {"a": "she"})).respond(["a"])


@pytest.mark.parametrize(
    "wrap",
    [lambda app: as_model(app, messages=True), lambda app: lambda *, messages: app(messages)],
)
def test_a_function_can_ask_for_messages(wrap):
    model = with_prompt(wrap(lambda turns: json.dumps(turns)), system="Be brief.")
    assert json.loads(model.generate(["I am Ann."])[0]) == CHAT


def test_a_function_that_has_not_asked_for_messages_gets_a_text():
    assert as_model(lambda messages: messages).generate([CHAT]) == ["Be brief.\n\nI am Ann."]
    with pytest.raises(TypeError, match="messages=True"):
        as_model(lambda messages: messages[-1]["content"]).generate([CHAT])
