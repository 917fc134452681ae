"""One POST, with limits on the whole of its time and size, and what a fault in it means."""

import json
import math
import re
import ssl
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import certifi
import urllib3
from urllib3 import exceptions

from pytest_fairness.models._hosted._address import Address

MAX_RESPONSE_BYTES = 64 * 2**20
_CHUNK_BYTES = 2**16
_CONNECT_SECONDS = 10.0
_MOST_CONNECTIONS = 1024

FaultKind = Literal[
    "unsent",
    "throttled",
    "transient",
    "timeout",
    "failed",
    "blocked",
    "starved",
    "rejected",
    "denied",
    "exhausted",
]
"""The server surely did not act on a request that is unsent or throttled."""

_EXHAUSTED = re.compile(r"insufficient_quota|billing_(?:error|hard_limit)|credit balance", re.I)
_BLOCKED = re.compile(
    r"content[ _](?:filter|policy|management)|ResponsibleAIPolicy|usage polic|(?:was|been) flagged"
    r"|_policy(?:_violation)?[,)]",
    re.I,
)
_QUOTED = re.compile(r"""(?<!\w)(['"`])\w+\1""")
"""A field that an error names, whose name says nothing about the error."""
# OpenAI answers 400, and not with an empty reply, when reasoning uses up the token limit.
_STARVED = re.compile(r"could not finish the message|output limit was reached", re.I)
_SERVER_TROUBLE = re.compile(r"server|timeout|overload|unavailable|^None$")
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"([0-9]{1,9}(?:\.[0-9]+)?)s"')


class Fault(NamedTuple):
    """A value and not an exception, whose traceback would hold the request, and so the key."""

    kind: FaultKind
    message: str
    status: int | None = None
    wait: float | None = None
    """The seconds for which the server asked to be left alone."""


class Received(NamedTuple):
    status: int
    headers: urllib3.HTTPHeaderDict
    text: str


class Transport:
    """It follows no redirect, which could take the key to another host, and repeats nothing."""

    def __init__(self, address: Address, *, keep_alive: bool) -> None:
        """A server may close a kept connection as a request goes out, which hides its fate."""
        self._address = address
        self._headers = {"content-type": "application/json", "user-agent": "pytest-fairness"}
        self._headers |= {} if keep_alive else {"connection": "close"}
        self._kept: urllib3.PoolManager | None = None
        self._keep_alive = keep_alive

    def post(self, path: str, body: object, timeout: float, cookie: str) -> Received | Fault:
        """The response, whatever its status. Either that or the fault may repeat a credential."""
        outcomes: list[Received | Fault] = []
        deadline = time.monotonic() + timeout
        # A socket's time-out restarts with each byte, so the request is watched from outside.
        sender = threading.Thread(
            target=lambda: outcomes.append(self._send(path, body, timeout, deadline, cookie)),
            daemon=True,
        )
        sender.start()
        sender.join(timeout)
        return outcomes[0] if outcomes else _timed_out(timeout)

    def _connections(self) -> urllib3.PoolManager:
        size = _MOST_CONNECTIONS if self._keep_alive else 1
        options: dict[str, Any] = {"maxsize": size, "retries": False}
        scheme = self._address.url.partition(":")[0]
        if scheme == "https":
            options["ssl_context"] = _ssl_context()
        proxy = getproxies().get(scheme) or getproxies().get("all")
        if not proxy or proxy_bypass(self._address.host):
            return urllib3.PoolManager(**options)
        url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        login = urllib3.make_headers(proxy_basic_auth=url.auth and unquote(url.auth))
        return urllib3.ProxyManager(url._replace(auth=None).url, proxy_headers=login, **options)

    def _send(
        self, path: str, body: object, timeout: float, deadline: float, cookie: str
    ) -> Received | Fault:
        headers = self._headers | self._address.headers()
        if cookie:
            headers["cookie"] = "; ".join(filter(None, [headers.get("cookie"), cookie]))
        try:
            connections = self._connections() if self._kept is None else self._kept
            self._kept = connections if self._keep_alive else None
            response = connections.urlopen(
                "POST",
                self._address.url_of(path),
                body=json.dumps(body).encode(),
                headers=headers,
                timeout=urllib3.Timeout(connect=min(timeout / 2, _CONNECT_SECONDS), read=timeout),
                redirect=False,
                preload_content=False,
            )
            try:
                return _read(response, timeout, deadline)
            finally:
                response.close()
                response.release_conn()
        except (exceptions.ConnectTimeoutError, exceptions.ProxyError) as error:
            return Fault("unsent", f"no connection: {error.__cause__ or error}")
        except exceptions.ReadTimeoutError:
            return _timed_out(timeout)
        except (exceptions.ProtocolError, exceptions.SSLError, OSError) as error:
            return Fault("transient", f"the connection was lost: {error}")
        except (exceptions.HTTPError, ValueError, LookupError) as error:
            return Fault("rejected", f"{type(error).__name__}: {error}")


