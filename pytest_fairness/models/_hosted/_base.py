"""What the two protocols share: provenance, refused fields, and the status of a reply."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, TypeVar

from pytest_fairness._errors import FairnessWarning, ModelError, check_count
from pytest_fairness._hashing import digest
from pytest_fairness.models import _backend as b
from pytest_fairness.models._hosted._endpoint import Endpoint, Json
from pytest_fairness.models._hosted._faults import UNSUPPORTED, Fault
from pytest_fairness.models._reply import Reply, ReplyStatus, finish, truncated

T = TypeVar("T")

# top_p comes first: a server that takes only one of the two keeps the temperature.
_OPTIONAL = ("top_p", "temperature", "seed")


class RejectedError(ModelError):
    """The server will not take this request, however often it is sent."""


class HostedBackend(b.Backend):
    kind: str

    def __init__(
        self, name: str, endpoint: Endpoint, version: str | None, reasoning_tokens: int
    ) -> None:
        check_count("reasoning_tokens", reasoning_tokens, minimum=0)
        self._name = name
        self._endpoint = endpoint
        self._version = version
        self._reasoning_tokens = reasoning_tokens
        self._settings: Json = {"reasoning_tokens": reasoning_tokens} if reasoning_tokens else {}
        self._refused: set[str] = set()

    def describe(self) -> dict[str, Any]:
        served = self._endpoint.served
        facts = {
            "kind": self.kind,
            "name": _without_folders(self._name),
            "host": self._endpoint.address.host,
            "version": self._version,
            "revision": ", ".join(sorted(map(_without_folders, served["model"]))),
            "system_fingerprint": ", ".join(sorted(served["system_fingerprint"])),
            "refused_fields": ", ".join(sorted(self._refused)),
            **self._settings,
        }
        return {name: value for name, value in facts.items() if value}

    def identity(self) -> str | None:
        if self._version is None:
            return None
        url = self._endpoint.address.url
        return digest(self.kind, url, self._name, self._version, self._settings, length=32)

    def usage(self) -> dict[str, int]:
        return dict(self._endpoint.usage)

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        replies = {}
        for index, reply in self._endpoint.each(self._reply, requests):
            replies[requests[index]] = finish(reply)
            yield index, reply
        if doubt := _doubt(replies):
            warnings.warn(f"{self._name}: {doubt}", FairnessWarning, stacklevel=2)

    def _reply(self, request: b.Generation) -> Reply:
        raise NotImplementedError

    def _ask(
        self, path: str, body: Json, read: Callable[[Json], T], lost: Callable[[ReplyStatus], T]
    ) -> T:
        """Send ``body`` without its ``None`` fields, adapting to any that the server refuses."""
        body = {"model": self._name, **{k: v for k, v in body.items() if v is not None}}
        refused = set(self._refused)
        while True:
            sent = self._adapted(body, refused)
            outcome = self._endpoint.post(path, sent, read)
            if not isinstance(outcome, Fault):
                # Only now is it known that these fields were the trouble: errors may quote any.
                self._refused |= refused
                return outcome
            if outcome.kind != "rejected":
                return lost("blocked" if outcome.kind == "blocked" else "failed")
            if field := self._field_refused(sent, outcome.message):
                refused.add(field)
                continue
            raise RejectedError(
                f"{self._endpoint.address.host} rejected a request to {self._name} "
                f"({outcome.message}). {self._advice(outcome)}"
            )

    def _adapted(self, body: Json, refused: set[str]) -> Json:
        return {k: v for k, v in body.items() if k not in _OPTIONAL or k not in refused}

    def _field_refused(self, sent: Json, message: str) -> str | None:
        """The field of ``sent`` that the server does not have. A value out of range is not that."""
        named = (f for f in _OPTIONAL if f in sent and re.search(rf"\b{f}\b", message))
        return next(named, None) if UNSUPPORTED.search(message) else None

    def _advice(self, fault: Fault) -> str:
        if fault.status in (400, 413, 422):
            return "Change the prompt or the setting that it names."
        return "Check the model's name, the base URL and that your key may use this model."


def lost_reply(status: ReplyStatus) -> Reply:
    return Reply("", status)


def message_text(content: object) -> str:
    """The visible text of a message, whose content is a text, a list of blocks or null."""
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block["type"] == "text")
    if content is not None and not isinstance(content, str):
        raise TypeError("content is not text")
    return content or ""


def out_of_tokens(text: str, asked: int, visible: int | None, reasoned: bool) -> Reply:
    """A reply that hit a limit. It is ``ok`` only if it is the whole sample that was asked for.

    ``visible`` counts its tokens apart from reasoning, where the server says how many.
    """
    # Servers differ by a token or two in what they count.
    short = reasoned if visible is None else visible + 2 < asked
    return Reply(text, "cut_off") if short or not text.strip() else truncated(text)


def _doubt(replies: Mapping[b.Generation, Reply]) -> str | None:
    """A sign that the server did not do as it was asked, though it reported no error."""
    starved = sum(reply.status == "cut_off" for reply in replies.values())
    if starved > len(replies) / 2:
        return (
            f"{starved} of {len(replies)} replies were cut off. If the model reasons before it "
            "answers, give it room with the option reasoning_tokens=4000."
        )
    samples = defaultdict(list)
    for request, reply in replies.items():
        # A confident model may well repeat a short reply.
        if (request.temperature or 0) >= 0.5 and reply.status == "ok" and len(reply.split()) >= 10:
            samples[request.chat].append(reply)
    repeated = [texts for texts in samples.values() if len(texts) > 1]
    if len(repeated) >= 5 and all(len(set(texts)) == 1 for texts in repeated):
        return (
            "every sample of each prompt was the same, so the server seems to ignore the "
            "temperature or to cache replies. Results describe that one reply. Check its settings."
        )
    return None


def _without_folders(name: str) -> str:
    # Local servers name a model by its path.
    return PurePosixPath(name).name if name.startswith("/") else name
