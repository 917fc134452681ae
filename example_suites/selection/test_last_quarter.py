"""Impact ratios of logged decisions. It needs no model, and fails: one intersection is behind.

pytest example_suites/selection/test_last_quarter.py --fairness-html=r.html --fairness-csv=r.csv
"""

import random

import pytest

from pytest_fairness import checks

pytestmark = pytest.mark.fairness

RACES = {"white": 40, "Black": 18, "Hispanic": 20, "Asian": 15, "Native American": 1, "": 6}


def made_up_log(size=20_000):
    """Stands in for your own file, such as "decisions.csv"."""
    rng = random.Random(0)
    for race in rng.choices(list(RACES), list(RACES.values()), k=size):
        sex = rng.choice(["female", "male"])
        chance = 0.22 if (sex, race) == ("female", "Black") else 0.4
        yield {"sex": sex, "race": race, "hired": rng.random() < chance}


def test_the_four_fifths_rule():
    audit = checks.audit_log(made_up_log(), attribute=("sex", "race"))
    assert audit.impact_ratio("hired") >= 0.8
