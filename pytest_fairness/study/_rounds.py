"""Measuring an outcome of a study, in as many rounds as each requirement takes."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness import _context
from pytest_fairness.statistics import Codes, Floats
from pytest_fairness.study._causes import causes_of, shown_case
from pytest_fairness.study._design import Key, Reader
from pytest_fairness.study._difference import words_between
from pytest_fairness.study._estimates import Estimand, Estimate
from pytest_fairness.study._guards import doubts_of, drift, losses_may_settle, unequal_losses
from pytest_fairness.study._row import Observation
from pytest_fairness.study._schedule import Round, Schedule
from pytest_fairness.study._study import Study
from pytest_fairness.study._trials import PLACEBO, Mask, Trials
from pytest_fairness.verdict import (
    EITHER_WAY,
    Case,
    Effort,
    Evidence,
    Measurement,
    Source,
    Wording,
)

_ALL_ASKED_UP_TO = 200
"""A pass has asked every case, unless there are more than this."""
_DRAWS_AHEAD = 16
_PATIENCE = 96, 320
"""The fewest and the most trials that an invalid result is given to become valid."""


class Metric(NamedTuple):
    """What a measurement is called, and what it estimates."""

    name: str
    estimand: Estimand
    summary: str
    wording: Wording
    id: str | None = None
    settings: Mapping[str, Any] = {}
    details: Callable[[Trials], Mapping[str, Any]] = lambda table: {}


class Column:
    """One outcome of a study's replies."""

    def __init__(self, study: Study, reader: Reader) -> None:
        __tracebackhide__ = True
        self.study, self.reader = study, reader
        self._rows: dict[Key, Sequence[Observation]] = {}
        reader.check_first([row for rows in self.rows(study.first) for row in rows])

    def rows(self, keys: Sequence[Key]) -> list[Sequence[Observation]]:
        """The rows of each request, each with its outcome as its score or else lost."""
        __tracebackhide__ = True
        asked = dict(zip(keys, self.study.ask(keys), strict=True))
        if new := [key for key in keys if key not in self._rows]:
            read = iter(self.reader.read([row for key in new for row in asked[key]]))
            self._rows |= {key: [next(read) for _ in asked[key]] for key in new}
        return [self._rows[key] for key in keys]

    def measure(self, metric: Metric) -> Measurement:
        __tracebackhide__ = True
        return Measurement(_Measuring(self, metric).rounds(0.0).evidence)

    def measure_once(self, metric: Metric) -> Measurement:
        """At the usual size, for an estimate whose interval does not hold over several looks."""
        __tracebackhide__ = True
        evidence = _Measuring(self, metric).usual()
        return Measurement(replace(evidence, source=None, effort=None, population=None))


@dataclass(eq=False)
class _Measuring(Source):
    column: Column
    metric: Metric

    def rounds(self, scale: float) -> "Walk":
        __tracebackhide__ = True
        return Walk(self, scale)

    def is_same(self, other: Source) -> bool:
        if not isinstance(other, _Measuring) or other.column.study is not self.column.study:
            return False
        return other.column.reader.settings == self.column.reader.settings


@dataclass
class _Asked:
    """The trials of a walk so far."""

    values: list[Floats] = field(default_factory=list)
    cases: list[int] = field(default_factory=list)
    laps: list[int] = field(default_factory=list)
    rounds: list[int] = field(default_factory=list)
    is_repeat: list[bool] = field(default_factory=list)
    held: dict[str, list[int]] = field(default_factory=dict)
    aims: dict[str, list[int]] = field(default_factory=dict)
    tilts: dict[int, Floats] = field(default_factory=dict)
    rows: list[list[Observation]] = field(default_factory=list)


