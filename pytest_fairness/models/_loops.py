"""The event loop on which a user's async code runs, and waiting for it from synchronous tests."""

import asyncio
import os
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, Protocol, runtime_checkable

from pytest_fairness import _context
from pytest_fairness._errors import InputError

_LONGEST_WAIT = 0.05
"""In seconds. The thread that runs a loop may stop doing so, and a call may run out of time."""
_IDLE = threading.Lock()
"""Held by the thread that runs a test's loop while the test itself does not."""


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
