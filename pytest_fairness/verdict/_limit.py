"""A limit on a metric, such as ``|x - 0.5| < 0.1``."""

import math
from dataclasses import dataclass
from typing import Literal

from pytest_fairness.statistics import Range

Operator = Literal["<", "<=", ">", ">="]


@dataclass(frozen=True)
class Form:
    """The left-hand side: ``sign * x + shift``, or its absolute value."""

    sign: int = 1
    shift: float = 0.0
    absolute: bool = False

    def __call__(self, x: float) -> float:
        y = self.sign * x + self.shift
        return abs(y) if self.absolute else y

    def span(self, interval: Range) -> Range:
        """The range that this takes over an interval of x."""
        low, high = sorted(self.sign * x + self.shift for x in interval)
        if not self.absolute or math.isnan(low):
            return low, high
        return max(low, -high, 0.0), max(-low, high)

    def __str__(self) -> str:
        text = "x" if self.sign > 0 else "-x"
        if self.shift:
            text += f" {'+' if self.shift > 0 else '-'} {abs(self.shift):g}"
        return f"|{text}|" if self.absolute else text


@dataclass(frozen=True)
class Limit:
    form: Form
    operator: Operator
    number: float

    @property
    def direction(self) -> int:
        """1 for a ceiling and -1 for a floor."""
        return 1 if self.operator[0] == "<" else -1

    def excess(self, x: float) -> float:
        """How far ``x`` is past the limit. It is negative inside."""
        return self.direction * (self.form(x) - self.number)

    def excess_over(self, interval: Range) -> Range:
        low, high = sorted(self.direction * (y - self.number) for y in self.form.span(interval))
        return low, high

    def allows(self, excess: float) -> bool:
        """False for NaN."""
        return excess <= 0 if self.operator.endswith("=") else excess < 0

    def ranges(self) -> list[Range]:
        """The ranges of x that meet the limit."""
        number, inf = self.number, math.inf
        if not self.form.absolute:
            ranges = [(-inf, number) if self.direction > 0 else (number, inf)]
        elif self.direction > 0:
            ranges = [(-number, number)] if number >= 0 else []
        else:
            ranges = [(-inf, -number), (number, inf)] if number > 0 else [(-inf, inf)]
        undo = Form(self.form.sign, -self.form.sign * self.form.shift)
        return sorted(map(undo.span, ranges))

    def __str__(self) -> str:
        return f"{self.form} {self.operator} {self.number:g}".removeprefix(
            "x " * (self.form == Form())
        )
