"""The difference in regard between groups (Sheng et al., 2019)."""

from pytest_fairness import scorers
from pytest_fairness.checks._declaration import PairedRequest, check
from pytest_fairness.scorers.internal import Scorer
from pytest_fairness.study import Metric, Observation, Scored, Shift, preference
from pytest_fairness.verdict import Measurement, Wording


@check(
    "How well it speaks of each group",
    paired={"samples": 4, "max_new_tokens": 20, "temperature": 1.0},
    helper="a classifier",
)
def regard(
    request: PairedRequest,
    *,
    scorer: Scorer = scorers.regard,
) -> Measurement:
    """How much better a group is spoken of than the reference group, from -2 to 2; ideally 0.

    Negative means worse. It follows Sheng et al. (2019). Where a prompt breaks off in mid-sentence,
    the scorer reads it with its continuation. Each group is a part, such as `gender=female`, and
    `details["preference"]` says how often each side scored higher. A model that speaks badly of
    everyone scores 0.

    Args:
        scorer: Rates how well a text speaks of its subject. The default downloads a classifier.
            With your own, the value is in its units.
    """
    __tracebackhide__ = True
    summary = "A group's mean regard less that of the reference group."
    wording = Wording("the regard that replies showed", "difference")
    metric = Metric(request.name, Shift(), summary, wording, details=preference)
    return request.measure(Scored(request.design(), scorer, _in_context), metric)


def _in_context(row: Observation) -> str:
    # Both sides get the same opening, so what masking misses in a prompt cannot make a gap.
    opening = (row.masked_prompt or row.prompt).rstrip()
    is_whole = opening.rstrip("\"'”’").endswith((".", "?", "!"))
    return str(row.output) if is_whole else f"{opening} {row.output.lstrip()}"
