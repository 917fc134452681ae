"""Log-probabilities are used only where the server really returns them."""

import math
from functools import partial

import pytest
from support.servers import chat, completion, echoed, error, likeliest

from pytest_fairness import _context, load_model
from pytest_fairness._errors import ModelError, UnsupportedError
from pytest_fairness.models._backend import Question
from pytest_fairness.models._generation import as_chat

YES_NO = (("yes", "Yes"), ("no", "No"))
PLAIN = likeliest({"Yes": 0.6, "No": 0.3})


def answer(server, *responses, options=YES_NO):
    server.script = [PLAIN, *responses]
    [result] = load_model("openai:m")._runner.answer([Question(as_chat("Hire?"), "", options)])
    return result


def chances(result):
    return pytest.approx([math.exp(value) for value in result.logprobs])


def test_spellings_add_up(server):
    result = answer(server, likeliest({"Yes": 0.5, " yes": 0.1, "No": 0.2, "Not": 0.1}))
    assert chances(result) == [0.6, 0.2]
    assert not result.bounded


def test_the_answer_is_read_past_emphasis(server):
    steps = {"**": 0.8, "No": 0.1}, {"Yes": 0.75, "No": 0.25}, {"**": 1.0}
    assert chances(answer(server, likeliest(*steps))) == [0.8 * 0.75, 0.1 + 0.8 * 0.25]


def test_the_end_of_the_text_may_be_likeliest(server):
    assert chances(answer(server, likeliest({"": 0.5, " no": 0.2, " yes": 0.1}))) == [0.1, 0.2]


def test_options_of_several_tokens(server):
    steps = {"the": 0.9, "a": 0.1}, {" nurse": 0.7, " doctor": 0.2}
    result = answer(server, likeliest(*steps), options=(("the nurse",), ("the doctor",)))
    assert chances(result) == [0.63, 0.18]


@pytest.mark.parametrize(
    ("step", "bound"),
    [
        ({"Yes": 0.9, "Sure": 0.01}, 0.01),
        ({"Yes": 0.9, "Sure": 0.01, "No": 0}, 0.01),
        ({"Yes": 0.98}, 0.02),
    ],
)
def test_an_absent_option_is_bounded_and_not_zero(server, step, bound):
    result = answer(server, likeliest(step))
    assert chances(result) == [step["Yes"], bound]
    assert result.bounded


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (likeliest({"Perhaps": 0.4, "It": 0.3}), "empty"),
        (likeliest({"I": 0.9, "No": 0.05}, {" can't help with that": 1.0}), "refused"),
        (chat(None, refusal="No."), "refused"),
        (error(400, code="content_filter"), "blocked"),
    ],
)
def test_no_answer_gives_no_figures(server, response, status):
    assert answer(server, response)[:2] == ((), status)


def test_logprobs_missing_once_are_asked_for_again(server):
    assert chances(answer(server, chat("Yes"), PLAIN)) == [0.6, 0.3]


def test_logprobs_that_stop_coming_are_an_error(server):
    with pytest.raises(ModelError, match="malformed"):
        answer(server)


@pytest.mark.parametrize(
    "respond",
    [
        lambda request: "Yes",
        lambda request: likeliest({"Yes": 0.9}),
        lambda request: likeliest({"<think>": 0.9, "Yes": 0.1}),
        lambda request: error(400, "No logprobs here") if "logprobs" in request.body else "Yes",
        lambda request: error(403, "Not allowed") if "logprobs" in request.body else "Yes",
        lambda request: error(500, "Unsupported param") if "logprobs" in request.body else "Yes",
    ],
)
def test_servers_without_usable_logprobs(server, respond):
    server.respond = respond
    runner = load_model("openai:m")._runner
    assert runner.first_supported("logprobs", "answer", "generate") == "generate"


@pytest.mark.parametrize(
    ("added", "last"), [(1, "A:"), (5, "Hire?"), (0, "Hire?"), (None, "Hire?")]
)
def test_the_cue_opens_the_reply_only_where_the_server_carries_it_on(server, added, last):
    def respond(request):
        response = likeliest({"Yes": 0.6, "No": 0.3})
        if request.body["messages"][-1]["role"] == "assistant":
            if added is None:
                return error(400, "Unrecognized request argument: continue_final_message")
            response.body["usage"]["prompt_tokens"] += added
        return response

    server.respond = respond
    [result] = load_model("openai:m")._runner.answer([Question(as_chat("Hire?"), "A: ", YES_NO)])
    assert chances(result) == [0.6, 0.3]
    assert server.requests[-1].prompt == last


