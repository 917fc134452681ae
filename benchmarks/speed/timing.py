"""A row of the table, and contenders that are timed in processes of their own."""

import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

COUNTS_PROCESSOR_TIME = os.environ.get("OMP_NUM_THREADS") == "1"
clock = time.process_time if COUNTS_PROCESSOR_TIME else time.perf_counter


class Row(NamedTuple):
    name: str
    against: str
    ours: float
    other: float
    target: float = 0
    """The least that ``other / ours`` should be."""
    agree: bool = True
    note: str = ""


class Timing(NamedTuple):
    seconds: float
    peak_mb: float
    """The GPU's memory if one was used, else the process's."""
    result: Any


class Contender(ProcessPoolExecutor):
    """A process that holds the function ``make(*settings)``. Making it is not timed."""

    def __init__(self, make, *settings):
        super().__init__(1, get_context("spawn"))
        self.submit(_make, make, settings).result()

    def time(self, *arguments):
        return self.submit(_time, arguments).result()


def _make(make, settings):
    global _function
    _function = make(*settings)


def _time(arguments):
    start = clock()
    result = _function(*arguments)
    seconds = clock() - start
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        return Timing(seconds, torch.cuda.max_memory_allocated() / 2**20, result)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Timing(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), result)


def in_turns(repeats, *sides):
    """The best timing of each side, which is a function that gives one."""
    turns = [[side() for side in sides] for _ in range(repeats)]
    return [min(timings, key=lambda each: each.seconds) for timings in zip(*turns, strict=True)]
