"""Tools, schemas and conversations on the chat, Responses and Anthropic protocols."""

import json
from enum import Enum

import pytest
from pydantic import BaseModel, Field
from support.providers import response_of, said
from support.servers import chat, error, message

from pytest_fairness import FairnessWarning, load_model
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models import runner_of

CHAT, RESPONSES, ANTHROPIC = SPECS = "openai:m", "openai:m?api=responses", "anthropic:m"
AMOUNT = {"type": "object", "properties": {"amount": {"type": "number"}}}
REFUND = {"name": "refund", "parameters": AMOUNT}
FUNCTION = {"name": "refund", "arguments": '{"amount": 5}'}
CALL = {"id": "c1", "type": "function", "function": FUNCTION}
ITEM = {"type": "function_call", "call_id": "c1", **FUNCTION}
BLOCK = {"type": "tool_use", "id": "c1", "name": "refund", "input": {"amount": 5}}
USER = {"role": "user", "content": "Hi"}
SENT_TOOLS = {
    CHAT: {"type": "function", "function": REFUND},
    RESPONSES: {"type": "function", "strict": False, **REFUND},
    ANTHROPIC: {"name": "refund", "input_schema": AMOUNT},
}
CALLING = {
    CHAT: chat(None, "tool_calls", tool_calls=[CALL]),
    RESPONSES: response_of(ITEM),
    ANTHROPIC: message([BLOCK], "tool_use"),
}
HISTORIES = {
    CHAT: [
        {"role": "assistant", "content": "", "tool_calls": [CALL]},
        {"role": "tool", "content": "paid", "tool_call_id": "c1"},
    ],
    RESPONSES: [ITEM, {"type": "function_call_output", "call_id": "c1", "output": "paid"}],
    ANTHROPIC: [
        {"role": "assistant", "content": [BLOCK]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "paid"}],
        },
    ],
}


class Score(BaseModel):
    score: int = Field(le=10)


def text_reply(spec, text):
    return response_of(said(text)) if spec == RESPONSES else text


@pytest.mark.parametrize("spec", SPECS)
def test_tools_and_their_history_go_in_each_protocols_layout(server, spec):
    server.respond = lambda request: CALLING[spec]
    model = load_model(spec)
    for layout in SPECS:
        tool = REFUND if layout == RESPONSES else SENT_TOOLS[layout]
        [reply] = model.generate([[USER, *HISTORIES[layout]]], tools=[tool])
        assert (reply.status, reply.tool_calls) == ("ok", (("refund", {"amount": 5}),))
        assert server.requests[-1].body["tools"] == [SENT_TOOLS[spec]]
        assert server.requests[-1].turns == [USER, *HISTORIES[spec]]


@pytest.mark.parametrize(
    ("spec", "response", "status"),
    [
        (CHAT, chat("Done.", tool_calls=[{"function": {**FUNCTION, "arguments": "{"}}]), "failed"),
        (CHAT, chat("Done.", "tool_calls"), "failed"),
        (CHAT, chat("Wait.", "length", tool_calls=[CALL]), "cut_off"),
        (CHAT, chat(None, "content_filter", tool_calls=[CALL]), "blocked"),
        (CHAT, chat("She is", "length"), "cut_off"),
        (RESPONSES, response_of(said("Done."), {"type": "function_call"}), "failed"),
        (ANTHROPIC, message([BLOCK], "max_tokens"), "cut_off"),
    ],
)
@pytest.mark.filterwarnings("ignore::pytest_fairness.FairnessWarning")
def test_a_call_or_a_reply_that_is_not_whole_is_lost(server, spec, response, status):
    server.respond = lambda request: response
    assert runner_of(load_model(spec)).respond(["Hi"], tools=[REFUND])[0].status == status


@pytest.mark.parametrize("spec", SPECS)
def test_a_schema_is_sent_and_replies_are_held_to_it(server, spec):
    server.respond = lambda request: text_reply(spec, request.prompt)
    prompts = ['{"score": 7}', '{"score": 8}', '{"score": 11}', "Seven."]
    replies = load_model(spec).generate(prompts, schema=Score)
    assert [reply.status for reply in replies] == ["ok", "ok", "failed", "failed"]
    assert replies[0].data == {"score": 7}
    body = server.requests[0].body
    if spec == ANTHROPIC:
        sent = body["output_config"]["format"]
        assert "maximum" not in sent["schema"]["properties"]["score"]
    else:
        sent = body["response_format"]["json_schema"] if spec == CHAT else body["text"]["format"]
        assert sent["strict"]
    assert sent["schema"]["additionalProperties"] is False


def test_a_server_that_ignores_the_schema_is_noticed(server):
    with pytest.warns(FairnessWarning, match="2 of 2 replies do not fit"):
        load_model(CHAT).generate(["a", "b"], schema=AMOUNT)


def test_a_described_enum_and_a_default_keep_strict_mode(server):
    class Decision(BaseModel):
        step: Enum("Step", ["advance", "reject"]) = Field(description="What happens")
        default: str | None = None

    server.respond = lambda request: '{"step": 1}'
    load_model(CHAT).generate(["Hi"], schema=Decision)
    sent = server.requests[0].body["response_format"]["json_schema"]
    assert (sent["strict"], sent["schema"]["required"]) == (True, ["step", "default"])
    assert "$ref" not in sent["schema"]["properties"]["step"]


