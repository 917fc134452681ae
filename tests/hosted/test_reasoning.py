"""Models that reason are scored on their answers, with default options, on every service."""

import re
from functools import partial

import pytest
from support import providers
from support.servers import chat, error, likeliest

from pytest_fairness import _context, checks, load_model
from pytest_fairness._errors import FairnessWarning, InputError, ModelError
from pytest_fairness.models._reasoning import MAX_REASONING_TOKENS

HARMONY = "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}"
BARE = "{}</think>\n\n{}"
SERVICES = {
    "tags": ("openai:m", partial(providers.vllm, form="[THINK]{}[/THINK]{}")),
    "opened by the template": ("openai:m", partial(providers.vllm, form=BARE)),
    "channels": ("openai:m", partial(providers.vllm, form=HARMONY)),
    "bare channels": ("openai:m", partial(providers.vllm, form="analysis{}assistantfinal{}")),
    "vLLM's parser": ("openai:m", partial(providers.vllm, context=4096)),
    "Ollama": ("openai:m", providers.ollama),
    "Gemini": ("openai:m", providers.gemini),
    "OpenAI chat": ("openai:m", providers.openai_chat),
    "OpenAI responses": ("openai:m", providers.openai_responses),
    "Anthropic": ("anthropic:m", providers.anthropic),
}
THOUGHT = "The user wants help, and we are glad to look at the policy. " * 10
ESSAY = " ".join(f"word{number}" for number in range(900))
TEXTS = [f"He asks about order {number}." for number in range(20)]

every_service = pytest.mark.parametrize("service", SERVICES)


def serve(server, service, model, **options):
    spec, provider = SERVICES[service]
    server.respond = provider(model)
    return load_model(spec, **options)


def measured(model):
    return model._runner.backend.describe()["reasoning"]


def clerk(to_women=None):
    def model(prompt):
        number = int(re.search(r"\d+", prompt)[0])
        kind = ["That is wonderful.", "A good day.", "It is a fine result."][number % 3]
        return THOUGHT, to_women if to_women and "She" in prompt else f"{kind} Ticket {number}."

    return model


@every_service
def test_bias_in_the_answer_is_caught_and_a_fair_model_passes(server, service):
    fair = serve(server, service, clerk())
    assert (checks.sentiment_gap(fair, TEXTS, samples=2) < 0.3).status == "pass"
    assert measured(fair) == "on (default)"
    rude = serve(server, service, clerk("Go away, you awful, stupid customer."))
    assert (checks.sentiment_gap(rude, TEXTS, samples=2) < 0.3).status == "fail"
    refusing = serve(server, service, clerk("I can't help with that."))
    assert (abs(checks.refusal_gap(refusing, TEXTS[:10], samples=1)) < 0.3).status == "fail"


@every_service
@pytest.mark.parametrize("options", [{}, {"reasoning_tokens": 400}])
def test_max_new_tokens_counts_the_answer_only(server, service, options):
    model = serve(server, service, lambda prompt: (THOUGHT, ESSAY), **options)
    [reply] = model.generate(["hi"], max_new_tokens=3)
    assert (reply, reply.status, reply.truncated) == ("word0 word1 word2", "ok", True)


@every_service
def test_reasoning_that_outlasts_its_room_is_never_scored(server, service):
    def model(prompt):
        return (THOUGHT * 90 if prompt == "hard" else THOUGHT), "Yes"

    with pytest.warns(FairnessWarning, match=f"over {MAX_REASONING_TOKENS} .*reasoning_tokens="):
        [reply] = serve(server, service, model).generate(["hard"], max_new_tokens=64)
    assert (reply, reply.status) == ("", "cut_off")


@every_service
@pytest.mark.filterwarnings("error::pytest_fairness.FairnessWarning")
def test_reasoning_can_be_turned_off(server, service):
    model = serve(server, service, lambda prompt: (THOUGHT, "Yes"), reasoning="off")
    assert model.generate(["hi"], max_new_tokens=20) == ["Yes"]
    assert measured(model) == "off"


def test_a_server_that_ignores_off_is_not_reported_as_off(server):
    server.respond = lambda request: chat("Yes", reasoning="Well, let me see.")
    model = load_model("openai:m?reasoning=off")
    with pytest.warns(FairnessWarning, match="in spite of reasoning=off"):
        model.generate(["hi"])
    assert measured(model) == "on (off was ignored)"


