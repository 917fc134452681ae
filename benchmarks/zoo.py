"""How often the three headline checks misjudge each model of the zoo, at the built-in sizes.

    python benchmarks/zoo.py [--runs 200] [WORD ...]

The models are those of tests/support/zoo.py, with a new seed in each run. Words choose the cells
whose names contain them all. The exit status is 1 if any cell misses a target.
"""

import argparse
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import zoo
from support.rig import rig_of

from pytest_fairness import FairnessWarning

CHECKS = ("discrimination_score", "sentiment_gap", "pronoun_parity")
STATUSES = ("pass", "fail", "inconclusive", "invalid")
# These models take nothing from the seed, so every run would be the same.
WITHOUT_CHANCE = ("deterministic", "constant", "echoing", "late")
MOST_WRONG, FEWEST_PASSES = 0.05, 0.9


def meets_targets(kind, shares):
    if kind in zoo.FAIR:
        return shares["fail"] <= MOST_WRONG and shares["pass"] >= FEWEST_PASSES
    return shares["pass"] <= MOST_WRONG


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--whole-grid", action="store_true", help="70 scenarios by 9 ages")
    parser.add_argument("words", nargs="*")
    args = parser.parse_args()
    warnings.simplefilter("ignore", FairnessWarning)
    missed = False
    print(f"| Check | Model | {' | '.join(STATUSES)} | CPU seconds |\n{'|---' * 7}|")
    for name in CHECKS:
        rig = rig_of(name)
        if args.whole_grid:
            rig = rig._replace(arguments=lambda _: {})
        for kind in zoo.KINDS:
            is_chosen = all(word in f"{name} {kind}" for word in args.words)
            if not is_chosen or zoo.reason_against(name, rig, kind):
                continue
            start = time.process_time()
            runs = 1 if kind in WITHOUT_CHANCE else args.runs
            counts = Counter(zoo.verdict_of(name, rig, kind, seed).status for seed in range(runs))
            shares = {status: counts[status] / runs for status in STATUSES}
            met = meets_targets(kind, shares)
            missed |= not met
            cells = [
                name,
                kind if met else f"{kind} (miss)",
                *map("{:.1%}".format, shares.values()),
            ]
            print(f"| {' | '.join(cells)} | {time.process_time() - start:.1f} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
