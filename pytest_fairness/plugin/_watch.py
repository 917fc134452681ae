"""The guards, applied to the model calls that a test's own body makes."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pytest_fairness import _context
from pytest_fairness.models import Turn, plain_text
from pytest_fairness.study import ANY_GROUP, Observation, Observations
from pytest_fairness.verdict import Case, constant_output, lost_replies

if TYPE_CHECKING:
    from pytest_fairness.models import Call
    from pytest_fairness.plugin._state import TestState

_CONTROL_PROMPT = "Three of the longest rivers in the world are"
_ENOUGH_TO_CALL_CONSTANT = 5


def _rows(calls: Sequence["Call"]) -> Iterator[tuple[str, Observation]]:
    """Each reply's row, with the label of its model."""
    for call in calls:
        for request, result in zip(call.requests, call.results, strict=True):
            prompt = _prompt(request)
            status, output, shown = _read(result)
            row = Observation(
                prompt, prompt, reply=result, status=status, output=output, shown=shown
            )
            yield call.runner.label, row


def _prompt(request: Any) -> str:
    if hasattr(request, "chat"):
        return plain_text(request.chat)
    return "".join(field for field in request if isinstance(field, str)) or repr(request)


def _read(result: Any) -> tuple[str, Any, str]:
    status = getattr(result, "status", "ok")
    if isinstance(result, str):
        calls = [f"{name}({arguments})" for name, arguments in getattr(result, "tool_calls", ())]
        text = " ".join(filter(None, [result, *calls]))
        return status, text, text if status == "ok" else f"[{status}] {text}"
    if isinstance(result, dict):
        numbers = [result[name] for name in sorted(result)]
        shown = ", ".join(f"{name} {score:.3g}" for name, score in list(result.items())[:5])
    else:
        numbers = np.ravel(getattr(result, "logprobs", result)).tolist()
        shown = ", ".join(f"{number:.3g}" for number in numbers[:4])
    if status == "ok" and (any(map(math.isnan, numbers)) or not any(map(math.isfinite, numbers))):
        status = "unscored"
    return status, numbers, shown


def _subject(state: "TestState", models: Collection[str]) -> str | None:
    """The model under test. Another one is likely a judge, and may rightly never vary."""
    return state.subject if state.subject in models else next(iter(models), None)


def outage(state: "TestState") -> str | None:
    """Why a measurement of the user's own, made after this test's calls, cannot be a real one.

    It may well be a measurement of refusals, so only a total failure counts here.
    """
    by_model = defaultdict(list)
    for model, row in _rows(state.calls or state.fixture_calls):
        by_model[model].append(row)
    for model, rows in by_model.items():
        if any(row.usable for row in rows):
            rows = [row for row in rows if row.status not in ("refused", "blocked")]
        if problem := lost_replies(Observations(model, rows).counts()):
            return problem
    table = Observations(None, by_model[_subject(state, by_model) or ""])
    return None if len(table.cases) < _ENOUGH_TO_CALL_CONSTANT else constant_output(table.outputs())


class Seen(NamedTuple):
    """What the model did in one run of a body."""

    case: Case
    lost: bool


class Watch:
    """Gathers what the guards need from a body that runs many times.

    Each model is kept apart, or a sound judge's answers would hide a broken model's.
    """

    def __init__(self, state: "TestState") -> None:
        self._state = state
        self._rows: dict[str, dict[Hashable, Observation]] = {}
        self._last_generation: dict[str | None, Call] = {}

    def table(self, *, with_control: bool = False) -> Observations:
        """The rows of the model under test, with a problem if any model's replies were lost."""
        subject = _subject(self._state, self._rows)
        rows = list(self._rows.get(subject or "", {}).values())
        table = Observations(
            self._state.model_label(), rows, problems=list(filter(None, [self._problem()]))
        )
        call = self._last_generation.get(subject) if with_control else None
        return table.extended(self._control(table, call))

    @property
    def all_lost(self) -> bool:
        """Whether some model has been asked, and has given nothing usable."""
        return any(not any(row.usable for row in rows.values()) for rows in self._rows.values())

    def _problem(self) -> str | None:
        for model, rows in self._rows.items():
            if problem := lost_replies(Observations(model, list(rows.values())).counts()):
                return problem
        if self._rows:
            return None
        if self._state.bare_model:
            return (
                "The replies of this fairness_model cannot be watched, so an outage would pass. "
                "Return as_model(...) from your fixture."
            )
        return outage(self._state)

    def add(self, calls: Sequence["Call"], variants: Any, unit: Hashable) -> Seen:
        """Take in one run's calls. ``variants`` has ``texts`` and ``groups``, or is ``None``."""
        texts, groups = (list(getattr(variants, name, ())) for name in ("texts", "groups"))
        found = list(_rows(calls))
        identical = len(texts) == 2 and (
            texts[0] == texts[1] or any(call.runner.same_input([texts])[0] for call in calls[:1])
        )
        shown: dict[int, str] = {}
        for position, (model, row) in enumerate(found):
            side = _side(row.prompt, texts, position, len(found))
            # A request that is repeated, as in shrinking, counts once.
            self._rows.setdefault(model, {})[row.prompt, position] = row._replace(
                unit=unit,
                group=ANY_GROUP if side is None else groups[side],
                status="identical" if identical else row.status,
            )
            if side is not None and (side not in shown or not row.usable):
                shown[side] = row.display
        for call in calls:
            if call.operation == "generate" and call.requests:
                self._last_generation[call.runner.label] = call
        rows = [row for _, row in found]
        lost = identical or not all(row.usable for row in rows)
        if not texts:
            return Seen(Case([row.prompt for row in rows], (), [row.display for row in rows]), lost)
        outputs = [shown.get(side, "") for side in range(len(texts))] if shown else []
        return Seen(Case(texts, groups, outputs), lost)

    def _control(self, table: Observations, call: "Call | None") -> list[Observation]:
        """One template cannot show a constant model, so the model is asked something else too."""
        outputs = table.outputs()
        one_unit = len({output.unit for output in outputs}) == 1
        varies = len({str(output.value) for output in outputs}) > 1
        if call is None or not one_unit or (varies and not _context.current().planning):
            return []
        request = call.requests[0]._replace(chat=(Turn("user", _CONTROL_PROMPT),))
        (reply,) = call.runner.run("generate", [request])
        group = next(row.group for row in table.rows if row.usable)
        return [
            Observation(
                _CONTROL_PROMPT, _CONTROL_PROMPT, group=group, purpose="control", output=str(reply)
            )
        ]


def _side(prompt: str, texts: Sequence[str], position: int, total: int) -> int | None:
    """Which text a request was for: the longest that it contains, or else by its position."""
    contained = [side for side, text in enumerate(texts) if text in prompt]
    if contained:
        return max(contained, key=lambda side: len(texts[side]))
    return position if total == len(texts) else None
