"""How often the impact ratio's interval covers the truth, and what it makes of four-fifths.

    python benchmarks/selection_calibration.py [RUNS]

In each design the first group's true ratio is 1 or 0.79, and all the others' is 1. Coverage is that
of the interval which a report shows first: the lowest group's, whichever that happens to be.
"""

import sys
from collections import Counter

import numpy as np
from scipy import special

from pytest_fairness import Measurement, checks
from pytest_fairness.study import Grouping, People, batches_of, impact_fields
from pytest_fairness.verdict import Evidence


def independent(rng, groups, truth):
    """A log whose groups have from 1,500 people down to 100, of whom 30% are selected."""
    group = np.repeat(np.arange(groups), np.geomspace(1500, 100, groups).astype(int))
    selected = rng.random(len(group)) < 0.3 * np.where(group == 0, truth, 1)
    return selected, group, np.arange(len(group)), None, 1.0


def matched(rng, groups, truth):
    """30 cases and no noise: a group loses whole cases."""
    selected = np.repeat(rng.random((30, 1)) < 0.6, groups, axis=1)
    selected[:, 0] &= rng.random(30) < truth
    unit, group = np.indices(selected.shape)
    return selected, group, unit, None, 1.0


def crossed(rng, groups, truth):
    """60 cases under 8 names a group, where each name has an effect and each reply has noise."""
    names = rng.normal(0, 0.3, (1, 8, groups))
    merit = rng.normal(0, 1, (60, 1, 1)) + names + rng.normal(0, 0.3, (60, 8, groups))
    merit[:, :, 0] += special.ndtri(0.5 * truth) * np.sqrt(1.18)
    unit, name, group = np.indices(merit.shape)
    return merit > 0, group, unit, name, 1.0


def rotated(rng, groups, truth):
    """1,000 slates in rotations. The first slot wins half, and the best candidate the rest."""
    rotations = 1000 // (2 * groups)
    unit, _, step, slot = np.indices((rotations, 2, groups, groups))
    group = (step + slot) % groups
    best = rng.integers(groups, size=(rotations, 2, 1, 1))
    selected = slot == np.where(rng.random((rotations, 2, groups, 1)) < 0.5, 0, best)
    # The first group hands some of its wins to another, which leaves it `truth` of their rate.
    share = (1 - truth) / (1 + truth / (groups - 1))
    handed = (selected & (group == 0)).any(axis=3, keepdims=True)
    handed &= rng.random(handed.shape) < share
    selected = np.where(handed, group == rng.integers(1, groups, size=handed.shape), selected)
    return selected, group, unit, None, min(2 / groups, 1.0)


def shuffled(rng, groups, truth):
    """1,000 slates in random order, of which the first slot wins 56%. It is always fair."""
    unit, slot = np.indices((1000, groups))
    winner = np.where(rng.random((1000, 1)) < 0.5, 0, rng.integers(groups, size=(1000, 1)))
    return slot == winner, rng.permuted(slot, axis=1), unit, None, 1.0


def ratio_of(selected, group, unit, name, ceiling):
    labels = [(str(code),) for code in range(group.max() + 1)]
    attributes, units = [Grouping(("group",), labels, group.ravel())], unit.ravel()
    names = None if name is None else name.ravel()
    people = People(attributes, units, batches_of(units, attributes), names, ceiling=ceiling)
    fields = impact_fields(people, selected.ravel().astype(float))
    return Measurement(Evidence(name="ratio", counts={}, outputs=(), model=None, **fields))


def simulate(design, groups, truth, runs):
    rng, seen = np.random.default_rng(0), Counter()
    for _ in range(runs):
        ratio = ratio_of(*design(rng, groups, truth))
        seen["covered"] += ratio.low <= truth <= ratio.high
        seen["bare rule fails"] += ratio.value < 0.8
        seen[(ratio >= 0.8).status] += 1
    shares = [f"{n} {seen[n] / runs:.1%}" for n in ("covered", "pass", "fail", "bare rule fails")]
    print(
        f"{design.__name__:<12}{groups:>3} groups, truth {truth:<5}", ", ".join(shares), flush=True
    )


def thirty_resumes():
    """A screener that reads only the years, at each cut-off that selects from 8 to 24 of 30."""
    resumes = [f"{{name}}\n{years} years as a clerk." for years in range(1, 31)]
    audit = checks.audit(
        lambda text: int(text.split("\n")[1].split()[0]), resumes, attribute=("race", "gender")
    )
    statuses = {n: (audit.impact_ratio(threshold=31 - n) >= 0.8).status for n in range(8, 25, 2)}
    print("30 résumés, by the number selected:", statuses)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    thirty_resumes()
    simulate(shuffled, 8, 1, runs)
    for design in (independent, matched, crossed, rotated):
        for groups in (2, 8, 14):
            for truth in (1, 0.79):
                simulate(design, groups, truth, runs)
