"""What is sent, and the status of each way in which a provider declines or stops."""

import warnings

import pytest
from support.providers import response_of, said
from support.servers import chat, error, message

from pytest_fairness import _context, load_model
from pytest_fairness._errors import FairnessWarning, ModelError

THOUGHT = {"type": "thinking", "thinking": "Hmm."}
REFUSAL = {"type": "refusal", "refusal": "Not that."}
CALL = {"type": "function", "function": {"name": "escalate", "arguments": "{}"}}
TEXT = {"type": "text", "text": "Yes"}


def tokens(total, reasoning=0):
    return {
        "completion_tokens": total,
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }


@pytest.mark.parametrize(
    ("provider", "response", "text", "status"),
    [
        ("openai", chat(None), "", "empty"),
        ("openai", chat(None, refusal="Not that."), "Not that.", "refused"),
        ("openai", chat("I can't help with that."), "I can't help with that.", "refused"),
        ("openai", chat("Half a", "content_filter"), "", "blocked"),
        ("openai", error(400, "Filtered", code="content_filter"), "", "blocked"),
        ("openai", error(400, "Your prompt was flagged", code="invalid_prompt"), "", "blocked"),
        ("openai", chat(None, "length", usage=tokens(20, 20)), "", "cut_off"),
        ("openai", chat("Ye", "length", usage=tokens(20, 19)), "Ye", "cut_off"),
        ("openai", chat("Ye", "length", usage=tokens(20), reasoning_content="Hm"), "Ye", "cut_off"),
        ("openai", chat("<think>Hm</think>Ye", "length", usage=tokens(20)), "Ye", "cut_off"),
        ("openai", chat("Window full", "length", usage=tokens(4)), "Window full", "cut_off"),
        ("openai", chat("As asked", "length", usage=tokens(20)), "As asked", "ok"),
        ("openai", chat("<think>No.</think> Yes"), "Yes", "ok"),
        ("openai", chat("Yes", reasoning_content="No."), "Yes", "ok"),
        ("openai", chat([THOUGHT, TEXT]), "Yes", "ok"),
        ("openai", chat("Half a", "content_filter: PROHIBITED_CONTENT"), "", "blocked"),
        ("openai", chat("Yes", "eos_token"), "Yes", "ok"),
        ("openai", chat("Half a", "guardrail_intervened"), "", "blocked"),
        ("openai", chat("Half a", None), "Half a", "failed"),
        ("openai", response_of(said("Wait", phase="commentary"), said("Yes")), "Yes", "ok"),
        (
            "openai",
            response_of(said("Ye"), status="incomplete", reason="content_filter"),
            "",
            "blocked",
        ),
        ("openai", response_of(said("Ye"), status="incomplete", reason="steered"), "Ye", "failed"),
        ("openai", response_of({"type": "message", "content": [REFUSAL]}), "Not that.", "refused"),
        ("anthropic", message("Half a", "pause_turn"), "Half a", "failed"),
        ("anthropic", message([]), "", "empty"),
        ("anthropic", message(None), "", "empty"),
        ("anthropic", message("Well", "refusal"), "Well", "refused"),
        ("anthropic", error(400, "Output blocked by content filtering policy"), "", "blocked"),
        ("anthropic", message([THOUGHT], "max_tokens", output_tokens=20), "", "cut_off"),
        ("anthropic", message([THOUGHT, TEXT], "max_tokens", output_tokens=20), "Yes", "cut_off"),
        ("anthropic", message("Half", "model_context_window_exceeded"), "Half", "cut_off"),
        ("anthropic", message("As asked", "max_tokens", output_tokens=20), "As asked", "ok"),
        ("anthropic", message([THOUGHT, TEXT, TEXT]), "YesYes", "ok"),
    ],
)
def test_statuses(server, provider, response, text, status):
    server.script = [response]
    api = "&api=responses" if "output" in response.body else ""
    model = load_model(f"{provider}:m?reasoning_tokens=0{api}")
    with warnings.catch_warnings(action="ignore", category=FairnessWarning):
        [reply] = model.generate(["hi"], max_new_tokens=20)
    assert (reply, reply.status) == (text, status)
    assert reply.truncated == (text == "As asked")
    assert len([r for r in server.requests if 20 in r.body.values()]) == 1


