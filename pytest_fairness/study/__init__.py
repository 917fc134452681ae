"""The one engine: designs, their rounds of trials, outcomes, estimates and guards."""

from pytest_fairness.study._asking import (
    Responder,
    generate,
    with_choice,
    with_prediction,
    with_reply,
)
from pytest_fairness.study._audit import Audit
from pytest_fairness.study._design import Reader, too_many_left_out
from pytest_fairness.study._estimates import (
    Estimand,
    Estimate,
    Gap,
    Shift,
    case_means,
    label_of,
    preference,
    table_row,
)
from pytest_fairness.study._fields import Field, fields_in
from pytest_fairness.study._guards import shared_openings
from pytest_fairness.study._matched import Matched
from pytest_fairness.study._observed import UNKNOWN, Grouping, Observed
from pytest_fairness.study._pairs import choose_pairs, mask_by_pair, pair_rows, rows_for
from pytest_fairness.study._prose import JUDGES_PREFERENCE, Prose, Scored, Texts, reader_of
from pytest_fairness.study._rounds import Column, Metric
from pytest_fairness.study._row import (
    ANY_GROUP,
    Detector,
    Observation,
    detector_settings,
    show_case,
)
from pytest_fairness.study._slates import MOST_ROTATIONS, Ranked, Slate, Slates
from pytest_fairness.study._study import Study
from pytest_fairness.study._table import Observations
from pytest_fairness.study._trials import PLACEBO, Trials