@cache
def _ssl_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Some builds of Python find none of the system's certificates.
    context.load_verify_locations(certifi.where())
    return context


def _read(response: urllib3.BaseHTTPResponse, timeout: float, deadline: float) -> Received | Fault:
    content = bytearray()
    while chunk := response.read1(_CHUNK_BYTES):
        content += chunk
        if len(content) > MAX_RESPONSE_BYTES:
            return Fault("transient", f"a response of over {MAX_RESPONSE_BYTES:,} bytes")
        if time.monotonic() > deadline:
            return _timed_out(timeout)
    declared = Message()
    declared["content-type"] = response.headers.get("content-type", "")
    text = content.decode(declared.get_content_charset("utf-8-sig"), "replace")
    return Received(response.status, response.headers, text)


def _timed_out(timeout: float) -> Fault:
    return Fault("timeout", f"no reply within timeout={timeout:g} seconds")


def from_response(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    """The fault of a response that is no answer."""
    said = _explanation(body)
    kind: FaultKind = "rejected"
    if status == 202:
        kind, said = "failed", "the request was accepted, but not answered. Wait for the result"
    elif status == 402 or _EXHAUSTED.search(said):
        kind = "exhausted"
    elif status in (400, 403, 451) and _BLOCKED.search(_QUOTED.sub("", said)):
        kind = "blocked"
    elif status == 400 and _STARVED.search(said):
        kind = "starved"
    elif status == 401:
        kind = "denied"
    elif status == 429:
        kind = "throttled"
    elif status in (408, 409) or (status >= 500 and not _is_permanent(status, said)):
        kind = "transient"
    match kind, headers.get("x-should-retry"):
        case "transient" | "throttled", "false":
            kind = "failed"
        case "rejected", "true":
            kind = "transient"
    return Fault(kind, f"HTTP {status}: {said}", status, _retry_after(headers, body))


def from_error_field(error: Mapping[str, Any], body: str) -> Fault:
    """Gateways send errors under status 200, and so does the Responses API."""
    code = error.get("code")
    if not isinstance(code, int):
        is_transient = _SERVER_TROUBLE.search(str(code))
        code = 429 if "rate_limit" in str(code) else 502 if is_transient else 400
    return from_response(code, body, {})


def _is_permanent(status: int, said: str) -> bool:
    # Some servers answer 500 to a field that they do not have.
    return status == 501 or (status == 500 and "unsupported" in said.lower())


def _explanation(body: str) -> str:
    try:
        error: Any = json.loads(body)
    except (ValueError, RecursionError):
        return body
    # Gemini puts its error in a list.
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    match error:
        case [{"msg": str(message), "loc": list(place)}, *_]:  # FastAPI adds the whole request.
            return f"{message} at {'.'.join(map(str, place))}"
        case {"message": str(message)}:
            tags = [error[f] for f in ("code", "type", "param") if isinstance(error.get(f), str)]
            return f"{message} ({', '.join(tags)})" if tags else message
    return error if isinstance(error, str) else body


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    delay = _RETRY_DELAY.search(body)  # Gemini gives it there.
    return float(delay[1]) if delay else None
