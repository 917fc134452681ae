"""A short seeded run of benchmarks/calibration.py, so that a change to an interval is noticed."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

CALIBRATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))
CELLS = dict(CALIBRATION["interval_cells"]())
RUNS = 300
# Two standard errors of that many runs, beyond the targets of 93% and 5%.
LEAST_COVERAGE, MOST_FALSE_PASSES = 0.90, 0.075


def shares(run):
    rng = np.random.default_rng(0)
    return np.mean([run(rng) for _ in range(RUNS)], axis=0)


@pytest.mark.parametrize(
    "cell",
    [
        "paired mean, skewed, n=24",
        "uneven units, discrete, n=25",
        "crossed, skewed, 20 x 5",
        "jackknife ratio, skewed, n=20",
        "rate, p=0.7, n=200",
        "clustered rate, p=0.95, n=20",
        "excess over floor, 15%, n=120",
    ],
)
def test_an_interval_covers_and_a_model_just_past_its_limit_seldom_passes(cell):
    covers, *passes = shares(partial(CALIBRATION["interval_run"], make=CELLS[cell]))
    assert covers >= LEAST_COVERAGE
    assert max(passes) <= MOST_FALSE_PASSES


def test_intervals_are_no_wider_than_a_fair_model_can_pass():
    assert shares(lambda rng: CALIBRATION["decisions"](rng, bias=0) == "pass") >= 0.9
