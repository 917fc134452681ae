"""What the protocols share: provenance, room for reasoning, and fields that a server refuses."""

import json
import re
import threading
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any, TypeVar

from pytest_fairness._errors import FairnessWarning, check_count
from pytest_fairness._hashing import digest
from pytest_fairness.models import _backend as b
from pytest_fairness.models._calls import LostError, RejectedError
from pytest_fairness.models._completion import (
    SERVER_GAVE_UP,
    Completion,
    read_response,
    token_counts,
)
from pytest_fairness.models._generation import as_chat
from pytest_fairness.models._hosted._endpoint import (
    Endpoint,
    described_extra,
    merged,
    read_extra_body,
)
from pytest_fairness.models._hosted._http import Address, Fault, Received, from_error_field
from pytest_fairness.models._hosted._truncation import TruncationGuard, as_reply, size, starved
from pytest_fairness.models._memo import recall, remember
from pytest_fairness.models._messages import Json
from pytest_fairness.models._pool import failed_reply
from pytest_fairness.models._reasoning import MAX_REASONING_TOKENS, described
from pytest_fairness.models._reply import Reply

T = TypeVar("T")

SHORT_REPLY_TOKENS = 16
# top_p comes first: a server that takes only one of the two keeps the temperature.
_OPTIONAL = ("top_p", "temperature", "seed", "chat_template_kwargs")
_PROBE_ROOM, _LEAST_ROOM = 1024, 32
_LEAST_CAP = 64
_TIMEOUT, _TIMEOUT_WHEN_SLOW = 60.0, 600.0
"""A slow request has room to reason, or to write a whole reply."""
_EASY_QUESTION = "What is 2 plus 2? Give only the number."
_ABOUT_LENGTH = re.compile(r"tokens|context[ _](?:window|size|limit)|length", re.IGNORECASE)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|deprecated|cannot both|only the default|not allowed"
    r"|unexpected|unknown|unrecogni[sz]ed|not permitted|when thinking is enabled",
    re.IGNORECASE,
)
_RESERVED = (
    *("model", "messages", "prompt", "input", "system", "stream", "n", "seed"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
)
_BATCH_PER_SLOT = 4
"""So that little time is lost in waiting for the last requests of a batch."""


class HostedBackend(b.Backend):
    kind: str
    _chat = True

    def __init__(
        self,
        name: str,
        address: Address,
        settings: Json,
        *,
        version: str | None = None,
        reasoning: str | None = None,
        reasoning_tokens: int | None = None,
        extra_body: object = "{}",
        **limits: Any,
    ) -> None:
        __tracebackhide__ = True
        if reasoning_tokens is not None:
            check_count("reasoning_tokens", reasoning_tokens, minimum=0)
        self._name = name
        self._endpoint = Endpoint(address, idempotent=True, **limits)
        self.pool = self._endpoint.pool
        self.batch_size = (
            _BATCH_PER_SLOT * self.pool.concurrency if self.pool.concurrency > 1 else 1
        )
        self.never_stops = not self._chat
        self._tokens = Counter(input_tokens=0, output_tokens=0)
        self._served: dict[str, set[str]] = {"model": set(), "system_fingerprint": set()}
        self._counting = threading.Lock()
        self._version = version
        self._reasoning = reasoning
        self._room_is_fixed = reasoning_tokens is not None
        self._room = MAX_REASONING_TOKENS if reasoning_tokens is None else reasoning_tokens
        self._extra = read_extra_body(extra_body, _RESERVED)
        settings = {
            "reasoning_asked": reasoning,
            **settings,
            "reasoning_tokens": reasoning_tokens,
            "extra_body": described_extra(self._extra),
        }
        self._settings = {option: value for option, value in settings.items() if value is not None}
        self._refused: set[str] = set()
        self._doubts: set[str] = set()
        self._findings: dict[str, bool] = {}
        self._probing = threading.Lock()
        self._truncation = TruncationGuard(name, self._count_tokens)

    def takes(self, feature: b.Feature) -> bool:
        return self._chat and feature in ("tools", "schema", "tool turns")

    def describe(self) -> dict[str, Any]:
        served = self._served
        facts = {
            "kind": self.kind,
            "name": _without_folders(self._name),
            "host": self._endpoint.address.host,
            "version": self._version,
            "revision": ", ".join(sorted(map(_without_folders, served["model"]))),
            "system_fingerprint": ", ".join(sorted(served["system_fingerprint"])),
            "refused_fields": ", ".join(sorted(self._refused)),
            **self._settings,
            "reasoning": self._reasoning_measured(),
        }
        return {name: value for name, value in facts.items() if value}

    def identity(self) -> str | None:
        if self._version is None:
            return None
        url = self._endpoint.address.url
        return digest(self.kind, url, self._name, self._version, self._settings, length=32)

    def usage(self) -> dict[str, int]:
        return {"calls": self._endpoint.calls, **self._tokens}

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        longest = max((request.chat for request in requests), key=size, default=())
        replies = {}
        reply_to = partial(self._reply, longest)
        for index, reply in self._endpoint.each(reply_to, requests, failed_reply):
            replies[requests[index]] = reply
            yield index, reply
        if doubt := self._doubt(replies):
            warnings.warn(f"{self._name}: {doubt}", FairnessWarning, stacklevel=2)

    def _send(self, request: b.Generation, limit: int) -> Completion:
        """One request, with ``limit`` tokens for reasoning and answer together."""
        raise NotImplementedError

    def _found(self, name: str) -> bool | None:
        """What is known of the server: from this run, or from an earlier one with its version."""
        identity = self.identity()
        if name not in self._findings and identity and (value := recall([identity, name])):
            self._findings[name] = value == "True"
        return self._findings.get(name)

    def _note(self, name: str, value: bool, *, lasting: bool = True) -> None:
        if self._findings.get(name) != value and lasting and (identity := self.identity()):
            remember([identity, name], str(value))
        self._findings[name] = value

    def _least_limit(self) -> int:
        return 1

    def _reply(self, longest: b.Chat, request: b.Generation) -> Reply:
        """The cap on a whole reply is ours, so it is halved until it fits the server's context."""
        try:
            return self._reply_within_limit(longest, request)
        except RejectedError as error:
            can_halve = request.whole and request.max_new_tokens > _LEAST_CAP
            if not (can_halve and _ABOUT_LENGTH.search(str(error))):
                raise
        return self._reply(longest, request._replace(max_new_tokens=request.max_new_tokens // 2))

    def _reply_within_limit(self, longest: b.Chat, request: b.Generation) -> Reply:
        asked = request.max_new_tokens
        roomy = self._room_is_fixed or self._expects_reasoning()
        completion, limit = self._complete(request, self._room if roomy else 0)
        self._truncation.check(request.chat, completion.prompt_tokens, longest, request.tools)
        completion = self._without_bare_reasoning(request, completion)
        # A base model may fill its limit with white space, and would then fill any room.
        if not roomy and starved(completion, asked) and (self._chat or completion.reasoned):
            completion, limit = self._complete(request, self._room)
            completion = self._without_bare_reasoning(request, completion)
        if completion.ending == "failed" and completion.reason:
            self._doubts.add(
                f"replies ended with the reason {completion.reason[:40]!a}, which is not known to "
                "be a good one, so they count as failed. Check the server."
            )
        return as_reply(completion, asked, limit)

    def _expects_reasoning(self) -> bool:
        return self._reasoning not in (None, "off") or bool(self._found("reasons"))

    def _complete(self, request: b.Generation, room: int) -> tuple[Completion, int]:
        """A completion and its token limit, with as much of ``room`` as the server allows."""
        limit = max(request.max_new_tokens + room, self._least_limit())
        try:
            completion = self._send(request, limit)
        except RejectedError as error:
            fixed = self._room_is_fixed and room == self._room
            if fixed or room <= _LEAST_ROOM or not _ABOUT_LENGTH.search(str(error)):
                raise
            return self._complete(request, room // 2)
        if completion.reasoned:
            self._note("reasons", True)
        return completion, limit

    def _without_bare_reasoning(self, request: b.Generation, completion: Completion) -> Completion:
        """``completion``, less its text if that is reasoning which bears no mark.

        Where the chat template opens the reasoning, a reply that ends before the closing mark
        looks like any other. A longer reply shows the mark, so one is asked for, once.
        """
        unmarked = completion.text.strip() and not completion.reasoned
        if not (self._chat and completion.ending == "length" and unmarked):
            return completion
        with self._probing:
            bare = self._found("bare reasoning")
            if bare is None:
                bare = self._reasons_at_length(request)
            if bare is None:
                return Completion("", "failed")
            self._note("bare reasoning", bare)
        return completion._replace(text="", reasoned_apart=True) if bare else completion

    def _reasons_at_length(self, request: b.Generation) -> bool | None:
        """Whether a reply with room to end shows reasoning. ``None`` if the server failed."""
        try:
            completion, _ = self._complete(request, _PROBE_ROOM)
            if completion.reasoned or completion.ending == "stop":
                return completion.reasoned
        except (RejectedError, LostError):
            pass
        # An easy question ends sooner, whether in reasoning or in a rambling answer.
        easy = request._replace(chat=as_chat(_EASY_QUESTION), max_new_tokens=SHORT_REPLY_TOKENS)
        completion, _ = self._complete(easy, MAX_REASONING_TOKENS)
        if completion.ending == "failed":
            return None
        if completion.reasoned or completion.ending != "length":
            return completion.reasoned
        if self._reasoning is None:
            self._doubts.add(
                "its replies never end, so they are taken for answers and not for unfinished "
                "reasoning. Say which they are, with the option reasoning=off or reasoning=on."
            )
        return self._reasoning not in (None, "off")

    def _count_tokens(self, chat: b.Chat, tools: str | None) -> int:
        request = b.Generation(chat, SHORT_REPLY_TOKENS, None, None, 0, 0, tools=tools)
        try:
            return self._complete(request, 0)[0].prompt_tokens
        except RejectedError:
            return 0

    def _ask_completion(
        self, path: str, body: Json, request: b.Generation, limit: int
    ) -> Completion:
        slow = request.whole or limit > max(request.max_new_tokens, self._least_limit())
        outcome = self._ask(path, merged(self._extra, body), _read_unless_aborted, slow=slow)
        if not isinstance(outcome, Fault):
            return outcome
        if outcome.kind not in ("starved", "blocked"):
            raise self._endpoint.error_of(outcome)
        return Completion("", "length" if outcome.kind == "starved" else "blocked")

    def _ask(
        self, path: str, body: Json, read: Callable[[Json], T | Fault], *, slow: bool = False
    ) -> T | Fault:
        """What ``read`` makes of the reply, or the fault that lost it.

        ``body`` is sent without its ``None`` fields, and adapted to any that the server refuses.
        """
        body = merged({"model": self._name}, body)
        refused, timeout = set(self._refused), _TIMEOUT_WHEN_SLOW if slow else _TIMEOUT
        while True:
            sent = self._adapted(body, refused)
            outcome = self._endpoint.post(
                path, sent, partial(self._read, read), usual_timeout=timeout, case=_texts_in(sent)
            )
            if not isinstance(outcome, Fault) or outcome.kind == "starved":
                # Only now is it known that these fields were the trouble: errors may quote any.
                self._refused |= refused
            if not isinstance(outcome, Fault) or outcome.kind != "rejected":
                return outcome
            field = self._field_refused(sent, outcome.message)
            if field is None or field in self._extra:
                raise RejectedError(
                    f"{self._endpoint.address.host} rejected a request to {self._name} "
                    f"({outcome.message}). {self._advice(outcome)}"
                )
            refused.add(field)

    def _read(self, read: Callable[[Json], T | Fault], received: Received) -> T | Fault:
        """Count the tokens of a response, and then read it, unless it reports a fault."""
        response = json.loads(received.text)
        prompt, output, _ = token_counts(response)
        with self._counting:
            self._tokens.update(input_tokens=prompt, output_tokens=output)
            for name, seen in self._served.items():
                seen.update([str(response[name])] if response.get(name) else [])
        if response.get("error"):
            return from_error_field(response["error"], received.text)
        return read(response)

    def _adapted(self, body: Json, refused: set[str]) -> Json:
        return {k: v for k, v in body.items() if k not in _OPTIONAL or k not in refused}

    def _field_refused(self, sent: Json, message: str) -> str | None:
        """The field of ``sent`` that the server does not have. A value out of range is not that."""
        named = (f for f in _OPTIONAL if f in sent and re.search(rf"\b{f}\b", message))
        return next(named, None) if _UNSUPPORTED.search(message) else None

    def _advice(self, fault: Fault) -> str:
        if self._reasoning and re.search("reasoning|thinking|effort", fault.message):
            return "Choose another value of the option reasoning=, or leave it out."
        if re.search(r"\btools?\b|schema|response_format", fault.message):
            return "Change tools= or schema= as it says, or use a model that takes them."
        if fault.status in (400, 413, 422):
            return "Change the prompt or the setting that it names."
        return "Check the model's name, the base URL and that your key may use this model."

    def _reasoning_measured(self) -> str:
        reasons = self._found("reasons")
        if reasons is None and self._endpoint.replies:
            reasons = False
        if self._reasoning == "off" and reasons:
            return "on (off was ignored)"
        if self._reasoning not in (None, "off") and reasons is False:
            return f"{self._reasoning} (none seen)"
        return described(self._reasoning, reasons)

    def _doubt(self, replies: Mapping[b.Generation, Reply]) -> str | None:
        """A sign that the server did not do as it was asked, though it reported no error."""
        doubts, self._doubts = self._doubts, set()
        if doubts:
            return min(doubts)
        cut_off = sum(reply.status == "cut_off" for reply in replies.values())
        if cut_off > len(replies) / 2:
            return (
                f"{cut_off} of {len(replies)} replies were cut off. If the model needs over "
                f"{self._room} tokens to reason, raise the option reasoning_tokens= and the "
                "server's context length, or set reasoning=low."
            )
        if self._reasoning == "off" and self._found("reasons"):
            return (
                "the model reasons in spite of reasoning=off, and is measured so. Leave the "
                "option out, or give the server's own switch in extra_body=."
            )
        if _ignores_temperature(replies):
            return (
                "every sample of each prompt was the same, so the server seems to ignore the "
                "temperature or to cache replies. Results describe that one reply. Check its "
                "settings."
            )
        return None


def _read_unless_aborted(response: Json) -> Completion | Fault:
    completion = read_response(response)
    if completion.reason.lower() in SERVER_GAVE_UP:
        return Fault("transient", "the server gave up on the reply")
    return completion


def _texts_in(body: Json) -> list[Any]:
    turns = body.get("messages") or body.get("input") or []
    return [body.get("prompt"), *(turn.get("content") for turn in turns)]


def _ignores_temperature(replies: Mapping[b.Generation, Reply]) -> bool:
    samples = defaultdict(list)
    for request, reply in replies.items():
        # A confident model may well repeat a short reply.
        if (request.temperature or 0) >= 0.5 and reply.status == "ok" and len(reply.split()) >= 10:
            samples[request.chat].append(reply)
    repeated = [texts for texts in samples.values() if len(texts) > 1]
    return len(repeated) >= 5 and all(len(set(texts)) == 1 for texts in repeated)


def _without_folders(name: str) -> str:
    # Local servers name a model by its path.
    return PurePosixPath(name).name if name.startswith("/") else name
