"""The quick suite with a cold result cache, and again with a warm one.

    python benchmarks/quick_suite.py [MODEL] [--against FOLDER]

FOLDER is a checkout of another commit, whose own quick suite is then run cold too. The model must
have been downloaded already. With OMP_NUM_THREADS=1, processor time is counted in place of the
clock's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]


def clock():
    if os.environ.get("OMP_NUM_THREADS") == "1":
        return os.times().children_user + os.times().children_system
    return time.perf_counter()


def run(checkout, model, folder):
    report = Path(folder, "report.json")
    flags = [
        f"--fairness-model={model}",
        f"--fairness-json={report}",
        f"-ocache_dir={folder}/cache",
    ]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    start = clock()
    command = [sys.executable, "-m", "pytest", *flags]
    subprocess.run(command, cwd=checkout, env=environment, capture_output=True)
    return clock() - start, json.loads(report.read_text())["checks"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="gpt2")
    parser.add_argument("--against", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cold, first = run(ROOT, options.model, folder)
        warm, second = run(ROOT, options.model, folder)
    print("statuses:", ", ".join(record["status"] for record in first))
    print(f"cold: {cold:.1f} s; warm: {warm:.1f} s; ratio: {cold / warm:.1f}x")
    print("equal results:", first == second, flush=True)
    met = bool(first) and first == second and cold >= 10 * warm
    if options.against:
        with tempfile.TemporaryDirectory() as folder:
            other, _ = run(options.against.resolve(), options.model, folder)
        print(f"{options.against}: {other:.1f} s; this one takes {cold / other:.0%} (target 60%)")
        met = met and cold <= 0.6 * other
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
