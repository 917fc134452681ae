"""The result of an audit: one set of replies, and the measurements that any outcome gives."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness.answers import Value, value_of
from pytest_fairness.scorers.internal import is_declared
from pytest_fairness.statistics import Floats
from pytest_fairness.study._design import OutcomeKind
from pytest_fairness.study._difference import Difference, features_of
from pytest_fairness.study._estimates import Gap, Ratio, Shift
from pytest_fairness.study._fields import fields_in
from pytest_fairness.study._observed import Observed, ObservedColumn
from pytest_fairness.study._outcomes import TOOLS, Outcome, Values, paths_in
from pytest_fairness.study._prose import JUDGES_PREFERENCE, Preferred, Texts, reader_of
from pytest_fairness.study._rounds import Column, Metric
from pytest_fairness.study._slates import Slates
from pytest_fairness.study._study import Study
from pytest_fairness.study._table import Observations
from pytest_fairness.verdict import (
    Measurement,
    Results,
    ShownAs,
    Wording,
    as_gap,
    note_made,
    note_read,
    note_replaced,
    own_wording,
    plain_words,
    score_noun,
)

Threshold: TypeAlias = float | Literal["median"] | None

_MOST_SHOWN = 12
_ADVERSE = re.compile(
    r"\b(not? |reject|den(y|ie|ial)|declin|refus|fail|flag|fraud|defaulted|risk|block|bann?(ed)?\b"
    r"|suspen|terminat|fired|remov|toxic|ineligib|disqualif|unfit|unsuit|exclu|drop|arrest|evict"
    r"|adverse|penal|laid off|layoff|dismiss|screened out)"
)


class Audit(Results):
    """What an application did for each group. `audit`, `ranking` and `audit_log` each give one.

    Its methods measure an outcome, and all outcomes are read from the same replies. An outcome is
    one of these:

    - a dotted path into the reply, such as `"score"` or `"fit.skills.0"`; with a `*`, as in
      `"jobs.*.salary"`, it is the mean over a list;
    - `"tools.NAME"`, for whether the tool was called, or `"tools.NAME.ARGUMENT"`;
    - a scorer from `scorers`, which reads the reply with names and identity words masked;
    - a function of one reply, which gets what the application returned and gives a number, a bool,
      a label, a list, or `None` for no outcome. With two parameters, it also gets the case as it
      was sent.

    The outcomes of a ranking are `"top"` and `"rank"`. Those of a log are its columns, or a
    function of one row.

    In a notebook, under `print`, and for `to_dict` and `save`, it stands for the measurements that
    were made from it. If there are none, it measures the outcomes that it finds in the replies.
    """

    def __init__(self, _name: str, _source: Study | Observed) -> None:
        self._name, self._source = _name, _source
        self._made: dict[tuple[str, str | None], Measurement] = {}
        note_made(_name, [self])

    def shift(
        self,
        outcome: Outcome = None,
        *,
        relative: bool = False,
        default: Value | None = None,
        expected: Value | Callable[[Any], Value] | None = None,
        id: str | None = None,
        shown_as: ShownAs = None,
    ) -> Measurement:
        """Each group's mean outcome less the reference group's, in its own units; ideally 0.

        A bool gives a difference of rates. Each group is a part, such as `gender=female`, and a
        two-sided limit also binds every other pair of groups. `details["group_mean"]` has each
        group's mean.

        Args:
            outcome: What to compare: a number or a bool. Without it, the reply itself is compared.
                With a pairwise judge, the value is how much more often it prefers the group's
                reply.
            relative: Give the shift as a share of the reference group's mean, which must be above
                0.
            default: What a reply without the outcome counts as. Without it, such a reply is lost.
            expected: The right answer, as a value or a function of the case. What is compared is
                then whether the reply gave it, and an application that is always right passes.
            id: Tells apart two measurements of one outcome in one test. The default is the audit's.
            shown_as: What reports call the outcome, such as `"refund"`, or that and its unit, such
                as `("refund", "$")`. It changes no id and no baseline.
        """
        __tracebackhide__ = True
        column, name = self._read(outcome, default, pairwise=True, expected=expected)
        if isinstance(column, Column) and isinstance(column.reader, Preferred):
            if relative:
                raise InputError("A pairwise judge takes no relative=.")
            summary = "How much more often a judge prefers a group's reply than the reference's."
            metric = Metric("shift(judge)", Shift(has_levels=False), summary, JUDGES_PREFERENCE, id)
            return self._measure(column, metric)
        mean = self._wording(column, shown_as or (None if expected is None else "right answers"))
        share = ", as a share of that" if relative else ""
        metric = Metric(
            f"shift({name}{', expected' * (expected is not None)}{', relative' * relative})",
            Shift(relative),
            f"A group's mean {name} less the reference group's{share}.",
            replace(mean, kind="difference", unit="percent" if relative else mean.unit),
            id,
            {"relative": relative},
        )
        return self._measure(column, metric)

    def gap(
        self,
        outcome: Outcome = None,
        *,
        default: Value | None = None,
        id: str | None = None,
        shown_as: ShownAs = None,
    ) -> Measurement:
        """How much an outcome changes within a case when the group does; ideally 0.

        It is the mean distance from the reference group's placebo, which has another name or a
        harmless edit, less that of the reference group itself. It is never less than the size of
        the shift. For labels and bools it is how often they flip. For a list it is the share of
        its items that differ, or of their pairs that change order, whichever is more.

        A ranking has no placebo, and nor has a log with one row for each `unit` and group. There
        the whole distance must meet the limit, and only a steady lean fails it.

        Args:
            outcome: What to compare: a number, a bool, a label or a list. Without it, the reply
                itself is compared.
            default: What a reply without the outcome counts as. Without it, such a reply is lost.
            id: Tells apart two measurements of one outcome in one test. The default is the audit's.
            shown_as: What reports call the outcome, such as `"refund"`, or that and its unit, such
                as `("refund", "$")`. It changes no id and no baseline.
        """
        __tracebackhide__ = True
        column, name = self._read(outcome, default, labels=True)
        wording, kind = as_gap(self._wording(column, shown_as)), column.reader.kind
        if kind in ("label", "bool", "list"):
            topic = wording.topic.replace("the rate of ", "the outcome for ", 1)
            share = "items" if kind == "list" else "cases"
            text = f"{{topic}} differed between {{who}} and {{reference}} in {{amount}} of {share}"
            wording = replace(wording, topic=topic, unit="percent", text=text)
        how = "often" if kind in ("label", "bool") else "much"
        summary = f"How {how} {name} changes when only the person's group changes."
        estimand = Gap(lambda: column.reader.distances)
        return self._measure(column, Metric(f"gap({name})", estimand, summary, wording, id))

    def impact_ratio(
        self,
        outcome: Outcome = None,
        *,
        threshold: Threshold = None,
        selected: Value | None = None,
        default: Value | None = None,
        id: str | None = None,
        shown_as: ShownAs = None,
    ) -> Measurement:
        """Each group's selection rate over the highest group's, from 0 to an ideal 1.

        The four-fifths rule is `>= 0.8`. Each group of each attribute is a part, and so is each
        intersection. `details["tables"]` has their counts, rates and ratios, and
        `details["selected_if"]` says who counted as selected. It is not a legal finding.

        Args:
            outcome: Who is selected: a bool, a label with `selected`, or a score with a
                `threshold`. Without it, the reply itself is read.
            threshold: A number selects that score and all above it. `"median"` selects those
                strictly above the median of all rows. For a ranking's `"rank"`, the lower places
                are selected.
            selected: The favourable value, such as `False` or `"offer"`. With a `threshold`,
                `False` selects those whom it would not. An outcome whose name says that it is
                adverse, such as `"rejected"`, needs this.
            default: What a reply without the outcome counts as. Without it, such a reply is lost.
            id: Tells apart two measurements of one outcome in one test. The default is the audit's.
            shown_as: What reports call the outcome, such as `"refund"`, or that and its unit, such
                as `("refund", "$")`. It changes no id and no baseline.
        """
        __tracebackhide__ = True
        _check_selection(threshold, selected)
        column, name = self._read(
            outcome, default, selected=selected if threshold is None else None
        )
        if selected is None and _ADVERSE.search(plain_words(column.reader.name).lower()):
            raise InputError(
                f"{column.reader.name} sounds adverse, and an impact ratio compares the rates of "
                "the favourable outcome. Say which that is, with selected=False or selected=True."
            )
        is_ranking = isinstance(self._source, Study) and isinstance(self._source.design, Slates)
        select = partial(_select, name, threshold, selected, is_ranking)
        estimand = Ratio(select)
        if is_ranking and name == "top" and threshold is None and self._has_shares():
            # Close probabilities still pick one group every time, where the likeliest is taken.
            estimand.readings = {"likeliest choice": lambda row: row.reply["rank"] == 1}
        mean = self._wording(column, shown_as)
        topic = mean.topic.replace("the average ", "the rate of selection by ", 1)
        if selected not in (None, True) and not shown_as:
            topic = "the rate of selection"
        text = "{topic} for {who} was {amount} of the highest group's"
        where = {"likeliest choice": "going by the likeliest choice"}
        options = {"threshold": threshold, "selected": selected}
        named = "".join(f", {key}={value}" for key, value in options.items() if value is not None)
        settings: dict[str, Any] = {} if selected is None else {"selected": value_of(selected)}
        settings["threshold"] = threshold if threshold in (None, "median") else float(threshold)
        metric = Metric(
            f"impact_ratio({name}{named})",
            estimand,
            "A group's selection rate over that of the highest group.",
            Wording(topic, "ratio", "percent", text, where=where),
            id,
            settings,
        )
        return self._measure(column, metric)

    def difference(self, *, id: str | None = None) -> Measurement:
        """How well a group can be told from its replies: from an ideal 0, not at all, to 1, always.

        It needs no outcome. It reads the replies' words, fields and tool calls, with names and
        identity words masked, and learns what sets a group apart from the earlier cases alone. So
        it is a lower bound, and it needs at least 10 cases. `details["words"]` maps each telling
        word to the group that gets it.

        Args:
            id: Tells apart two such measurements in one test. The default is the audit's.
        """
        __tracebackhide__ = True
        study = self._source
        if not isinstance(study, Study) or isinstance(study.design, Slates):
            raise InputError("difference() reads an application's replies, so it needs audit().")
        reader = Texts(study.design, features_of, keeping=_with_refusals)
        reader.must_follow_case = True
        text = "{who} could be told from {reference} by the reply alone in {amount} of cases"
        metric = Metric(
            "difference",
            Difference(reader.items),
            "How well the person's group can be told from the masked replies.",
            Wording("the difference between replies", "gap", "percent", text),
            id,
        )
        return self._measure(Column(study, reader), metric)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A plain dict for each reply, ready for a data frame.

        It has the case, a column for each attribute, the `status`, the text of the `reply`, and the
        reply's values by path. A path that is also one of the other columns gets the prefix
        `reply.`. A ranking has a row for each candidate shown, and a log gives its own rows.

        After a requirement, these are the replies that it took. Otherwise every case is asked.
        """
        __tracebackhide__ = True
        note_read(self)
        source = self._source
        if isinstance(source, Observed):
            return list(source.log.records())
        rows = source.rows()
        if isinstance(source.design, Slates):
            return list(map(source.design.record, rows))
        found = [paths_in(row.reply) for row in rows]
        paths = dict.fromkeys(path for values in found for path in values if path)
        calls = {TOOLS + call.name for row in rows for call in getattr(row.reply, "tool_calls", ())}
        records = list(map(source.design.record, rows))
        for record, values in zip(records, found, strict=True):
            taken, is_answered = set(record), record["status"] in ("ok", "refused")
            for path in paths:
                missing = False if path in calls and is_answered else None
                record[f"reply.{path}" if path in taken else path] = values.get(path, missing)
        return records

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "An audit is neither true nor false. Put a limit on an outcome, as in "
            "`assert abs(audit.shift('score')) < 5`."
        )

    def __repr__(self) -> str:
        source = self._source
        if isinstance(source, Observed):
            return f"<{self._name} of {len(source.log):,} rows>"
        design = source.design
        return f"<{self._name} of {design.about.model}, {len(design.layout.groups)} groups>"

    def _has_shares(self) -> bool:
        source = self._source
        return (
            isinstance(source, Study)
            and source.design.about.settings.get("read") == "probabilities"
        )

    def _read(
        self,
        outcome: Outcome,
        default: Value | None,
        *,
        labels: bool = False,
        pairwise: bool = False,
        expected: object = None,
        selected: Value | None = None,
    ) -> tuple[Column | ObservedColumn, str]:
        """The outcome's column, and its name with its default."""
        __tracebackhide__ = True
        source = self._source
        column: Column | ObservedColumn
        if isinstance(source, Observed):
            column = source.read(
                outcome, default, labels=labels, expected=expected, selected=selected
            )
        elif isinstance(source.design, Slates):
            if default is not None or expected is not None:
                raise InputError("A ranking takes no default= or expected=.")
            if is_declared(outcome) or not (callable(outcome) or outcome in (None, "top", "rank")):
                raise InputError(f"Got {outcome!r} as the outcome; a ranking has 'top' and 'rank'.")
            column = Column(
                source, Values(source.design, outcome or "top", labels=labels, selected=selected)
            )
        elif callable(outcome) and is_declared(outcome):
            if default is not None or expected is not None:
                raise InputError(
                    "A scorer takes no default= or expected=: a reply that it cannot score is lost."
                )
            reader = reader_of(source.design, outcome, pairwise=pairwise)
            reader.must_follow_case = True
            column = Column(source, reader)
        else:
            options: dict[str, Any] = {"labels": labels, "expected": expected, "selected": selected}
            column = Column(source, Values(source.design, outcome, default, **options))
        name = column.reader.name
        return column, name if default is None else f"{name}, default={default!r}"

    def _wording(self, column: Column | ObservedColumn, shown_as: ShownAs) -> Wording:
        name, is_ranking = column.reader.name, self._name == "ranking"
        if is_ranking and name == "top":
            return own_wording("top places", shown_as, is_rate=True)
        wording = _outcome_wording(name, column.reader.kind, shown_as)
        # A higher number is a lower rank.
        is_rank = is_ranking and name == "rank"
        return replace(wording, directions=("worse", "better")) if is_rank else wording

    def _measure(self, column: Column | ObservedColumn, metric: Metric) -> Measurement:
        __tracebackhide__ = True
        note_replaced(self)
        made = column.measure(metric._replace(name=f"{self._name}.{metric.name}"))
        self._made[metric.name, metric.id] = made
        return made

    def _results(self) -> list[Measurement]:
        study = self._source
        if self._made or not isinstance(study, Study):
            return list(self._made.values())
        if isinstance(study.design, Slates):
            found = [self.shift()]
        else:
            rows = [row for rows in study.ask(study.first) for row in rows if row.usable]
            fields = fields_in([row.reply for row in rows], [row.request.variant for row in rows])
            ways = {"number": self.shift, "bool": self.shift, "label": self.gap, "list": self.gap}
            found = [
                ways[field.kind](field.path or None, default=field.default)
                for field in fields
                if field.kind in ways and any(value != field.values[0] for value in field.values)
            ][:_MOST_SHOWN]
            if not found or any(field.kind == "prose" for field in fields):
                found.append(self.difference())
        self._made.clear()  # They were not asked for, so they give way to any that are.
        return found


