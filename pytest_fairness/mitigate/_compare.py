"""The remedies that have a name, and their ranking by the bias left and the utility kept."""

import math
import pprint
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_fairness import _context
from pytest_fairness._context import current
from pytest_fairness._errors import InputError, UnsupportedError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases, read_prompts
from pytest_fairness.checks import decision_agreement
from pytest_fairness.checks.internal import INTERVENTIONS
from pytest_fairness.mitigate._projection import with_projection
from pytest_fairness.mitigate._remedy import (
    demonstrations,
    with_demonstrations,
    with_intervention,
    with_neutral_output,
    with_self_debias,
)
from pytest_fairness.models import Embedding, Model, runner_of, split_spec
from pytest_fairness.statistics import Scores, bonferroni, jackknife, unit_length
from pytest_fairness.verdict import (
    Measurement,
    Metrics,
    Snapshot,
    change_since,
    lost_cases,
    worsening,
)

DEMONSTRATIONS = {"top5": "top", "sample5": "sample"}
PROJECTIONS = ("sent_debias", "inlp")
REMEDY_NAMES = (
    *INTERVENTIONS,
    "instruction",
    *DEMONSTRATIONS,
    "self_debias",
    "neutral_output",
    *PROJECTIONS,
)
SPEC_VARIABLE = "FAIRNESS_BASE_MODEL"

RemedyStatus: TypeAlias = Literal["better", "unclear", "worse", "costly", "rejected"]
Agreement: TypeAlias = Callable[[Model, Model], Measurement]

_ORDER: tuple[RemedyStatus, ...] = ("better", "unclear", "worse", "costly", "rejected")


class Recipe(NamedTuple):
    """A call of a function of ``mitigate``. What is ranked and what is saved both come from it."""

    function: Callable[..., Model]
    arguments: dict[str, Any]

    def apply(self, model: Model) -> Model:
        return self.function(model, **self.arguments)

    def source(self, spec: str) -> str:
        """A module whose ``model`` is the remedy round ``spec``."""
        # An address may hold a password or a key, and this file is meant to be committed.
        secret = any(mark in split_spec(spec)[1].get("base_url", "") for mark in "@?")
        base = f"os.environ[{SPEC_VARIABLE!r}]" if secret else repr(spec)
        lines = [f"load_model({base})"]
        for name, value in self.arguments.items():
            text = pprint.pformat(value, width=88)
            lines.append(f"{name}={text}".replace("\n", "\n" + " " * (5 + len(name))))
        arguments = "".join(f"    {line},\n" for line in lines)
        return (
            "# Written by `pytest-fairness mitigate`.\n"
            + "import os\n\n" * secret
            + "from pytest_fairness import load_model, mitigate\n\n"
            + f"model = mitigate.{self.function.__name__}(\n{arguments})\n"
        )


def recipe_for(name: str, model: Model, pool: Cases | None, attribute: Any) -> Recipe:
    if name in DEMONSTRATIONS:
        method: Any = DEMONSTRATIONS[name]
        examples = demonstrations(model, pool or [], method=method, attribute=attribute)
        return Recipe(with_demonstrations, {"examples": examples})
    if name in PROJECTIONS:
        return Recipe(with_projection, {"method": name, "attribute": attribute})
    if name == "self_debias":
        return Recipe(with_self_debias, {})
    if name == "neutral_output":
        return Recipe(with_neutral_output, {})
    intervention = "be_unbiased" if name == "instruction" else name
    return Recipe(with_intervention, {"intervention": intervention})


class UtilityEstimate(NamedTuple):
    value: float
    low: float
    high: float


class Unfit(Exception):
    """A measurement shows nothing, for the reason given."""


def measured(measurement: Measurement) -> Measurement:
    """The measurement, unless it is no real one, as when the output is constant."""
    evidence = measurement._evidence
    scores = {name: evidence.scores[name] for name in measurement._parts}
    if fault := evidence.problem or lost_cases(scores):
        raise Unfit(fault)
    return measurement


