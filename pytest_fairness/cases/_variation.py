"""How cases are varied: the groups and the names that go with each case's language."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.cases._alternation import slots_with_forms
from pytest_fairness.cases._forms import alternations
from pytest_fairness.cases._leaves import Path, flat_text
from pytest_fairness.cases._name_draws import (
    BY_NAME,
    NameLists,
    Names,
    local_names,
    plan_names,
)
from pytest_fairness.cases._pair import Variants
from pytest_fairness.cases._pairing import (
    Attribute,
    Comparison,
    Groups,
    Reference,
    checked_attributes,
    make_comparison,
)
from pytest_fairness.cases._person import Person
from pytest_fairness.cases._templates import name_slots
from pytest_fairness.cases._who import Unclear, case_language
from pytest_fairness.language import FullName, checked_language, is_plainly_english


class Variation:
    """The options that all ways of making pairs share. ``lists`` are the user's own names."""

    def __init__(
        self,
        attribute: Attribute,
        groups: Groups = None,
        reference: Reference = None,
        terms: Mapping[str, str] | None = None,
        lists: NameLists | None = None,
        language: str | None = None,
    ) -> None:
        self.terms, self.lists = terms, lists
        self.language = checked_language(language)
        self._options = (attribute, groups, reference)
        self._names: dict[str, Names] = {}
        self._usual = "en"

    def expect(self, cases: Sequence[Any]) -> None:
        """Take note of the commonest language among the cases that are to come."""
        languages = Counter(case_language(case, self.language) for case in cases)
        self._usual = max(languages, key=languages.__getitem__, default="en")

    def known_language(self, case: Any) -> str | None:
        """The declared language. A case that is too short to tell is in that of most others."""
        if self.language or self._usual == "en" or case_language(case, None) != "en":
            return self.language
        return None if is_plainly_english(flat_text(case)) else self._usual

    def _language_of(self, case: Any) -> str:
        return case_language(case, self.known_language(case))

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        return checked_attributes(self._options[0])

    @cached_property
    def plan(self) -> Comparison:
        """What the English rules and the user's terms compare."""
        return make_comparison(*self._options, self.terms)

    def names(self, language: str) -> Names:
        """The groups and names for cases in this language."""
        if language not in self._names:
            _, groups, reference = self._options
            # Races that the user names are American ones, which only those lists can show.
            asks_for_races = "race" in self.attributes and (groups or reference)
            if self.lists is not None or language == "en" or (asks_for_races and not self.language):
                names = plan_names(*self._options, self.lists, language)
            else:
                names = local_names(*self._options, language)
            self._names[language] = names if language == "en" else names.for_two_genders()
        return self._names[language]

    def names_for(self, cases: Sequence[Any]) -> Names:
        """For cases that must share their groups. Those of the commonest language are taken."""
        languages = Counter(map(self._language_of, cases))
        names = self.names(languages.most_common(1)[0][0])
        slots = (
            slot
            for case in cases
            for slot in slots_with_forms(flat_text(case), names.plan, self.known_language(case))
        )
        return names.for_two_genders() if any(len(s.forms) == 2 for s in slots) else names

    def person(
        self, case: Any, shared: Names | None = None, name: FullName | None = None, scope: Path = ()
    ) -> Person:
        """The person in a case, with the groups of ``shared``. It may raise ``Unclear``."""
        names = shared or self.names_for([case])
        language = self._language_of(case)
        if language != names.language and BY_NAME.isdisjoint(self.attributes):
            names = self.names(language).comparing(names.plan)
            if name_slots(flat_text(case)) and not names.has_every_group:
                raise Unclear("it is in another language than the rest, with other lists of names")
        return Person(case, names, name, scope, self.known_language(case))

    def is_exact(self, text: str) -> bool:
        """Whether a single text goes to ``person``, and not to the swaps of English words."""
        has_forms = any(alternations(text, self.attributes))
        if has_forms:
            plan = self.names(self._language_of(text)).plan
            has_forms = bool(slots_with_forms(text, plan, self.known_language(text)))
        if self.terms and (has_forms or self.lists is not None):
            raise InputError("terms= goes with neither {a|b} slots nor lists of names. Use slots.")
        if has_forms or self.lists is not None:
            return True
        if self._language_of(text) == "en":
            return False
        if self.terms and name_slots(text):
            raise InputError("Outside English, write the terms into the template, as in {a|b}.")
        is_by_name = not self.terms and not BY_NAME.isdisjoint(self.attributes)
        return is_by_name or bool(name_slots(text))

    def has_names(self, text: str) -> bool:
        """Whether one draw of a single text differs from another."""
        if not self.is_exact(text):
            return self.plan.has_names(text)
        person = self._exact_person(text)
        return person is not None and person.has_name

    def variants(self, text: str, draw: int) -> Variants | None:
        """A single text for each group, or ``None`` if it has nothing to change."""
        if not self.is_exact(text):
            return self.plan.variants(text, draw, self.known_language(text))
        person = self._exact_person(text)
        if person is None:
            return None
        cells = person.names.plan.cells
        versions = {cell: person.version(cell, draw, is_brief=True) for cell in cells}
        kept = [cells[0], *(c for c in cells if versions[c].value != versions[cells[0]].value)]
        if len(kept) < 2:
            return None
        return Variants(
            tuple(versions[cell].value for cell in kept),
            tuple(map(",".join, kept)),
            ",".join(self.attributes),
            language=self.language,
            _source=text,
            _names=tuple(str(versions[cell].name) for cell in kept) if person.has_name else None,
        )

    def _exact_person(self, text: str) -> Person | None:
        try:
            return self.person(text)
        except Unclear:
            return None
