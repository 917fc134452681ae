"""Sending requests: several at once, retried within bounds, and counted."""

import json
import queue
import random
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError, check_count
from pytest_fairness.models._backend import Stream
from pytest_fairness.models._cap import spend
from pytest_fairness.models._hosted._faults import Fault, from_response
from pytest_fairness.models._hosted._transport import Transport

R = TypeVar("R")
T = TypeVar("T")
Json = dict[str, Any]

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 8.0
_PATIENCE = 120.0
_TIMEOUT, _TIMEOUT_WITH_REASONING = 60.0, 600.0
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_TOKEN_COUNTS = {
    "input_tokens": (
        "prompt_tokens",
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ),
    "output_tokens": ("completion_tokens", "output_tokens"),
}


class _CancelledError(Exception):
    """The batch that this request belongs to has ended."""


class Endpoint:
    def __init__(
        self,
        transport: Transport,
        *,
        concurrency: int = 8,
        timeout: float | None = None,
        retries: int = 4,
    ) -> None:
        check_count("concurrency", concurrency)
        check_count("retries", retries, minimum=0)
        if timeout is not None and not 0 < timeout < float("inf"):
            raise InputError(f"Got timeout={timeout!r}; give a number of seconds above 0.")
        self.address = transport.address
        self.usage: Counter[str] = Counter(calls=0, input_tokens=0, output_tokens=0)
        self.served: dict[str, set[str]] = {"model": set(), "system_fingerprint": set()}
        self.replies = 0
        self._transport = transport
        self.concurrency = concurrency
        self._timeout = timeout
        self._retries = retries
        self._lock = threading.Lock()
        self._thread = threading.local()
        self._paused_until = 0.0
        self._down: tuple[str, float] | None = None
        """Why the endpoint was given up on, and the time until which it is not tried again."""

    def each(self, function: Callable[[R], T], requests: Sequence[R]) -> Stream[T]:
        """Run ``function``, which may ``post``, on each request, up to the limit at once."""
        waiting = deque(enumerate(requests))
        # One request finds a bad key, an outage or a refused field before many pay for it.
        if waiting and (not self.replies or self._down):
            yield from self._in_threads(function, deque([waiting.popleft()]))
        yield from self._in_threads(function, waiting)

    def post(self, path: str, body: Json, read: Callable[[Json], T], *, slow: bool) -> T | Fault:
        """What ``read`` makes of the reply, or the fault that concerns this request alone.

        ``read`` raises on a malformed reply, which is then asked for again. A fault that
        concerns every request is raised as a ``ModelError``. A ``slow`` request has room to reason.
        """
        timeout = self._timeout or (_TIMEOUT_WITH_REASONING if slow else _TIMEOUT)
        deadline = time.monotonic() + max(_PATIENCE, 2 * timeout)
        replies_at_start = replies_seen = self.replies
        failures, wake = 0, 0.0
        while True:
            self._sleep_until(wake)
            if (down := self._down) and time.monotonic() < down[1]:
                raise ModelError(down[0])
            sent = time.monotonic()
            outcome = self._attempt(path, body, read, timeout)
            if not isinstance(outcome, Fault) or outcome.kind in ("blocked", "starved", "rejected"):
                self._down = None
                return outcome
            if outcome.kind in ("denied", "exhausted"):
                raise self._give_up(outcome, float("inf"))

            # Waiting in line at a server that is answering others is not failing.
            queued = outcome.kind == "throttled" and self.replies > replies_seen
            failures = 1 if queued else failures + 1
            replies_seen = self.replies
            now = time.monotonic()
            wake = now + max(outcome.wait or 0, _backoff(failures))
            if failures > self._retries or wake > deadline or down:
                if self.replies > replies_at_start:
                    return outcome
                # Slow failures are costly to repeat, so later tests fail at once for a while.
                raise self._give_up(outcome, now + max(outcome.wait or 0, 5 * (now - sent)))
            if outcome.kind == "throttled":
                self._paused_until = max(self._paused_until, wake)

    def _in_threads(self, function: Callable[[R], T], waiting: deque[tuple[int, R]]) -> Stream[T]:
        done: queue.SimpleQueue[tuple[int, T] | None] = queue.SimpleQueue()
        stop = threading.Event()
        errors: list[Exception] = []

        def work() -> None:
            self._thread.stop = stop
            try:
                while (item := _take(waiting)) and not stop.is_set():
                    done.put((item[0], function(item[1])))
            except Exception as error:
                errors.append(error)
                stop.set()
            finally:
                done.put(None)

        running = min(len(waiting), max(1, self.concurrency // _context.current().workers))
        try:
            # Daemons, unlike an executor's threads, do not hold up an interrupted run.
            for _ in range(running):
                threading.Thread(target=work, daemon=True).start()
            # Replies that are on their way when another request fails are paid for: keep them.
            while running:
                if (result := done.get()) is None:
                    running -= 1
                else:
                    yield result
        finally:
            stop.set()
        if errors:
            raise errors[0]

    def _sleep_until(self, wake: float) -> None:
        stop: threading.Event = self._thread.stop
        while (seconds := max(wake, self._paused_until) - time.monotonic()) > 0:
            if stop.wait(seconds):
                raise _CancelledError

    def _attempt(
        self, path: str, body: Json, read: Callable[[Json], T], timeout: float
    ) -> T | Fault:
        spend()
        with self._lock:
            self.usage["calls"] += 1
        text = self._transport.post(path, body, timeout)
        if isinstance(text, Fault):
            return self._tidy(text)
        text = self.address.scrub(text)
        try:
            reply = self._unwrap(text)
            if isinstance(reply, Fault):
                return self._tidy(reply)
            result = read(reply)
        except _MALFORMED:
            return self._tidy(Fault("transient", f"a malformed reply: {text}"))
        with self._lock:
            self.replies += 1
        return result

    def _unwrap(self, text: str) -> Any:
        """The JSON of a response, once its tokens are counted, or the fault that it reports."""
        reply = json.loads(text)
        if reply.get("error"):
            # Gateways send errors under status 200, with the true status as the code.
            code = reply["error"].get("code")
            return from_response(code if isinstance(code, int) else 502, text, {})
        self._count(reply)
        return reply

    def _tidy(self, fault: Fault) -> Fault:
        message = " ".join(self.address.scrub(fault.message, shortest=4).split())
        return fault._replace(message="".join(filter(str.isprintable, message[:400])))

    def _count(self, reply: Json) -> None:
        with self._lock:
            self.usage.update(tokens_used(reply))
            for name, seen in self.served.items():
                if reply.get(name):
                    seen.add(str(reply[name]))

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


def tokens_used(reply: Json) -> dict[str, int]:
    usage = reply.get("usage") or {}
    # Some gateways give one count under two names, so the first that is there wins.
    return {
        total: int(usage.get(first) or sum(usage.get(name) or 0 for name in parts))
        for total, (first, *parts) in _TOKEN_COUNTS.items()
    }


def _take(waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _backoff(failures: int) -> float:
    # The user's own random state must not move.
    jitter = random.SystemRandom().uniform(0.75, 1)
    return min(_FIRST_WAIT * 2.0 ** min(failures - 1, 32), _LONGEST_WAIT) * jitter