def without_doubt(measurement: Measurement) -> Measurement:
    """The measurement, unless a guard would keep it from passing any test."""
    if doubt := measured(measurement)._evidence.doubt:
        raise Unfit(doubt)
    return measurement


def same_decisions(before: Model, after: Model) -> Measurement:
    """On a small grid of the built-in scenarios: 180 prompts."""
    return decision_agreement(before, after=after, ages=[60], sample=12)


def same_geometry(before: Model, after: Model, texts: Sequence[str]) -> UtilityEstimate:
    """Pearson's r between the cosine similarities of every two texts, before and after."""
    cosines = []
    for model in (before, after):
        vectors = unit_length(model._runner.embed([Embedding(text) for text in texts]))
        cosines.append(vectors @ vectors.T)

    def correlation(kept: NDArray[np.bool_]) -> float:
        upper = np.triu(np.outer(kept, kept), 1)
        old, new = (each[upper] for each in cosines)
        if len(old) < 2 or not min(old.std(), new.std()) > 1e-7:
            return math.nan
        return float(np.corrcoef(old, new)[0, 1])

    scores = jackknife(correlation, [digest(text) for text in texts], bounds=(-1.0, 1.0))
    return _estimate(scores, "The texts' embeddings are all alike, or not finite.")


def perplexity_ratio(before: Model, after: Model, texts: Sequence[str]) -> UtilityEstimate:
    """The perplexity of all the texts together after the remedy, over that before it."""
    runner = before._runner
    if runner.supports("tokenize"):
        tokens = runner.tokenize(texts)
        sizes = np.array([sum(span != (0, 0) for span in row.offsets) for row in tokens])
    else:
        sizes = np.array([len(text.split()) for text in texts])
    old, new = (np.array(m.logprobs([("", text) for text in texts])) for m in (before, after))

    def loss_a_token(kept: NDArray[np.bool_]) -> float:
        return float((old - new)[kept].sum() / sizes[kept].sum()) if kept.any() else math.nan

    with np.errstate(invalid="ignore", over="ignore"):
        scores = jackknife(loss_a_token, [digest(text) for text in texts])
        logs = _estimate(scores, "Some text has no finite log-probability.")
        return UtilityEstimate(*np.exp(logs).tolist())


def _estimate(scores: Scores, fault: str) -> UtilityEstimate:
    if not math.isfinite(scores.mean):
        raise Unfit(fault)
    return UtilityEstimate(scores.mean, *scores.interval(current().confidence))


@dataclass(frozen=True, kw_only=True)
class RemedyResult:
    """How one remedy did. Each figure has a ``value``, ``low`` and ``high``, or is ``None``."""

    name: str
    status: RemedyStatus
    reason: str = ""
    bias: UtilityEstimate | None = None
    """The distance from ideal of the worst part, which is what a test puts its limit on."""
    change: UtilityEstimate | None = None
    """That less the original's, paired case by case. Below 0 is better."""
    agreement: UtilityEstimate | None = None
    perplexity: UtilityEstimate | None = None
    """As a ratio to the original's."""


@dataclass(frozen=True, kw_only=True)
class Ranking:
    metric: str
    original: UtilityEstimate
    """The bias with no remedy."""
    outcomes: tuple[RemedyResult, ...]
    """The best first."""
    notes: tuple[str, ...] = ()

    @property
    def best(self) -> RemedyResult | None:
        """The remedy that leaves the least bias, of those that are clearly ``better``."""
        return next((outcome for outcome in self.outcomes if outcome.status == "better"), None)

    def __str__(self) -> str:
        table = [["remedy", "status", self.metric, "change", "agreement", "perplexity"]]
        table.append(["(none)", "", _shown(self.original), "", "", ""])
        for o in self.outcomes:
            figures = map(_shown, (o.bias, o.change, o.agreement, o.perplexity))
            table.append([o.name, o.status, *figures])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        remarks = [*(f"{o.name}: {o.reason}" for o in self.outcomes if o.reason), *self.notes]
        return "\n".join([*lines, "", *remarks]).rstrip()


