"""An estimate, a limit and a change in plain words, from the wording that a metric declares."""

import math
import re
from collections.abc import Iterable

from pytest_fairness.statistics import Range
from pytest_fairness.verdict._evidence import EITHER_WAY, Evidence
from pytest_fairness.verdict._groups import subject_of
from pytest_fairness.verdict._limit import Limit
from pytest_fairness.verdict._rules import Change
from pytest_fairness.verdict._units import Figures, step_unit, value_unit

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
_NO_DIRECTION = "This gap has no direction: it does not say who is worse off."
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
        self._evidence, self._wording = evidence, evidence.wording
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
    def _is_clear(self) -> bool:
        """Whether the data rule out even treatment. A level makes no such claim."""
        return self._kind == "level" or not self._low <= self._ideal <= self._high

    def brief(self) -> str:
        """The estimate with its interval, for a row of a table."""
        if not self._is_known:
            return "too little data"
        return self._amount() + (" either way" if self._unsigned else "") + self._range()

    def sentence(self, *, is_pass: bool = True) -> str:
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
        ]
        clause = ", ".join(filter(None, pieces))
        if self._is_clear:
            return f"{capitalised(clause)}.{self._afterword()}"
        if "{direction}" in template or not is_pass:
            return f"{capitalised(clause)}."
        return f"No {'' if self._low == self._high else 'clear '}difference: {clause}."

    def _direction(self) -> str:
        above, below = self._wording.directions
        if not self._is_clear:
            return f"not clearly {above} or {below}"
        return above if self._value > self._ideal else below

    def _amount(self) -> str:
        write, low, high = self._figures, self._low, self._high
        if self._kind == "difference":
            return _signed(write, self._value, (low, high), self._wording.directions)
        if self._is_clear or self._kind == "log_odds" or low == high:
            return write(self._value)
        if low == self._ideal:
            return f"at most {write(high)}"
        if high == self._ideal:
            return f"at least {write(low)}"
        return f"between {write(low, brief=True)} and {write(high)}"

    def _range(self) -> str:
        if not (self._is_clear or self._kind == "log_odds"):
            return ""
        ends = self._low, self._high
        if self._kind == "difference":
            return self._figures.span(*sorted(map(abs, ends)))
        return self._figures.span(*ends)

    def _afterword(self) -> str:
        sides, subject = self._subject.sides, self._subject
        if sides and sides.rates:
            own, other = (f"{100 * rate:.3g}%" for rate in sides.rates)
            opening = "Over all cases, the" if self._unsigned else "The"
            both = f"{own} for {subject.who} and {other} for {subject.reference}"
            return f" {opening} rates were {both}."
        return f" {_NO_DIRECTION}" if self._kind == "gap" else ""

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
