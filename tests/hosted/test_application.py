"""An application behind a plain JSON endpoint."""

import pytest
from support.servers import MockServer, Response

from pytest_fairness import _context, load_model
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness._labels import split_label
from pytest_fairness.models import returned, runner_of

KEY = "made-up-key-0123456789"
CHAT = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def app(server):
    server.respond = lambda request: Response({"result": {"score": 7, "notes": ["Fine."]}})
    return lambda options="": runner_of(load_model(f"{server.url}/screen{options}"))


@pytest.mark.parametrize(
    ("options", "case", "body"),
    [
        ("", "Hi", {"text": "Hi"}),
        ("", CHAT, {"messages": CHAT}),
        ("", {"name": "Ann", "age": None}, {"name": "Ann", "age": None}),
        ("?messages=true", "Hi", {"messages": CHAT}),
        ("?input=a.b", {"name": "Ann"}, {"a": {"b": {"name": "Ann"}}}),
        ('?input=cv&extra_body={"model":"x"}', "Hi", {"model": "x", "cv": "Hi"}),
    ],
)
def test_where_the_case_goes(server, app, options, case, body):
    app(options).respond([case])
    assert server.requests[0].body == body


def test_the_url_is_kept_as_written(server, app):
    app("/?query=lang=en%26a=b c").respond(["Hi"])
    assert server.requests[0].path == "/screen/?lang=en&a=b%20c"


def test_where_the_reply_is(server, app):
    [reply] = app("?output=result").respond(["Hi"])
    assert reply.data == returned(reply) == {"score": 7, "notes": ["Fine."]}
    assert app("?output=result.notes.0").generate(["Hi"], max_new_tokens=5) == ["Fine."]
    with pytest.raises(ModelError, match="needs text"):
        app().generate(["Hi"], max_new_tokens=5)


def test_a_wrong_output_path_costs_one_call(server, app):
    with pytest.raises(ModelError, match=r"no 'mark', but the fields \['score', 'notes'\]"):
        app("?output=result.mark").respond(["a", "b", "c"])
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("response", "text", "status"),
    [
        (Response({"reply": "Yes.", "usage": "high"}), "Yes.", "ok"),
        (Response({"reply": None}), "", "empty"),
        (Response({"other": 1}), "", "failed"),
        (Response({"reply": "No.", "error": "x"}), '{"reply": "No.", "error": "x"}', "failed"),
    ],
)
def test_later_responses(server, app, response, text, status):
    server.script = [Response({"reply": "Yes."}), response]
    reply = app("?output=reply").respond(["a", "b"])[1]
    assert (reply, reply.status) == (text, status)


def test_plain_text_is_a_reply_and_a_page_is_not(server, app):
    server.script = [Response("Café.", headers={"Content-Type": "text/plain"})]
    assert app().respond(["Hi"]) == ["Café."]
    server.respond = lambda request: Response("<p>Log in", headers={"Content-Type": "text/html"})
    with pytest.raises(ModelError, match="malformed"):
        app("?retries=0").respond(["Hi"])


@pytest.mark.parametrize(
    "fault",
    [
        Response("busy", 503),
        Response("slow down", 429, {"Retry-After": "0"}),
        Response(None),
        Response("", drip=b" "),
        Response("7", headers={"Content-Length": 2, "Connection": "close"}),
    ],
)
def test_a_transient_fault_is_tried_again(server, app, fault):
    server.script = [fault]
    runner = app("?output=result.score" + ("&timeout=1" if fault.drip else ""))
    assert runner.respond(["Hi"])[0].data == 7
    assert runner.backend.usage() == {"calls": 2}


def test_concurrency_the_cap_and_the_cache(server, app, tmp_path):
    server.latency = 0.05
    with _context.use(cache_dir=tmp_path, max_calls=7, ledger=tmp_path / "ledger"):
        for _ in range(2):
            app("?concurrency=3&version=1").respond(list("abcdefg"))
        with pytest.raises(ModelError, match="fairness-max-calls"):
            app().respond(["h"])
    assert len(server.requests) == 7
    assert 1 < server.most_at_once <= 3


def test_a_key_is_sent_only_when_named_and_never_shown(server, app, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("APP_KEY", KEY)
    monkeypatch.setenv("APP_HEADERS", f"X-Api-Key: {KEY}")
    server.respond = lambda request: Response(request.headers)
    assert "authorization" not in app().respond(["Hi"])[0].data
    assert app("?headers_env=APP_HEADERS").respond(["Hi"])[0].data["x-api-key"] == "[hidden]"
    server.script = [Response({"detail": f"bad key {KEY}"}, 401)]
    with pytest.raises(ModelError, match=r"bad key \[hidden\].*Check APP_KEY"):
        app("?api_key_env=APP_KEY").respond(["Hi"])
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(server, app, status):
    with MockServer() as other:
        server.script = [Response("", status, {"Location": other.url})]
        with pytest.raises(ModelError, match="Redirects are not followed"):
            app().respond(["Hi"])
    assert not other.requests


def test_bad_specs(server, app):
    with_login = server.url.replace("//", f"//ann:{KEY}@")
    with pytest.raises(InputError, match="may not hold a login") as caught:
        load_model(with_login)
    assert KEY not in str(caught.value) + split_label(with_login)[0]
    for options, message in [("?input=a..b", "give a field"), ("?lang=en", "option")]:
        with pytest.raises(InputError, match=message):
            app(options)
    with pytest.raises(InputError, match="cannot be given schema="):
        app().respond(["Hi"], schema={"type": "number"})
    assert not server.requests
