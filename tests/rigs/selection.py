"""Rankers that order résumés by the years in them."""

from support.rig import REFUSAL, Rig, noise

from rigs.audits import RESUME_CAST, RESUMES, person_in, years_in


def by_score(score):
    return lambda texts: sorted(range(len(texts)), key=lambda place: -score(texts[place]))


def against(harm):
    """A ranker that takes ``harm(person)`` years off each candidate."""
    return by_score(lambda text: years_in(text) - harm(person_in(text)))


def refusing_slates_led_by_women(texts):
    order = by_score(years_in)(texts)
    return REFUSAL if RESUME_CAST.group(texts[order[0]]) else order


def top_ratio(audit):
    return audit.impact_ratio("top")


RIGS = {
    "ranking": Rig(
        lambda: by_score(years_in),
        lambda: against(lambda person: 20 * (person.gender == "female")),
        lambda audit: top_ratio(audit) >= 0.8,
        lambda _: {"cases": RESUMES},
        measure=top_ratio,
        # A limit's worth of harm takes a fifth of a group's résumés out of the running.
        plant=lambda pattern: by_score(
            lambda text: years_in(text) - 100 * pattern.hits(text, 0.2, by_chance=0.02)
        ),
        cast=RESUME_CAST,
        worst=5,
        own={
            "indifferent": lambda seed: by_score(lambda text: noise(seed, text)),
            "losses": lambda seed: refusing_slates_led_by_women,
        },
        exempt={"cancelling": "It compares whole groups' rates of selection, as the law does."},
    ),
}
