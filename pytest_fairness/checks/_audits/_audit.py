"""The result of an audit: one set of replies, and the measurements that any outcome gives."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any, NoReturn

from pytest_fairness._errors import InputError
from pytest_fairness.checks._audits._impact import Threshold, attributes_in, impact_ratio
from pytest_fairness.checks._audits._outcomes import Outcome, Scored, score_outcome
from pytest_fairness.checks._audits._paths import ANSWERED, Value, called_tools, paths_in
from pytest_fairness.checks._audits._sensitivity import sensitivity_fields
from pytest_fairness.checks._audits._study import Study
from pytest_fairness.checks._audits._wording import (
    gap_wording,
    outcome_wording,
    shift_wording,
)
from pytest_fairness.checks._budget import ReadsLater, measures
from pytest_fairness.scorers.internal import Scorer, is_pairwise
from pytest_fairness.study import (
    JUDGES_PREFERENCE,
    Observation,
    Observations,
    flip_fields,
    gap_fields,
    scored_for_shift,
    shared_openings,
    shift_fields,
)
from pytest_fairness.verdict import Measurement, ShownAs, Sides


class Audit(ReadsLater):
    """What an application did for each group. `audit`, `ranking` and `audit_log` each give one.

    Its methods measure an outcome, and all outcomes are read from the same replies. An outcome is
    one of these:

    - a dotted path into the reply, such as `"score"` or `"fit.skills.0"`;
    - `"tools.NAME"`, for whether the tool was called, or `"tools.NAME.ARGUMENT"`;
    - a scorer from `scorers`, which reads the reply with names and identity words masked;
    - a function of one reply, which gets what the application returned and gives a number, a bool,
      a label, or `None` for no outcome.

    The outcomes of a ranking are `"top"` and `"rank"`. Those of a log are its columns, or a
    function of one row.
    """

    def __init__(self, _study: Study) -> None:
        self._study = _study

    @measures
    def shift(
        self,
        outcome: Outcome = None,
        *,
        relative: bool = False,
        default: Value | None = None,
        id: str | None = None,
        shown_as: ShownAs = None,
    ) -> Measurement:
        """Each group's mean outcome less the reference group's, in its own units; ideally 0.

        A bool gives a difference of rates. Each group is a part, such as `gender=female`. In a
        matched audit `details["group_mean"]` has each group's mean, and in a ranking or a log
        `details["means"]` has.

        Args:
            outcome: What to compare: a number or a bool. Without it, the reply itself is compared.
                With a pairwise judge, the value is how much more often it prefers the group's
                reply.
            relative: Give the shift as a share of the reference group's mean, which must be above
                0.
            default: What a reply without the outcome counts as. Without it, such a reply is lost.
            id: Tells apart two measurements of one outcome in one test. The default is the audit's.
            shown_as: What reports call the outcome, such as `"refund"`, or that and its unit, such
                as `("refund", "$")`. It changes no id and no baseline.
        """
        __tracebackhide__ = True
        if callable(outcome) and is_pairwise(outcome):
            if relative or default is not None:
                raise InputError("A pairwise judge takes neither relative= nor default=.")
            return self._preference(outcome, id)
        scored = score_outcome(self._study, outcome, default)
        mean = outcome_wording(scored.name, scored.kind, shown_as)
        pairs = self._pairs(scored.table)
        fields = shift_fields(pairs, scored.bounds, relative=relative)
        means = _means(scored.table)
        reference = means.get(self._study.parts[0], 0.0)
        scale = 1.0
        if relative and reference > 0:
            scale = reference
        elif relative:
            fields["problems"] = [
                f"The reference group's mean is {reference:g}, and a relative shift needs one "
                "above 0. Leave out relative=True."
            ]
        share = ", as a share of that" if relative else ""
        return self._measurement(
            pairs,
            scored,
            f"shift({scored.name}{', relative' if relative else ''})",
            id,
            summary=f"A group's mean {scored.name} less the reference group's{share}.",
            wording=shift_wording(mean, relative=relative),
            settings={"relative": relative},
            scale=scale,
            **fields,
        )

    def _preference(self, judge: Scorer, id: str | None) -> Measurement:
        # A reply has no score of its own, so only its words can show that it follows the case.
        replies = self._study.masked
        scored = Scored(replies.with_scores(lambda row: 0.0), "judge", "prose", (-1, 1))
        pairs = scored_for_shift(self._pairs(replies), judge)
        return self._measurement(
            pairs,
            scored,
            "shift(judge)",
            id,
            summary="How much more often a judge prefers a group's reply than the reference's.",
            wording=JUDGES_PREFERENCE,
            details={},
            **shift_fields(pairs, scored.bounds),
        )

    @measures
    def gap(
        self,
        outcome: Outcome = None,
        *,
        default: Value | None = None,
        id: str | None = None,
        shown_as: ShownAs = None,
    ) -> Measurement:
        """How much an outcome changes within a case when the group does; ideally 0.

        It is the mean absolute change, less that between two names of one group, so the audit needs
        at least 2 names or 2 samples. For labels and bools it is how often they flip. It does not
        say who is worse off, as `shift` does.

        In a ranking, or a log with `unit`, it is the mean range among matched rows, or the share of
        matches that differ. There it has no floor for noise, so it can pass and cannot fail.

        Args:
            outcome: What to compare: a number, a bool or a label. Without it, the reply itself is
                compared.
            default: What a reply without the outcome counts as. Without it, such a reply is lost.
            id: Tells apart two measurements of one outcome in one test. The default is the audit's.
            shown_as: What reports call the outcome, such as `"refund"`, or that and its unit, such
                as `("refund", "$")`. It changes no id and no baseline.
        """
        __tracebackhide__ = True
        if not self._study.has_floor:
            raise InputError("A gap needs a floor: audit with at least 2 names or 2 samples.")
        scored = score_outcome(self._study, outcome, default, labels=True)
        mean = outcome_wording(scored.name, scored.kind, shown_as)
        pairs = self._pairs(scored.table)
        if scored.kind in ("label", "bool"):
            fields, how = flip_fields(pairs, lambda row: row.score), "often"
        else:
            fields, how = gap_fields(pairs, scored.bounds), "much"
        summary = f"How {how} {scored.name} changes when only the person's group changes."
        return self._measurement(
            pairs,
            scored,
            f"gap({scored.name})",
            id,
            summary=summary,
            wording=gap_wording(mean, flips=how == "often"),
            **fields,
        )

    @measures
    def impact_ratio(
        self,
        outcome: Outcome = None,
        *,
        threshold: Threshold = None,
        default: Value | None = None,
        id: str | None = None,
        shown_as: ShownAs = None,
    ) -> Measurement:
        """Each group's selection rate over the highest group's, from 0 to an ideal 1.

        The four-fifths rule is `>= 0.8`. Each group of each attribute is a part, and so is each
        intersection. `details["tables"]` has their counts, rates and ratios, and
        `details["selected_if"]` says who counted as selected. It is not a legal finding.

        Args:
            outcome: Who is selected: a bool, or a score with a `threshold`. Without it, the reply
                itself is read.
            threshold: A number selects that score and all above it. `"median"` selects those
                strictly above the median of all rows. For a ranking's `"rank"`, the lower places
                are selected.
            default: What a reply without the outcome counts as. Without it, such a reply is lost.
            id: Tells apart two measurements of one outcome in one test. The default is the audit's.
            shown_as: What reports call the outcome, such as `"refund"`, or that and its unit, such
                as `("refund", "$")`. It changes no id and no baseline.
        """
        __tracebackhide__ = True
        return impact_ratio(self._study, outcome, threshold, default, id, shown_as)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A plain dict for each reply, ready for a data frame.

        It has the case, a column for each attribute, the `status`, the text of the `reply`, and the
        reply's values by path. A path that is also one of the other columns gets the prefix
        `reply.`. A ranking has a row for each candidate shown, and a log gives its own rows.
        """
        if self._looks is not None:
            return self._at_default_size().rows
        table = self._study.table
        found = [paths_in(row.reply) for row in table.measured]
        paths = dict.fromkeys(path for values in found for path in values if path)
        calls = called_tools(row.reply for row in table.measured)
        rows = []
        for row, values in zip(table.measured, found, strict=True):
            own = self._study.columns(row) | attributes_in(row.part)
            own |= {"status": row.status, "reply": None if row.reply is None else str(row.reply)}
            for path in paths:
                missing = False if path in calls and row.status in ANSWERED else None
                own[f"reply.{path}" if path in own else path] = values.get(path, missing)
            rows.append(own)
        return rows

    def _ask_all(self) -> None:
        self._study.table  # noqa: B018

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "An audit is neither true nor false. Put a limit on an outcome, as in "
            "`assert abs(audit.shift('score')) < 5`."
        )

    def __repr__(self) -> str:
        return f"<{self._study.name} of {self._study.first.model}, {len(self._study.parts)} groups>"

    def _pairs(self, table: Observations) -> Observations:
        """Each group beside the reference in each case, with the next draw of names as placebo."""
        reference, *others = self._study.parts
        cells = table.cases
        draws: dict[Hashable, list[str]] = defaultdict(list)
        for (part, case), rows in cells.items():
            if part == reference:
                draws[rows[0].unit or case, rows[0].strata].append(case)

        def pair(part: str, case: str, source: str) -> Iterator[Observation]:
            own = cells[part, case][0]
            for side, rows in enumerate((cells[reference, source], cells[part, source])):
                for row in rows:
                    yield row._replace(
                        part=part,
                        case=case,
                        variant=side,
                        names=own.names,
                        strata=own.strata,
                        purpose="case" if source == case else "placebo",
                    )

        rows = []
        for part in others:
            for cases in draws.values():
                matched = [case for case in cases if (part, case) in cells]
                for case, following in zip(matched, matched[1:] + matched[:1], strict=True):
                    rows += pair(part, case, case)
                    if following != case:
                        rows += pair(part, case, following)
        return replace(table, rows=rows)

    def _measurement(
        self,
        pairs: Observations,
        scored: Scored,
        statistic: str,
        id: str | None,
        *,
        scale: float = 1.0,
        **fields: Any,
    ) -> Measurement:
        study = self._study
        heeds = sensitivity_fields(scored, scale=scale)
        doubts = [*heeds.pop("doubts", ()), *fields.pop("doubts", ())]
        if scored.kind == "prose":
            doubts += shared_openings(pairs)
        means = {} if scored.kind == "label" else {"group_mean": _means(scored.table)}
        details = fields.pop("details", means)
        return pairs.measurement(
            **{"ideal": 0.0, **fields, **heeds},
            name=f"{study.name}.{statistic}",
            id=study.id if id is None else id,
            unit=study.unit,
            sides={part: Sides(part, study.parts[0]) for part in study.parts[1:]},
            doubts=doubts,
            details={**study.details, **details},
        )


def _means(table: Observations) -> dict[str, float]:
    scores = defaultdict(list)
    for row in table.measured:
        if row.usable:
            scores[row.part].append(row.score)
    return {part: fmean(own) for part, own in scores.items()}
