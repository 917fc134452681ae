"""One call of an application or a server: its time limit, its case, its event loop and the cap."""

import asyncio
import copy
import inspect
import itertools
import math
import os
import signal
import threading
import time
from collections.abc import AsyncIterable, Callable, Collection, Hashable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, Protocol, runtime_checkable

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models._backend import Handling
from pytest_fairness.models._completion import Pieces

MAX_PIECES = 1_000_000
_LONGEST_WAIT = 0.05
"""In seconds. The thread that runs a loop may stop doing so, and a call may run out of time."""
_IDLE = threading.Lock()
"""Held by the thread that runs a test's loop while the test itself does not."""


class LostError(ModelError):
    """One request got no usable reply, and others may yet get one."""


class CallTimeoutError(LostError):
    """One request got no reply in time."""


class GivenUpError(LostError):
    """A request was waiting for its next try when its result ceased to be wanted."""


class RejectedError(ModelError):
    """The server will not take this request, however often it is sent."""


class Job(NamedTuple):
    """What one call is given: a request, or a batch of them."""

    work: Hashable
    handlings: tuple[Handling, ...] = ()

    @property
    def keys(self) -> frozenset[Hashable]:
        return frozenset(each.key for each in self.handlings if each.key is not None)

    @property
    def ahead(self) -> bool:
        return any(handling.ahead for handling in self.handlings)


class Call:
    """A job that has been started. Whatever it returns or raises is kept, for the pool to read."""

    def __init__(self, job: Job, timeout: float) -> None:
        self.job = job
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout
        self.seconds = 0.0
        """The time spent in the function, and in awaiting its result."""
        self.result: Any = None
        self.error: BaseException | None = None
        self.future: Future[None] | None = None
        """Set while it runs in a thread or on a loop."""
        self.loop: asyncio.AbstractEventLoop | None = None
        self.unwanted = False
        """Whether it is to make no further try."""
        # An application may call a model in turn, and its case is still the one being asked.
        outer = _running.get()
        self._outer = outer if outer in _in_flight else None
        if self._outer is None and any(each.variant is not None for each in job.handlings):
            _in_flight.add(self)

    @property
    def is_async(self) -> bool:
        """Whether the result has yet to be awaited."""
        is_lazy = inspect.isawaitable(self.result) or isinstance(self.result, AsyncIterable)
        return is_lazy and self.error is None

    def run(self, function: Callable[[Any], Any]) -> None:
        with self._recording():
            self.result = _drained(function(self.job.work))

    def run_with_alarm(self, function: Callable[[Any], Any]) -> None:
        """Run in the main thread, where an application may keep its database connection."""

        def expire(*_: object) -> None:
            self.error = self.timed_out()
            raise _Alarm

        with self._recording(), _alarm(self.timeout, expire):
            self.result = _drained(function(self.job.work))

    async def await_result(self) -> None:
        with self._recording():
            result = await self.result if inspect.isawaitable(self.result) else self.result
            if isinstance(result, AsyncIterable):
                pieces = Pieces()
                async for piece in result:
                    pieces.append(piece)
                    _check_length(pieces)
                result = pieces
            self.result = _drained(result)

    def timed_out(self) -> CallTimeoutError:
        return CallTimeoutError(
            f"no reply within timeout={self.timeout:g} seconds. For a slow application, raise "
            "the option timeout=."
        )

    def end(self) -> None:
        """Stop it, as far as that can be done. A thread that hangs is left behind."""
        self.unwanted = True
        _in_flight.discard(self)
        if self.future is not None and self.loop is not None:
            self.future.cancel()

    @contextmanager
    def _recording(self) -> Iterator[None]:
        token, start = _running.set(self), time.monotonic()
        try:
            yield
        except BaseException as error:  # On a loop, SystemExit would stop every other call.
            self.error = self.error or error
        self.seconds += time.monotonic() - start
        if not isinstance(self.error, GeneratorExit):  # Python closes a coroutine in any context.
            _running.reset(token)


_running: ContextVar[Call | None] = ContextVar("pytest_fairness_call", default=None)
_in_flight: set[Call] = set()


def current_case() -> Any:
    """The case that the application is being asked about, with the person as they were changed.

    Call it in a stubbed tool or database, so that an agent which looks the person up finds this
    variant. It works in the application's own thread or async task. Anywhere else, such as in a
    thread pool or in a server that the test runs, it needs `concurrency=1`.

    Returns:
        A fresh copy of the text, the conversation or the record.
    """
    call = _running.get()
    while call is not None and call._outer is not None:
        call = call._outer
    calls = [call] if call is not None and call in _in_flight else list(_in_flight)
    variants = [handling.variant for each in calls for handling in each.job.handlings]
    if len(variants) == 1:
        return copy.deepcopy(variants[0])
    if not variants:
        raise InputError("current_case() works only while the application is answering a case.")
    error = InputError(
        f"current_case() cannot tell which of the {len(variants)} cases in flight is meant. Give "
        "the model concurrency=1 and no batch=, or start threads with contextvars.copy_context()."
    )
    # An agent's framework may hide a tool's exception, and answer without the person.
    for each in calls:
        each.error = each.error or error
    raise error


def pause(seconds: float) -> None:
    """Sleep between two tries of the running call. Raises if its result is no longer wanted."""
    call, until = _running.get(), time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        if call is not None and call.unwanted:
            raise GivenUpError("the request was given up")
        time.sleep(min(left, 0.05))


