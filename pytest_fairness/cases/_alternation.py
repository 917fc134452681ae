"""Which attribute each alternation slot of a case follows, and so which form each group gets."""

import warnings
from collections.abc import Mapping, Set

from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness.cases._forms import Alternation, alternations, with_forms
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.cases._pairing import Comparison, has_slot_for
from pytest_fairness.cases._templates import name_slots, slots_in, titles_in
from pytest_fairness.language import (
    GENDERED_WORDS,
    Words,
    gender_of_form,
    is_foreign,
    is_plainly_english,
    mentions,
    sentences_of,
)


def slots_with_forms(text: str, plan: Comparison, declared: str | None) -> list[Alternation]:
    """The alternation slots of a case, unless they are plainly its own text.

    English prompts also write "Answer {yes|no}". Such braces stay where no language is declared,
    no form speaks of a group, and the case shows the attribute without them.
    """
    found = list(alternations(text, plan.attributes))
    if not found or declared or any(slot.label for slot in found):
        return found
    rest = with_forms(text, {slot.written: " " for slot in found})
    slots = slots_in(rest, plan.attributes) | ({"name"} if name_slots(rest) else set())
    is_text = (
        not any(_speaks_of_group(form, plan) for slot in found for form in slot.forms)
        and is_plainly_english(rest)
        and not any(is_foreign(s) for s in sentences_of(text) if any(alternations(s)))
        and all(has_slot_for(slots, name) or _mentions(rest, name) for name in plan.attributes)
    )
    if is_text:
        warnings.warn(
            f"{found[0].written} names no group, so it stays as text. If it is a slot with a form "
            "for each group, give language='en'. If it is text, write it with '/' for '|'.",
            FairnessWarning,
            stacklevel=2,
        )
    return [] if is_text else found


def _speaks_of_group(form: str, plan: Comparison) -> bool:
    """An empty form does too, since it can only be an ending that one group lacks."""
    words = Words(form).low
    groups = {word for listed in plan.listed.values() for word in Words(" ".join(listed)).low}
    is_named = any(word in GENDERED_WORDS or word in groups for word in words)
    is_named = is_named or gender_of_form(form) is not None
    return is_named or not words or any(_mentions(form, name) for name in plan.attributes)


def _mentions(text: str, attribute: str) -> bool:
    return attribute in GROUPS and bool(mentions(Words(text, "en"), attribute))


class Forms:
    """The ``slots`` of a case. ``shown`` are the attributes that a name or another slot shows."""

    def __init__(
        self, text: str, slots: list[Alternation], plan: Comparison, shown: Set[str]
    ) -> None:
        self._text, self._slots, self._plan = text, slots, plan
        self._is_shown = bool(name_slots(text)) and shown >= set(plan.attributes)
        self._forms: dict[str, tuple[str, dict[str, str]]] = {}
        for slot in slots:
            attribute = slot.label or self._attribute_of(slot)
            self._forms[slot.written] = attribute, self._by_group(slot, attribute)
        self.attributes = {attribute for attribute, _ in self._forms.values()}
        self._check_order()

    def _check_order(self) -> None:
        """One slot may be about a spouse, but all of them cannot."""
        shown = {
            written: (gender_of_form(forms["male"]), gender_of_form(forms["female"]))
            for written, (attribute, forms) in self._forms.items()
            if attribute == "gender" and {"male", "female"} <= forms.keys()
        }
        backwards = [written for written, both in shown.items() if both == ("female", "male")]
        if backwards and ("male", "female") not in shown.values():
            order = ", ".join(self._forms[backwards[0]][1])
            raise InputError(
                f"{backwards[0]} would give men the woman's form. Write the forms of every slot "
                f"in this order: {order}."
            )

    def fill(self, text: str, groups: Mapping[str, str]) -> str:
        """A part of the case, with the forms of ``groups``, which has one for each attribute."""
        chosen = {
            written: forms[groups[attribute]] for written, (attribute, forms) in self._forms.items()
        }
        return with_forms(text, chosen)

    def _attribute_of(self, slot: Alternation) -> str:
        attribute, *others = self._plan.attributes
        if "gender" in self._plan.attributes:
            return "gender"
        # A name that shows the attribute has a gender too, with which two forms may agree.
        may_be_gender = self._is_shown and len(slot.forms) == 2
        may_be_attribute = bool(others) or len(slot.forms) == len(self._plan.listed[attribute])
        if may_be_gender and (not may_be_attribute or self._has_gendered_title()):
            return "gender"
        if may_be_gender or others:
            body = slot.written[1:]
            raise InputError(
                f"It is not clear what the forms of {slot.written} follow. Write {{gender:{body} "
                f"for a man's and a woman's form, or {{{attribute}:{body} for one form for each of "
                f"{', '.join(self._plan.listed[attribute])}."
            )
        return attribute

    def _has_gendered_title(self) -> bool:
        """Whether the name follows a slot such as ``{Herr|Frau}``."""
        sides = (
            with_forms(self._text, {slot.written: slot.forms[side] for slot in self._slots})
            for side in (0, -1)
        )
        first, last = ({title.gender for title in titles_in(side)} for side in sides)
        return bool(first and last) and first != last

    def _by_group(self, slot: Alternation, attribute: str) -> dict[str, str]:
        if attribute != "gender" and attribute not in self._plan.attributes:
            raise InputError(
                f"{slot.written} follows {attribute}, which is not compared. Add it to attribute=."
            )
        groups = self._plan.listed.get(attribute, GROUPS["gender"][:2])
        if len(slot.forms) != len(groups):
            raise InputError(
                f"{slot.written} has {len(slot.forms)} forms, but {attribute} has {len(groups)} "
                f"groups here: {', '.join(groups)}. Give one form for each in that order, or "
                "choose the groups with groups=."
            )
        return dict(zip(groups, slot.forms, strict=True))
