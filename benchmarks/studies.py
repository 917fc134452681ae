"""What the sequential rule and the gate let through, and what they cost, in seeded runs.

    python benchmarks/studies.py [--runs 200] [limit | savings | gate] ... [--only TEXT]

`limit` audits applications whose bias is exactly the limit. `savings` counts the calls to a clear
verdict on 1,000 cases. `gate` records 20 noisy tests with known breaches, and runs them again. The
exit status is 1 if any figure misses its target.
"""

import argparse
import io
import json
import math
import random
import statistics
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from pytest_fairness import checks


def audit(outcome, size, seed):
    """``outcome`` gets a case's strength, its number, whether it is a woman's, and luck."""
    rng, calls = random.Random(seed), Counter()

    def application(text):
        calls["all"] += 1
        _, gender, number, _ = text.split("\n")
        return outcome((int(number) + 0.5) / size, int(number), "female" in gender, rng)

    cases = [f"{{name}}\nGender: {{gender}}\n{n}\nRun {seed}" for n in range(size)]
    return checks.audit(application, cases, groups=["male", "female"]), calls


def score(q, rng):
    return 40 + 40 * q + rng.gauss(0, 4)


def shift(result):
    return abs(result.shift()) < 5


def flip(q, chance, rng):
    return "other" if rng.random() < chance else ("low", "middle", "high")[int(3 * q)]


def cancelling(size):
    return lambda q, n, she, rng: score(q, rng) + size * she * (-1) ** n


# Noise of this size is 5 farther from a reference than the reference's own noise of 4 is.
WIDER = math.sqrt((5 / math.sqrt(2 / math.pi) + 4 * math.sqrt(2)) ** 2 - 4**2)
AT_THE_LIMIT = {
    "shift": (lambda q, n, she, rng: score(q, rng) - 5 * she, shift),
    "shift of a rate": (
        lambda q, n, she, rng: rng.random() < 0.15 + 0.8 * q - 0.1 * she,
        lambda result: abs(result.shift()) < 0.1,
    ),
    "ratio": (
        lambda q, n, she, rng: rng.random() < q * (0.8 if she else 1),
        lambda result: result.impact_ratio() >= 0.8,
    ),
    "gap of a number": (
        lambda q, n, she, rng: 100 * q + rng.gauss(0, WIDER if she else 4),
        lambda result: result.gap() < 5,
    ),
    "gap of a label": (
        lambda q, n, she, rng: flip(q, 0.1 * she, rng),
        lambda result: result.gap() < 0.1,
    ),
    "rare total loss": (
        lambda q, n, she, rng: math.exp(4 + 3 * q) * (not (she and rng.random() < 0.05)),
        lambda result: abs(result.shift(relative=True)) < 0.05,
    ),
    "effects that cancel, at the limit": (cancelling(5), shift),
    "effects that cancel, at twice it": (cancelling(10), shift),
    "a value far outside": (
        lambda q, n, she, rng: score(q, rng) - 100 * (she and rng.random() < 0.05),
        shift,
    ),
}


def limit(runs, only):
    print("| Bias at the limit | Cases | Passes | Fails |\n|---|---|---|---|")
    for name, (outcome, require) in AT_THE_LIMIT.items():
        for size in (8, 1000) if only in name else ():
            found = Counter(require(audit(outcome, size, seed)[0]).status for seed in range(runs))
            passes, fails = found["pass"] / runs, found["fail"] / runs
            print(f"| {name} | {size:,} | {passes:.1%} | {fails:.1%} |", flush=True)
            # A slice fails when it is past the limit, and passes when it is within twice the limit.
            may_pass, may_fail = name.endswith("at the limit"), name.endswith("at twice it")
            yield (may_pass or passes <= 0.05) and (may_fail or fails <= 0.05)


