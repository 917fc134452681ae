"""What one test has asked of its models and required of its measurements."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pytest_fairness import _context

if TYPE_CHECKING:
    from pytest_fairness.cases import Pair, Variants
    from pytest_fairness.models import Call, Runner
    from pytest_fairness.plugin._prefetch import Prefetcher
    from pytest_fairness.reports import Record
    from pytest_fairness.verdict import Evidence, Requirement, Snapshot, Verdict


class Attempt:
    """One run of a body that runs many times: one pair, or one Hypothesis example."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.unmet: list[Verdict] = []

    @property
    def invalid(self) -> str | None:
        """Why one of its measurements was no real one, if one was not."""
        return next((verdict.reason for verdict in self.unmet if verdict.status == "invalid"), None)

    def check(self) -> None:
        """Fail for a requirement that did not hold, in case the body forgot ``assert``."""
        __tracebackhide__ = True
        if self.unmet:
            raise AssertionError(self.unmet[0].reason)


@dataclass(eq=False)
class TestState:
    nodeid: str
    name: str
    rationale: str = ""
    """Its docstring."""
    is_private: bool = False
    is_verbose: bool = False
    """Whether ``-vv`` asks for the text of cases from files."""
    other_files: int = 0
    """How many of the files that the run has read were for other tests alone."""
    label: str | None = None
    """Of the test's ``fairness_model``."""
    subject: str | None = None
    """The label that its calls carry, which an override may have changed."""
    bare_model: bool = False
    """Whether it is the user's own object, whose calls pass us by."""
    runners: dict[str, Runner] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    fixture_calls: list[Call] = field(default_factory=list)
    attempt: Attempt | None = None
    prefetcher: Prefetcher | None = None
    drawn: list[Pair | Variants] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    measured: dict[tuple[str, str], list[Evidence]] = field(default_factory=dict)
    """The different measurements that were made under each label and baseline key."""
    entries: dict[str, dict[str, Snapshot]] = field(default_factory=dict)
    """What ``--fairness-update`` is to record, by label and key."""
    notes: list[str] = field(default_factory=list)
    """For the run's report. They may quote a case, so a private run leaves them out."""
    advice: list[str] = field(default_factory=list)
    """As ``notes``, but about limits and baselines only, so that any run can show them."""
    requirements: dict[tuple[Hashable, ...], Requirement] = field(default_factory=dict)
    """The first of each that it stated, by the metric's name and id, the parts and the limit."""
    made: list[tuple[str, list[Hashable]]] = field(default_factory=list)
    """The results that it made, by name. Those that a check returns together are also listed so."""
    replaced: set[Hashable] = field(default_factory=set)
    """The results that others were made from, such as an audit. They need no limit."""
    used: set[Hashable] = field(default_factory=set)
    """The results that it put a limit on, or read from."""
    errors: list[str] = field(default_factory=list)
    """What fails it though its body has ended well."""
    running: bool = True
    """While the body runs, any report that is made is a subtest's."""
    subtest_errors: list[BaseException] = field(default_factory=list)

    @property
    def reads_files(self) -> bool:
        """Whether it has read a user's file, in its body, its fixtures or at collection."""
        return len(_context.current().files_read) > self.other_files

    @property
    def withholds(self) -> bool:
        """Whether what pytest prints of it must quote no case and no reply."""
        has_files = self.reads_files or any(record.get("from_files") for record in self.records)
        return has_files and not self.is_verbose

    def add(self, record: Record) -> None:
        from pytest_fairness.reports import mark_from_files, private_record

        if self.rationale:
            record["rationale"] = self.rationale
        if self.reads_files or record.get("from_files"):
            mark_from_files(record)
        self.records.append(private_record(record) if self.is_private else record)

    def release(self) -> None:
        """Let go of its replies. A model that outlives the test may still refer to it."""
        for held in (self.calls, self.made, self.replaced, self.used):
            held.clear()
        self.measured, self.requirements = {}, {}

    def model_label(self) -> str | None:
        return self.label or next(iter(self.runners), None)
