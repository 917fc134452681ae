"""An application behind a plain JSON endpoint: each case is posted, and the response is read."""

import json
import time
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import HTTPRedirectHandler, Request, build_opener

from pytest_fairness._errors import InputError, ModelError
from pytest_fairness._hashing import digest
from pytest_fairness.language import is_error_text
from pytest_fairness.models import _backend as b
from pytest_fairness.models._generation import argument_of
from pytest_fairness.models._hosted._address import Address, Provider
from pytest_fairness.models._hosted._endpoint import Endpoint, Json
from pytest_fairness.models._hosted._extra import described_extra, merged, read_extra_body
from pytest_fairness.models._hosted._faults import Fault, from_response
from pytest_fairness.models._hosted._transport import (
    MAX_RESPONSE_BYTES,
    Exchange,
    timed_out,
    too_large,
)
from pytest_fairness.models._messages import LayoutError, is_conversation
from pytest_fairness.models._reply import Reply
from pytest_fairness.models._returned import reply_from

# An application has no usual address, so no key is sent unless the user names one.
_NO_PROVIDER = Provider("", "", "", None, "authorization")
_CHUNK_BYTES = 2**16


class ApplicationBackend(b.Backend):
    def __init__(
        self,
        url: str,
        *,
        version: str | None = None,
        input: str | None = None,
        output: str | None = None,
        messages: bool = False,
        query: str | None = None,
        extra_body: object = "{}",
        api_key_env: str | None = None,
        headers_env: str | None = None,
        **limits: Any,
    ) -> None:
        __tracebackhide__ = True
        if not url.isascii() or any(mark in url for mark in " #"):
            raise InputError(f"Got the URL {url!r}; write spaces, '#' and the like as %20 or %23.")
        address = Address(_NO_PROVIDER, url, api_key_env, headers_env)
        # An address is kept without its last slash, and many frameworks insist on theirs.
        self._ending = "/" if url.endswith("/") else ""
        if query:
            self._ending += f"?{quote(query, safe='=&%+')}"
        self._endpoint = _ApplicationEndpoint(_PlainTransport(address), **limits)
        self.batch_size = b.batch_size_for(self._endpoint.concurrency)
        self._version = version
        self._input = _path("input", input)
        self._output = _path("output", output)
        self._messages = messages
        self._extra = read_extra_body(extra_body, reserved=())
        self._output_seen = False
        settings = {
            "input": input,
            "output": output,
            "messages": messages,
            "query": query and digest(query),
            "extra_body": described_extra(self._extra),
        }
        self._settings = {option: value for option, value in settings.items() if value}

    def supports(self, operation: b.Operation) -> bool:
        return operation == "generate"

    def takes(self, feature: b.Feature) -> bool:
        return feature in ("any case", "tool turns")

    def describe(self) -> dict[str, Any]:
        known = {} if self._version is None else {"version": self._version}
        return {"kind": "http", "host": self._endpoint.address.host, **known, **self._settings}

    def identity(self) -> str | None:
        url = self._endpoint.address.url + self._ending
        return self._version and digest(url, self._version, self._settings, length=32)

    def usage(self) -> dict[str, int]:
        return {"calls": self._endpoint.usage["calls"]}

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        return self._endpoint.each(self._reply, requests)

    def _reply(self, request: b.Generation) -> str:
        body = self._body(request)
        outcome = self._endpoint.post(self._ending, body, lambda data: data, slow=False)
        if not isinstance(outcome, Fault):
            return self._read(request, outcome)
        if outcome.kind != "rejected":
            return Reply("", outcome.status_of_reply)
        advice = "Check the URL, the key, and that input= names the field that takes the case."
        if 300 <= (outcome.status or 0) < 400:
            advice = "Redirects are not followed: give the final URL, with its last slash if any."
        host = self._endpoint.address.host
        raise ModelError(f"{host} rejected a request ({outcome.message}). {advice}")

    def _body(self, request: b.Generation) -> Json:
        body = argument_of(request, self._endpoint.address.host, messages=self._messages)
        fields = self._input
        if not fields and not isinstance(body, dict):
            fields = ["messages" if is_conversation(body) else "text"]
        for field in reversed(fields):
            body = {field: body}
        return merged(self._extra, body, keep_null=True)

    def _read(self, request: b.Generation, data: Any) -> str:
        host = self._endpoint.address.host
        if isinstance(data, dict) and is_error_text(text := json.dumps(data, ensure_ascii=False)):
            return Reply(text, "failed")
        for field in self._output:
            try:
                data = data[int(field)] if isinstance(data, list) else data[field]
            except (LookupError, TypeError, ValueError):
                if self._output_seen:
                    return Reply("", "failed")
                raise ModelError(
                    f"The response of {host} has no {field!r}, but {_contents(data)}. Correct "
                    f"output={'.'.join(self._output)}."
                ) from None
        self._output_seen = True
        if not request.structured and isinstance(data, dict | list):
            raise ModelError(
                f"This test needs text, and {host} gave {_contents(data)}. Say where the text is "
                "with output=, as in output=result.text."
            )
        try:
            return reply_from(data, request.chat)
        except LayoutError as error:
            raise ModelError(
                f"The response of {host} holds {error}, which cannot be read. Choose a part of "
                "it with output=."
            ) from None


