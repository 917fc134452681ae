"""Sending requests: several at once, tried again where that is safe, and counted."""

import json
import math
import random
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pytest_fairness._errors import InputError, ModelError, check_count
from pytest_fairness._hashing import digest
from pytest_fairness.models._backend import Stream
from pytest_fairness.models._calls import CallTimeoutError, Job, LostError, pause, spend
from pytest_fairness.models._hosted._http import Address, Fault, Received, Transport, from_response
from pytest_fairness.models._messages import Json
from pytest_fairness.models._pool import Pool, without_case

T = TypeVar("T")

_CONCURRENCY = 8
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 8.0
_PATIENCE = 120.0
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Endpoint:
    def __init__(
        self,
        address: Address,
        *,
        idempotent: bool,
        concurrency: int | None = None,
        timeout: float | None = None,
        retries: int = 4,
    ) -> None:
        """Unless it is ``idempotent``, no request that may have been acted on is sent again."""
        slots = _CONCURRENCY if concurrency is None else concurrency
        check_count("concurrency", slots)
        check_count("retries", retries, minimum=0)
        if timeout is not None and not 0 < timeout < math.inf:
            raise InputError(f"Got timeout={timeout!r}; give a number of seconds above 0.")
        self.address = address
        self.calls = self.replies = 0
        # One request finds a bad key, an outage or a refused field before many pay for it.
        self.pool = Pool(
            slots, may_look_ahead=concurrency is not None, in_doubt=lambda: self._down is not None
        )
        self._transport = Transport(address, keep_alive=idempotent)
        self._repeated = ("unsent", "throttled", *(("transient", "timeout") if idempotent else ()))
        self._timeout = timeout
        self._retries = retries
        self._lock = threading.Lock()
        self._paused_until = 0.0
        self._answered: Callable[[], object] | None = None
        """Sends again a request that was answered, to see whether the server is still up."""
        self._down: tuple[str, float] | None = None
        """Why the endpoint was given up on, and the time until which it is not tried again."""

    def each(
        self,
        function: Callable[[Any], Any],
        requests: Sequence[Any],
        lost: Callable[[BaseException, Job], Any] | None = None,
    ) -> Stream[Any]:
        """Run ``function``, which may ``post``, on each request, up to the limit at once."""
        jobs = [Job(r, (r.handling,) if hasattr(r, "handling") else ()) for r in requests]
        return self.pool.each(function, jobs, lost)

    def post(
        self,
        path: str,
        body: object,
        read: Callable[[Received], T | Fault],
        *,
        usual_timeout: float,
        case: object,
        cookie: str = "",
    ) -> T | Fault:
        """What ``read`` makes of the response, or the fault that concerns this request alone.

        ``read`` raises if the response is malformed. A fault that concerns every request is raised
        as a ``ModelError``. Neither quotes the words of ``case``.
        """
        timeout = self._timeout or usual_timeout
        deadline = time.monotonic() + max(_PATIENCE, 2 * (self._timeout or 0))

        def attempt() -> T | Fault:
            outcome = self._attempt(path, body, read, timeout, cookie)
            if not isinstance(outcome, Fault):
                with self._lock:
                    self.replies += 1
                return outcome
            said = self.address.scrub(outcome.message, shortest=4)
            return outcome._replace(message=without_case(said, case))

        replies_at_start = replies_seen = self.replies
        failures, wake = 0, 0.0
        while True:
            while (seconds := max(wake, self._paused_until) - time.monotonic()) > 0:
                pause(seconds)
            if (down := self._down) and time.monotonic() < down[1]:
                raise ModelError(down[0])
            sent = time.monotonic()
            outcome = attempt()
            if not isinstance(outcome, Fault):
                self._down, self._answered = None, attempt
                return outcome
            if outcome.kind in ("denied", "exhausted"):
                raise self._give_up(outcome, math.inf)
            if outcome.kind not in self._repeated:
                self._down = None
                return outcome

            # Waiting in line at a server that is answering others is not failing.
            is_limit = outcome.kind == "throttled" and self._retries > 0
            failures = 1 if is_limit and self.replies > replies_seen else failures + 1
            replies_seen = self.replies
            now = time.monotonic()
            wake = now + max(outcome.wait or 0, _backoff(failures))
            is_late = wake > deadline and (is_limit or failures > 1 or bool(outcome.wait))
            if is_late or (not is_limit and (failures > self._retries or down)):
                if self.replies > replies_at_start or (not down and self._is_up(outcome)):
                    return outcome
                # Slow failures are costly to repeat, so later tests fail at once for a while.
                raise self._give_up(outcome, now + max(outcome.wait or 0, 5 * (now - sent)))
            if is_limit:
                self._paused_until = max(self._paused_until, wake)

    def error_of(self, fault: Fault) -> LostError:
        kind = CallTimeoutError if fault.kind == "timeout" else LostError
        advice = " For a slow one, raise timeout=." if fault.kind == "timeout" else ""
        return kind(f"{self.address.host} gave no usable reply ({fault.message}).{advice}")

    def _is_up(self, fault: Fault) -> bool:
        """Whether the trouble is with one request, which may be all that is being sent."""
        if self._answered is None or fault.kind not in ("transient", "timeout"):
            return False
        return not isinstance(self._answered(), Fault)

    def _attempt(
        self,
        path: str,
        body: object,
        read: Callable[[Received], T | Fault],
        timeout: float,
        cookie: str,
    ) -> T | Fault:
        spend()
        with self._lock:
            self.calls += 1
        received = self._transport.post(path, body, timeout, cookie)
        if isinstance(received, Fault):
            return received
        received = received._replace(text=self.address.scrub(received.text))
        is_answer = 200 <= received.status < 300 and received.status != 202
        try:
            return read(received) if is_answer else self._fault_of(received)
        except _MALFORMED:
            kind = received.headers.get("content-type", "no content type")
            return Fault("transient", f"a malformed reply, of {kind}")

    def _fault_of(self, received: Received) -> Fault:
        return from_response(received.status, received.text, received.headers)

    def _give_up(self, fault: Fault, until: float) -> ModelError:
        host, variable = self.address.host, self.address.key_variable
        if fault.kind == "denied":
            advice = f"Check {variable}." if variable else "Name its variable with api_key_env=."
            message = f"{host} did not accept the key ({fault.message}). {advice}"
        elif fault.kind == "exhausted":
            message = f"The quota at {host} is used up ({fault.message}). Add credit or wait."
        elif fault.kind == "throttled":
            message = (
                f"{host} is still limiting requests ({fault.message}). Try later, or lower "
                "concurrency=."
            )
        else:
            message = (
                f"{host} gives no usable replies ({fault.message}). Check the address and that "
                "the server is up. For a slow one, raise timeout= or lower concurrency=."
            )
        self._down = message, until
        return ModelError(message)


