"""Numbers in a metric's own units, rounded no further than the finding allows."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from pytest_fairness.reports._record import Scale
from pytest_fairness.statistics import Range
from pytest_fairness.verdict import Wording

_POINTS = " percentage points"
_MOST_EXTRA_DECIMALS = 4
_LARGEST_EXPONENT = 300


class Unit(NamedTuple):
    prefix: str = ""
    suffix: str = ""
    convert: Callable[[float], float] = float


def _percent(share: float) -> float:
    return 100 * share


def _chance(log_odds: float) -> float:
    """What a shift in log-odds makes of an even chance, in per cent."""
    return 50 + 50 * math.tanh(log_odds / 2)


def _exp(log_ratio: float) -> float:
    return math.exp(min(log_ratio, _LARGEST_EXPONENT))


def _power_of_ten(log_ratio: float) -> float:
    return _exp(log_ratio * math.log(10))


_UNITS = {
    "share": (Unit("", "%", _percent), Unit("", _POINTS, _percent)),
    "percent": (Unit("", "%", _percent), Unit("", _POINTS, _percent)),
    "%": (Unit("", "%"), Unit("", _POINTS)),
    "times": (Unit("", " times"), Unit()),
    "log ratio": (Unit("", " times", _exp), Unit("", "%", lambda x: 100 * (_exp(x) - 1))),
    "log10 ratio": (
        Unit("", " times", _power_of_ten),
        Unit("", "%", lambda x: 100 * (_power_of_ten(x) - 1)),
    ),
}
"""For each, the unit of a value, and that of a step from one value to another."""
_CHANCES = Unit("", "%", _chance), Unit("", _POINTS, lambda x: _chance(x) - 50)


def step_unit(wording: Wording) -> Unit:
    """The unit of a change in the metric."""
    return _units(wording)[1]


def value_unit(wording: Wording) -> Unit:
    is_step = wording.kind in ("difference", "gap") and wording.unit in ("share", "%")
    return step_unit(wording) if is_step else _units(wording)[0]


def _units(wording: Wording) -> tuple[Unit, Unit]:
    if wording.kind == "log_odds":
        return _CHANCES
    name = wording.unit
    if name and unicodedata.category(name[-1]) == "Sc":  # A currency sign.
        return Unit(prefix=name), Unit(prefix=name)
    plain = Unit(suffix=f" {name}" if name else "")
    return _UNITS.get(name, (plain, plain))


def tick_labels(scale: Scale, values: Sequence[float]) -> list[str]:
    """Round values of a metric, in the units of its sentences."""
    unit = value_unit(Wording("", scale["kind"], scale["unit"]))
    write = Figures(unit, values[0], (values[0], values[-1]), values)
    return [write.exact(value, brief=True) for value in values]


class Figures:
    """Writes the numbers of one estimate, all with the same decimals.

    The interval's width sets those. There are more where rounding would put a figure on one of the
    ``marks``, such as the limit, that it truly lies beside.
    """

    def __init__(self, unit: Unit, value: float, interval: Range, marks: Iterable[float]) -> None:
        self._unit = unit
        own = [unit.convert(x) for x in (value, *interval) if math.isfinite(x)] or [0.0]
        others = [unit.convert(x) for x in marks if math.isfinite(x)]
        margin = round((max(own) - min(own)) / 2, 9)
        fewest = max(0, -math.floor(math.log10(margin))) if margin else _decimals_of(own[0], 3)
        if unit.suffix == " times":
            fewest = max(fewest, 1)
        for decimals in range(fewest, fewest + _MOST_EXTRA_DECIMALS + 1):
            if all(
                math.isclose(x, mark, abs_tol=1e-9) or round(x, decimals) != round(mark, decimals)
                for x, mark in product(own, others)
            ):
                break
        self._decimals = decimals

    def __call__(self, x: float, *, brief: bool = False) -> str:
        """``brief`` leaves out a unit that is a word."""
        return self._write(self._unit.convert(x), self._decimals, brief)

    def exact(self, x: float, *, brief: bool = False) -> str:
        """A limit, as the user wrote it if the unit allows."""
        number = self._unit.convert(x)
        decimals = _decimals_of(number, 6)
        is_exact = math.isclose(number, round(number, decimals), rel_tol=1e-12)
        if not is_exact:
            decimals = max(self._decimals, _decimals_of(number, 3 if abs(number) < 10 else 2))
        return self._write(number, decimals, brief)

    def span(self, low: float, high: float) -> str:
        """An interval in brackets, after a space. One of no width is left out."""
        first, second = self(low, brief=True), self(high, brief=True)
        return "" if first == second else f" ({first} to {second})"

    def _write(self, number: float, decimals: int, brief: bool) -> str:
        prefix, suffix, _ = self._unit
        if prefix and decimals == 1:
            decimals = 2
        digits = f"{abs(number):,.{decimals}f}" if abs(number) < 1e15 else f"{abs(number):.2g}"
        sign = "-" if round(number, decimals) < 0 else ""
        if brief and suffix.startswith(" "):
            suffix = ""
        elif digits == "1" and suffix == _POINTS:
            suffix = suffix.removesuffix("s")
        return f"{sign}{prefix}{digits}{suffix}"


def _decimals_of(number: float, significant: int) -> int:
    """How many decimals it has, when it is rounded to so many significant digits."""
    mantissa, _, exponent = f"{round(number, 9):.{significant}g}".partition("e")
    return max(0, len(mantissa.partition(".")[2]) - int(exponent or 0))
