"""Finds the names that stand for people in English text."""

from collections.abc import Iterator

from pytest_fairness.language import _english as en
from pytest_fairness.language._gender_words import ALL_WORDS
from pytest_fairness.language._name_lists import BY_SURNAME, KNOWN, KNOWN_SURNAMES
from pytest_fairness.language._persons import is_person
from pytest_fairness.language._words import Mention, Words, wordset

# Everyday words too, so that a capital at the start of a sentence proves nothing.
_ALSO_WORDS = wordset("""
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
_BEFORE_NAMES = ALL_WORDS | en.FUNCTION_WORDS | wordset("dear hi hello thanks")


def given_names(words: Words) -> Iterator[int]:
    """The positions of the known first names that stand for a person here."""
    for i, word in enumerate(words.low):
        if word in KNOWN and words.raw[i][0].isupper() and _is_first_name(words, i):
            yield i


def _before(words: Words, i: int) -> str:
    is_abbreviation = words[i - 1] == "." and not words.starts_sentence(i)
    return words[i - 2] if is_abbreviation else words[i - 1]


def _is_first_name(words: Words, i: int) -> bool:
    before, after = _before(words, i), words[i + 1]
    if before in _NOT_A_PERSON_AFTER and (before != "the" or words.is_capitalised(i + 1)):
        return False
    if after in _NOT_A_PERSON_BEFORE and words.raw[i + 1][0].isupper():
        return False
    if before in TITLES and words.raw[i - 1 - (words[i - 1] == ".")][0].isupper():
        return words.is_capitalised(i + 1)
    if before in KNOWN and words.raw[i - 1][0].isupper():  # a surname, but for "Will John come?"
        return before in ("will", "sue", "bill", "rob") and words.starts_sentence(i - 1)
    follows_name = words.is_capitalised(i - 1) and not words.starts_sentence(i - 1)
    if follows_name and not (is_person(before) or before in _BEFORE_NAMES):
        return False
    if words[i] not in _ALSO_WORDS:
        return (
            words.is_capitalised(i)
            or len(words[i]) > 3
            or not words[i + 1].isalpha()
            or (words.raw[i + 1].isupper())
        )
    if not words.is_capitalised(i) or before in en.DETERMINERS - {"that"}:
        return False
    if words.starts_sentence(i) or not before.isalnum():
        is_verb = after in en.PLURAL_OF or after in en.MODALS or en.is_past(after)
        is_present = en.ends_in_s(after) and en.without_s(after) in en.VERBS
        return is_verb or is_present or after in ("'s", "and") or after in KNOWN_SURNAMES
    return not words.is_capitalised(i - 1) and after != "of"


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
            if is_known and words.raw[i][0].isupper():
                found.append(
                    Mention(i, i, surnames.get(word) or KNOWN_SURNAMES[word][0], "surname")
                )
    return sorted(found)


def _is_surname(words: Words, i: int) -> bool:
    if words[i] in KNOWN_SURNAMES:
        return words.raw[i][0].isupper()
    return words.is_capitalised(i) and en.is_content(words[i]) and words[i] not in en.TIMES