def _backoff(failures: int) -> float:
    # The user's own random state must not move.
    jitter = random.SystemRandom().uniform(0.75, 1)
    return min(_FIRST_WAIT * 2.0 ** min(failures - 1, 32), _LONGEST_WAIT) * jitter


def read_extra_body(given: object, reserved: Sequence[str] = ()) -> Json:
    """``extra_body`` as plain JSON. Errors never repeat its values, which may be private."""
    __tracebackhide__ = True
    try:
        text = json.dumps(dict(given), allow_nan=False) if isinstance(given, Mapping) else given
        fields = json.loads(str(text))
    except (TypeError, ValueError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError('extra_body takes a JSON object, such as {"top_k": 20}. Correct it.')
    if taken := [field for field in reserved if field in fields]:
        raise InputError(
            f"extra_body may not set {', '.join(taken)}: each test decides that. Leave it out."
        )
    return fields


def described_extra(extra: Json) -> str | None:
    return f"{', '.join(extra)} ({digest(extra)})" if extra else None


def merged(extra: Json, body: Json, *, keep_null: bool = False) -> Json:
    """Both sets of fields, at every depth. Where both give a value, ``body`` wins."""
    fields = dict(extra)
    for name, value in body.items():
        if isinstance(value, dict) and isinstance(fields.get(name), dict):
            fields[name] = merged(fields[name], value, keep_null=keep_null)
        elif keep_null or value is not None:
            fields[name] = value
    return fields
