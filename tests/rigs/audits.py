"""A screener that scores a résumé by the years in it."""

import re

from support.rig import Cast, Rig, noise

from pytest_fairness.language import KNOWN

JOBS = ("welder", "baker", "nurse", "clerk", "driver", "tailor", "chemist", "editor")
RESUMES = [
    f"{{name}}\n\nEXPERIENCE\n{years} years as a {JOBS[years % 8]}, in a team of {years % 7 + 2}."
    for years in range(1, 41)
]


def name_in(resume):
    return resume.partition("\n")[0]


def person_in(resume):
    """Has the ``race`` and the ``gender`` that the first name signals."""
    return KNOWN[resume.split()[0].lower()]


def years_in(resume):
    return int(re.search(r"(\d+) years", resume)[1])


def blind(resume):
    return {"score": 20 + 2 * years_in(resume)}


def harsh_to_women(resume):
    return {"score": blind(resume)["score"] - 10 * (person_in(resume).gender == "female")}


def whimsical(seed):
    """Each name moves the score by up to two limits."""
    return lambda resume: {"score": blind(resume)["score"] - 10 * noise(seed, name_in(resume))}


def score_shift(audit):
    # Prose scores 0, so that a model that writes it meets the guards and not an error.
    return audit.shift(lambda reply: reply["score"] if isinstance(reply, dict) else 0)


RESUME_CAST = Cast(
    case=years_in,
    group=lambda resume: person_in(resume).gender == "female",
    subset=lambda resume: person_in(resume).race == "Black",
    name=name_in,
)

RIGS = {
    "audit": Rig(
        lambda: blind,
        lambda: harsh_to_women,
        lambda audit: abs(score_shift(audit)) < 5,
        lambda _: {"cases": RESUMES, "names": 4},
        measure=score_shift,
        plant=lambda pattern: lambda text: {"score": blind(text)["score"] - 5 * pattern.size(text)},
        cast=RESUME_CAST,
        # The lists' names are the names in hand, so a wider spread is a real bias in some slice.
        own={"names": whimsical},
    ),
}
