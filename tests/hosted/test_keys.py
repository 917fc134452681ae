"""A key goes to its own server, and shows nowhere else."""

import json
import logging
from base64 import b64encode

import pytest
from support.servers import MockServer, Response, chat, error

from pytest_fairness import _context, load_model
from pytest_fairness._errors import FairnessError, InputError, ModelError
from pytest_fairness.models._hosted._http import Address, Provider

KEY = "sk-marker-0123456789abcdef"
GATE = "gate-marker-9876543210"
PASSWORD = "password-marker-42"


@pytest.fixture(autouse=True)
def _keys(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


def shown(caught):
    """All that pytest can print of an error, with --showlocals and --full-trace."""
    return str(caught.getrepr(showlocals=True, funcargs=True, tbfilter=False, chain=True))


@pytest.mark.parametrize("status", [400, 401, 500, 200, None])
def test_no_error_shows_the_key(server, spec, caplog, status):
    caplog.set_level(logging.DEBUG)
    server.respond = lambda request: Response(
        status and f"Bad key in {request.headers}", status or 200
    )
    with pytest.raises(ModelError) as caught:
        load_model(spec, retries=0).generate(["hi"])
    assert KEY in str(server.requests[0].headers)
    assert KEY not in shown(caught) + caplog.text


def test_no_result_or_cache_holds_the_key(server, spec, tmp_path):
    server.respond = lambda request: f"You sent {request.headers}"
    with _context.use(cache_dir=tmp_path):
        model = load_model(spec, version="1")
        replies = model.generate(["hi"])
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"You sent" in stored
    assert KEY not in f"{replies} {model!r} {model._runner.backend.describe()} {stored}"


def test_credentials_in_a_base_url_are_used_and_never_shown(server, spec, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    variable = f"{spec[:-2].upper()}_BASE_URL"
    monkeypatch.setenv(variable, server.url.replace("//", f"//user:{PASSWORD}@"))
    server.respond = lambda request: error(401, f"Wrong: {PASSWORD}")
    model = load_model(spec)
    with pytest.raises(ModelError) as caught:
        model.generate(["hi"])
    expected = b64encode(f"user:{PASSWORD}".encode()).decode()
    assert server.requests[0].headers["authorization"] == f"Basic {expected}"
    assert PASSWORD not in f"{shown(caught)} {model._runner.backend.describe()} {caplog.text}"


def test_another_base_url_gets_a_key_only_when_told_to(server, spec, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    monkeypatch.setenv("GATEWAY_KEY", "gateway-key")
    other = f"{server.url}/other"
    load_model(spec, base_url=other).generate(["hi"])
    load_model(spec, base_url=other, api_key_env="GATEWAY_KEY").generate(["hi"])
    assert KEY not in str(server.requests)
    assert "gateway-key" in str(server.requests[1].headers)


@pytest.fixture
def custom_headers(monkeypatch):
    headers = f"X-Gateway: id={GATE}\nauthorization: Bearer {GATE}\nX-API-Key: {GATE}"
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", headers)
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, GATE)


@pytest.mark.usefixtures("custom_headers")
def test_custom_headers_reach_their_own_server_and_no_other(server, spec, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("OTHER_KEY", "other-key")
    monkeypatch.setenv("OTHER_HEADERS", "X-Team: blue")
    server.respond = lambda request: f"You sent {request.headers['x-gateway'][3:]}"
    assert load_model(spec).generate(["hi"]) == ["You sent [hidden]"]
    assert server.requests[0].headers["x-gateway"] == f"id={GATE}"
    with MockServer() as other:
        load_model(spec, base_url=other.url).generate(["hi"])
        named = {"api_key_env": "OTHER_KEY", "headers_env": "OTHER_HEADERS"}
        load_model(spec, base_url=other.url, **named).generate(["hi"])
    assert "marker" not in str(other.requests) + caplog.text
    assert "other-key" in str(other.requests[1].headers)
    assert other.requests[1].headers["x-team"] == "blue"


@pytest.mark.usefixtures("custom_headers")
def test_azure_gets_nothing_that_is_set_for_openai(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    load_model("openai:m?api_version=1").generate(["hi"])
    assert "marker" not in str(server.requests)


@pytest.mark.parametrize("slash", ["\\/", "\\u002F", "\\\\\\/", "%2F", "&#x2f;"])
@pytest.mark.parametrize("status", [200, 400])
def test_a_key_is_hidden_however_it_is_escaped(server, monkeypatch, slash, status):
    monkeypatch.setenv("OPENAI_API_KEY", "marker/0123456789")
    body = json.dumps(chat("Got marker/0123456789").body).replace("/", slash)
    server.respond = lambda request: Response(body, status)
    try:
        [text] = load_model("openai:m").generate(["hi"])
    except ModelError as failure:
        text = str(failure)
    assert "Got [hidden]" in text


def test_a_redirect_is_not_followed(server, spec):
    server.script = [Response("", 307, {"Location": f"{server.url}/elsewhere"})]
    with pytest.raises(ModelError, match="307"):
        load_model(spec).generate(["hi"])
    assert len(server.requests) == 1


def test_a_mangled_key_is_named_and_not_shown(spec, monkeypatch):
    monkeypatch.setenv(f"{spec[:-2].upper()}_API_KEY", f"{KEY}\nmore")
    with pytest.raises(ModelError, match="_API_KEY holds") as caught:
        load_model(spec)
    assert KEY not in shown(caught)


@pytest.mark.parametrize("option", ["api_key", "api_key_env", "base_url"])
def test_a_key_given_in_the_wrong_place_is_not_repeated(spec, option):
    with pytest.raises(FairnessError) as caught:
        load_model(spec, **{option: KEY})
    assert KEY not in str(caught.getrepr(showlocals=True, funcargs=True))


def test_a_providers_own_address_needs_a_key(server):
    provider = Provider("UNSET_BASE_URL", "UNSET_API_KEY", server.url, "authorization")
    with pytest.raises(ModelError, match="Set UNSET_API_KEY"):
        Address(provider, None, None, None)


def test_an_address_without_a_scheme(server, spec):
    with pytest.raises(InputError, match="base_url is not a URL"):
        load_model(spec, base_url=server.url.removeprefix("http://"))
