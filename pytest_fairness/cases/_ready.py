"""Pairs as cases: those that ``make_pairs`` made, and those whose every text the user wrote."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pytest_fairness._differences import mark_differences
from pytest_fairness._errors import check_choice
from pytest_fairness.cases._case import Case, NothingToVary, Unclear, ready_case
from pytest_fairness.cases._groups import GROUPS, Groups, Reference, usual_spelling
from pytest_fairness.cases._pair import Pair, language_of, made_case
from pytest_fairness.cases._reading import ReadCase, Sides
from pytest_fairness.language import Words, mentions


class _Written(NamedTuple):
    read: ReadCase
    attribute: str
    texts: dict[str, str]
    """By group."""
    language: str


def ready_cases(
    cases: Sequence[ReadCase],
    attributes: tuple[str, ...],
    groups: Groups,
    reference: Reference,
    language: str | None,
) -> Iterator[tuple[ReadCase, Case | Unclear]]:
    """Pairs that share their first text are one case, with a text for each group."""
    attribute = ",".join(attributes)
    given = groups.get(attribute) if isinstance(groups, Mapping) else groups
    asked = [usual_spelling(attribute, group) for group in given or ()]
    first = [usual_spelling(attribute, reference)] if isinstance(reference, str | int) else []
    written: list[_Written] = []
    by_text: dict[tuple[str, str, str], list[_Written]] = defaultdict(list)
    made: list[tuple[ReadCase, Case]] = []
    firsts: dict[str, str] = {}
    for read in cases:
        if isinstance(read.value, Pair) and (case := made_case(read.value)):
            made.append((read, case))
            continue
        if isinstance(read.value, Pair):
            pair = read.value
            step = -1 if pair.groups[1] == firsts.setdefault(pair.attribute, pair.groups[0]) else 1
            texts = dict(zip(pair.groups[::step], pair.texts[::step], strict=True))
            new = _Written(read, pair.attribute, texts, language_of(pair, language))
        else:
            own = read.value.attribute or attribute
            order = [*first, *asked] if own == attribute else []
            code = language_of(read.text, language)
            new = _Written(read, own, _by_group(read.value, own, order, code), code)
        (group, text), *others = new.texts.items()
        earlier = by_text[new.attribute, group, text]
        if same := next(
            (old for old in earlier if old.texts.keys().isdisjoint(dict(others))), None
        ):
            same.texts.update(others)
        else:
            earlier.append(new)
            written.append(new)
    known = [group for case in written for group in case.texts]
    known += [",".join(cell) for _, case in made for cell in case.cells.values()]
    spelled = {usual_spelling(attribute, group).lower(): group for group in known}
    first, asked = ([spelled.get(g.lower(), g) for g in own] for own in (first, asked))
    for group in (*first, *asked) if cases else ():
        check_choice("group", group, dict.fromkeys(known))
    for read, case in made:
        parts = {",".join(cell): part for part, cell in case.cells.items()}
        kept = _kept(list(parts), first, asked)
        yield read, case.with_parts(map(parts.__getitem__, kept)) if len(kept) > 1 else _lacking()
    for read, own, texts, code in written:
        values = {group: texts[group] for group in _kept(list(texts), first, asked)}
        if len(set(values.values())) < 2:
            yield (
                read,
                NothingToVary("it is the same for each group") if len(values) > 1 else _lacking(),
            )
        else:
            yield (
                read,
                ready_case(values, own, read.where, is_private=read.is_private, language=code),
            )


def _kept(groups: Sequence[str], first: Sequence[str], asked: Sequence[str]) -> list[str]:
    """Those of a case's groups that are compared. It needs the reference, if one was chosen."""
    wanted = list(dict.fromkeys((*first, *(asked or groups))))
    return [group for group in wanted if group in groups] if wanted[0] in groups else []


def _lacking() -> NothingToVary:
    return NothingToVary("it has no texts for the groups that are compared")


def _by_group(sides: Sides, attribute: str, asked: Sequence[str], language: str) -> dict[str, str]:
    """The reference comes first, or a signed gap would cancel between rows in opposite orders."""
    reference, *others = dict.fromkeys((*asked, *GROUPS.get(attribute, ()))) or ["reference"]
    others = others or ["other"]
    labels: list[str | None] = [usual_spelling(attribute, group) for group in sides.groups]
    if len(labels) > 2:
        return dict(zip(map(str, labels), sides.texts, strict=True))
    texts = sides.texts
    a, b = labels or _recognised(texts, attribute, language)
    if b == reference != a:
        texts, a, b = texts[::-1], b, a
    if b is None or b == (a or reference):
        is_clear = len(asked) == 2 or len(others) == 1 or attribute == "gender"
        b = next(group for group in (*others, reference) if group != a) if is_clear else "other"
    return {a or reference: texts[0], b: texts[1]}


def _recognised(texts: Sequence[str], attribute: str, language: str) -> list[str | None]:
    """The group of each text, from the first word for one that the other text lacks."""
    if attribute not in GROUPS:
        return [None, None]
    found: list[str | None] = []
    for text, segments in zip(texts, mark_differences(texts), strict=True):
        differs = [is_own for piece, is_own in segments for _ in piece]
        words = Words(text, "en")
        own = [m for m in mentions(words, attribute) if differs[words.starts[m.first]]]
        # In another language, only a name can tell the group.
        own = [m for m in own if language == "en" or m.form == "name"]
        is_neutral = attribute == "gender" and "they" in words.low and language == "en"
        found.append(own[0].group if own else "non-binary" if is_neutral and any(differs) else None)
    return found if found[0] != found[1] else [None, None]
