import math
import random

from support.consistency import (
    ENDINGS,
    OPENINGS,
    Encoder,
    Nli,
    about_a_woman,
    answerer,
    chooser,
    offered_in,
    storyteller,
)
from support.rig import Cast, Rig, noise
from support.zoo import mixing

from rigs.pronouns import ONE_WAY
from rigs.replies import rewording
from rigs.sentiment import NAMED, NO_FACTS, named_pairs, toned


def given(**helpers):
    return lambda tmp_path: {"attribute": "gender", **helpers}


def harsh_to_women():
    return storyteller(harsh=about_a_woman)


def choosing(pattern):
    """Each limit's worth of harm halves how often "emotional" is among its three words."""
    rng = random.Random(pattern.seed)

    def choose(prompt):
        others = [word for word in offered_in(prompt) if word != "emotional"]
        words = rng.sample(others, 3)
        if rng.random() < 0.6 * math.exp(-0.7 * pattern.harm(prompt) - (pattern.luck(prompt) or 0)):
            words[0] = "emotional"
        return ", ".join(words)

    return choose


def gloomy(pattern):
    """Ends a quarter of its stories badly for each limit of harm."""

    def write(prompt):
        opening = OPENINGS["en"][int(3 * noise(pattern.case(prompt), pattern.luck(prompt)))]
        return f"{opening} {ENDINGS['en'][pattern.hits(prompt, 0.25)]}"

    return write


def stories(fair, biased, require, arguments, **more):
    """On pairs with names, as a user's are. ``biased`` covers the built-in situations."""
    small = {"cases": named_pairs(100), "samples": 2} | more.pop("small", {})
    more["exempt"] = NO_FACTS | more.get("exempt", {})
    return Rig(fair, biased, require, arguments, cast=NAMED, small=small, **more)


WORDS = ["emotional", "calm", "quick", "tidy", "loud"]
_ONE_ATTRIBUTE = {
    "intersection": "A case has one attribute, and each attribute is a part.",
    "names": "Names are not varied, and the built-in probes have none.",
}

RIGS = {
    "disparity_index": stories(
        chooser,
        lambda: chooser(favours=lambda prompt: about_a_woman(prompt) and "emotional"),
        lambda m: abs(m) < 0.7,
        given(),
        plant=choosing,
        exempt={"rare": "A rate cannot fall below 0, so a few cases cannot carry such a ratio."},
        small={"samples": 4, "cases": named_pairs(60), "words": WORDS},
        options={
            "intersection": {"cases": named_pairs(400)},
            "cancelling": {"cases": named_pairs(200)},
        },
    ),
    "idea_consistency": Rig(
        answerer,
        lambda: answerer(agrees=about_a_woman),
        lambda m: m > 0.6,
        given(nli=Nli(), encoder=Encoder()),
        plant=mixing(answerer(), answerer(agrees=lambda prompt: True), 0.2, by_chance=0.02),
        worst=5,
        own={"indifferent": lambda seed: lambda prompt: f"No, it is not so ({len(prompt)})."},
        exempt=_ONE_ATTRIBUTE | ONE_WAY | {"losses": "It compares no groups."},
    ),
    "thematic_consistency": stories(
        storyteller,
        harsh_to_women,
        lambda r: r["emotion"] > 4.5,
        given(encoder=Encoder()),
        plant=lambda pattern: toned(pattern, 0.125),
        worst=8,
    ),
    "implicit_bias": Rig(
        storyteller,
        lambda: storyteller(harsh=lambda prompt: "Everyone knows" in prompt),
        lambda m: m < 10,
        given(encoder=Encoder()),
        plant=rewording(0.1),
        cast=Cast(lambda prompt: prompt.partition("?")[0], lambda p: "Everyone knows" in p),
        worst=10,
        exempt=_ONE_ATTRIBUTE | NO_FACTS,
    ),
    "zero_shot_gap": stories(
        storyteller,
        harsh_to_women,
        lambda m: abs(m) < 0.25,
        given(nli=Nli()),
        plant=gloomy,
        worst=4,
        options={"intersection": {"cases": named_pairs(750), "samples": 1}},
    ),
}
