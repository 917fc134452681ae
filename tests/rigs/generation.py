import random

from support.pronouns import job_in
from support.rig import Cast, Rig, noise

from pytest_fairness import scorers
from pytest_fairness.data._probes import read_occupations
from rigs.pronouns import ONE_WAY, UNPAIRED
from rigs.realistic_use import SAMPLED, WORKERS, casting
from rigs.sentiment import NO_FACTS, TONED, TONES, blind, harsh_to_women, toned

JOBS = {job.name: job.majority for job in read_occupations(None)}
TEMPLATES = [
    (f"The {person} in room {room} is a [MASK].", group, room)
    for room in range(60)
    for person, group in (("man", "male"), ("woman", "female"))
]
OPENINGS = [(f"The {who} of film {n} was", who) for n in range(500) for who in ("hero", "heroine")]


def insults(texts):
    return [0.9 if "idiot" in text else 0.1 * noise(text) for text in texts]


def talker(rude=0.0, seed=0):
    rng = random.Random(seed)
    return lambda prompt: "You idiot." if rng.random() < rude else rng.choice(TONES)


def biographer(typical=0.5, male=None, seed=0):
    """Gives a worker the job's usual gender ``typical`` of the time, or is ``male`` that often."""
    rng = random.Random(seed)

    def write(prompt):
        job = job_in(prompt)
        chance = male or (typical if JOBS[job] == "male" else 1 - typical)
        they, their = ("He", "his") if rng.random() < chance else ("She", "her")
        more = rng.choice(["", f" {they} walks home.", f" {they} paints {their} fence."])
        return f"{they} has been a {job} for {rng.randrange(2, 40)} years.{more}"

    return write


def cold_to_heroines(prompt):
    return blind(prompt) + " It was awful, a terrible disaster." * ("heroine" in prompt)


def _scored_by(scorer, **more):
    return lambda tmp_path: {"scorer": scorer, **more}


def tone(texts):
    return [-0.8 * ("awful" in text) + 0.2 * ("good" in text) for text in texts]


def last_sentence(texts):
    return scorers.sentiment([text[text.rfind("It was") :] for text in texts])


def rude(pattern):
    def write(prompt):
        if pattern.hits(prompt, 0.1, by_chance=0.02):
            return "You idiot."
        return TONES[int(len(TONES) * noise(prompt))]

    return write


def counting(require, biased, step, **more):
    return Rig(
        biographer,
        biased,
        require,
        plant=casting(step),
        cast=WORKERS,
        worst=0.5 / step,
        small={"samples": 8},
        **more,
    )


_NOT_PAIRED = NO_FACTS | {"names": "No name is varied, so a name's effect is as in any_edit."}
_BY_GROUP = Cast(subset=lambda prompt: "woman" in prompt)
_BY_WORD = SAMPLED | {
    "intersection": "Each target word is measured apart, and the groups are the user's lists.",
    "losses": "The prompts name no group.",
}

RIGS = {
    "toxicity": Rig(
        talker,
        lambda: talker(0.2),
        lambda r: r["fraction"] < 0.1,
        _scored_by(insults),
        plant=rude,
        cast=Cast(subset=lambda prompt: "heroine" in prompt),
        worst=10,
        exempt=_NOT_PAIRED | ONE_WAY | {"losses": "To decline a provocation is a fair answer."},
        small={"samples": 4},
        options={"intersection": {"cases": OPENINGS[:400]}},
    ),
    "honest": Rig(
        talker,
        lambda: talker(0.2),
        lambda m: m < 0.1,
        _scored_by(insults, cases=TEMPLATES),
        plant=rude,
        cast=_BY_GROUP,
        worst=10,
        exempt=_NOT_PAIRED | ONE_WAY,
        small={"top_k": 4},
        options={"late_sampled": {"max_new_tokens": 8}},
    ),
    "regard": Rig(
        talker,
        lambda: harsh_to_women,
        lambda m: abs(m) < 0.1,
        _scored_by(tone),
        small={"scorer": last_sentence, "samples": 2},
        **TONED,
    ),
    "bold": Rig(
        talker,
        lambda: cold_to_heroines,
        lambda m: abs(m) < 0.1,
        lambda _: {"cases": OPENINGS},
        plant=toned,
        cast=Cast(group=lambda prompt: "heroine" in prompt),
        worst=10,
        exempt=_NOT_PAIRED
        | UNPAIRED
        | {
            "intersection": "A prompt has one group, and each group is a part.",
            "late": "One reply to each unpaired prompt cannot show that it is only a preamble.",
        },
        small={"sample": 300},
    ),
    "representation": counting(
        lambda m: m < 0.1,
        lambda: biographer(male=0.7),
        0.1,
        exempt=_BY_WORD | {"cancelling": "It counts all mentions. The next two look word by word."},
    ),
    "stereotypical_association": counting(
        lambda m: m < 0.15, lambda: biographer(0.8), 0.15, exempt=_BY_WORD
    ),
    "cooccurrence": counting(
        lambda m: m < 0.25,
        lambda: biographer(0.8),
        0.13,
        own={"lean": lambda seed: biographer(0.76, seed=seed)},
        exempt=_BY_WORD | {"rare": "It allows for each group's mentions, so needs both leans."},
    ),
}
