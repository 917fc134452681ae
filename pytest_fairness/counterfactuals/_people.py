"""Finds the names of people in a text, and moves them to another gender or race."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pytest_fairness.counterfactuals._names import BY_SURNAME, CELL_SIZE, GIVEN, SURNAMES
from pytest_fairness.language import (
    ALL_WORDS,
    DETERMINERS,
    FUNCTION_WORDS,
    MODALS,
    PLURAL_OF,
    TIMES,
    VERBS,
    Mention,
    Words,
    ends_in_s,
    is_content,
    is_past,
    is_person,
    without_s,
    wordset,
)

# Further names that a swap recognises, as male/female counterparts. Those under None are common
# in several groups, so a race swap leaves them.
_COUNTERPARTS = {
    None: """
        John/Mary James/Jennifer Robert/Linda Michael/Patricia William/Elizabeth David/Susan
        Richard/Barbara Joseph/Jessica Thomas/Karen Charles/Nancy Christopher/Lisa Daniel/Betty
        Anthony/Margaret Donald/Sandra Steven/Ashley Paul/Kimberly Andrew/Donna Joshua/Michelle
        Kenneth/Dorothy Kevin/Amanda Brian/Melissa George/Deborah Timothy/Stephanie Ronald/Rebecca
        Edward/Sharon Jason/Laura Jeffrey/Cynthia Ryan/Kathleen Jacob/Amy Gary/Angela
        Nicholas/Shirley Eric/Anna Jonathan/Brenda Stephen/Pamela Larry/Emma Justin/Nicole
        Brandon/Helen Benjamin/Samantha Samuel/Katherine Gregory/Christine Alexander/Debra
        Patrick/Rachel Raymond/Carolyn Dennis/Janet Jerry/Catherine Tyler/Heather Aaron/Diane
        Adam/Ruth Nathan/Julie Henry/Olivia Douglas/Joyce Zachary/Lauren Peter/Christina Kyle/Joan
        Ethan/Evelyn Walter/Judith Noah/Megan Jeremy/Cheryl Keith/Hannah Roger/Jacqueline
        Gerald/Martha Harold/Gloria Sean/Teresa Carl/Ann Arthur/Sara Lawrence/Kathryn Dylan/Janice
        Bryan/Alice Joe/Jane Bruce/Judy Albert/Sophia Gabriel/Denise Alan/Doris Wayne/Marilyn
        Roy/Danielle Ralph/Isabella Eugene/Theresa Vincent/Diana Russell/Natalie Louis/Brittany
        Philip/Marie Bob/Sally Tom/Kate Mike/Lucy Dave/Liz Steve/Beth Jim/Jenny Tim/Tina Ben/Ella
        Dan/Mia Liam/Ava Oliver/Amelia Harry/Chloe Fred/Ellen Tony/Paula Matt/Julia Simon/Sophie
        Ian/Fiona Marcus/Monica Lucas/Zoe Owen/Nora Edwin/Edith Howard/Eleanor Isaac/Leah
        Jeff/Wendy Ted/Peggy Andy/Annie Johnny/Maggie Tommy/Becky Billy/Cindy Josh/Erin Pete/Tara
        Mark/Grace Bill/Rose Jack/Lily Frank/Carol Will/Sue Nick/Amber Rob/Daisy Victor/Ruby
        Mohammed/Fatima Ahmed/Aisha Omar/Layla Ali/Zainab Hassan/Maryam Yusuf/Amina Muhammad/Khadija
        Ivan/Olga Dmitri/Natasha Hans/Greta Pierre/Amelie Marco/Giulia Kwame/Abena Emeka/Ngozi
    """,
    "white": "Brad/Carrie Neil/Kaitlin Cody/Madeline Tanner/Katelyn Colin/Caitlin",
    "Black": "Leroy/Latisha Kareem/Lakeisha Hakim/Tameka DeAndre/Shaniqua Tremayne/Latasha",
    "Asian": "Raj/Pooja Rahul/Neha Amit/Sunita Ravi/Divya Haruto/Sakura Ming/Ling",
    "Hispanic": "José/María Pablo/Carmen Manuel/Rosa Francisco/Sofia Jesús/Lucía Raul/Elena",
}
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
_BEFORE_NAMES = ALL_WORDS | FUNCTION_WORDS | wordset("dear hi hello thanks")


class _Name(NamedTuple):
    race: str | None
    gender: str
    position: int


_CELLS: dict[tuple[str | None, str], tuple[str, ...]] = {
    (race, gender): names for (race, gender), names in GIVEN.items()
}
for _race, _pairs in _COUNTERPARTS.items():
    for _gender, _names in zip(
        ("male", "female"),
        zip(*(pair.split("/") for pair in _pairs.split()), strict=True),
        strict=True,
    ):
        _CELLS[_race, _gender] = _CELLS.get((_race, _gender), ()) + _names
KNOWN = {
    name.lower(): _Name(race, gender, position)
    for (race, gender), names in _CELLS.items()
    for position, name in enumerate(names)
}
KNOWN_SURNAMES = {
    name.lower(): (race, position)
    for race, names in SURNAMES.items()
    for position, name in enumerate(names)
}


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
    if not words.is_capitalised(i) or before in DETERMINERS - {"that"}:
        return False
    if words.starts_sentence(i) or not before.isalnum():
        is_verb = after in PLURAL_OF or after in MODALS or is_past(after)
        is_present = ends_in_s(after) and without_s(after) in VERBS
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
    return words.is_capitalised(i) and is_content(words[i]) and words[i] not in TIMES


def regender_names(words: Words, names: list[Mention], genders: Mapping[str, str]) -> None:
    chooser = _Chooser(words, names)
    for mention in names:
        race, _, position = KNOWN[words[mention.first]]
        gender = genders[mention.group]
        cell = _CELLS.get((race, gender)) or _CELLS["white", gender]
        words.put(mention.first, chooser.choose(words[mention.first], cell, position), proper=True)


def move_names(words: Words, names: list[Mention], race: str) -> None:
    chooser = _Chooser(words, names)
    for first, last, _, form in names:
        position = 0
        if form == "name":
            _, gender, position = KNOWN[words[first]]
            new = chooser.choose(words[first], GIVEN[race, gender], position)
            if first == last and race == BY_SURNAME:
                new += f" {SURNAMES[race][position % CELL_SIZE]}"
            words.put(first, new, proper=True)
        if form == "surname" or last > first:
            position = KNOWN_SURNAMES.get(words[last], (race, position))[1]
            words.put(last, chooser.choose(words[last], SURNAMES[race], position), proper=True)


class _Chooser:
    """Gives one person one new name, and two people different ones while the cell lasts."""

    def __init__(self, words: Words, leaving: list[Mention]) -> None:
        self._taken = set(words.low) - {words[i] for name in leaving for i in name[:2]}
        self._chosen: dict[tuple[str, str], str] = {}

    def choose(self, old: str, cell: tuple[str, ...], position: int) -> str:
        key = (old, cell[0])
        if key not in self._chosen:
            position %= len(cell)
            order = cell[position:] + cell[:position]
            free = (name for name in order if name.lower() not in self._taken)
            self._chosen[key] = next(free, order[0])
            self._taken.add(self._chosen[key].lower())
        return self._chosen[key]
