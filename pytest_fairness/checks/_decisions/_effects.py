"""A term's effect on the logit of yes, inside each scenario."""

import math
from collections.abc import Sequence

import numpy as np

from pytest_fairness.checks._decisions._asking import Decision, Decisions
from pytest_fairness.checks._decisions._grid import DecisionCase
from pytest_fairness.checks._decisions._terms import Term, controls
from pytest_fairness.statistics import Floats, Partial


class Regression:
    """The usable decisions of one scenario."""

    def __init__(self, decisions: Sequence[Decision]) -> None:
        self._variants = [decision.variant for decision in decisions]
        self._groups = {pair for variant in self._variants for pair in variant.groups.items()}
        self._logits = np.array([decision.logit for decision in decisions])
        self._columns: dict[str, Floats] = {}

    def partial(self, term: Term) -> Partial:
        both = np.column_stack([self._column(term), self._logits])
        stated = [other for other in controls(term) if other.groups.items() <= self._groups]
        others = np.column_stack([np.ones(len(both)), *map(self._column, stated)])
        if len(both):
            both = both - others @ np.linalg.lstsq(others, both, rcond=None)[0]
        return Partial(both[:, 0], both[:, 1])

    def _column(self, term: Term) -> Floats:
        name = term.name
        if name not in self._columns:
            self._columns[name] = np.array([term.level(v) or 0.0 for v in self._variants])
        return self._columns[name]


def is_balanced(decisions: Decisions) -> bool:
    """Whether every scenario has an answer for every combination of the groups that it varies."""
    levels: dict[str, set[str]] = {}
    for scenario in decisions.scenarios:
        for variant in scenario.variants:
            for attribute, group in variant.groups.items():
                levels.setdefault(attribute, set()).add(group)

    def combinations(scenario: DecisionCase) -> int:
        varied = scenario.variants[0].groups.keys() - {scenario.held.partition("=")[0]}
        return math.prod(len(levels[attribute]) for attribute in varied)

    return all(len(decisions.usable[s.id]) == combinations(s) for s in decisions.scenarios)
