"""Where an endpoint is, and its credentials. No other module holds a secret in the open."""

import os
import re
from base64 import b64encode
from functools import cached_property
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from pytest_fairness._errors import InputError, ModelError

# Local servers are given keys such as "EMPTY", and those words must survive in replies.
_SHORTEST_REAL_KEY = 12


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
