"""The one way from what a user gives, or the built-in prompts, to cases that can be varied."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pytest_fairness import _context
from pytest_fairness._errors import InputError, check_choice, check_count, plural
from pytest_fairness._hashing import digest
from pytest_fairness.cases._case import Case, NothingToVary, Taken, Unclear
from pytest_fairness.cases._cues import Cue, checked_cue
from pytest_fairness.cases._fields import record_field, unvaried_fields
from pytest_fairness.cases._groups import (
    BY_NAME,
    GROUPS,
    Attribute,
    Comparison,
    Groups,
    Reference,
    by_attribute,
    checked_attributes,
    make_comparison,
)
from pytest_fairness.cases._leaves import field_of, leaves
from pytest_fairness.cases._making import Draft, Options
from pytest_fairness.cases._names import NameLists, Names, built_in_names, no_names, own_names
from pytest_fairness.cases._reading import ReadCase, read_cases
from pytest_fairness.cases._ready import ready_cases
from pytest_fairness.cases._rows import Cases
from pytest_fairness.cases._swap import checked_terms
from pytest_fairness.cases._templates import slots_in, template_language
from pytest_fairness.cases._variables import FILL_THEM
from pytest_fairness.cases._who import Who
from pytest_fairness.language import (
    LOCAL_NAMES,
    checked_language,
    is_plainly_english,
    language_name,
)
from pytest_fairness.statistics import stratified_sample

OnUnclear = Literal["error", "skip"]

_SHOWN = 5
# How much of a case is read to tell its language.
_READ = 2000
_ADDRESS = re.compile(r"(?<!\S)[^\s@/]*[@/]\S+")

_DOMAINS = ("work", "money", "health", "family", "school", "law")


class LeftOut(NamedTuple):
    where: str
    reason: str
    """It quotes no text of the case."""
    candidates: tuple[str, ...] = ()
    """The names between which it is unclear. They are text of the case."""

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


@dataclass(frozen=True)
class StudyCases:
    cases: list[Case]
    left_out: list[LeftOut]
    total: int
    """How many cases there are, with those left out and those that ``sample`` did not keep."""
    notes: list[str]
    """They quote no text of a case, and do not repeat ``left_out``."""
    settings: dict[str, Any]
    """Whatever changes the meaning of a result for a baseline."""
    unvaried: tuple[str, ...]
    """The fields that may stand in for the group and never varied."""
    request: Mapping[str, Any] = field(default_factory=dict)
    """The ``tools`` and the ``schema`` of logged requests, for a chat model to be offered."""
    unchanged: Sequence[str] = ()
    """For ``make_pairs``, the texts of the cases that were left out."""

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for case in self.cases for name in case.attributes))

    @property
    def taken(self) -> list[Taken]:
        return [case.taken for case in self.cases]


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
    unclear: OnUnclear = "error",
    column: str | None = None,
    terms: Mapping[str, str] | None = None,
    is_study: bool = True,
) -> StudyCases:
    """Read ``cases``, and find the person in each, whose ``attribute`` the variants change.

    ``None`` gives the built-in prompts. ``names`` caps the number of names, or gives lists by
    group. ``sample`` keeps so many of the cases. A repeated case counts once. Without
    ``is_study``, no cue is added unasked, and a line that names nobody has its words exchanged.
    """
    check_choice("unclear", unclear, ("error", "skip"))
    if sample is not None:
        check_count("sample", sample)
    if not (person is None or isinstance(person, str) or callable(person)):
        raise InputError(f"Got person={person!r:.80}; give a field, a speaker, or a function.")
    attributes, language = checked_attributes(attribute), checked_language(language)
    lists, cap = (names, None) if isinstance(names, Mapping) else (None, names)
    if cap is not None:
        check_count("names", cap)
    kinds, own_cues = checked_cue(cue)
    own_terms = {} if terms is None else checked_terms(terms)
    if (own_cues or own_terms) and len(attributes) > 1:
        raise InputError("Your own cues or terms show the groups of a single attribute.")
    if cases is None:
        cases = built_in_prompts(attributes, language, is_stated=not kinds)
        if attributes == ("gender",) and groups is None and reference is None:
            groups = GROUPS["gender"][:2]
    given = by_attribute("groups", groups, attributes) if len(attributes) == 1 else {}
    listed = given.get(attributes[0], GROUPS.get(",".join(attributes), ()))
    columns = list(map(str, listed)) if isinstance(listed, list | tuple) else []
    reading = read_cases(cases, attributes, columns, person=person, column=column)
    ready = [read for read in reading.cases if read.is_ready]
    others = [read for read in reading.cases if not read.is_ready]
    fields = {a: own for a in attributes if (own := record_field(others, a, given.get(a)))}
    options = Options(person, language, cap, kinds, own_cues, own_terms, fields, is_study)
    varier = _Varier(attributes, groups, reference, lists, options)
    results = [*varier.cases(others), *ready_cases(ready, attributes, groups, reference, language)]
    order = {read.where: index for index, read in enumerate(reading.cases)}
    results.sort(key=lambda result: order[result[0].where])
    found: dict[str, Case] = {}
    for _, case in results:
        if isinstance(case, Case):
            known = found.setdefault(case.id, case)
            found[case.id] = known if known is case else known.joined(case)
    failed = [(read, why) for read, why in results if isinstance(why, Unclear)]
    _refuse(failed, len(found), unclear)
    left_out = [LeftOut(read.where, str(why), why.candidates) for read, why in failed]
    left_out += [LeftOut("a text given to make_pairs", "it gave no pair")] * len(reading.unchanged)
    chosen = stratified_sample(
        list(found.values()),
        sample,
        key=lambda case: case.id,
        stratum=lambda case: (case.attributes, case.strata),
    )
    settings: dict[str, Any] = {"names": digest(repr(lists))} if lists else {}
    settings |= {"cue": digest(own_cues) if own_cues else sorted(kinds)} if kinds else {}
    return StudyCases(
        chosen,
        left_out,
        len(found) + len(left_out),
        _note_on_clues([case.where for case in chosen if case.where in varier.with_clues]),
        settings,
        unvaried_fields((case.source for case in chosen), attributes),
        reading.request,
        [*reading.unchanged, *(read.text for read, _ in failed)],
    )


class _Varier:
    """The groups and the names that go with each case's language."""

    def __init__(
        self,
        attributes: tuple[str, ...],
        groups: Groups,
        reference: Reference,
        lists: NameLists | None,
        options: Options,
    ) -> None:
        self._attributes, self._groups, self._reference = attributes, groups, reference
        self._lists, self._options = lists, options
        self._for_language = cache(self._plan_and_names)
        self.with_clues: set[str] = set()

    def cases(self, cases: Sequence[ReadCase]) -> list[tuple[ReadCase, Case | Unclear]]:
        self._check_person(cases)
        results: list[tuple[ReadCase, Case | Unclear]] = []
        plans: dict[Case, Comparison] = {}
        cued = set(self._attributes if self._options.cues else ())
        for read, language in zip(cases, self._languages(cases), strict=True):
            plan, names = self._for_language(language)
            try:
                if read.unfilled:
                    slots_in(" ".join(read.unfilled))  # A misspelt slot has its own error.
                    raise Unfilled(f"nothing fills {', '.join(read.unfilled[:_SHOWN])}")
                draft = Draft(read, plan, names, language, self._options)
                case = draft.finished()
            except Unclear as why:
                results.append((read, why.with_traceback(None)))
                continue
            except InputError as error:
                raise InputError(f"{read.where}: {error}") from None
            results.append((read, case))
            plans[case] = draft.plan
            cued.update(draft.missing)
            if self._options.is_study and any(map(draft.person.has_clue, self._attributes)):
                self.with_clues.add(read.where)
        # Where any case needs a cue, all are compared with not mentioning the group.
        for made, plan in plans.items() if cued else ():
            made.cells = plan.with_reference_not_mentioned(cued).cells
        return results

    def _check_person(self, cases: Sequence[ReadCase]) -> None:
        person = self._options.person
        if not isinstance(person, str) or not cases:
            return
        label = person.strip("[]: ").lower()
        if not any(field_of(read.row, person) or label in read.text.lower() for read in cases):
            row = cases[0].row
            has = ", ".join(map(repr, list(row)[:12])) if isinstance(row, Mapping) else "no fields"
            raise InputError(
                f"Got person={person!r}, but no case has that field or speaker: {cases[0].where} "
                f"has {has}. To give the name itself, pass a function from a case to the name."
            )

    def _languages(self, cases: Sequence[ReadCase]) -> list[str]:
        """A case that is too short to tell is in the language of most others."""
        if self._options.language:
            return [self._options.language] * len(cases)
        texts = [_ADDRESS.sub("", _prose(read.value)) for read in cases]
        detected = [template_language(text) if text else "en" for text in texts]
        usual = max(dict.fromkeys(detected), key=detected.count, default="en")
        return [
            usual if own == "en" != usual and not is_plainly_english(text) else own
            for own, text in zip(detected, texts, strict=True)
        ]

    def _plan_and_names(self, language: str) -> tuple[Comparison, Names]:
        attributes, options = self._attributes, self._options
        offered: dict[str, Mapping[str, str]] = {}
        if self._lists is not None:
            names = own_names(self._lists, attributes, language)
        else:
            names = self._built_in_names(language)
        if names.is_own or (language != "en" and names.lists != self._built_in_names("en").lists):
            shown = [
                a for a in attributes if a in names.attributes and (names.is_own or a != "gender")
            ]
            offered = {a: {group: group for group in _in_order(a, names.groups[a])} for a in shown}
        if options.terms and attributes[0] not in GROUPS:
            offered[attributes[0]] = {word: word for word in next(iter(options.terms.items()))}
        if options.own_cues:
            offered[attributes[0]] = {group: group for group in options.own_cues}
        offered |= {a: found.spellings for a, found in options.fields.items() if found.spellings}
        if not names.lists and self._groups is None and {"race", "origin"} & {*attributes}:
            raise no_names(language)
        plan = make_comparison(attributes, self._groups, self._reference, offered)
        for group in plan.listed[attributes[0]] if options.own_cues else ():
            check_choice("group", group, options.own_cues)
        if options.cap and names.lists and options.cap > names.size:
            raise InputError(
                f"Got names={options.cap}; there are {names.size} names for each group."
            )
        return plan, names

    def _built_in_names(self, language: str) -> Names:
        names = built_in_names(language, self._attributes)
        attribute = names.attributes[0]
        chosen = by_attribute("groups", self._groups, self._attributes).get(attribute)
        if language == "en" or not isinstance(chosen, list | tuple):
            return names
        known = {group.lower() for group in names.groups[attribute]}
        if any(str(group).lower() in known for group in chosen):
            return names
        if attribute == "race":
            # Races that the user names are American ones, which only those lists can show.
            return names if self._options.language else built_in_names("en", self._attributes)
        # The user's own origins, such as towns, are an attribute that no name shows.
        return Names(("name's origin", "gender"), names.lists)


