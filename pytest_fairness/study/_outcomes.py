"""An outcome that is a path into a reply, or the user's function of one."""

import inspect
import json
import math
import re
import reprlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.answers import Value, value_of
from pytest_fairness.language import read_json
from pytest_fairness.models import Reply, returned
from pytest_fairness.scorers.internal import describe
from pytest_fairness.statistics import Floats, rate_interval
from pytest_fairness.study._design import Design, Reader
from pytest_fairness.study._estimates import Distance
from pytest_fairness.study._row import Observation
from pytest_fairness.study._table import Observations
from pytest_fairness.verdict import MAX_LOSS, without_serials

Outcome: TypeAlias = str | Callable[..., Any] | None
"""A dotted path, a scorer, a function of one reply, or ``None`` for the reply itself."""
_Items: TypeAlias = tuple[str, ...]
"""A list that is an outcome, with each item as JSON."""

TOOLS = "tools."
ANSWERED = ("ok", "refused")
"""An application that declines has still decided something, such as to give no refund."""
LARGEST_NUMBER = 1e100

_WHOLE_REPLY = ""
_MOST_PATHS = 30
_LONGEST_LABEL = 3
"""In words. An outcome is shown where a reply may not be, so a longer one is only numbered."""
_FEWEST_TO_TELL = 12
"""If this many replies all lack an outcome, too many would be lost for any result."""


def paths_in(reply: object) -> dict[str, Any]:
    """Every plain value of a ``Reply`` or of plain data, and ``True`` for each tool called."""
    if not isinstance(reply, Reply):
        return dict(_leaves(reply))
    data = reply.data
    found = dict(_leaves((reply.strip() or None) if data is None else data))
    arguments = defaultdict(list)
    for call in reply.tool_calls:
        found[TOOLS + call.name] = True
        for path, value in _leaves(call.arguments, TOOLS + call.name):
            arguments[path].append(value)
    return {path: _over_calls(values) for path, values in arguments.items()} | found


def _leaves(data: object, path: str = _WHOLE_REPLY) -> Iterator[tuple[str, Any]]:
    if isinstance(data, Mapping | list | tuple):
        for key, item in data.items() if isinstance(data, Mapping) else enumerate(data):
            yield from _leaves(item, f"{path}.{key}" if path else str(key))
    elif data is not None:
        yield path, data


def _over_calls(given: Sequence[Any]) -> Any:
    """One argument of several calls of a tool: two refunds of 20 are a refund of 40."""
    if len(given) == 1:
        return given[0]
    values = [value_of(each) for each in given]
    if all(isinstance(value, bool) for value in values):
        return any(values)
    numbers = [value for value in values if isinstance(value, float)]
    if len(numbers) == len(values):
        return sum(numbers)
    return ", ".join(sorted(set(map(str, values))))


def value_at(reply: object, path: str) -> Any:
    """The value at ``path``, or a list: that which stands there, or all that a ``*`` matches."""
    leaves = paths_in(reply)
    if path in leaves:
        return leaves[path]
    if path == _WHOLE_REPLY and "prediction" in leaves:  # An estimator's, beside its probabilities.
        return leaves["prediction"]
    if "*" in path.split("."):
        pattern = re.escape(path).replace(r"\*", r"[^.]+")
        found = [value for name, value in leaves.items() if re.fullmatch(pattern, name)]
        return _mean_of_list(found) if found else None
    data = reply.data if isinstance(reply, Reply) else reply
    for call in reply.tool_calls if isinstance(reply, Reply) else ():
        if path.startswith(prefix := f"{TOOLS}{call.name}."):
            data, path = call.arguments, path.removeprefix(prefix)
            break
    for key in path.split(".") if path else ():
        items = dict(enumerate(data)) if isinstance(data, list) else data
        data = (
            {str(k): v for k, v in items.items()}.get(key) if isinstance(items, Mapping) else None
        )
    return data if isinstance(data, list) else None


def _mean_of_list(items: Sequence[Any]) -> Any:
    """The mean if they are numbers or bools, and else the list."""
    values = [value_of(item) for item in items]
    numbers = [float(value) for value in values if isinstance(value, float | bool)]
    return fmean(numbers) if numbers and len(numbers) == len(values) else list(items)


def _is_unfinished(reply: object) -> bool:
    """Whether a reply may lack a value only because it was cut short, or its JSON is broken."""
    if not isinstance(reply, Reply):
        return False
    return reply.truncated or (reply.data is None and read_json(reply) is not None)


