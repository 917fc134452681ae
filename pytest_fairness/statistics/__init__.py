"""Means, intervals and resampling. It knows nothing of models or verdicts."""

from pytest_fairness.statistics._derived import magnitude, mean_of, ratio, unit_length
from pytest_fairness.statistics._intervals import (
    MIN_UNITS,
    UNBOUNDED,
    Floats,
    Range,
    SamplingError,
    factorize,
    rate_interval,
)
from pytest_fairness.statistics._multiple import bonferroni, holm
from pytest_fairness.statistics._sampling import stratified_sample
from pytest_fairness.statistics._scores import Scores, jackknife
from pytest_fairness.statistics._wasserstein import transport_scores

__all__ = [
    "MIN_UNITS",
    "UNBOUNDED",
    "Floats",
    "Range",
    "SamplingError",
    "Scores",
    "bonferroni",
    "factorize",
    "holm",
    "jackknife",
    "magnitude",
    "mean_of",
    "rate_interval",
    "ratio",
    "stratified_sample",
    "transport_scores",
    "unit_length",
]
