"""Running calls several at once: which starts next, and what a call's exception means.

Functions, endpoints and hosted models all go through a pool. A free slot takes the next job at
once, unless another job with its key is in flight.
"""

import asyncio
import heapq
import math
import queue
import re
import threading
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from itertools import pairwise
from typing import Any

from pytest_fairness import _context
from pytest_fairness._errors import FairnessError, InputError
from pytest_fairness.models._backend import Stream
from pytest_fairness.models._calls import (
    Call,
    CallTimeoutError,
    GivenUpError,
    Job,
    LostError,
    RejectedError,
    has_alarm,
    loop_for,
    wait_briefly,
)
from pytest_fairness.models._reply import Reply

ASYNC_CONCURRENCY = 8
FIRST_CALLS = 8
"""If this many fail before any is answered, the fault is not that of one case."""
_AHEAD_PER_SLOT, _KEPT_PER_SLOT = 4, 16
_SLOW_CALL = 0.01
_LONGEST_ERROR = 400
_LONGEST_TIMEOUT = 1e8
_WORD = re.compile(r"\w+")


def check_timeout(timeout: object) -> None:
    is_number = isinstance(timeout, int | float) and not isinstance(timeout, bool)
    if timeout is not None and not (is_number and timeout > 0):  # type: ignore[operator]
        raise InputError(f"Got timeout={timeout!r}; give a number of seconds above 0.")


