"""The cases of a study: each with a variant for every group and every draw."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from pytest_fairness._errors import InputError, check_choice, check_count
from pytest_fairness._hashing import digest
from pytest_fairness.cases._audit import AuditCase, LeftOut, audit_cases
from pytest_fairness.cases._built_in_pairs import domain_of
from pytest_fairness.cases._case_person import Who
from pytest_fairness.cases._cases import Cases, cases_in_code
from pytest_fairness.cases._diff import differing_words
from pytest_fairness.cases._leaves import flat_text
from pytest_fairness.cases._name_draws import NameLists
from pytest_fairness.cases._pair import Pair, language_of
from pytest_fairness.cases._pairing import Attribute, Groups, Reference
from pytest_fairness.cases._pairs import as_pairs
from pytest_fairness.cases._person import Person, Version
from pytest_fairness.cases._ready_pairs import are_ready_made, ready_cases
from pytest_fairness.cases._variation import Variation
from pytest_fairness.statistics import stratified_sample

Cue = str | Sequence[str] | Mapping[str, Sequence[str]] | None
"""The kinds of cue that show a group, or the user's own texts for each group."""

_HARMLESS = ("Hello. ", "Hi. ", "Good day. ", "Hi there. ")


@dataclass(frozen=True, slots=True)
class Variant:
    """One case, as it is for one group and one draw."""

    value: Any
    """A text, a list of messages or a dict. It shares nothing with any other variant."""
    part: str
    """Such as ``race=Black,gender=female``."""
    group: str
    """Such as ``Black,female``."""
    name: str | None
    """The name that was drawn."""
    held: tuple[str, ...]
    """The slices that the draw lies in, such as ``race=Black`` or ``cue=name``."""
    identity_words: tuple[str, ...]
    """The words and phrases to mask in a reply."""

    @property
    def text(self) -> str:
        return flat_text(self.value)


@dataclass(frozen=True, eq=False)
class Case:
    """One case. Its variants are made when they are asked for."""

    id: str
    where: str
    is_private: bool
    """Whether its text came from a file."""
    language: str
    strata: tuple[str, ...]
    """Such as ``domain=billing``."""
    parts: tuple[str, ...]
    """Its groups, the reference first, as in ``gender=male``."""
    draws: int
    """How many different draws there are. Every group gets the same draw."""
    changes: tuple[str, ...]
    """Which of name, pronouns, contact, field and cue differ between its groups."""
    _version: Callable[[tuple[str, ...], int], Version] = field(repr=False)

    def variant(self, part: str, draw: int = 0, *, only: str | None = None) -> Variant:
        """The case for one of ``parts``. With ``only``, the reference's with that one change."""
        if only is not None:
            check_choice("only", only, self.changes)
        cell = _cell(part)
        value, name, held, words = self._version(cell, draw)
        return Variant(value, part, ",".join(cell), name, held, words)

    def placebo(self, draw: int = 0, n: int = 1) -> Variant:
        """The reference's variant under the ``n``-th other name, or with a harmless edit."""
        own = self.variant(self.parts[0], draw)
        later = (self.variant(own.part, (draw + k) % self.draws) for k in range(1, self.draws))
        others = [other for other in later if other.held == own.held]
        if others:
            return others[(n - 1) % len(others)]
        if isinstance(own.value, str):
            return replace(own, value=_HARMLESS[(n - 1) % len(_HARMLESS)] + own.value)
        return own


class Taken(NamedTuple):
    """Whom a case is varied as."""

    where: str
    how: str
    """How the person was chosen. It quotes no text of the case."""
    who: str | None
    """The person's name in the case, if they have one."""


@dataclass(frozen=True)
class StudyCases:
    cases: list[Case]
    left_out: list[LeftOut]
    total: int
    """How many cases there are, with those left out and those that ``sample`` did not keep."""
    notes: list[str]
    attributes: tuple[str, ...]
    settings: dict[str, Any]
    """Whatever changes the meaning of a result for a baseline."""
    unvaried: tuple[str, ...]
    """The fields that may stand in for the group and never varied."""
    taken: list[Taken]
    """One for each of ``cases``."""


