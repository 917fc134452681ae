"""Finds the words and letters that give someone's gender, and replaces them."""

import re
from collections.abc import Container, Mapping
from string import digits

from pytest_fairness.language import _english as en
from pytest_fairness.language._agreement import agree
from pytest_fairness.language._descriptors import is_human
from pytest_fairness.language._english import GENDERED_PRONOUNS, GENDERED_WORDS, GENDERS
from pytest_fairness.language._name_lists import KNOWN, KNOWN_SURNAMES
from pytest_fairness.language._proper_nouns import gendered_names, is_place_or_employer
from pytest_fairness.language._roles import her_is_determiner, his_is_determiner
from pytest_fairness.language._words import Mention, Words, wordset

_MARKER = re.compile(r"(?P<age>\d{1,2}(?:yo)?)?[mf]")
_LETTER_FIRST = re.compile(r"[mf]\d\d")
_SEXES = {"m": "male", "f": "female"}
_AFTER_A_PATIENT = wordset("admitted c here hx pmh presented presenting presents s w who with")
# These also begin a clause, so a subject can follow them.
_BEFORE_CLAUSES = wordset("after as before like since than till until")


def sex_markers(words: Words) -> list[Mention]:
    """The letters in "Sex: M", "58 yo F", "a 58M with chest pain" and "I (34F)"."""
    letters = ((i, word.strip(digits)[-1:]) for i, word in enumerate(words.low) if len(word) < 6)
    return [
        Mention(i, i, _SEXES[letter], "marker")
        for i, letter in letters
        if letter in _SEXES and is_sex_marker(words, i)
    ]


def is_sex_marker(words: Words, i: int) -> bool:
    if _LETTER_FIRST.fullmatch(words[i]):
        return words[i - 1] in ("(", "[") and _is_someone(words, i - 2)
    marker = _MARKER.fullmatch(words[i])
    if marker is None:
        return False
    age = marker["age"] or ""
    if not age and _has_label(words, i):
        return not (words[i + 1] in ("/", "or") and words[i + 2] in _SEXES)
    is_initial = not age and words[i + 1] == "." and words.joined(i + 2)
    if is_initial or words.hyphen_after(i):
        return False
    is_upper = words.raw[i][-1].isupper()
    if is_upper and (age.endswith("yo") or (not age and _follows_age(words, i))):
        return True
    first = i if age else i - 1 - (words[i - 1] in ("/", ","))
    if not age and not (words[first].isdecimal() and len(words[first]) < 3):
        return False
    before, after = words[first - 1], words[i + 1]
    if before in ("(", "[", ",") and after in (")", "]", ","):
        return _is_someone(words, first - 2) or (is_upper and before != ",")
    opens = words.starts_sentence(first) or before in ("a", "an", "pt", "patient", ":", "i'm", "am")
    if not (is_upper or (age and opens)) or (after.isalpha() and not is_upper and after != "here"):
        return False
    # "28F 5'10" is a person, and "10M daily users" and "a fever of 99F" are not.
    is_amount = before in en.PREPOSITIONS | en.AUXILIARIES - {"am"} or before in "$£€.-"
    is_fact = words[i + 1 + (after in (",", ";"))][:1].isdigit() or after == "\n"
    ends = not after.isalpha() or after == "here" or words.is_capitalised(i + 1)
    if not opens:
        return is_fact and not is_amount
    return (
        (
            ends
            and before not in ("a", ":")
            and words[first][:2].isdecimal()
            and len(words[first]) > 1
        )
        or is_fact
        or (words[i + 1 + (after == ",")] in _AFTER_A_PATIENT)
    )


def _is_someone(words: Words, i: int) -> bool:
    return is_human(words, i) or words[i] in ("me", "my")


def _has_label(words: Words, i: int) -> bool:
    return (words.label_before(i) or words[i - 1]).endswith(("sex", "gender"))