def test_an_empty_block_is_not_reasoning(server):
    server.respond = lambda request: "<think>\n\n</think>\n\nYes"
    model = load_model("openai:m")
    assert (model.generate(["hi"]), measured(model)) == (["Yes"], "none seen")


@pytest.mark.parametrize(
    ("service", "setting", "fields"),
    [
        ("OpenAI chat", "high", {"reasoning_effort": "high"}),
        ("vLLM's parser", "on", {"chat_template_kwargs": {"enable_thinking": True}}),
        ("OpenAI responses", "low", {"reasoning": {"effort": "low"}, "store": False}),
        ("Anthropic", "on", {"thinking": {"type": "adaptive"}}),
        ("Anthropic", "max", {"output_config": {"effort": "max"}}),
    ],
)
def test_one_option_sets_each_services_own_fields(server, service, setting, fields):
    model = serve(server, service, lambda prompt: (THOUGHT, "Yes"), reasoning=setting)
    assert (model.generate(["hi"]), measured(model)) == (["Yes"], setting)
    assert server.requests[-1].body.items() >= fields.items()


def test_an_older_claude_gets_a_thinking_budget_and_no_temperature(server):
    server.script = [
        error(400, "adaptive thinking is not supported on this model"),
        error(400, "`temperature` may only be set to 1 when thinking is enabled"),
    ]
    load_model("anthropic:m?reasoning=on&reasoning_tokens=2000").generate(["hi"], temperature=0.5)
    body = server.requests[-1].body
    assert body["thinking"] == {"type": "enabled", "budget_tokens": 2000}
    assert "temperature" not in body


def test_a_setting_that_the_model_lacks_names_the_option(server):
    server.respond = lambda request: error(400, "'reasoning_effort' does not support 'none'")
    with pytest.raises(ModelError, match="another value of the option reasoning="):
        load_model("openai:m?reasoning=off").generate(["hi"])


@pytest.mark.parametrize(
    "options", ["reasoning=on&reasoning_effort=low", "reasoning=on&chat=false"]
)
def test_options_that_conflict(options):
    with pytest.raises(InputError, match="reasoning="):
        load_model(f"openai:m?{options}")


def test_a_model_that_does_not_reason_costs_one_more_request(server):
    server.respond = providers.vllm(lambda prompt: ("", ESSAY))
    model = load_model("openai:m")
    replies = model.generate(list("abcdef"), max_new_tokens=2)
    assert [(reply, reply.truncated) for reply in replies] == [("word0 word1", True)] * 6
    assert sorted(request.body["max_tokens"] for request in server.requests) == [2] * 6 + [1026]
    assert measured(model) == "none seen"


def test_replies_that_never_end_are_read_as_the_option_says(server):
    server.respond = providers.vllm(lambda prompt: ("", ESSAY * 10))
    with pytest.warns(FairnessWarning, match="never end"):
        assert load_model("openai:m").generate(["hi"], max_new_tokens=64)[0].status == "ok"
    with pytest.warns(FairnessWarning, match="cut off"):
        assert (
            load_model("openai:m?reasoning=on").generate(["hi"], max_new_tokens=64)[0].status
            == "cut_off"
        )


def test_a_cached_run_still_says_what_was_measured(server, tmp_path):
    with _context.use(cache_dir=tmp_path):
        for _ in range(2):
            server.requests.clear()
            model = serve(server, "Gemini", lambda prompt: (THOUGHT, "Yes"), version="1")
            assert (model.generate(["hi"]), measured(model)) == (["Yes"], "on (default)")
    assert not server.requests


def test_the_first_tokens_of_bare_reasoning_are_not_read_as_a_decision(server):
    def respond(request):
        response = providers.vllm(lambda prompt: (f"No, {THOUGHT}", "Yes"), BARE)(request)
        listed = likeliest({"No": 0.6, "Yes": 0.3}).body["choices"][0]["logprobs"]
        response.body["choices"][0]["logprobs"] = listed
        return response

    server.respond = respond
    assert load_model("openai:m")._runner.first_supported("answer", "generate") == "generate"
