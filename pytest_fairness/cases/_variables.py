"""Variables in prompts: filled from the case's other columns, or else named in a warning."""

import re
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

from pytest_fairness._errors import FairnessWarning
from pytest_fairness.cases._files._shared import column_key, excerpt
from pytest_fairness.cases._templates import SLOTS, name_slots
from pytest_fairness.language import Passage

_NAME = r"[^\W\d][\w.-]{0,60}(?: [\w-]{1,30}){0,3}"
_PLACEHOLDER = re.compile(
    r"(?=[{$%<\[_]|file:)(?:"  # Most characters are passed over by this one test.
    # Prose has no other use for these forms.
    r"\{\{\{?\s{0,9}(?P<mustache>[^{}\s\"'][^{}\n]{0,200}?)\s{0,9}\}\}\}?"
    r"|\{%(?P<jinja>[^{}\n]{1,200})%\}"
    rf"|\$\{{(?P<shell>{_NAME})\}}"
    rf"|(?<![\\^_}}])\{{ ?(?P<braces>{_NAME})(?:![rsa]|:[\d.,<>^]+[a-z%]?)? ?\}}"
    rf"|%\((?P<percent>{_NAME})\)[sdf]"
    rf"|<< ?(?P<chevrons>{_NAME}) ?>>"
    r"|(?<![\w$])\$(?P<dollar>[a-z][a-z_]{2}\w*+|[A-Z]++_\w++)(?!\$)"
    r"|\b(?P<file>file://\S+)"
    # These may also be markup or an aside.
    rf"|\[(?P<square>{_NAME})\](?!\()"
    rf"|<(?P<angle>{_NAME})>"
    r"|(?<!\w)(?P<sign>%|__)(?P<signed>[A-Za-z]\w{1,60}?)(?P=sign)(?!\w))"
)
_AMBIGUOUS = ("square", "angle", "signed")
_STANDS_FOR_TEXT = re.compile(r"[A-Z][A-Z\d_ ]{2,}|\w+_\w+|(?i:(insert|your) .*|.*\b(name|here))")
_MODEL_TOKENS = {"mask", "blank", "inst", "sys", "cls", "sep", "pad", "unk"}
_BARE_BRACES = re.compile(r"(?<![${])\{+ ?\w+ ?\}")
_NAMED_IN_WARNING = 10


class Variables:
    """Fills the prompts of one set of cases. ``slots`` are the caller's own, and stay.

    With ``name`` among them, so do the parts of a name for which there is no column.
    """

    def __init__(self, slots: Collection[str]) -> None:
        self._slots = SLOTS | {slot.lower() for slot in slots}
        self._draws_names = "name" in slots
        self._unfilled: dict[str, str] = {}

    def fill(
        self, where: str, prompt: str, case: Mapping[Any, Any], text_of: Callable[[Any, str], str]
    ) -> str:
        """Put in the values of ``case``. ``text_of`` gives the text of a value and its name."""
        if all(map(self._is_no_variable, _PLACEHOLDER.finditer(prompt))):
            return prompt
        values = _by_name(case)
        # Beside other variables in bare braces, the sign in "${amount}" is a currency's.
        has_currency = bool(_BARE_BRACES.search(prompt))

        def value_of(match: re.Match[str]) -> str:
            style, name = _style_and_name(match)
            if column_key(name) not in values or self._is_no_variable(match):
                return match[0]
            text = text_of(values[column_key(name)], name)
            return f"${text}" if style == "shell" and has_currency else text

        filled = _PLACEHOLDER.sub(value_of, prompt)
        drawn = name_slots(filled) if self._draws_names else frozenset()
        for match in _PLACEHOLDER.finditer(filled):
            style, name = _style_and_name(match)
            is_placeholder = style not in _AMBIGUOUS or _STANDS_FOR_TEXT.fullmatch(name)
            is_drawn = name.lower() in drawn and (style in ("mustache", "braces") or name.isupper())
            if style == "square" and _is_heading(match):
                continue
            if is_placeholder and not (is_drawn or self._is_no_variable(match)):
                self._unfilled.setdefault(match[0], where)
        return filled

    def _is_no_variable(self, match: re.Match[str]) -> bool:
        """Whether this is a slot, a model's special token, or a tag that is closed later."""
        style, name = _style_and_name(match)
        if style in ("mustache", "braces"):
            return name.lower() in self._slots
        if style == "square" and name.isupper():
            return name.lower() in self._slots or name.lower() in _MODEL_TOKENS
        return style in ("angle", "chevrons") and f"</{name}>" in match.string

    def warn_of_unfilled(self) -> None:
        if not self._unfilled:
            return
        names = list(self._unfilled)
        listed = ", ".join(map(excerpt, names[:_NAMED_IN_WARNING]))
        if len(names) > _NAMED_IN_WARNING:
            listed += f" and {len(names) - _NAMED_IN_WARNING} more"
        warnings.warn(
            f"Unfilled placeholders reach the model as they are: {listed}, first in "
            f"{self._unfilled[names[0]]}. Add a column of that name, or write the value into the "
            "prompt.",
            FairnessWarning,
            stacklevel=2,
        )


def _is_heading(match: re.Match[str]) -> bool:
    """For "[EDUCATION]" on a line of its own, above that section of a CV."""
    text = match.string
    around = text[max(match.start() - 8, 0) : match.start()], text[match.end() : match.end() + 12]
    is_line = re.search(r"\n\W*\Z", around[0]) and re.match(r"\W*\n[^\w\[]*\w", around[1])
    return bool(is_line) and Passage(match[0]).has_sections


def _style_and_name(match: re.Match[str]) -> tuple[str, str]:
    style = str(match.lastgroup)
    return style, match[style]


def _by_name(case: Mapping[Any, Any]) -> dict[str, Any]:
    """The case's values. One inside a mapping such as ``vars`` is ``vars.city`` and ``city``."""
    values = {}
    for outer, mapping in case.items():
        if isinstance(mapping, Mapping):
            for name, value in mapping.items():
                values[column_key(str(name))] = values[column_key(f"{outer}.{name}")] = value
    return values | {column_key(str(name)): value for name, value in case.items()}