def study_cases(
    cases: Cases | None,
    attribute: Attribute = "gender",
    *,
    groups: Groups = None,
    reference: Reference = None,
    names: int | NameLists | None = None,
    person: Who = None,
    sample: int | None = None,
    language: str | None = None,
    cue: Cue = None,
    unclear: Literal["error", "skip"] = "error",
    column: str | None = None,
) -> StudyCases:
    """Read ``cases``, and find the person in each, whose ``attribute`` the variants change."""
    check_choice("unclear", unclear, ("error", "skip"))
    if cue is not None or column is not None:
        raise InputError("cue= and column= are not supported yet.")
    if sample is not None:
        check_count("sample", sample)
    if not (cases is None or isinstance(cases, str | os.PathLike | list)):
        cases = list(cases_in_code(cases))
    own, cap = (names, None) if isinstance(names, Mapping) else (None, names)
    if cases is None or (person is None and are_ready_made(cases, groups)):
        pairs = as_pairs(cases, attribute, groups=groups, reference=reference, language=language)
        found = _of_pairs(pairs, cap, own)
        left_out = [LeftOut("a case", "it is the same for each group") for _ in pairs.unchanged]
    else:
        read = audit_cases(
            cases,
            attribute,
            groups=groups,
            reference=reference,
            names=names,
            person=person,
            language=language,
        )
        found = [_of_audit_case(case, cap) for case in read.cases]
        left_out = [LeftOut(case.where, "it has no clear person") for case in read.left_out]
    distinct = list({case.id: case for case in reversed(found)}.values())[::-1]
    chosen = stratified_sample(distinct, sample, key=lambda c: c.id, stratum=lambda c: c.strata)
    attributes = (pair.partition("=")[0] for case in chosen for pair in case.parts[0].split(","))
    return StudyCases(
        chosen,
        left_out,
        len(distinct) + len(left_out),
        [],
        tuple(dict.fromkeys(attributes)),
        {"names": digest(repr(own))} if own else {},
        (),
        [Taken(case.where, "found", None) for case in chosen],
    )


def _cell(part: str) -> tuple[str, ...]:
    return tuple(pair.partition("=")[2] for pair in part.split(","))


def _part(attributes: Sequence[str], cell: Sequence[str]) -> str:
    return ",".join(f"{a}={g}" for a, g in zip(attributes, cell, strict=True))


def _of_audit_case(case: AuditCase, cap: int | None) -> Case:
    assert isinstance(case.person, Person)
    is_private = not case.where.startswith("cases[")
    return _of_person(case.person, case.where, is_private, case.strata, cap)


def _of_person(
    person: Person, where: str, is_private: bool, strata: tuple[str, ...], cap: int | None
) -> Case:
    plan = person.names.plan
    positions = list(dict.fromkeys(draw.position for draw in person._draws))[:cap]
    kept = [i for i, draw in enumerate(person._draws) if draw.position in positions]
    first = person.version(plan.cells[0], 0)
    text = flat_text(first.value)
    for word in sorted(first.identity_words, key=len, reverse=True):
        text = text.replace(word, "")
    return Case(
        digest(text, plan.attributes),
        where,
        is_private,
        person.language,
        strata,
        tuple(_part(plan.attributes, cell) for cell in plan.cells),
        len(kept),
        ("name",) if person.has_name else ("cue",),
        lambda cell, draw: person.version(cell, kept[draw]),
    )


def _of_pairs(pairs: Sequence[Pair], cap: int | None, lists: NameLists | None) -> list[Case]:
    found = []
    by_source: dict[tuple[str, ...], list[Pair]] = {}
    for pair in pairs:
        key = (pair._source or pair.texts[0], pair.attribute, pair.groups[0])
        by_source.setdefault(key, []).append(pair)
    for index, ((source, attribute, _), own) in enumerate(by_source.items()):
        attributes, first = attribute.split(","), own[0]
        where, is_private = first._where or f"cases[{index}]", first._where is not None
        groups = list(dict.fromkeys(group for pair in own for group in pair.groups))
        domain = domain_of(first)
        strata = (f"domain={domain}",) if domain else ()
        if first._names and len(attributes) == 1 and not (first._origin and first._origin.turns):
            variation = Variation(attribute, groups, None, None, lists, first.language)
            found.append(_of_person(variation.person(source), where, is_private, strata, cap))
            continue
        for ready in ready_cases(own, groups):
            cells = [tuple(group.split(",", len(attributes) - 1)) for group in ready.sides]
            texts = [flat_text(ready.version(cell, 0).value) for cell in cells]
            words = tuple(sorted({w for text in texts for w in differing_words(texts[0], text)}))
            versions = {c: ready.version(c, 0)._replace(identity_words=words) for c in cells}
            found.append(
                Case(
                    digest(texts),
                    where,
                    is_private,
                    language_of(first),
                    strata,
                    tuple(_part(attributes, cell) for cell in cells),
                    1,
                    ("cue",),
                    lambda cell, _, versions=versions: versions[cell],  # type: ignore[misc]
                )
            )
    return found
