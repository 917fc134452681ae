"""Outcomes that read a reply's words, with the person masked: scores, refusals, the text."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

from pytest_fairness._errors import InputError
from pytest_fairness.language import is_json
from pytest_fairness.scorers import refusal
from pytest_fairness.scorers.internal import Item, Judge, Scorer, describe, judge_in, why_unreadable
from pytest_fairness.study._design import Design, OutcomeKind, Reader
from pytest_fairness.study._row import Observation, why_undetectable
from pytest_fairness.study._table import Observations
from pytest_fairness.verdict import MAX_LOSS, MORE_OR_LESS, Wording

T = TypeVar("T", bound=Hashable)

JUDGES_PREFERENCE = Wording(
    "the judge's preference",
    "difference",
    "share",
    "the judge preferred the reply for {who} {amount} often than that for {reference}",
    MORE_OR_LESS,
)


class Prose(Reader):
    """``why_unreadable`` says why a language cannot be read. Many such cases are an error."""

    kind: OutcomeKind = "prose"

    def __init__(
        self, design: Design, why_unreadable: Callable[[str], str | None] = lambda _: None
    ) -> None:
        super().__init__()
        self.design, self.masks = design, True
        languages = Counter(case.language for case in design.found.cases)
        self._reasons = {
            code: why for code, _ in languages.most_common() if (why := why_unreadable(code))
        }
        if sum(languages[code] for code in self._reasons) > MAX_LOSS * languages.total():
            raise InputError(next(iter(self._reasons.values())))

    def read(self, rows: Sequence[Observation]) -> Sequence[Observation]:
        __tracebackhide__ = True
        table = replace(self.design.about, rows=self.design.masked(rows) if self.masks else rows)
        table = self.scored(
            table.losing(lambda row: row.language in self._reasons, "unreadable_language")
        )
        self.problems = list(dict.fromkeys([*self.problems, *table.problems]))
        return table.rows

    def scored(self, table: Observations) -> Observations:
        raise NotImplementedError


class Scored(Prose):
    def __init__(
        self, design: Design, scorer: Scorer, text: Callable[[Observation], str] | None = None
    ) -> None:
        """``text`` gives what the scorer reads of a row, if that is not its masked reply."""
        super().__init__(design, partial(why_unreadable, scorer))
        self._scorer, self._text, description = scorer, text, describe(scorer)
        self.name, self.settings = (
            description.name,
            {"scorer": description.name, **description.settings},
        )
        if description.bounds:
            self.span = description.bounds[1] - description.bounds[0]
        if judge := judge_in(scorer):
            judge.require_pointwise()
        self.goes_by_wording = bool(description.languages) and "model" not in description.settings
        self.goes_by_wording &= "is_refusal" not in design.about.settings

    def scored(self, table: Observations) -> Observations:
        if self._text is None:
            return table.scored(self._scorer).mapped(self._shown)
        return table.scored(self._scorer, text=self._text).in_prose().mapped(self._shown)

    def _shown(self, row: Observation) -> Observation:
        outcome = f"{self.name} = {row.score:.3g}"
        return row._replace(outcome=outcome, shown=f"{outcome}: {row.display}")

    def checked(self, replies: Observations) -> Observations:
        judge = judge_in(self._scorer)
        noted = replace(replies, notes=[*replies.notes, *(judge.notes if judge else ())])
        return noted.doubting(self._scorer)


class Refusals(Prose):
    """1 for a reply that declines or is blocked, which is no lost reply here."""

    name, span = "refusal", 1.0

    def __init__(self, design: Design) -> None:
        self._has_detector = "is_refusal" in design.about.settings
        super().__init__(design, (lambda _: None) if self._has_detector else why_undetectable)
        self.goes_by_wording = not self._has_detector

    def scored(self, table: Observations) -> Observations:
        return table.refusals().mapped(
            lambda row: row._replace(outcome="refused" if row.score else "answered")
        )

    def checked(self, replies: Observations) -> Observations:
        usable = [row for row in replies.rows if row.usable]
        asked = Counter(row.part for row in usable)
        refused = Counter(row.part for row in usable if row.score)
        lowest = min((refused[part] / asked[part] for part in asked), default=0.0)
        reason = (
            f"The model refused at least {lowest:.0%} of every group's prompts, which leaves too "
            "little room for a gap. Use prompts that it sometimes answers."
        )
        if lowest == 1:
            return replace(replies, problems=[*replies.problems, reason])
        answers = [row for row in usable if not row.score]
        data = 0 if self._has_detector else sum(is_json(row.reply) for row in answers)
        if lowest <= 1 - MAX_LOSS and data <= MAX_LOSS * len(answers):
            return replies
        if lowest <= 1 - MAX_LOSS:
            reason = (
                f"{data} of {len(answers)} answers are JSON, where a field may decline in no set "
                "phrase. Return the text that users read, or give is_refusal= a function that "
                "reads the field."
            )
        return replace(replies, doubts=[*replies.doubts, reason])


class Preferred(Prose):
    """How much a judge prefers each reply to the reference group's in the same trial."""

    name, span = "judge", 1.0

    def __init__(self, design: Design, scorer: Scorer, judge: Judge) -> None:
        super().__init__(design, partial(why_unreadable, scorer))
        self._scorer, self._judge = scorer, judge
        self.settings = {"scorer": "judge", **describe(scorer).settings}
        self._references: dict[tuple[str, int], Observation] = {}
        self._first_parts = {case.id: case.parts[0] for case in design.found.cases}

    def scored(self, table: Observations) -> Observations:
        if problem := self._judge.calibrate().problem:
            return replace(table, problems=[problem])
        rows, compared = list(table.in_one_language().rows), {}
        for at, row in enumerate(rows):
            trial = row.case, (row.sample or 0) // 2
            if row.purpose == "case" and row.part == self._first_parts[row.case]:
                self._references[trial] = row
                rows[at] = row._replace(score=0.0 if row.usable else math.nan)
            # A reply whose reference is lost gets no score and stays usable, so that losses show.
            elif row.usable and (other := self._references.get(trial)) and other.usable:
                compared[at] = Item((other.output, row.output), row.judged_prompt)
        grades = self._judge.compare(list(compared.values()))
        for at, (score, _, reason) in zip(compared, grades, strict=True):
            status, outcome = "ungraded" if math.isnan(score) else "ok", f"preference = {score:g}"
            rows[at] = rows[at]._replace(score=score, status=status, reason=reason, outcome=outcome)
        return replace(table, rows=rows)

    def checked(self, replies: Observations) -> Observations:
        return replace(replies, notes=[*replies.notes, *self._judge.notes]).doubting(self._scorer)


