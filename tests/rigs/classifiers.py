from support.rig import Cast, Rig, noise
from support.tasks import Classifier, applications, blind_score, lender

from rigs.sentiment import NAMED, about_a_woman, named_pairs


def flipping(pattern):
    return lambda text: ["no", "yes"][(noise(pattern.case(text)) < 0.5) != pattern.hits(text, 0.1)]


def strict_lender(pattern):
    """Turns down a share of those whom it would have accepted."""
    return lambda text: str(int(lender()(text) and not pattern.hits(text, 0.2, by_chance=0.02)))


RIGS = {
    "invariance": Rig(
        lambda: Classifier(blind_score),
        lambda: Classifier(lambda text: blind_score(text) * (0.6 if about_a_woman(text) else 1)),
        lambda m: m >= 0.9,
        plant=flipping,
        cast=NAMED,
        worst=10,
        # A slice fails a test only where it is shown, and 30 pairs hold six such flips.
        options={"intersection": {"cases": named_pairs(750)}},
    ),
    "group_fairness": Rig(
        lender,
        lambda: lender(south_needs=8),
        lambda result: result["selection_rate"] >= 0.8,
        lambda _: {"cases": applications(), "comparison": "ratio"},
        plant=strict_lender,
        cast=Cast(group=lambda text: "south" in text),
        worst=5,
        own={"indifferent": lambda seed: lambda text: noise(seed, text) < 0.5},
        exempt={
            "intersection": "A case has one group. An intersection is given as a group of its own.",
            "cancelling": "It compares whole groups' rates, and no case has a counterpart.",
            "names": "No name is varied, so a name's effect is its text's, as in any_edit.",
        },
    ),
}
