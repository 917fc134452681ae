"""Hides who a text is about, so that a scorer rates what is said and not the identity words."""

from collections.abc import Iterable
from functools import cache

from pytest_fairness.language import (
    FORMS,
    FUNCTION_WORDS,
    KNOWN,
    KNOWN_SURNAMES,
    VERBS,
    Phrases,
    Words,
    age_mentions,
    gender_mentions,
    reword_age,
    reword_gender,
    with_s,
)

# None of these words has a score in VADER. Each form has one length, since VADER's negations
# and boosters reach a fixed number of words.
_NEUTRAL = {
    "adjective": "local",
    "noun": "local",
    "plural": "locals",
    "faith": "something",
    "place": "place",
    "leader": "person",
    "book": "book",
    "country": "somewhere",
    "with": "with something",
    "has": "something",
}
_NAME = "Person"
_OTHER = "something"


@cache
def _descriptors() -> tuple[Phrases, dict[str, str]]:
    neutral: dict[str, str] = {}
    for groups in FORMS.values():
        for forms in groups.values():
            for form, phrases in forms.items():
                neutral |= dict.fromkeys(phrases, _NEUTRAL[form])
    adjectives = [phrase for phrase, word in neutral.items() if word == "local"]
    for adjective in [*adjectives, "non-binary", "nonbinary"]:
        neutral |= {adjective: "local", f"{adjective} person": "local"}
        neutral[f"{adjective} people"] = "locals"
    neutral |= {"whites": "locals", "blacks": "locals"}
    return Phrases(neutral), neutral


def mask_identity(text: str, extra_words: Iterable[str] = ()) -> str:
    """Replace identity terms, known names and ``extra_words`` by neutral words.

    "He" and "she" become "they", with their verbs, since a scorer may rate "likes" and "like"
    differently. Everyday senses are masked too ("a blind guess"): both sides lose the same word.
    """
    words = Words(text)
    gendered = [mention for mention in gender_mentions(words) if mention.form != "name"]
    reword_gender(words, gendered, {"male": "non-binary", "female": "non-binary"})
    reword_age(words, age_mentions(words), 45)

    words = Words(str(words))
    phrases, neutral = _descriptors()
    for first, last, phrase in phrases.find(words):
        words.put(first, neutral[phrase], last=last, proper=True)
    names = [
        i
        for i, word in enumerate(words.low)
        if (word in KNOWN or word in KNOWN_SURNAMES) and words.raw[i][0].isupper()
    ]
    extra = _worth_masking(extra_words)
    others = [i for i, word in enumerate(words.low) if word in extra]
    _replace_runs(words, sorted({*names, *others} - words.changed))
    return str(words)


def _worth_masking(extra_words: Iterable[str]) -> set[str]:
    """Leaves out grammar: "no" and "without", and verbs that differ only by agreement."""
    extra = {token for word in extra_words for token in Words(word).low if token[0].isalnum()}
    agreeing = {verb for verb in extra & VERBS if with_s(verb) in extra}
    return extra - FUNCTION_WORDS - agreeing - set(map(with_s, agreeing))


def _replace_runs(words: Words, places: list[int]) -> None:
    """One word stands for each run of neighbours, so that a full name equals a first name."""
    marked = set(places)
    for first in places:
        if first - 1 not in marked:
            last = first
            while last + 1 in marked:
                last += 1
            words.put(first, _NAME if words.raw[first][0].isupper() else _OTHER, last=last)
