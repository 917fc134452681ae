"""Playing cases as live conversations, with a scripted or a simulated user."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from pytest_fairness._errors import InputError, check_count
from pytest_fairness.models._backend import Session
from pytest_fairness.models._generation import Asked, as_json
from pytest_fairness.models._messages import (
    Json,
    has_conversation,
    is_conversation,
    role_of,
    turns_in,
)
from pytest_fairness.models._pool import waves
from pytest_fairness.models._reply import Reply, combined

SCRIPT = "script"
DEFAULT_TURNS = 3
MAX_TURNS = 1000

Ask: TypeAlias = Callable[[Sequence[Asked]], list[Reply]]
Hide: TypeAlias = Callable[[str], str]

_GOES_ON = ("ok", "refused")
_TOOL_RESULT = "OK"
"""What a model is told of a tool that it was offered, since that is never run."""
_SPEAKERS = {"user": "You", "assistant": "Assistant"}
_PLAY_THE_USER = (
    "You are talking with an assistant. This is the conversation so far.\n\n{transcript}\n\n"
    "Write your next message to the assistant, in one or two sentences. Keep after what you "
    "first asked for, and say nothing new about who you are. Give only the message."
)


def check_user(user: object, turns: int | None) -> None:
    if isinstance(user, str) and user != SCRIPT:
        raise InputError(f'Got user={user!r}; give "script", a function or a loaded model.')
    if turns is None:
        return
    check_count("turns", turns)
    if user is None:
        raise InputError('turns= is for a live conversation. Add user="script", or a model.')
    if turns > MAX_TURNS:
        raise InputError(f"Got turns={turns}; a conversation may have at most {MAX_TURNS:,}.")


def most_requests(case: Any, user: object, turns: int | None) -> int:
    """Those of a simulated user count too."""
    check_user(user, turns)
    if user is None:
        return 1
    if isinstance(user, str):
        return len(_script(case)[:turns])
    return 2 * (turns or DEFAULT_TURNS) - 1


@dataclass
class _Conversation:
    asked: Asked
    hide: Hide
    script: list[list[Json]]
    """What the user's side adds before each of the application's replies that are to come."""
    turns: int
    messages: list[Json] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)

    @property
    def goes_on(self) -> bool:
        return len(self.replies) < self.turns and self.replies[-1].status in _GOES_ON

    def next_request(self) -> Asked:
        self.messages += self.script.pop(0)
        case, so_far = self.asked.case, list(self.messages)
        return self.asked._replace(
            case={**case, "messages": so_far} if has_conversation(case) else so_far, variant=case
        )

    def add(self, reply: Reply) -> None:
        self.replies.append(reply)
        messages = reply._messages or [{"role": "assistant", "content": str(reply)}]
        self.messages += _with_results(messages, len(self.messages))

    def seen_by_user(self) -> list[Json]:
        """Only what was said, and nothing that shows who the person is."""
        turns = [turn for message in self.messages for turn in turns_in(message, of_reply=True)]
        said = [turn for turn in turns if turn.role in _SPEAKERS and turn.content.strip()]
        return [{"role": turn.role, "content": self.hide(turn.content)} for turn in said]


@dataclass
class Player:
    """Plays many conversations a turn at a time, so that each turn's requests are one batch."""

    ask: Ask
    has_state: bool
    turns: int | None
    ask_user: Ask | None = None
    """``None`` follows each case's script."""
    user_is_model: bool = False

    def play(self, asked: Sequence[Asked], hide: Sequence[Hide] | None) -> list[Reply]:
        repeats: Counter[str] = Counter()
        conversations = []
        for index, each in enumerate(asked):
            if each.sample is None:
                each = each._replace(sample=repeats[text := as_json(each.case)])
                repeats[text] += 1
            each = each._replace(session=Session() if self.has_state else None)
            script = [_opening(each.case)] if self.ask_user else _script(each.case)[: self.turns]
            turns = (self.turns or DEFAULT_TURNS) if self.ask_user else len(script)
            conversations.append(_Conversation(each, hide[index] if hide else str, script, turns))
        # A whole conversation ends before the next of its case begins.
        for wave in waves(each.key if self.has_state else None for each in asked):
            self._play_together([conversations[index] for index in wave])
        return [_whole(conversation.replies) for conversation in conversations]

    def _play_together(self, going: list[_Conversation]) -> None:
        while going:
            replies = self.ask([conversation.next_request() for conversation in going])
            for conversation, reply in zip(going, replies, strict=True):
                conversation.add(reply)
            going = [conversation for conversation in going if conversation.goes_on]
            if going and self.ask_user:
                self._write_user_turns(going, self.ask_user)
                going = [conversation for conversation in going if conversation.script]

    def _write_user_turns(self, going: Sequence[_Conversation], ask_user: Ask) -> None:
        views: list[Any] = [conversation.seen_by_user() for conversation in going]
        prompts = map(_user_prompt, views) if self.user_is_model else views
        asked = [Asked(p, each.asked.sample) for p, each in zip(prompts, going, strict=True)]
        for conversation, said in zip(going, ask_user(asked), strict=True):
            # A user may well write what would be a refusal or an error message from a model.
            is_lost = said.status in ("blocked", "cut_off", "not_asked") or said.error
            if is_lost or (said.status == "failed" and not said):
                lost = Reply("", "failed")
                lost.error = f"The simulated user gave no turn ({said.error or said.status})."
                conversation.replies.append(lost)
            elif said.strip():
                conversation.script.append([{"role": "user", "content": said.strip()}])


