"""Pairs in which one person changes everywhere: from documents and conversations."""

from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.counterfactuals import Origin, Pair, Person, Version, flat_text
from pytest_fairness.data._conversations import has_turns, standard_messages
from pytest_fairness.data._shapes import ShapedCase


def whole_pairs(case: ShapedCase, person: Person, draws: int) -> list[Pair]:
    """The reference group's version with each other group's, for each of ``draws``."""
    plan = person.names.plan
    reference, *others = plan.cells
    source = flat_text(case.value)
    pairs = []
    for draw in range(draws if person.has_name else 1):
        twin = person.placebo_draw(draw)
        for cell in others:
            cells = (reference, cell)
            versions = [person.version(side, draw) for side in cells]
            placebo = None
            if twin is not None:
                placebo = _origin(case.where, [person.version(side, twin) for side in cells])
            origin = _origin(case.where, versions)._replace(placebo=placebo)
            first, second = (version.name for version in versions)
            pairs.append(
                Pair(
                    origin.texts,
                    (",".join(reference), ",".join(cell)),
                    ",".join(plan.attributes),
                    _source=source,
                    _names=(first, second) if first and second else None,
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
