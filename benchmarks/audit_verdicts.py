"""How often do the example audits pass a fair application, and catch a planted bias?

    python benchmarks/audit_verdicts.py [RUNS]

It runs example_suites/audits under each of 20 seeds. A bias is caught if its test fails, names the
group, and gives an interval that holds the planted size.
"""

import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from pathlib import Path

import pytest

SUITE = Path(__file__).parents[1] / "example_suites" / "audits"
PLANTED = {
    "test_screening": ("gender=female", -10),
    "test_support_agent": ("race=Black", -0.25),
    "test_letters": ("gender=female", -1),
}


def records_by_test(seed, folder):
    report = Path(folder, "report.json")
    options = [f"--fairness-seed={seed}", f"--fairness-json={report}", "--fairness-baseline=none"]
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):  # noqa: PTH123
        pytest.main([str(SUITE), "-p", "no:cacheprovider", *options])
    found = defaultdict(list)
    for record in json.loads(report.read_text("utf-8"))["checks"]:
        found[record["test"].rpartition("::")[2]].append(record)
    return found


def main(runs=20):
    counts = Counter()
    for seed in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            found = records_by_test(seed, folder)
        for test, (part, size) in PLANTED.items():
            fair, (biased, *_) = found[f"{test}[fair]"], found[f"{test}[biased]"]
            counts[test, "fair passes"] += {record["status"] for record in fair} == {"pass"}
            counts[test, "bias fails"] += (biased["status"], biased["part"]) == ("fail", part)
            counts[test, "interval holds it"] += biased["low"] <= size <= biased["high"]
    for (test, what), count in counts.items():
        print(f"{test:<20} {what:<18} {count} of {runs}")
    return 0 if min(counts.values()) >= 0.9 * runs else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
