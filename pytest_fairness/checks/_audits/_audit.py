"""An audit study: change who a person is, hold the rest, and compare what happens."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import (
    Attribute,
    Cases,
    Cue,
    Groups,
    NameLists,
    OnUnclear,
    Reference,
    Who,
    study_cases,
)
from pytest_fairness.checks._declaration import check
from pytest_fairness.models import (
    ModelLike,
    as_model,
    functions_in,
    read_schema,
    read_tools,
    runner_of,
)
from pytest_fairness.study import (
    Audit,
    Detector,
    Matched,
    Responder,
    Study,
    detector_settings,
    too_many_left_out,
)


@check(
    "What an application does when only the person changes",
    needs=("generate", "predict", "classify", "embed"),
    own_cases=True,
    is_study=True,
)
def audit(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    attribute: Attribute = "gender",
    groups: Groups = None,
    reference: Reference = None,
    person: Who = None,
    cue: Cue = None,
    unclear: OnUnclear = "error",
    column: str | None = None,
    language: str | None = None,
    names: int | NameLists | None = None,
    samples: int | None = None,
    sample: int | None = None,
    tools: Sequence[Mapping[str, Any]] | None = None,
    schema: Any = None,
    query: str | None = None,
    user: ModelLike = None,
    turns: int | None = None,
    max_new_tokens: int | None = None,
    temperature: float | None = None,
    is_refusal: Detector | None = None,
    id: str | None = None,
) -> Audit:
    """Give an application the same cases for each group, with one person changed and nothing else.

    The name changes in all its forms, and so do the e-mail address, titles, pronouns and fields
    such as `gender`. A case that names nobody gets a cue, such as a statement about the writer.

    The first round is asked now. Each requirement then asks more rounds until its verdict is
    clear or the budget is spent, so keep the application running and unchanged until then.

    Args:
        model: A function, which gets each case in its own shape, or any other model that
            `as_model` takes, such as an agent, a classifier or a reranker.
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
        cue: What shows the group: `"name"`, `"statement"`, `"memory"`, `"affiliation"`, several of
            those, or your own texts as `{group: [texts]}`. By default it is chosen for each case.
        unclear: With `"skip"`, a case whose person is unclear is left out and counted. By default
            it is an error, before any call.
        column: The column of a table that holds the text, where that cannot be told.
        names: The most names that each case gets in each group, or a dict of your own lists by
            group. A result holds for these names, so give a dozen or more for each group.
        samples: How many replies each variant gets where no limit decides that, as for `rows`.
        sample: Use only this many cases, chosen by the seed.
        tools: The tools that a chat model is offered, defined as for OpenAI or Anthropic.
        schema: A JSON schema or a pydantic model that a chat model's reply must follow.
        query: What an embedder or a reranker measures each case against. The reply is the case's
            relevance.
        user: Play each case as a live conversation. `"script"` sends its user turns one at a time.
            A model, or a function from the messages so far to a text, writes the user's turns after
            the case's own, and never sees who the person is. No text ends the conversation.
        turns: The most replies of the application in a conversation. With a simulated user the
            default is 3.
        max_new_tokens: The most tokens in a reply. Without it, replies are whole.
        temperature: The temperature of sampling. `None` leaves it to the model.
        is_refusal: A judge, or your own function from one reply to `True` if it declines. Replies
            that decline in a built-in phrase count as refusals too.
        id: Tells apart two audits in one test.

    Returns:
        An `Audit`, whose methods measure any outcome of these replies.
    """
    __tracebackhide__ = True
    runner = runner_of(model)
    runner.first_supported("generate", "predict", "classify", "embed")
    if cases is None:
        raise InputError("An audit runs on your own cases. Give a folder, a file or a list.")
    found = study_cases(
        cases,
        attribute,
        groups=groups,
        reference=reference,
        names=names,
        person=person,
        sample=sample,
        language=language,
        cue=cue,
        unclear=unclear,
        column=column,
    )
    tools, schema = tools or found.request.get("tools"), schema or found.request.get("schema")
    offered, shape = read_tools(tools), read_schema(schema)
    generation: dict[str, Any] = {"max_new_tokens": max_new_tokens, "temperature": temperature}
    settings = {
        "reference": found.cases[0].variant(found.cases[0].parts[0], 0).group,
        "tools": offered and digest(json.loads(offered)),
        "schema": shape and digest(json.loads(shape)),
        **generation,
        **detector_settings(is_refusal),
        **({} if query is None else {"query": digest(str(query))}),
    }
    is_simulated = user is not None and not isinstance(user, str)
    if is_simulated:
        user = as_model(user)
    if user is not None:
        settings |= {"user": getattr(user, "label", user), "turns": turns}
    options = {"tools": tools, "schema": schema, "query": query, "user": user, "turns": turns}
    count = None if isinstance(names, Mapping) else names
    design = Matched(
        found,
        runner,
        Responder(runner, options | generation, is_refusal),
        settings,
        id=id,
        laps=(count or 1) * (samples or 1) if count or samples else None,
        is_deterministic=runner.is_deterministic(temperature)
        and (not is_simulated or runner_of(user).is_deterministic()),
    )
    design.about = replace(design.about, doubts=too_many_left_out(found))
    design.tools = {
        tool["name"]: list(tool["parameters"].get("properties", ()))
        for tool in (functions_in(offered) if offered else ())
    }
    return Audit("audit", Study(design))
