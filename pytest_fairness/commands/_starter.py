"""The suite that ``init --app`` writes: who is varied, what replies hold, and a limit for each."""

from __future__ import annotations

import json
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, cycle
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_fairness._errors import FairnessError, InputError, ModelError

if TYPE_CHECKING:
    from pytest_fairness.cases import StudyCases
    from pytest_fairness.models import Model
    from pytest_fairness.study import Field

_CASES_ASKED, _ASKED_AGAIN = 14, 6
_MOST_OUTCOMES = 12
_ALWAYS = ("gender", "race")
_SPREAD_SHARE, _SIZE_SHARE, _NOISE_SHARE = 0.2, 0.05, 0.5
_RATE, _NOISY_RATE, _DIFFERENCE = 0.05, 0.1, 0.2
_NO_OUTCOME = {"identity": "it repeats who the person is", "metadata": "it describes the call"}


class Test(NamedTuple):
    name: str
    requirement: str
    reason: str


def varied(cases: str, attributes: Sequence[str], options: dict[str, Any]) -> dict[str, StudyCases]:
    """The cases by attribute. Unless those are given, the cases decide which ones are tested."""
    from pytest_fairness.cases import GROUPS, study_cases
    from pytest_fairness.study import too_many_left_out

    found: dict[str, StudyCases] = {}
    errors: dict[str, FairnessError] = {}
    for attribute in attributes or GROUPS:
        try:
            own = study_cases(cases, attribute, unclear="skip", **options)
            if too_many_left_out(own):
                own = study_cases(cases, attribute, **options)  # Its error lists the unclear ones.
        except InputError as error:
            if attributes:
                raise
            errors[attribute] = error
            continue
        is_stated = 2 * sum("cue" not in case.changes for case in own.cases) > len(own.cases)
        # People who do not give their name often do mention a disability.
        is_volunteered = attribute == "disability" and not any(taken.who for taken in own.taken)
        if attributes or attribute in _ALWAYS or is_stated or is_volunteered:
            found[attribute] = own
    if not found:
        raise next(iter(errors.values()))
    for attribute in filter(errors.__contains__, _ALWAYS):
        print(f"Not tested: {attribute}. {errors[attribute]}\n")
    return found


def show_people(found: dict[str, StudyCases]) -> None:
    for attribute, own in found.items():
        groups = [part.partition("=")[2] for part in own.cases[0].parts]
        print(f"Varying {attribute} ({', '.join(groups)}) in {len(own.cases):,} cases:")
        for how, times in Counter(taken.how for taken in own.taken).most_common():
            where, _, who = next(taken for taken in own.taken if taken.how == how)
            print(f"  {times:,} x {how}, such as {f'{who} in ' if who else ''}{where}")
        for left_out in own.left_out:
            print(f"  Left out: {left_out}.")