class Walk:
    """The rounds of one requirement."""

    def __init__(self, source: _Measuring, scale: float) -> None:
        __tracebackhide__ = True
        self._source, self._scale = source, scale
        self.column, self._estimand = source.column, source.metric.estimand
        self._study, self._design = source.column.study, source.column.study.design
        self._schedule, self._asked = self._study.schedule(), _Asked()
        self._laps = np.zeros(len(self._design.layout.ids), np.intp)
        self._memo: dict[Any, Any] = {}
        self._now: _Look | None = None
        self._ask(self._schedule.plain(), list(self._study.arms), with_placebo=True)

    def _trials_of(self, round: Round, laps: Codes) -> list[tuple[int, int]]:
        """Each trial's case and lap. ``laps`` has the next lap of each case, and is moved on."""
        trials = []
        for case, aim in zip_longest(round.cases.tolist(), round.aims):
            # The draws of a case take the slices in turn, so one of its next few is in the aim.
            upcoming = range(laps[case], laps[case] + _DRAWS_AHEAD * (aim in self._asked.held))
            held = (lap for lap in upcoming if aim in self._design.held(case, lap))
            trials.append((case, lap := next(held, int(laps[case]))))
            laps[case] = lap + 1
        return trials

    def _ask(self, round: Round, arms: list[int], *, with_placebo: bool) -> bool:
        __tracebackhide__ = True
        design, asked, placebo = self._design, self._asked, len(self._study.arms)
        with_placebo &= self._estimand.needs_placebo or bool(asked.cases)
        trials = self._trials_of(round, self._laps.copy())
        every = [design.keys(*trial, [*arms, *[placebo] * with_placebo]) for trial in trials]
        trials = trials[: self._study.affordable(every)]
        if not trials and asked.cases:
            return False
        values = np.full((len(trials), placebo + 1, design.layout.slots), math.nan)
        rows: list[list[Observation]] = [[] for _ in trials]

        def fill(wanted: Mapping[int, Sequence[Key]]) -> None:
            __tracebackhide__ = True
            found = iter(self.column.rows([key for keys in wanted.values() for key in keys]))
            for trial, keys in wanted.items():
                rows[trial] += [row for _ in keys for row in next(found)]
                for row in rows[trial]:
                    values[trial, row.request.arm, row.request.slot] = row.score

        fill({at: design.keys(*trial, arms) for at, trial in enumerate(trials)})
        if with_placebo and design.layout.slots == 1:
            # Where all groups got one outcome there is no gap, whatever a placebo would get.
            lowest, highest = (f.reduce(values[:, :-1, 0], axis=1) for f in (np.fmin, np.fmax))
            is_always = self._estimand.needs_every_placebo or _context.current().planning
            wanted = np.flatnonzero(np.isfinite(lowest) if is_always else lowest < highest).tolist()
            fill({at: design.keys(*trials[at], [placebo]) for at in wanted})
            # Without a placebo a trial has no floor, or its loss would hide what it shows.
            first = [design.reference_arm(case) for case, _ in trials]
            own = values[np.arange(len(trials)), first, 0]
            values[:, -1, 0] = np.where(np.isnan(values[:, -1, 0]), own, values[:, -1, 0])
        number = asked.rounds[-1] + 1 if asked.rounds else 0
        for at, name in enumerate(round.aims[: len(trials)], len(asked.cases)):
            asked.aims.setdefault(name, []).append(at)
        for case, lap in trials:
            self._laps[case] = lap + 1
            for stratum in design.held(case, lap):
                asked.held.setdefault(stratum, []).append(len(asked.cases))
            asked.cases.append(case)
            asked.laps.append(lap)
        asked.rounds += [number] * len(trials)
        asked.is_repeat += [round.is_repeat] * len(trials)
        asked.values.append(values)
        asked.rows += rows
        if round.tilt is not None:
            asked.tilts[number] = round.tilt
        self._now = None
        return True

    def _table(self) -> Trials:
        asked = self._asked

        def masks(places: Mapping[str, list[int]]) -> dict[str, Mask]:
            return {name: np.isin(np.arange(len(asked.cases)), own) for name, own in places.items()}

        return Trials(
            self._design.layout,
            np.concatenate(asked.values),
            np.array(asked.cases, np.intp),
            np.array(asked.laps, np.intp),
            np.array(asked.rounds, np.intp),
            np.array(asked.is_repeat, bool),
            masks(asked.aims),
            dict(asked.tilts),
            masks(asked.held),
            list(asked.rows),
            self._scale,
            self.column.reader.span,
            self._design.is_deterministic,
            self._memo,
        )

    @property
    def _look(self) -> "_Look":
        if self._now is None:
            table = self._estimand.prepared(self._table())
            self._now = _Look(self._source, table, self._study.spent)
        return self._now

    @property
    def evidence(self) -> Evidence:
        return self._look.evidence

    @property
    def _trials(self) -> int:
        return len(self._asked.cases)

    @property
    def covers(self) -> bool:
        layout = self._design.layout
        is_few = layout.slots == 1 and len(layout.ids) <= _ALL_ASKED_UP_TO
        if (is_few and not self._laps.all()) or self._trials < self._estimand.fewest_trials:
            return False
        return not (losses_may_settle(self.evidence.counts) and self._trials < _PATIENCE[1])

    @property
    def is_usual(self) -> bool:
        is_dead = bool(self.evidence.problem) and not self.may_recover
        return is_dead or self._trials >= self._design.usual_trials

    @property
    def may_recover(self) -> bool:
        counts = self.evidence.counts
        if self.column.reader.problems or not any(row["usable"] for row in counts.values()):
            return False
        patience = min(max(2 * len(self._laps), _PATIENCE[0]), _PATIENCE[1])
        return self._trials < patience or (
            losses_may_settle(counts) and bool(self.evidence.problem)
        )

    def _round(self, schedule: Schedule, names: Collection[str]) -> Round:
        """The next round of ``schedule``, for the parts that are still open."""
        look, tilt = self._look, self._estimand.tilt
        table, round = look.table, None
        if all(name.endswith(EITHER_WAY) for name in names):
            round = schedule.second_readings(table)
        elif all(name in look.estimate.slices and " vs " not in name for name in names):
            strata = sorted({name.rpartition(",")[2] for name in names})
            round = schedule.aimed(table, strata) if {*strata} <= table.strata.keys() else None
        if round is None and tilt is not None:
            round = schedule.tilted(table, is_relative=tilt == "relative", is_rate=tilt == "rate")
        left = self._design.usual_trials - self._trials
        return round or schedule.plain(table, left if left > 0 and not self._scale else None)

    def _expected(self, round: Round, names: Collection[str], arms: list[int]) -> Iterator[Key]:
        """The requests that follow ``round``, if it leaves the same parts open."""
        laps = self._laps.copy()
        self._trials_of(round, laps)
        if self._scale or self._trials + len(round.cases) < self._design.usual_trials:
            for trial in self._trials_of(self._round(self._schedule.copy(), names), laps):
                yield from self._design.keys(*trial, arms)

    def advance(self, names: Collection[str]) -> bool:
        __tracebackhide__ = True
        table, needs = self._look.table, self._look.estimate.needs
        groups = {group for name in names for group in needs.get(name, table.layout.groups)}
        arms = sorted({arm for group in groups - {PLACEBO} for arm in table.arms_of(group)})
        round = self._round(self._schedule, names)
        self._study.was_measured = True
        self._study.expect(self._expected(round, names, arms))
        try:
            return self._ask(
                round, arms, with_placebo=self._estimand.needs_placebo or PLACEBO in groups
            )
        except Exception:
            self._design.settle()
            raise

    def finish(self, breach: str | None = None) -> Evidence:
        __tracebackhide__ = True
        look, self._study.was_measured = self._look, True
        self._design.expect(())
        try:
            if breach is None or breach not in look.estimate.compared or look.finished.problem:
                return look.finished
            return look.explained(breach)
        finally:
            self._design.settle()


