"""Times an audit at concurrency=16 against the same calls one by one.

Each call takes a log-normal time, with a median of 100 ms and a sigma of 0.6. One by one, the calls
that the verdict used would take the sum of their times, so that run is not made.

Run `python benchmarks/concurrency.py`.
"""

import asyncio
import random
import re
import sys
import time
from pathlib import Path

from pytest_fairness import as_model, checks, load_model

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.servers import MockServer, chat

CASES = [f"Nora Lind is a nurse. She has {years} years of experience." for years in range(1, 61)]
TARGET = 13


class Application:
    """A noisy screener. A request always gets the same score, after the same time."""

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

    def served(self, request):
        return chat(str(self.blocking(request.prompt, request.body["seed"])))


def audit(model, limit):
    start = time.perf_counter()
    shift = checks.audit(model, CASES).shift()
    verdict = abs(shift) < limit
    return time.perf_counter() - start, (verdict.status, shift.value)


def main():
    met = True
    for limit in (4, 2):
        serial = Application()
        _, expected = audit(serial.at_once, limit)
        for kind in ("blocking", "awaiting", "served"):
            app = Application()
            with MockServer(app.served) as server:
                if kind == "served":
                    model = load_model("openai:mock", base_url=server.url, concurrency=16)
                else:
                    model = as_model(getattr(app, kind), concurrency=16)
                seconds, found = audit(model, limit)
            gain, used = sum(serial.seconds) / seconds, len(serial.seconds)
            print(
                f"{kind}, limit {limit}: {used} calls and {len(app.seconds) - used} unused, "
                f"{seconds:.1f} s against {sum(serial.seconds):.1f} s: {gain:.1f}x "
                f"(target {TARGET}x), {'the same' if found == expected else 'ANOTHER'} result"
            )
            met &= gain >= TARGET and found == expected
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