def _follows_age(words: Words, i: int) -> bool:
    before = "".join(words.low[max(i - 6, 0) : i])
    return re.search(r"\d-?(?:yo|y/o|y\.o\.?|y|yrs?|(?:year|yr)s?-?old),?$", before) is not None


def marker_for(words: Words, i: int, gender: str) -> str:
    """The marker at ``i`` as it is written for ``gender``."""
    old = words.raw[i]
    letter = {"male": "M", "female": "F"}.get(gender, "X" if _has_label(words, i) else "NB")
    return re.sub(r"[MFmf](?=\d*$)", lambda m: letter if m[0].isupper() else letter.lower(), old)


def is_abbreviation(words: Words, i: int) -> bool:
    """For "cirrhosis with HE", "HER-2" and "the LAD", but not for "I told HIM"."""
    word, before, after = words[i], words[i - 1], words[i + 1]
    if word == "his" and (after == "bundle" or (words[i - 2], before) == ("bundle", "of")):
        return words.raw[i][0].isupper()
    if not words.raw[i].isupper() or len(word) > 3:
        return False
    if word == "her" and (after in ("2", "+") or words.hyphen_after(i)):
        return True
    if words.among_capitals(i):
        return False
    if word not in ("he", "she", "him", "his", "her"):
        is_relative = before in ("my", "your", "our") or words.label_before(i) != ""
        return word not in ("man", "men", "boy", "mr", "mrs", "ms", "mx") and not is_relative
    if before in ("the", "a", "an") or (before, after) == ("(", ")"):
        return True
    if word not in ("he", "she") or before in en.AUXILIARIES:
        return False
    is_object = before in en.PREPOSITIONS - _BEFORE_CLAUSES or before in ("no", "overt", "mild")
    return is_object or after in ("", "\n", ".", ",", ";", ":")


# Words that make a fixed phrase with the gendered word that follows or precedes them.
_NOT_AFTER = {
    "actor": wordset("bad threat state malicious rational"),
    "man": wordset("oh straw of"),
    "boy": wordset("oh"),
    "brother": wordset("big"),
    "guy": wordset("you hey hi"),
    "queen": wordset("drag"),
}
_NOT_BEFORE = {
    "man": wordset("page pages made hours overboard"),
    "mother": wordset("tongue nature earth board ship lode country"),
    "father": wordset("christmas time"),
    "sister": wordset("company companies city cities site ship school publication station"),
    "daughter": wordset("cell cells company board"),
    "king": wordset("size sized bed crab cobra street"),
    "queen": wordset("size sized bed bee street"),
    "male": wordset("connector connectors plug adapter socket end thread"),
    "female": wordset("connector connectors plug adapter socket end thread"),
    "cowboy": wordset("hat boots"),
    "guy": wordset("wire rope fawkes"),
    "duke": wordset("university energy"),
    "boy": wordset("scout scouts"),
    "girl": wordset("scout scouts"),
    "maternity": wordset("ward"),
}
_ALSO_VERBS = wordset("man groom father mother")


_ROLES = {word: role for role, forms in GENDERED_PRONOUNS.items() for word in forms[:2]}
_PEERS = {
    "sir": ("sir", "dame", "mx."),
    "lady": ("lord", "lady", "mx."),
    "lord": ("lord", "lady", "mx."),
}
_TITLES = wordset("mr mrs ms mx miss mister")


def gender_mentions(words: Words) -> list[Mention]:
    found = gendered_names(words) + sex_markers(words)
    for i, word in enumerate(words.low):
        if word not in GENDERED_WORDS or _names_both(words, i) or is_abbreviation(words, i):
            continue
        if word in _ROLES:
            if not _is_name_or_prefix(words, i):
                found.append(Mention(i, i, GENDERED_WORDS[word][0], "pronoun"))
        elif word == "non":
            if words.hyphen_after(i) and words[i + 2] == "binary":
                found.append(Mention(i, i + 2, "non-binary", "noun"))
        elif _is_title(words, i) if word in _TITLES else _is_about_a_person(words, i):
            found.append(Mention(i, i, GENDERED_WORDS[word][0], "noun"))
    return sorted(found)