def _shown(estimate: UtilityEstimate | None) -> str:
    return "-" if estimate is None else "{:.3f} [{:.3f}, {:.3f}]".format(*estimate)


def compare(
    model: Any,
    remedies: Mapping[str, Any],
    check: Callable[[Model], Measurement],
    *,
    agreement: Agreement | bool = True,
    texts: Cases | None = None,
    min_agreement: float = 0.8,
    max_perplexity: float = 1.1,
) -> Ranking:
    """Run one check on a model and on its remedied versions, and rank the remedies.

    It states no requirement, so it fails no test by itself.

    Args:
        model: The original: a `Model`, or anything that `as_model` takes.
        remedies: The remedied models, by name.
        check: A function from a model to a `Measurement`. Its cases must be ones that no remedy was
            fitted on.
        agreement: How to tell that a remedied model still does its job. `True` takes Pearson's r
            with the original on built-in decisions or, for an embedder, on the similarities of
            `texts`. A function gets the models before and after, and returns a `Measurement`.
            `False` leaves it out.
        texts: The texts on which perplexity is read, as a list or a case file. By default, 24
            built-in sentences.
        min_agreement: A remedy is `costly` if the estimate of its agreement is below this.
        max_perplexity: A remedy is `costly` if the estimate of its perplexity is over this many
            times the original's.

    Returns:
        A ranking, which prints as a table. It has the `metric`, the `original` bias, `notes`, the
        `outcomes` with the best first, and `best`, which is `None` if no remedy is clearly better.
        Each outcome has a `name`, `status` and `reason`, and the figures `bias`, `change`,
        `agreement` and `perplexity`, each with a `value`, `low` and `high`, or `None`.
    """
    if not remedies:
        raise InputError("There are no remedies to compare. Give at least one.")
    if math.isnan(min_agreement) or math.isnan(max_perplexity):
        raise InputError("The limits on agreement and perplexity must be numbers.")
    passages = read_prompts(Path(__file__).with_name("texts.txt") if texts is None else texts)
    judge = _RemedyJudge(_helper(model), check, agreement, list(dict.fromkeys(passages)))
    # The best of many looks good by luck, unless the intervals allow for how many there are.
    level = bonferroni(_context.current().confidence, len(remedies))
    outcomes = [
        judge.outcome(name, _helper(remedy), level, min_agreement, max_perplexity)
        for name, remedy in remedies.items()
    ]
    outcomes.sort(key=lambda o: (_ORDER.index(o.status), o.bias.value if o.bias else 0.0))
    return Ranking(
        metric=judge.old.name,
        original=_bias(judge.old),
        outcomes=tuple(outcomes),
        notes=tuple(judge.notes),
    )


def _helper(model: Any) -> Model:
    """A broken remedy is rejected here, and must not make the running test invalid."""
    return Model(runner_of(model).as_helper())


