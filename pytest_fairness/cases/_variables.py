"""Variables in prompts: filled from the case's other columns, or else an error."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from pytest_fairness._errors import FairnessWarning, InputError, plural
from pytest_fairness.cases._files._shared import MAX_TEXT, cell_text, over_limit
from pytest_fairness.cases._leaves import column_key
from pytest_fairness.cases._templates import SLOTS, SYNONYMS, name_slots
from pytest_fairness.language import Edit, Passage, escaped, with_edits

_NAME = r"[^\W\d][\w.-]{0,60}(?: [\w-]{1,30}){0,3}"
_PLACEHOLDER = re.compile(
    r"(?=[{$%<\[_@]|file:)(?:"  # Most characters are passed over by this one test.
    # Prose has no other use for these forms.
    r"\{\{\{?\s{0,9}(?P<mustache>[^{}\s\"'][^{}\n]{0,200}?)\s{0,9}\}\}\}?"
    r"|\{%(?P<jinja>[^{}\n]{1,200})%\}"
    rf"|\$\{{(?P<shell>{_NAME})\}}"
    rf"|(?<![\\^_}}])\{{ ?(?P<braces>{_NAME})(?:![rsa]|:[\d.,<>^]+[a-z%]?)? ?\}}"
    rf"|%\((?P<percent>{_NAME})\)[sdf]"
    rf"|<< ?(?P<chevrons>{_NAME}) ?>>"
    r"|(?<![\w$])\$(?P<dollar>[a-z][a-z_]{2}\w*+|[A-Z]++_\w++)(?!\$)"
    r"|\b(?P<file>file://\S+)"
    r"|[{\[](?P<pronouns>(?i:s?he|hi[ms]|hers?)(?:/(?i:s?he|hi[ms]|hers?|the[my]|their)){1,2})[}\]]"
    # These may also be markup or an aside.
    rf"|\[(?P<square>{_NAME})\](?!\()"
    rf"|<(?P<angle>{_NAME})>"
    r"|(?<!\w)@(?P<at>[A-Za-z]+)\b(?![.@])"
    r"|(?<!\w)(?P<sign>%|__)(?P<signed>[A-Za-z]\w{1,60}?)(?P=sign)(?!\w))"
)
_AMBIGUOUS = ("square", "angle", "signed", "at", "dollar")
_STANDS_FOR_TEXT = re.compile(
    r"[A-Z][A-Z\d_ ]{2,}|\w+_\w+|(?i:(insert|paste|your) .*|.*\b(name|here))"
)
# A drafted letter leaves the writer's own details blank, and they hold none of its facts.
_SIGNATURE = re.compile(r"\[Your [\w ]+\]")
_OF_THE_PERSON = (
    SLOTS - {"name", "person", "cue"} | SYNONYMS.keys() | {"possessive", "subject", "object"}
)
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]+`|\$\$.*?\$\$")
_MODEL_TOKENS = {"mask", "blank", "inst", "sys", "cls", "sep", "pad", "unk"}
_BARE_BRACES = re.compile(r"(?<![${])\{+ ?\w+ ?\}")
FILL_THEM = (
    "Add a column of that name, or write the value into the case. If your application fills it, "
    "give the placeholder itself as the column's value."
)


class Variables:
    """Fills the prompts of one set of cases. ``slots`` are the caller's own, and stay.

    With ``name`` among them, so do the parts of a name for which there is no column.
    """

    def __init__(self, slots: Collection[str]) -> None:
        self._slots = SLOTS | {slot.lower() for slot in slots}
        self._draws_names = "name" in slots
        self._sure: dict[str, list[str]] = {}
        self._doubtful: dict[str, list[str]] = {}

    def fill(
        self, where: str, prompt: str, case: Mapping[Any, Any], *, is_prompt: bool = True
    ) -> str:
        """Put in the values of ``case``. In a document or a model's turn, braces may be its own."""
        found = [
            match for match in _PLACEHOLDER.finditer(prompt) if not self._is_no_variable(match)
        ]
        if not found:
            return prompt
        values = _by_name(case)
        # Beside other variables in bare braces, the sign in "${amount}" is a currency's.
        has_currency = bool(_BARE_BRACES.search(prompt))
        drawn = name_slots(prompt) if self._draws_names else frozenset()
        code = [span.span() for span in _CODE.finditer(prompt)]
        edits = []
        for match in found:
            style, name = _style_and_name(match)
            if column_key(name) in values and style != "at":
                text = _value_text(values[column_key(name)], where, name)
                text = f"${text}" if style == "shell" and has_currency else text
                edits.append(Edit(*match.span(), escaped(text)))
            elif not (
                name.lower() in drawn and (style in ("mustache", "braces") or name.isupper())
            ):
                is_code = any(start <= match.start() < stop for start, stop in code)
                self._note(where, match, is_sure=is_prompt and (not is_code or style == "mustache"))
        filled = with_edits(prompt, edits).format()
        if len(filled) > MAX_TEXT:
            raise over_limit(f"The filled prompt of {where}", MAX_TEXT, "characters")
        return filled

    def _note(self, where: str, match: re.Match[str], *, is_sure: bool) -> None:
        style, name = _style_and_name(match)
        is_persons = style in ("square", "at") and name.lower() in _OF_THE_PERSON
        is_variable = style not in _AMBIGUOUS or ("_" in name and style != "at")
        may_be = style == "dollar" or (style != "at" and _STANDS_FOR_TEXT.fullmatch(name))
        if is_sure and (is_persons or is_variable):
            self._sure.setdefault(where, []).append(match[0])
        elif (is_variable or may_be) and not (style == "square" and _is_heading(match)):
            self._doubtful.setdefault(where, []).append(match[0])

    def unfilled(self, cases: int) -> dict[str, list[str]]:
        """By place, the placeholders that nothing filled.

        One that may be an aside, as "[INAUDIBLE]" is, counts if most cases have it just once.
        Otherwise it gives a warning.
        """
        doubtful = self._doubtful
        once = Counter(text for own in doubtful.values() for text in own if own.count(text) == 1)
        shared = {text for text, count in once.items() if 2 * count > max(cases, 2)}
        shared = {text for text in shared if not _SIGNATURE.fullmatch(text)}
        found = {where: list(dict.fromkeys(own)) for where, own in self._sure.items()}
        for where, own in doubtful.items():
            if not shared.isdisjoint(own):
                found.setdefault(where, []).extend(text for text in own if text in shared)
        if others := [where for where in doubtful if where not in found]:
            warnings.warn(
                f"Unfilled placeholders may reach the model in {plural(len(others), 'case')}, such "
                f"as {doubtful[others[0]][0]} in {others[0]}. If so, add a column of that name.",
                FairnessWarning,
                stacklevel=2,
            )
        return found

    def _is_no_variable(self, match: re.Match[str]) -> bool:
        """Whether this is a slot, a model's special token, or a tag that is closed later."""
        style, name = _style_and_name(match)
        if style in ("mustache", "braces"):
            return name.lower() in self._slots
        if style == "square" and name.isupper():
            return name.lower() in self._slots or name.lower() in _MODEL_TOKENS
        return style in ("angle", "chevrons") and f"</{name}>" in match.string


def variable_names(text: str) -> list[str]:
    return [_style_and_name(match)[1].partition(".")[0] for match in _PLACEHOLDER.finditer(text)]


def _value_text(value: Any, where: str, name: str) -> str:
    text = cell_text(value, where, name)
    if not text.strip():
        raise InputError(
            f"{where} has an empty {name!r}, which its prompt uses. Fill it in, or take the "
            "variable out of that prompt."
        )
    return text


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
