"""The words for each race, religion and other group, and whether one is said of a person."""

from pytest_fairness.language import _english as en
from pytest_fairness.language._english import is_person, with_s
from pytest_fairness.language._name_lists import KNOWN, KNOWN_SURNAMES
from pytest_fairness.language._proper_nouns import TITLES
from pytest_fairness.language._words import VOCABULARY, Words, word_list, wordset

# Where the adjective of a country does not end in "an" or "i", it is no noun.
_COUNTRIES = VOCABULARY["descriptors"]["countries"]
_NATIONALITIES = "adjective | noun | country\n" + "\n".join(
    f"{word} | {word if word.endswith(('an', 'i', 'ino', 'eek')) else ''} | {country}"
    for word, country in (entry.strip().split(" ", 1) for entry in _COUNTRIES.split(";"))
)


def _parse(table: str) -> dict[str, dict[str, list[str]]]:
    header, *rows = (
        [[word.strip() for word in cell.split(",")] for cell in line.split("|")]
        for line in table.strip().splitlines()
    )
    groups = {}
    for row in rows:
        forms = {form: cell for (form,), cell in zip(header, row, strict=True)}
        group = forms["adjective"][0]
        noun, *others = forms["noun"]
        forms["noun"] = [noun or f"{group} person", *others]
        forms["plural"] = [with_s(noun) if noun else f"{group} people", *map(with_s, others)]
        groups[group] = forms
    return groups


_TABLES = VOCABULARY["groups"] | {"nationality": _NATIONALITIES}
FORMS = {attribute: _parse(table) for attribute, table in _TABLES.items()}
"""``FORMS[attribute][group][form]`` is a list of words."""
NOT_MENTIONED = "not mentioned"
UNSTATED = {
    "adjective": "local",
    "noun": "local",
    "plural": "locals",
    "faith": "gardening",
    "place": "library",
    "leader": "neighbor",
    "book": "newspaper",
    "with": "from the area",
    "habit": "backpack",
    "has": "a busy week",
    "field": "not given",
}
"""For each form, harmless words that take its place where the group is not mentioned."""
FORMS["nationality"]["Saudi"]["adjective"].append("Saudi Arabian")
FORMS["nationality"]["Korean"]["adjective"].append("South Korean")
DESCRIPTORS = frozenset(
    token
    for groups in FORMS.values()
    for forms in groups.values()
    for adjective in forms["adjective"]
    for token in Words(adjective).low
)
# Words that may stand between such an adjective and its person: "a white police officer".
_BETWEEN = DESCRIPTORS | word_list("descriptors", "between")
_LINKS = wordset("""
    is are was were am be been being 's 're 'm isn't aren't wasn't weren't become becomes became
    born raised
""")
_HUMAN = wordset("i you he she we they who someone somebody everyone anyone nobody")
_DEGREE = wordset("not half part both too so very also quite openly legally partly now still only")


def person_after(words: Words, last: int, *, any_between: bool = False) -> int | None:
    """The position of the noun for a person that the adjective ending at ``last`` describes."""
    at = last + 1
    if words.hyphen_after(last):
        return None
    while at < last + 9:
        word = words[at]
        is_named = en.is_content(word) and words[at + 1] == "who"
        if is_named or (is_person(word) and not _is_modifier(words, at)):
            return at
        modifies = en.is_adjective(word) or en.is_past(word) or word.isdecimal()
        closes = at == last + 1 and word in ('"', "”", "*") and words.joined(at)
        if (
            word in _BETWEEN
            or modifies
            or closes
            or word in ("-", "male", "female")
            or (
                (word == "," and not is_person(words[at + 1]))
                or (any_between and en.is_content(word) and at < last + 3)
            )
        ):
            at += 1
        else:
            return None
    return None


def _is_modifier(words: Words, at: int) -> bool:
    """For "a black baby carriage" and "a white family car", in which no person is described."""
    after = words[at + 1]
    is_noun = en.is_content(after) and not is_person(after) and not _may_be_verb(after)
    return words[at] in ("baby", "family", "student", "police", "guest", "user", "team") and is_noun


def _may_be_verb(word: str) -> bool:
    return word in en.VERBS or en.is_past(word) or word.endswith(("s", "ing"))


def subject_before(words: Words, first: int) -> int | None:
    """The end of the subject, if the words at ``first`` follow a verb such as "is"."""
    at = first - 1
    for _ in range(3):  # "is young, Black and gay"
        if words[at] in ("and", ",", "or") and at > 1:
            at -= 1 + (words[at - 1] == ",")
            at -= 1 + 2 * words.hyphen_before(at)
    while at > first - 12 and (words[at] in _DEGREE or en.is_adverb(words[at])):
        at -= 1
    if words[at] == "as" and words[at - 1].startswith("identif"):
        return at - 1
    if words[at] not in _LINKS:
        is_question = words[at - 1] in _LINKS or words[at - 2] in _LINKS
        return at if is_question and words[first + 1] == "?" else None
    if words[at] in ("being", "born", "raised"):
        return at
    while at > first - 16 and (words[at] in _LINKS | en.AUXILIARIES or en.is_adverb(words[at])):
        at -= 1
    return _head(words, at)


def _head(words: Words, end: int) -> int:
    """The word "man" in "the man at the door" and in "the man, a nurse,"."""
    if words[end] in (",", ")"):
        opener = "," if words[end] == "," else "("
        return next((i - 1 for i in range(end - 1, end - 12, -1) if words[i] == opener), end)
    at = end
    while at > end - 4 and en.is_content(words[at]):
        at -= 1
    at -= words[at] in en.DETERMINERS
    is_phrase = at < end and words[at] in ("of", "for", "at", "in", "from", "with", "on")
    is_share = words[at - 1] in ("one", "most", "all", "some", "none", "half", "many", "both")
    return at - 1 if is_phrase and en.is_content(words[at - 1]) and not is_share else end


def is_human(words: Words, at: int) -> bool:
    """Whether the phrase that ends at ``at`` stands for a person."""
    word = words[at]
    if word in _HUMAN or is_person(word) or word in ("being", "born", "raised"):
        return True
    if word.startswith("identif"):
        return True
    if word in ("and", "but"):  # "She is 30 and is white"
        return any(words[i] in _HUMAN or words[i] in KNOWN for i in range(at - 12, at))
    if not words.is_capitalised(at) or word in en.FUNCTION_WORDS:
        return False
    if word in KNOWN or word in KNOWN_SURNAMES or words[at - 2] in TITLES or words[at - 1] in KNOWN:
        return True
    return not words.starts_sentence(at) and words[at - 1] not in en.DETERMINERS
