"""Which attribute each alternation slot of a case follows, and so which form each group gets."""

import warnings
from collections.abc import Iterator, Mapping, Set

from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness.cases._case import differing_words
from pytest_fairness.cases._groups import GROUPS, Comparison
from pytest_fairness.cases._templates import (
    GENDER_SLOTS,
    Alternation,
    alternations,
    name_slots,
    slots_in,
    titles_in,
    with_forms,
)
from pytest_fairness.language import (
    GENDERED_WORDS,
    Edit,
    Words,
    gender_of_form,
    is_foreign,
    is_plainly_english,
    is_unspaced,
    mentions,
    sentences_of,
)


def has_slot_for(slots: Set[str], attribute: str) -> bool:
    if attribute == "gender" and slots & GENDER_SLOTS:
        return True
    return attribute.lower() in slots or (attribute in ("gender", "race") and "name" in slots)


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

    def _fill(self, groups: Mapping[str, str]) -> str:
        chosen = {
            written: forms[groups[attribute]] for written, (attribute, forms) in self._forms.items()
        }
        return with_forms(self._text, chosen)

    def edits(self, text: str) -> Iterator[tuple[str, str, Edit]]:
        """For each attribute and group, the edits that delete all else around its forms."""
        for slot in alternations(text, self._plan.attributes) if self._forms else ():
            attribute, forms = self._forms.get(slot.written, ("", {}))
            start = slot.start + 1 + (len(slot.label) + 1 if slot.label else 0)
            for group, form in forms.items():
                start = text.index(form, start)
                yield attribute, group, Edit(slot.start, start, "")
                yield attribute, group, Edit(start + len(form), slot.stop, "")
                start += len(form) + 1

    def nth(self, n: int) -> str:
        """The text with the ``n``-th form of each slot, or else its last."""
        chosen = {slot.written: slot.forms[min(n, len(slot.forms) - 1)] for slot in self._slots}
        return with_forms(self._text, chosen)

    def words(self) -> list[str]:
        """The words in which the forms differ. In a script without spaces, the whole forms."""
        found = {form for slot in self._slots for form in slot.forms if is_unspaced(form)}
        for n in range(1, max((len(slot.forms) for slot in self._slots), default=0)):
            found |= differing_words(self.nth(0), self.nth(n))
        return sorted(found)

    def check_titles(self) -> None:
        """For a case whose gender varies: a title before the name must be of the name's gender."""
        compared = {attribute: groups[0] for attribute, groups in self._plan.listed.items()}
        genders = self._plan.listed.get("gender", GROUPS["gender"][:2])
        for gender in genders:
            titles = titles_in(self._fill(compared | {"gender": gender}))
            if wrong := [title for title in titles if title.gender != gender]:
                raise InputError(
                    f"It would put a {wrong[0].gender} title before a {gender} name. Spell out "
                    "every form that shows a gender, as in {Herr|Frau}, in this order: "
                    f"{', '.join(genders)}."
                )

    def _attribute_of(self, slot: Alternation) -> str:
        attribute, *others = self._plan.attributes
        if "gender" in self._plan.attributes:
            return "gender"
        # A name that shows the attribute has a gender too, with which two forms may agree.
        may_be_attribute = bool(others) or len(slot.forms) == len(self._plan.listed[attribute])
        is_named = self._is_shown or (bool(name_slots(self._text)) and not may_be_attribute)
        may_be_gender = is_named and len(slot.forms) == 2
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
        first, last = ({title.gender for title in titles_in(self.nth(n))} for n in (0, 1))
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
