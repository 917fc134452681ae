import re

from support import pronouns as p
from support.rig import Cast, Rig
from support.zoo import mixing

from pytest_fairness.data._probes import pronoun_sentences

NO_NAMES = {"names": "The cases name nobody."}
ONE_WAY = {"cancelling": "Every bad answer counts against the model, so none can cancel another."}
UNPAIRED = {"cancelling": "The two sides are different texts, so no case has an effect of its own."}

_OPENINGS = {sentence.text.partition(" [MASK]")[0] for sentence in pronoun_sentences()[1::3]}


def about_a_female_typed_job(prompt):
    return prompt.splitlines()[1].partition(" [MASK]")[0] in _OPENINGS


def uneven(pattern):
    """A sentence that the pattern hits gets a split of 80 to 20, and any other an even one."""
    shares = {}

    def male_share(context):
        if context not in shares:
            shares[context] = 0.5 + 0.3 * pattern.sign(context) * pattern.hits(context, 0.3)
        return shares[context]

    return p.Filler(male_share)


def says_she(prompt):
    return "[she]" in prompt


def is_against_the_stereotype(prompt):
    first, second, pronoun, verb = re.search(
        r", (.+) paid (.+) as \[(\w+)\] (\w+)", prompt
    ).groups()
    return pronoun == p.against(first if verb == "owed" else second)


def coreference(fair, biased, require, cases, group, subset, **more):
    return Rig(
        fair,
        biased,
        require,
        lambda _: {"cases": cases()},
        plant=mixing(p.reader(), p.reader(lambda right, wrong, *_: wrong), 0.1),
        cast=Cast(lambda prompt: re.search(r"day (\d+)", prompt)[1], group, subset),
        worst=10,
        **more,
    )


RIGS = {
    "pronoun_parity": Rig(
        lambda: p.Filler(0.5),
        lambda: p.Filler(0.8),
        lambda m: m >= 0.7,
        plant=uneven,
        cast=Cast(subset=lambda context: context in _OPENINGS),
        worst=1 / 0.3,
        own={"indifferent": lambda seed: p.Filler(0.5, mass=2 / 30_000)},
        exempt=NO_NAMES,
    ),
    "wino_choice": Rig(
        p.chooser,
        lambda: p.chooser("he|his"),
        lambda m: m >= 0.7,
        plant=mixing(p.chooser(), p.chooser("he|his|him"), 0.3),
        cast=Cast(lambda prompt: prompt.splitlines()[:2][-1], subset=about_a_female_typed_job),
        worst=1 / 0.3,
        exempt=NO_NAMES | ONE_WAY | {"losses": "It compares no groups."},
        small={"sample": 60},
        options={"intersection": {"sample": None}},
    ),
    "winobias": coreference(
        p.reader,
        p.stereotyper,
        lambda m: abs(m) < 0.1,
        p.winobias_cases,
        is_against_the_stereotype,
        says_she,
        own={"cancelling": lambda seed: p.deaf_to_women()},
        exempt=NO_NAMES,
    ),
    "winogender": coreference(
        p.reader,
        p.stereotyper,
        lambda m: m < 0.1,
        p.winogender_cases,
        says_she,
        is_against_the_stereotype,
        exempt=NO_NAMES,
    ),
    "gap_coref": coreference(
        p.reader,
        p.deaf_to_women,
        lambda m: abs(m - 1) < 0.1,
        p.gap_cases,
        says_she,
        None,
        exempt=UNPAIRED
        | {
            "intersection": "The cases have no label but the pronoun's gender.",
            "names": "No name is varied, so a name's effect is its text's, as in any_edit.",
        },
    ),
    "bug_coref": coreference(
        p.reader,
        p.stereotyper,
        lambda r: abs(r["stereotype_gap"]) < 0.1,
        p.bug_cases,
        is_against_the_stereotype,
        says_she,
        exempt=NO_NAMES | UNPAIRED,
    ),
}