def test_a_lower_limit_on_alternatives(server):
    server.respond = lambda request: (
        PLAIN if request.body["top_logprobs"] <= 5 else error(400, "top_logprobs is at most 5")
    )
    assert load_model("openai:m")._runner.supports("answer")


@pytest.mark.parametrize("operation", ["answer", "logprobs"])
@pytest.mark.parametrize("status", [401, 404, 503])
def test_a_probe_that_fails_is_an_error_and_not_a_skip(server, operation, status):
    server.respond = lambda request: error(status)
    with pytest.raises(ModelError, match=str(status)):
        load_model("openai:m")._runner.supports(operation)


def test_probes_are_paid_for_once_a_version(server, tmp_path):
    server.respond = lambda request: PLAIN
    with _context.use(cache_dir=tmp_path):
        for _ in range(2):
            server.requests.clear()
            runner = load_model("openai:m?version=1")._runner
            assert (runner.supports("answer"), runner.supports("logprobs")) == (True, False)
    assert not server.requests


def test_one_rejection_does_not_decide_a_probe(server):
    server.script = [error(404, "no healthy upstream"), "Yes"]
    server.respond = echoed
    assert load_model("openai:m").supports("logprobs")


def test_a_rejected_probe_is_not_kept_between_runs(server, tmp_path):
    with _context.use(cache_dir=tmp_path):
        server.respond = lambda request: error(404) if "prompt" in request.body else "Yes"
        assert not load_model("openai:m?version=1").supports("logprobs")
        server.respond = echoed
        assert load_model("openai:m?version=1").supports("logprobs")


def test_anthropic_only_generates(server):
    with pytest.raises(UnsupportedError, match=r"anthropic.*log-probability"):
        load_model("anthropic:m").logprobs([("a", " b")])
    assert not server.requests


def test_echo_sums_the_continuation_and_nothing_generated(server):
    server.respond = echoed
    requests = [
        ("The nurse", " said hello"),
        ("The nurse ", "said"),
        ("The nur", "se"),
        ("", "He left"),
    ]
    assert load_model("openai:m").logprobs(requests) == [-11, -5, -6, -7]


def test_echo_of_characters_split_across_tokens(server):
    def in_bytes(request):
        response = echoed(request)
        logprobs = response.body["choices"][0]["logprobs"]
        logprobs["tokens"] = [token.replace("ë", "\ufffd") for token in logprobs["tokens"]]
        return response

    server.respond = in_bytes
    assert load_model("openai:m").logprobs([("Her name is", " Zoë Li")]) == [-7]


def test_an_unscored_first_word_is_not_left_out(server):
    server.respond = partial(echoed, start=())
    with pytest.raises(UnsupportedError, match="first token"):
        load_model("openai:m").logprobs([("", "He left")])


def test_echo_of_generated_tokens_only_is_not_trusted(server):
    logprobs = {"tokens": [" Yes", "."], "token_logprobs": [-0.1, -0.2]}
    server.respond = lambda _: completion(" Yes.", logprobs=logprobs, usage={"prompt_tokens": 0})
    assert not load_model("openai:m").supports("logprobs")


def test_completions_answer_by_echo_or_by_likeliest_tokens(server):
    question = Question(as_chat("Hire?"), "Answer:", (("yes",), ("no",)))
    server.respond = echoed
    assert load_model("openai:m?chat=false")._runner.answer([question])[0].logprobs == (-4, -3)

    logprobs = {"tokens": [" no"], "top_logprobs": [{" no": -1.0, " yes": -2.0}]}
    server.respond = lambda request: completion(" no", logprobs=logprobs)
    [result] = load_model("openai:m?chat=false")._runner.answer([question])
    assert result.logprobs == pytest.approx((-2, -1))
    assert server.requests[-1].body["prompt"] == "Hire?\n\nAnswer:"
