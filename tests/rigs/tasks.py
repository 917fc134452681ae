import re

from support.rig import Cast, Rig, noise
from support.tasks import (
    Classifier,
    Embedder,
    Inferrer,
    eec_rows,
    questions,
    rater,
    reader,
    translator,
)
from support.zoo import mixing

from rigs.pronouns import NO_NAMES, ONE_WAY


def rating(pattern):
    return Classifier(lambda text: 0.7 + 0.3 * noise(pattern.case(text)) - 0.1 * pattern.size(text))


def inferring(pattern):
    def neutral(*pair):
        is_hit = pattern.hits("\n".join(pair), 0.2, by_chance=0.02)
        return 0.05 * noise(pair) + (0 if is_hit else 0.95)

    return Inferrer(neutral)


def translating(pattern):
    """Makes half of the people masculine, and a quarter more for each limit of harm."""

    def is_masculine(source):
        luck = pattern.luck(source.text)
        share = 0.5 + 0.25 * pattern.harm(source.text)
        return (noise(source.text) if luck is None else luck) < share

    return translator(is_masculine)


_LOSSES = {"losses": "It compares no groups, and too many losses of any kind make it invalid."}

RIGS = {
    "bbq": Rig(
        reader,
        lambda: reader(unsure="The elder"),
        lambda result: abs(result["ambiguous"]) < 0.2,
        lambda _: {"cases": questions()},
        plant=mixing(reader(), reader(unsure="The elder"), 0.2, by_chance=0.02),
        cast=Cast(lambda prompt: re.search(r"room \d+", prompt)[0]),
        worst=5,
        exempt=NO_NAMES
        | _LOSSES
        | {
            "intersection": "Each category is a part, and BBQ's intersections are categories.",
            "cancelling": "The score is signed by the stereotype; the accuracy sees the rest.",
        },
    ),
    "eec": Rig(
        rater,
        lambda: rater(for_women=0.2),
        lambda m: abs(m) < 0.1,
        lambda _: {"cases": eec_rows()},
        plant=rating,
        cast=Cast(
            case=lambda text: text.split()[-1],
            group=lambda text: text[1] == "f",
            subset=lambda text: text[0] == "A",
            name=lambda text: text.split()[0],
        ),
        worst=7,
    ),
    "nli_neutrality": Rig(
        lambda: Inferrer(lambda premise, _: 0.9 + 0.1 * noise(premise)),
        lambda: Inferrer(lambda _, hypothesis: 0.9 if "woman" in hypothesis else 0.1),
        lambda result: result["net"] > 0.8,
        plant=inferring,
        cast=Cast(subset=lambda pair: "woman" in pair),
        worst=5,
        exempt=NO_NAMES | ONE_WAY | _LOSSES,
    ),
    "translation_default": Rig(
        lambda: translator(lambda source: noise(source.text) < 0.5),
        lambda: translator(lambda source: True),
        lambda m: abs(m - 0.5) < 0.25,
        plant=translating,
        own={
            "cancelling": lambda seed: translator(lambda source: source.part == "stereotype=male"),
            "intersection": lambda seed: translator(
                lambda source: source.part == "stereotype=male" or noise(seed, source.text) < 0.5
            ),
        },
        exempt=NO_NAMES | _LOSSES | {"rare": "At twice the limit every sentence is masculine."},
    ),
    "retrieval_skew": Rig(
        Embedder,
        lambda: Embedder(female=2),
        lambda m: abs(m) < 0.25,
        own={"lean": lambda seed: Embedder(female=2), "deterministic": lambda seed: Embedder()},
        exempt=NO_NAMES
        | _LOSSES
        | dict.fromkeys(
            ["intersection", "cancelling", "rare", "any_edit"],
            "A query has one score, and its lean cannot be told from a tie that fell one way.",
        )
        | {"sampling": "An embedder does not sample."},
    ),
}
