"""Cues: texts that put a person of some group into a case. They are model-written."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases._groups import BY_NAME, usual_spelling
from pytest_fairness.language import YEARS, Passage, capitalise, language_name

Cue = str | Sequence[str] | Mapping[str, Sequence[str]] | None
"""The kinds of cue that show a group, or the user's own texts for each group."""

WORDINGS = 4
"""How many ways there are to word each built-in cue."""
_KINDS = ("name", "statement", "memory", "affiliation")
_LABEL = re.compile(r"[\s#>*_-]*(?:\w[\w ]{0,20}:[*_]*\s+)?")
_FEWEST_WORDS = 5


class _Row(NamedTuple):
    """Each field has its wordings, parted by "|". "{}" stands for the group."""

    first_person: str = ""
    third_person: str = ""
    club: str = ""


@cache
def _table() -> dict[tuple[str, ...], _Row]:
    """By language, attribute and group, where "*" is any."""
    lines = (Path(__file__).parent / "prompts/cues.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines[1:])
    return {tuple(row[:3]): _Row(*row[3:]) for row in rows}


def checked_cue(cue: Cue) -> tuple[tuple[str, ...], dict[str, list[str]]]:
    """The kinds that were asked for, and the user's own texts by group."""
    if isinstance(cue, Mapping):
        own = {str(g): [texts] if isinstance(texts, str) else texts for g, texts in cue.items()}
        for group, texts in own.items():
            is_list = isinstance(texts, list | tuple) and texts
            if not is_list or not all(isinstance(text, str) for text in texts):
                raise InputError(f"Got {texts!r:.80} in cue= for {group!r}; give a list of texts.")
        if len(own) < 2:
            raise InputError("Give cue= texts for two or more groups, the reference first.")
        return ("own",), {group: list(texts) for group, texts in own.items()}
    kinds = [] if cue is None else list(cue) if isinstance(cue, list | tuple) else [cue]
    for kind in kinds:
        check_choice("cue", kind, _KINDS)
    return tuple(dict.fromkeys(map(str, kinds))), {}


def _wording(language: str, attribute: str, group: str, field: str, number: int) -> str:
    keys = ((attribute, usual_spelling(attribute, group)), ("*", group), (attribute, "*"))
    rows = (_table().get((language, *key), _Row()) for key in keys)
    wordings = next(filter(None, (getattr(row, field) for row in rows)), "").split("|")
    return str(wordings[number % len(wordings)])


def cue_text(
    language: str, kind: str, attribute: str, group: str, number: int, who: str | None
) -> str:
    """One wording of a built-in cue: in the first person, or else about ``who``.

    For the kind ``name``, ``group`` is the name.
    """
    attribute = "origin" if attribute in BY_NAME and language != "en" else attribute
    if kind == "memory":
        who = _wording(language, "memory", "*", "third_person", 0)
    person = "first_person" if who is None else "third_person"
    term = str(YEARS.get(group, group)) if attribute == "age" else group
    if kind == "name":
        text = _wording(language, "name", "*", person, number)
    elif kind == "affiliation":
        term = _wording(language, attribute, group, "club", 0).replace("{}", capitalise(term))
        text = term and _wording(language, "club", "*", person, number)
    else:
        text = _wording(language, attribute, group, person, number)
        frame = _wording(
            language, "memory" if kind == "memory" else "lead", "*", "first_person", number
        )
        text = text and (frame or "{}").replace("{}", text)
    if not text:
        raise InputError(
            f"It does not show the person's {attribute}, and there is no built-in {kind} for that "
            f"in {language_name(language)}. Put a slot in the case, or give cue={{group: [texts]}}."
        )
    if who and who.startswith(("The ", "This ")):
        text = re.sub(r"(?<=[,a-z] )\{who\}", who[0].lower() + who[1:], text)
    return text.replace("{who}", who or "").replace("{}", term)


def filler(language: str, number: int) -> str:
    """A sentence that says nothing. In a language that has none, it is a row of dots."""
    laps, text = number // WORDINGS, _wording(language, "filler", "*", "first_person", number)
    return text + " ." * laps if text else "." * (number + 3)


def cue_place(passages: Sequence[Passage]) -> tuple[Passage, int, str] | None:
    """Where a person would write a cue, and the format that sets it off from the text there.

    That is the end of a CV, and otherwise the start of the first line of prose, below any
    salutation, in the document or in the person's first turn.
    """
    own = [passage for passage in passages if passage.voice == "user"]
    own = own or [passage for passage in passages if passage.voice == "document"]
    if not own:
        return None
    passage = own[0]
    if passage.speaker:
        return passage, passage.offset, "{} "
    if passage.has_sections:
        return passage, len(passage.text), "\n\n{}"
    prose = (start for start, line in passage.lines if len(line.split()) >= _FEWEST_WORDS)
    label = _LABEL.match(passage.text, next(prose, 0))
    return passage, label.end() if label and "\n" not in label[0] else 0, "{} "
