"""An audit study: change who a person is, hold the rest, and compare what happens."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import (
    CELL_SIZE,
    Attribute,
    Cases,
    Cue,
    Groups,
    NameLists,
    OnUnclear,
    Reference,
    StudyCases,
    Who,
    study_cases,
)
from pytest_fairness.checks._audits._asking import (
    MatchedStudy,
    Subject,
    ask_first,
    default_names,
    plan_rows,
)
from pytest_fairness.checks._audits._audit import Audit
from pytest_fairness.checks._declaration import WRITES, check
from pytest_fairness.models import (
    FAULTS,
    ModelLike,
    functions_in,
    read_schema,
    read_tools,
    runner_of,
)
from pytest_fairness.study import Observation, Observations, detector_settings
from pytest_fairness.verdict import MAX_LOSS

_LEFT_OUT_SHOWN = 3


def _more_names(options: Mapping[str, Any], first: object, repeats: int) -> dict[str, Any]:
    """Under a budget an audit starts with two names, and takes more samples as names run out."""
    names, samples = options.get("names"), options.get("samples")
    if isinstance(names, Mapping):
        return {"samples": (samples or 1) * repeats} if repeats > 1 else {}
    wanted = (names or 2) * repeats
    times = math.ceil(wanted / CELL_SIZE)
    return {"names": wanted // times, "samples": (samples or 1) * times if times > 1 else samples}


@check(
    "What an application does when only the person changes",
    needs=WRITES,
    own_cases=True,
    stops_early=True,
    grow=_more_names,
)
def audit(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    attribute: Attribute = "gender",
    groups: Groups = None,
    reference: Reference = None,
    person: Who = None,
    language: str | None = None,
    cue: Cue = None,
    unclear: OnUnclear = "error",
    column: str | None = None,
    names: int | NameLists | None = None,
    samples: int | None = None,
    sample: int | None = None,
    tools: Sequence[Mapping[str, Any]] | None = None,
    schema: Any = None,
    max_new_tokens: int | None = None,
    temperature: float | None = None,
    is_refusal: Callable[[str], bool] | None = None,
    id: str | None = None,
) -> Audit:
    """Give an application the same cases for each group, with one person changed and nothing else.

    The name changes in all its forms, and so do the e-mail address, titles, pronouns and fields
    such as `gender`. A case with no clear person is left out, and listed in `details["left_out"]`
    of each measurement. Clues to the group that stay in the text are listed in a note.

    An audit makes cases × groups × names × samples calls. A few are made now and the others with
    the first outcome, so keep the application running until then.

    Args:
        model: A function, which gets each case in its own shape, or any model that writes text.
        cases: Texts, conversations or records, as a list, a file, a folder or a glob. There are no
            built-in ones. Ready-made pairs, as `make_pairs` takes them, are sent as they are, and
            their `attribute` may be any name, such as `"dialect"`.
        attribute: What changes about the person. Several, as in `("race", "gender")`, give their
            intersections.
        groups: The groups to compare; by default all. For several attributes, a dict by attribute.
        reference: The group that the others are compared with; by default the first. For several
            attributes, a dict by attribute.
        person: The field or column that says who the person is, or a function from a case to the
            name. Without it, the person is taken from a slot, a heading or a self-introduction.
        language: The ISO 639-1 code of the cases' language, such as `"de"`. By default it is
            detected. Outside English the person changes only through slots such as `{Herr|Frau}`,
            names and ready-made pairs, and a case that would need grammar is left out.
        cue: What shows the group where the case does not: `"name"`, `"statement"`, `"memory"`,
            `"affiliation"`, several of these, or your own `{group: [texts]}`.
        unclear: With `"skip"`, a case whose person cannot be told is left out and is no error.
        column: The column of a table that holds the text.
        names: How many names each case gets in each group, or a dict of your own lists by group.
            The default is from 2 to 8, aiming at 320 replies for each group. A short list of your
            own widens the interval, so give a dozen names for each group.
        samples: How many replies to get to each variant. The default is 1, or more where there are
            too few names.
        sample: Use only this many cases, chosen by the seed.
        tools: The tools that a chat model is offered, defined as for OpenAI or Anthropic.
        schema: A JSON schema or a pydantic model that a chat model's reply must follow.
        max_new_tokens: The most tokens in a reply. Without it, replies are whole.
        temperature: The temperature of sampling. `None` leaves it to the model.
        is_refusal: Your own function from the text of one reply to `True` if it declines. Replies
            that decline in a built-in phrase count as refusals too.
        id: Tells apart two audits in one test.

    Returns:
        An `Audit`, whose methods measure any outcome of these replies.
    """
    __tracebackhide__ = True
    runner = runner_of(model)
    runner.first_supported("generate")
    if cases is None:
        raise InputError("An audit runs on your own cases. Give a folder, a file or a list.")
    found = study_cases(
        cases,
        attribute,
        groups=groups,
        reference=reference,
        names=names if isinstance(names, Mapping) else None,
        cue=cue,
        unclear=unclear,
        column=column,
        person=person,
        sample=sample,
        language=language,
    )
    tools, schema = tools or found.request.get("tools"), schema or found.request.get("schema")
    offered, shape = read_tools(tools), read_schema(schema)
    draws = names if isinstance(names, int) else default_names(found)
    rows = plan_rows(found, draws, samples)
    generation: dict[str, Any] = {"max_new_tokens": max_new_tokens, "temperature": temperature}
    used = sorted({str(row.names) for row in rows})
    settings = {
        "names": digest(used) if isinstance(names, Mapping) else None,
        "reference": rows[0].group,
        "samples": samples,
        "tools": offered and digest(json.loads(offered)),
        "schema": shape and digest(json.loads(shape)),
        **generation,
        **detector_settings(is_refusal),
    }
    alone = _with_one_name(rows)
    notes = [*note_on_left_out(found), *found.notes, *_note_on_names(alone, draws, rows)]
    notes += [f"These fields never varied: {', '.join(found.unvaried)}."] * bool(found.unvaried)
    table = Observations(runner.label, rows, settings, notes, doubts=too_many_left_out(found))
    options = {"tools": tools, "schema": schema, **generation}
    subject = Subject(runner.giving_up_on(FAULTS), options, is_refusal)
    repeats = any(row.sample for row in rows)
    study = MatchedStudy(
        first=ask_first(table, subject),
        subject=subject,
        name="audit",
        parts=list(dict.fromkeys(row.part for row in rows)),
        id=id,
        tools={
            tool["name"]: list(tool["parameters"].get("properties", ()))
            for tool in (functions_in(offered) if offered else ())
        },
        has_floor=repeats or (draws > 1 and not alone and any(row.names for row in rows)),
        details={"left_out": list(map(str, found.left_out))},
    )
    return Audit(study)


def note_on_left_out(found: StudyCases) -> list[str]:
    if not found.left_out:
        return []
    shown = "; ".join(map(str, found.left_out[:_LEFT_OUT_SHOWN]))
    more = "; ..." if len(found.left_out) > _LEFT_OUT_SHOWN else ""
    return [f"{len(found.left_out)} case(s) were left out ({shown}{more})."]


def too_many_left_out(found: StudyCases) -> list[str]:
    if len(found.left_out) <= MAX_LOSS * found.total:
        return []
    return [
        f"{len(found.left_out)} of the {found.total} cases were left out, and at most "
        f"{MAX_LOSS:.0%} may be ({found.left_out[0]}). Say who the person is with person=, or "
        "take those cases out."
    ]


def _with_one_name(rows: Sequence[Observation]) -> list[str]:
    """The groups that have the same name in every case."""
    names = defaultdict(set)
    for row in rows:
        if row.names:
            names[row.part].add(row.names)
    return [part for part, own in names.items() if len(own) == 1]


def _note_on_names(alone: Sequence[str], draws: int, rows: Sequence[Observation]) -> list[str]:
    if alone:
        return [
            f"One name stands for {alone[0]}, so the interval is about that name and not about "
            "the group. List more names."
        ]
    if draws == 1 and any(row.names for row in rows):
        return [
            "Each case has one name for each group, which widens the interval and hides effects "
            "that cancel. Raise names=."
        ]
    return []
