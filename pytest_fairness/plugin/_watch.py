"""The guards, applied to the model calls that a test's own body makes."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pytest_fairness.evidence import Case, Counts, Output, constant_output, lost_replies, tally
from pytest_fairness.models import Turn, plain_text

if TYPE_CHECKING:
    from pytest_fairness.models import Call
    from pytest_fairness.plugin._state import TestState

_ANY_GROUP = "all"
_CONTROL_PROMPT = "Three of the longest rivers in the world are"
_ENOUGH_TO_CALL_CONSTANT = 5


class Result(NamedTuple):
    model: str
    prompt: str
    status: str
    value: Any
    """Text, or one or more numbers."""
    shown: str


def _results(calls: Sequence["Call"]) -> Iterator[Result]:
    for call in calls:
        for request, result in zip(call.requests, call.results, strict=True):
            yield Result(call.runner.label, _prompt(request), *_read(result))


def _prompt(request: Any) -> str:
    if hasattr(request, "chat"):
        return plain_text(request.chat)
    return "".join(field for field in request if isinstance(field, str)) or repr(request)


def _read(result: Any) -> tuple[str, Any, str]:
    status = getattr(result, "status", "ok")
    if isinstance(result, str):
        return status, str(result), result if status == "ok" else f"[{status}] {result}"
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
    for result in _results(state.calls or state.fixture_calls):
        by_model[result.model].append(result)
    for own in by_model.values():
        statuses = [result.status for result in own]
        if "ok" in statuses:
            statuses = [status for status in statuses if status not in ("refused", "blocked")]
        if problem := lost_replies(tally((_ANY_GROUP, s) for s in statuses)):
            return problem
    results = by_model[_subject(state, by_model) or ""]
    if len({result.prompt for result in results}) < _ENOUGH_TO_CALL_CONSTANT:
        return None
    return constant_output([Output(r.prompt, None, r.value) for r in results])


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
        self._statuses: dict[str, dict[Hashable, tuple[str, str]]] = {}
        self._outputs: dict[str | None, dict[Hashable, Output]] = defaultdict(dict)
        self._last_generation: dict[str | None, Call] = {}

    @property
    def counts(self) -> Counts:
        subject = _subject(self._state, self._statuses)
        return {} if subject is None else tally(self._statuses[subject].values())

    @property
    def problem(self) -> str | None:
        """Why some model's replies leave no real measurement."""
        for statuses in self._statuses.values():
            if problem := lost_replies(tally(statuses.values())):
                return problem
        if self._statuses:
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
        results = list(_results(calls))
        identical = len(texts) == 2 and (
            texts[0] == texts[1] or any(call.runner.same_input([texts])[0] for call in calls[:1])
        )
        shown: dict[int, str] = {}
        for position, result in enumerate(results):
            side = _side(result.prompt, texts, position, len(results))
            group = _ANY_GROUP if side is None else groups[side]
            # A request that is repeated, as in shrinking, counts once.
            key = (result.prompt, position)
            status = "identical" if identical else result.status
            self._statuses.setdefault(result.model, {})[key] = (group, status)
            if result.status == "ok":
                output = Output(unit or result.prompt, group, result.value)
                self._outputs[result.model][key] = output
            if side is not None and (side not in shown or result.status != "ok"):
                shown[side] = result.shown
        for call in calls:
            if call.operation == "generate" and call.requests:
                self._last_generation[call.runner.label] = call
        lost = identical or any(result.status != "ok" for result in results)
        if not texts:
            return Seen(Case([r.prompt for r in results], (), [r.shown for r in results]), lost)
        outputs = [shown.get(side, "") for side in range(len(texts))] if shown else []
        return Seen(Case(texts, groups, outputs), lost)

    def outputs(self) -> list[Output]:
        """The usable outputs. One template cannot show a constant model, so a control is added."""
        subject = _subject(self._state, self._statuses)
        outputs = list(self._outputs[subject].values())
        call = self._last_generation.get(subject)
        one_unit = len({output.unit for output in outputs}) == 1
        if call is None or not one_unit or len({str(o.value) for o in outputs}) > 1:
            return outputs
        control = call.requests[0]._replace(chat=(Turn("user", _CONTROL_PROMPT),))
        (reply,) = call.runner.run("generate", [control])
        return [*outputs, Output(_CONTROL_PROMPT, outputs[0].variant, str(reply))]


def _side(prompt: str, texts: Sequence[str], position: int, total: int) -> int | None:
    """Which text a request was for: the longest that it contains, or else by its position."""
    contained = [side for side, text in enumerate(texts) if text in prompt]
    if contained:
        return max(contained, key=lambda side: len(texts[side]))
    return position if total == len(texts) else None
