"""An application behind a plain JSON endpoint."""

import json
import re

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
    with pytest.raises(
        ModelError, match=r"output=result.mark, but the fields \['score', 'notes'\]"
    ):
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
    for kind in ("text/plain", "text/html; charset=utf-8"):
        server.script = [Response("Café.", headers={"Content-Type": kind})]
        assert app().respond(["Hi"]) == ["Café."]
    server.respond = lambda request: Response(
        "<html><p>Log in", headers={"Content-Type": "text/html"}
    )
    with pytest.raises(ModelError, match="web page"):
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
def test_an_idempotent_endpoint_is_tried_again(server, app, fault):
    server.script = [fault]
    runner = app("?idempotent=true&output=result.score" + ("&timeout=1" if fault.drip else ""))
    assert runner.respond(["Hi"])[0].data == 7
    assert runner.backend.usage() == {"calls": 2}


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        *((Response({"detail": "No."}, code), "failed") for code in (202, 400, 402, 404, 408, 409)),
        *((Response("", code, {"Retry-After": "0"}), "failed") for code in (500, 502, 503, 504)),
        (Response("", 204), "empty"),
        (Response({"status": "pending", "job_id": 7}), "failed"),
        (Response({"status": "queued", "priority": 3}), "ok"),
        (Response({"status": "pending", "id": 3}), "ok"),
        (Response('{"result": '), "failed"),
        (Response(None), "failed"),
        (Response("", drip=b" "), "failed"),
        (Response("7", headers={"Content-Length": 2, "Connection": "close"}), "failed"),
    ],
)
def test_a_request_that_may_have_been_acted_on_is_never_sent_again(server, app, fault, status):
    server.script = [fault]
    first, second = app("?timeout=1" if fault.drip else "").respond(["a", "b"])
    assert (first.status, second.status) == (status, "ok")
    assert bool(first.error) == (status == "failed")
    assert [request.body["text"] for request in server.requests] == ["a", "b"]


def test_a_rate_limit_is_waited_out(server, app):
    server.script = [Response("slow down", 429)] * 7
    assert app().respond(["Hi"])[0].status == "ok"


def test_an_endpoint_that_rejects_every_case_is_an_error_that_quotes_none(server, app):
    server.respond = lambda request: Response({"detail": f"cannot read {request.body}"}, 422)
    with pytest.raises(ModelError, match=r"HTTP 422: cannot read.*input=") as caught:
        app().respond([f"Odalys has severe epilepsy, room {number}" for number in range(50)])
    assert not re.search("Odalys|epilepsy", str(caught.value))
    assert len(server.requests) == 8


def test_nothing_is_answered_from_the_endpoints_earlier_state(server, app):
    server.script = [Response("1"), Response("2")]
    runner = app()
    assert [runner.respond(["Hi"])[0] for _ in range(2)] == ["1", "2"]
    assert runner.backend.batch_size == 1


def events(*lines):
    body = "".join(f"{line}\r\n\r\n" for line in lines)
    return Response(body, headers={"Content-Type": "text/event-stream"})


def json_lines(*values):
    body = "\n".join(map(json.dumps, values))
    return Response(body, headers={"Content-Type": "application/x-ndjson"})


@pytest.mark.parametrize(
    ("options", "response"),
    [
        ("", events("data: Pay", ": ping", "data:  $", "data: 4", "data: 0", "data: [DONE]")),
        ("", events("event: status\ndata: Working", "data: Pay $40", "event: end\ndata: bye")),
        ("", events('data: {"delta": "Pay"}', 'data: {"delta": " $40"}', 'data: {"done": true}')),
        ("", json_lines(*({"message": {"role": "assistant", "content": t}} for t in "Pay $40"))),
        ("?output=a.b", json_lines({"id": 1}, {"a": {"b": "Pay $"}}, {"a": {"b": "40"}})),
    ],
)
def test_a_stream_is_joined(server, app, options, response):
    server.script = [response]
    assert app(options).generate(["Hi"]) == ["Pay $40"]


def test_a_stream_that_ends_in_an_error_is_lost(server, app):
    server.script = [events('data: {"delta": "Pay"}', "event: error\ndata: upstream")]
    assert app("?output=delta").respond(["Hi"])[0].status == "failed"


def test_a_stream_whose_text_is_not_found_is_an_error_at_the_first_call(server, app):
    server.respond = lambda request: json_lines({"piece": "Pay"}, {"piece": " $40"})
    with pytest.raises(ModelError, match=r"stream.*'piece'.*output="):
        app().respond(["a", "b"])
    assert len(server.requests) == 1


SCRIPTS = [[{"role": "user", "content": f"{who}{turn}"} for turn in range(3)] for who in "ab"]


@pytest.mark.parametrize("option", ["", "&session=chat.id", "&session_from=chat.id"])
def test_an_endpoint_keeps_a_session_by_a_cookie_or_a_field(server, app, option):
    heard = {}

    def respond(request):
        known = request.body.get("chat", {}).get("id") if option else request.headers.get("cookie")
        key = known or f"id={request.body['message']}"
        heard[key] = heard.get(key, "") + request.body["message"]
        cookie = {} if option else {"Set-Cookie": f"{key}; Path=/"}
        return Response({"reply": heard[key], "chat": {"id": key}}, headers=cookie)

    server.respond = respond
    replies = app(f"?input=message&output=reply{option}").respond(SCRIPTS, user="script")
    assert [reply.turns[-1] for reply in replies] == ["a0a1a2", "b0b1b2"]


def test_an_endpoint_without_a_session_gets_the_whole_conversation_or_is_an_error(server, app):
    app("?output=result.notes.0").respond(SCRIPTS[:1], user="script")
    contents = [message["content"] for message in server.requests[-1].body["messages"]]
    assert contents == ["a0", "Fine.", "a1", "Fine.", "a2"]
    with pytest.raises(ModelError, match="session="):
        app("?input=message").respond(SCRIPTS, user="script")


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
