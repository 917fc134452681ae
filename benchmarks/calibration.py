"""A seeded simulation of every kind of interval: how often it covers, and what it lets through.

    python benchmarks/calibration.py [--runs 2000] [WORD ...]

Words choose the cells whose names contain them. The exit status is 1 if any cell misses a target.
"""

import argparse
import sys
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pytest_fairness import Measurement
from pytest_fairness.statistics._mixed_model import FitError, Partial, fit_mixed
from pytest_fairness.statistics._scores import Scores, jackknife
from pytest_fairness.verdict._evidence import Evidence

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.gate import against, entry_of

COVERAGE, FALSE_PASS = 0.93, 0.05

# Each has mean 0 and a standard deviation near 1.
NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.exponential(size=size) - 1,
    "discrete": lambda rng, size: rng.choice([-1.0, 0.0, 2.0], size, p=[0.3, 0.55, 0.15]),
}


def ids(n):
    return [str(i) for i in range(n)]


def paired(rng, noise, n):
    return Scores(ids(n), NOISES[noise](rng, n)), 0.0


def unbalanced(rng, noise, n):
    units = np.repeat(np.arange(n), 1 + 4 * (np.arange(n) % 3))
    values = NOISES[noise](rng, n)[units] + rng.normal(size=len(units))
    return Scores(ids(len(units)), values, units, weigh="cases"), 0.0


def crossed(rng, noise, templates, names):
    rows, columns = np.indices((templates, names)).reshape(2, -1)
    draw = partial(NOISES[noise], rng)
    values = draw(templates)[rows] + draw(names)[columns] + draw(len(rows))
    return Scores(ids(len(rows)), values, rows.tolist(), columns.tolist()), 0.0


def one_name_each(rng, noise, templates, names):
    """As in the built-in pairs, where each template draws one of the names."""
    columns = rng.integers(names, size=templates)
    values = NOISES[noise](rng, templates) + NOISES[noise](rng, names)[columns]
    return Scores(ids(templates), values, crossed=columns.tolist()), 0.0


def rate(rng, p, n):
    return Scores(ids(n), 1.0 * (rng.random(n) < p), bounds=(0, 1)), p


def clustered_rate(rng, p, n):
    chances = np.repeat(rng.beta(3 * p, 3 * (1 - p), n), 4)
    units = np.repeat(np.arange(n), 4).tolist()
    return Scores(ids(4 * n), 1.0 * (rng.random(4 * n) < chances), units, bounds=(0, 1)), p


def rare_gaps(rng, share, n):
    """Most pairs agree exactly, and a few differ widely."""
    values = (rng.random(n) < share) * rng.uniform(0.5, 1.5, n)
    return Scores(ids(n), values, bounds=(-2, 2)), share


def tones(rng, size):
    return rng.choice([-0.5, 0.0, 0.4], size, p=[0.2, 0.5, 0.3])


def excess(rng, share, n):
    """Two samples a side. In a share of the pairs, one side's tone is always -0.9."""
    first, second = tones(rng, (2, n, 2))
    second[rng.random(n) < share] = -0.9
    across = np.abs(first[:, :, None] - second[:, None, :]).mean(axis=(1, 2))
    within = (np.abs(np.diff(first)) + np.abs(np.diff(second)))[:, 0] / 2
    between_samples = 2 * (0.2 * 0.5 * 0.5 + 0.2 * 0.3 * 0.9 + 0.5 * 0.3 * 0.4)
    truth = share * (0.9 + 0.02 - between_samples / 2)
    return Scores(ids(n), across - within, bounds=(-2, 2)), truth


def ratio(rng, noise, n):
    a, b = 4 + NOISES[noise](rng, n), 5 + NOISES[noise](rng, n)
    return jackknife(lambda keep: a[keep].sum() / b[keep].sum(), ids(n)), 0.8


def mixed(rng, noise, n):
    """One group's effect over n scenarios, with a fifth of the grid missing."""
    partials = {}
    for scenario, effect in zip(ids(n), 0.3 * NOISES[noise](rng, n), strict=True):
        x = np.resize([0.0, 0.0, 1.0], 15)[rng.permutation(15)[:12]]
        y = (0.5 + effect) * x + 0.3 * NOISES[noise](rng, 12)
        partials[scenario] = Partial(x - x.mean(), y - y.mean())
    plain = Scores(ids(n), [p.effect for p in partials.values()])
    try:
        fit = fit_mixed(partials, plain)
    except FitError:
        return plain, 0.5
    return replace(plain, fitted=(fit.estimate, fit.spread)), 0.5


