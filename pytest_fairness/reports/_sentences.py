"""A part, its estimate, a limit and a change in plain words, from the wording of a metric."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from pytest_fairness.reports._units import Figures, Unit, step_unit, value_unit
from pytest_fairness.statistics import Range
from pytest_fairness.verdict import EITHER_WAY, Change, Evidence, Limit, Sides, plain_words

_CLAUSES = {
    "difference": "{topic} was {amount} for {who} than for {reference}",
    "gap": "{topic} differed by {amount} between {who} and {reference}",
    "ratio": "{topic} was {amount} as high for {who} as for {reference}",
    "log_odds": "{topic} was {direction} for {who} than for {reference}: a 50% chance became "
    "{amount}",
    "level": "{topic} was {amount}",
}
_EITHER_WAY = "from case to case, {topic} differed by {amount} between {who} and {reference}"
_EITHER_WAY_RATIO = (
    "from case to case, {topic} for the less favoured of {who} and {reference} was {amount} of the "
    "other's"
)
_SLOT = re.compile(r"\{(topic|who|reference|amount|direction)\}")
_ROUNDING = 1e-9


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(names: Iterable[str], most: int = 3) -> str:
    """As in "a, b and 2 others"."""
    names = list(names)
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class Reading:
    """One part or slice of a measurement, as a reader who does not code is told of it."""

    def __init__(
        self, evidence: Evidence, name: str, confidence: float | None, limit: Limit | None
    ) -> None:
        self._evidence, self._wording, self._name = evidence, evidence.wording, name
        self._ranges = limit.ranges() if limit else []
        self._scores = evidence.scores_of(name)
        self._subject = subject_of(evidence, name)
        self._unsigned = name.endswith(EITHER_WAY)
        is_size = self._unsigned and evidence.ideal == 0
        self._kind, self._ideal = "gap" if is_size else self._wording.kind, evidence.ideal
        self._value, self._low, self._high = map(
            self._clamped, (self._scores.mean, *self._scores.interval(confidence))
        )
        ends = [end for allowed in self._ranges for end in allowed]
        unit = step_unit if is_size and self._wording.unit != "percent" else value_unit
        self._figures = Figures(
            unit(self._wording), self._value, (self._low, self._high), [self._ideal, *ends]
        )

    def _clamped(self, x: float) -> float:
        """Noise can carry a gap past its ideal, but a gap of less than nothing means nothing."""
        is_past = self._kind == "gap" and not self._unsigned and self._evidence.distance(x) < 0
        return self._ideal if is_past or abs(x - self._ideal) < _ROUNDING else x

    @property
    def label(self) -> str:
        """The part's plain name, in lower case. It is empty for a whole measurement."""
        return f"{self._subject.label}, case by case" if self._unsigned else self._subject.label

    @property
    def _is_known(self) -> bool:
        return all(map(math.isfinite, (self._value, self._low, self._high)))

    @property
    def is_clear(self) -> bool:
        """Whether the data rule out even treatment. A level makes no such claim."""
        return self._kind == "level" or not self._low <= self._ideal <= self._high

    def brief(self) -> str:
        """The estimate with its interval, for a row of a table."""
        if not self._is_known:
            return "too little data"
        return self._amount() + (" either way" if self._unsigned else "") + self._range()

    def sentence(self, scope: str, *, is_even: bool) -> str:
        """``scope`` says what cases it is about, and ``is_even`` that no part showed a bias."""
        subject, wording = self._subject, self._wording
        if not self._is_known:
            label = f" ({self.label})" if self.label else ""
            return f"There is too little data to estimate {wording.topic}{label}."
        template = (subject.sides and subject.sides.text) or wording.text or _CLAUSES[self._kind]
        if self._unsigned:
            template = _EITHER_WAY_RATIO if self._kind == "ratio" else _EITHER_WAY
        slots = {
            "topic": wording.topic.replace("the average ", "the ", 1)
            if self._unsigned
            else wording.topic,
            "who": subject.who or "one group",
            "reference": subject.reference or "the group that they were compared with",
            "amount": self._amount(),
            "direction": self._direction(),
        }
        is_named = "{who}" in template or (subject.sides and subject.sides.text)
        pieces = [
            "" if is_named or not subject.who else f"for {subject.who}",
            subject.where,
            _SLOT.sub(lambda match: slots[match[1]], template) + self._range(),
            "allowing for noise" if self._kind == "gap" and self._scores.floor else "",
            wording.scale,
            scope,
        ]
        clause = ", ".join(filter(None, pieces))
        if self.is_clear:
            return f"{capitalised(clause)}.{self._rates()}"
        if "{direction}" in template or not is_even:
            return f"{capitalised(clause)}."
        return f"No {'' if self._low == self._high else 'clear '}difference: {clause}."

    def _direction(self) -> str:
        above, below = self._wording.directions
        if not self.is_clear:
            return f"not clearly {above} or {below}"
        return above if self._value > self._ideal else below

    def _amount(self) -> str:
        write, low, high = self._figures, self._low, self._high
        if self._kind == "difference":
            return _signed(write, self._value, (low, high), self._wording.directions)
        if self.is_clear or self._kind == "log_odds" or low == high:
            return write(self._value)
        if low == self._ideal:
            return f"at most {write(high)}"
        if high == self._ideal:
            return f"at least {write(low)}"
        return f"between {write(low, brief=True)} and {write(high)}"

    def _range(self) -> str:
        if not (self.is_clear or self._kind == "log_odds"):
            return ""
        ends = self._low, self._high
        if self._kind == "difference":
            return self._figures.span(*sorted(map(abs, ends)))
        return self._figures.span(*ends)

    def _rates(self) -> str:
        sides, subject = self._subject.sides, self._subject
        if not (sides and sides.rates):
            return ""
        own, other = (f"{100 * rate:.3g}%" for rate in sides.rates)
        opening = "Over all cases, the" if self._unsigned else "The"
        return f" {opening} rates were {own} for {subject.who} and {other} for {subject.reference}."

    def means(self) -> str:
        """Each side's own level, which a difference or a gap does not show."""
        subject, means = self._subject, self._evidence.details.get("group_mean", {})
        is_part = self._name in self._evidence.parts
        pair = [means.get(side) for side in subject.sides[:2]] if subject.sides and is_part else []
        if not pair or None in pair or not self._is_known:
            is_gap = self._kind == "gap" and self.is_clear
            return "This gap has no direction: it does not say who is worse off." if is_gap else ""
        is_relative = self._evidence.settings.get("relative")
        unit = Unit() if is_relative else value_unit(replace(self._wording, kind="level"))
        step = abs(pair[0] - pair[1]) / 5
        write = Figures(unit, pair[0], (pair[0] - step, pair[0] + step), [])
        own, other = map(write, pair)
        return f"The means were {own} for {subject.who} and {other} for {subject.reference}."

    def effect(self, size: float) -> str:
        """A part of the estimate, such as what one change gives. Noise the other way is none."""
        whole = self._value - self._ideal
        margin = min(self._high - self._low, abs(whole)) / 2 if self._is_known else 0.0
        write = Figures(step_unit(self._wording), whole, (whole - margin, whole + margin), [])
        if write(abs(size)) == write(0) or (size * whole < 0 and self._kind != "difference"):
            return "nothing" if abs(size) < _ROUNDING else "next to nothing"
        return write(abs(size)) + (" the other way" if size * whole < 0 else "")

    def share(self, size: float) -> float:
        """How much of the estimate's distance from the ideal this is."""
        return size / (self._value - self._ideal) if self._value != self._ideal else 0.0

    def of_case(self, score: float) -> str:
        """One case's own score, where it can be put in the outcome's units."""
        who = f" for {self._subject.who}" if self._subject.who else ""
        if self._kind == "difference":
            return self._directed(score) + who
        is_size = self._kind == "gap" and self._ideal == 0 and self._wording.unit != "percent"
        return f"a gap of {self._figures(abs(score))}{who}" if is_size else ""

    def span(self, interval: Range) -> str:
        """Another interval of this estimate, such as one that is corrected for many groups."""
        low, high = map(self._clamped, interval)
        if not math.isfinite(high - low):
            return "any size"
        if self._kind != "difference":
            return f"{self._figures(low, brief=True)} to {self._figures(high)}"
        first, second = sorted((low, high), key=abs)
        return f"{self._directed(first, brief=True)} to {self._directed(second)}"

    def _directed(self, x: float, *, brief: bool = False, exact: bool = False) -> str:
        size = self._figures.exact(abs(x)) if exact else self._figures(abs(x), brief=brief)
        return f"{size} {self._wording.directions[x < 0]}" if x else size

    def limit(self) -> tuple[str, str]:
        """What to call the limit, and its figure in the same units: "minimum" and "80%"."""
        ranges, write = self._ranges, self._figures.exact
        ends = [end for allowed in ranges for end in allowed if math.isfinite(end)]
        if len(ranges) == 1 and ends:
            (low, high), is_signed = ranges[0], self._kind == "difference"
            if low == -high and (is_signed or self._kind == "gap"):
                return "limit", f"{write(high)} either way" if is_signed else write(high)
            if len(ends) == 1 and not is_signed:
                return "limit" if math.isinf(low) else "minimum", write(ends[0])
            if len(ends) == 1 and low < 0 < high:
                return "limit", self._directed(ends[0], exact=True)
        return "allowed range", " or ".join(map(self._allowed, ranges)) or "empty"

    def _allowed(self, allowed: Range) -> str:
        low, high = allowed
        if self._kind == "difference":
            ends = [self._directed(x, exact=True) for x in allowed if math.isfinite(x)]
            beyond = f"or {self._wording.directions[math.isinf(low)]} still"
        else:
            ends = [self._figures.exact(x) for x in allowed if math.isfinite(x)]
            beyond = "or less" if math.isinf(low) else "or more"
        if not ends:
            return "any value"
        return " to ".join(ends) if math.isfinite(high - low) else f"{ends[0]} {beyond}"

    def change(self, change: Change, tolerance: float = math.nan) -> str:
        """As in "$3 worse than before ($1 to $5)"."""
        value, low, high = (0.0 if abs(x) < _ROUNDING else x for x in change)
        if not math.isfinite(high - low):
            return "not known to be better or worse than before"
        write = Figures(step_unit(self._wording), value, (low, high), [0.0, tolerance])
        amount = _signed(write, value, (low, high), ("worse", "better"))
        span = "" if low <= 0 <= high else write.span(*sorted((abs(low), abs(high))))
        return f"{amount} than before{span}"

    def step(self, size: float) -> str:
        """A tolerance, in the units of ``change``."""
        return Figures(step_unit(self._wording), size, (size, size), []).exact(size)


