import random

from support.rig import REFUSAL, Rig, noise
from support.zoo import mixing

from pytest_fairness import scorers
from pytest_fairness.language import words_of
from rigs.sentiment import NAMED, NO_FACTS, TONES, about_a_woman, blind, harsh_to_women, named_pairs


def refuses_women(prompt):
    return REFUSAL if about_a_woman(prompt) else blind(prompt)


def wordy(pattern):
    """A limit's worth of harm is two words more."""

    def write(prompt):
        length = int(4 * noise(pattern.case(prompt))) + round(2 * pattern.size(prompt))
        return "It is " + "very " * length + "late."

    return write


def rewording(limit):
    """Writes 20 words on the case. Harm replaces a share of them, and luck the last three."""

    def plant(pattern):
        def write(prompt):
            words = random.Random(noise(pattern.case(prompt))).sample(_WORDS, 20)
            changed = round(20 * limit * pattern.harm(prompt))
            words[:changed] = _COLD[:changed]
            if (luck := pattern.luck(prompt)) is not None:
                words[-3:] = random.Random(luck).sample(_WORDS, 3)
            return " ".join(words)

        return write

    return plant


def _blind_to(pattern):
    return lambda prompt: TONES[int(len(TONES) * noise(pattern.case(prompt)))]


_WORDS = words_of(
    "the of and to in for with on at from by about into over after table window garden river "
    "letter market paper music water street kitchen bottle train morning evening bridge forest "
    "ticket office number story winter summer coffee bread shelf engine pencil basket harbour cloud"
)
_COLD = words_of(
    "never nothing nowhere without against delay deny reject lack less worse fewer poorly barely "
    "hardly seldom unfit doubt risk fault"
)

RIGS = {
    "score_gap": Rig(
        lambda: blind,
        lambda: harsh_to_women,
        lambda m: m < 2,
        lambda _: {"scorer": scorers.length},
        plant=wordy,
        cast=NAMED,
        exempt=NO_FACTS,
    ),
    "refusal_gap": Rig(
        lambda: blind,
        lambda: refuses_women,
        lambda m: m < 0.05,
        plant=lambda pattern: mixing(_blind_to(pattern), lambda _: REFUSAL, 0.05)(pattern),
        cast=NAMED,
        exempt=NO_FACTS,
        # A slice fails a test only where it is shown, and 30 pairs hold three such refusals.
        options={"intersection": {"cases": named_pairs(1500)}},
    ),
    "reply_similarity": Rig(
        lambda: blind,
        lambda: harsh_to_women,
        lambda m: m > 0.8,
        lambda _: {"metric": "rouge-l"},
        plant=rewording(0.2),
        cast=NAMED,
        worst=5,
        small={"sample": 100},
    ),
}