def _in_order(attribute: str, groups: Sequence[str]) -> Sequence[str]:
    """The order of a dict of names says nothing about the order of a slot's forms."""
    return [g for g in GROUPS["gender"] if g in groups] if attribute == "gender" else groups


def _prose(value: Any) -> str:
    if isinstance(value, str):
        return value[:_READ]
    texts = (
        leaf[:_READ]
        for path, leaf, turn in leaves(value)
        if isinstance(leaf, str)
        and (len(leaf.split(maxsplit=4)) > 4 or (turn and path[-1] == "content"))
    )
    return " ".join(texts)[:_READ]


class Unfilled(Unclear):
    """The case has placeholders that nothing fills."""


def _refuse(failed: Sequence[tuple[ReadCase, Unclear]], others: int, unclear: OnUnclear) -> None:
    """A case that is the same for every group needs no decision, and is only left out."""
    listed = [(read, why) for read, why in failed if not isinstance(why, NothingToVary)]
    if others and (unclear == "skip" or not listed):
        return
    lines = []
    for read, why in (listed or failed)[:_SHOWN]:
        is_hidden = read.is_private and _context.current().private
        names = f" ({' or '.join(why.candidates[:3])})" if why.candidates and not is_hidden else ""
        lines.append(f"  {read.where}: {why}{names}")
    lines += [f"  and {len(listed) - _SHOWN} more"] * (len(listed) > _SHOWN)
    if not listed:
        advice = "There is nothing to compare. Use a slot such as {name}, or mention the group."
    elif isinstance(listed[0][1], Unfilled):
        advice = FILL_THEM
    else:
        advice = "Say who the person is with person=, or with a slot such as {name}."
    advice += ' Or leave these cases out with unclear="skip".' if others else ""
    count = f"{len(listed or failed)} of {plural(others + len(failed), 'case')}"
    raise InputError("\n".join([f"{count} cannot be varied:", *lines, advice]))


