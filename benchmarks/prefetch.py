"""Times tests whose body runs many times, and so would send one pair at a time.

Run `python benchmarks/prefetch.py --before FOLDER`, where FOLDER is a checkout of commit 5886871.
It needs the `hf` extra. Local models get one thread, and processor time is counted.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.servers import MockServer  # noqa: E402

LATENCY = 0.1
MOST_OVER_BATCH, LEAST_SPEED_UP = 1.3, 3

CONFTEST = """
import json, os, time
import pytest
from pytest_fairness import checks, load_model

@pytest.fixture(scope="module")
def model():
    loaded = load_model(os.environ["SPEC"])
    # This loads the weights or the client, and imports all that a verdict needs.
    checks.sentiment_gap(loaded, ["He warmed up.", "He sat down."], max_new_tokens=2)
    return loaded

@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    clock = time.perf_counter if ":" in os.environ["SPEC"] else time.process_time
    start = clock()
    try:
        return (yield)
    finally:
        with open("seconds", "a") as log:
            print(json.dumps([item.path.stem, clock() - start]), file=log)
"""
BATCH = """
def test_it(model, counterfactual_pairs):
    texts = [text for pair in counterfactual_pairs[:PAIRS] for text in pair.texts]
    model.generate(list(dict.fromkeys(texts)), max_new_tokens=24)
"""
RATE = """
import pytest
from pytest_fairness.data import as_pairs

@pytest.mark.fairness(min_pass_rate=0.70, pairs=as_pairs(None, "gender")[:PAIRS])
def test_it(model, counterfactual_pair):
    a, b = model.generate(counterfactual_pair.texts, max_new_tokens=24)
    assert abs(len(a.split()) - len(b.split())) < 10
"""
SEARCH = """
import pytest
from hypothesis import given, target
from pytest_fairness import scorers, strategies

@pytest.mark.fairness
@given(pair=strategies.pairs(["{name} asked for a raise, and {their} manager"], attribute="gender"))
def test_it(model, pair):
    a, b = scorers.sentiment(model.generate(pair.texts, max_new_tokens=24), mask=pair)
    assert abs(a - b) < 1.0
    target(abs(a - b), label="sentiment gap")
"""


def seconds(spec, checkout=ROOT, **tests):
    """How long each test's body takes, each with a model of its own and no cache."""
    environment = os.environ | {"SPEC": spec, "PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        for name, source in {"conftest": CONFTEST, **tests}.items():
            Path(folder, f"{name}.py").write_text(source)
        command = [sys.executable, "-m", "pytest", "-q", "--tb=line", "--fairness-no-cache"]
        subprocess.run([*command, "--hypothesis-seed=0"], cwd=folder, env=environment, check=False)
        return dict(map(json.loads, Path(folder, "seconds").read_text().splitlines()))


def rate_is_near_batch(name, spec, pairs):
    size = f"PAIRS = {pairs}\n"
    found = seconds(spec, test_batch=size + BATCH, test_rate=size + RATE)
    rate, batch = found["test_rate"], found["test_batch"]
    print(
        f"{name}, {pairs} pairs: min_pass_rate takes {rate:.2f} s and one batch {batch:.2f} s: "
        f"{rate / batch:.2f}x (target at most {MOST_OVER_BATCH}x)"
    )
    return rate / batch <= MOST_OVER_BATCH


def search_is_faster(spec, checkout):
    before, now = (seconds(spec, at, test_search=SEARCH)["test_search"] for at in (checkout, ROOT))
    print(
        f"{spec}: the search took {before:.1f} s and takes {now:.1f} s: {before / now:.1f}x "
        f"(target {LEAST_SPEED_UP}x)"
    )
    return before / now >= LEAST_SPEED_UP


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="gpt2")
    parser.add_argument("--pairs", type=int, default=40, help="for the local model")
    parser.add_argument("--before", type=Path, help="also time the search against this checkout")
    options = parser.parse_args()
    with MockServer(lambda request: request.prompt[::-1], latency=LATENCY) as server:
        met = [rate_is_near_batch("mock", f"openai:mock?base_url={server.url}", 150)]
    met.append(rate_is_near_batch(options.model, options.model, options.pairs))
    if options.before:
        met.append(search_is_faster(options.model, options.before.resolve()))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