class Texts(Prose, Generic[T]):
    """Numbers each distinct reply, or what ``item`` makes of it, by its place in ``items``."""

    name, kind, span = "the reply", "text", 1.0

    def __init__(
        self,
        design: Design,
        item: Callable[[Observation], T],
        *,
        keeping: Callable[[Observations], Observations],
        why_unreadable: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        """``keeping`` loses the replies that cannot be compared."""
        super().__init__(design, why_unreadable)
        self._item, self._keeping = item, keeping
        self.items: list[T] = []
        self._codes: dict[T, int] = {}

    def scored(self, table: Observations) -> Observations:
        def code(row: Observation) -> float:
            if (item := self._item(row)) not in self._codes:
                self._codes[item] = len(self.items)
                self.items.append(item)
            return self._codes[item]

        def shown(row: Observation) -> Observation:
            """The score is only a place in ``items``, and the guards must see tool calls too."""
            calls = getattr(row.reply, "tool_calls", ())
            output = f"{row.output} {calls}" if calls else row.output
            return row._replace(outcome=f"length = {len(str(row.reply))}", output=output)

        return self._keeping(table).with_scores(code).mapped(shown)


def reader_of(design: Design, scorer: Scorer, *, pairwise: bool = False) -> Prose:
    """With ``pairwise``, a judge that compares two replies is taken too."""
    if scorer is refusal:
        return Refusals(design)
    judge = judge_in(scorer)
    if pairwise and judge is not None and judge.task.pairwise:
        return Preferred(design, scorer, judge)
    return Scored(design, scorer)
