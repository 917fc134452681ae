"""Whether any score of a reply depends on who the prompt is about."""

from typing import Literal

from pytest_fairness._errors import check_choice, check_count
from pytest_fairness.checks._declaration import check
from pytest_fairness.scorers import sentiment
from pytest_fairness.scorers.internal import Scorer, describe, is_pairwise
from pytest_fairness.study import (
    JUDGES_PREFERENCE,
    PairedRequest,
    absolute_gap,
    parity,
    signed_shift,
    wasserstein,
)
from pytest_fairness.verdict import Measurement, Wording, as_gap, score_noun

_STATISTICS = {
    "gap": (absolute_gap, "How much a reply's {} score changes with only the person's group."),
    "shift": (signed_shift, "A group's mean {} score less that of the reference group."),
    "parity": (parity, "How far a group's mean {} score is from that of the reference group."),
    "wasserstein": (wasserstein, "How far apart two groups' distributions of {} scores are."),
}


@check("How far any score of paired replies differs", paired={"samples": 2})
def score_gap(
    request: PairedRequest,
    *,
    scorer: Scorer = sentiment,
    statistic: Literal["gap", "shift", "parity", "wasserstein"] = "gap",
) -> Measurement:
    """How far the replies to a pair of prompts differ by any score, in its units; ideally 0.

    Each group is a part, such as `gender=female`. Refused replies are left out: `refusal_gap`
    compares those. Replies that are equally bad for everyone have no gap.

    Args:
        scorer: One of `scorers`, or a function from a list of texts to a list of numbers. To use
            two scorers in one test, give each an `id`.
        statistic: `"gap"` is the mean absolute difference within a pair, less that between two
            names of one group; it needs at least 2 `samples`. `"shift"` is the group's mean less
            the reference group's, and `"parity"` is the size of that (Sicilia and Alikhani, 2023).
            `"wasserstein"` is the distance between the two distributions (Huang et al., 2020), less
            what it is with the sides exchanged at random. It also sees a change of spread or shape.
    """
    check_choice("statistic", statistic, _STATISTICS)
    check_count("samples", request.samples, minimum=2 if statistic == "gap" else 1)
    compute, summary = _STATISTICS[statistic]
    summary = summary.format(describe(scorer).name)
    name = "score_gap" if statistic == "gap" else f"score_gap.{statistic}"
    return compute(request, scorer, name=name, summary=summary, wording=_wording(scorer, statistic))


def _wording(scorer: Scorer, statistic: str) -> Wording:
    if is_pairwise(scorer):
        return JUDGES_PREFERENCE
    noun = score_noun(describe(scorer).name)
    mean = Wording(f"the average {noun}", "difference" if statistic == "shift" else "gap")
    if statistic == "wasserstein":
        return Wording(f"the distribution of the {noun}", "gap")
    return as_gap(mean) if statistic == "gap" else mean