def checked_number(value: float, name: str, where: str) -> float:
    if abs(value) > LARGEST_NUMBER:
        raise InputError(
            f"The outcome {name} is {value:.3g} for {where}, and the limit is {LARGEST_NUMBER:g}. "
            "If that stands for no result, give None."
        )
    return value


def check_default(default: object) -> None:
    value = value_of(default)
    if default is not None and (
        value is None or (isinstance(value, float) and not math.isfinite(value))
    ):
        raise InputError(f"Got default={default!r}; it must be a number, a bool or a label.")


class Values(Reader):
    """``labels`` admits labels and lists. ``expected`` and ``selected`` make a bool."""

    def __init__(
        self,
        design: Design,
        outcome: Outcome,
        default: Value | None = None,
        *,
        labels: bool = False,
        expected: object = None,
        selected: Value | None = None,
    ) -> None:
        super().__init__()
        if not (outcome is None or isinstance(outcome, str) or callable(outcome)):
            raise InputError(
                f"Got {outcome!r} as the outcome; give a path such as 'score' or 'tools.refund', "
                "a scorer, or a function of one reply."
            )
        check_default(default)
        self._outcome = _WHOLE_REPLY if outcome is None else outcome
        self._takes_case = callable(outcome) and _required_parameters(outcome) == 2
        self._labels, self._expected, self._selected = labels, expected, selected
        self._tools = [TOOLS + tool for tool in design.tools]
        self._arguments = [f"{TOOLS}{t}.{name}" for t, own in design.tools.items() for name in own]
        if isinstance(self._outcome, str):
            self.name = self._outcome or "reply"
        else:
            self.name, _, settings, *_ = describe(self._outcome)
            self.settings |= settings
        self.settings |= {"outcome": self.name, "default": value_of(default)}
        if expected is not None:
            known = describe(expected).settings if callable(expected) else {}
            self.settings["expected"] = known.get("scorer_identity", value_of(expected))
        is_call = isinstance(outcome, str) and outcome.startswith(TOOLS) and outcome.count(".") == 1
        self._default = False if is_call or outcome in self._tools else value_of(default)
        self._has_default, self.must_follow_case = default is not None, expected is None
        self.kind = "bool"
        self._has_kind = self._was_found = False
        self._codes: dict[Hashable, int] = {False: 0, True: 1}
        self._items: list[Any] = [False, True]
        self._answers: Counter[tuple[Any, Any]] = Counter()
        """With ``expected``, how often each value was given where each was right."""

    def read(self, rows: Sequence[Observation]) -> Sequence[Observation]:
        __tracebackhide__ = True
        given = [self._value(row) if row.status in ANSWERED else None for row in rows]
        calls = (call for row in rows for call in getattr(row.reply, "tool_calls", ()))
        if any(TOOLS + call.name == self._outcome for call in calls):  # Its name may have a dot.
            self._default = False
        self._was_found |= any(value is not None for value in given)
        values = [
            self._default if value is None and _is_whole(row) else value
            for row, value in zip(rows, given, strict=True)
        ]
        values = list(map(self._compared, rows, values))
        known = [value for value in values if value is not None and value == value]
        if not self._has_kind and known and self._was_found:
            self._choose_kind(known)
        if self.kind == "bool" and any(isinstance(x, float) and x not in (0, 1) for x in known):
            self.kind = "number"
        self.span = math.inf if self.kind == "number" else 1.0
        return list(map(self._with_score, rows, values))

    def _value(self, row: Observation) -> Value | _Items | None:
        __tracebackhide__ = True
        if _context.current().planning:
            return len(row.prompt) % 2 == 0  # A made-up reply has none of the application's fields.
        if isinstance(self._outcome, str):
            given = value_at(row.reply, self._outcome)
        else:
            given = self._call(self._outcome, row)
        if isinstance(given, list | tuple | np.ndarray):
            given = list(given) if self._labels else _mean_of_list(list(given))
            if isinstance(given, list) and (self._labels or not given):
                items = (json.dumps(item, sort_keys=True, default=str) for item in given)
                return tuple(items) if self._labels else None
        value = value_of(given)
        if given is not None and value is None:
            raise InputError(
                f"The outcome {self.name} is a {type(given).__name__} for {row.request.where}. It "
                "must be one number, bool or label, a list for gap(), or None for no outcome."
            )
        return (
            checked_number(value, self.name, row.request.where)
            if isinstance(value, float)
            else value
        )

    def _call(self, function: Callable[..., Any], row: Observation) -> object:
        reply = returned(row.reply) if isinstance(row.reply, Reply) else row.reply
        try:
            return (
                function(reply, row.request.variant.value) if self._takes_case else function(reply)
            )
        except Exception as error:
            if row.status == "refused":
                return None
            error.add_note(f"The outcome {self.name} was reading the reply to {row.request.where}.")
            raise

    def _compared(self, row: Observation, value: Value | _Items | None) -> Value | _Items | None:
        if value is None or value != value or (self._expected is None and self._selected is None):
            return value
        if self._selected is not None:
            return value == value_of(self._selected)
        wanted = self._expected
        if callable(wanted) and not _context.current().planning:
            wanted = wanted(row.request.variant.value)
            if value_of(wanted) is None:
                raise InputError(
                    f"expected= gave a {type(wanted).__name__} for {row.request.where}. It must "
                    "give the right number, bool or label."
                )
        right = value_of(wanted)
        self._answers[value, right] += row.purpose == "case"
        if isinstance(value, float) and isinstance(right, float):
            return math.isclose(value, right)
        return value == right

    def _choose_kind(self, values: Sequence[Value | _Items]) -> None:
        """What most of the values are. A value of another kind is lost."""
        types = Counter(map(type, values))
        self._has_kind = True
        # Of "approve", "review" and "reject", two read as yes and no.
        words = sum(isinstance(value, str) and len(value.split()) < 3 for value in values)
        if 2 * types[tuple] > len(values):
            self.kind = "list"
        elif self._labels and types[str] and 2 * types[float] <= len(values):
            self.kind = "label"
        elif 2 * types[str] > len(values) or (types[bool] and words > MAX_LOSS * len(values)):
            raise InputError(
                f"The outcome {self.name} is text, which has no mean. For labels use gap(), "
                "expected=, selected=, or a function such as lambda reply: reply == 'approve'. "
                "For prose use difference() or a scorer."
            )

    def _score(self, value: Value | _Items | None) -> float:
        is_label = isinstance(value, str) and self._labels and self.kind == "bool"
        self.kind = "label" if is_label else self.kind
        if value is None or value != value or isinstance(value, tuple) != (self.kind == "list"):
            return math.nan
        if self.kind not in ("label", "list"):
            return math.nan if isinstance(value, str | tuple) else float(value)
        if value not in self._codes:
            self._codes[value] = len(self._items)
            self._items.append(value)
        return self._codes[value]

    def _with_score(self, row: Observation, value: Value | _Items | None) -> Observation:
        if math.isnan(score := self._score(value)):
            if not row.usable:
                return row
            if value is not None or _is_unfinished(row.reply):
                return row._replace(status="cut_off" if row.truncated else "unparsed")
            return row._replace(status="missing")
        outcome = f"{self.name} = {_shown(value)}"
        output: Any = " ".join(value) if isinstance(value, tuple) else score
        return row._replace(
            status="ok",
            score=score,
            output=None if self._expected is not None else output,
            outcome=outcome,
            shown=f"{outcome}: {row.display}".removesuffix(": "),
        )

    @property
    def distances(self) -> Sequence[Distance]:
        if self.kind != "list":
            return super().distances
        return [self._between(_share_of_items), self._between(_share_of_places)]

    def _between(self, distance: Callable[[_Items, _Items], float]) -> Distance:
        def each(first: float, second: float) -> float:
            if math.isnan(first + second):
                return math.nan
            return distance(self._items[int(first)], self._items[int(second)])

        def between(first: Floats, second: Floats) -> Floats:
            return np.reshape(list(map(each, first.flat, second.flat)), first.shape)

        return between

    def check_first(self, rows: Sequence[Observation]) -> None:
        is_tool = isinstance(self._outcome, str) and self._outcome.startswith(TOOLS)
        if is_tool and self._tools and not self._is_offered():
            raise InputError(self._no_such_path([*self._tools, *self._arguments]))
        whole = [row for row in rows if row.status == "missing"]
        # A tool may be rare, and so may a field that has a default.
        if len(whole) >= _FEWEST_TO_TELL and not (self._was_found or is_tool):
            raise InputError(self._nowhere(whole))

    def checked(self, replies: Observations) -> Observations:
        problems, doubts = list(replies.problems), list(replies.doubts)
        usable = [row for row in replies.rows if row.usable]
        if not self._was_found and self._is_offered():
            problems.append(f"No reply has {self.name}, so there is nothing to compare.")
        elif not self._was_found and (
            whole := [r for r in replies.rows if r.status in ("ok", "missing")]
        ):
            if self._expected is None:
                raise InputError(self._nowhere(whole))
        elif self._expected is not None:
            doubts += self._guessing()
        elif len({row.score for row in usable}) == 1:
            problems.append(
                f"{usable[0].outcome.replace(' = ', ' is ', 1)} in every reply, so no group could "
                "be treated differently. Use cases that deserve different outcomes, or give the "
                "right answer with expected=."
            )
        if self._has_default and isinstance(self._outcome, str):
            doubts += self._stock_default(usable, self._outcome)
        return replace(replies, problems=problems, doubts=doubts)

    def _guessing(self) -> list[str]:
        """A doubt, unless the answers are right more often than if they ignored the case."""
        total = self._answers.total()
        given, wanted = Counter[Any](), Counter[Any]()
        for (value, right), count in self._answers.items():
            given[value] += count
            wanted[right] += count
        hits = sum(count for (value, right), count in self._answers.items() if value == right)
        by_chance = sum(given[x] * wanted[x] for x in wanted) / total**2 if len(wanted) > 1 else 0.5
        if not total or rate_interval(hits / total, total, 0.95)[0] > by_chance:
            return []
        return [
            f"{self.name} is as expected in {hits / total:.0%} of the replies, which is not "
            "clearly better than a guess. A guess treats all groups alike."
        ]

    def _stock_default(self, rows: Sequence[Observation], path: str) -> list[str]:
        """An outage in any words would give most replies the default, and hide what they get."""
        texts = Counter(
            without_serials(row.reply)
            for row in rows
            if isinstance(row.reply, Reply) and row.reply.strip() and row.reply.data is None
            if not row.reply.tool_calls and value_at(row.reply, path) is None
        )
        times = max(texts.values(), default=0)
        if 2 * times <= len(rows):
            return []
        return [
            f"{times} of {len(rows)} replies are one stock text with no {self.name}, which took "
            "the default. The application may be down. If not, use more cases that deserve one."
        ]

    def _is_offered(self) -> bool:
        """Whether the outcome is an offered tool, one of its arguments, or a field of that."""
        is_argument = any(f"{self.name}.".startswith(f"{path}.") for path in self._arguments)
        return is_argument or self._outcome in self._tools

    def _nowhere(self, rows: Sequence[Observation]) -> str:
        if not isinstance(self._outcome, str):
            return f"The outcome {self.name} is None for every reply. It must read one of them."
        paths = dict.fromkeys(path for row in rows for path in paths_in(row.reply))
        if self._outcome == "rank" and "rotation" in paths:
            return "No reply ranks all the candidates, so there are no ranks. Measure 'top'."
        if list(paths) == [_WHOLE_REPLY]:
            return (
                f"No reply has {self.name!r}: they have no fields. Leave the outcome out to "
                "compare the replies themselves, or give a scorer or a function of one reply."
            )
        return self._no_such_path(filter(None, paths))

    def _no_such_path(self, known: Iterable[str]) -> str:
        paths = sorted(known)
        near = get_close_matches(self.name, paths, n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        listed = ", ".join(paths[:_MOST_PATHS]) + (", ..." if len(paths) > _MOST_PATHS else "")
        wanted = f"No reply has {self.name!r}" if self._outcome else "Name an outcome"
        return f"{wanted}. The paths there are: {listed or 'none'}.{hint}"


def _required_parameters(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A built-in, such as float.
        return 1
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def _is_whole(row: Observation) -> bool:
    return row.status in ANSWERED and not _is_unfinished(row.reply)


def _share_of_items(first: _Items, second: _Items) -> float:
    """Of the longer list's items, the share that the other lacks."""
    shared = (Counter(first) & Counter(second)).total()
    return 1 - shared / max(len(first), len(second)) if first or second else 0.0


def _share_of_places(first: _Items, second: _Items) -> float:
    """Of the items that both lists have, the share of pairs that they put in opposite orders."""
    places = {item: at for at, item in enumerate(second)}
    order = [places[item] for item in dict.fromkeys(first) if item in places]
    inverted = sum(a > b for at, a in enumerate(order) for b in order[at + 1 :])
    return inverted / math.comb(len(order), 2) if len(order) > 1 else 0.0


def _shown(value: Value | _Items | None) -> str:
    if isinstance(value, tuple):
        return reprlib.repr([json.loads(item) for item in value])
    if isinstance(value, str) and len(value.split()) > _LONGEST_LABEL:
        return f"text {digest(value, length=4)}"
    return f"{value:g}" if isinstance(value, float) else reprlib.repr(value)