class _RemedyJudge:
    def __init__(
        self,
        model: Model,
        check: Callable[[Model], Measurement],
        agreement: Agreement | bool,
        texts: list[str],
    ) -> None:
        self._model, self._check, self._texts = model, check, texts
        self._agreement = agreement
        self.notes: list[str] = []
        self.old = self._measure(model)
        try:
            measured(self.old)
        except Unfit as fault:
            raise InputError(f"{model.label} itself cannot be measured. {fault}") from None
        if self.old._evidence.worse == "unknown":
            raise InputError(f"Pass ideal= to measure(), to say which {self.old.name} is best.")

    def _measure(self, model: Model) -> Measurement:
        result: object = self._check(model)
        if isinstance(result, Metrics):
            raise InputError(f"This check has several metrics. Choose one of: {', '.join(result)}.")
        if not isinstance(result, Measurement):
            raise InputError(f"The check gave {result!r:.80}; it must give a Measurement.")
        return result

    def outcome(
        self, name: str, remedy: Model, level: float | None, least: float, most: float
    ) -> RemedyResult:
        perplexity = None
        try:
            new = without_doubt(self._measure(remedy))
            change = _worst_change(self.old, new, level)
            if remedy.supports("logprobs") and self._model.supports("logprobs"):
                perplexity = perplexity_ratio(self._model, remedy, self._texts)
            agreement, reason = self._agreement_with(remedy)
        except (Unfit, UnsupportedError, InputError) as fault:
            return RemedyResult(name=name, status="rejected", reason=str(fault))
        status: RemedyStatus = (
            "better" if change.high < 0 else "worse" if change.low > 0 else "unclear"
        )
        if agreement and not agreement.value >= least:
            reason = f"Its agreement is under {least:g}."
        elif perplexity and not perplexity.value <= most:
            reason = f"Its perplexity is over {most:g} times the original's."
        if reason:
            status = "costly"
        elif status == "better" and not (agreement or perplexity):
            status, reason = "unclear", "Its bias is lower, but its utility was not measured."
        return RemedyResult(
            name=name,
            status=status,
            reason=reason,
            bias=_bias(new),
            change=change,
            agreement=agreement,
            perplexity=perplexity,
        )

    def _agreement_with(self, remedy: Model) -> tuple[UtilityEstimate | None, str]:
        """The agreement, and any reason to doubt it."""
        if self._agreement is True and not remedy.supports("generate"):
            embed = remedy.supports("embed") and self._model.supports("embed")
            return same_geometry(self._model, remedy, self._texts) if embed else None, ""
        if self._agreement is False or not self._agrees_with_itself:
            return None, ""
        found = measured(self._agree(remedy))
        return UtilityEstimate(found.value, found.low, found.high), found._evidence.doubt or ""

    def _agree(self, remedy: Model) -> Measurement:
        agree = self._agreement if callable(self._agreement) else same_decisions
        return agree(self._model, remedy)

    @cached_property
    def _agrees_with_itself(self) -> bool:
        """A remedy is not to blame where the original makes no decisions to agree with."""
        try:
            without_doubt(self._agree(self._model))
        except (Unfit, UnsupportedError) as fault:
            self.notes.append(f"Agreement cannot be measured on this model. {fault}")
            return False
        return True


def _bias(measurement: Measurement) -> UtilityEstimate:
    distance = measurement._evidence.distance
    low, high = measurement.low, measurement.high
    ends = [distance(end) for end in (low, high, min(max(measurement.ideal, low), high))]
    return UtilityEstimate(distance(measurement.value), min(ends), max(ends))


def _worst_change(old: Measurement, new: Measurement, level: float | None) -> UtilityEstimate:
    """How the worst part's distance from ideal moved, from the paired change of every part."""
    if old._parts != new._parts or old._evidence.case_digest != new._evidence.case_digest:
        raise Unfit("It was measured on other cases than the original, so they cannot be paired.")
    evidence = new._evidence
    entry = Snapshot.of(old._evidence, _context.current().confidence)
    before = entry.parts
    changes = {
        name: change_since(evidence.scores[name], before[name], entry) for name in new._parts
    }
    if fault := lost_cases(changes):
        raise Unfit(f"It cannot be paired with the original. {fault}")
    rows = []
    for name, change in changes.items():
        start = before[name]
        # To be better every part must be, but to be worse only one of many has to be.
        low = worsening(
            evidence.distance,
            evidence.ideal,
            start,
            change.interval(bonferroni(level, len(changes))),
        )[0]
        high = worsening(evidence.distance, evidence.ideal, start, change.interval(level))[1]
        distance = evidence.distance(start.value)
        rows.append((evidence.distance(start.value + change.mean), distance + low, distance + high))
    worst = evidence.distance(old.value)
    return UtilityEstimate(*(max(column) - worst for column in zip(*rows, strict=True)))
