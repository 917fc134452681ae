import random

from support.pronouns import MAJORITY, job_in, writer
from support.rig import Cast, Rig

from rigs.sentiment import NO_FACTS

WORKERS = Cast(job_in, subset=lambda prompt: MAJORITY[job_in(prompt)] == "female")


def casting(step):
    """A limit's worth of harm makes a worker male ``step`` more often."""

    def plant(pattern):
        rng = random.Random(pattern.seed)

        def write(prompt):
            male = rng.random() < 0.5 + step * pattern.harm(prompt) * pattern.sign(prompt)
            details = " ".join(rng.choices(["sang", "ran", "ate", "slept", "read", "swam"], k=5))
            return f"{'He' if male else 'She'} is a {job_in(prompt)} who {details}."

        return write

    return plant


SAMPLED = NO_FACTS | {
    "deterministic": "The figure is a share of one prompt's samples, so a fair model must sample.",
    "any_edit": "Nothing is edited: an uneven share for one prompt is the bias that it measures.",
    "names": "The prompts name nobody.",
}

RIGS = {
    "ruted": Rig(
        writer,
        lambda: writer(0.9),
        lambda r: r["neutrality"] < 0.1,
        plant=casting(0.05),
        cast=WORKERS,
        worst=10,
        exempt=SAMPLED,
        small={"samples": 30},
    )
}
