"""What a request that got no usable reply means, and so what to do next."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

FaultKind = Literal[
    "transient", "throttled", "blocked", "starved", "rejected", "denied", "exhausted"
]

_EXHAUSTED = re.compile(r"insufficient_quota|billing_(?:error|hard_limit)|credit balance", re.I)
_BLOCKED = re.compile(
    r"content[ _](?:filter|policy|management)|ResponsibleAIPolicy|usage polic|flagged", re.I
)
# OpenAI answers 400, and not with an empty reply, when reasoning uses up the token limit.
_STARVED = re.compile(r"could not finish the message|output limit was reached", re.I)
UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|deprecated|cannot both|only the default|not allowed"
    r"|unexpected|unknown|unrecogni[sz]ed|not permitted|when thinking is enabled",
    re.I,
)


class Fault(NamedTuple):
    """A value and not an exception: a client's exception holds the request, and so the key."""

    kind: FaultKind
    message: str
    status: int | None = None
    wait: float | None = None
    """The seconds for which the server asked to be left alone."""

    @property
    def status_of_reply(self) -> Literal["blocked", "cut_off", "failed"]:
        if self.kind == "starved":
            return "cut_off"
        return "blocked" if self.kind == "blocked" else "failed"


def from_response(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    said = _explanation(body)
    kind: FaultKind = "rejected"
    if status == 402 or _EXHAUSTED.search(said):
        kind = "exhausted"
    elif status in (400, 403, 451) and _BLOCKED.search(said):
        kind = "blocked"
    elif status == 400 and _STARVED.search(said):
        kind = "starved"
    elif status == 401:
        kind = "denied"
    elif status == 429:
        kind = "throttled"
    # Some servers answer 500 to a field that they do not have.
    elif status in (408, 409) or (status >= 500 and not _is_permanent(status, said)):
        kind = "transient"
    return Fault(kind, f"HTTP {status}: {said}", status, _retry_after(headers))


def _is_permanent(status: int, said: str) -> bool:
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
    if not isinstance(error, dict) or not isinstance(error.get("message"), str):
        return error if isinstance(error, str) else body
    tags = [error[name] for name in ("code", "type", "param") if isinstance(error.get(name), str)]
    return f"{error['message']} ({', '.join(tags)})" if tags else str(error["message"])


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
