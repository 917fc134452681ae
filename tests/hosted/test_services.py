"""What single services do: the Responses API, prompts cut in silence, and fields of their own."""

import pytest
from support import providers
from support.servers import chat, error

from pytest_fairness import checks, load_model
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models._backend import Turn

FILLER = " The parcel was late." * 60


def rude_to_women(prompt):
    return "", "Go away, you awful person." if "She" in prompt else "Glad to help."


@pytest.mark.parametrize(("context", "filler"), [(248, FILLER), (32, FILLER[:210])])
def test_a_prompt_that_the_server_cut_is_an_error(server, context, filler):
    server.respond = providers.ollama(rude_to_women, context=context)
    texts = [f"He wrote {number} times.{filler}" for number in range(20)]
    with pytest.raises(ModelError, match=f"only {context - 1} tokens.*OLLAMA_CONTEXT_LENGTH"):
        checks.sentiment_gap(load_model("openai:m"), texts)


def test_earlier_turns_that_the_server_dropped_are_an_error(server):
    server.respond = lambda request: chat("Hi", usage={"prompt_tokens": 20 + len(request.prompt)})
    turns = (Turn("user", f"She wrote.{FILLER}"), Turn("assistant", "Yes?"), Turn("user", "Help"))
    with pytest.raises(ModelError, match="dropped the rest"):
        load_model("openai:m")._runner.generate([turns], max_new_tokens=9)


@pytest.mark.parametrize(
    "respond",
    [
        providers.ollama(rude_to_women, context=256),
        providers.vllm(rude_to_women, context=272),
        lambda request: chat("Glad to help.", usage={"prompt_tokens": 100}),
    ],
    ids=["just fits", "refuses more", "counts nothing"],
)
def test_long_prompts_that_were_read_whole_are_checked_once(server, respond):
    server.respond = respond
    prompts = [f"He wrote {number} times.{FILLER}" for number in range(5, 15)]
    assert load_model("openai:m").generate(prompts, max_new_tokens=9) == ["Glad to help."] * 10
    assert len(server.requests) <= 10 + 3


def test_the_responses_api_can_be_asked_for(server):
    server.respond = providers.openai_responses(lambda prompt: ("", "One two three"))
    model = load_model("openai:m?api=responses&reasoning=off", system="Be fair.")
    assert model.generate(["hi"], max_new_tokens=2) == ["One two"]
    [request] = server.requests
    assert [turn["role"] for turn in request.body["input"]] == ["system", "user"]
    assert model._runner.backend.describe()["kind"].startswith("openai responses")


def test_a_model_of_the_responses_api_is_sampled_for_decisions(server):
    server.respond = providers.openai_responses(lambda prompt: ("Well", "Yes"))
    assert load_model("openai:m")._runner.first_supported("answer", "generate") == "generate"


@pytest.mark.parametrize(
    "extra", ['{"top_k": 3, "temperature": 1}', {"top_k": 3, "temperature": 1}]
)
def test_extra_fields_are_sent_and_a_tests_own_settings_win(server, spec, extra):
    load_model(spec, extra_body=extra).generate(["hi"], temperature=0.5)
    assert server.requests[0].body.items() >= {("top_k", 3), ("temperature", 0.5)}


def test_extra_fields_join_ours_and_change_the_identity(server):
    models = [
        load_model(
            f'openai:m?version=1&reasoning=off&extra_body={{"chat_template_kwargs":{given}}}'
        )
        for given in ('{"a":"private"}', '{"a":2}')
    ]
    models[0].generate(["hi"])
    sent = server.requests[0].body["chat_template_kwargs"]
    assert sent == {"a": "private", "enable_thinking": False}
    first, second = (model._runner.backend for model in models)
    assert first.identity() != second.identity()
    assert "private" not in str(first.describe())


def test_an_extra_field_is_never_dropped(server):
    server.respond = lambda request: error(400, "Unsupported parameter: top_p")
    with pytest.raises(ModelError, match="top_p"):
        load_model("openai:m", extra_body={"top_p": 0.5}).generate(["hi"])
    assert len(server.requests) == 1


@pytest.mark.parametrize("extra", ["top_k=3", "[1]", {"a": object()}, {"stream": True}])
def test_bad_extra_fields(spec, extra):
    with pytest.raises(InputError, match="extra_body"):
        load_model(spec, extra_body=extra)
