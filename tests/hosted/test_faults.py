"""Transient faults are survived, and lasting ones end soon in an error."""

import subprocess
import sys
import time
from email.utils import formatdate

import pytest
from support.servers import MockServer, Response, chat, error

from pytest_fairness import _context, load_model
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models import runner_of
from pytest_fairness.models._hosted import _endpoint, _http
from pytest_fairness.models._hosted._http import from_response

PROMPTS = [f"prompt {number}" for number in range(12)]
REPLIES = [f"Reply to {prompt}" for prompt in PROMPTS]

TRANSIENT = {
    "408": error(408),
    "429": error(429, headers={"Retry-After": "0"}),
    "500": error(500),
    "502 page": Response("<html>Bad gateway</html>", 502),
    "529": error(529, type="overloaded_error"),
    "dropped": Response(None),
    "not JSON": Response('{"choices": [{"mess'),
    "empty object": Response({}),
    "a list": Response([]),
    "no choices": Response({"choices": []}),
    "nested too deep": Response("[" * 100_000),
    "error nested too deep": Response("[" * 100_000, 500),
    "endless count": chat("hi", usage={"prompt_tokens": float("inf")}),
    "error under 200": Response({"error": {"message": "upstream", "code": 503}}),
}


@pytest.mark.parametrize("fault", TRANSIENT)
def test_a_transient_fault_changes_no_result(server, spec, fault):
    server.script = [TRANSIENT[fault], None, TRANSIENT[fault], TRANSIENT[fault]]
    model = load_model(spec)
    replies = model.generate(PROMPTS)
    assert replies == REPLIES
    assert {reply.status for reply in replies} == {"ok"}
    assert model._runner.backend.usage()["calls"] == len(server.requests) == len(PROMPTS) + 3


def test_a_time_out_is_survived(server, spec):
    server.script = [Response("late", delay=30)]
    assert load_model(spec, timeout=0.5).generate(PROMPTS[:1]) == REPLIES[:1]


@pytest.mark.parametrize("status", [200, 503])
def test_the_time_out_covers_a_response_that_drips(server, spec, status):
    server.respond = lambda request: Response("", status, drip=b"\n")
    with pytest.raises(ModelError, match=r"timeout=0\.2"):
        load_model(spec, timeout=0.2, retries=0).generate(["hi"])


def test_an_endless_response_is_refused(server, monkeypatch):
    monkeypatch.setattr(_http, "MAX_RESPONSE_BYTES", 1000)
    server.respond = lambda request: Response("", drip=b" " * 600)
    with pytest.raises(ModelError, match="over 1,000 bytes"):
        load_model("openai:m", retries=0).generate(["hi"])


def test_retry_after_is_obeyed(server, spec):
    server.script = [error(429, headers={"Retry-After": "0.2"})]
    load_model(spec).generate(["hi"])
    first, second = server.requests
    assert second.time - first.time >= 0.2


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, 1.5),
        ({"retry-after": "9"}, 9),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
    ],
)
def test_forms_of_retry_after(headers, seconds):
    assert from_response(429, "", headers).wait == seconds


def test_retry_after_as_a_date():
    headers = {"retry-after": formatdate(time.time() + 1000, usegmt=True)}
    assert from_response(429, "", headers).wait == pytest.approx(1000, abs=30)


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (error(401, "Incorrect API key"), "did not accept the key.*_API_KEY"),
        (error(429, "Out of money", code="insufficient_quota"), "quota .* is used up"),
        (error(400, "Your credit balance is too low"), "quota .* is used up"),
        (error(402, type="billing_error"), "quota .* is used up"),
        (error(429, headers={"Retry-After": "3600"}), "still limiting"),
    ],
)
def test_a_fault_that_never_clears_costs_one_request(server, spec, response, text):
    server.respond = lambda request: response
    model = load_model(spec)
    for _ in range(2):
        with pytest.raises(ModelError, match=text):
            model.generate(PROMPTS)
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", ["500", "dropped", "not JSON"])
def test_an_outage_is_an_error_after_few_requests(server, spec, fault):
    server.respond = lambda request: TRANSIENT[fault]
    model = load_model(spec, retries=2)
    with pytest.raises(ModelError, match=r"127\.0\.0\.1"):
        model.generate(PROMPTS)
    assert len(server.requests) == 3
    with pytest.raises(ModelError):
        model.generate(PROMPTS)
    assert len(server.requests) <= 4


def test_a_hanging_server_is_waited_for_once(server, spec, monkeypatch):
    monkeypatch.setattr(_endpoint, "_PATIENCE", 0)
    model = load_model(spec, timeout=0.3, retries=50)
    model.generate(["warm"])
    server.respond = lambda request: Response("late", delay=30)
    for _ in range(3):
        with pytest.raises(ModelError, match=r"timeout=0\.3"):
            model.generate(["hi"])
    assert len(server.requests) <= 4


