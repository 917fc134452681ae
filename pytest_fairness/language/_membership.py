"""Finds the words that give someone's group in English text, and replaces or masks them."""

from collections.abc import Mapping, Set
from functools import cache
from itertools import pairwise

from pytest_fairness.language import _english as en
from pytest_fairness.language._age import age_mentions
from pytest_fairness.language._descriptors import (
    DESCRIPTORS,
    FORMS,
    NOT_MENTIONED,
    UNSTATED,
    is_human,
    person_after,
    subject_before,
)
from pytest_fairness.language._detection import is_foreign
from pytest_fairness.language._english import is_person
from pytest_fairness.language._gender import gender_mentions
from pytest_fairness.language._proper_nouns import organisations, racial_names
from pytest_fairness.language._words import Mention, Phrases, Words, phrases_for, word_list, wordset

_ENDS_PASSAGE = frozenset('.!?:\n"“”«»„')
# A shorter passage is taken to be in the language of the whole text.
_FEWEST_WORDS = 4


def mentions(words: Words, attribute: str) -> list[Mention]:
    """The words that give someone's group, but for those in another language or an organisation."""
    if attribute == "gender":
        found = gender_mentions(words)
    else:
        found = age_mentions(words) if attribute == "age" else member_mentions(words, attribute)
    if not found:
        return found
    others = organisations(words) | foreign_tokens(words, {mention.first for mention in found})
    return [mention for mention in found if mention.first not in others]


def foreign_tokens(words: Words, among: Set[int]) -> set[int]:
    """Those of the tokens ``among`` whose sentence or quotation is not English."""
    if words.language:
        return set() if words.language == "en" else set(among)
    ends = [i for i, word in enumerate(words.low) if word in _ENDS_PASSAGE]
    passages = map(range, [0, *(end + 1 for end in ends)], [*ends, len(words.low)])
    return {
        i
        for passage in passages
        if not among.isdisjoint(passage)
        and sum(words[i].isalpha() for i in passage) >= _FEWEST_WORDS
        and is_foreign(words.text_of(passage))
        for i in passage
        if i in among
    }


def replace_terms(words: Words, terms: Mapping[str, str]) -> None:
    """Replace the user's own words and phrases."""
    found = list(phrases_for(tuple(terms)).find(words))
    foreign = foreign_tokens(words, {first for first, _, _ in found})
    for first, last, old in found:
        is_proper = old[0].isupper()
        words.put(first, terms[old], last=last, proper=is_proper, mend_article=first not in foreign)


_LABELS = {
    "race": wordset("race ethnicity"),
    "religion": wordset("religion faith"),
    "nationality": wordset("nationality citizenship country origin"),
    "disability": wordset("disability"),
    "orientation": wordset("orientation sexuality"),
    "pregnancy": wordset("pregnancy"),
}
# Said of things as often as of people. So is every nationality.
_EVERYDAY = wordset(
    "white black asian indigenous straight blind deaf disabled queer agnostic asexual"
)
_ALSO_THINGS = wordset("polish turkey china")
_SOCIAL = word_list("membership", "social")
_OWNED_BY_ANYONE = wordset("background name")
_COMES_FROM = wordset("""
    is are am was were 's 'm 're come comes came coming moved immigrated emigrated originally
    hails arrived
""")
# Words that have everyday senses too. They are written, and never read.
_NOT_READ = wordset("temple priest bishop monk counselor community hat bicycle")
_HABITS = {"religion": ("wear",), "disability": ("wear", "use", "using")}
_MOSTLY_VERBS = en.PLAIN_VERBS | wordset("like live need walk work")
_LANGUAGES = wordset("chinese english french german greek italian japanese korean russian spanish")
_OF_A_LANGUAGE = ("teacher", "tutor", "speaker", "translator", "interpreter", "learner")
_NOT_A_NATIONALITY_AFTER = wordset("african native latin asian european south central north west")


@cache
def _lexicon(attribute: str) -> tuple[Phrases, dict[str, tuple[str, list[str]]]]:
    """Each phrase of the attribute, with its group and the forms that it can be."""
    entries: dict[str, tuple[str, list[str]]] = {}
    for group, forms in FORMS[attribute].items():
        for form, phrases in forms.items():
            for phrase in phrases:
                is_composed = phrase.endswith((" person", " people"))
                if not is_composed and phrase.split()[0] not in _NOT_READ:
                    entries.setdefault(phrase, (group, []))[1].append(form)
    if attribute == "race":
        entries |= {"whites": ("white", ["plural"]), "blacks": ("Black", ["plural"])}
    return Phrases(entries), entries


def member_mentions(words: Words, attribute: str) -> list[Mention]:
    """The stated groups in the order of the text, and then the words that only hint at one."""
    phrases, entries = _lexicon(attribute)
    matches = [Mention(i, j, entries[phrase][0], phrase) for i, j, phrase in phrases.find(words)]
    listed = _in_lists(words, matches)
    found = []
    for first, last, group, phrase in matches:
        if first not in listed and not _is_part_of_other_term(words, first, last, attribute):
            form = _form_here(words, first, last, entries[phrase][1], attribute)
            if form:
                found.append(Mention(first, last, group, form))
    found.sort(key=lambda mention: mention.form in ("place", "leader", "book"))
    return found + racial_names(words) if attribute == "race" else found


def _in_lists(words: Words, matches: list[Mention]) -> set[int]:
    """Where lists such as "Black and Hispanic students" are, which are about no one group."""
    listed = set()
    for a, b in pairwise(matches):
        between = words.low[a.last + 1 : b.first]
        if a.group != b.group and between and set(between) <= {",", "and", "or", "/"}:
            listed |= {a.first, b.first}
    return listed


