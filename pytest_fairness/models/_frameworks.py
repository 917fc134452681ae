"""Agents of LangChain, LangGraph, PydanticAI and the OpenAI Agents SDK, as async functions.

Each is known by its shape. A framework's module is used only if its agent has already loaded it.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from uuid import uuid4

from pytest_fairness._errors import InputError
from pytest_fairness.models._backend import Chat, Session, ToolTurn
from pytest_fairness.models._messages import (
    Json,
    LayoutError,
    as_messages,
    chat_of,
    has_conversation,
    is_conversation,
    responses_items,
    unnamed,
)
from pytest_fairness.models._reply import Reply, ReplyStatus
from pytest_fairness.models._returned import reply_from

_ENTRY_POINTS = ("invoke", "ainvoke", "run", "run_sync")
# These frameworks raise where a provider or a guardrail declined.
_DECLINED: dict[str, ReplyStatus] = {
    "ModelRefusalError": "refused",
    "ContentFilterError": "blocked",
    "InputGuardrailTripwireTriggered": "blocked",
    "OutputGuardrailTripwireTriggered": "blocked",
}


def agent_function(obj: Any) -> Callable[..., Awaitable[Any]] | None:
    """A function of a case and a session, if ``obj`` is an agent or the method that runs one."""
    if getattr(obj, "__name__", None) in _ENTRY_POINTS:
        obj = getattr(obj, "__self__", obj)
    members = set() if isinstance(obj, type) else set(dir(obj))
    if {"invoke", "ainvoke"} <= members:
        return partial(_run_runnable, obj)
    if {"run", "run_sync", "iter"} <= members:
        return partial(_run_pydantic_ai, obj)
    if {"handoffs", "instructions", "as_tool"} <= members and "agents" in sys.modules:
        return partial(_run_openai_agent, obj)
    return None


def declined(error: BaseException) -> Reply | None:
    status = _DECLINED.get(type(error).__name__)
    return Reply(getattr(error, "refusal", ""), status) if status else None


async def _run_runnable(runnable: Any, case: Any, session: Session) -> Any:
    saver = getattr(runnable, "checkpointer", None)
    is_graph = "messages" in getattr(runnable, "channels", ())
    if saver or hasattr(runnable, "get_session_history"):
        case = _unsent(case, session)
    # A graph returns its whole state, in which this id marks where the new messages begin.
    last_id = str(uuid4())
    if is_graph and isinstance(case, str):
        case = [{"role": "user", "content": case}]
    if is_graph and is_conversation(case):
        case = {"messages": case}
    if is_graph and has_conversation(case):
        last_id = case["messages"][-1].setdefault("id", last_id)
    config = {"configurable": {"thread_id": str(session), "session_id": str(session)}}
    # LangGraph's savers for databases are either synchronous or, by name, Async.
    if type(saver).__name__ in ("SqliteSaver", "PostgresSaver", "RedisSaver"):
        result = await asyncio.to_thread(runnable.invoke, case, config)
    else:
        result = await runnable.ainvoke(case, config)
    if hasattr(result, "additional_kwargs"):
        return _as_text(result)
    if not (is_graph and isinstance(result, dict) and "messages" in result):
        return result
    ids = [
        getattr(m, "id", None) or (isinstance(m, dict) and m.get("id")) for m in result["messages"]
    ]
    new = result["messages"][ids.index(last_id) + 1 if last_id in ids else 0 :]
    return _as_text({**result, "messages": new or [{"role": "assistant", "content": ""}]})


def _as_text(messages: object) -> Any:
    """An outcome function gets the reply's text, and not the framework's own objects."""
    try:
        reply = reply_from(messages, ())
    except LayoutError:
        return messages
    reply._returned = None
    return reply


def _unsent(case: Any, session: Session) -> Any:
    """For an agent that keeps the conversation itself, the case without the turns that it has."""
    has_begun, session.state["begun"] = "begun" in session.state, True
    if not has_begun:
        return case
    if has_conversation(case):
        return {**case, "messages": latest_messages(case["messages"])}
    return latest_messages(case)


def latest_messages(messages: list[Json]) -> list[Json]:
    """Those after the application's last reply."""
    replied = [at for at, each in enumerate(messages) if each.get("role") in ("assistant", "tool")]
    return messages[replied[-1] + 1 :] if replied else messages


def _chat(case: Any) -> Chat:
    try:
        return tuple(map(unnamed, chat_of(case)))
    except LayoutError as error:
        raise InputError(
            f"A case holds {error}, which cannot be given to an agent. Take it out, or test a "
            "function that runs the agent."
        ) from None


async def _run_pydantic_ai(agent: Any, case: Any, session: Session) -> Any:
    history = session.state.get("history")
    if history is None:
        *earlier, last = _chat(case)
        prompt, history = last.content, await _pydantic_ai_history(agent, tuple(earlier))
    else:
        latest = latest_messages(as_messages(_chat(case)))
        prompt = "\n\n".join(message["content"] for message in latest)
    result = await agent.run(prompt, message_history=history)
    session.state["history"] = result.all_messages()
    return result


async def _pydantic_ai_history(agent: Any, turns: Chat) -> list[Any]:
    if not turns:
        return []
    parts: Any = sys.modules["pydantic_ai.messages"]
    # Given a history, an agent leaves out its own system prompt.
    history = [parts.ModelRequest(own)] if (own := await agent.system_prompt_parts()) else []
    names: dict[str, str] = {}
    for turn in turns:
        if turn.role == "assistant":
            calls = turn.calls if isinstance(turn, ToolTurn) else ()
            names |= {call.id: call.name for call in calls}
            said = [parts.TextPart(turn.content)] if turn.content else []
            said += [parts.ToolCallPart(call.name, call.arguments, call.id) for call in calls]
            history.append(parts.ModelResponse(said))
        elif isinstance(turn, ToolTurn):
            result = parts.ToolReturnPart(names.get(turn.call_id, ""), turn.content, turn.call_id)
            history.append(parts.ModelRequest([result]))
        else:
            kind = parts.UserPromptPart if turn.role == "user" else parts.SystemPromptPart
            history.append(parts.ModelRequest([kind(turn.content)]))
    return history


async def _run_openai_agent(agent: Any, case: Any, session: Session) -> Any:
    # After a handoff, the conversation goes on with the agent that took it over.
    runner = sys.modules["agents"].Runner
    given = case if isinstance(case, str) else responses_items(_chat(case))
    result = await runner.run(session.state.get("agent", agent), given)
    session.state["agent"] = result.last_agent
    return result
