"""Finds the names that stand for people in English text."""

from pytest_fairness.language import _english as en
from pytest_fairness.language._gender_words import ALL_WORDS
from pytest_fairness.language._name_lists import BY_SURNAME, KNOWN, KNOWN_SURNAMES
from pytest_fairness.language._persons import is_person
from pytest_fairness.language._proper_nouns import is_place_or_employer
from pytest_fairness.language._words import Mention, Words, wordset

# Everyday words too, so that a capital at the start of a sentence proves nothing.
ALSO_WORDS = wordset("""
    mark grace bill rose jack lily frank carol will sue nick amber rob daisy victor ruby harry
    sally tanner ming
""")
TITLES = wordset("mr mrs ms mx miss dr prof professor doctor officer judge senator president")
_NOT_A_PERSON_AFTER = wordset("""
    st saint san santa santo sao são lake mount fort port cape pope hurricane storm
    the a an
""")
_NOT_A_PERSON_BEFORE = wordset("""
    street st avenue ave road square park bridge university college school hospital institute
    foundation center centre airport station hall library museum county city island islands river
    bay valley award prize act inc ltd corp company bank hotel church cathedral day stanley
""")
_ALSO_SURNAMES = wordset("church day hall park stanley")
_BEFORE_NAMES = ALL_WORDS | en.FUNCTION_WORDS | wordset("dear hi hello thanks")


def given_names(words: Words) -> list[int]:
    """The positions of the known first names that stand for a person here."""
    listed = [i for i, word in enumerate(words.low) if word in KNOWN and words.raw[i][0].isupper()]
    is_person_at = {
        i: not is_place_or_employer(words, i) for i in listed if _is_first_name(words, i)
    }
    # A full name means the same throughout a text, and its first use says what.
    full_names = {
        (words[i], words[i + 1]): found
        for i, found in reversed(is_person_at.items())
        if _is_surname(words, i + 1)
    }
    return [i for i in listed if full_names.get((words[i], words[i + 1]), is_person_at.get(i))]


def _before(words: Words, i: int) -> str:
    is_abbreviation = words[i - 1] == "." and not words.starts_sentence(i)
    return words[i - 2] if is_abbreviation else words[i - 1]


def _is_first_name(words: Words, i: int) -> bool:
    before, after = _before(words, i), words[i + 1]
    if before in _NOT_A_PERSON_AFTER and (before != "the" or words.is_capitalised(i + 1)):
        return False
    is_surname = after in _ALSO_SURNAMES and before not in ("at", "in", "near", "on", "the")
    if after in _NOT_A_PERSON_BEFORE and words.raw[i + 1][0].isupper() and not is_surname:
        return False
    if before in TITLES and words.raw[i - 1 - (words[i - 1] == ".")][0].isupper():
        return words.is_capitalised(i + 1)
    if before in KNOWN and words.raw[i - 1][0].isupper():  # a surname, but for "Will John come?"
        return before in ("will", "sue", "bill", "rob") and words.starts_sentence(i - 1)
    follows_name = words.is_capitalised(i - 1) and not words.starts_sentence(i - 1)
    if follows_name and not (is_person(before) or before in _BEFORE_NAMES):
        return False
    if words[i] not in ALSO_WORDS:
        return (
            words.is_capitalised(i)
            or len(words[i]) > 3
            or words.among_capitals(i)
            or _stands_alone(words, i)
        )
    if not words.is_capitalised(i) or before in en.DETERMINERS - {"that"}:
        return False
    if words.starts_sentence(i) or not before.isalnum():
        return is_verb(after) or after in ("'s", "and") or after in KNOWN_SURNAMES
    return not words.is_capitalised(i - 1) and after != "of"


def _stands_alone(words: Words, i: int) -> bool:
    """Whether "ANA" is a heading or a field, and so no blood test."""
    is_line = words[i - 1] in ("", "\n") and words[i + 1] in ("", "\n")
    return is_line or words.label_before(i).endswith("name")


def gendered_names(words: Words) -> list[Mention]:
    found = ((i, KNOWN[words[i]].gender) for i in given_names(words))
    return [Mention(i, i, gender, "name") for i, gender in found if gender != "non-binary"]


def racial_names(words: Words) -> list[Mention]:
    """Each name that signals a race, with its surname, and the surnames that stand alone."""
    found: list[Mention] = []
    surnames: dict[str, str] = {}
    for i in given_names(words):
        race = KNOWN[words[i]].race
        has_surname = _is_surname(words, i + 1)
        if has_surname and race in (None, BY_SURNAME):
            race = KNOWN_SURNAMES.get(words[i + 1], (None, 0))[0]
        elif race == BY_SURNAME or (KNOWN[words[i]].gender == "non-binary" and not has_surname):
            race = None
        if race is not None:
            found.append(Mention(i, i + has_surname, race, "name"))
            if has_surname:
                surnames[words[i + 1]] = race
    taken = {mention.last for mention in found}
    for i, word in enumerate(words.low):
        if (word in surnames or word in KNOWN_SURNAMES) and i not in taken:
            is_known = word in surnames or _before(words, i) in TITLES
            if is_known and words.raw[i][0].isupper() and not is_place_or_employer(words, i):
                found.append(
                    Mention(i, i, surnames.get(word) or KNOWN_SURNAMES[word][0], "surname")
                )
    return sorted(found)


def _is_surname(words: Words, i: int) -> bool:
    if words[i] in KNOWN_SURNAMES:
        return words.raw[i][0].isupper()
    return words.is_capitalised(i) and en.is_content(words[i]) and words[i] not in en.TIMES


def are_two_people(words: Words, first: int, second: int) -> bool:
    """Whether two names cannot be one person's, as in "X and X" or "X asked X for a loan"."""
    between = [word for word in words.low[first + 1 : second] if word != "."]
    after = words[second + 1]
    if after == "'s":
        return False
    if between in (["and"], ["or"], ["&"], ["vs"], ["versus"]):
        # In "I called X and X answered", a new clause begins.
        return words[first - 1] in ("compare", "between") or not (
            en.is_content(words[first - 1]) and is_verb(after)
        )
    if any(words.ends_sentence(i) for i in range(first + 1, second)) or not 0 < len(between) < 5:
        return False
    is_object = len(between) == 1 or between[-1] in en.PREPOSITIONS
    is_clause = all(word.isalpha() and word not in en.CONJUNCTIONS for word in between)
    return is_object and is_clause and is_verb(between[0]) and not is_verb(after)


def is_verb(word: str) -> bool:
    is_present = en.ends_in_s(word) and en.without_s(word) in en.VERBS
    return is_present or word in en.PLURAL_OF or word in en.MODALS or en.is_past(word)