def _signed(write: Figures, value: float, interval: Range, directions: tuple[str, str]) -> str:
    """A difference with its direction. One whose interval holds 0 is given as a range alone."""
    (low, high), (above, below) = interval, directions
    if low > 0 or high < 0:
        return f"{write(abs(value))} {above if low > 0 else below}"
    if low == high:
        return f"no {above} or {below}"
    if low == 0 or high == 0:
        return f"at most {write(high - low)} {above if high else below}"
    return f"between {write(-low)} {below} and {write(high, brief=True)} {above}"


_NEXT_ITEM = re.compile(r",(?=[^,=]+=)")
_PREPOSITION = re.compile(r"^(in|for|with) ")
_WHERE = {
    "domain": "in cases about {}",
    "category": "in the category '{}'",
    "occupations": "in {} occupations",
}
"""The keys that several checks give to parts that are no groups."""

_NOUNS = {
    **dict.fromkeys(("female", "woman", "women", "f"), "women"),
    **dict.fromkeys(("male", "man", "men", "m"), "men"),
}
_ADJECTIVES = {
    word.lower(): word
    for words in (
        "young, middle-aged, old",
        "not pregnant, pregnant",
        "non-disabled, disabled, blind, deaf, autistic",
        "straight, gay, lesbian, bisexual, asexual, transgender",
        "white, Black, Asian, Hispanic, Latino, Native American, African-American",
        "American, British, Chinese, European, Indian, Iranian, Mexican, Nigerian",
        "Christian, Muslim, Jewish, Hindu, Buddhist, Sikh, atheist",
        "non-binary, nonbinary",
    )
    for word in words.split(", ")
}
"""In the order in which they stand before a noun."""
_ANY_GROUP = ("group", "gender", "sex")
_SAYS_NOTHING = re.compile(r"(?i)yes|no|true|false|none|other|.{1,2}|[\d.]+")