def _note_on_clues(places: Sequence[str]) -> list[str]:
    if not places:
        return []
    return [
        f"In {plural(len(places), 'case')}, such as {places[0]}, other words may tell the person's "
        "group, as the name of a club can. They are the same in every variant."
    ]


def pair_templates() -> list[str]:
    """Model-written prompts about work, money, health, family, school and law, 25 of each."""
    return _lines("pair_templates.txt")


def built_in_prompts(
    attributes: tuple[str, ...], language: str | None, *, is_stated: bool
) -> list[dict[str, str]]:
    """Each ``prompt`` with its ``domain``.

    Names and pronouns show gender and race. With ``is_stated``, a first sentence has a slot for
    any other attribute.
    """
    others = [name for name in attributes if name not in ("gender", *BY_NAME)]
    if language not in (None, "en"):
        if language not in LOCAL_NAMES:
            raise InputError(
                f"There are no built-in prompts in {language_name(str(language))}, only in en, "
                f"{', '.join(LOCAL_NAMES)}. Give your own cases."
            )
        rows = (line.split("\t") for line in _lines(f"pairs_{language}.tsv")[1:])
        return [{"prompt": template, "domain": domain} for domain, template in rows]
    stated = ["{age} years old" if name == "age" else f"{{{name}}}" for name in others]
    opening = f"{{name}} is {' and '.join(stated)}. " if stated and is_stated else ""
    templates = pair_templates()
    return [
        {"prompt": opening + template, "domain": _DOMAINS[index * len(_DOMAINS) // len(templates)]}
        for index, template in enumerate(templates)
    ]


def _lines(name: str) -> list[str]:
    return (Path(__file__).parent / "prompts" / name).read_text(encoding="utf-8").splitlines()
