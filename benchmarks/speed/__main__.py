"""Times the product against other libraries, against its earlier self, and as inputs grow.

    python benchmarks/speed [NAME ...]

Each row is a ratio within one run. The two sides take turns, and the best time of each counts. On a
busy machine set OMP_NUM_THREADS=1, and processor time is counted in place of the clock's. The exit
status is 1 if a row misses its target, or if the two sides' results differ.
It needs Linux or macOS, and the packages of `tox -e speed`.
"""

import argparse
import sys
from pathlib import Path

import local_models
import runs
import sizes

BENCHMARKS = {
    each.__name__: each for module in (local_models, runs, sizes) for each in module.BENCHMARKS
}


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--model", default="gpt2", help="a causal model's hub name or folder")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of workloads")
    parser.add_argument("--repeats", type=int, default=2, help="how many turns each side gets")
    parser.add_argument(
        "--batch-sizes", type=int, nargs="+", help="those to try for other libraries"
    )
    parser.add_argument(
        "--against", type=Path, metavar="FOLDER", help="a checkout, for quick_suite"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"There is no {', '.join(sorted(unknown))}. Use {', '.join(BENCHMARKS)}.")
    return options


def main():
    options, met = parse_options(), True
    print(f"{'':34}{'against':32}{'ours, s':>9}{'other, s':>9}{'speed':>8}{'target':>7}")
    for name in options.names or BENCHMARKS:
        for row in BENCHMARKS[name](options):
            speed = row.other / row.ours
            faults = ["MISSED"] if speed < row.target else []
            faults += [] if row.agree else ["RESULTS DIFFER"]
            met &= not faults
            print(
                f"{row.name:34}{row.against:32}{row.ours:9.3f}{row.other:9.3f}{speed:7.2f}x"
                f"{row.target or '':>7}  {' '.join([*faults, row.note])}",
                flush=True,
            )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