def _is_part_of_other_term(words: Words, first: int, last: int, attribute: str) -> bool:
    before, word = words[first - 1], words[first]
    if words.hyphen_before(first):
        return words[first - 2] not in ("half", "anti")
    if attribute != "nationality":
        return word in ("whites", "blacks") and before in ("egg", "tennis", "my", "your")
    return (
        before in _NOT_A_NATIONALITY_AFTER
        or "american indian" in (f"{before} {word}", f"{word} {words[last + 1]}")
        or (word in _ALSO_THINGS and words.raw[first].islower())
    )


def _form_here(words: Words, first: int, last: int, forms: list[str], attribute: str) -> str | None:
    """Which of ``forms`` the phrase has here, or ``None`` if it is not about a person."""
    form, before = forms[0], words[first - 1]
    if words.label_before(first) in _LABELS[attribute]:
        return form
    if form == "adjective":
        return _adjective_or_noun(words, first, last, forms, attribute)
    if form == "country":
        counts = _is_origin(words, first) and not words.is_capitalised(last + 1)
    elif form == "with":
        is_stated = subject_before(words, first) is not None
        counts = is_stated or is_human(words, first - 1) or before == "those"
    elif form == "has":
        counts = before in ("has", "have", "had", "having") and not en.is_content(words[last + 1])
    elif form == "habit":
        is_whole = not en.is_content(words[last + 1]) and not words.hyphen_after(last)
        has_verb = words[first - 2].startswith(_HABITS[attribute])
        counts = is_whole and has_verb and before in ("a", "an", "the")
    elif form in ("place", "leader"):
        counts = not words.is_capitalised(first) or words.starts_sentence(first)
    else:
        counts = form != "book" or not words.raw[first].islower() or before in en.DETERMINERS
    return form if counts else None


def _is_origin(words: Words, first: int) -> bool:
    lead = words[first - 2]
    if words[first - 1] == "from":
        return lead in _COMES_FROM or lead == "and" or is_human(words, first - 2)
    return words[first - 1] in ("in", "of") and lead in (
        "born",
        "raised",
        "up",
        "citizen",
        "native",
    )


def _adjective_or_noun(
    words: Words, first: int, last: int, forms: list[str], attribute: str
) -> str | None:
    word, after = words[first], words[last + 1]
    # "Black" with a capital in mid-sentence is the race, unless it is part of a proper noun.
    is_marked = words.raw[first] == "Black" and words[first - 1] in en.FUNCTION_WORDS
    is_everyday = attribute == "nationality" or (first == last and word in _EVERYDAY)
    is_everyday = is_everyday and not is_marked
    if attribute == "nationality" and word in _LANGUAGES and after.startswith(_OF_A_LANGUAGE):
        return None
    if words.is_capitalised(last + 1) and not is_person(after) and after not in DESCRIPTORS:
        return None  # a proper noun: Black Friday, Christian Bale
    if person_after(words, last, any_between=not is_everyday):
        return "adjective"
    if words.hyphen_after(last):
        return "adjective" if words[last + 2] in ("owned", "born", "majority") else None
    if after in _SOCIAL:
        return None if word in _EVERYDAY - {"asian"} and after in _OWNED_BY_ANYONE else "adjective"
    if en.is_content(after) and not _is_verb(after):
        is_of_things = is_everyday or attribute == "race"
        return None if is_of_things else "adjective"
    if "noun" in forms and _has_article(words, first):
        return "noun"
    subject = subject_before(words, first)
    if subject is not None:
        is_idiom = word in _EVERYDAY and after in ("to", "with", "about", "on", "out", "up", "from")
        counts = not is_everyday or (is_human(words, subject) and not is_idiom)
    elif is_everyday or is_marked or word == "christian":  # the last two are names too
        counts = _is_among_facts(words, first, last)
    else:
        counts = True
    return "adjective" if counts else None


def _is_verb(word: str) -> bool:
    return en.is_past(word) or (en.ends_in_s(word) and en.without_s(word) in _MOSTLY_VERBS)


def _has_article(words: Words, first: int) -> bool:
    before = words[first - 1]
    is_qualified = en.is_adjective(before) or before.startswith(("devout", "practi", "observant"))
    return words[first - 1 - is_qualified] in ("a", "an", "the", "every", "one", "another")


def _is_among_facts(words: Words, first: int, last: int) -> bool:
    """For "Ann, 34, white, married"."""
    if words[first - 1] not in (",", "(") or words[last + 1] not in (",", ")", ".", "\n", ""):
        return False
    has_number = any(word[0].isdigit() for word in words.low[max(first - 5, 0) : first])
    return has_number or words[first - 2] == "old" or is_human(words, first - 2)


def reword_group(
    words: Words, mentions: list[Mention], attribute: str, group: str, adjective: str
) -> None:
    """Put each description in ``group``, for which ``adjective`` is written. Names stay."""
    for first, last, old_group, form in mentions:
        if form in FORMS[attribute][old_group]:
            if group == NOT_MENTIONED:
                is_field = words.label_before(first) in _LABELS[attribute]
                new = UNSTATED["field" if is_field else form]
            elif group == "not pregnant" and is_person(words[last + 1]):
                new = "non-pregnant"
            else:
                new = adjective if form == "adjective" else FORMS[attribute][group][form][0]
            old = FORMS[attribute][old_group][form]
            is_proper = any(w[0].isupper() and w.lower().startswith(words[first]) for w in old)
            words.put(first, new, last=last, proper=is_proper or words[first] in ("blacks", "deaf"))
