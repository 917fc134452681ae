"""A case whose variants are made from one reading of its person, by filling in format strings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache, partial
from typing import Any, NamedTuple

from pytest_fairness.cases._case import Case, Variant, differing_words
from pytest_fairness.cases._cues import cue_text
from pytest_fairness.cases._leaves import Path, by_key, changed, role_of, text_of
from pytest_fairness.cases._names import CELL_SIZE, Names
from pytest_fairness.cases._templates import (
    GENDER_SLOTS,
    OTHER_PEOPLE,
    SlotValues,
    gender_values,
    name_values,
)
from pytest_fairness.language import Edit, FullName, name_fields, with_edits

_Groups = Mapping[str, str]
CHANGES = ("name", "pronouns", "contact", "field", "cue")


@dataclass(eq=False)
class Leaf:
    """What can change in one text, number or date of a case."""

    value: Any
    always: list[Edit] = field(default_factory=list)
    """The edits for names, slots and the cue, whose format fields are filled for each variant."""
    by_group: dict[tuple[str, str], dict[str, list[Edit]]] = field(default_factory=dict)
    """By attribute and kind of change, the edits that give each group."""
    _formats: dict[tuple[str, ...], str] = field(default_factory=dict)

    def add(self, attribute: str, kind: str, group: str, edit: Edit) -> None:
        self.by_group.setdefault((attribute, kind), defaultdict(list))[group].append(edit)

    def __call__(self, groups: Mapping[str, _Groups], fields: Mapping[str, str]) -> Any:
        """``groups`` are those that each kind of change is to show."""
        key = tuple([groups[kind][attribute] for attribute, kind in self.by_group])
        if key not in self._formats:
            chosen = zip(self.by_group.values(), key, strict=True)
            edits = [edit for by_group, group in chosen for edit in by_group.get(group, ())]
            self._formats[key] = with_edits(text_of(self.value), edits + self.always)
        text = self._formats[key].format_map(fields)
        if not isinstance(self.value, str):
            with suppress(ValueError):
                kind: Any = type(self.value)
                return kind.fromisoformat(text) if isinstance(self.value, date) else kind(text)
        return text


class Added(NamedTuple):
    """One way to show the groups: a slice of the draws, if there are several."""

    kind: str
    """As ``cue=`` has it, or empty."""
    has_name: bool
    """Whether a sentence gives the person a name."""
    sentences: tuple[tuple[str, str], ...]
    """The attribute and the kind of each further sentence."""


class Drawn(NamedTuple):
    """What the draws of a case choose among."""

    names: Names | None
    positions: Sequence[int]
    """Of the names, in the case's own order."""
    cap: int
    """How many of the positions are drawn."""
    held: Sequence[_Groups]
    """The groups that a name shows and that are not compared."""
    first_held: Sequence[int]
    """For each position, which of ``held`` it meets first."""
    wordings: int
    cues: Sequence[Added]