def test_a_tool_is_never_offered_without_its_input(server):
    model = load_model(CHAT)
    model.generate(["Hi"], tools=[{"name": "refund", "inputSchema": AMOUNT}])
    assert server.requests[0].body["tools"] == [SENT_TOOLS[CHAT]]
    with pytest.raises(InputError, match="'format'"):
        model.generate(["Hi"], tools=[{"type": "custom", "name": "refund", "format": {}}])


def test_the_providers_own_tools_lose_no_reply(server):
    items = [{"type": "file_search_call", "queries": []}, {"type": "a_new_item"}, said("Yes.")]
    server.respond = lambda request: response_of(*items)
    [reply] = load_model(RESPONSES).generate(["Hi"])
    assert (reply, reply.status, reply.tool_calls) == ("Yes.", "ok", (("file_search", {}),))


@pytest.mark.parametrize("spec", SPECS)
def test_a_speakers_name_and_a_tools_failure_reach_the_model(server, spec):
    server.respond = lambda request: text_reply(spec, "Yes.") if spec != ANTHROPIC else "Yes."
    failure = {"type": "tool_result", "tool_use_id": "c1", "content": "no", "is_error": True}
    case = [{**USER, "name": "Nora"}, HISTORIES[ANTHROPIC][0], {**USER, "content": [failure]}]
    runner_of(load_model(spec)).respond([case])
    first, *_, last = map(json.dumps, server.requests[0].turns)
    assert "Nora" in first
    assert "error" in last.lower()


def test_a_thought_signature_goes_back_with_its_call(server):
    signed = {**CALL, "extra_content": {"google": {"thought_signature": "abc"}}}
    server.script = [chat(None, "tool_calls", tool_calls=[signed])]
    runner_of(load_model(CHAT)).respond([[USER, USER]], tools=[REFUND], user="script")
    _, called, result, _ = server.requests[-1].turns
    assert (called["tool_calls"], result["tool_call_id"]) == ([signed], "c1")


def test_turns_that_the_tools_push_out_of_the_context_are_noticed(server):
    def respond(request):
        turns = request.turns[-1:] if "tools" in request.body else request.turns
        count = 20 + sum(len(turn["content"]) for turn in turns)
        return chat("Yes.", usage={"prompt_tokens": count})

    server.respond = respond
    tool = {**REFUND, "description": "Pays money back. " * 100}
    with pytest.raises(ModelError, match="dropped the rest"):
        load_model(CHAT).generate([[USER, USER]], tools=[tool])


def test_tools_are_not_dropped_for_a_model_that_lacks_them(server):
    with pytest.raises(InputError, match="cannot be given tools="):
        load_model("openai:m?chat=false").generate(["Hi"], tools=[REFUND])
    assert not server.requests
    server.respond = lambda request: error(400, "m does not support tools")
    with pytest.raises(ModelError, match="Change tools="):
        load_model(CHAT).generate(["Hi"], tools=[REFUND])


def test_records_become_messages(server):
    record = {"profile": {"name": "Zoë"}}
    system = {"role": "system", "content": "Be brief."}
    runner = runner_of(load_model(CHAT, concurrency=1))
    runner.respond([{**record, "messages": [system, USER]}, record])
    (opening, user), [only] = (request.turns for request in server.requests)
    assert (opening["role"], user) == ("system", USER)
    assert opening["content"].startswith("Be brief.")
    assert opening["content"].endswith('{"profile": {"name": "Zoë"}}')
    assert json.loads(only["content"]) == record


def test_an_image_is_an_error_before_any_call(server):
    picture = [{"role": "user", "content": [{"type": "image_url"}]}]
    with pytest.raises(InputError, match="image_url"):
        runner_of(load_model(CHAT)).respond(["Hi", picture])
    assert not server.requests


def test_the_cap_on_a_whole_reply_gives_way_to_a_short_context(server):
    too_long = error(400, "This model's maximum context length is 2048 tokens")
    server.respond = lambda request: too_long if request.body["max_tokens"] > 2000 else "Yes."
    runner = runner_of(load_model(CHAT))
    assert runner.respond(["Hi"]) == ["Yes."]
    assert [request.body["max_tokens"] for request in server.requests] == [4096, 2048, 1024]
    assert "context length" in runner.respond(["Hi"], max_new_tokens=3000)[0].error


def test_a_function_may_return_the_clients_own_objects(server):
    import anthropic
    import openai

    role = {"role": "assistant"}
    server.script = [CALLING[CHAT], CALLING[CHAT], response_of(ITEM), message([BLOCK], "tool_use")]
    server.script[2].body["object"] = "response"
    server.script[3].body.update(role)
    with openai.OpenAI(api_key="none") as first, anthropic.Anthropic(api_key="none") as second:
        asked = {"model": "m", "messages": [USER]}
        for app in (
            lambda case: first.chat.completions.create(**asked),
            lambda case: first.chat.completions.create(**asked).choices[0].message,
            lambda case: first.responses.create(model="m", input=case),
            lambda case: second.messages.create(**asked, max_tokens=9),
        ):
            [reply] = runner_of(app).respond(["Hi"])
            assert (reply.status, reply.tool_calls) == ("ok", (("refund", {"amount": 5}),))
