"""The geometry of the HTML report's plots, and the plot of remedies' bias against utility."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, SubElement, tostring

from pytest_fairness.reports._record import Estimate, GridRecord, PartRecord, Record
from pytest_fairness.reports._units import tick_labels
from pytest_fairness.reports._words import visible

SHADES = 5
MOST_ROWS = 100


class Axis:
    """Places a record's estimates, limits and ideal along a line, in percent of its length."""

    def __init__(self, record: Record, rows: Sequence[PartRecord | Record] = ()) -> None:
        """``rows`` are the estimates to make room for, if they are not the record's own."""
        self._scale = record.get("scale")
        self.limits = sorted({end for ends in record["allowed"] for end in ends if end is not None})
        shown = [*self.limits, record["ideal"]]
        for row in rows or [*record["parts"]] or [record]:
            for estimate in filter(None, (row, row["baseline"])):
                shown += [estimate["value"], estimate["low"], estimate["high"]]
        self._ideal = record["ideal"]
        known = [max(-1e100, min(x, 1e100)) for x in shown if x is not None] or [0.0]
        low, high = min(known), max(known)
        margin = (high - low) * 0.08
        if margin <= 1e-9 * max(abs(high), 1):
            margin = max(abs(high), 1) / 2
        self.start, self.end = low - margin, high + margin
        self.bands = [self.span(*ends) for ends in record["allowed"]]

    def at(self, value: float) -> float:
        return round(max(0.0, min(100 * (value - self.start) / (self.end - self.start), 100)), 2)

    def span(self, low: float | None, high: float | None) -> tuple[float, float]:
        """An open end runs to the edge."""
        return 0 if low is None else self.at(low), 100 if high is None else self.at(high)

    def whisker(self, estimate: Estimate) -> tuple[float, float] | None:
        low, high = estimate["low"], estimate["high"]
        return None if low is None and high is None else self.span(low, high)

    def drawn(self, estimate: Estimate, width: int = 25) -> str:
        """The estimate and its interval in characters, with ``|`` at a limit and ``:`` at ideal."""
        cells = [" "] * width

        def place(percent: float) -> int:
            return round(percent * (width - 1) / 100)

        low, high = map(place, self.whisker(estimate) or (100, 0))
        cells[low : high + 1] = "-" * (high + 1 - low)
        marks = [(self._ideal, ":"), *((x, "|") for x in self.limits), (estimate["value"], "o")]
        for value, mark in marks:
            if value is not None:
                cells[place(self.at(value))] = mark
        return "".join(cells)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, at most six of them."""
        rough = (self.end - self.start) / 5.5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * m for m in (1, 2, 2.5, 5, 10) if power * m >= rough)
        steps = range(math.ceil(self.start / step), math.floor(self.end / step) + 1)
        values = [i * step for i in steps]
        labels = tick_labels(self._scale, values) if self._scale else [f"{x:g}" for x in values]
        return list(zip(map(self.at, values), labels, strict=True))


class Cell(NamedTuple):
    value: float | None
    shade: int
    """From ``-SHADES`` (farthest below the ideal) to ``SHADES``."""


class HeatMap(NamedTuple):
    centre: float
    reach: float
    """The distance from the centre that takes the darkest shade."""
    rows: list[tuple[str, list[Cell]]]
    """The most uneven first."""


def heat_map(record: Record, grid: GridRecord) -> HeatMap:
    centre = record["ideal"] or 0.0

    def farthest(values: Iterable[float | None]) -> float:
        return max((min(abs(v - centre), 1e100) for v in values if v is not None), default=0.0)

    # The limit is a floor for the scale, so that a fair model's noise is not painted dark.
    limit = farthest(end for ends in record["allowed"] for end in ends)
    reach = max([limit, *map(farthest, grid["values"])]) or 1.0

    def cell(value: float | None) -> Cell:
        share = 0.0 if value is None else max(-1.0, min((value - centre) / reach, 1.0))
        return Cell(value, round(share * SHADES))

    rows = sorted(zip(grid["rows"], grid["values"], strict=False), key=lambda r: -farthest(r[1]))
    return HeatMap(centre, reach, [(name, [*map(cell, row)]) for name, row in rows[:MOST_ROWS]])


Figure: TypeAlias = tuple[float, float, float]
"""A value, and the two ends of its interval."""

_LEFT, _TOP, _WIDTH, _HEIGHT, _PANEL = 70, 24, 420, 300, 380
_KEY_LINE = 18
_COLOURS = {"better": "#0072b2", "unclear": "#666666", "original": "#000000"}
_BAD = "#d55e00"


class Point(NamedTuple):
    name: str
    status: str
    utility: Figure
    bias: Figure


def tradeoff_plot(
    metric: str, original: Figure, panels: Mapping[str, tuple[float, Sequence[Point]]]
) -> str:
    """A panel for each measure of utility, by its title: its limit, and the remedies that have it.

    The original model has a utility of 1 on every measure.
    """
    filled = {title: panel for title, panel in panels.items() if panel[1]}
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif"})
    SubElement(svg, "title").text = visible(f"{metric} against utility, for each remedy")
    _add(svg, "rect", width="100%", height="100%", fill="white")
    top = _TOP
    for title, (limit, points) in filled.items():
        shown = [Point("no remedy", "original", (1.0, 1.0, 1.0), original), *points]
        _panel(_add(svg, "g", transform=f"translate({_LEFT} {top})"), metric, title, limit, shown)
        top += max(_PANEL, _KEY_LINE * (len(shown) + 2))
    if not filled:
        _add(svg, "text", "No remedy has both a bias and a utility to show.", x=_LEFT, y=top)
    svg.attrib |= {"viewBox": f"0 0 800 {max(top, 2 * _TOP)}", "font-size": "12"}
    return tostring(svg, encoding="unicode") + "\n"


def _panel(parent: Element, metric: str, title: str, limit: float, points: Sequence[Point]) -> None:
    across = _axis((point.utility for point in points), limit)
    up = _axis((point.bias for point in points), 0.0)

    def x(value: float) -> float:
        return round(across.at(value) * _WIDTH / 100, 1)

    def y(value: float) -> float:
        return round((100 - up.at(value)) * _HEIGHT / 100, 1)

    def write(text: str, anchor: str = "middle", **place: object) -> None:
        _add(parent, "text", text, text_anchor=anchor, **place)

    _add(parent, "rect", width=_WIDTH, height=_HEIGHT, fill="none", stroke="#999999")
    for _, label in across.ticks():
        write(label, x=x(float(label)), y=_HEIGHT + 16)
    for _, label in up.ticks():
        write(label, "end", x=-6, y=y(float(label)) + 4)
    write(f"{title} (dashed: the limit)", x=_WIDTH / 2, y=_HEIGHT + 38)
    write(f"{metric}, distance from ideal", transform=f"translate(-50 {_HEIGHT / 2}) rotate(-90)")
    _add(parent, "path", d=f"M{x(limit)} 0V{_HEIGHT}", stroke="#999999", stroke_dasharray="4")
    for number, (name, status, utility, bias) in enumerate(points):
        colour = _COLOURS.get(status, _BAD)
        at = x(utility[0]), y(bias[0])
        whiskers = f"M{x(utility[1])} {at[1]}H{x(utility[2])}M{at[0]} {y(bias[1])}V{y(bias[2])}"
        _add(parent, "path", d=whiskers, stroke=colour, opacity=0.4)
        _add(parent, "circle", cx=at[0], cy=at[1], r=8, fill=colour)
        write(str(number), x=at[0], y=at[1] + 4, fill="white", font_size=10)
        key = f"{number}  {name} ({status})" if number else f"{number}  {name}"
        write(key, "start", x=_WIDTH + 16, y=_KEY_LINE * number + 12, fill=colour)


def _axis(figures: Iterable[Figure], mark: float) -> Axis:
    rows = [
        {
            end: v if math.isfinite(v) else None
            for end, v in zip(("value", "low", "high"), figure, strict=True)
        }
        | {"baseline": None}
        for figure in figures
    ]
    record: Any = {"allowed": [], "ideal": mark if math.isfinite(mark) else None, "parts": rows}
    return Axis(record)


def _add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    element = SubElement(parent, tag, named)
    element.text = text and visible(text)
    return element
