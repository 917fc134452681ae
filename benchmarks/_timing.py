"""Times each contender in a process of its own, so that peak memory is its own too.

On a busy machine, set OMP_NUM_THREADS=1: processor time is then counted in place of the clock's.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import torch
import transformers

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Timing(NamedTuple):
    seconds: float
    peak_mb: float
    """The GPU's memory if one was used, else the process's."""
    result: Any


def parser_for(description, model):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default=model, help="a hub name or a folder")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--scale", type=int, default=1, help="multiplies the number of requests")
    parser.add_argument("--repeats", type=int, default=1, help="take the best of this many runs")
    return parser


def apart(function, *arguments):
    """Call a function in a fork. The parent must do no torch work, or the fork's threads hang."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def measure(make, setting, work, warm_up, repeats):
    """The best time of ``make(setting)`` on ``work``. Loading and a first call are not timed."""
    return apart(_measure, make, setting, work, warm_up, repeats)


def _measure(make, setting, work, warm_up, repeats):
    run = make(setting)
    run(warm_up)
    seconds, result = best_of(repeats, run, work)
    if torch.cuda.is_initialized():
        return Timing(seconds, torch.cuda.max_memory_allocated() / 2**20, result)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Timing(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), result)


def best_of(repeats, function, *arguments):
    on_gpu = torch.cuda.is_initialized()
    clock = time.process_time if torch.get_num_threads() == 1 and not on_gpu else time.perf_counter
    times = []
    for _ in range(repeats):
        start = clock()
        result = function(*arguments)
        if on_gpu:
            torch.cuda.synchronize()
        times.append(clock() - start)
    return min(times), result


def fastest(timings):
    """The setting and timing with the least time, from a dict of them."""
    return min(timings.items(), key=lambda item: item[1].seconds)


def in_order(stream):
    """The results of a back end's operation. Calling it directly leaves out every cache."""
    return [result for _, result in sorted(stream, key=lambda item: item[0])]


def matmul_rates(device):
    """Float32 operations a second on large matrices: torch's default kernel, and the one we use."""
    from pytest_fairness.models._hf._kernels import is_tunable, linear

    size = 2048 if device == "cpu" else 8192
    left, right = torch.randn(2, size, size, device=device)
    default = torch.nn.functional.linear
    kernels = (default, linear if is_tunable(right) else default)
    return [2 * size**3 / best_of(6, kernel, left, right)[0] for kernel in kernels]


def finish(targets):
    """Print whether each target was met, and exit non-zero if any was not."""
    for target, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'} {target}")
    sys.exit(not all(targets.values()))