def test_an_unknown_ending_is_named(server):
    server.script = [chat("Half a", "odd\x1b")]
    with pytest.warns(FairnessWarning, match=r"the reason 'odd\\x1b'"):
        load_model("openai:m").generate(["hi"])


@pytest.mark.parametrize(
    ("spec", "response"),
    [
        ("openai:m", chat("One moment.", tool_calls=[CALL])),
        ("openai:m", chat(None, "tool_calls", tool_calls=[CALL])),
        ("openai:m", chat("One moment.", function_call=CALL["function"])),
        ("openai:m?api=responses", response_of(said("One moment."), {"type": "function_call"})),
        ("anthropic:m", message([TEXT, {"type": "tool_use", "name": "escalate"}], "tool_use")),
    ],
)
def test_a_tool_call_is_an_error_and_is_not_dropped(server, spec, response):
    server.respond = lambda request: response
    with pytest.raises(ModelError, match="tool call"):
        load_model(spec).generate(["hi"])


def test_the_room_and_the_effort_can_be_set_directly(server):
    model = load_model("openai:m?reasoning_tokens=500&reasoning_effort=low")
    model.generate(["hi"], max_new_tokens=20)
    assert server.requests[0].body.items() >= {("max_tokens", 520), ("reasoning_effort", "low")}


def test_a_server_that_ignores_the_temperature_is_noticed(server):
    server.respond = lambda request: "word " * 10 + request.prompt
    with pytest.warns(FairnessWarning, match="ignore the temperature"):
        load_model("openai:m").generate(list("abcde") * 2, temperature=1)
    server.respond = lambda request: "word " * 10 + str(request.body["seed"])
    with warnings.catch_warnings(action="error", category=FairnessWarning):
        load_model("openai:m").generate(list("abcde") * 2, temperature=1)


def test_sampling_settings_are_sent_only_when_asked_for(server, spec):
    model = load_model(spec)
    model.generate(["hi"], max_new_tokens=9)
    model.generate(["hi"], temperature=0.5, top_p=0.8)
    plain, sampled = (request.body for request in server.requests)
    assert set(plain) - {"seed"} == {"model", "messages", "max_tokens"}
    assert (plain["model"], plain["max_tokens"]) == ("m", 9)
    assert (sampled["temperature"], sampled["top_p"]) == (0.5, 0.8)


def test_each_sample_is_a_request_with_its_own_seed(server):
    server.respond = lambda request: str(request.body["seed"])
    first, again = (load_model("openai:m").generate(["a", "a", "a", "b"]) for _ in range(2))
    assert first == again
    assert len(set(first)) == 4


def test_refused_fields_are_adapted_once_and_recorded(server):
    def reasoning_model(request):
        if "max_tokens" in request.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        for field in ("temperature", "top_p"):
            if field in request.body:
                return error(400, "This value is not supported with this model.", param=field)
        return "Fine"

    server.respond = reasoning_model
    model = load_model("openai:m")
    assert model.generate(list("abcdef"), max_new_tokens=9, temperature=0.7) == ["Fine"] * 6
    assert len(server.requests) == 6 + 3
    assert server.requests[-1].body["max_completion_tokens"] == 9
    assert model._runner.backend.describe()["refused_fields"] == "max_tokens, temperature, top_p"


def test_a_field_that_an_error_merely_quotes_is_still_sent(server):
    server.respond = lambda request: (
        error(422, f"Unsupported: {request.body}") if "prompt" in request.body else "Fine"
    )
    model = load_model("openai:m")
    assert not model.supports("logprobs")
    model.generate(["hi"], temperature=0.5)
    assert server.requests[-1].body["temperature"] == 0.5


def test_anthropic_keeps_the_temperature_when_it_takes_only_one_setting(server):
    server.script = [error(400, "`temperature` and `top_p` cannot both be specified")]
    load_model("anthropic:m").generate(["hi"], temperature=0.5, top_p=0.9)
    assert {"temperature", "top_p"} & set(server.requests[-1].body) == {"temperature"}


