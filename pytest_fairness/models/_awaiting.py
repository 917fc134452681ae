"""Running a user's async code from synchronous tests."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, Protocol, TypeVar, runtime_checkable

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.models._backend import Stream

T = TypeVar("T")

ASYNC_CONCURRENCY = 8
_IDLE = threading.Lock()
"""Held by the thread that runs a test's loop while the test itself does not."""


@runtime_checkable
class LoopObserver(Protocol):
    fixture_loop: asyncio.AbstractEventLoop | None
    """The loop on which the running test's async fixtures were set up, if it has any."""


def call_each(
    function: Callable[[T], Any],
    items: Iterable[T],
    *,
    threads: int = 1,
    at_once: int = ASYNC_CONCURRENCY,
) -> Stream[Any]:
    """Call ``function`` on each item, and await up to ``at_once`` of the results together."""
    results = (
        _in_threads(function, items, threads) if threads > 1 else enumerate(map(function, items))
    )
    pending: dict[Future[Any], int] = {}
    loop = None

    def finished() -> Stream[Any]:
        assert loop is not None
        for future in _first_done(pending, loop):
            yield pending.pop(future), _outcome(future)

    try:
        for index, result in results:
            if not inspect.isawaitable(result):
                yield index, result
                continue
            loop = loop or _loop_for(result)
            pending[_start(result, loop)] = index
            if len(pending) >= at_once:
                yield from finished()
        while pending:
            yield from finished()
    finally:
        for future in pending:
            future.cancel()


def _in_threads(function: Callable[[T], Any], items: Iterable[T], threads: int) -> Stream[Any]:
    """Calls start only as results are taken, so few are wasted when one raises."""
    running: dict[Future[Any], int] = {}
    with ThreadPoolExecutor(threads, "pytest-fairness") as pool:
        for index, item in enumerate(items):
            running[pool.submit(copy_context().run, function, item)] = index
            if len(running) >= threads:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        for future in as_completed(running):
            yield running[future], future.result()


def awaited(result: Any) -> Any:
    ((_, outcome),) = call_each(lambda value: value, [result])
    return outcome


def _start(awaitable: Awaitable[Any], loop: asyncio.AbstractEventLoop) -> Future[Any]:
    async def run() -> Any:
        try:
            return await awaitable
        except (SystemExit, KeyboardInterrupt) as stop:
            # Raised here, these would stop the loop and leave the test waiting for ever.
            return stop

    return asyncio.run_coroutine_threadsafe(run(), loop)


def _outcome(future: Future[Any]) -> Any:
    result = future.result()
    if isinstance(result, SystemExit | KeyboardInterrupt):
        raise result
    return result


def _loop_for(awaitable: Awaitable[Any]) -> asyncio.AbstractEventLoop:
    """The loop of the running test, if the application may have been opened there, or ours."""
    observer = _context.current().observer
    if isinstance(observer, LoopObserver):
        if observer.fixture_loop is not None:
            return observer.fixture_loop
        # A method or a closure may hold what an async test opened. A module's function outlives it.
        running = asyncio._get_running_loop()
        if isinstance(running, asyncio.BaseEventLoop) and "." in _name(awaitable):
            return running
    return _own_loop(os.getpid())


def _name(awaitable: Awaitable[Any]) -> str:
    return str(getattr(awaitable, "__qualname__", ""))


def _first_done(
    futures: Collection[Future[Any]], loop: asyncio.AbstractEventLoop
) -> list[Future[Any]]:
    """Wait until some are done, and meanwhile run their loop if no other thread does."""
    while not (done := [future for future in futures if future.done()]):
        if loop is asyncio._get_running_loop():
            _run_nested(loop, futures)
        elif loop is not _own_loop(os.getpid()) and not loop.is_running() and _IDLE.acquire(False):
            try:
                _run_idle(loop, futures)
            finally:
                _IDLE.release()
        else:
            # With a time-out, because the thread that runs the loop may stop doing so.
            wait(futures, timeout=0.05, return_when=FIRST_COMPLETED)
    return done


def _run_idle(loop: asyncio.AbstractEventLoop, futures: Collection[Future[Any]]) -> None:
    first = asyncio.Event()
    for future in futures:
        future.add_done_callback(lambda _: first.set())
    # The caller may be a coroutine on another loop, which stands still meanwhile.
    running = asyncio._get_running_loop()
    with _task_paused(running):
        asyncio._set_running_loop(None)
        try:
            loop.run_until_complete(first.wait())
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
    try:
        with _task_paused(loop):
            while not any(future.done() for future in futures):
                inner._run_once()
    finally:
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
