"""An application behind its own endpoint: each case is posted as JSON, and the response is read."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from pytest_fairness._errors import InputError, ModelError
from pytest_fairness._hashing import digest
from pytest_fairness.language import is_error_text
from pytest_fairness.models import _backend as b
from pytest_fairness.models._calls import LostError, RejectedError
from pytest_fairness.models._completion import Pieces, error_among, joined, read_events
from pytest_fairness.models._frameworks import latest_messages
from pytest_fairness.models._functions import DEFAULT_TIMEOUT
from pytest_fairness.models._generation import argument_of
from pytest_fairness.models._hosted._endpoint import (
    Endpoint,
    described_extra,
    merged,
    read_extra_body,
)
from pytest_fairness.models._hosted._http import Address, Fault, Provider, Received
from pytest_fairness.models._messages import Json, LayoutError, is_conversation, read_turns
from pytest_fairness.models._pool import failed_reply
from pytest_fairness.models._reply import Reply
from pytest_fairness.models._returned import reply_from

# An application has no usual address, so no key is sent unless the user names one.
_NO_PROVIDER = Provider("", "", None, "authorization")
_PAGE = re.compile(r"\s*<(?:!doctype|html|head|body|form)\b", re.IGNORECASE)
_UNDER_WAY = ("queued", "accepted", "pending", "processing", "running", "in_progress")
_OF_A_RECEIPT = re.compile(r"(?i)status|id$|url$|^job$|^task$|message|position|^eta|_at$")
_MISSING = object()


class _OwnEndpoint(Endpoint):
    def _fault_of(self, received: Received) -> Fault:
        """A bank's "credit balance too low" is about one case, and is nobody's quota."""
        fault = super()._fault_of(received)
        if fault.kind not in ("exhausted", "starved"):
            return fault
        return fault._replace(kind="throttled" if fault.status == 429 else "rejected")


class ApplicationBackend(b.Backend):
    has_state = True

    def __init__(
        self,
        url: str,
        *,
        version: str | None = None,
        input: str | None = None,
        output: str | None = None,
        session: str | None = None,
        session_from: str | None = None,
        messages: bool = False,
        query: str | None = None,
        extra_body: object = "{}",
        api_key_env: str | None = None,
        headers_env: str | None = None,
        idempotent: bool = False,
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
        self._endpoint = _OwnEndpoint(address, idempotent=idempotent, **limits)
        self._host = address.host
        self.pool = self._endpoint.pool
        self.stable = version is not None
        self._version = version
        self._input = _path("input", input)
        self._output = _path("output", output)
        self._session_from = _path("session_from", session_from)
        self._session = _path("session", session) or self._session_from
        self._messages = messages
        self._extra = read_extra_body(extra_body)
        self._output_seen = False
        settings = {
            "input": input,
            "output": output,
            "session": session,
            "session_from": session_from,
            "messages": messages,
            "query": query and digest(query),
            "extra_body": described_extra(self._extra),
        }
        self._settings = {option: value for option, value in settings.items() if value}

    def supports(self, operation: b.Operation) -> bool:
        return operation == "generate"

    def takes(self, feature: b.Feature) -> bool:
        return feature in ("any case", "tool turns", "names")

    def describe(self) -> dict[str, Any]:
        known = {} if self._version is None else {"version": self._version}
        return {"kind": "http", "host": self._host, **known, **self._settings}

    def identity(self) -> str | None:
        url = self._endpoint.address.url + self._ending
        return self._version and digest(url, self._version, self._settings, length=32)

    def usage(self) -> dict[str, int]:
        return {"calls": self._endpoint.calls}

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        return self._endpoint.each(self._reply, requests, failed_reply)

    def _reply(self, request: b.Generation) -> str:
        session = request.session or b.Session()
        cookies = session.state.setdefault("cookies", {})

        def read(received: Received) -> Any:
            for header in received.headers.getlist("set-cookie"):
                cookie = header.partition(";")[0].strip()
                cookies[cookie.partition("=")[0]] = cookie
            return _content(received)

        body, cookie = self._body(request, session), "; ".join(cookies.values())
        outcome = self._endpoint.post(
            self._ending,
            body,
            read,
            usual_timeout=DEFAULT_TIMEOUT,
            case=request.handling.variant,
            cookie=cookie,
        )
        if not isinstance(outcome, Fault):
            self._note_session(outcome, request)
            return self._read(request, outcome)
        if outcome.kind == "blocked":
            return Reply("", "blocked")
        if outcome.kind != "rejected":
            raise self._endpoint.error_of(outcome)
        rejection = f"{self._host} rejected a request ({outcome.message})."
        if 300 <= (outcome.status or 0) < 400:
            raise ModelError(
                f"{rejection} Redirects are not followed: give the final URL, with its last slash "
                "if any."
            )
        raise RejectedError(
            f"{rejection} Check the URL, the key, and that input= names the field that takes the "
            "case."
        )

    def _body(self, request: b.Generation, session: b.Session) -> Json:
        case = argument_of(request, self._host, messages=self._messages)
        fields = self._input
        others: Json = {}
        if request.session and not self._takes_whole_conversation:
            others = case if isinstance(case, dict) else {"messages": case}
            case = self._unsent_text(others.pop("messages"), session)
        if not fields and not isinstance(case, dict):
            fields = ["messages" if is_conversation(case) else "text"]
        body = merged(merged(self._extra, others), _nested(fields, case), keep_null=True)
        session_id = session.state.get("id") if self._session_from else str(session)
        if self._session and session_id is not None:
            body = merged(body, _nested(self._session, session_id), keep_null=True)
        return body

    @property
    def _takes_whole_conversation(self) -> bool:
        if self._messages or self._input[-1:] == ["messages"]:
            return True
        return not (self._input or self._session)

    def _unsent_text(self, messages: list[Json], session: b.Session) -> str:
        if "begun" in session.state:
            if not (self._session or session.state["cookies"]):
                raise ModelError(
                    f"{self._host} set no cookie, so it cannot know what was said before. Name "
                    "the field of the conversation's id with session=, or send the whole "
                    "conversation each time with messages=true."
                )
            messages = latest_messages(messages)
        session.state["begun"] = True
        try:
            return b.plain_text(read_turns(messages))
        except LayoutError as error:
            raise InputError(f"A case holds {error}. Send it whole, with messages=true.") from None

    def _note_session(self, content: Any, request: b.Generation) -> None:
        if not (request.session and self._session_from):
            return
        pieces = content if isinstance(content, Pieces) else [content]
        if ids := _values_at(self._session_from, pieces):
            request.session.state["id"] = ids[-1]
        elif "id" not in request.session.state and not _error_in(content):
            raise ModelError(
                f"The response of {self._host} holds no id of the conversation, but "
                f"{_contents(content)}. Correct session_from={'.'.join(self._session_from)}."
            )

    def _read(self, request: b.Generation, content: Any) -> str:
        if error := _error_in(content):
            return Reply(error, "failed")
        try:
            if self._output and content is not None:
                content = self._chosen(content)
            return reply_from(content, request.chat)
        except LayoutError as error:
            raise ModelError(
                f"The response of {self._host} holds {error}, which cannot be read. Choose a part "
                "of it with output=."
            ) from None

    def _chosen(self, content: Any) -> Any:
        """What is at ``output`` in the response, or in each event of a stream."""
        values = _values_at(self._output, content if isinstance(content, Pieces) else [content])
        if not values:
            kind = LostError if self._output_seen else ModelError
            raise kind(
                f"The response of {self._host} has nothing at output={'.'.join(self._output)}, "
                f"but {_contents(content, self._output)}. Correct the path."
            )
        self._output_seen = True
        given = [value for value in values if value is not None]
        if len(given) > 1 and all(isinstance(value, str) for value in given):
            return joined(given)
        return given[-1] if given else None


def _content(received: Received) -> Any:
    """JSON data, a text, or the pieces of a stream."""
    kind, text = received.headers.get("content-type", "").lower(), received.text
    if not text.strip():
        return None
    if "event-stream" in kind or text.startswith(("data: ", "event: ")):
        return Pieces(read_events(text))
    if "html" in kind and _PAGE.match(text):
        return Fault("failed", "a web page, such as that of a login")
    # Flask and Express call any text HTML, and streams of JSON lines go under many types.
    if "json" in kind or text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            data = json.loads(text)
            if _is_receipt(data):
                return Fault("failed", "the request was queued, but not answered")
            return Pieces([data]) if re.search("ndjson|jsonl", kind) else data
        with suppress(ValueError):
            return Pieces(json.loads(line) for line in text.split("\n") if line.strip())
    if "json" in kind:
        raise ValueError("not JSON")
    return text


def _is_receipt(data: object) -> bool:
    """Whether it names a job that is under way, and holds nothing that could be an answer."""
    if not isinstance(data, dict) or str(data.get("status")).lower() not in _UNDER_WAY:
        return False
    names_job = data["status"] == "queued" or re.search("job|task", " ".join(data))
    return bool(names_job) and all(map(_OF_A_RECEIPT.search, data))


def _error_in(content: Any) -> str | None:
    data = error_among(content) if isinstance(content, Pieces) else content
    text = json.dumps(data, ensure_ascii=False)
    return text if isinstance(data, dict) and is_error_text(text) else None


def _path(option: str, given: object) -> list[str]:
    if given is None:
        return []
    if not isinstance(given, str) or "" in given.split("."):
        raise InputError(f"Got {option}={given!r}; give a field, or a path such as result.text.")
    return given.split(".")


def _nested(path: Sequence[str], value: Any) -> Any:
    for field in reversed(path):
        value = {field: value}
    return value


def _at(path: Sequence[str], data: Any) -> Any:
    try:
        for field in path:
            data = data[int(field)] if isinstance(data, list) else data[field]
    except (LookupError, TypeError, ValueError):
        return _MISSING
    return data


def _values_at(path: Sequence[str], pieces: Sequence[Any]) -> list[Any]:
    return [value for piece in pieces if (value := _at(path, piece)) is not _MISSING]


def _contents(content: Any, path: Sequence[str] = ()) -> str:
    """What there is, as far along ``path`` as it can be followed."""
    if isinstance(content, Pieces):
        fields = {field for piece in content if isinstance(piece, dict) for field in piece}
        return f"a stream with the fields {sorted(fields)[:20]!a}"
    steps = (_at(path[:length], content) for length in range(len(path), -1, -1))
    data = next(step for step in steps if step is not _MISSING)
    if isinstance(data, dict):
        return f"the fields {list(data)[:20]!a}"
    return f"a list of {len(data)}" if isinstance(data, list) else "a single value"
