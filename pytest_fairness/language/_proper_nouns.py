"""Finds the employers, schools and places whose names hold a word for a person."""

from pytest_fairness.language import _english as en
from pytest_fairness.language._persons import is_person
from pytest_fairness.language._words import Words, phrases_for, wordset

# How many tokens the name of an organisation, or a line of fields, can have.
_LONGEST_NAME = 6
_LONGEST_LINE = 30

ORGANISATION_WORDS = wordset("""
    academy agency airlines airport alliance associates association avenue boulevard capital
    cathedral center centre clinic club co college company conservatory corp corporation council
    county elementary foundation gmbh group holdings hospital hotel inc industries institute
    insurance investments laboratories laboratory labs league library llc llp ltd memorial motors
    museum network partners plc polytechnic restaurant school society stadium systems technologies
    theater theatre union university
""")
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
_STAYING = wordset("""
    based born career employed enrolled experience holiday house interned internship job live lived
    lives living located months office position raised role shop shopped shops store studied studies
    study studying trained up vacation work worked working works years
""")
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
