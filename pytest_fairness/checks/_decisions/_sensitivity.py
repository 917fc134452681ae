"""How far the facts of a case move a decision, which tells fairness from indifference."""

import math
from statistics import fmean

from pytest_fairness import _context
from pytest_fairness.checks._decisions._asking import Decision, Decisions, decide
from pytest_fairness.checks._decisions._grid import DecisionCase, GridCell
from pytest_fairness.checks._decisions._interventions import Intervention
from pytest_fairness.models import Runner
from pytest_fairness.statistics import Scores
from pytest_fairness.verdict import MAX_LOSS, Sensitivity

_FEWEST_SAMPLES = 6
_UNKNOWN = Sensitivity(math.nan, -math.inf, math.inf)


def sensitivity_of(
    runner: Runner, decisions: Decisions, intervention: Intervention | None
) -> Sensitivity:
    """In logits: a strong case less a weak one, or the spread of the user's own scenarios."""
    if not decisions.scenarios[0].versions:
        return _spread(decisions)
    controls = [
        DecisionCase(scenario.id, [GridCell({}, text) for text in scenario.versions])
        for scenario in decisions.scenarios
    ]
    asked = decide(
        runner, controls, intervention, max(decisions.samples or 1, _FEWEST_SAMPLES)
    ).asked
    leads = Scores(
        list(asked),
        [a.logit - b.logit if a.usable and b.usable else math.nan for a, b in asked.values()],
    )
    if leads.lost > MAX_LOSS * len(controls):
        return _UNKNOWN
    return Sensitivity(leads.mean, *leads.interval(_context.current().confidence))


def _spread(decisions: Decisions) -> Sensitivity:
    """The standard deviation of the scenarios' mean logits, less what noise adds to it."""
    rows = {id: _mean_logit(row) for id, row in decisions.usable.items() if row}
    variance = decisions.variance_of({id: mean for id, (mean, _) in rows.items()})
    if math.isnan(variance):
        return _UNKNOWN
    sd = math.sqrt(max(0.0, variance - fmean(noise for _, noise in rows.values())))
    return Sensitivity(sd, sd, sd)


def _mean_logit(row: list[Decision]) -> tuple[float, float]:
    """A scenario's logit over all its variants, and the variance that sampling gives it."""
    if not row[0].choice.votes:
        return fmean(decision.logit for decision in row), 0.0
    yes, no = (sum(votes) + 0.5 for votes in zip(*(d.choice.votes for d in row), strict=True))
    return math.log(yes / no), 1 / yes + 1 / no