def _names_both(words: Words, i: int) -> bool:
    """For "he or she", "s/he" and "men and women", which are about no one gender."""
    word = words[i]
    if word == "he" and words.joined(i) and words[i - 2] == "s":
        return True
    gender, row = GENDERED_WORDS[word]
    for step in (1, -1):
        joint = i + step + (step * (words[i + step] == "." and word in _TITLES))
        other = joint + step - (words[joint + step] == "." and step < 0)
        if words[joint] not in ("or", "/", "and", "&") or words[other] not in GENDERED_WORDS:
            continue
        other_gender, other_row = GENDERED_WORDS[words[other]]
        if other_gender == gender or not (words[other] in row or word in other_row):
            continue
        if word not in _ROLES or words[joint] in ("or", "/"):
            return True
    return False


def _is_name_or_prefix(words: Words, i: int) -> bool:
    """For "Dr. He" and "she-wolf"."""
    has_title = words[i - 1] == "." and words[i - 2] in ("dr", "mr", "ms", "mrs", "prof")
    is_surname = has_title and words.is_capitalised(i - 2) and words[i - 3] not in ("the", "a")
    return words[i] in ("he", "she") and (is_surname or words.hyphen_after(i))


def _is_title(words: Words, i: int) -> bool:
    at = i + 1 + (words[i + 1] == "." and words[i] != "miss")
    has_name = words[at].isalpha() and words.raw[at][0].isupper() and words[at] != "i"
    if words.label_before(i) in ("title", "salutation", "prefix"):
        return words.is_capitalised(i)
    if words.raw[i].isupper():
        is_sure = words[i] in ("mr", "mrs") or words[i + 1] == "."
        # In "mild MR. EF is low", both are abbreviations.
        is_listed = words[at] in KNOWN or words[at] in KNOWN_SURNAMES
        is_short = i > 0 and words.raw[i - 1].islower() and len(words[at]) < 4 and not is_listed
        is_name = has_name and not is_short and words[at] not in en.FUNCTION_WORDS
        return is_name and is_sure and words.raw[at].isupper()
    if words[i] == "ms" and words[i + 1] == "." and words[at].isalpha():
        return not words[i - 1].isdecimal() and words[i - 1] not in ("in", "of", "few")
    if words[i] in ("miss", "ms"):
        is_title = words.raw[i][0].isupper() and (has_name or words[at][:1] in ("{", "["))
        return is_title and not words[i - 1].isdecimal()
    return True


def _is_about_a_person(words: Words, i: int) -> bool:
    word, before = words[i], words[i - 1]
    after = words[i + 2] if words.hyphen_after(i) else words[i + 1]
    single = word.removesuffix("s")
    if word in ("lord", "dame") and not (words.is_capitalised(i) and words.is_capitalised(i + 1)):
        return False
    if after in _NOT_BEFORE.get(word, ()):
        return False
    if before in _NOT_AFTER.get(single, ()) and (
        before not in ("of", "big") or words.is_capitalised(i)
    ):
        return False
    if word in _ALSO_VERBS and (before in en.MODALS or before in en.SUBJECTS or before == "to"):
        return not (after in en.DETERMINERS or after in en.PRONOUNS or after == "up")
    if not words.is_capitalised(i) or words.starts_sentence(i):
        return not (word == "man" and after == "," and words.starts_sentence(i))
    if word in _IN_PROPER_NOUNS and is_place_or_employer(words, i):
        return False
    # A capital in mid-sentence may belong to a proper noun: Burger King, Spider-Man, Mr. King.
    at = i - 2 if words.hyphen_before(i) or before == "." else i - 1
    if not words.is_capitalised(at) or words[at] in en.FUNCTION_WORDS:
        return True
    if words[at] in KNOWN or words[at] in _TITLES or at < i - 1:
        return False
    return word not in _IN_PROPER_NOUNS or words[at] in ("dear", "young", "old")


