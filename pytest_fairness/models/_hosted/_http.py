"""One POST: its address and credentials, limits on its time and size, and what a fault means.

No other module holds a secret in the open.
"""

import json
import math
import os
import re
import ssl
import threading
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi
import urllib3
from urllib3 import exceptions

from pytest_fairness._errors import InputError, ModelError

# Local servers are given keys such as "EMPTY", and those words must survive in replies.
_SHORTEST_REAL_KEY = 12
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


class Provider(NamedTuple):
    url_variable: str
    key_variable: str
    default_url: str | None
    key_header: str
    headers_variable: str = ""
    """The variable whose lines the provider's own client sends as headers."""
    account_variables: tuple[tuple[str, str], ...] = ()
    """Further headers, each with the variable that holds its value."""
    fixed_headers: tuple[tuple[str, str], ...] = ()


class Address:
    """Its repr is the default one, so a traceback's locals show nothing of what it holds."""

    def __init__(
        self,
        provider: Provider,
        base_url: str | None,
        api_key_env: str | None,
        headers_env: str | None,
    ) -> None:
        __tracebackhide__ = True
        usual = os.environ.get(provider.url_variable, "").strip() or provider.default_url
        given = base_url or usual
        if given is None:
            raise ModelError(f"Set {provider.url_variable}, or give base_url=, to name the server.")
        option = "base_url" if provider.url_variable else "The model's spec"
        source = option if base_url else provider.url_variable
        self._parse(str(given), source)
        # A provider's key goes only to the address that is set beside it.
        is_usual = usual is not None and str(given).rstrip("/") == usual.rstrip("/")
        self.key_variable = api_key_env or (provider.key_variable if is_usual else None)
        if self.key_variable and not self.key_variable.isidentifier():
            raise InputError("api_key_env takes the name of an environment variable, not a key.")
        self._key = os.environ.get(self.key_variable or "", "").strip()
        if api_key_env and not self._key:
            raise ModelError("The environment variable that api_key_env names is not set. Set it.")
        if self.url == provider.default_url and not self._key:
            raise ModelError(
                f"{self.host} needs a key. Set {provider.key_variable}, or set "
                f"{provider.url_variable} to use another server."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"{self.key_variable} holds characters that no key has. Set it again.")

        self._provider = provider
        self._headers = _headers_in(provider.headers_variable) if is_usual else {}
        if headers_env:
            self._headers = _headers_in(headers_env)
            if not self._headers:
                raise ModelError(
                    "The environment variable that headers_env names holds no headers. Set it to "
                    "lines of the form Name: value."
                )
        for name, variable in provider.account_variables if is_usual else ():
            if value := os.environ.get(variable, "").strip():
                self._headers.setdefault(name, value)
        if not all(v.isascii() and v.isprintable() for v in self._headers.values()):
            raise ModelError("A custom header holds characters that no header has. Set it again.")

    def _parse(self, url: str, source: str) -> None:
        __tracebackhide__ = True
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise InputError(f"{source} is not a URL such as http://localhost:8000/v1. Correct it.")
        login, _, self.host = parts.netloc.rpartition("@")
        self.url = f"{parts.scheme}://{self.host}{parts.path.rstrip('/')}"
        self._query = dict(parse_qsl(parts.query))
        # The login travels in a header, because URLs are written to logs.
        user, _, password = unquote(login).partition(":")
        self._basic = b64encode(f"{user}:{password}".encode()).decode() if login else ""
        self._url_secrets = [password or user, self._basic, *self._query.values()]

    def url_of(self, path: str) -> str:
        query = urlencode(self._query)
        return f"{self.url}{path}{'&' if '?' in path else '?'}{query}" if query else self.url + path

    def headers(self) -> dict[str, str]:
        name = self._provider.key_header
        key = {name: f"Bearer {self._key}" if name == "authorization" else self._key}
        login = {"authorization": f"Basic {self._basic}"} if self._basic else {}
        fixed = dict(self._provider.fixed_headers)
        return fixed | (key if self._key else {}) | self._headers | login

    def scrub(self, text: str, shortest: int = _SHORTEST_REAL_KEY) -> str:
        """``text`` without the credentials, which some servers repeat in what they send back."""
        for length, pattern in self._patterns:
            if length >= shortest:
                text = pattern.sub("[hidden]", text)
        return text

    @cached_property
    def _patterns(self) -> list[tuple[int, re.Pattern[str]]]:
        # The secret in a header may follow a scheme or a name, as in "Bearer KEY" or "id=KEY".
        parts = [part for value in self._headers.values() for part in re.split(r'[\s;,="]', value)]
        secrets = {self._key, *self._url_secrets, *self._headers.values(), *parts} - {""}
        longest_first = sorted(secrets, key=len, reverse=True)
        return [(len(secret), _however_escaped(secret)) for secret in longest_first]


def _headers_in(variable: str) -> dict[str, str]:
    lines = (line.partition(":") for line in os.environ.get(variable, "").split("\n"))
    return {name.strip().lower(): value.strip() for name, colon, value in lines if colon}


def _however_escaped(secret: str) -> re.Pattern[str]:
    """Matches ``secret`` as it is, and as JSON (nested too), a URL or HTML would write it."""
    forms = []
    for character in secret:
        code, itself = ord(character), re.escape(character)
        escapes = rf"\\{{1,8}}u{code:04x}|%{code:02x}|&#x0*{code:x};|&#0*{code};"
        plain = itself if character.isalnum() else rf"\\{{0,8}}{itself}"
        forms.append(f"(?:{plain}|(?i:{escapes}))")
    return re.compile("".join(forms))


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
