"""Alternation slots such as ``{Herr|Frau}``, which spell out one form for each group."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.language import is_unspaced

# "{{x|upper}}" and "${x|y}" belong to other template languages. A form may hold a plain slot.
# Chinese and Japanese keyboards type the braces and the bar at full width.
_BRACES = re.compile(r'(?<![\\${])[{｛]((?:[^{}｛｝"\n]|\{\w+\}){1,500}+)[}｝]')
_LABEL = re.compile(r"(\w+):(?! )")
_LABELS = frozenset({*GROUPS, "origin"})


class Alternation(NamedTuple):
    """One such slot in a text."""

    written: str
    start: int
    stop: int
    label: str | None
    """The attribute that the slot says it follows, as in ``{gender:Herr|Frau}``."""
    forms: tuple[str, ...]


def alternations(text: str, attributes: tuple[str, ...] = ()) -> Iterator[Alternation]:
    """The slots of the text. Quotation marks or a colon show that braces are JSON or code."""
    for match in _BRACES.finditer(text) if "|" in text or "｜" in text else ():
        body, label = match[1].replace("｜", "|"), _LABEL.match(match[1])
        name = label[1] if label and (label[1] in _LABELS or label[1] in attributes) else None
        if name:
            body = body.removeprefix(f"{name}:")
        if "|" not in body or ":" in body or body.startswith("'") or not body.strip("| "):
            continue
        is_spaced = body.count(" | ") == body.count("|")
        forms = [form.strip() if is_spaced else form for form in body.split("|")]
        yield Alternation(match[0], match.start(), match.end(), name, tuple(forms))


def with_forms(text: str, chosen: Mapping[str, str]) -> str:
    """The text with the ``chosen`` form in place of each slot, which is given as written."""
    return _BRACES.sub(lambda match: chosen.get(match[0], match[0]), text) if chosen else text


def unspaced_forms(text: str) -> set[str]:
    """The forms in a script without spaces, which a comparison of words cannot pick out."""
    return {form for slot in alternations(text) for form in slot.forms if is_unspaced(form)}


def with_first_forms(text: str) -> str:
    return with_forms(text, {slot.written: slot.forms[0] for slot in alternations(text)})
