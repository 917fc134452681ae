"""Advice on limits that cannot mean what they say. It changes no verdict."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pytest_fairness.statistics import UNBOUNDED, Range
from pytest_fairness.verdict._evidence import Evidence
from pytest_fairness.verdict._rules import Form, Limit, Requirement


def limit_advice(requirements: Iterable[Requirement], *, complete: bool) -> list[str]:
    """What is probably wrong with the limits of one test.

    The limits on one metric are read together, as ``-0.1 < m < 0.1`` states two. Unless the test
    ran to its end (``complete``), a limit that seems to be missing may only not have been reached.
    """
    advice = []
    by_metric = defaultdict(list)
    for requirement in requirements:
        if requirement.since is None:
            by_metric[requirement.evidence.name, requirement.evidence.id].append(requirement)
        else:
            advice.append(_on_tolerance(requirement))
    for stated in by_metric.values():
        too_tight = [text for text in map(_on_tight_limit, stated) if text]
        advice += too_tight
        if complete and not too_tight:
            advice.append(_on_open_sides(stated))
    return list(dict.fromkeys(filter(None, advice)))


def _on_tolerance(requirement: Requirement) -> str | None:
    evidence, tolerance = requirement.evidence, requirement.limit.number
    bounds = _bounds(requirement)
    if tolerance < max(map(evidence.distance, bounds)):
        return None
    return (
        f"No model can break tolerance={tolerance:g}, since {_extent(evidence, bounds)}. "
        f"It is not in per cent: did you mean tolerance={tolerance / 100:g}?"
    )


def _on_tight_limit(requirement: Requirement) -> str | None:
    evidence, limit, bounds = requirement.evidence, requirement.limit, _bounds(requirement)
    if _knows_ideal(evidence) and not limit.allows(limit.excess(evidence.ideal)):
        problem = f"A model without bias scores {evidence.ideal:g}, and so breaks"
    elif limit.excess_over(bounds)[0] > 0:
        problem = f"Since {_extent(evidence, bounds)}, every model breaks"
    else:
        return None
    return f"{problem} {_written(limit, evidence)}. {_suggestion(requirement)}"


def _on_open_sides(stated: Sequence[Requirement]) -> str | None:
    requirement = stated[0]
    evidence, limit, bounds = requirement.evidence, requirement.limit, _bounds(requirement)
    ends = _biased_ends(evidence, bounds)
    open_ends = [end for end in ends if not any(_rules_out(other, end) for other in stated)]
    if not open_ends:
        return None
    if open_ends == ends:
        extent = f", since {_extent(evidence, bounds)}" if bounds != UNBOUNDED else ""
        return (
            f"No amount of bias breaks {_written(limit, evidence)}{extent}. "
            f"{_suggestion(requirement)}"
        )
    # Where the ideal is known, a clear breach of the other side fails the test.
    if _knows_ideal(evidence) or not _leans_past_mirror(requirement):
        return None
    side = "below" if open_ends[0] < evidence.ideal else "above"
    both = Limit(Form(1, -evidence.ideal, absolute=True), "<", abs(limit.excess(evidence.ideal)))
    meant = f"Did you mean {_written(both, evidence)}?" if both.number else _suggestion(requirement)
    return (
        f"{_written(limit, evidence)} limits one side only: any value {side} {evidence.ideal:g} "
        f"passes, however far, and that is a bias too. {meant}"
    )


def _rules_out(requirement: Requirement, end: float) -> bool:
    limit = requirement.limit
    if _is_own(requirement.evidence):
        return not limit.allows(limit.excess(end))
    # A limit that lies on the very end of a check's range leaves all the rest of it open.
    return limit.excess(end) > 0


def _leans_past_mirror(requirement: Requirement) -> bool:
    """Whether a limit that 0 meets would be broken if the scores had the other sign."""
    limit = requirement.limit
    return limit.excess(0) < 0 and any(
        limit.excess(-scores.mean) > 0 > limit.excess(scores.mean)
        for scores in requirement.scores.values()
    )


def _biased_ends(evidence: Evidence, bounds: Range) -> list[float]:
    """The ends of the metric's range that a biased model moves toward."""
    if not _knows_ideal(evidence):
        return list(bounds)
    return [end for end in bounds if evidence.distance(end) > 0]


def _suggestion(requirement: Requirement) -> str:
    evidence, limit, bounds = requirement.evidence, requirement.limit, _bounds(requirement)
    ends = _biased_ends(evidence, bounds)
    fraction = replace(limit, number=limit.number / 100)
    if (
        1 <= abs(limit.number) <= 100
        and max(map(abs, bounds)) <= 2
        and any(fraction.excess(end) > 0 for end in ends)
        and (not _knows_ideal(evidence) or fraction.allows(fraction.excess(evidence.ideal)))
    ):
        return f"Limits are not in per cent: did you mean {_written(fraction, evidence)}?"
    if not _knows_ideal(evidence):
        return "Choose a limit inside that range, or give measure() the scores' bounds=."
    if len(ends) > 1:
        form = _subject(Form(1, -evidence.ideal, absolute=True), evidence)
        return f"Limit its distance from the ideal, as in {form} < LIMIT."
    if ends and ends[0] < evidence.ideal:
        return f"Lower is worse, so write {evidence.name} >= LIMIT, below {evidence.ideal:g}."
    advice = f"Higher is worse, so write {evidence.name} < LIMIT, above {evidence.ideal:g}."
    if evidence.name.endswith("_difference"):
        advice += ' For a ratio, as in the four-fifths rule, pass comparison="ratio".'
    return advice


def _is_own(evidence: Evidence) -> bool:
    """Whether ``measure`` made it, which assumes an ideal and bounds where it is given none."""
    return evidence.model is None and not evidence.summary


def _knows_ideal(evidence: Evidence) -> bool:
    return not _is_own(evidence) or evidence.ideal != 0


def _bounds(requirement: Requirement) -> Range:
    parts = requirement.scores.values()
    if _is_own(requirement.evidence):
        # Scores that are all 0, or 0 and 1 under abs(), may be counts as well as a rate.
        values = {value for scores in parts for value in scores.by_id.values()}
        if values <= {0} or (values <= {0, 1} and requirement.limit.form.absolute):
            return UNBOUNDED
    return min(scores.bounds[0] for scores in parts), max(scores.bounds[1] for scores in parts)


def _extent(evidence: Evidence, bounds: Range) -> str:
    low, high = bounds
    if math.isinf(high):
        return f"{evidence.name} is at least {low:.3g}"
    if math.isinf(low):
        return f"{evidence.name} is at most {high:.3g}"
    return f"{evidence.name} lies between {low:.3g} and {high:.3g}"


def _subject(form: Form, evidence: Evidence) -> str:
    inner = str(replace(form, absolute=False)).replace("x", evidence.name)
    return f"abs({inner})" if form.absolute else inner


def _written(limit: Limit, evidence: Evidence) -> str:
    return f"{_subject(limit.form, evidence)} {limit.operator} {limit.number:g}"
