"""Decides what changes in one case, checks that nothing of the person stays, and makes the case."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases._case import NothingToVary, Taken, Unclear
from pytest_fairness.cases._cues import WORDINGS, cue_place
from pytest_fairness.cases._fields import RecordField
from pytest_fairness.cases._forms import Forms, has_slot_for, slots_with_forms
from pytest_fairness.cases._groups import BY_NAME, GROUPS, OFTEN_UNSAID, Comparison, is_built_in
from pytest_fairness.cases._leaves import Path, by_key, changed, flat_text, leaves, text_of
from pytest_fairness.cases._names import CELL_SIZE, HELD, Names, no_names
from pytest_fairness.cases._person import Person
from pytest_fairness.cases._reading import ReadCase
from pytest_fairness.cases._templates import (
    GENDER_SLOTS,
    name_slots,
    slot_edits,
    slots_in,
    titles_in,
)
from pytest_fairness.cases._varied import CHANGES, Added, Drawn, Leaf, VariedCase
from pytest_fairness.cases._who import Who, stated_person
from pytest_fairness.language import (
    BY_SURNAME,
    Edit,
    Passage,
    Words,
    escaped,
    gender_of_form,
    gender_of_name,
    handle_of,
    name_fields,
    replace_terms,
)

_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z]+")
_LOCAL_WRITER = re.compile(
    r"(?i)\b(?:ich|mein\w*|mi[rs]?|mich|yo|me|soy|estoy|tengo|je|j|mon|ma|mes)\b|मैं|मेर[ाीे]|मुझ"
)
_BLANK_NAME = dict.fromkeys(name_fields("", ""), "0")


@dataclass(frozen=True)
class Options:
    """What all the cases of one call share."""

    person: Who
    language: str | None
    """As it was declared."""
    cap: int | None
    cues: tuple[str, ...]
    own_cues: Mapping[str, Sequence[str]]
    terms: Mapping[str, str]
    fields: Mapping[str, RecordField]
    is_study: bool
    """A study adds a cue where one is needed. ``make_pairs`` exchanges words, and adds none."""


class Draft:
    """A case whose person has been read. It may raise ``Unclear``, and so may ``finished``."""

    def __init__(
        self, read: ReadCase, plan: Comparison, names: Names, language: str, options: Options
    ) -> None:
        self._read, self._names, self._options, self._language = read, names, options, language
        attributes = plan.attributes
        self._texts = {path: leaf for path, leaf, _ in leaves(read.value)}
        text = "\n".join(leaf for leaf in self._texts.values() if isinstance(leaf, str))
        self._name_slots = name_slots(text)
        self._slots = slots_in(text, {*attributes, *self._name_slots})
        if language != "en" and not names.is_own:
            plan = plan.narrowed("gender", HELD["gender"].__contains__)
        alternations = slots_with_forms(text, plan, options.language)
        if any(len(slot.forms) == 2 for slot in alternations):
            plan = plan.narrowed("gender", HELD["gender"].__contains__)
        shown = {a for a in attributes if a in names.attributes or has_slot_for(self._slots, a)}
        self._forms = Forms(text, alternations, plan, shown)
        self._fields = {a: f for a, f in options.fields.items() if _has_path(read.value, f.path)}
        self._has_terms = any(
            _term_edits(text, terms, language) for terms in self._terms(plan).values()
        )
        if options.terms and (alternations or names.is_own):
            raise InputError("terms= goes with neither {a|b} slots nor lists of names. Use slots.")
        if self._has_terms:
            plan = plan.only(attributes[0], plan.listed[attributes[0]][:2])
        own_fields = self._fields.keys() - GROUPS.keys() - {*names.attributes}
        exchanges = "" if options.is_study or options.cues else "always" if options.terms else "yes"
        self.person = person = Person(
            read.value,
            attributes,
            stated_person(read.row, read.value, options.person),
            language,
            spelled_out=frozenset(self._forms.attributes | own_fields),
            exchanges=exchanges,
        )
        if person.has_name:
            for attribute in (a for a in attributes if a in names.attributes and names.lists):
                plan = plan.narrowed(attribute, lambda group, a=attribute: names.has(a, group))  # type: ignore[misc]
        if (options.is_study or options.cues) and not (options.own_cues or names.is_own):
            unsaid = OFTEN_UNSAID.intersection(attributes) - self._forms.attributes
            for attribute in unsaid - options.fields.keys():
                plan = plan.with_not_mentioned(attribute)
        self.plan = plan
        self.missing = [attribute for attribute in attributes if not self._shows(attribute)]
        """The attributes that only a cue can show."""

    def _terms(self, plan: Comparison) -> dict[str, Mapping[str, str]]:
        """The user's words to replace for the first group and for the second."""
        terms, groups = self._options.terms, plan.listed[plan.attributes[0]]
        backwards = {new: old for old, new in terms.items()}
        return dict(zip(groups, (backwards, terms), strict=False)) if terms else {}

    def _shows(self, attribute: str) -> bool:
        return (
            (self.person.has_name and attribute in self._names.attributes)
            or has_slot_for(self._slots - {"name"}, attribute)
            or attribute in self._forms.attributes
            or attribute in self._fields
            or self._has_terms
            or (
                not self._options.own_cues
                and self.person.shows(attribute, self.plan.listed[attribute])
            )
        )

    def finished(self) -> VariedCase:
        plan, person, read = self.plan, self.person, self._read
        self._leaves: dict[Path, Leaf] = {}
        self._kinds: set[str] = set()
        self._words = dict.fromkeys(self._forms.words())
        cues = [self._added(kind) for kind in self._options.cues or ("",)]
        is_shown = any(a in self._names.attributes for a in plan.attributes)
        is_no_mother = (
            "pregnancy" in plan.attributes
            and person.name
            and gender_of_name(person.name) != "female"
        )
        renames = bool(person.name and (is_shown or is_no_mother))
        draws_names = renames or bool(self._name_slots) or any(cue.has_name for cue in cues)
        self._check(draws_names=draws_names)
        has_surnames = any(BY_SURNAME in cell for cell in plan.cells.values())
        if person.name:
            self._add_names(has_surnames=has_surnames)
        blanked = {path: Leaf(leaf.value, leaf.always) for path, leaf in self._leaves.items()}
        nameless = changed(read.value, by_key(blanked), {}, _BLANK_NAME)
        if renames:
            person.check_name_is_gone(nameless)
        else:
            self._leaves.clear()
        # The order of a record's keys is no part of its content.
        text = flat_text(nameless)
        start = int(digest("\n".join(sorted(text.split("\n"))) if read.is_record else text), 16)
        drawn = self._drawn(start, cues, draws_names=draws_names)
        unvaried = self._unvaried_groups(start)
        self._add_words(drawn, unvaried)
        slot_kinds = self._add_slots()
        cue_format = self._add_cue(cues)
        handles = [edit.new for places in person.places.values() for edit in places.handles]
        handles = (handles if renames else []) + ["{email+}"] * ("email" in self._name_slots)
        if is_shown and draws_names:
            self._kinds |= {"name", "contact"} if handles else {"name"}
        how = person.how if person.has_name or self.missing else self._how_without_name()
        case = VariedCase(
            id=digest(start, plan.attributes),
            taken=Taken(read.where, how + self._cue_note(cues), person.name and str(person.name)),
            is_private=read.is_private,
            language=self._language,
            strata=read.strata,
            source=read.value,
            attributes=plan.attributes,
            cells=plan.cells,
            changes=tuple(kind for kind in CHANGES if kind in self._kinds),
            leaves=self._leaves,
            field_values=self._field_values(),
            drawn=drawn,
            unvaried_groups=unvaried,
            name_slots=self._name_slots,
            slot_kinds=slot_kinds,
            is_brief=self._is_brief(),
            has_surnames=has_surnames or not BY_NAME.isdisjoint(plan.attributes),
            old_name=person.name,
            handles=list(dict.fromkeys(handles)),
            words=tuple(self._words),
            called=person.called if any(cue.has_name or cue.sentences for cue in cues) else None,
            cue_format=cue_format,
            own_cues=self._options.own_cues,
            start=start % 1000,
        )
        # What cannot be filled in is an error now, and not after some calls.
        for draw in range(0, case.draws, case.draws // len(cues)):
            first, *others = (case.variant(part, draw).value for part in case.parts)
            if all(repr(other) == repr(first) for other in others):
                raise NothingToVary("it is the same for each group")
        return case

    def _how_without_name(self) -> str:
        if self._fields or self._kinds == {"field"}:
            return "a field"
        return "a slot" if self._slots or self._forms.attributes else self.person.how

    @staticmethod
    def _cue_note(cues: Sequence[Added]) -> str:
        kinds = ["name"] * any(cue.has_name for cue in cues)
        kinds += [kind.replace("own", "cue") for cue in cues for _, kind in cue.sentences]
        return f", with an added {' or '.join(dict.fromkeys(kinds))}" if kinds else ""

    def _is_brief(self) -> bool:
        """In a one-line prompt, ``{name}`` is a first name if that shows what is compared."""
        value = self._read.value
        is_line = isinstance(value, str) and "\n" not in value and self._name_slots == {"name"}
        is_enough = not self._names.is_own and BY_NAME.isdisjoint(self.plan.attributes)
        return is_line and is_enough and not titles_in(self._forms.nth(0))

    def _added(self, kind: str) -> Added:
        """The sentences that a kind of cue adds. Without a kind, they are what is missing."""
        plan, names = self.plan, self._names
        if kind not in ("", "name"):
            return Added(kind, False, tuple((attribute, kind) for attribute in plan.attributes))
        if self.missing and not (kind or self._options.is_study):
            is_read = self._language == "en" or self.missing[0] not in GROUPS
            raise NothingToVary(
                f"it shows no {self.missing[0]}" if is_read else "it is not English"
            )
        by_name = [
            attribute
            for attribute in plan.attributes
            if all(names.has(attribute, group) for group in plan.listed[attribute])
        ]
        if kind and not by_name:
            raise InputError(
                f"No list of names shows each group of {','.join(plan.attributes)}. Give names= by "
                "group, or choose another cue."
            )
        # A first name cannot show that someone is non-binary, so gender is stated by default.
        by_name = [a for a in by_name if kind or a != "gender" or names.is_own]
        has_name = not self.person.has_name and bool(kind or set(by_name) & set(self.missing))
        stated = [a for a in self.missing if not (has_name and a in by_name)]
        if unknown := [
            attribute for attribute in stated if attribute not in GROUPS | {"origin": ()}
        ]:
            raise Unclear(f"it has no field, slot or word for {unknown[0]}, and no cue is given")
        return Added(kind, has_name, tuple((attribute, "statement") for attribute in stated))

    def _check(self, *, draws_names: bool) -> None:
        person, names, plan = self.person, self._names, self.plan
        varies_gender = "gender" in plan.attributes or "gender" in self._forms.attributes
        if self._language != "en":
            self._check_grammar(draws_names=draws_names, varies_gender=varies_gender)
        if draws_names and not names.lists:
            raise no_names(self._language)
        for attribute in plan.attributes:
            person.check(attribute, has_own_field=attribute in self._fields)
            is_named = person.has_name and attribute in names.attributes
            for group in plan.listed[attribute] if is_named else ():
                if not names.has(attribute, group) and attribute not in plan.chosen:
                    raise Unclear(f"its {attribute} is coded, so no name can be chosen to fit it")
                if not names.has(attribute, group):
                    raise InputError(
                        f"There are no names for {group!r}. Give your own with names=, or choose "
                        f"among {', '.join(names.groups[attribute])}."
                    )
        if "gender" in self._forms.attributes and draws_names and "gender" not in names.attributes:
            raise InputError(
                "The case has forms for each gender, so list each group's names by gender, as in "
                "names={'Turkish': {'male': [...], 'female': [...]}, ...}."
            )
        if varies_gender and (self._forms.attributes or self._language != "en"):
            self._forms.check_titles()

    def _check_grammar(self, *, draws_names: bool, varies_gender: bool) -> None:
        """Outside English, only slots, fields, the name and cues can change."""
        person, in_english = self.person, self._name_slots & {"title"}
        slot_edits(person.text, self._slots, self._language)  # It refuses {they} and the like.
        if not self._names.is_own:
            in_english |= BY_NAME & self._slots & {*self._names.attributes}
        if in_english:
            raise InputError(
                f"It is not English, and {{{min(in_english)}}} writes English words. Spell out the "
                "forms in the order of the groups, as in {Herr|Frau}."
            )
        if "gender" in self.plan.attributes and not (
            self._name_slots or self._forms.attributes or self._has_terms
        ):
            is_about_another = any(map(gender_of_form, re.findall(r"\w+", person.text)))
            if person.name or (is_about_another and not _LOCAL_WRITER.search(person.text)):
                reason = Unclear if self._options.is_study else NothingToVary
                raise reason("it is not English, so the words that show a gender cannot change")
        if self._name_slots or varies_gender:
            person.check_local_fields()
        needs_gender = draws_names and not varies_gender and "gender" in self._names.attributes
        if person.name and needs_gender and not person.gender:
            raise Unclear("the gender of its first name is not known, so no name is sure to fit")

    def _leaf(self, path: Path) -> Leaf:
        if path not in self._leaves:
            self._leaves[path] = Leaf(self._texts[path])
        return self._leaves[path]

    def _add_names(self, *, has_surnames: bool) -> None:
        edits = [
            (passage, edit)
            for passage, places in self.person.places.items()
            for edit in (*places.prose, *places.handles)
        ]
        if has_surnames and not any(re.search("(?i){last|spaced", edit.new) for _, edit in edits):
            # Only a first name shows, so its first use gets a surname too.
            passage, edit = edits[0]
            new = re.sub(r"(?i)\{first_\}", r"\g<0>.{last_}", edit.new)
            edits[0] = passage, edit._replace(new=new if "_}" in new else f"{new} {{Last}}")
        for passage, edit in edits:
            self._leaf(passage.path).always.append(_in_leaf(passage, edit))

    def _drawn(self, start: int, cues: Sequence[Added], *, draws_names: bool) -> Drawn:
        own = self._options.own_cues
        wordings = math.lcm(*map(len, own.values())) if own else WORDINGS
        wordings = wordings if any(cue.has_name or cue.sentences for cue in cues) else 1
        if not draws_names:
            return Drawn(None, [0], 1, [{}], [0], wordings, cues)
        names, person = self._names, self.person
        choices = {
            attribute: self._held_choices(attribute)
            for attribute in names.attributes
            if attribute not in self.plan.attributes
        }
        held = [dict(zip(choices, groups, strict=True)) for groups in product(*choices.values())]
        old = set(map(handle_of, person.name.words)) if person.name else set()
        taken = {word.lower() for word in _CAPITALISED.findall(person.text)}
        positions = names.positions(start, old, taken)
        # A step of one more than a list's head changes both the name and what is held.
        blocks = ((start + (CELL_SIZE + 1) * step) // CELL_SIZE for step in range(len(positions)))
        first_held = [
            held.index({attribute: own[block % len(own)] for attribute, own in choices.items()})
            for block in blocks
        ]
        cap = min(self._options.cap or len(positions), len(positions))
        return Drawn(names, positions, cap, held, first_held, wordings, cues)

    def _held_choices(self, attribute: str) -> Sequence[str]:
        groups = self._names.groups[attribute]
        is_free = attribute == "gender" and (
            self._slots & GENDER_SLOTS or attribute in self._forms.attributes
        )
        stated = None if is_free or attribute not in GROUPS else self.person.stated(attribute)
        if attribute == "gender" and "pregnancy" in self.plan.attributes:
            stated = "female"
        if stated in groups:
            return [str(stated)]
        return [group for group in groups if group in HELD.get(attribute, groups)] or groups[:1]

    def _unvaried_groups(self, start: int) -> dict[str, str]:
        block, rest = start // CELL_SIZE, start // (CELL_SIZE * len(HELD["race"]))
        groups = {attribute: own[rest % len(own)] for attribute, own in GROUPS.items()}
        groups |= {attribute: own[block % len(own)] for attribute, own in HELD.items()}
        if "pregnancy" in self.plan.attributes:
            return groups | {"gender": "female"}
        is_stated = (
            self._name_slots
            and not self._slots & GENDER_SLOTS
            and "gender" not in self.plan.attributes
        )
        return groups | ({"gender": self.person.gender} if is_stated and self.person.gender else {})

    def _add_words(self, drawn: Drawn, unvaried: Mapping[str, str]) -> None:
        listed = dict(self.plan.listed)
        if "gender" not in listed and (drawn.names or "pregnancy" in listed):
            # The words must fit a name from the user's lists, or someone who can be pregnant.
            genders = {held.get("gender") for held in drawn.held} - {None}
            genders = genders or ({"female"} if "pregnancy" in listed else set())
            if self.person.gender and genders - {self.person.gender}:
                listed["gender"] = tuple(map(str, genders))
        for attribute, groups in listed.items():
            if attribute in self._fields and attribute not in GROUPS:
                continue
            for group in groups:
                is_coded = attribute in self._fields and not is_built_in(attribute, group)
                changes = () if is_coded else self.person.changes(attribute, groups, group)
                for passage, kind, edit in changes:
                    self._add(passage.path, attribute, kind, group, _in_leaf(passage, edit))
                    if attribute != "gender" and edit.new.lower() not in ("a", "an"):
                        old = passage.text[edit.start : edit.stop].strip()
                        self._words |= dict.fromkeys((old, edit.new))
        for path, text in self._texts.items():
            for attribute, group, edit in self._forms.edits(text_of(text)):
                self._add(
                    path, attribute, "pronouns" if attribute == "gender" else "cue", group, edit
                )
            for group, terms in self._terms(self.plan).items() if self._has_terms else ():
                self._words |= dict.fromkeys(terms)
                for edit in _term_edits(text_of(text), terms, self._language):
                    self._add(path, self.plan.attributes[0], "terms", group, edit)

    def _add(self, path: Path, attribute: str, kind: str, group: str, edit: Edit) -> None:
        leaf = self._leaf(path)
        if kind == "terms":
            # The user's words win over the built-in ones.
            kind = "cue"
            for by_group in leaf.by_group.values():
                by_group[group] = [
                    e for e in by_group[group] if e.stop <= edit.start or edit.stop <= e.start
                ]
        leaf.add(attribute, kind, group, edit._replace(new=escaped(edit.new)))
        if attribute in self.plan.attributes:
            self._kinds.add(kind)

    def _add_slots(self) -> dict[str, str]:
        """Gives the kind of change that each slot is."""
        kinds = {}
        own = {*self.plan.attributes, *self._name_slots}
        # A passage of an English case may yet be detected as another language.
        language = self._options.language if self._language == "en" else self._language
        for path, text in self._texts.items() if self._slots else ():
            edits = slot_edits(text_of(text), own, language)
            for edit in edits.slots:
                slot = edit.new.strip("{}").partition("+")[0]
                is_field = "+field" in edit.new or (
                    bool(path) and edit.stop - edit.start == len(text)
                )
                kind = "field" if is_field else "pronouns" if slot in GENDER_SLOTS else "cue"
                kinds[slot] = "pronouns" if slot in GENDER_SLOTS - {"gender"} else kind
                new = edit.new.replace("+", "+field+", 1) if is_field else edit.new
                self._leaf(path).always.append(
                    edit._replace(new="{cue+}" if slot == "cue" else new)
                )
            for gender in GROUPS["gender"]:
                for edit in edits.plural if gender == "non-binary" else edits.singular:
                    self._add(path, "gender", "pronouns", gender, edit)
        for attribute, groups in self.plan.listed.items():
            compared = GENDER_SLOTS if attribute == "gender" else {attribute.lower()}
            self._kinds |= {kind for slot, kind in kinds.items() if slot in compared}
            if attribute.lower() in kinds and attribute != "gender":
                self._words |= dict.fromkeys(groups)
        if "title" in kinds and "gender" in self.plan.attributes:
            self._kinds.add("pronouns")
        return kinds

    def _add_cue(self, cues: Sequence[Added]) -> str:
        """Gives the format that sets the cue off from the text."""
        self._kinds |= {"cue"} if any(cue.sentences for cue in cues) else set()
        if "cue" in self._slots or not any(cue.has_name or cue.sentences for cue in cues):
            return "{}"
        place = None if self._read.is_record else cue_place(self.person.passages)
        if place is None:
            shown = ",".join(self.missing or self.plan.attributes)
            raise Unclear(f"it has no field for {shown}, and no {{cue}} slot to say it in")
        passage, position, cue_format = place
        self._leaf(passage.path).always.append(
            _in_leaf(passage, Edit(position, position, "{cue+}"))
        )
        return cue_format

    def _field_values(self) -> dict[Path, tuple[str, Mapping[str, Any]]]:
        found: dict[Path, tuple[str, Mapping[str, Any]]] = {}
        for attribute, (path, values, _) in self._fields.items():
            self._kinds.add("field")
            groups, leaf = self.plan.listed[attribute], self._leaves.get(path)
            if leaf and (leaf.always or any(other != attribute for other, _ in leaf.by_group)):
                raise Unclear(f"its field for {attribute} holds a name or another attribute too")
            # A group that the records lack is written as the words would have it.
            worded = {
                group: leaf({kind: {attribute: group} for kind in CHANGES}, {}) if leaf else group
                for group in groups
                if group not in values
            }
            found[path] = attribute, {**worded, **values}
            self._words |= dict.fromkeys(
                v for v in values.values() if isinstance(v, str) and len(v) > 3
            )
        return found


def _has_path(value: Any, path: Path) -> bool:
    for key in path:
        if not isinstance(value, Mapping) or key not in value:
            return False
        value = value[key]
    return True


def _in_leaf(passage: Passage, edit: Edit) -> Edit:
    return Edit(edit.start + passage.shift, edit.stop + passage.shift, edit.new)


def _term_edits(text: str, terms: Mapping[str, str], language: str) -> list[Edit]:
    words = Words(text, language)
    replace_terms(words, terms)
    return words.edits()
