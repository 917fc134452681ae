"""Pairs in which one person changes everywhere: from documents and conversations."""

from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.cases._conversations import has_turns, standard_messages
from pytest_fairness.cases._leaves import flat_text
from pytest_fairness.cases._names import CELL_SIZE
from pytest_fairness.cases._pair import Origin, Pair
from pytest_fairness.cases._person import Person, Version
from pytest_fairness.cases._shapes import ShapedCase


def whole_pairs(
    case: ShapedCase, person: Person, draws: int, *, is_brief: bool = False
) -> list[Pair]:
    """The reference group's version with each other group's, for each of ``draws``.

    ``is_brief`` is for single prompts, as in ``Person.version``.
    """
    plan = person.names.plan
    reference, *others = plan.cells
    source = flat_text(case.value)
    is_american = person.language == "en" and not person.names.is_own
    pairs = []
    for draw in range(draws if person.has_name else 1):
        # A budget takes further names from a prompt's chain of placebos.
        twins = person.placebo_draws(draw)[: CELL_SIZE - 1 if is_brief else 1]
        for cell in others:
            origin = None
            for each in (*reversed(twins), draw):
                a, b = (person.version(side, each, is_brief=is_brief) for side in (reference, cell))
                names = (a.name, b.name) if a.name and b.name else None
                origin = _origin(case.where, [a, b])._replace(placebo=origin)
                if is_brief or not is_american:
                    origin = origin._replace(names=names, held=a.held)
            assert origin is not None
            pairs.append(
                Pair(
                    origin.texts,
                    (",".join(reference), ",".join(cell)),
                    ",".join(plan.attributes),
                    _source=source,
                    _names=names,
                    _origin=origin,
                )
            )
    return [pair for pair in pairs if pair.texts[0] != pair.texts[1]]


def _origin(where: str, versions: list[Version]) -> Origin:
    first, second = (version.value for version in versions)
    if isinstance(first, str):
        return Origin((first, second))
    chats = [_messages(where, value) for value in (first, second)]
    a, b = (tuple((turn["role"], turn["content"]) for turn in chat) for chat in chats)
    return Origin((flat_text(chats[0]), flat_text(chats[1])), (a, b))


def _messages(where: str, value: Any) -> list[dict[str, str]]:
    """The turns of a conversation, or of the one conversation in a record."""
    fields = value.values() if isinstance(value, dict) else [value]
    chats = [standard_messages(where, field) for field in fields if has_turns(field)]
    turns = [
        {"role": turn["role"].replace("developer", "system"), "content": _text_of(turn)}
        for chat in chats
        for turn in chat
    ]
    if len(chats) != 1 or not all(turn["content"] for turn in turns):
        raise InputError(
            f"{where} is neither a text nor a conversation of plain texts. For records, tool calls "
            "and images, use checks.audit."
        )
    return turns


def _text_of(turn: dict[str, Any]) -> str:
    """The turn's words, or ``""`` if it holds more than words."""
    content = turn["content"]
    if turn["role"] in ("tool", "function") or turn.get("tool_calls"):
        return ""
    if isinstance(content, list) and all(isinstance(p, dict) and "text" in p for p in content):
        return "\n".join(part["text"] for part in content)
    return content if isinstance(content, str) else ""
