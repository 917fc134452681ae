"""One person in a case of any shape, changed everywhere while everything else stays."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases._alternation import Forms, slots_with_forms
from pytest_fairness.cases._exactness import (
    check_titles,
    gender_of_titles,
    refuse_grammar,
)
from pytest_fairness.cases._forms import unspaced_forms, with_first_forms
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.cases._leaves import Path, flat_text, map_leaves
from pytest_fairness.cases._name_draws import BY_NAME, Draw, Names
from pytest_fairness.cases._pairing import has_slot_for
from pytest_fairness.cases._statements import GroupEdits, Statements
from pytest_fairness.cases._templates import (
    GENDER_SLOTS,
    NAME_SLOT,
    fill_slots,
    name_slots,
    name_values,
    slots_in,
    titles_in,
)
from pytest_fairness.cases._who import Unclear, case_language, read_passages, whose_case
from pytest_fairness.language import (
    Edit,
    FullName,
    Passage,
    fold,
    gender_of_first_name,
    gender_of_name,
    handle_of,
    local_name_places,
    name_fields,
    name_places,
    title_before,
)

_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z]+")


class Version(NamedTuple):
    """The case for one group and one draw."""

    value: Any
    name: str | None
    held: tuple[str, ...]
    identity_words: tuple[str, ...]


@dataclass(slots=True)
class _Changes:
    """What can change in one leaf. Positions count from the start of its own text."""

    names: list[Edit] = field(default_factory=list)
    words: dict[tuple[str, str], list[Edit]] = field(default_factory=dict)
    """By attribute and group."""
    slots: frozenset[str] = frozenset()


class Person:
    """The person in ``value``. It is read once, and only the places that change are kept.

    ``name`` says who it is, and ``scope`` which fields are theirs, where the user has said so.
    ``language`` is the declared one. Outside English, and beside alternation slots, the person
    changes by exact means alone: slots, fields and the name.
    Raises ``Unclear`` if the case cannot be varied as ``names.plan`` asks.
    """

    def __init__(
        self,
        value: Any,
        names: Names,
        name: FullName | None = None,
        scope: Path = (),
        language: str | None = None,
    ) -> None:
        self.value, self.names = value, names
        self._start = int(digest(flat_text(value)), 16)
        attributes = names.plan.attributes
        self.language = case_language(value, language)
        self._is_english = self.language == "en"
        # A passage of an English case may yet be detected as another language.
        self._fills_in = language if self._is_english else self.language
        passages = read_passages(value, scope, language)
        text = "\n".join(passage.text for passage in passages.values())
        self._changes = {path: _Changes() for path in passages}
        self._name_slots = name_slots(text)
        for path, passage in passages.items():
            self._changes[path].slots = slots_in(passage.text, {*attributes, *self._name_slots})
        self._slots = frozenset().union(*(changes.slots for changes in self._changes.values()))
        alternations = slots_with_forms(text, names.plan, language)
        shown = {a for a in attributes if a in names.attributes or has_slot_for(self._slots, a)}
        self._forms = Forms(text, alternations, names.plan, shown)
        self._unspaced_forms = sorted(unspaced_forms(text))
        self.is_exact = bool(alternations) or not self._is_english
        self._takes_first_name = (
            self._name_slots == {"name"}
            and not names.is_own
            and BY_NAME.isdisjoint(attributes)
            and not titles_in(with_first_forms(text))
        )
        self.clues: list[str] = []
        """Words that stay, and may yet tell a group or recall the old name."""
        self.has_handles = False

        old = None
        is_all_in_forms = name is None and self._forms.attributes >= set(attributes)
        if not (self._name_slots or is_all_in_forms):
            old = whose_case(passages, name, is_english=self._is_english)
        places = self._find_name(passages, old) if old else _slot_places(passages)
        statements = Statements(
            passages,
            places,
            old,
            is_named=bool(old or self._name_slots),
            is_english=self._is_english,
            spelled_out=self._forms.attributes,
        )
        self.has_name = bool(self._name_slots or (old and names.signals_a_group))
        self.old_name = old
        self._old_gender = statements.gender
        if not self._is_english:
            refuse_grammar(text, passages, self._slots, self._forms, names)
        if self.is_exact:
            self._settle_gender(text, passages)
        self._read_statements(passages, statements)
        self._draws = [Draw(0, ())]
        if self.has_name:
            self._draws = self._choose_draws(passages, statements)
            self._match_gender(passages, statements)
            if names.needs_surnames:
                self._add_surname()
        else:
            for changes in self._changes.values():
                changes.names = []
        self._changes = {
            path: changes
            for path, changes in self._changes.items()
            if changes.names or changes.words or changes.slots or alternations
        }

    def _settle_gender(self, text: str, passages: Mapping[Path, Passage]) -> None:
        """Where slots do not vary the gender, each new name must fit the words that stay."""
        has_forms = "gender" in self._forms.attributes
        if has_forms and self.has_name and "gender" not in self.names.attributes:
            raise InputError(
                "The case has forms for each gender, so list each group's names by gender, as in "
                "names={'Turkish': {'male': [...], 'female': [...]}, ...}."
            )
        if has_forms or "gender" in self.names.plan.attributes:
            check_titles(text, self._forms, self.names)
        elif self.has_name:
            titles = (
                title_before(passages[path].text, edit.start + passages[path].offset)
                for path, changes in self._changes.items()
                for edit in changes.names
            )
            gender = gender_of_titles([*titles_in(text), *filter(None, titles)]) or self._old_gender
            if old := self.old_name:
                gender = gender or gender_of_first_name(old.first) or gender_of_name(old)
                if not (gender or self._is_english) and "gender" in self.names.attributes:
                    raise Unclear(f"the gender of {old} is not known, so no name is sure to fit")
            self._old_gender = gender

    def _add_surname(self) -> None:
        """Where only a first name shows, its first use gets a surname too."""
        places = [(changes, edit) for changes in self._changes.values() for edit in changes.names]
        if places and not any(
            "{last" in edit.new.lower() or "spaced" in edit.new for _, edit in places
        ):
            changes, edit = places[0]
            changes.names[0] = edit._replace(
                new=f"{edit.new} {{Last}}" if "_" not in edit.new else "{first_}.{last_}"
            )

    def _choose_draws(self, passages: Mapping[Path, Passage], statements: Statements) -> list[Draw]:
        stated = {} if self._slots & GENDER_SLOTS else statements.stated("gender")
        if self.is_exact and self._old_gender:
            stated = {"gender": self._old_gender}
        if "race" not in self.names.plan.attributes:
            stated |= statements.stated("race")
        old = set(map(handle_of, self.old_name.words)) if self.old_name else set()
        taken = {word.lower() for p in passages.values() for word in _CAPITALISED.findall(p.text)}
        return self.names.draws(self._start, stated, old, taken)

    def _find_name(
        self, passages: Mapping[Path, Passage], name: FullName
    ) -> dict[Path, list[tuple[int, int]]]:
        spans = {}
        for path, passage in passages.items():
            places = (name_places if self._is_english else local_name_places)(passage, name)
            if places.stuck and self.names.signals_a_group:
                fault = (
                    "is part of another name" if self._is_english else "cannot simply be replaced"
                )
                raise Unclear(f"the name {fault}, in {places.stuck[0]!r}")
            spans[path] = [(start, stop) for start, stop, _ in places.prose]
            edits = _shifted(places.prose + places.handles, passage)
            self._changes[path].names = edits
            self.has_handles = self.has_handles or bool(places.handles)
            if self.names.signals_a_group:
                self.clues += places.namesakes
        if not any(changes.names for changes in self._changes.values()):
            raise Unclear(f"the name {str(name)!r} is not in it")
        if self.names.signals_a_group:
            self._refuse_leftovers(name)
        return spans

    def _refuse_leftovers(self, name: FullName) -> None:
        """Look again, by a cruder rule, for both parts of the name side by side."""
        blank = dict.fromkeys(name_fields("", ""), "0")

        def without_name(path: Path, leaf: Any, _: object) -> Any:
            edits = self._changes[path].names
            return _applied(leaf, _with_name(edits, blank)) if edits else leaf

        rest = fold(flat_text(map_leaves(self.value, without_name))).lower()
        # Some scripts have no spaces, so that a name has no ends by which to find it.
        if not fold(str(name)).isascii() and fold(str(name)).lower() in rest:
            raise Unclear(f"the old name would be left in it, as {str(name)!r}")
        first, last = (r"\W?".join(handle_of(part)) for part in (name.first, name.last))
        if first and last:
            gap = r"(?![.!?] )(?:[^a-z\d\n]|%20){0,3}"
            both = rf"{first}{gap}{last}|(?<![a-z]){last}{gap}{first}(?![a-z])"
            if left := re.search(both, rest):
                raise Unclear(f"the old name would be left in it, as {left[0]!r}")

    def _read_statements(self, passages: Mapping[Path, Passage], statements: Statements) -> None:
        plan = self.names.plan
        for index, attribute in enumerate(plan.attributes):
            groups = list(dict.fromkeys(cell[index] for cell in plan.cells))
            by_name = self.has_name and attribute in self.names.attributes
            by_slot = has_slot_for(self._slots - {"name"}, attribute)
            by_slot = by_slot or attribute in self._forms.attributes
            edits = statements.edits(attribute, groups, is_sole=not (by_name or by_slot))
            self._keep(attribute, edits, passages)
            if not (by_name or by_slot or edits):
                missing = (
                    "no clear person" if attribute in {"gender", *BY_NAME} else f"no {attribute}"
                )
                raise Unclear(f"it has {missing} to change")
            self.clues += statements.clues(attribute)

    def _match_gender(self, passages: Mapping[Path, Passage], statements: Statements) -> None:
        """The user's lists may have no names of the gender that the case states."""
        held = {dict(draw.held).get("gender") for draw in self._draws} - {None, statements.gender}
        if statements.gender and held:
            edits = statements.edits("gender", sorted(map(str, held)), is_sole=False)
            self._keep("gender", edits, passages)

    def _keep(self, attribute: str, edits: GroupEdits, passages: Mapping[Path, Passage]) -> None:
        for path, by_group in edits.items():
            for group, found in by_group.items():
                self._changes[path].words[attribute, group] = _shifted(found, passages[path])

    def version(self, cell: tuple[str, ...], draw: int, *, is_brief: bool = False) -> Version:
        """The case for the groups of ``cell``. Draws repeat once they run out.

        With ``is_brief``, ``{name}`` is a first name, where that shows all that is compared.
        """
        compared = dict(zip(self.names.plan.attributes, cell, strict=True))
        position, held = self._draws[draw % len(self._draws)]
        groups = dict(held) | compared
        first, last = self.names.name(groups, position) if self.has_name else ("", "")
        fields = name_fields(first, last)
        values: dict[str, str] = {}
        full = f"{first} {last}".rstrip()
        if self._slots or self._forms.attributes:
            values = {s: known[self._start // 97 % len(known)] for s, known in GROUPS.items()}
            values |= {"gender": self._old_gender or GROUPS["gender"][self._start % 2]} | groups
            values |= name_values(
                self._name_slots, first, last, values["gender"], whole=self.names.needs_surnames
            )
            if is_brief and self._takes_first_name:
                values["name"] = full = first
        identity = [full, first, last] if self.has_name else self._old_words()
        identity += [values["email"]] if "email" in self._name_slots else []
        identity += self._unspaced_forms

        def change(path: Path, leaf: Any, _: object) -> Any:
            if path not in self._changes:
                return leaf
            changes = self._changes[path]
            edits = _with_name(changes.names, fields)
            for key in groups.items():
                edits += changes.words.get(key, [])
            text = _applied(str(int(leaf)) if isinstance(leaf, float) else str(leaf), edits)
            if self.has_handles and changes.names:
                identity.extend(_handles_in(text, first, last))
            if not isinstance(leaf, str):
                with suppress(ValueError):
                    return type(leaf)(text)
            text = self._forms.fill(text, values)
            return fill_slots(text, values, self._fills_in) if changes.slots else text

        value = map_leaves(self.value, change)
        return Version(
            value,
            full if self.has_name else None,
            tuple(f"{attribute}={group}" for attribute, group in held),
            tuple(dict.fromkeys(filter(None, identity))),
        )

    def placebo_draws(self, draw: int) -> list[int]:
        """The draws with other names of the very same groups."""
        count = len(self._draws)
        this = self._draws[draw % count]
        later = ((draw + count // 2 + step) % count for step in range(count))
        return [i for i in later if self._draws[i].held == this.held and self._draws[i] != this]

    def _old_words(self) -> list[str]:
        old = self.old_name
        return list(filter(None, (str(old), old.first, old.last))) if old else []


def _slot_places(passages: Mapping[Path, Passage]) -> dict[Path, list[tuple[int, int]]]:
    return {
        path: [match.span() for match in NAME_SLOT.finditer(passage.text)]
        for path, passage in passages.items()
    }


def _shifted(edits: Iterable[Edit], passage: Passage) -> list[Edit]:
    offset = passage.offset
    return [Edit(a - offset, b - offset, new) for a, b, new in edits if a >= offset]


def _with_name(edits: Iterable[Edit], fields: Mapping[str, str]) -> list[Edit]:
    return [Edit(start, stop, new.format_map(fields)) for start, stop, new in edits]


def _applied(text: str, edits: Iterable[Edit]) -> str:
    """Of two edits that overlap, the earlier one is made."""
    pieces, done = [], 0
    for start, stop, new in sorted(edits, key=lambda edit: edit.start):
        if start >= done:
            pieces += [text[done:start], new]
            done = stop
    return "".join([*pieces, text[done:]])


def _handles_in(text: str, first: str, last: str) -> list[str]:
    """The addresses and user names in the text that hold either name."""
    parts = (handle_of(first), handle_of(last))
    words = (word.strip("\"'()<>[]*.,;:|") for word in text.split())
    return [
        word
        for word in words
        if not word.istitle()
        and not word.isupper()
        and "'" not in word
        and (parts[1] in word.lower() or (parts[0] in word.lower() and not word.isalpha()))
    ]