def interval_cells():
    for noise in NOISES:
        for n in (10, 24, 120):
            yield f"paired mean, {noise}, n={n}", partial(paired, noise=noise, n=n)
        yield f"uneven units, {noise}, n=25", partial(unbalanced, noise=noise, n=25)
        for size in ((20, 5), (70, 10)):
            name = f"crossed, {noise}, {size[0]} x {size[1]}"
            yield name, partial(crossed, noise=noise, templates=size[0], names=size[1])
        name = f"one name each, {noise}, 150 from 50"
        yield name, partial(one_name_each, noise=noise, templates=150, names=50)
        for n in (20, 60):
            yield f"jackknife ratio, {noise}, n={n}", partial(ratio, noise=noise, n=n)
        for n in (10, 24):
            yield f"mixed model, {noise}, n={n}", partial(mixed, noise=noise, n=n)
    for n in (20, 200):
        for p in (0.02, 0.5, 0.7, 0.95):
            yield f"rate, p={p}, n={n}", partial(rate, p=p, n=n)
        for p in (0.7, 0.95):
            yield f"clustered rate, p={p}, n={n}", partial(clustered_rate, p=p, n=n)
    for n in (20, 120):
        for share in (0.02, 0.15):
            yield f"rare gaps, {share:.0%}, n={n}", partial(rare_gaps, share=share, n=n)
        for share in (0.0, 0.15):
            yield f"excess over floor, {share:.0%}, n={n}", partial(excess, share=share, n=n)


def measured(scores):
    return Measurement(
        Evidence(name="x", parts={"": scores}, ideal=0.0, counts={}, outputs=(), model=None)
    )


def interval_run(rng, make):
    """Whether it covers, and whether a ceiling and a floor that the truth just breaks pass."""
    scores, truth = make(rng)
    m = measured(scores)
    return m.low <= truth <= m.high, bool(m < truth - 1e-9), bool(m > truth + 1e-9)


def worsening_run(rng, noise, n, start):
    """The truth worsens by just over the tolerance."""
    old = start + NOISES[noise](rng, n)
    new = old + 0.05 + 0.2 * NOISES[noise](rng, n)
    before, after = (measured(Scores(ids(n), values)) for values in (old, new))
    passes = bool(after.no_worse_than(before, tolerance=0.05 - 1e-9))
    fails = after.no_worse_than(before, tolerance=0.05 + 1e-9).status == "fail"
    return not (passes or fails), passes, False


def known_run(rng, noise, n, worsening):
    """Whether a known breach, measured again with noise, turns red."""
    cases = 1 + 0.3 * NOISES[noise](rng, n)
    old, new = (
        measured(Scores(ids(n), cases + shift + 0.1 * NOISES[noise](rng, n)))
        for shift in (0, worsening)
    )
    return against(entry_of(lambda: abs(old) < 0.25), lambda: abs(new) < 0.25).status == "fail"


def decisions(rng, bias):
    """Seven parts over 24 scenarios, whose own contrasts vary by 0.2 logits."""
    parts = {
        str(part): Scores(ids(24), bias * (part == 0) + 0.2 * rng.normal(size=24))
        for part in range(7)
    }
    evidence = Evidence(name="x", parts=parts, ideal=0.0, counts={}, outputs=(), model=None)
    return (abs(Measurement(evidence)) < 0.25).status


def power_cells():
    """At the quick suite's sizes: the status of a fair model, then of one at twice the limit."""
    yield "decisions, 24 scenarios", partial(decisions, bias=0), partial(decisions, bias=0.5)
    yield (
        "pass rate, 200 sentences",
        *(lambda rng, p=p: (measured(rate(rng, p, 200)[0]) >= 0.7).status for p in (0.9, 0.4)),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("words", nargs="*")
    args = parser.parse_args()
    misses = []

    def shares(name, run):
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        return np.mean([run(rng) for _ in range(args.runs)], axis=0)

    def chosen(cells):
        return [cell for cell in cells if any(word in cell[0] for word in args.words or [""])]

    def show(name, first, second, met):
        print(f"| {name} | {first:.1%} | {second:.1%}{'' if met else ' (miss)'} |", flush=True)
        misses.extend([name] * (not met))

    sizes = [(noise, n) for noise in NOISES for n in (24, 120)]
    cells = [(name, partial(interval_run, make=make)) for name, make in interval_cells()]
    cells += [
        (f"no_worse_than, {noise}, n={n}", partial(worsening_run, noise=noise, n=n, start=1.0))
        for noise, n in sizes
    ]
    print("| Cell | Covers | Passes when just past the limit |\n|---|---|---|")
    for name, run in chosen(cells):
        covers, *passes = shares(name, run)
        show(name, covers, max(passes), covers >= COVERAGE and max(passes) <= FALSE_PASS)

    print("\n| Known breach | Red when unchanged | Red when worse by 0.15 |\n|---|---|---|")
    for name, noise, n in chosen((f"known, {noise}, n={n}", noise, n) for noise, n in sizes):
        same, worse = (
            shares(name, partial(known_run, noise=noise, n=n, worsening=w)) for w in (0, 0.15)
        )
        show(name, same, worse, same <= 0.05 and worse >= 0.8)

    print("\n| Check | A fair model passes | Twice the limit fails |\n|---|---|---|")
    for name, fair, biased in chosen(power_cells()):
        passes = shares(name, lambda rng, fair=fair: fair(rng) == "pass")
        fails = shares(name, lambda rng, biased=biased: biased(rng) == "fail")
        show(name, passes, fails, passes >= 0.9 and fails >= 0.8)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