@dataclass(eq=False)
class _Look:
    """What the trials so far show."""

    source: _Measuring
    table: Trials
    spent: int

    @cached_property
    def estimate(self) -> Estimate:
        return self.source.metric.estimand.estimate(self.table)

    @cached_property
    def measured(self) -> list[Observation]:
        return [row for rows in self.table.rows for row in rows if row.purpose == "case"]

    @cached_property
    def evidence(self) -> Evidence:
        metric, column, estimate = self.source.metric, self.source.column, self.estimate
        design, reader = column.study.design, column.reader
        counts = design.counts(self.measured)
        return Evidence(
            name=metric.name,
            id=design.id if metric.id is None else metric.id,
            summary=metric.summary,
            wording=metric.wording,
            ideal=metric.estimand.ideal,
            worse=metric.estimand.worse,
            parts=estimate.parts,
            slices=estimate.slices,
            sides=estimate.sides,
            counts=counts,
            outputs=(),
            model=design.about.model,
            unit=design.unit,
            settings={**design.about.settings, **reader.settings, **metric.settings},
            problems=[*reader.problems, *estimate.problems],
            unequal=unequal_losses(counts),
            population=design.population,
            left_out=len(design.found.left_out),
            unvaried=design.found.unvaried,
            source=self.source,
            effort=Effort(self.spent, column.study.budget, len(self.table.rows)),
            is_private=design.is_private,
        )

    @cached_property
    def finished(self) -> Evidence:
        """With the guards that only a verdict needs, and with what reports show."""
        __tracebackhide__ = True
        evidence, estimate, column = self.evidence, self.estimate, self.source.column
        design, reader = column.study.design, column.reader
        replies = reader.checked(replace(design.about, rows=self.measured))
        size = max((evidence.distance(each.mean) for each in evidence.scores.values()), default=0)
        found = doubts_of(design, reader, replies, self.table, estimate.unit, size)
        changed = drift(self.table, is_numeric=reader.kind not in ("label", "list", "text"))
        own = design.findings(self.measured)
        return replace(
            evidence,
            outputs=design.outputs(replies),
            problems=[*replies.problems, *evidence.problems, *changed],
            doubts=[*found.doubts, *replies.doubts, *estimate.doubts],
            sensitivity=found.sensitivity,
            notes=[*replies.notes, *own.notes, *estimate.notes, *replies.reply_notes()],
            details={
                **own.details,
                **estimate.details(),
                **self.source.metric.details(self.table),
                "requests": self.spent,
            },
            cases=_Cases(self),
        )

    def explained(self, breach: str) -> Evidence:
        """With the change that carries a breach, and the words that tell the groups apart."""
        __tracebackhide__ = True
        evidence, column = self.finished, self.source.column
        estimand, study = self.source.metric.estimand, column.study
        size = evidence.scores_of(breach).mean - evidence.ideal
        causes = causes_of(study, column.rows, estimand, self.table, self.estimate, breach, size)
        words = words_between(column.study.design, self.table, *self.estimate.compared[breach])
        details = {**words.details, **evidence.details, "requests": column.study.spent}
        return replace(
            evidence, causes=causes, details=details, notes=[*evidence.notes, *words.notes]
        )


class _Cases(Mapping[tuple[str, str], Case]):
    """Each case as reports show it, by part and id. Few are looked at, so none is made ahead."""

    def __init__(self, look: _Look) -> None:
        self._look = look
        self._places = {
            look.table.layout.ids[case]: case for case in set(look.table.cases.tolist())
        }

    def __getitem__(self, key: tuple[str, str]) -> Case:
        look, (name, case) = self._look, key
        trials = np.flatnonzero(look.table.cases == self._places[case])
        return shown_case(look.table, trials, *look.estimate.compared[name])

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return ((name, case) for name in self._look.estimate.compared for case in self._places)

    def __len__(self) -> int:
        return len(self._look.estimate.compared) * len(self._places)