def _path(option: str, given: object) -> list[str]:
    if given is None:
        return []
    if not isinstance(given, str) or "" in given.split("."):
        raise InputError(f"Got {option}={given!r}; give a field, or a path such as result.text.")
    return given.split(".")


def _contents(data: object) -> str:
    if isinstance(data, dict):
        return f"the fields {list(data)[:20]!a}"
    return f"a list of {len(data)}" if isinstance(data, list) else "a single value"


class _ApplicationEndpoint(Endpoint):
    def _unwrap(self, text: str) -> Any:
        """An application's fields are its own, so none is read as usage or as a gateway's error."""
        return json.loads(text)


class _NoRedirects(HTTPRedirectHandler):
    """A redirect could take the key to another host."""

    def redirect_request(self, *arguments: Any, **keywords: Any) -> None:
        return None


class _PlainTransport:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._opener = build_opener(_NoRedirects)

    def post(self, path: str, body: Json, timeout: float) -> str | Fault:
        exchange = Exchange(lambda: self._send(path, body, timeout))
        exchange.start()
        exchange.join(timeout)
        return timed_out(timeout) if exchange.is_alive() else exchange.outcome

    def _send(self, path: str, body: Json, timeout: float) -> str | Fault:
        deadline = time.monotonic() + timeout
        headers = {"Content-Type": "application/json", "User-Agent": "pytest-fairness"}
        headers |= self.address.plain_headers()
        request = Request(self.address.url + path, json.dumps(body).encode(), headers)
        try:
            with self._open(request, timeout) as response:
                content = bytearray()
                while chunk := response.read1(_CHUNK_BYTES):
                    content += chunk
                    if len(content) > MAX_RESPONSE_BYTES:
                        return too_large()
                    if time.monotonic() > deadline:
                        return timed_out(timeout)
                if response.length:
                    return Fault("transient", "the response ended early")
            text = content.decode(response.headers.get_content_charset("utf-8-sig"), "replace")
        except TimeoutError:
            return timed_out(timeout)
        except (OSError, HTTPException) as error:
            return Fault("transient", f"no connection: {error}")
        except (ValueError, LookupError) as error:
            return Fault("rejected", f"{type(error).__name__}: {error}")
        received = {name.lower(): value for name, value in response.headers.items()}
        if not 200 <= response.status < 300:
            return from_response(response.status, text, received)
        is_text = received.get("content-type", "").lower().startswith("text/plain")
        return json.dumps(text) if is_text and not text.lstrip().startswith("{") else text

    def _open(self, request: Request, timeout: float) -> Any:
        try:
            return self._opener.open(request, timeout=timeout)
        except HTTPError as response:
            return response