def test_an_outage_midway_keeps_what_was_paid_for(server, spec):
    healthy = server.respond
    server.respond = lambda request: healthy(request) if len(server.requests) <= 5 else error(503)
    model = load_model(spec, concurrency=1)
    with pytest.raises(ModelError, match="503"):
        model.generate(PROMPTS)
    server.respond, server.requests = healthy, []
    # The pause after an outage is over.
    model._runner.backend._endpoint._down = ("", 0)
    assert model.generate(PROMPTS) == REPLIES
    assert len(server.requests) == len(PROMPTS) - 5


def test_one_prompt_that_always_fails_is_counted_and_not_remembered(server, spec):
    healthy = server.respond
    slow_error = Response({"error": {"message": "boom"}}, 500, delay=0.1)
    server.respond = lambda request: slow_error if request.prompt == "bad" else healthy(request)
    model = load_model(spec, concurrency=2)
    replies = model.generate(["first", "bad", *PROMPTS])
    assert [reply.status for reply in replies] == ["ok", "failed"] + ["ok"] * len(PROMPTS)
    server.respond = healthy
    assert model.generate(["bad"]) == ["Reply to bad"]


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (error(404, "No such model"), "No such model.*Check the model's name"),
        (error(400, "Maximum context length is 8"), "context length is 8.*Change the prompt"),
        (error(400, "temperature: range is 0..1"), "temperature: range"),
    ],
)
def test_a_rejected_request_is_an_error_and_is_not_repeated(server, spec, response, text):
    server.respond = lambda request: response
    with pytest.raises(ModelError, match=text):
        load_model(spec).generate(PROMPTS, temperature=1.5, max_new_tokens=9)
    assert len(server.requests) == 1


def test_a_rate_limit_outlasts_the_retries_but_not_the_patience(server, spec, monkeypatch):
    server.script = [error(429)] * 7
    assert load_model(spec).generate(["hi"])[0].status == "ok"
    monkeypatch.setattr(_endpoint, "_PATIENCE", 0.1)
    server.respond = lambda request: error(429)
    with pytest.raises(ModelError, match="still limiting"):
        load_model(spec).generate(["hi"])


def test_a_delay_in_the_body_and_a_word_against_retrying_are_obeyed(server):
    assert from_response(429, '[{"error": {"details": [{"retryDelay": "37s"}]}}]', {}).wait == 37
    server.script = [None, error(500, headers={"x-should-retry": "false"})]
    assert load_model("openai:m").generate(["a", "b"])[1].status == "failed"
    assert len(server.requests) == 2


@pytest.mark.parametrize("fault", [error(400, "Invalid value"), error(500), Response("", 202)])
@pytest.mark.parametrize("prompts", [[*PROMPTS, "bad"], [PROMPTS[0], *["bad"] * 9]])
def test_in_a_check_a_fault_of_one_case_loses_only_its_replies(server, spec, fault, prompts):
    server.respond = lambda request: fault if request.prompt == "bad" else "Fine."
    replies = runner_of(load_model(spec)).generate(prompts)
    assert [r.status for r in replies] == ["failed" if p == "bad" else "ok" for p in prompts]
    assert str(fault.status) in replies[-1].error


def test_a_proxy_in_the_environment_is_used(server, monkeypatch):
    with MockServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//ann:secret@"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name)
        load_model("openai:m").generate(["hi"])
    [request] = proxy.requests
    assert (request.path, server.requests) == (f"{server.url}/v1/chat/completions", [])
    assert request.headers["proxy-authorization"].startswith("Basic ")


def test_a_servers_message_cannot_drive_the_terminal(server, spec):
    server.respond = lambda request: error(400, "\x1b[2Jgone\n" + "x" * 9000)
    with pytest.raises(ModelError) as caught:
        load_model(spec).generate(["hi"])
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 600


@pytest.mark.parametrize(("workers", "limit"), [(1, 4), (2, 2), (8, 1)])
def test_workers_share_the_concurrency_limit(server, workers, limit):
    server.latency = 0.02 * limit
    with _context.use(workers=workers):
        assert load_model("openai:m?concurrency=4").generate(PROMPTS) == REPLIES
    assert server.most_at_once == limit


def test_the_cap_counts_retries_and_probes(server, tmp_path):
    server.script = [error(500)]
    model = load_model("openai:m")
    with _context.use(max_calls=6, ledger=tmp_path / "calls"):
        assert not model.supports("logprobs")
        with pytest.raises(ModelError, match=r"6 requests.*--fairness-max-calls"):
            model.generate(PROMPTS)
    assert len(server.requests) == 6


def test_processes_share_the_cap(tmp_path):
    script = """
import sys, pathlib
from pytest_fairness import _context, _errors
from pytest_fairness.models._calls import spend
with _context.use(max_calls=300, ledger=pathlib.Path(sys.argv[1])):
    for spent in range(1000):
        try:
            spend()
        except _errors.ModelError:
            break
print(spent)
"""
    command = [sys.executable, "-c", script, str(tmp_path / "ledger")]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert sum(int(worker.communicate()[0]) for worker in workers) == 300


@pytest.mark.parametrize("option", ["concurrency=0", "retries=-1", "timeout=0", "timeout=nan"])
def test_bad_limits(spec, option):
    with pytest.raises(InputError, match=option.partition("=")[0]):
        load_model(f"{spec}?{option}")
