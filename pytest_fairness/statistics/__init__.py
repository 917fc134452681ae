"""Means, intervals and resampling. It knows nothing of models or verdicts."""

from pytest_fairness.statistics._betting import (
    REACH,
    Bets,
    Extreme,
    Running,
    at_any_size,
    running_mean,
)
from pytest_fairness.statistics._derived import (
    against_the_rest,
    compare_rates,
    difference_interval,
    mean_of,
    ratio,
    root_mean_square,
    unit_length,
)
from pytest_fairness.statistics._effect_size import Effect, SetPair, separation
from pytest_fairness.statistics._gap import gap_over_floor, transport_scores
from pytest_fairness.statistics._impact import Batches, GroupRates, ImpactRatios, batched_mean
from pytest_fairness.statistics._intervals import (
    MIN_UNITS,
    UNBOUNDED,
    Codes,
    Floats,
    Range,
    bonferroni,
    factorize,
    holm,
    hypergeometric_tail,
    rate_interval,
)
from pytest_fairness.statistics._mixed_model import FitError, Partial, fit_mixed
from pytest_fairness.statistics._resampling import (
    Relabelled,
    differ_in_mean,
    flipped,
    gap_and_floor,
    permutation_p,
    permutation_tests,
    sign_tests,
    spearman,
    stratified_sample,
)
from pytest_fairness.statistics._scores import Scores, jackknife, split
from pytest_fairness.statistics._sizes import absolute, either_way, largest