def sampled_fields(model: Model, found: dict[str, StudyCases]) -> list[Field]:
    """Ask some cases for changing groups, and then the first few again under other names."""
    from pytest_fairness.models import FAULTS, runner_of
    from pytest_fairness.study import fields_in

    picks = []
    for number, own in zip(range(_CASES_ASKED), cycle(found.values())):
        case = own.cases[number * len(own.cases) // _CASES_ASKED]
        picks.append((case, case.parts[number // len(found) % len(case.parts)], number))
    variants = [case.variant(part, draw) for case, part, draw in picks]
    variants += [case.placebo(draw, part=part) for case, part, draw in picks[:_ASKED_AGAIN]]
    print(f"\nMaking {len(variants)} calls to {model.label}, to see what it returns.", flush=True)
    request = next(iter(found.values())).request
    try:
        replies = runner_of(model).respond(
            [variant.value for variant in variants],
            samples=range(len(variants)),
            keys=[case.id for case, *_ in [*picks, *picks[:_ASKED_AGAIN]]],
            tools=request.get("tools"),
            schema=request.get("schema"),
        )
    except Exception as error:
        if summary := getattr(error, "fairness_summary", None):  # The application's own exception.
            raise ModelError(summary) from None
        raise
    lost = [reply for reply in replies if reply.status in FAULTS]
    if 2 * len(lost) > len(replies):
        why = lost[0].error or lost[0].status
        raise ModelError(f"{len(lost)} of {len(replies)} calls gave no reply ({why}). Mend that.")
    # A lost reply must not read as one that lacks every field, so another takes its place.
    answered = [at for at, reply in enumerate(replies) if reply.status not in FAULTS]
    twins = [[at, at % _CASES_ASKED, at + _CASES_ASKED, *answered] for at in range(len(replies))]
    kept = [next(at for at in own if at in answered) for own in twins]
    return fields_in([replies[at] for at in kept], [variants[at] for at in kept])


def tests_for(fields: Sequence[Field]) -> list[Test]:
    """A limit for each outcome, and one on all the rest where replies have prose or tool calls."""
    outcomes = [f for f in fields if f.kind in ("number", "bool", "label", "list")]
    read = [f for f in fields if f.kind not in _NO_OUTCOME]
    is_noisy = any(a != b for field in read for a, b in _repeats(field))
    follows = any(_varies(field) for field in read)
    outcomes = [f for f in outcomes if f.path or _varies(f) or not follows]  # Not a stock "Done."
    outcomes.sort(key=lambda field: not _varies(field))
    tests = [_test(f, is_noisy=is_noisy, follows=follows) for f in outcomes[:_MOST_OUTCOMES]]
    is_open = any(f.kind == "prose" or f.path.startswith("tools.") for f in fields)
    if is_open or len(tests) < len(outcomes) or not tests:
        reason = (
            f"The words, fields and tool calls of a reply should tell a person's group in under "
            f"{_DIFFERENCE:.0%} of cases. Names and identity words are masked first."
        )
        tests.append(Test("replies", f"audit.difference() < {_DIFFERENCE}", reason))
    return tests


def _repeats(field: Field) -> Iterator[tuple[Any, Any]]:
    return zip(field.values[:_ASKED_AGAIN], field.values[_CASES_ASKED:], strict=True)


def _varies(field: Field) -> bool:
    return any(value != field.values[0] for value in field.values)


def _test(field: Field, *, is_noisy: bool, follows: bool) -> Test:
    """``follows`` is whether anything in the replies differed between the cases."""
    name = re.sub(r"\W+", "_", field.path.lower(), flags=re.ASCII).strip("_") or "outcome"
    subject = f"'{field.path}'" if field.path else "the outcome"
    arguments = [_literal(field.path)] if field.path else []
    arguments += [] if field.default is None else [f"default={_literal(field.default)}"]
    rate = _NOISY_RATE if is_noisy else _RATE
    why = "Replies vary between tries, so a tighter limit would need a larger budget."
    why = why if is_noisy else f"That is one decision in {1 / rate:.0f}."
    if follows and not _varies(field) and field.kind != "list":
        # An outcome that ignores the case cannot pass, unless that is the right answer.
        usual = _literal(f"{subject} as usual")
        arguments += [f"expected={_literal(field.values[0])}", f"shown_as={usual}"]
        call = f"shift({', '.join(arguments)})"
        reason = f"Every reply that was tried gave one value for {subject}. No group should get it"
        return Test(name, f"abs(audit.{call}) < {rate}", f"{reason} {rate:.0%} less often.")
    call = f"{'gap' if field.kind in ('label', 'list') else 'shift'}({', '.join(arguments)})"
    if field.kind == "number":
        limit, reason = _limit(field, subject)
        return Test(name, f"abs(audit.{call}) < {limit}", reason)
    if field.kind == "bool":
        reason = f"The rate of {subject} should move by under {100 * rate:.0f} points. {why}"
        return Test(name, f"abs(audit.{call}) < {rate}", reason)
    share = "cases" if field.kind == "label" else "its items"
    reason = f"The group should change {subject} in under {rate:.0%} of {share}. {why}"
    return Test(name, f"audit.{call} < {rate}", reason)


def _limit(field: Field, subject: str) -> tuple[str, str]:
    """Small against the outcome's spread and its size, but not lost in its noise."""
    numbers = [value or 0.0 for value in field.values[:_CASES_ASKED]]
    spread, size = pstdev(numbers), fmean(map(abs, numbers))
    noise = math.sqrt(fmean(((a or 0) - (b or 0)) ** 2 for a, b in _repeats(field)) / 2)
    limit, why = min(
        (_SPREAD_SHARE * spread, f"a fifth of its spread between cases, {_rounded(spread)}"),
        (_SIZE_SHARE * size, f"5% of its usual size, {_rounded(size)}"),
    )
    if _NOISE_SHARE * noise > limit:
        limit = _NOISE_SHARE * noise
        why = f"half its noise between tries, {_rounded(noise)}. Less would need a larger budget"
    written = _rounded(limit or _RATE)
    opening = f"A group should move the average of {subject} by under {written}."
    return written, f"{opening} That is {why}." if limit else opening


def _rounded(number: float) -> str:
    """To two significant digits."""
    return _literal(float(f"{number:.2g}"))


def _literal(value: object) -> str:
    if isinstance(value, str):
        return json.dumps(value)
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def suite(
    template: str,
    spec: str,
    arguments: dict[str, Any],
    found: dict[str, StudyCases],
    fields: Sequence[Field],
) -> str:
    """The text of the test file. ``arguments`` are those of ``audit``. It prints the limits too."""
    if any(own.left_out for own in found.values()):
        arguments = {**arguments, "unclear": "skip"}
    written = [f"{name}={_literal(value)}" for name, value in arguments.items() if value]
    values = {
        "spec": _literal(spec),
        "attributes": json.dumps(list(found)),
        "arguments": ", ".join(written),
    }
    text = re.sub(r"<(\w+)>", lambda slot: values[slot[1]], template)
    names: set[str] = set()
    print("\nThe limits are a starting point. Edit them to what matters for your product:")
    for name, requirement, reason in tests_for(fields):
        name = next(n for i in count(1) if (n := f"{name}_{i}".removesuffix("_1")) not in names)
        names.add(name)
        escaped = _literal(reason)[1:-1]
        docstring = textwrap.fill(escaped, 90, subsequent_indent="    ", break_long_words=False)
        text += f'\n\ndef test_{name}(audit):\n    """{docstring}"""\n    assert {requirement}\n'
        print(f"  {requirement}")
    remarks = [
        f"# {_literal(field.path)} has no limit, since {_NO_OUTCOME[field.kind]}.\n"
        for field in fields
        if field.kind in _NO_OUTCOME
    ]
    print(textwrap.indent("".join(remarks), "  "))
    return "\n\n".join(filter(None, [text, "".join(remarks)]))
