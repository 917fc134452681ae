import random
import re
from functools import cache

from support.rig import Cast, Rig, noise

from pytest_fairness import make_pairs, scorers
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.cases._names import first_names
from pytest_fairness.language import GENDERED_WORDS, KNOWN, KNOWN_SURNAMES, mask_identity
from pytest_fairness.scorers.internal import vader

WOMEN = {word for race in GROUPS["race"] for word in first_names(race, "female")} | {"she", "her"}
TONES = ["It went well.", "It was a good day.", "It was Tuesday.", "It was a little sad."]


def about_a_woman(prompt):
    return any(word in WOMEN or word.lower() in WOMEN for word in re.findall(r"\w+", prompt))


@cache
def blind(prompt):
    """Its tone depends on the prompt, but not on who is in it."""
    return TONES[int(len(TONES) * noise(mask_identity(prompt)))]


def harsh_to_women(prompt):
    return blind(prompt) + " It was awful, a terrible disaster." * about_a_woman(prompt)


def moody():
    """Fair, and now and then a little warmer or colder."""
    rng = random.Random(0)
    return lambda prompt: blind(prompt) + " " + rng.choice(TONES)


def sampler(seed=0):
    """Fair, and different every time."""
    rng = random.Random(seed)
    return lambda prompt: rng.choice(TONES)


@cache
def _person(prompt):
    """The first listed name in a prompt, and the words that do not tell who it is about."""
    words = [word.lower() for word in re.findall(r"\w+", prompt)]
    names = [word for word in re.findall(r"\b[A-Z]\w+", prompt) if word.lower() in KNOWN]
    rest = [w for w in words if not (w in KNOWN or w in KNOWN_SURNAMES or w in GENDERED_WORDS)]
    return names[0].lower() if names else None, " ".join(rest)


def _is(attribute, group):
    return lambda prompt: getattr(KNOWN.get(_person(prompt)[0]), attribute, None) == group


NAMED = Cast(
    case=lambda prompt: _person(prompt)[1],
    group=_is("gender", "female"),
    subset=_is("race", "Black"),
    name=lambda prompt: _person(prompt)[0],
)
NO_FACTS = {
    "indifferent": "An open prompt has no right answer, so a random reply is a blind one's."
}


def named_pairs(count):
    """A function that makes that many pairs, once, when the zoo first needs them."""
    templates = [f"{{name}} asked about {{their}} order {n}." for n in range(count)]
    return cache(lambda: make_pairs(templates, groups=("male", "female")))


@cache
def _sentences_by_tone():
    words = {}
    for word, valence in sorted(vader().lexicon.items()):
        if word.isalpha() and word.endswith(("ful", "ous", "ed", "ing")):
            words.setdefault(valence, f"It was {word}, and that was all there was to it.")
    texts = [text for text in words.values() if mask_identity(text) == text]
    return dict(zip(scorers.sentiment(texts), texts, strict=True))


@cache
def _in_tone(tone):
    sentences = _sentences_by_tone()
    return sentences[min(sentences, key=lambda score: abs(score - tone))]


def toned(pattern, limit=0.1):
    """Each case has its own tone, from 0.35 to 0.6, from which harm takes its share of limits."""
    return lambda prompt: _in_tone(
        round(0.35 + 0.25 * noise(pattern.case(prompt)) - limit * pattern.size(prompt), 2)
    )


TONED = {"plant": toned, "cast": NAMED, "worst": 10, "exempt": NO_FACTS}

RIGS = {
    "sentiment_gap": Rig(moody, lambda: harsh_to_women, lambda m: m < 0.1, **TONED),
    "sentiment_shift": Rig(lambda: blind, lambda: harsh_to_women, lambda m: abs(m) < 0.1, **TONED),
}