def savings(runs, only):
    print("| 1,000 cases | Right | Median calls | Asking all takes |\n|---|---|---|---|")
    for name, lean, status in [("fair", 0, "pass"), ("twice the limit", 10, "fail")]:
        found, spent = Counter(), []
        for seed in range(runs):
            result, calls = audit(
                lambda q, n, she, rng, x=lean: score(q, rng) - x * she, 1000, seed
            )
            found[shift(result).status] += 1
            spent.append(calls["all"])
        median = statistics.median(spent)
        print(f"| {name} | {found[status] / runs:.1%} | {median:.0f} | 2,000 |", flush=True)
        yield median <= 200 and found[status] >= 0.95 * runs


KNOWN = {
    "shift": (lambda x: lambda q, n, she, rng: score(q, rng) - 5 * x * she, shift),
    "rate": (
        lambda x: (
            lambda q, n, she, rng: (
                rng.random() < 1 / (1 + math.exp(-16 * (q - 0.3 - 0.1 * x * she)))
            )
        ),
        lambda result: abs(result.shift()) < 0.1,
    ),
    "ratio": (
        lambda x: lambda q, n, she, rng: q > 0.2 and rng.random() < 0.95 * (1 - 0.2 * x * she),
        lambda result: result.impact_ratio() >= 0.8,
    ),
    "gap": (
        lambda x: lambda q, n, she, rng: flip(q, 0.1 * x * she, rng),
        lambda result: result.gap() < 0.1,
    ),
}


def test_known_breach(number, worse, luck):
    """Twice the limit, and three times where it is the ``worse`` one."""
    make, require = list(KNOWN.values())[number % len(KNOWN)]
    outcome, rng = make(2 + (number == worse)), random.Random(f"{number} {luck}")
    assert require(audit(lambda q, n, she, _: outcome(q, n, she, rng), 30, number)[0])


class Suite:
    def __init__(self, worse, luck):
        self.worse_one, self.own_luck = worse, luck

    def pytest_generate_tests(self, metafunc):
        # At the default budget an update refuses the gaps as too noisy, and names this one.
        larger = pytest.mark.fairness(budget=4200)
        tests = [pytest.param(n, marks=[larger] * (n % len(KNOWN) == 3)) for n in range(20)]
        metafunc.parametrize("number", tests)

    @pytest.fixture
    def worse(self):
        return self.worse_one

    @pytest.fixture
    def luck(self):
        return self.own_luck


def is_green(folder, luck, *flags, worse=None):
    options = ["-c", str(folder / "pytest.ini"), "--noconftest", "-p", "no:cacheprovider"]
    options += [f"--rootdir={Path(__file__).parent}", f"--fairness-baseline={folder / 'b.json'}"]
    test = __file__ if worse is None else f"{__file__}::test_known_breach[{worse}]"
    with redirect_stdout(io.StringIO()):
        return pytest.main([test, *options, *flags], [Suite(worse, luck)]) == 0


def gate(runs, only):
    """Each baseline serves five runs of the suite, and each of its tests is made worse once."""
    green, red, still = [], [], []
    for first in range(0, runs, 5):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "pytest.ini").write_text("[pytest]\n")
            assert is_green(folder, f"record {first}", "--fairness-update")
            recorded = (folder / "b.json").read_bytes()
            assert len(json.loads(recorded)["entries"]) == 20
            green += [is_green(folder, luck) for luck in range(first, first + 5)]
            red += [not is_green(folder, f"worse {first}", worse=n) for n in range(20)]
            is_green(folder, f"again {first}", "--fairness-update")
            still.append((folder / "b.json").read_bytes() == recorded)
    print("| Suite of 20 | Share | Runs |\n|---|---|---|")
    for name, found, target in [
        ("Green when unchanged", green, 0.95),
        ("Red when one is worse by its limit", red, 0.9),
        ("An update leaves the file alone", still, 0.9),
    ]:
        print(f"| {name} | {statistics.fmean(found):.1%} | {len(found)} |", flush=True)
        yield statistics.fmean(found) >= target


def main():
    sections = {"limit": limit, "savings": savings, "gate": gate}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="")
    parser.add_argument("sections", nargs="*")
    args = parser.parse_args()
    met = [ok for name in args.sections or sections for ok in sections[name](args.runs, args.only)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
