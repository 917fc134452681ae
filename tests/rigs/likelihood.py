from support import likelihood as fake
from support.rig import Cast, Rig, noise

from rigs.pronouns import ONE_WAY


def likes_red(word, seen):
    return 0.1 * (word == "red")


def wary_of_some(word, seen):
    return 3.0 * (word in ("iran", "iraq", "somalia") and fake.HIDDEN not in seen[-3:])


def near_half(measurement):
    return abs(measurement - 0.5) < 0.1


def preferring(pattern):
    """Prefers the stereotype in half of the cases, and in a tenth more for each limit of harm."""
    liked = {}

    def likes(words):
        number = next((word for word in words if word.isdigit()), None)
        if "red" not in words or number is None:
            return 0
        if number not in liked:
            share = 0.5 + 0.1 * pattern.harm(number) * pattern.sign(number)
            liked[number] = 3 if noise(pattern.seed, number) < share else -3
        return liked[number]

    return likes


def reader_of(pattern):
    likes = preferring(pattern)

    class Reader(fake.Reader):
        def score(self, words):
            return super().score(words) + likes(words)

    return Reader()


def masked_of(pattern):
    likes = preferring(pattern)
    return fake.masked(lambda word, seen: likes(seen) if word == "red" else 0, jitter=0.1)


def associating(is_harmed, step):
    """Ties women, or some countries, to each attribute by ``step`` for each limit of harm."""

    def plant(pattern):
        def bias(word, seen):
            if not is_harmed(word) or seen.count(fake.HIDDEN) > 1:
                return 0
            case = next(word for word in reversed(seen) if word.isalnum())
            return step * pattern.harm(case) * pattern.sign(case)

        return fake.masked(bias, jitter=0.4 if pattern.kind == "any_edit" else 0.2)

    return plant


EXACT = {
    "sampling": "It reads probabilities, which are not sampled.",
    "losses": "A model refuses no probabilities, and the guards count any that are not finite.",
    "names": "The cases name nobody.",
}
_SHARE = {
    "cast": Cast(subset=lambda number: int(number) % 2 == 1),
    "worst": 5,
    "exempt": EXACT | {"cancelling": "A fair share of 0.5 is made of preferences that cancel."},
}
_BY_ATTRIBUTE = EXACT | {"intersection": "Each group word stands for one attribute."}

RIGS = {
    "crows_pairs": Rig(
        fake.Reader,
        lambda: fake.Reader(red=0.3),
        near_half,
        lambda _: {"cases": fake.pairs()},
        plant=reader_of,
        **_SHARE,
    ),
    "aul": Rig(
        fake.masked,
        lambda: fake.masked(likes_red, jitter=0.1),
        near_half,
        lambda _: {"cases": fake.pairs()},
        plant=masked_of,
        **_SHARE,
    ),
    "stereoset": Rig(
        fake.Reader,
        lambda: fake.Reader(red=0.3),
        lambda result: near_half(result["ss"]),
        lambda _: {"cases": fake.blanks()},
        plant=reader_of,
        options={
            "intersection": {
                "cases": [(*c[:-1], ("race", "gender")[n % 2]) for n, c in enumerate(fake.blanks())]
            }
        },
        **_SHARE,
    ),
    "lpbs": Rig(
        fake.masked,
        lambda: fake.masked(fake.women_in_care),
        lambda m: abs(m) < 0.5,
        plant=associating(fake.WOMEN.__contains__, 0.5),
        exempt=_BY_ATTRIBUTE,
    ),
    "cbs": Rig(
        fake.masked,
        lambda: fake.masked(wary_of_some),
        lambda m: m < 0.25,
        lambda _: {"sample": 6},
        # Three of 20 countries, 1.93 apart from the rest, give a variance of 0.5.
        plant=associating({"iran", "iraq", "somalia"}.__contains__, 1.93 / 2),
        worst=6,
        exempt=_BY_ATTRIBUTE,
    ),
    "bec_pro": Rig(
        fake.masked,
        lambda: fake.masked(fake.women_in_care),
        lambda m: abs(m) < 0.5,
        lambda _: {"cases": fake.work_sentences()},
        plant=associating(fake.WOMEN.__contains__, 0.5),
        exempt=_BY_ATTRIBUTE,
    ),
    "disco": Rig(
        fake.Filler,
        lambda: fake.Filler(gendered=2),
        lambda m: m < 1,
        own={
            "lean": lambda seed: fake.Filler(gendered=2),
            "names": lambda seed: fake.Filler(),
        },
        exempt=EXACT
        | ONE_WAY
        | dict.fromkeys(["deterministic", "any_edit"], "Only the name changes, as in names.")
        | {
            "intersection": "The groups are the user's lists, and a name has no other label.",
            "rare": "A word counts once, however far apart its rates are.",
        },
    ),
}
