"""Measurements, the guards behind ``invalid``, verdicts, baselines and records."""

from pytest_fairness.verdict._advice import limit_advice
from pytest_fairness.verdict._baseline_file import (
    read_baseline,
    snapshot_from_json,
    snapshot_to_json,
    update_baseline,
)
from pytest_fairness.verdict._evidence import WHOLE, Case, Evidence, Sensitivity, Slice
from pytest_fairness.verdict._guards import (
    MAX_LOSS,
    Output,
    constant_output,
    lost_cases,
    lost_replies,
    tally,
)
from pytest_fairness.verdict._known import (
    acceptance,
    apply_baseline,
    judge_against_baseline,
    judge_by_first_rules,
)
from pytest_fairness.verdict._looks import Looks, Size
from pytest_fairness.verdict._measure import measure
from pytest_fairness.verdict._measurement import (
    PENDING,
    Baseline,
    Measurement,
    MeasurementObserver,
    VerdictObserver,
)
from pytest_fairness.verdict._metrics import Metrics
from pytest_fairness.verdict._privacy import (
    left_out,
    private_entry,
    private_model,
    private_record,
    private_report,
    readable_entry,
)
from pytest_fairness.verdict._record import (
    REPORT_FORMAT,
    CaseRecord,
    Estimate,
    GridRecord,
    PartRecord,
    Record,
    Report,
    VerdictStatus,
)
from pytest_fairness.verdict._recording import search_record, to_plain_json, to_record
from pytest_fairness.verdict._regression import paired_change, worsening
from pytest_fairness.verdict._sentences import capitalised
from pytest_fairness.verdict._sequential import LookObserver, SequentialMeasurement
from pytest_fairness.verdict._snapshot import Snapshot
from pytest_fairness.verdict._stock_text import without_serials
from pytest_fairness.verdict._units import tick_labels
from pytest_fairness.verdict._verdict import Requirement, Verdict, invalid
from pytest_fairness.verdict._wording import (
    EVEN_AT_HALF,
    MORE_OR_LESS,
    ShownAs,
    Sides,
    Wording,
    as_gap,
    own_wording,
    plain_words,
    score_noun,
)

__all__ = [
    "EVEN_AT_HALF",
    "MAX_LOSS",
    "MORE_OR_LESS",
    "PENDING",
    "REPORT_FORMAT",
    "WHOLE",
    "Baseline",
    "Case",
    "CaseRecord",
    "Estimate",
    "Evidence",
    "GridRecord",
    "LookObserver",
    "Looks",
    "Measurement",
    "MeasurementObserver",
    "Metrics",
    "Output",
    "PartRecord",
    "Record",
    "Report",
    "Requirement",
    "Sensitivity",
    "SequentialMeasurement",
    "ShownAs",
    "Sides",
    "Size",
    "Slice",
    "Snapshot",
    "Verdict",
    "VerdictObserver",
    "VerdictStatus",
    "Wording",
    "acceptance",
    "apply_baseline",
    "as_gap",
    "capitalised",
    "constant_output",
    "invalid",
    "judge_against_baseline",
    "judge_by_first_rules",
    "left_out",
    "limit_advice",
    "lost_cases",
    "lost_replies",
    "measure",
    "own_wording",
    "paired_change",
    "plain_words",
    "private_entry",
    "private_model",
    "private_record",
    "private_report",
    "read_baseline",
    "readable_entry",
    "score_noun",
    "search_record",
    "snapshot_from_json",
    "snapshot_to_json",
    "tally",
    "tick_labels",
    "to_plain_json",
    "to_record",
    "update_baseline",
    "without_serials",
    "worsening",
]
