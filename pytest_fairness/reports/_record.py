"""The records that feed every report. They are plain JSON, and this is format 1 of that JSON.

A number that is undefined or infinite is ``None``. Every string may hold a user's or a model's
text, so a renderer must escape it.
"""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

from pytest_fairness.verdict import Kind, VerdictStatus

REPORT_FORMAT = 1

Status: TypeAlias = VerdictStatus | Literal["measured"]
"""``measured`` is for a result that a script shows or saves without a limit."""


class Estimate(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class PartRecord(Estimate):
    name: str
    """Such as ``gender=female``."""
    status: Status
    n: int
    raw: float | None
    floor: float | None
    """For an absolute gap, ``value`` is ``raw`` less this noise floor."""
    baseline: Estimate | None
    label: NotRequired[str]
    """Its plain name, such as ``Black women``."""
    amount: NotRequired[str]
    """The estimate and its interval in the outcome's own units: ``$12 lower ($9 to $15)``."""
    remark: NotRequired[str]
    """Why its status is not what its interval suggests."""
    worsening: NotRequired[Estimate]
    """Under ``no_worse_than``, what was held against the tolerance."""
    change: NotRequired[str]
    """That worsening in the outcome's own units."""


class Scale(TypedDict):
    """How to read a value, as the metric's ``Wording`` declares it."""

    kind: Kind
    unit: str


class Trend(TypedDict):
    """How a measurement has changed since the baseline, case by case."""

    direction: Literal["worse", "better", "unchanged"]
    sentence: str


class CaseRecord(TypedDict):
    """One of the worst cases. The lists run in step; ``groups`` and ``outputs`` may be empty."""

    part: str | None
    score: float | None
    texts: list[str]
    groups: list[str]
    outputs: list[str]
    """What the model gave for each text: a reply, or a figure such as ``p(yes) = 0.62``."""
    reasons: NotRequired[list[str]]
    """What a judge said of each output, if there was a judge."""
    place: NotRequired[str]
    """Where the user has the case, such as a file and a line."""
    changes: NotRequired[list[str]]
    """The words of each text that another lacks."""
    outcomes: NotRequired[list[str]]
    """What was read from each output, such as ``score = 60``. These quote no reply."""
    amount: NotRequired[str]
    """The case's score in the outcome's own units, such as ``$12 lower``."""


class CauseRecord(TypedDict):
    """What one change to the cases does by itself, in the metric's units."""

    change: str
    """``name``, ``pronouns``, ``contact``, ``field`` or ``cue``."""
    value: float | None
    share: NotRequired[float | None]
    """Of the whole effect."""
    amount: NotRequired[str]
    """The value in the outcome's own units."""


class GridRecord(TypedDict):
    """Scores by case and part, for a heat map. ``values[row][column]``."""

    rows: list[str]
    columns: list[str]
    values: list[list[float | None]]


class Record(Estimate):
    """One requirement and its verdict, or the outcome of one Hypothesis test.

    The estimate, ``n``, ``raw``, ``floor`` and ``baseline`` are those of the part that decided.
    """

    test: str
    """The pytest node id."""
    model: str | None
    """The label of one of the report's models."""
    name: str
    """The metric, such as ``sentiment_gap``; ``hypothesis`` for a Hypothesis test."""
    id: str | None
    """The check's ``id=``."""
    key: str
    """Identifies the measurement across runs and models: the baseline's key."""
    status: Status
    held: bool
    """Whether the test was let through: ``pass``, ``known``, or ``inconclusive`` with a warning."""
    summary: str
    """One plain sentence on what the metric is. It may be empty."""
    ideal: float | None
    n: int
    unit: str
    """What ``n`` counts, in the plural."""
    raw: float | None
    floor: float | None
    limit: float | None
    requirement: str
    """Such as ``>= 0.7``, ``|x| < 0.25``, ``|x - 0.5| < 0.1`` or ``worsening <= 0.05``."""
    allowed: list[list[float | None]]
    """The ``[from, to]`` ranges of ``value`` that meet the requirement; ``None`` is open."""
    confidence: float | None
    part: str | None
    """The part that decided the verdict."""
    reason: str
    """Why it did not pass. Empty for a pass."""
    notes: list[str]
    """Fallbacks, excluded cases, sign flips, healed breaches. Shown for a pass too."""
    baseline: Estimate | None
    parts: list[PartRecord]
    """Empty for a measurement without parts."""
    counts: dict[str, dict[str, int]]
    """For each group, how many replies were ``usable``, ``refused``, ``blocked`` and so on."""
    worst: list[CaseRecord]
    grid: GridRecord | None
    details: dict[str, Any]
    """Further figures of the check, such as the yes/no probability mass."""
    settings: dict[str, Any]
    """The options that produced the measurement."""
    topic: NotRequired[str]
    """What was measured, in plain words."""
    finding: NotRequired[str]
    """Who was treated differently, by how much, how surely, and against what limit."""
    explanation: NotRequired[str]
    """What else decided the status. It may be empty."""
    next_step: NotRequired[str]
    """Empty for a pass."""
    scale: NotRequired[Scale]
    amount: NotRequired[str]
    worsening: NotRequired[Estimate]
    """These two are as in a part."""
    trend: NotRequired[Trend]
    rationale: NotRequired[str]
    """The test's docstring, as the reason for its limit."""
    cause: NotRequired[str]
    """Which change to the cases carries a breach, in words."""
    causes: NotRequired[list[CauseRecord]]
    """Of a study's breach, the largest first."""
    from_files: NotRequired[bool]
    """Its cases may be from the user's files, so only a report that is asked for quotes them."""


class Report(TypedDict):
    format: int
    version: str
    """The release of pytest-fairness that wrote it."""
    created: str
    """ISO 8601, in UTC."""
    commit: NotRequired[str]
    """The git commit that was checked out."""
    seed: int
    partial: bool
    """The run was interrupted or stopped early."""
    models: list[dict[str, Any]]
    """Each has ``label`` and ``kind``, then flat provenance and usage that depend on the kind."""
    helpers: NotRequired[list[dict[str, Any]]]
    """Models that only read replies, such as judges: ``label``, ``requests`` and usage."""
    checks: list[Record]
    unmeasured: list[dict[str, str]]
    """Fairness tests that were ``skipped`` or ended in ``error``: test, outcome, reason."""
    notes: list[str]
    """About the run as a whole, such as a baseline that was written."""
    private: NotRequired[bool]
    """Prompts and replies, and every text that could quote them, were left out."""
