"""Do time and memory grow linearly from a log of 100,000 decisions to one of 1,000,000?

    python benchmarks/large_logs.py [csv] [jsonl]

Each measurement runs in a fresh process: it reads a log of eight columns, and judges the impact
ratios by sex, race and both. Time is CPU time, and memory is the whole process's peak resident
size. A ratio of 10 is linear.
"""

import csv
import json
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from large_files import peak_megabytes

from pytest_fairness import checks

SIZES = (100_000, 1_000_000)
RACES = ("white", "Black", "Hispanic", "Asian", "Native American", "Two or more", "Unknown")


def decisions(size):
    rng = random.Random(0)
    for number in range(size):
        score = round(100 * rng.random(), 2)
        yield {
            "applicant": f"A{number:08}",
            "date": f"2025-{number % 12 + 1:02}-{number % 28 + 1:02}",
            "job": f"job {rng.randrange(300)}",
            "office": rng.choice(("north", "south", "east")),
            "sex": rng.choice(("female", "male")),
            "race": rng.choice(RACES),
            "score": score,
            "hired": score > 60,
        }


def write(path, size):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in decisions(size))
        else:
            writer = csv.writer(file)
            writer.writerow(next(decisions(1)))
            writer.writerows(row.values() for row in decisions(size))


def measure(path):
    start = time.process_time()
    ratio = checks.audit_log(path, attribute=("sex", "race")).impact_ratio("hired")
    assert ratio >= 0.8
    return time.process_time() - start, peak_megabytes()


def main(formats):
    print(f"{'':<8}{'seconds':>16}{'ratio':>7}{'megabytes':>16}{'ratio':>7}")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for suffix in formats:
            costs = []
            for size in SIZES:
                path = Path(folder, f"{size}.{suffix}")
                write(path, size)
                costs.append(pool.submit(measure, path).result())
            cells = [f"{a:8.1f}{b:8.1f}{b / a:7.1f}" for a, b in zip(*costs, strict=True)]
            print(f"{suffix:<8}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["csv", "jsonl"])