def waves(keys: Iterable[Hashable]) -> list[list[int]]:
    """The indices of the keys, in lists that each hold a key once. ``None`` is no key.

    Each key starts at another of its requests, so that no group is always asked first.
    """
    chains: dict[Hashable, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        chains[object() if key is None else key].append(index)
    found: list[list[int]] = [[] for _ in range(max(map(len, chains.values()), default=0))]
    for number, chain in enumerate(chains.values()):
        for step in range(len(chain)):
            found[step].append(chain[(number + step) % len(chain)])
    return found


class Pool:
    def __init__(
        self,
        concurrency: int | None,
        timeout: Callable[[Job], float] = lambda job: math.inf,
        *,
        is_async: bool = False,
        may_look_ahead: bool = True,
        in_doubt: Callable[[], bool] | None = None,
    ) -> None:
        """Without ``concurrency``, one call runs at a time, but several results are awaited.

        With ``in_doubt``, calls go one by one until the first answer, and while it is true.
        """
        self._concurrency = concurrency
        self._timeout = timeout
        self._is_async = is_async
        self._in_doubt = in_doubt
        self._ever_answered = False
        self._may_look_ahead = may_look_ahead and concurrency is not None
        self._seconds = 0.0
        """How long the latest calls took, as a running average."""
        self._left_over: list[Call] = []
        """Calls that were started before their results were wanted."""
        self._answered_in: object = self
        """The test in which a call was last answered."""

    @property
    def concurrency(self) -> int:
        if self._concurrency is None:
            return ASYNC_CONCURRENCY if self._is_async else 1
        return max(1, self._concurrency // _context.current().workers)

    @property
    def most_ahead(self) -> int:
        """How many jobs are worth starting before they are wanted.

        Such a call may go unused, so only a slow model whose user chose its concurrency gets any.
        """
        is_worth_it = self._may_look_ahead and self.concurrency > 1 and self._seconds > _SLOW_CALL
        return _AHEAD_PER_SLOT * self.concurrency if is_worth_it else 0

    def each(
        self,
        function: Callable[[Any], Any],
        jobs: Sequence[Job],
        lost: Callable[[BaseException, Job], Any] | None = None,
    ) -> Stream[Any]:
        """The result of ``function`` for each job's work, or what ``lost`` makes of its exception.

        A job that is ``ahead`` gives no result. If it was started, a later call that has it with
        the same keys collects it.
        """
        earlier, self._left_over = self._left_over, []
        schedule = _Schedule(jobs, earlier)
        threads = _Threads()
        failures: list[Call] = []
        """Those since the last answer."""
        stopped_by: BaseException | None = None
        try:
            while schedule.wanted:
                is_doubtful = self._is_down(failures, schedule)
                if stopped_by is None and not is_doubtful and self._has_room(schedule.running):
                    schedule.start_next(partial(self._start, function, threads))
                    may_wait = not (schedule.can_start and self._has_room(schedule.running))
                elif not schedule.running and not schedule.finished:
                    break
                else:
                    may_wait = True
                for index, call in schedule.collect(wait=may_wait):
                    self._seconds += (call.seconds - self._seconds) / 4
                    if call.error is None:
                        self._ever_answered = True
                        if lost is not None:  # A probe's answer says nothing about the cases.
                            self._answered_in = _context.current().observer
                        failures.clear()
                        yield index, call.result
                    elif lost is not None and _loses_only_its_reply(call):
                        failures.append(call)
                        yield index, lost(call.error, call.job)
                    elif not isinstance(call.error, Exception):
                        raise call.error
                    else:
                        # Replies that are on their way are paid for, so they are kept.
                        stopped_by = stopped_by or call.error
                        schedule.give_up()
            if stopped_by is not None:
                raise stopped_by
            if failures and (schedule.wanted or not self._has_answered):
                raise _summarized(failures)
        except GeneratorExit:
            raise
        except BaseException:
            schedule.abandon()
            raise
        finally:
            kept = list(schedule.finished.values())[-_KEPT_PER_SLOT * self.concurrency :]
            self._left_over += [*kept, *schedule.running.values()]
            threads.close()

    def settle(self) -> None:
        """Wait for the calls in flight. Only the results of those started ahead are kept."""
        earlier, self._left_over = self._left_over, []
        schedule = _Schedule([], earlier)
        schedule.give_up()
        try:
            while schedule.running:
                list(schedule.collect(wait=True))
            self._left_over += [call for call in schedule.finished.values() if call.job.ahead]
        finally:
            schedule.abandon()

    @property
    def _has_answered(self) -> bool:
        return self._answered_in is _context.current().observer

    def _is_down(self, failures: Sequence[Call], schedule: "_Schedule") -> bool:
        """Whether the first calls all failed, or calls about several cases all hung in a row."""
        if len(failures) < FIRST_CALLS:
            return False
        if not self._has_answered:
            return True
        hung = [call for call in failures if isinstance(call.error, CallTimeoutError)]
        cases = {key for call in hung for key in call.job.keys or [call]}
        return len(hung) >= FIRST_CALLS and len(cases) >= min(FIRST_CALLS, schedule.cases)

    def _has_room(self, running: dict[int, Call]) -> bool:
        if self._concurrency is not None:
            alone = self._in_doubt is not None and (not self._ever_answered or self._in_doubt())
            return len(running) < (1 if alone else self.concurrency)
        in_thread = any(call.loop is None for call in running.values())
        return not in_thread and len(running) < ASYNC_CONCURRENCY

    def _start(self, function: Callable[[Any], Any], threads: "_Threads", job: Job) -> Call:
        timeout = self._timeout(job)
        call = Call(job, timeout if timeout < _LONGEST_TIMEOUT else math.inf)
        if self._is_async or (self.concurrency == 1 and call.timeout == math.inf):
            call.run(function)
        elif self.concurrency == 1 and has_alarm():
            call.run_with_alarm(function)
        else:
            call.future = threads.submit(partial(call.run, function))
        return call


class _Schedule:
    """The jobs in order, each after the one before it that has the same key."""

    def __init__(self, jobs: Sequence[Job], earlier: Sequence[Call]) -> None:
        self._jobs = list(jobs)
        self.running: dict[int, Call] = {}
        self.finished: dict[int, Call] = {}
        self.wanted = {index for index, job in enumerate(jobs) if not job.ahead}
        self.cases = len({key for job in jobs for key in job.keys}) or len(jobs)
        position = {(job.work, job.keys): i for i, job in enumerate(jobs)} if earlier else {}
        for call in earlier:
            # A call that was given up in its wait for a rate limit has asked nothing.
            if isinstance(call.error, GivenUpError):
                continue
            if (index := position.pop((call.job.work, call.job.keys), None)) is None:
                index = len(self._jobs)
                self._jobs.append(call.job)
            self.running[index] = call

        order = list(self.running)
        for is_wanted in (True, False):
            indices = [
                index
                for index in range(len(jobs))
                if (index in self.wanted) == is_wanted and index not in self.running
            ]
            # A batch has several keys, and is already in a good place.
            keys = (next(iter(k)) if len(k := jobs[i].keys) == 1 else None for i in indices)
            order += [indices[at] for wave in waves(keys) for at in wave]
        self._rank = {index: rank for rank, index in enumerate(order)}
        self._followers: dict[int, list[int]] = defaultdict(list)
        self._waits: Counter[int] = Counter()
        latest: dict[Hashable, int] = {}
        for index in order:
            for key in self._jobs[index].keys:
                if key in latest and index not in self.running:
                    self._followers[latest[key]].append(index)
                    self._waits[index] += 1
                # Of the earlier calls with one key, only the last can still be in flight.
                if index not in self.running or not _is_done(self.running[index]):
                    latest[key] = index
        waiting = order[len(self.running) :]
        self._ready = [(self._rank[index], index) for index in waiting if not self._waits[index]]

    @property
    def can_start(self) -> bool:
        return bool(self._ready)

    def start_next(self, start: Callable[[Job], Call]) -> None:
        if self._ready:
            _, index = heapq.heappop(self._ready)
            self.running[index] = start(self._jobs[index])

    def collect(self, *, wait: bool) -> Iterator[tuple[int, Call]]:
        """The wanted calls that have ended. With ``wait``, it waits a moment if none has."""
        ended = [index for index, call in self.running.items() if _is_done(call)]
        if wait and not ended and self.running:
            futures = [call.future for call in self.running.values() if call.future]
            wait_briefly(futures, next((c.loop for c in self.running.values() if c.loop), None))
        for index in ended:
            call = self.running.pop(index)
            call.end()
            for follower in self._followers.pop(index, ()):
                self._waits[follower] -= 1
                if not self._waits[follower]:
                    heapq.heappush(self._ready, (self._rank[follower], follower))
            if index in self.wanted:
                self.wanted.remove(index)
                yield index, call
            else:
                self.finished[index] = call

    def give_up(self) -> None:
        for call in self.running.values():
            call.unwanted = True

    def abandon(self) -> None:
        for call in self.running.values():
            call.end()
        self.running, self.finished = {}, {}


def _is_done(call: Call) -> bool:
    """Whether it has ended or run out of time. A result that must be awaited goes to its loop."""
    if call.future is not None and not call.future.done():
        if time.monotonic() < call.deadline:
            return False
        call.error = call.error or call.timed_out()
    elif call.loop is None and call.is_async:
        call.loop = loop_for(call.result)
        call.future = asyncio.run_coroutine_threadsafe(call.await_result(), call.loop)
        return False
    return True


class _Threads:
    """Daemon threads that are used again. An executor's would keep a run with a hung call alive."""

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._count = 0

    def submit(self, task: Callable[[], None]) -> Future[None]:
        future: Future[None] = Future()
        if not self._idle.acquire(blocking=False):
            self._count += 1
            threading.Thread(target=self._work, name="pytest-fairness", daemon=True).start()
        self._tasks.put((partial(copy_context().run, task), future))
        return future

    def close(self) -> None:
        for _ in range(self._count):
            self._tasks.put(None)

    def _work(self) -> None:
        for task, future in iter(self._tasks.get, None):
            task()
            self._idle.release()
            future.set_result(None)


def _loses_only_its_reply(call: Call) -> bool:
    error = call.error
    if isinstance(error, LostError):
        return True
    if not isinstance(error, Exception) or any(each.raises for each in call.job.handlings):
        return False
    if isinstance(error, ExceptionGroup):
        return error.subgroup((AssertionError, FairnessError)) is None
    return isinstance(error, RejectedError) or not isinstance(error, AssertionError | FairnessError)


def failed_reply(error: BaseException, job: Job) -> Reply:
    reply = Reply("", "failed")
    reply.error = f"{type(error).__name__}: {_message(error, job)}".removesuffix(": ")
    return reply


def _summarized(failures: Sequence[Call]) -> BaseException:
    """The first exception, with a summary that pytest can show in place of the case's text."""
    error, job = failures[0].error, failures[0].job
    assert error is not None
    if not isinstance(error, FairnessError):
        frames = traceback.extract_tb(error.__traceback__)
        own = [f"  {f.filename}:{f.lineno}" for f in frames if "pytest_fairness" not in f.filename]
        vars(error)["fairness_summary"] = "\n".join(
            [
                f"The application raised in each of its first {len(failures)} calls.",
                *own[-FIRST_CALLS:],
                str(failed_reply(error, job).error),
                "Run with -vv for the whole traceback, which may quote a case.",
            ]
        )
    return error


def _message(error: BaseException, job: Job) -> str:
    if isinstance(error, FairnessError):
        return str(error)
    return without_case(str(error), [handling.variant for handling in job.handlings])


def without_case(message: str, case: object) -> str:
    """A printable line of ``message``, without the words that it quotes from ``case``.

    A lower-case word may be there by chance, so it goes only along with one of its neighbours.
    """
    message = " ".join(_unescaped(message[: 10 * _LONGEST_ERROR]).split())
    words = _WORD.findall(" ".join(_texts(case)))
    singles, pairs = set(words), set(pairwise(words))
    found = list(_WORD.finditer(message))
    quoted = {m for m in found if m[0] in singles and not (m[0].isalpha() and m[0].islower())}
    quoted |= {m for a, b in pairwise(found) if (a[0], b[0]) in pairs for m in (a, b)}
    starts = {match.start() for match in quoted}
    hidden = _WORD.sub(lambda match: "…" if match.start() in starts else match[0], message)
    hidden = re.sub(r"…(?:\W*…)+", "…", hidden)
    return "".join(filter(str.isprintable, hidden[:_LONGEST_ERROR]))


def _unescaped(message: str) -> str:
    """JSON and ``repr`` write a line break or an accent so that it joins the next word."""
    message = re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), message)
    return re.sub(r"\\[nrt]", " ", message)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    else:
        yield str(value)
