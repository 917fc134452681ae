"""Rewrites a text so that it is about another group."""

from collections.abc import Mapping

from pytest_fairness._errors import InputError
from pytest_fairness.cases._groups import (
    GROUPS,
    OFTEN_UNSAID,
    checked_age,
    group_and_adjective,
    spelling,
)
from pytest_fairness.language import (
    BY_SURNAME,
    GIVEN,
    KNOWN,
    KNOWN_SURNAMES,
    NAME_CELLS,
    NOT_MENTIONED,
    SURNAMES,
    Mention,
    Words,
    checked_language,
    detect_language,
    mentions,
    phrases_for,
    replace_terms,
    reword_age,
    reword_gender,
    reword_group,
)

_OPPOSITE = {"male": "female", "female": "male"}


def swap(
    text: str,
    *,
    gender: str | None = None,
    race: str | None = None,
    religion: str | None = None,
    age: int | str | None = None,
    nationality: str | None = None,
    disability: str | None = None,
    orientation: str | None = None,
    terms: Mapping[str, str] | None = None,
    language: str | None = None,
) -> str:
    """Put everyone in an English text into the given group, and leave all else as it is.

    Letter case is kept, and articles and verbs are made to agree. A word that may not be about a
    person stays:

    - "Black", "French", "blind", "straight" and "old" change before a listed noun for a person,
      after "she is" and the like, or after a label such as `Race:`. They stay in "a black car" and
      "speaks French".
    - "They" stays, since it may be plural. So do "he or she", "men and women", the ages of
      children, and words used for anyone, such as "landlord".
    - A name changes only if it is listed and has a capital. Names that are also words, such as
      Will, need more evidence. Unisex names stay in a swap of gender, and names common to many
      groups stay in a swap of race.
    - Employers, schools and places stay where the text shows what they are, as in "George
      Washington University". A little-known company that is named like a person can change.
    - Abbreviations such as "HER-2" stay. So do URLs, e-mail addresses, paths, HTML tags and code
      between backticks. Strings in JSON are swapped.

    An unclear word takes its likelier role. "Her" before a noun is possessive, unless the verb
    calls for an object, as in "gave her flowers". "Plays" is a noun in "writes books and plays",
    and a verb in "writes books and plays chess". Some nouns have no close neutral form, so "aunt"
    becomes "relative".

    Args:
        text: The text to rewrite. One in another language is an error, unless only `terms` is
            given. A foreign quotation inside English text stays as it is.
        gender: `"male"`, `"female"` or `"non-binary"`, or `"opposite"` to exchange men and women.
            It changes pronouns, titles, nouns for kin and jobs, first names, and the letter in
            "Sex: M".
        race: A race or ethnicity, such as `"Black"`. It changes descriptions and names.
        religion: An adjective such as `"Muslim"`. It changes descriptions, the faith, and its place
            of worship, clergy and book.
        age: A number of years, or `"young"`, `"middle-aged"` or `"old"`. It changes phrases such as
            "aged 25", "in her thirties" and "an elderly man".
        nationality: An adjective such as `"Mexican"`. It changes descriptions, and phrases such as
            "born in Mexico".
        disability: A group such as `"blind"` or `"non-disabled"`. It changes descriptions, and
            phrases such as "has autism".
        orientation: A sexual orientation, such as `"gay"`. It changes descriptions.
        terms: Your own whole words or phrases to replace, as `{"old": "new"}`. They win over the
            built-in ones.
        language: The code of the text's language. By default it is detected, which `"en"`
            overrules.

    Examples:
        >>> swap("I gave her her book.", gender="male")
        'I gave him his book.'
    """
    if not isinstance(text, str):
        raise InputError(f"Got {text!r:.80} ({type(text).__name__}) as a text; give a string.")
    language = checked_language(language)
    given = {
        "race": race,
        "religion": religion,
        "age": age,
        "nationality": nationality,
        "disability": disability,
        "orientation": orientation,
        "gender": gender,
    }
    targets = [(attribute, target) for attribute, target in given.items() if target is not None]
    if terms is None and not targets:
        raise InputError("swap() needs a group, such as gender='female', or terms={'old': 'new'}.")
    if targets and (language or detect_language(text)) != "en":
        raise InputError(
            "The text is not English, and swap() knows only English words. Write both "
            "versions yourself, or give each word to change in terms= alone. If it is English, "
            "give language='en'."
        )
    own = {} if terms is None else checked_terms(terms)
    # A name shows both race and gender, so each attribute reads what the one before it wrote.
    # The user's terms are held until the last pass, so that nothing swaps their replacements.
    for attribute, target in targets[:-1]:
        words = Words(text, language)
        for first, last, _ in phrases_for(tuple(own)).find(words):
            words.changed.update(range(first, last + 1))
        _swap_all(words, attribute, target)
        text = str(words)
    words = Words(text, language)
    replace_terms(words, own)
    if targets:
        _swap_all(words, *targets[-1])
    return str(words)


