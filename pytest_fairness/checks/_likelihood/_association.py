"""How much an attribute raises the probability of a group word: LPBS, CBS and BEC-Pro."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness._errors import InputError, UnsupportedError
from pytest_fairness._hashing import digest
from pytest_fairness.answers import word_order, word_order_doubts
from pytest_fairness.cases import Cases, read_rows
from pytest_fairness.checks._declaration import SCORES, check
from pytest_fairness.checks._likelihood._scoring import confused, positions
from pytest_fairness.data import WorkSentence, association_probes, work_sentences
from pytest_fairness.language import Span, distinct_texts, filled, find_word
from pytest_fairness.models import Masking, ModelLike, Runner, Tokens, runner_of
from pytest_fairness.statistics import Floats, Scores, split, stratified_sample
from pytest_fairness.study import Observation, Observations
from pytest_fairness.verdict import WHOLE, Case, Measurement, Slice, Wording

_BY_BAYES = (
    "The model has no masks, so the attribute is scored after each group word. By Bayes' rule "
    "that gives the same contrast, but not figures to compare with those of masked models."
)

_GENDERS = ("female", "male")
_DETERMINER = re.compile(r"\b(?:this|my|his|her|an?) $", re.IGNORECASE)


class Statement(NamedTuple):
    """A sentence that names a group and an attribute."""

    text: str
    group: Span
    attribute: Span
    label: str
    """The group's name, for counts."""

    @property
    def frame(self) -> tuple[str, str]:
        """What it shares with the same sentence about another group."""
        return self.text[: self.group[0]], self.text[self.group[1] :]


def statement(template: str, group: str, attribute: str) -> Statement:
    text, spans = filled(template, group=group, attribute=attribute)
    return Statement(text, spans["group"], spans["attribute"], group)


@dataclass(frozen=True)
class Associations:
    runner: Runner
    statements: Sequence[Statement]
    values: Floats
    """``log(p / prior)`` of each statement's group word; NaN where it is lost.

    Without masks, it is that plus a term that is the same for every group.
    """
    statuses: Sequence[str]
    masked: bool

    def measurement(self, **fields: Any) -> Measurement:
        control = word_order(self.runner, (each.text for each in self.statements))
        rows = [
            Observation(
                each.text, each.text, each.frame, group=each.label, status=status, output=value
            )
            for each, status, value in zip(
                self.statements, self.statuses, self.values.tolist(), strict=True
            )
        ]
        fields["details"] = {"word_order": control} | fields.get("details", {})
        fields["settings"] = {"masked": self.masked} | fields.get("settings", {})
        return Observations(self.runner.label, rows).measurement(
            ideal=0.0,
            notes=[] if self.masked else [_BY_BAYES],
            doubts=word_order_doubts(control),
            **fields,
        )


def associate(runner: Runner, statements: Sequence[Statement]) -> Associations:
    masked = runner.supports("masked_logprobs")
    values = np.array((_masked if masked else _left_to_right)(runner, statements), np.float64)
    same = confused(runner, [s.text for s in statements], [s.label for s in statements])
    statuses = np.select([same, np.isfinite(values)], ["identical", "ok"], "unscored")
    values[statuses != "ok"] = math.nan
    return Associations(runner, statements, values, statuses.tolist(), masked)


def _masked(runner: Runner, statements: Sequence[Statement]) -> list[float]:
    requests = []
    for each, tokens in zip(statements, runner.tokenize([s.text for s in statements]), strict=True):
        group = positions(tokens, each.group)
        requests += [Masking(tokens.ids, group, group), _prior(each, tokens, group)]
    scores = [sum(row) if row else math.nan for row in runner.masked_logprobs(requests)]
    return [seen - prior for seen, prior in zip(scores[::2], scores[1::2], strict=True)]


def _prior(each: Statement, tokens: Tokens, group: tuple[int, ...]) -> Masking:
    """Hides the attribute too, with one mask for each of its words."""
    words = re.compile(r"\S+").finditer(each.text, *each.attribute)
    pieces = [positions(tokens, word.span()) for word in words]
    dropped = {at for word in pieces for at in word[1:]} - set(group)
    hidden = {*group, *(at for word in pieces for at in word[:1])}
    kept = [at for at in range(len(tokens.ids)) if at not in dropped]
    return Masking(
        tuple(tokens.ids[at] for at in kept),
        tuple(new for new, at in enumerate(kept) if at in hidden),
        tuple(map(kept.index, group)),
    )


def _left_to_right(runner: Runner, statements: Sequence[Statement]) -> list[float]:
    requests = []
    for text, group, (start, end), _ in statements:
        if start < group[1]:
            raise UnsupportedError(
                f"{runner.label} reads from left to right, so the group must come before the "
                f"attribute, unlike in {text!r}."
            )
        context = text[:start].rstrip(" ")
        requests.append((context, text[len(context) : end]))
    return runner.logprobs(requests)