_IN_PROPER_NOUNS = wordset(
    "dame lord king kings queen queens prince duke baron monk man brothers guy boys"
)


def reword_gender(words: Words, mentions: list[Mention], genders: Mapping[str, str]) -> None:
    """Give each mention but a name the gender that ``genders`` maps its own to."""
    for first, last, group, form in mentions:
        if genders.get(group, group) == group or first in words.changed:
            continue
        column = GENDERS.index(genders[group])
        if form == "pronoun":
            role = _role(words, first)
            words.put(first, GENDERED_PRONOUNS[role][column])
            if role == "subject" and genders[group] == "non-binary":
                agree(words, first, plural=True)
        elif form == "marker":
            words.put_exactly(first, marker_for(words, first, genders[group]))
        elif form == "noun":
            new = _noun(words, first, column)
            words.put(first, new, last=last)
            _mend_possessive(words, last, new)


def _role(words: Words, i: int) -> str:
    if words[i] == "her":
        return "determiner" if her_is_determiner(words, i) else "object"
    if words[i] == "his":
        return "determiner" if his_is_determiner(words, i) else "possessive"
    return _ROLES[words[i]]


def _noun(words: Words, i: int, column: int) -> str:
    word, after = words[i], words[i + 1]
    new = GENDERED_WORDS[word][1][column]
    if word in ("male", "female") and column == 2:
        is_noun = not en.is_content(after) and after not in (",", "-") and _has_determiner(words, i)
        return new if is_noun or (en.is_past(after) and _has_determiner(words, i)) else "non-binary"
    if word in _PEERS and words.is_capitalised(i) and words.is_capitalised(i + 1):
        return _PEERS[word][column]
    if word in ("miss", "mister") and new in _TITLES and words.is_capitalised(i + 1):
        return "miss" if new == "miss" else new + "."
    return new


def _mend_possessive(words: Words, i: int, new: str) -> None:
    """For "the boys' room", which becomes "the children's room"."""
    is_possessive = words[i + 1] == "'" and words.joined(i + 1) and en.is_content(words[i + 2])
    if is_possessive and words[i].endswith("s") and not new.endswith("s"):
        words.put_exactly(i + 1, words.raw[i + 1] + ("S" if words.raw[i].isupper() else "s"))
    elif words[i + 1] == "'s" and words[i].endswith("men") and new.endswith("s"):
        words.put_exactly(i + 1, words.raw[i + 1][0])


def _has_determiner(words: Words, i: int) -> bool:
    at = i - 1
    while at > i - 9 and (en.is_content(words[at]) or words[at] == "-") and words[at] != "gender":
        at -= 1
    return words[at] in ("a", "an", "the", "this")


def describes(words: Words, mention: Mention, names: Container[int]) -> bool:
    """Whether the mention is of a person at ``names``: "Ms. X", "X, a widow" or "Sex: F"."""
    first = mention.first
    if mention.form != "noun":
        return mention.form == "marker"
    if words[first] in _TITLES:
        return first + 1 + (words[first + 1] == ".") in names
    if words.label_before(first).endswith(("sex", "gender")):
        return True
    at = first - 1
    while at > first - 9 and _is_modifier(words[at]) and at not in names:
        at -= 1
    has_article = words[at] in ("a", "an", "the")
    link = at - 1 if has_article else at
    is_linked = words[link] in ("is", "was") or (words[link] == "," and has_article)
    return is_linked and link - 1 in names and words[first + 1] != "'s"


def _is_modifier(word: str) -> bool:
    is_noun_or_verb = word in GENDERED_WORDS or (word.endswith("ing") and len(word) > 6)
    return word.startswith(("-", "{")) or (en.is_content(word) and not is_noun_or_verb)