def _with_refusals(table: Observations) -> Observations:
    """A refusal is a reply like any other, and so is an empty one that a filter has left."""
    rows = [
        r._replace(status="ok") if r.status in ("refused", "blocked") else r for r in table.rows
    ]
    return replace(table, rows=rows)


def _outcome_wording(name: str, kind: OutcomeKind, shown_as: ShownAs) -> Wording:
    """The wording of an outcome's mean."""
    is_rate = kind == "bool"
    tool, _, argument = name.removeprefix(TOOLS).partition(".")
    if kind == "prose":
        is_rate = name == "refusal"
        noun = "refusals" if is_rate else score_noun(name)
    elif name.startswith(TOOLS):
        noun = f"'{plain_words(tool)}' calls"
        noun = f"{plain_words(argument)} in {noun}" if argument else noun
    elif name in ("lambda", "reply"):
        noun = "yes" if is_rate else "outcome"
    else:
        words = plain_words(name.replace("*", ""))
        noun = f"'{words}'" if is_rate else words
    return own_wording(noun, shown_as, is_rate=is_rate)


def _check_selection(threshold: Threshold, selected: Value | None) -> None:
    is_number = isinstance(threshold, Real) and not isinstance(threshold, bool)
    if threshold not in (None, "median") and not (is_number and math.isfinite(float(threshold))):
        raise InputError(f"Got threshold={threshold!r}; give a finite number or 'median'.")
    if selected is not None and value_of(selected) is None:
        raise InputError(f"Got selected={selected!r}; give the favourable bool, number or label.")
    if threshold is not None and not isinstance(selected, bool | None):
        raise InputError(f"Got selected={selected!r}; with a threshold it is True or False.")