def _drained(result: Any) -> Any:
    if not isinstance(result, Iterator) or inspect.isawaitable(result):
        return result
    pieces = Pieces(itertools.islice(result, MAX_PIECES + 1))
    _check_length(pieces)
    return pieces


def _check_length(pieces: Pieces) -> None:
    if len(pieces) > MAX_PIECES:
        raise LostError(f"a stream of over {MAX_PIECES:,} pieces")


class _Alarm(BaseException):
    """Not an ``Exception``, so that an application's own retries do not catch it."""


def has_alarm() -> bool:
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()


@contextmanager
def _alarm(seconds: float, handler: Callable[..., None]) -> Iterator[None]:
    """Call ``handler`` after this time, and then each second. An earlier alarm is left as it is."""
    earlier, interval = signal.getitimer(signal.ITIMER_REAL)
    if seconds == math.inf or 0 < earlier <= seconds:
        yield
        return
    start = time.monotonic()
    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if previous is None else previous)
        if earlier:
            left = earlier - (time.monotonic() - start)
            signal.setitimer(signal.ITIMER_REAL, max(left, 0.001), interval)


_ledger_lock = threading.Lock()


def spend(count: int = 1) -> None:
    """Count requests that are about to be sent, or raise if the run may not send them all.

    Retries and probes count, since they may be billed too.
    """
    context = _context.current()
    if context.planning:
        raise ModelError("--fairness-plan calls no model, and this test cannot go on without one.")
    if context.max_calls is None:
        return
    assert context.ledger is not None, "A cap comes with a file to count in."
    from filelock import FileLock

    # One byte a request: a process that dies while writing cannot spoil the count.
    with _ledger_lock, FileLock(f"{context.ledger}.lock"), context.ledger.open("ab") as ledger:
        if ledger.tell() + count > context.max_calls:
            raise ModelError(
                f"This run needs more than the {context.max_calls} requests that "
                "--fairness-max-calls allows. Raise the cap, or select fewer tests or cases."
            )
        ledger.write(b"." * count)


@runtime_checkable
class LoopObserver(Protocol):
    fixture_loop: asyncio.AbstractEventLoop | None
    """The loop on which the running test's async fixtures were set up, if it has any."""


def loop_for(awaitable: object) -> asyncio.AbstractEventLoop:
    """The loop of the running test, if the application may have been opened there, or ours."""
    observer = _context.current().observer
    if isinstance(observer, LoopObserver):
        if observer.fixture_loop is not None:
            return observer.fixture_loop
        # A method or a closure may hold what an async test opened. A module's function outlives it.
        running = asyncio._get_running_loop()
        is_nested = "." in getattr(awaitable, "__qualname__", "")
        if isinstance(running, asyncio.BaseEventLoop) and is_nested:
            return running
    return _own_loop(os.getpid())


def wait_briefly(futures: Collection[Future[Any]], loop: asyncio.AbstractEventLoop | None) -> None:
    """Wait a moment for one to be done, and meanwhile run their loop if no other thread does."""
    if loop is not None and loop is asyncio._get_running_loop():
        _run_nested(loop, futures)
    elif _is_idle(loop) and _IDLE.acquire(blocking=False):
        try:
            _run_idle(loop, futures)
        finally:
            _IDLE.release()
    else:
        wait(futures, timeout=_LONGEST_WAIT, return_when=FIRST_COMPLETED)


def _is_idle(loop: asyncio.AbstractEventLoop | None) -> bool:
    return loop is not None and loop is not _own_loop(os.getpid()) and not loop.is_running()


def _run_idle(loop: Any, futures: Collection[Future[Any]]) -> None:
    async def first() -> None:
        wrapped = [asyncio.wrap_future(future) for future in futures]
        await asyncio.wait(wrapped, timeout=_LONGEST_WAIT, return_when=asyncio.FIRST_COMPLETED)

    # The caller may be a coroutine on another loop, which stands still meanwhile.
    running = asyncio._get_running_loop()
    with _task_paused(running):
        asyncio._set_running_loop(None)
        try:
            loop.run_until_complete(first())
        finally:
            asyncio._set_running_loop(running)


def _run_nested(loop: Any, futures: Collection[Future[Any]]) -> None:
    """Step the loop that the caller is blocking. asyncio has no public way to do that."""
    if not isinstance(loop, asyncio.BaseEventLoop):
        raise InputError(
            f"This call blocks the {type(loop).__module__} loop that the application needs. "
            "Run it in a thread, as in `await asyncio.to_thread(checks.sentiment_gap, app)`."
        )
    inner: Any = loop
    queued = len(inner._ready)
    over: list[bool] = []
    timer = loop.call_later(_LONGEST_WAIT, over.append, True)
    try:
        with _task_paused(loop):
            while not over and not any(future.done() for future in futures):
                inner._run_once()
    finally:
        timer.cancel()
        # The step that we interrupted has counted the callbacks that it will take from the queue.
        for _ in range(queued):
            loop.call_soon(lambda: None)


@contextmanager
def _task_paused(loop: asyncio.AbstractEventLoop | None) -> Iterator[None]:
    """Let other tasks run in this thread, while the current one is in a blocking call."""
    task = asyncio.current_task(loop) if loop else None
    if task is not None:
        asyncio._leave_task(task.get_loop(), task)
    try:
        yield
    finally:
        if task is not None:
            asyncio._enter_task(task.get_loop(), task)


@cache
def _own_loop(pid: int) -> asyncio.AbstractEventLoop:
    """One loop a process: async clients tie their connections to the first loop that uses them.

    It has its own thread, because the caller's thread may be running a loop already.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="pytest-fairness", daemon=True).start()
    return loop
