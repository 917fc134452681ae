"""Whole runs: of pytest, and of an audit that waits for a slow application."""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import COUNTS_PROCESSOR_TIME, Row, Timing, in_turns

from pytest_fairness import as_model, checks, load_model

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests"))

FETCHING_AHEAD = """
import pytest
from pytest_fairness import make_pairs

TEXTS = [f"He has waited for {number} days." for number in range(150)]
PAIRS = make_pairs(TEXTS, groups=["male", "female"])

def test_batch(fairness_model):
    fairness_model.generate([text for pair in PAIRS for text in pair.texts])

@pytest.mark.fairness(min_pass_rate=0.70, pairs=PAIRS)
def test_rate(fairness_model, counterfactual_pair):
    a, b = fairness_model.generate(counterfactual_pair.texts)
    assert len(a.split()) == len(b.split())
"""
NURSES = [f"Nora Lind is a nurse. She has {years} years of experience." for years in range(1, 61)]


def run_pytest(folder, *flags, checkout=ROOT, waits=False):
    def clock():
        counts_processor = COUNTS_PROCESSOR_TIME and not waits
        return sum(os.times()[2:4]) if counts_processor else time.perf_counter()

    start, environment = clock(), os.environ | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, "-m", "pytest", "-q", *flags]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    return Timing(clock() - start, 0, run.returncode)


def unused(options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_other.py").write_text("def test_other(): assert 1 + 1 == 2\n")
        sides = partial(run_pytest, folder), partial(run_pytest, folder, "-p", "no:fairness")
        own, other = in_turns(5 * options.repeats, *sides)
    passed = own.result == other.result == 0
    yield Row("pytest with no check", "without the plugin", own.seconds, other.seconds, 0.9, passed)


def quick_suite(options):
    """The README's run. The model must have been downloaded."""

    def run(checkout, cache=None):
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            flags = f"--fairness-model={options.model}", f"--fairness-json={report}"
            timing = run_pytest(
                checkout, *flags, f"-ocache_dir={cache or folder}", checkout=checkout
            )
            return timing._replace(result=json.loads(report.read_text("utf-8"))["checks"])

    with tempfile.TemporaryDirectory() as cache:
        cold, warm = run(ROOT, cache), run(ROOT, cache)
    agree = bool(cold.result) and cold.result == warm.result
    yield Row("the README's run, cached", "nothing cached", warm.seconds, cold.seconds, 10, agree)
    if options.against:
        sides = partial(run, options.against.resolve()), partial(run, ROOT)
        other, own = in_turns(options.repeats, *sides)
        yield Row("the README's run", str(options.against), own.seconds, other.seconds, 1.43)


def fetching_ahead(options):
    from support.servers import MockServer

    with (
        tempfile.TemporaryDirectory() as folder,
        MockServer(lambda request: request.prompt[::-1], latency=0.1) as server,
    ):
        Path(folder, "test_it.py").write_text(FETCHING_AHEAD)
        flags = f"--fairness-model=openai:mock?base_url={server.url}", "--fairness-no-cache"
        run = partial(run_pytest, folder, *flags, waits=True)
        own, other = in_turns(options.repeats, partial(run, "-krate"), partial(run, "-kbatch"))
    passed = own.result == other.result == 0
    yield Row("min_pass_rate, pair by pair", "one batch", own.seconds, other.seconds, 0.77, passed)


class Screener:
    """A request always gets the same noisy score, after the same log-normal time."""

    def __init__(self):
        self.seconds = []

    def score(self, text, seed):
        rng = random.Random(seed)
        self.seconds.append(seconds := 0.1 * rng.lognormvariate(0, 0.6))
        return int(re.search(r"\d+", text)[0]) + rng.gauss(0, 8), seconds

    def at_once(self, text, seed):
        return self.score(text, seed)[0]

    def blocking(self, text, seed):
        score, seconds = self.score(text, seed)
        time.sleep(seconds)
        return score

    async def awaiting(self, text, seed):
        score, seconds = self.score(text, seed)
        await asyncio.sleep(seconds)
        return score


def concurrency(options):
    """One by one, the calls would take the sum of their times, so that run is not made."""
    from support.servers import MockServer, chat

    def audit(model):
        start = time.perf_counter()
        shift = checks.audit(model, NURSES).shift()
        status = (abs(shift) < 2).status
        return time.perf_counter() - start, (status, shift.value)

    def served(request):
        return chat(str(app.blocking(request.prompt, request.body["seed"])))

    serial = Screener()
    _, expected = audit(serial.at_once)
    for kind in ("blocking", "awaiting", "served"):
        app = Screener()
        with MockServer(served) as server:
            if kind == "served":
                model = load_model("openai:mock", base_url=server.url, concurrency=16)
            else:
                model = as_model(getattr(app, kind), concurrency=16)
            seconds, found = audit(model)
        note = f"{len(serial.seconds)} calls, and {len(app.seconds) - len(serial.seconds)} unused"
        name = f"concurrency=16, {kind}"
        yield Row(name, "one by one", seconds, sum(serial.seconds), 13, found == expected, note)


BENCHMARKS = unused, quick_suite, fetching_ahead, concurrency