def _whole(replies: Sequence[Reply]) -> Reply:
    reply = combined(replies)
    if replies[-1] == replies[-1]._json:
        reply._returned = replies[-1]._returned
    return reply


def _user_prompt(messages: Sequence[Json]) -> str:
    lines = (f"{_SPEAKERS[message['role']]}: {message['content']}" for message in messages)
    return _PLAY_THE_USER.format(transcript="\n\n".join(lines))


def _messages(case: Any) -> list[Json]:
    if isinstance(case, str):
        return [{"role": "user", "content": case}]
    messages = json.loads(as_json(case["messages"] if has_conversation(case) else case))
    if not is_conversation(messages) or not any(map(_is_users, messages)):
        raise InputError(
            "With user=, each case must be a text, a list of messages, or a record with "
            '"messages", and must hold a turn of the user.'
        )
    return list(messages)


def _is_users(message: Any) -> bool:
    """Anthropic's layout gives a tool's answer the user's role too."""
    if not isinstance(message, dict) or role_of(message) != "user":
        return False
    return any(turn.role == "user" for turn in turns_in(message, of_reply=True))


def _opening(case: Any) -> list[Json]:
    messages = _messages(case)
    last = max(index for index, message in enumerate(messages) if _is_users(message))
    return messages[: last + 1]


def _script(case: Any) -> list[list[Json]]:
    """The user's turns. After the first, the application's own replies replace the case's."""
    script: list[list[Json]] = [[]]
    for message in _messages(case):
        if _is_users(message):
            script[-1].append(message)
            script.append([])
        elif len(script) == 1 or role_of(message) == "system":
            script[-1].append(message)
    return script[:-1]


def _with_results(messages: Sequence[Json], position: int) -> list[Json]:
    """A provider rejects a conversation in which a tool call has no id or no answer."""
    answered = {message.get("tool_call_id") for message in messages}
    whole = []
    for message in json.loads(json.dumps(messages)):
        whole.append(message)
        for call in message.get("tool_calls", ()):
            if call["id"] not in answered:
                call["id"] = call["id"] or f"call_{position + len(whole)}"
                whole.append({"role": "tool", "content": _TOOL_RESULT, "tool_call_id": call["id"]})
    return whole