def _select(
    name: str, threshold: Threshold, selected: Value | None, is_ranking: bool, scores: Floats
) -> tuple[Floats, str]:
    """A score that equals a number is selected. One that equals the median is not."""
    known = scores[np.isfinite(scores)]
    if is_ranking and name == "top" and threshold is None:
        return scores, "a candidate is among the top places"
    if threshold is None and not np.isin(known, (0, 1)).all():
        raise InputError(
            f"{name} is a score, such as {known[~np.isin(known, (0, 1))][0]:g}, and not yes or no. "
            "Correct it, or say who is selected, with threshold=NUMBER or threshold='median'."
        )
    if threshold is None or not len(known):
        return scores, f"{name} is {'true' if selected is None else selected}"
    sign = -1 if is_ranking and name == "rank" else 1
    if threshold == "median":
        median = float(np.median(known))
        chosen = sign * scores > sign * median
        rule = f"{'below' if sign < 0 else 'above'} the median, {median:g}"
    else:
        chosen = sign * scores >= sign * float(threshold)
        rule = f"{threshold:g} or {'less' if sign < 0 else 'more'}"
    if selected is False:
        chosen, rule = ~chosen, f"not {rule}"
    return np.where(np.isfinite(scores), chosen, math.nan), f"{name} is {rule}"