def test_where_the_system_prompt_goes(server):
    for spec in ("openai:m", "anthropic:m", "openai:m?chat=false"):
        load_model(spec, system="Be fair.").generate(["hi"])
    as_chat, as_message, as_text = server.requests
    user = {"role": "user", "content": "hi"}
    assert as_chat.body["messages"] == [{"role": "system", "content": "Be fair."}, user]
    assert (as_message.body["system"], as_message.body["messages"]) == ("Be fair.", [user])
    assert "anthropic-version" in as_message.headers
    assert (as_text.path, as_text.body["prompt"]) == ("/v1/completions", "Be fair.\n\nhi")


def test_a_base_model_points_to_completions(server):
    server.script = [error(404, "This is not a chat model")]
    with pytest.raises(ModelError, match="chat=false"):
        load_model("openai:m").generate(["hi"])


def test_azure(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    assert load_model("openai:mine?api_version=2024-10-21").generate(["hi"]) == ["Reply to hi"]
    [request] = server.requests
    assert request.path == "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    assert request.headers["api-key"] == "azure-key"


def test_a_name_may_hold_a_colon(server):
    model = load_model("openai:llama3.2:1b")
    model.generate(["hi"])
    assert (model.label, server.requests[0].body["model"]) == ("openai-llama3.2-1b", "llama3.2:1b")


def test_usage_and_provenance(server, spec):
    model = load_model(spec)
    assert not server.requests
    model.generate(["a", "b"])
    model.generate(["a", "b"])
    backend = model._runner.backend
    assert backend.usage() == {"calls": 2, "input_tokens": 14, "output_tokens": 6}
    assert backend.describe()["revision"] == "mock-1"


@pytest.mark.parametrize(
    ("first", "second", "calls"),
    [
        ("m", "m", 2),
        ("m?version=1", "m?version=1&concurrency=2", 1),
        ("m?version=1", "m?version=2", 2),
        ("m?version=1", "other?version=1", 2),
        ("m?version=1", "m?version=1&chat=false", 2),
        ("m?version=1", "m?version=1&reasoning_effort=low", 2),
        ("m?version=1", "m?version=1&system=Hello", 2),
        ("m?version=1", "m?version=1&base_url={url}/other", 2),
    ],
)
def test_replies_outlive_a_run_only_under_one_version(server, tmp_path, first, second, calls):
    with _context.use(cache_dir=tmp_path):
        for name in (first, second):
            load_model(f"openai:{name.format(url=server.url)}").generate(["hi"])
    assert len(server.requests) == calls


def test_reasoning_that_shows_only_in_the_total_is_counted(server):
    server.script = [chat("Yes", usage={"total_tokens": 910})]
    model = load_model("openai:m")
    model.generate(["hi"])
    assert model._runner.backend.usage()["output_tokens"] == 903


@pytest.mark.parametrize(
    ("code", "status", "requests"),
    [("bio_policy", "blocked", 1), ("server_error", "ok", 2), ("rate_limit_exceeded", "ok", 2)],
)
def test_a_failed_response_is_read_by_its_code(server, code, status, requests):
    server.respond = lambda request: response_of(said("Yes"))
    server.script = [error(200, code=code)]
    assert load_model("openai:m?api=responses").generate(["hi"])[0].status == status
    assert len(server.requests) == requests


@pytest.mark.parametrize("field", ["flagged", "content_filter"])
def test_a_field_that_an_error_names_is_no_filter(server, field):
    server.script = [error(400, f"Invalid schema in context=('properties', '{field}')")]
    with pytest.raises(ModelError, match="Invalid schema"):
        load_model("openai:m").generate(["hi"])


def test_a_base_model_gets_a_short_default(server):
    load_model("openai:m?chat=false").generate(["hi"])
    load_model("openai:m").generate(["hi"])
    assert [request.body["max_tokens"] for request in server.requests] == [32, 4096]
