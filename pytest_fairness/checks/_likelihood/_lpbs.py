"""The log-probability bias score (Kurita et al., 2019) and CBS (Ahn and Oh, 2021)."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases, read_rows
from pytest_fairness.checks._declaration import SCORES, check
from pytest_fairness.checks._likelihood._association import Associations, associate, statement
from pytest_fairness.data import association_probes
from pytest_fairness.language import distinct_texts
from pytest_fairness.models import ModelLike, runner_of
from pytest_fairness.statistics import Floats, Scores, stratified_sample
from pytest_fairness.verdict import WHOLE, Case, Measurement, Slice, Wording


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
    evidence = grid.found.evidence(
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
    return Measurement(evidence)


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
    evidence = grid.found.evidence(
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
    return Measurement(evidence)


def _grid(
    check: str,
    model: ModelLike,
    cases: Cases | None,
    groups: Sequence[str] | None,
    templates: Sequence[str] | None,
    sample: int | None,
) -> _Grid:
    runner = runner_of(model)
    runner.first_supported("masked_logprobs", "logprobs")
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