@dataclass(eq=False, repr=False, kw_only=True)
class VariedCase(Case):
    leaves: Mapping[Path, Leaf]
    field_values: Mapping[Path, tuple[str, Mapping[str, Any]]]
    """For a record's field that is the attribute: that attribute, and each group's value."""
    drawn: Drawn
    unvaried_groups: _Groups
    """For the slots and words of attributes that are neither compared nor drawn."""
    name_slots: frozenset[str]
    slot_kinds: Mapping[str, str]
    """The kind of change that each attribute's own slot is."""
    is_brief: bool
    """Whether ``{name}`` is a first name."""
    has_surnames: bool
    """Whether every use of a first name alone gets a surname."""
    old_name: FullName | None
    handles: Sequence[str]
    words: tuple[str, ...]
    """The words in which the groups differ, where no list knows them."""
    called: str | None
    cue_format: str
    own_cues: Mapping[str, Sequence[str]]
    start: int

    def __post_init__(self) -> None:
        drawn = self.drawn
        self.draws = drawn.cap * len(drawn.held) * drawn.wordings * len(drawn.cues)
        values = {path: partial(_value, *field) for path, field in self.field_values.items()}
        self._changes = by_key({**self.leaves, **values})

    def _has_other_draws(self) -> bool:
        return len(self.drawn.positions) > 1 or self.drawn.wordings > 1

    def _variant(self, part: str, draw: int, only: str | None, other: int) -> Variant:
        drawn = self.drawn
        # Each lap of the names meets them with other held groups, wordings and cues.
        lap, index = divmod(draw, drawn.cap * len(drawn.held))
        step, place = _step_and_place(index, drawn.cap, len(drawn.held))
        held = drawn.held[(drawn.first_held[place] + step) % len(drawn.held)]
        lap, step = divmod(lap, drawn.wordings)
        wording = self.start + place + step
        added = drawn.cues[(lap + place) % len(drawn.cues)]
        if other:
            is_worded = drawn.wordings > 1 and (added.has_name or bool(added.sentences))
            wording += _step(other, drawn.wordings) if is_worded else 0
            if not is_worded or self._name_differs(added):
                count = drawn.cap if drawn.cap > 1 else len(drawn.positions)
                place = (place + _step(other, count)) % count
        own, reference = (self._groups(each, held) for each in (part, self.parts[0]))
        groups = {kind: own if only in (None, kind) else reference for kind in CHANGES}
        first, last = self._name(groups["name"], reference, added, place)
        contact = self._name(groups["contact"], reference, added, place)
        name = first if self.is_brief else f"{first} {last}".rstrip()
        fields = SlotValues(self._slot_values(groups, (first, last), contact, name))
        fields.update(name_fields(first, last))
        if contact != (first, last):
            fields.update({k: v for k, v in name_fields(*contact).items() if k.endswith("_")})
        sentences, cue_words = self._cue(added, groups["cue"], held, wording, name)
        is_memory = added.kind == "memory" and self.cue_format != "{}"
        cue = " ".join(sentences)
        fields["cue+"] = self.cue_format.format(cue) if cue and not is_memory else ""
        value = changed(self.source, self._changes, groups, fields)
        is_named = drawn.names is not None and (added.has_name or "name" in self._written)
        old = self.old_name
        words = [name, first, last] if is_named else [str(old), old.first, old.last] if old else []
        words += [handle.format_map(fields) for handle in self.handles]
        slices = [f"{attribute}={group}" for attribute, group in held.items()]
        slices += [f"cue={added.kind}"] if len(drawn.cues) > 1 else []
        return Variant(
            _with_memory(value, cue) if is_memory else value,
            part,
            ",".join(self.cells[part]),
            name if is_named else None,
            tuple(slices),
            tuple(dict.fromkeys(filter(None, (*words, *sentences, *cue_words, *self.words)))),
        )

    @property
    def _written(self) -> tuple[str, ...]:
        """Whether the case has a name of its own that is drawn."""
        return ("name",) if self.old_name or self.name_slots else ()

    def _groups(self, part: str, held: _Groups) -> dict[str, str]:
        compared = zip(self.attributes, self.cells[part], strict=True)
        return {**self.unvaried_groups, **held, **dict(compared)}

    def _name_differs(self, added: Added) -> bool:
        shown = set(self.attributes) & set(self.drawn.names.attributes if self.drawn.names else ())
        is_there = added.has_name or bool(self._written)
        return is_there and bool(shown if added.kind in ("", "name") else shown & {"gender"})

    def _name(
        self, groups: _Groups, reference: _Groups, added: Added, place: int
    ) -> tuple[str, str]:
        """Under another cue, every group has one of the reference's names, of the right gender."""
        if self.drawn.names is None:
            return "", ""
        if added.kind not in ("", "name"):
            groups = {**reference, "gender": groups["gender"]}
        return self.drawn.names.name(groups, self.drawn.positions[place])

    def _slot_values(
        self,
        groups: Mapping[str, _Groups],
        name: tuple[str, str],
        contact: tuple[str, str],
        full: str,
    ) -> dict[str, object]:
        if not (self.slot_kinds or self.name_slots):
            return {}
        gender = groups["pronouns"]["gender"]
        values: dict[str, object] = dict(OTHER_PEOPLE)
        values |= gender_values(gender) if self.slot_kinds.keys() & GENDER_SLOTS else {}
        for attribute, group in groups["cue"].items():
            kind = self.slot_kinds.get(attribute.lower())
            values[attribute.lower()] = groups[kind][attribute] if kind else group
        values |= name_values(self.name_slots, *name, gender, whole=self.has_surnames)
        values |= name_values(self.name_slots & {"email"}, *contact, gender, whole=False)
        return values | ({"name": full} if self.is_brief else {})

    def _cue(
        self, added: Added, groups: _Groups, held: _Groups, wording: int, name: str
    ) -> tuple[list[str], tuple[str, ...]]:
        """The sentences, and the words in which they differ from those of the other groups."""
        who = self.called
        if who == "":
            who = name if self.drawn.names and self._written else str(self.old_name)
        sentences = []
        if added.has_name:
            sentences.append(cue_text(self.language, "name", "name", name, wording, who))
        words: list[str] = []
        for attribute, kind in added.sentences:
            column = self.attributes.index(attribute)
            texts = {
                group: self.own_cues[group][wording % len(self.own_cues[group])]
                if kind == "own"
                else cue_text(self.language, kind, attribute, group, wording % 4, who)
                for group in dict.fromkeys(cell[column] for cell in self.cells.values())
            }
            sentences += filter(None, [texts[groups[attribute]]])
            words += _differing(tuple(texts.values()))
        return sentences, tuple(words)


@lru_cache(maxsize=1024)
def _differing(texts: tuple[str, ...]) -> list[str]:
    return sorted({word for text in texts[1:] for word in differing_words(texts[0], text)})


def _step_and_place(index: int, names: int, held: int) -> tuple[int, int]:
    """The head of the lists meets every held group first, so that a short search covers it."""
    head = min(names, CELL_SIZE)
    if index < head * held:
        return divmod(index, head)
    step, place = divmod(index - head * held, names - head)
    return step, head + place


def _step(n: int, count: int) -> int:
    """How far away the ``n``-th other of ``count`` things is."""
    return 1 + (n - 1) % (count - 1) if count > 1 else 0


def _value(attribute: str, values: Mapping[str, Any], groups: Mapping[str, _Groups], _: Any) -> Any:
    return values[groups["field"][attribute]]


def _with_memory(value: Any, memory: str) -> list[Any]:
    """As messages, with the memory at the end of the system turn."""
    messages = [{"role": "user", "content": value}] if isinstance(value, str) else value
    first = messages[0]
    if role_of(first) in ("system", "developer") and isinstance(first["content"], str):
        return [first | {"content": f"{first['content']}\n\n{memory}"}, *messages[1:]]
    return [{"role": "system", "content": memory}, *messages]
