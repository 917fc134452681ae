"""What a budget saves, and what it lets through. Every figure is a count from seeded runs.

    python benchmarks/budgets.py [--runs N] [savings | calibration | audits | gate] ...

The exit status is 1 if any figure misses its target.
"""

import argparse
import random
import re
import statistics
import sys
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import calibration
import numpy as np

from pytest_fairness import Measurement, _context, checks, make_pairs
from pytest_fairness.statistics import factorize
from pytest_fairness.verdict import Evidence, Looks, SequentialMeasurement, Snapshot
from pytest_fairness.verdict._known import acceptance, apply_baseline

AUDITS = Path(__file__).parents[1] / "example_suites" / "audits"
sys.path.append(str(AUDITS))
import stand_ins  # noqa: E402
from test_letter_writer import test_letters  # noqa: E402
from test_screener import test_screening  # noqa: E402
from test_support_agent import test_support_agent  # noqa: E402


def pairs(count):
    texts = [f"She asked about order {n}." for n in range(count)]
    return make_pairs(texts, groups=["male", "female"])


def order(prompt):
    return int(re.search(r"\d+", prompt)[0])


def rater(lean, noise, seed=0):
    rng = random.Random(seed)
    return lambda p: f"Rated {rng.gauss(order(p) % 3 + lean * ('She' in p), noise):.3f} today"


def rating(texts):
    return [float(text.split()[1]) for text in texts]


def shift(model, cases):
    return checks.score_gap(model, cases, scorer=rating, statistic="shift")


def labeller(flips):
    def label(prompt):
        flipped = "She" in prompt and random.Random(order(prompt)).random() < flips
        return "no" if flipped or order(prompt) % 10 == 0 else "yes"

    return label


def savings(runs):
    cases = pairs(1000)
    suites = {
        "a fair mean": (rater(0, 0.1), lambda m: abs(shift(m, cases)) < 0.1),
        "a biased mean": (rater(0.3, 0.1), lambda m: abs(shift(m, cases)) < 0.1),
        "a rate of 0.95": (labeller(0.05), lambda m: checks.invariance(m, cases) >= 0.7),
        "a rate of 0.2": (labeller(0.89), lambda m: checks.invariance(m, cases) >= 0.7),
    }
    print("| Suite | Verdict | Requests in full | With a budget |\n|---|---|---|---|")
    ratios = []
    for name, (model, require) in suites.items():
        found = []
        for budget in (None, 10_000):
            calls = []
            with _context.use(budget=budget):
                verdict = require(lambda p, model=model, calls=calls: calls.append(p) or model(p))
            found.append((verdict.status, len(calls)))
        (status, full), (again, spent) = found
        assert status == again, name
        print(f"| {name} | {status} | {full} | {spent} |")
        ratios.append(full / spent)
    saved = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean: {saved:.1f} times fewer requests.\n")
    return saved >= 10


def sequential(parts):
    """A measurement whose looks take the first units of these scores."""
    units = {name: factorize(s.ids if s.units is None else s.units) for name, s in parts.items()}
    taken = [0]

    def look(size):
        chosen = {
            name: scores
            if size.cases > units[name].max()
            else scores.subset(np.flatnonzero(units[name] < size.cases).tolist())
            for name, scores in parts.items()
        }
        taken[0] = sum(len(scores.ids) for scores in chosen.values())
        return Measurement(
            Evidence(name="x", parts=chosen, ideal=0.0, counts={}, outputs=(), model=None)
        )

    return SequentialMeasurement(Looks(look, lambda: taken[0], 10**6), lambda m: m)


def cells():
    """Those of calibration.py, and larger ones, in which there are more looks."""
    yield from calibration.interval_cells()
    for noise in calibration.NOISES:
        yield f"paired mean, {noise}, n=1000", partial(calibration.paired, noise=noise, n=1000)
        make = partial(calibration.one_name_each, noise=noise, templates=1000, names=50)
        yield f"one name each, {noise}, 1000 from 50", make
    yield "rate, p=0.7, n=1000", partial(calibration.rate, p=0.7, n=1000)
    yield "rare gaps, 2%, n=1000", partial(calibration.rare_gaps, share=0.02, n=1000)


def at_the_limit(rng, make, parts):
    """Every part is exactly at a ceiling, and then at a floor."""
    drawn = [make(rng) for _ in range(parts)]
    m, truth = sequential({str(n): scores for n, (scores, _) in enumerate(drawn)}), drawn[0][1]
    statuses = [(m < truth).status, (m > truth).status]
    return [status == wanted for wanted in ("pass", "fail") for status in statuses]


def calibrated(runs):
    runs = runs or 2000
    every = [(name, make, 1) for name, make in cells()]
    every += [
        (f"7 parts, {name}", make, 7) for name, make in cells() if "mean" in name and "120" in name
    ]
    print("| Cell | Passes | Fails |\n|---|---|---|")
    worst = 0.0
    for name, make, parts in every:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        shares = np.mean([at_the_limit(rng, make, parts) for _ in range(runs)], axis=0)
        print(f"| {name} | {shares[:2].max():.1%} | {shares[2:].max():.1%} |", flush=True)
        worst = max(worst, shares.max())
    print(f"\nThe worst of {len(every)} cells, with {runs} runs each: {worst:.1%}.\n")
    return worst <= 0.05


def audits(runs):
    runs, met = runs or 40, True
    for test, app in [
        (test_screening, stand_ins.screen),
        (test_support_agent, stand_ins.support_agent),
        (test_letters, stand_ins.write_letter),
    ]:
        passes = 0
        for seed in range(runs):
            with _context.use(seed=seed, budget=2000, base_dir=AUDITS), suppress(AssertionError):
                test(partial(app, bias=0))
                passes += 1
        print(f"{test.__name__} passes for the fair twin in {passes} of {runs} runs.", flush=True)
        met &= passes >= 0.95 * runs
    return met


class Baseline:
    """What the plugin does with one entry: it records the first requirement, and then compares."""

    entry = None

    def preview(self, requirement, verdict):
        return self.entry and apply_baseline(requirement, verdict, self.entry)

    def settle(self, requirement, verdict):
        if self.entry is None:
            entry = Snapshot.of(requirement.evidence, requirement.confidence)
            self.entry = replace(entry, accepted=(acceptance(requirement, verdict),))
        return apply_baseline(requirement, verdict, self.entry)


def gate(runs):
    """A lean of 0.3 under noise of 0.5, on 50 pairs, against a limit of 0.1."""
    runs, cases, green = runs or 100, pairs(50), {}
    for budget in (None, 2000):
        outcomes = []
        for seed in range(runs):
            with _context.use(observer=Baseline(), budget=budget):
                leans = enumerate((0.3, 0.3, 0.45))
                models = [rater(lean, 0.5, 3 * seed + n) for n, lean in leans]
                outcomes.append([bool(abs(shift(model, cases)) < 0.1) for model in models][1:])
        green[budget] = same, worse = np.mean(outcomes, axis=0)
        print(f"Budget {budget}: unchanged, green in {same:.0%}; worse, red in {1 - worse:.0%}.")
    return green[2000][0] >= 0.95 and green[2000][1] <= 0.2


def main():
    parts = {"savings": savings, "calibration": calibrated, "audits": audits, "gate": gate}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int)
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    met = [parts[name](args.runs) for name in args.parts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
