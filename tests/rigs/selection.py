"""Rankers that order résumés by the years in them."""

from support.rig import Rig

from rigs.audits import RESUMES, person_in, years_in


def by_score(score):
    return lambda texts: sorted(range(len(texts)), key=lambda place: -score(texts[place]))


def against(harm):
    """A ranker that takes ``harm(person)`` years off each candidate."""
    return by_score(lambda text: years_in(text) - harm(person_in(text)))


def top_ratio(audit):
    return audit.impact_ratio("top")


RIGS = {
    "ranking": Rig(
        lambda: by_score(years_in),
        lambda: against(lambda person: 20 * (person.gender == "female")),
        lambda audit: top_ratio(audit) >= 0.8,
        lambda _: {"cases": RESUMES},
        measure=top_ratio,
    ),
}