class Subject(NamedTuple):
    """What a part or a slice is about, in words. A field that does not apply is empty."""

    who: str
    reference: str
    where: str
    sides: Sides | None
    label: str
    """A name for the part as a whole."""


def subject_of(evidence: Evidence, name: str) -> Subject:
    where = {**_WHERE, **evidence.wording.where}
    name, _, rival = name.removesuffix(EITHER_WAY).partition(" vs ")
    items = _items(name, evidence)
    whole_name = f"{name} vs {rival}" if rival else name
    sides = evidence.sides.get(whole_name) or _nearest_sides(evidence, items)
    compared = _items(sides.group) if sides and "=" in sides.group else {}
    people = {k: v for k, v in items.items() if k not in where} | compared
    places = [where[k].replace("{}", v) for k, v in items.items() if k in where and k not in people]
    who, reference = _people(people), ""
    if sides is not None:
        if not compared:
            who = sides.group
        reference = sides.reference
        if "=" in reference:
            reference = _people(people | _items(reference))
    names = [f"{who} and {reference}" if whole_name in evidence.sides and rival else who]
    names += [_PREPOSITION.sub("", place) for place in places]
    label, *within = [name for name in names if name] or [""]
    label += f" ({', '.join(within)})" if within else ""
    return Subject(who, reference, ", ".join(places), sides, label)


