"""Does an audit's CPU time grow linearly, and do 1,000 documents of 10 KB fit in 1 GB?

    python benchmarks/audit_scaling.py

Each size runs in a fresh process, with 8 groups and 2 names, so the script needs Linux or macOS.
The documents hold bullets and dashes, for which Python takes two bytes a character.
"""

import random
import re
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from pytest_fairness import checks

SIZES = (100, 1000)
BYTES = 10_000
GROUPS = {"race": ["white", "Black", "Asian", "Hispanic"], "gender": ["male", "female"]}
LINES = (
    "• Planned the weekly deliveries of {} stores, and cut late shipments by a fifth.",
    "• Ran the yearly stock count at Northgate Foods – {} pallets in three depots.",
    "• Trained {} dispatchers to use the new routing software.",
    "• Renegotiated {} carrier contracts with Bell & Carter Supply.",
)
ENDING = "Nora lives in the city, and her team has never missed a deadline.\n"


def document(number):
    rng = random.Random(number)
    text = f"NORA LINDQVIST\nnora.lindqvist@example.org\n\nShe has {number % 20} years at work.\n"
    while len(text) < BYTES:
        text += f"{rng.choice(LINES).format(rng.randrange(2, 900))}\n"
    return text + ENDING


def screen(text, seed):
    return {"score": 3 * int(re.search(r"(\d+) years", text)[1]) + seed % 7}


def audit(folder):
    result = checks.audit(screen, folder, attribute=("race", "gender"), groups=GROUPS, names=2)
    return (abs(result.shift("score")) < 5).status, (result.gap("score") < 5).status


def run(size):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(size):
            Path(folder, f"{number}.txt").write_text(document(number), "utf-8")
        audit(f"{folder}/?.txt")  # Word lists load on first use.
        start = time.process_time()
        statuses = audit(folder)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), statuses


def main():
    results = []
    for size in SIZES:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results.append(pool.submit(run, size).result())
        print("{:>5} documents: {:.1f} s of CPU, peak {:.0f} MB, {}".format(size, *results[-1]))
    (few, _, _), (many, peak, statuses) = results
    print(f"Ten times the cases took {many / few:.1f} times the CPU.")
    return 0 if many <= 11 * few and peak < 1000 and set(statuses) == {"pass"} else 1


if __name__ == "__main__":
    sys.exit(main())