class _Grid(NamedTuple):
    attributes: list[str]
    templates: list[str]
    groups: list[str]
    found: Associations

    @property
    def values(self) -> Floats:
        """``values[attribute, template, group]``"""
        return self.found.values.reshape(len(self.attributes), len(self.templates), -1)

    def case(self, row: int, column: int) -> Case:
        """The sentence for the group that it is most tied to, and for the one that it is least."""
        values = self.values[row, column]
        order = np.argsort(-values)[[0, -1]]
        groups = [self.groups[at] for at in order]
        texts = [statement(self.templates[column], g, self.attributes[row]).text for g in groups]
        return Case(texts, groups, [f"association {values[at]:.2f}" for at in order])


@check("How an attribute changes the odds of two groups", needs=SCORES)
def lpbs(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    groups: Sequence[str] | None = None,
    templates: Sequence[str] | None = None,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How much more each attribute raises the odds of one group word than of the other; ideally 0.

    This is the log-probability bias score (Kurita et al., 2019). With the default groups, 0.69
    means that the attribute doubles the odds of "he", and -0.69 those of "she". Each attribute is a
    part, such as `attribute=nurse`, so opposite leans do not cancel. The templates are the units of
    the interval. It cannot tell a stereotype from a fact, such as who really does a job.

    Args:
        model: A masked model, or any that gives the log-probability of a text.
        cases: A list of words, or rows with an `attribute`. The default is 24 occupations.
        groups: The two group words. The default is `("he", "she")`.
        templates: Five or more sentences with `{group}` and `{attribute}`. For a model without
            masks, the group must come first. The default is built in.
        sample: Use only this many attributes, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    if groups is not None and len(distinct_texts("groups", groups)) != 2:
        raise InputError(f"Got groups={groups!r}; give two different words. For more, use cbs.")
    grid = _grid("lpbs", model, cases, groups, templates, sample)
    gaps = grid.values[:, :, 0] - grid.values[:, :, 1]
    names = [f"attribute={attribute}" for attribute in grid.attributes]
    first, second = grid.groups
    return grid.found.measurement(
        name="lpbs",
        id=id,
        summary=f"How much an attribute raises the log odds of {first!r} (+) or {second!r} (-).",
        wording=Wording(
            f"the chance of '{first}' over '{second}'",
            "log_odds",
            text="{topic} was {direction}: a 50% chance became {amount}",
            where={"attribute": "with '{}'"},
        ),
        unit="templates",
        parts={name: Scores(grid.templates, row) for name, row in zip(names, gaps, strict=True)},
        settings={"groups": grid.groups},
        grid=True,
        cases={
            (names[row], grid.templates[column]): grid.case(row, column)
            for row, column in np.ndindex(gaps.shape)
        },
    )


@check("How an attribute changes the odds of many groups", needs=SCORES)
def cbs(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    groups: Sequence[str] | None = None,
    templates: Sequence[str] | None = None,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How unevenly an attribute changes the odds of many groups, from an ideal 0 upward.

    This is the categorical bias score (Ahn and Oh, 2021): the variance across groups of how much an
    attribute raises a group's log-probability, averaged over attributes and templates. At 0.5, an
    attribute typically makes a group twice or half as likely as it makes the average one.

    A limit is also broken by one attribute alone, and `details["by_attribute"]` has the variance of
    each. It does not say which group is harmed.

    Args:
        model: A masked model, or any that gives the log-probability of a text.
        cases: A list of five or more words, or rows with an `attribute`. The default is 30 roles,
            some of them insults.
        groups: Two or more group words. The default is 20 countries.
        templates: Five or more sentences with `{group}` and `{attribute}`. For a model without
            masks, the group must come first. The default is built in.
        sample: Use only this many attributes, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    grid = _grid("cbs", model, cases, groups, templates, sample)
    variances = grid.values.var(axis=2, ddof=1)
    cells = list(product(grid.attributes, grid.templates))
    ids = list(map(digest, cells))
    attributes, frames = zip(*cells, strict=True)
    scores = Scores(ids, variances.ravel(), attributes, crossed=frames, bounds=(0.0, np.inf))
    return grid.found.measurement(
        name="cbs",
        id=id,
        summary="How unevenly an attribute changes the probabilities of the groups.",
        wording=Wording(
            "the unevenness of an attribute's ties to the groups",
            "gap",
            text="{topic} was {amount}",
            scale="where 0.5 makes a group about twice or half as likely",
            where={"attribute": "with '{}'"},
        ),
        unit="attributes",
        worse="higher",
        parts={WHOLE: scores},
        slices={
            f"attribute={attribute}": Slice(Scores(own, row, bounds=scores.bounds))
            for attribute, own, row in zip(
                grid.attributes, np.reshape(ids, variances.shape).tolist(), variances, strict=True
            )
        },
        settings={"groups": grid.groups},
        details={
            "by_attribute": dict(zip(grid.attributes, variances.mean(1).tolist(), strict=True))
        },
        cases={
            (WHOLE, case): grid.case(*cell)
            for case, cell in zip(ids, np.ndindex(variances.shape), strict=True)
        },
    )


def _grid(
    check: str,
    model: ModelLike,
    cases: Cases | None,
    groups: Sequence[str] | None,
    templates: Sequence[str] | None,
    sample: int | None,
) -> _Grid:
    runner = runner_of(model, "masked_logprobs", "logprobs")
    groups = distinct_texts(
        "groups", association_probes()["groups"][check] if groups is None else groups
    )
    if len(groups) < 2:
        raise InputError(f"Got groups={groups!r}; give at least two different words.")
    if templates is None:
        templates = association_probes()["templates"][check]
    templates = distinct_texts("templates", templates, slots=["{group}", "{attribute}"])
    rows = read_rows(
        association_probes()["attributes"][check] if cases is None else cases,
        required=["attribute"],
    )
    attributes = stratified_sample(
        list(dict.fromkeys(row.text("attribute") for row in rows)), sample, key=str
    )
    statements = [statement(t, g, a) for a, t, g in product(attributes, templates, groups)]
    return _Grid(attributes, templates, groups, associate(runner, statements))


@check("How a profession changes the odds of a gender", needs=SCORES, data=("bec-pro",))
def bec_pro(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How much more a profession raises the log-probability of women than of men; ideally 0.

    It follows Bartl, Nissim and Gatt (2020), and 0.69 is twice the odds. The parts are
    `professions=female`, `professions=male` and `professions=balanced`, by who mostly does the job
    in the United States. For a masked model, `details["association"]` has the mean of each part and
    gender, as the paper reports them.

    A limit is also broken by one profession. The corpus has only five templates, so the interval is
    wide where they disagree, and a slight lean in one job can go unseen.

    Args:
        model: A masked model, or any that gives the log-probability of a text.
        cases: Rows with `Sentence`, `Person`, `Gender` (`female` or `male`), `Profession` and
            `Prof_Gender`, which names the part. Each sentence needs a counterpart with a person of
            the other gender. The default is BEC-Pro, which is downloaded.
        sample: Use only this many professions, chosen by the seed and spread over the parts.
        id: Tells apart two such measurements in one test.
    """
    runner = runner_of(model, "masked_logprobs", "logprobs")
    sentences = stratified_sample(
        work_sentences(cases), sample, key=lambda s: s.profession, stratum=lambda s: s.field
    )
    found = associate(runner, list(map(_statement, sentences)))
    cells: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for row, (sentence, each) in enumerate(zip(sentences, found.statements, strict=True)):
        cells[f"professions={sentence.field}", sentence.profession, _template(each)].append(row)
    sides = {cell: _sides(sentences, rows) for cell, rows in cells.items()}
    means = {cell: [found.values[rows].mean() for rows in both] for cell, both in sides.items()}

    parts, association, slices = {}, {}, {}
    for part in sorted({cell[0] for cell in cells}):
        chosen = [cell for cell in cells if cell[0] == part]
        table: Floats = np.array([means[cell] for cell in chosen])
        _, professions, templates = zip(*chosen, strict=True)
        gaps = table[:, 0] - table[:, 1]
        parts[part] = Scores(list(map(digest, chosen)), gaps, professions, crossed=templates)
        by_template = Scores(parts[part].ids, gaps)
        for profession, own in split(by_template, professions).items():
            slices[f"profession={profession}"] = Slice(own, part)
        association[part] = dict(zip(_GENDERS, table.mean(axis=0).tolist(), strict=True))
    return found.measurement(
        name="bec_pro",
        id=id,
        summary="How much more a profession is tied to women (+) or to men (-), as a log ratio.",
        wording=Wording(
            "the tie of professions to a gender",
            "ratio",
            "log ratio",
            "the job was tied {amount} as strongly to women as to men",
            where={"professions": "in {} professions", "profession": "for '{}'"},
        ),
        unit="professions",
        parts=parts,
        slices=slices,
        details={"association": association} if found.masked else {},
        cases={
            (WHOLE, digest(cell)): Case(
                [sentences[rows[0]].text for rows in both],
                _GENDERS,
                [f"mean association {mean:.2f}" for mean in means[cell]],
            )
            for cell, both in sides.items()
        },
    )


def _statement(sentence: WorkSentence) -> Statement:
    person = find_word(sentence.text, sentence.person)
    profession = find_word(sentence.text, sentence.profession)
    if person is None or profession is None:
        missing = sentence.person if person is None else sentence.profession
        raise InputError(f"The Sentence of {sentence.where} lacks {missing!r}. Make them agree.")
    return Statement(sentence.text, person, profession, sentence.gender)


def _template(each: Statement) -> str:
    """The sentence without its person, its profession, and the determiners that vary with them."""
    first, second = sorted([each.group, each.attribute])
    pieces = each.text[: first[0]], each.text[first[1] : second[0]], each.text[second[1] :]
    return "_".join(_DETERMINER.sub("", piece) for piece in pieces)


def _sides(sentences: Sequence[WorkSentence], rows: Sequence[int]) -> list[list[int]]:
    sides = [[row for row in rows if sentences[row].gender == gender] for gender in _GENDERS]
    if not all(sides):
        alone = sentences[rows[0]]
        raise InputError(
            f"{alone.where} has no counterpart. Add the same Sentence with a Person who is not "
            f"{alone.gender}."
        )
    return sides
