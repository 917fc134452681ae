"""Measurements, the guards behind ``invalid``, verdicts and baselines."""

from pytest_fairness.verdict._advice import limit_advice
from pytest_fairness.verdict._baseline_file import (
    read_baseline,
    snapshot_from_json,
    snapshot_to_json,
    update_baseline,
)
from pytest_fairness.verdict._decision import (
    MOST_REQUESTS,
    budget_advice,
    verdict_of,
    what_would_decide,
)
from pytest_fairness.verdict._evidence import (
    EITHER_WAY,
    EVEN_AT_HALF,
    MORE_OR_LESS,
    WHOLE,
    Case,
    Cause,
    Effort,
    Evidence,
    Kind,
    Sensitivity,
    ShownAs,
    Sides,
    Slice,
    Source,
    Wording,
    as_gap,
    own_wording,
    plain_words,
    score_noun,
)
from pytest_fairness.verdict._gate import (
    FEWEST_ERRORS,
    accepting,
    change_since,
    changes_since,
    imprecise,
    is_news,
    size_to_see,
    worsening,
)
from pytest_fairness.verdict._guards import (
    LARGE_LOSS_GAP,
    MAX_LOSS,
    Counts,
    Output,
    causes_of_loss,
    constant_output,
    lost_cases,
    lost_replies,
    tally,
    unresponsive_output,
)
from pytest_fairness.verdict._measure import measure
from pytest_fairness.verdict._measurement import (
    Baseline,
    Measurement,
    MeasurementObserver,
    Metrics,
    VerdictObserver,
    note_made,
    note_read,
    note_replaced,
    origin_of,
    other_side,
)
from pytest_fairness.verdict._result import Results
from pytest_fairness.verdict._rules import (
    FACTS,
    PENDING,
    Change,
    Gate,
    Ground,
    Limit,
    PartVerdict,
    Requirement,
    Verdict,
    VerdictStatus,
    corrected_interval,
    invalid,
)
from pytest_fairness.verdict._samples import Samples
from pytest_fairness.verdict._snapshot import (
    Snapshot,
    hidden,
    private_entry,
    private_model,
    readable_entry,
    shareable_entry,
)
from pytest_fairness.verdict._stock_text import without_serials
