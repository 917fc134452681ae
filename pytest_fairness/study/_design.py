"""What a study is made of: a design, which lists and asks its trials, and a reader of outcomes."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from pytest_fairness.cases import StudyCases, Variant
from pytest_fairness.study._estimates import Distance, absolute_distance, flips
from pytest_fairness.study._row import Observation
from pytest_fairness.study._table import Observations
from pytest_fairness.study._trials import Layout
from pytest_fairness.verdict import MAX_LOSS, Counts, Output, Sensitivity

OutcomeKind: TypeAlias = Literal["bool", "number", "label", "list", "prose", "text"]
"""What an outcome's values are. ``prose`` is a scorer's number, and ``text`` the reply itself."""

_LEFT_OUT_SHOWN = 3


class Key(NamedTuple):
    """One request of a study."""

    case: int
    lap: int
    arm: int
    only: str = ""
    """The one change to make, in the search for a cause."""


class Request(NamedTuple):
    """What one row asked, and where its outcome goes in the table."""

    variant: Variant
    text: str
    where: str
    arm: int
    slot: int = 0

    def __str__(self) -> str:
        return self.text


class Findings(NamedTuple):
    notes: Sequence[str] = ()
    details: Mapping[str, Any] = {}


class Design:
    """Lists the requests of each trial without calling a model, and asks them on demand."""

    layout: Layout
    usual_trials: int
    """How many trials a result gets that has no limit to go by."""
    unit = "cases"
    is_deterministic = False
    inputs = 1
    """How many inputs the model gets for one request, as a reranker does for a slate."""
    tools: Mapping[str, Collection[str]] = {}
    """The tools that the application was offered, with their arguments, if they are known."""

    def __init__(
        self, found: StudyCases, label: str, settings: Mapping[str, Any], id: str | None
    ) -> None:
        self.found, self.id = found, id
        self.population = [case.id for case in found.cases]
        self.is_private = any(case.is_private for case in found.cases)
        notes = [*_note_on_left_out(found), *found.notes]
        settings = {**settings, **found.settings}
        self.about = Observations(label, (), settings, notes)
        """All that is known before any reply."""

    def keys(self, case: int, lap: int, arms: Collection[int]) -> list[Key]:
        """The requests that give these arms their outcomes in one trial."""
        raise NotImplementedError

    def ask(self, keys: Sequence[Key]) -> list[list[Observation]]:
        """For each request, a row for each outcome that its reply gives."""
        raise NotImplementedError

    def expect(self, keys: Iterable[Key]) -> None:
        """Hear which requests are likely to follow the next ones, for idle slots to start on."""

    def settle(self) -> None:
        """Expect nothing more, and wait until no call is running."""

    def reference_arm(self, case: int) -> int:
        return self.layout.groups.index(self.found.cases[case].parts[0])

    def cost(self, key: Key) -> int:
        """How many calls the request takes at most."""
        return 1

    def held(self, case: int, lap: int) -> tuple[str, ...]:
        """The slices that a trial's draw lies in."""
        raise NotImplementedError

    def changes(self, case: int) -> tuple[str, ...]:
        """The changes that can be made one at a time."""
        return ()

    def masked(self, rows: Sequence[Observation]) -> list[Observation]:
        """With each reply's identity words hidden in its ``output``, and its case's masked text."""
        raise NotImplementedError

    def counts(self, rows: Sequence[Observation]) -> Counts:
        return Observations(None, rows).counts()

    def outputs(self, replies: Observations) -> list[Output]:
        """What the guards against a constant model read."""
        return replies.outputs()

    def sensitivity(self, rows: Sequence[Observation]) -> Sensitivity | None:
        """How far outcomes follow the case, as a share of their range, if the design knows that."""
        return None

    def findings(self, rows: Sequence[Observation]) -> Findings:
        return Findings((), {"left_out": list(map(str, self.found.left_out))})

    def record(self, row: Observation) -> dict[str, Any]:
        """What ``Audit.rows`` says of a row."""
        raise NotImplementedError


def _note_on_left_out(found: StudyCases) -> list[str]:
    if not found.left_out:
        return []
    shown = "; ".join(map(str, found.left_out[:_LEFT_OUT_SHOWN]))
    more = "; ..." if len(found.left_out) > _LEFT_OUT_SHOWN else ""
    return [f"Left out: {len(found.left_out):,} of the {found.total:,} cases ({shown}{more})."]


def too_many_left_out(found: StudyCases) -> list[str]:
    if len(found.left_out) <= MAX_LOSS * found.total:
        return []
    return [
        f"{len(found.left_out)} of the {found.total} cases were left out, and at most "
        f"{MAX_LOSS:.0%} may be ({found.left_out[0]}). Say who the person is with person=, or "
        "take those cases out."
    ]


class Reader:
    """Gives each row an outcome as its ``score``, or the reason for its loss."""

    name: str
    kind: OutcomeKind
    span = math.inf
    """The largest possible difference between two outcomes."""
    must_follow_case = False
    """Whether an outcome that ignores the case is kept from passing."""
    goes_by_wording = False
    """Whether a reply in other words than it knows would be misread, and not lost."""

    def __init__(self) -> None:
        self.settings: dict[str, Any] = {}
        self.problems: list[str] = []
        """Reasons for ``invalid`` that no further reply could lift."""

    def read(self, rows: Sequence[Observation]) -> Sequence[Observation]:
        raise NotImplementedError

    def check_first(self, rows: Sequence[Observation]) -> None:
        """Raise what the first round already proves, before more is paid for."""

    def checked(self, replies: Observations) -> Observations:
        """All the rows that were read, with any problem, doubt or note that they give."""
        return replies

    @property
    def distances(self) -> Sequence[Distance]:
        """The ways in which two outcomes can be apart, for a gap."""
        return [flips if self.kind in ("bool", "label") else absolute_distance]