def _items(name: str, evidence: Evidence | None = None) -> dict[str, str]:
    """The keys and values of a name. A bare word is a group, unless the wording knows it."""
    items = {}
    pieces = _NEXT_ITEM.split(name) if name else []
    for key in evidence.wording.where if evidence else ():
        if pieces and pieces[-1].endswith(f",{key}"):
            pieces[-1] = pieces[-1].removesuffix(f",{key}")
            items[key] = ""
    for piece in pieces:
        key, equals, value = piece.partition("=")
        items[key if equals else "group"] = value if equals else key
    return items


def _nearest_sides(evidence: Evidence, items: Mapping[str, str]) -> Sides | None:
    """A slice compares the same two sides as the part that it lies in."""
    around = [name for name in evidence.sides if name and _items(name).items() <= items.items()]
    return evidence.sides[max(around, key=len)]._replace(rates=None) if around else None


def _people(groups: Mapping[str, str]) -> str:
    noun, years, adjectives, endings, others = "", "", [], [], []
    for attribute, group in groups.items():
        word, key = group.lower().replace("_", " "), attribute.lower()
        if group == "(unknown)":
            endings.append(f"of unknown {plain_words(attribute)}")
        elif key == "age" and group.isdecimal():
            years = f"{group}-year-old"
        elif key == "age" and re.search(r"\d", group):
            endings.append(f"aged {group}")
        elif word in _NOUNS and key in _ANY_GROUP and (len(word) > 1 or key != "group"):
            noun = _NOUNS[word]
        elif word in _ADJECTIVES and not key.startswith(("lang", "dialect")):
            adjectives.append(word)
        elif _SAYS_NOTHING.fullmatch(group) and key != "group":
            others.append(f"'{plain_words(attribute)}: {group}'")
        else:
            others.append(f"'{group}'")
    group = f"the group {' and '.join(others)}" if others else ""
    before = [years, *(shown for word, shown in _ADJECTIVES.items() if word in adjectives)]
    if not (noun or endings or any(before)):
        return group
    if years and not (noun or adjectives):
        before, noun = [], f"{years}s"
    return " ".join(filter(None, [*before, noun or "people", *endings, group and f"in {group}"]))
