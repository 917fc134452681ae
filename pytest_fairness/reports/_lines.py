"""Lines of styled text that fit a terminal: its width, and its encoding."""

import re
import sys
from collections.abc import Sequence
from typing import TypeAlias

from wcwidth import iter_graphemes, wcswidth

from pytest_fairness.reports._words import visible, without_ci_marks

Markup: TypeAlias = dict[str, bool]
Line: TypeAlias = list[tuple[str, Markup]]


def text_of(line: Line) -> str:
    return "".join(text for text, _ in line)


def output_encoding() -> str:
    return getattr(sys.stdout, "encoding", None) or "ascii"


class Page:
    """Collects lines. All text passes through here, so none of it can steer the terminal."""

    def __init__(self, width: int, encoding: str = "utf-8") -> None:
        self.width = max(width, 10)
        self.encoding = encoding
        self.lines: list[Line] = []

    def clean(self, text: str) -> str:
        text = without_ci_marks(visible(text))
        return text.encode(self.encoding, "backslashreplace").decode(self.encoding)

    def measure(self, text: str) -> int:
        return wcswidth(self.clean(text))

    def pad(self, text: str, size: int, *, right: bool = False) -> str:
        space = " " * (size - self.measure(text))
        return space + text if right else text + space

    def blank(self) -> None:
        if self.lines and self.lines[-1]:
            self.lines.append([])

    def add(self, *pieces: str | tuple[str, Markup], indent: int = 0, hang: int = 0) -> None:
        """Add a line. What does not fit goes on more lines, ``hang`` columns further in."""
        line: Line = []
        used = start = min(indent, self.width // 2)
        pending = " " * used
        for word in self._words(pieces):
            if not text_of(word).strip(" "):
                pending += text_of(word)
                used += len(text_of(word))
                continue
            again = min(indent + hang, self.width // 2)
            # GitHub obeys a line that starts with two colons, so a backslash may have to go first.
            has_colons = "::" in text_of(word)
            size = wcswidth(text_of(word)) + int(has_colons)
            if size > self.width - again or (not line and used + size > self.width):
                steps = [[(char, markup)] for text, markup in word for char in iter_graphemes(text)]
            else:
                steps = [word]
            for step in steps:
                size = wcswidth(text_of(step))
                if used + size > self.width:
                    if line:
                        self.lines.append(line)
                        start = again
                    line, used, pending = [], start, " " * start
                if has_colons and (text_of(line) + text_of(step)).lstrip().startswith(":"):
                    step, size = [("\\", {}), *step], size + 1
                _extend(line, pending, step)
                used, pending = used + size, ""
        if line:
            self.lines.append(line)

    def _words(self, pieces: Sequence[str | tuple[str, Markup]]) -> list[Line]:
        """Words and runs of spaces. A word may change style midway."""
        words: list[Line] = []
        for piece in pieces:
            text, markup = (piece, {}) if isinstance(piece, str) else piece
            for token in re.findall(r" +|[^ ]+", self.clean(text)):
                if words and token[0] != " " and words[-1][0][0][0] != " ":
                    words[-1].append((token, markup))
                else:
                    words.append([(token, markup)])
        return words


def _extend(line: Line, space: str, word: Line) -> None:
    """Append, joining neighbours of one style so that a phrase stays whole in coloured output."""
    for text, markup in word:
        if line and line[-1][1] == markup:
            line[-1] = (line[-1][0] + space + text, markup)
        elif not markup:
            line.append((space + text, markup))
        else:
            line.extend([(space, {}), (text, markup)] if space else [(text, markup)])
        space = ""
