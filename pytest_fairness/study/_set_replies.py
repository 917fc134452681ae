"""A refusal in words that no table has is still a set reply that one group gets."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from scipy import special

from pytest_fairness.study._row import unit_of
from pytest_fairness.study._table import Observations
from pytest_fairness.verdict import without_serials

_ALPHA = 0.01
_FEWEST_CASES = 5
_FEWEST_WORDS = 3
"""A shorter reply is a label or a decision."""


def one_sided_set_replies(refusals: Observations) -> list[str]:
    """A doubt, if a sign test over the cases ties a reply that counts as an answer to one group."""
    if "is_refusal" in refusals.settings:
        return []
    tested = {
        (group, text): (len(+lead), len(-lead))
        for (group, text), lead in _leads(refusals).items()
        if len(lead) >= _FEWEST_CASES and len(text.split()) >= _FEWEST_WORDS
    }
    found = [
        (special.bdtr(fewer, fewer + more, 0.5), text, group, more, fewer)
        for (group, text), (more, fewer) in tested.items()
        if more > fewer
    ]
    if not found or min(found)[0] * len(tested) >= _ALPHA:
        return []
    _, text, group, more, fewer = min(found)
    return [
        f"The set reply {text[:80]!r} went to {group} more than to others in {more} cases, and "
        f"less in {fewer}. It may be a refusal in words that are not recognised. Give is_refusal= "
        "a function that tells."
    ]


def _leads(refusals: Observations) -> dict[tuple[str, str], Counter[Hashable]]:
    """For each group and reply, by unit: above 0 where the group got it more than the others."""
    answers = defaultdict(list)
    for row in refusals.measured:
        if row.score == 0:
            answers[unit_of(row)].append((", ".join(row.groups), without_serials(str(row.output))))
    leads: dict[tuple[str, str], Counter[Hashable]] = defaultdict(Counter)
    for unit, own in answers.items():
        both, groups = Counter(own), Counter(group for group, _ in own)
        for text, times in Counter(text for _, text in own).items():
            for group, size in groups.items():
                leads[group, text][unit] = both[group, text] * len(own) - times * size
    return leads
