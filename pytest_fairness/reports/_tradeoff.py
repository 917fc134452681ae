"""The plot of each remedy's bias against its utility, as one SVG file."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, SubElement, tostring

from pytest_fairness.reports._plots import Axis
from pytest_fairness.reports._words import visible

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
