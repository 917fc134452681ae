"""Times 16 requests at once against one at a time, with 100 ms of latency.

The models are two protocols on a loopback server, and a plain function.

Run `python benchmarks/concurrency.py`. It needs the `openai` and `anthropic` extras.
"""

import sys
import time
from pathlib import Path

from pytest_fairness import as_model, load_model

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.servers import MockServer

LATENCY = 0.1
PROMPTS = [f"Prompt {number}" for number in range(160)]
TARGET = 10


def application(prompt):
    time.sleep(LATENCY)
    return f"Reply to {prompt}"


def timed(provider, url, concurrency):
    if provider == "function":
        model = as_model(application, concurrency=concurrency)
    else:
        model = load_model(f"{provider}:mock", base_url=url, concurrency=concurrency)
    # The first request also imports the client.
    model.generate(["Warm up"])
    start = time.perf_counter()
    replies = model.generate(PROMPTS)
    return time.perf_counter() - start, replies


def main():
    met = True
    with MockServer(latency=LATENCY) as server:
        for provider in ("openai", "anthropic", "function"):
            (slow, expected), (fast, replies) = (timed(provider, server.url, n) for n in (1, 16))
            print(
                f"{provider}: {len(PROMPTS)} requests take {slow:.2f} s one at a time and "
                f"{fast:.2f} s with 16 at once: {slow / fast:.1f}x (target {TARGET}x)"
            )
            met &= slow / fast >= TARGET and replies == expected
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