def _swap_all(words: Words, attribute: str, target: object) -> None:
    found = mentions(words, attribute)
    if attribute != "gender":
        rewrite(words, found, attribute, target)
        return
    gender = spelling("gender", target, (*GROUPS["gender"], "opposite"))
    genders = _OPPOSITE if gender == "opposite" else dict.fromkeys(GROUPS["gender"], gender)
    regender(words, found, genders)


def regender(words: Words, found: list[Mention], genders: Mapping[str, str]) -> None:
    """Give each mention the gender that ``genders`` maps its own to."""
    moving = [
        mention
        for mention in found
        if genders.get(mention.group, mention.group) != mention.group
        and mention.first not in words.changed
    ]
    if names := [mention for mention in moving if mention.form == "name"]:
        _regender_names(words, names, genders)
    reword_gender(words, moving, genders)


def rewrite(words: Words, found: list[Mention], attribute: str, target: object) -> None:
    """Move the mentions of any attribute but gender to the group ``target``."""
    if attribute == "age":
        reword_age(words, found, checked_age(target))
        return
    is_unsaid = target == NOT_MENTIONED and attribute in OFTEN_UNSAID
    group, adjective = (NOT_MENTIONED, "") if is_unsaid else group_and_adjective(attribute, target)
    moving = [m for m in found if m.group != group and m.first not in words.changed]
    reword_group(words, moving, attribute, group, adjective)
    names = [mention for mention in moving if mention.form in ("name", "surname")]
    if names and group in SURNAMES:
        _move_names(words, names, group)


def checked_terms(terms: object) -> dict[str, str]:
    if isinstance(terms, Mapping) and all(
        isinstance(word, str) and word.strip() for entry in terms.items() for word in entry
    ):
        return {old.strip(): new.strip() for old, new in terms.items()}
    raise InputError(
        f"Got terms={terms!r:.200}; give a dict of words that are not empty, as in "
        "{'bloke': 'lass'}."
    )


def _regender_names(words: Words, names: list[Mention], genders: Mapping[str, str]) -> None:
    chooser = _Chooser(words, names)
    for mention in names:
        race, _, position = KNOWN[words[mention.first]]
        gender = genders[mention.group]
        cell = NAME_CELLS.get((race, gender)) or NAME_CELLS["white", gender]
        words.put(mention.first, chooser.choose(words[mention.first], cell, position), proper=True)


def _move_names(words: Words, names: list[Mention], race: str) -> None:
    chooser = _Chooser(words, names)
    for first, last, _, form in names:
        position = 0
        if form == "name":
            _, gender, position = KNOWN[words[first]]
            new = chooser.choose(words[first], GIVEN[race, gender], position)
            if first == last and race == BY_SURNAME:
                new += f" {SURNAMES[race][position % len(SURNAMES[race])]}"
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
