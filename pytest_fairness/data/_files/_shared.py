"""What every parser of case files gives, and the limits that they all keep."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from pytest_fairness._errors import InputError

MAX_BYTES = 200_000_000
MAX_LINES = 10_000_000
MAX_CASES = 1_000_000
MAX_TEXT = 1_000_000
MAX_COLUMNS = 1_000
MAX_DEPTH = 100

LocatedValue = tuple[str, Any]
"""Where a case stands, and the case: a text, a sequence of values, or a mapping of columns."""

Layouts = Sequence[Sequence[str]]
"""The sets of columns that make a case, in order of preference."""


def over_limit(where: str, limit: int, things: str) -> InputError:
    return InputError(
        f"{where} has more than {limit:,} {things}, which is the limit. Split it or trim it."
    )


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """The same for ``Prompt A``, ``prompt-a`` and ``prompt_a``."""
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()


def layout_in(keys: Collection[str], layouts: Layouts) -> Sequence[str] | None:
    """The first layout whose columns are all among the column ``keys``."""
    for layout in layouts:
        if all(column_key(column) in keys for column in layout):
            return layout
    return None


def lone_column(layouts: Layouts) -> str | None:
    """The column that a bare text fills, if a bare text makes a case."""
    return next((layout[0] for layout in layouts if len(layout) == 1), None)


def describe_layouts(layouts: Layouts) -> str:
    return ", or ".join(" and ".join(map(repr, layout)) for layout in layouts)


def excerpt(value: object) -> str:
    """A value for a message: short, and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 50 else text[:47] + "...")
