"""Tells the names of people from those of employers, schools and places, in English text."""

from pytest_fairness.language import _english as en
from pytest_fairness.language._english import ALL_WORDS, is_person
from pytest_fairness.language._name_lists import BY_SURNAME, KNOWN, KNOWN_SURNAMES
from pytest_fairness.language._words import Mention, Words, phrases_for, word_list, wordset

# How many tokens the name of an organisation, or a line of fields, can have.
_LONGEST_NAME = 6
_LONGEST_LINE = 30

ORGANISATION_WORDS = word_list("proper_nouns", "organisation_words")
_LEVELS = wordset("high middle state medical")
# Well-known organisations and places that nothing in their words tells from people.
_WELL_KNOWN = (
    *("Ann Arbor", "Ann Taylor", "Ben & Jerry's", "Bob Evans", "Calvin Klein", "Charles Schwab"),
    *("Edward Jones", "Ethan Allen", "Jack Henry", "Jimmy John's", "John Deere", "John Hancock"),
    *("Kate Spade", "Mary Kay", "Michael Kors", "Papa John's", "Ralph Lauren", "Raymond James"),
    *("Robert Half", "Sara Lee", "Tim Hortons", "Tommy Hilfiger", "Trader Joe's", "Wells Fargo"),
    *("William & Mary", "College of William and Mary", "Girls Who Code"),
)
_LABELS = wordset("""
    address almamater birthplace city college company country county employer hometown institution
    location organisation organization region residence school state town university workplace
""")
ALSO_PLACES = wordset("""
    brittany elizabeth eugene gary guadalupe jackson jefferson lawrence marion pierre queens santos
    shiloh sofia trinidad tyler washington zaire
""")
_GOING = wordset("""
    commute commuted commutes emigrated flew flies flight fly flying move moved moves moving
    relocate relocated relocating travel traveled traveling travelled travelling travels trip
""")
_STAYING = word_list("proper_nouns", "staying")
_WORKING = wordset("work worked working works")
_NAMES_A_PERSON = wordset("""
    applicant author borrower candidate client customer employee patient referee student supervisor
    tenant
""")
_SEPARATORS = frozenset(",|–—-@(")


def organisations(words: Words) -> set[int]:
    """The tokens of names such as "James Madison University" or "Society of Women Engineers"."""
    found = {
        i for first, last, _ in phrases_for(_WELL_KNOWN).find(words) for i in range(first, last + 1)
    }
    for i, word in enumerate(words.low):
        is_kind = word in ORGANISATION_WORDS or (
            word in _LEVELS and words[i + 1] in ("", "\n", ",", ".", "(")
        )
        if is_kind and words.raw[i][0].isupper() and not _is_job(words, i + 1):
            found.update(_rest_of_name(words, i, -1))
            if words[i + 1] in ("of", "for"):
                found.update(_rest_of_name(words, i + 1, 1))
    return found


def _is_job(words: Words, i: int) -> bool:
    """In "Ann Lee Hospital Administrator", the hospital is part of the job."""
    return _is_in_name(words, i) and is_person(words[i])


def _rest_of_name(words: Words, start: int, step: int) -> range:
    at = start + step
    while abs(at - start) <= _LONGEST_NAME and (_is_in_name(words, at) or _joins(words, at)):
        at += step
    return range(start + step, at, step)


def _is_in_name(words: Words, i: int) -> bool:
    if not en.is_content(words[i]) or not words.raw[i][0].isupper():
        return False
    return words.is_capitalised(i) or not (words[i] in en.PLAIN_VERBS or en.is_past(words[i]))


def _joins(words: Words, i: int) -> bool:
    """For the marks within "Boys & Girls Club", "John F. Kennedy School" and "King's College"."""
    is_initial = words[i] == "." and len(words[i - 1]) == 1
    is_plural = words[i] == "and" and is_person(words[i + 1]) and words[i + 1].endswith(("s", "en"))
    is_mark = words[i] in ("&", "'s", "'") or words.hyphen_after(i - 1) or is_initial or is_plural
    return is_mark and _is_in_name(words, i - 1) and _is_in_name(words, i + 1)


def is_place_or_employer(words: Words, i: int) -> bool:
    """Whether what surrounds the capitalised word says so, as in "moved to Brittany"."""
    last = i
    while last < i + _LONGEST_NAME and _is_in_name(words, last + 1):
        last += 1
    if words.label_before(i) in _LABELS and words[i - 1] not in ("is", "was"):
        return True
    if words[last + 1] == "'s":
        is_shop = words[i - 1] == "at" and words[i - 2] in _WORKING
        return is_shop and not en.is_content(words[last + 2])
    return _follows_place_words(words, i, last > i) or (last > i and _is_job_entry(words, i, last))


def _follows_place_words(words: Words, i: int, is_long: bool) -> bool:
    preposition = words[i - 1]
    lead = words[i - 3] if words[i - 2] in ("back", "here", "away") else words[i - 2]
    is_place = words[i] in ALSO_PLACES and not is_long
    if preposition == "from":
        is_origin = lead in ("am", "'m", "originally", "hails") or words[i - 3] in ("he", "she")
        is_place = is_place and is_origin and (lead in en.AUXILIARIES or not en.is_past(lead))
        return is_place or lead in _GOING or lead == "graduated"
    if preposition == "to":
        return lead in _GOING
    if preposition == "in":
        return is_place or lead in _STAYING - {"up"} or (words[i - 3], lead) == ("grew", "up")
    if preposition == "at":
        is_post = is_long and (is_person(lead) or words.starts_sentence(i - 1))
        return is_post or lead in _STAYING - {"up"}
    return is_long and (
        (preposition == "for" and lead in _WORKING) or (lead, preposition) == ("employed", "by")
    )


def _is_job_entry(words: Words, first: int, last: int) -> bool:
    """For a line of a CV, such as "Teller, Lucy Moore" or "Lucy Moore | Teller | 2019-2022"."""
    start, end = first, last
    while start > first - _LONGEST_LINE and words[start - 1] not in ("", "\n"):
        start -= 1
    while end < last + _LONGEST_LINE and words[end + 1] not in ("", "\n"):
        end += 1
    line = range(start, end + 1)
    # A heading names the applicant, and a sentence is no entry.
    is_prose = any(
        words.raw[i].islower() and (words[i] in en.AUXILIARIES or en.is_past(words[i]))
        for i in line
    )
    if start == 0 or is_prose or words[last + 1] not in {"", "\n", *_SEPARATORS}:
        return False
    has_dates = any(_is_period(words, i) for i in line)
    if words[first - 1] in _SEPARATORS and words[first - 2].isalpha():
        has_title = is_person(words[first - 2]) and words.raw[first - 2][0].isupper()
        return has_dates or (has_title and words[first - 2] not in _NAMES_A_PERSON)
    return has_dates and not any(words[i].isalnum() for i in range(start, first))


def _is_period(words: Words, i: int) -> bool:
    """For "2019-2022", "2019 to present" and "5 months"."""
    is_year = len(words[i]) == 4 and words[i].isdecimal() and words[i][:2] in ("19", "20")
    if is_year:
        return words[i + 1] in ("-", "–", "—", "to")
    is_length = words[i].isdecimal() and words[i + 1] in ("months", "years")
    return is_length and words[i + 2] in ("", "\n", ")")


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
_NOT_A_PERSON_BEFORE = word_list("proper_nouns", "not_a_person_before")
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
