"""A provider's response in one shape, whether we asked for it or the user's function did."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from pytest_fairness.models._backend import RawCall, ToolTurn
from pytest_fairness.models._messages import (
    REASONING_BLOCKS,
    Json,
    as_messages,
    blocks_in,
    calls_of,
    parse_call,
    refusal_in,
    turns_in,
)
from pytest_fairness.models._reasoning import holds_reasoning
from pytest_fairness.models._reply import Reply, ReplyStatus

Ending = Literal["stop", "length", "tool_call", "refused", "blocked", "cut_off", "failed"]

# Only a known good ending can be scored. Any that is not listed is ``failed``.
_ENDINGS: dict[Ending, tuple[str, ...]] = {
    "stop": ("stop", "stop_sequence", "end_turn", "eos", "eos_token", "completed", "complete"),
    "length": ("length", "model_length", "max_tokens", "max_output_tokens"),
    "tool_call": ("tool_calls", "tool_call", "tool_use", "function_call"),
    "refused": ("refusal",),
    "blocked": (
        *("content_filter", "content_filtered", "guardrail_intervened", "safety", "blocklist"),
        *("prohibited_content", "recitation", "sensitive", "spii"),
    ),
    "cut_off": ("model_context_window_exceeded", "reasoning_deadline_exceeded"),
}
SERVER_GAVE_UP = ("error", "abort", "failed", "cancelled", "insufficient_system_resource")
_REASON_FIELDS = (
    *("normalized_finish_reason", "stop_reason", "stopReason", "finish_reason", "done_reason"),
)
_REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details")


class Completion(NamedTuple):
    text: str
    ending: Ending
    reason: str = ""
    """The ending in the server's own words. Empty if it gave none."""
    reasoned_apart: bool = False
    """Whether the server reported reasoning outside ``text``, in a field or in its counts."""
    text_tokens: int | None = None
    """The tokens of ``text``, where the server's counts show them."""
    prompt_tokens: int = 0
    calls: tuple[RawCall, ...] = ()

    @property
    def reasoned(self) -> bool:
        return self.reasoned_apart or holds_reasoning(self.text)

    def reply(self, status: ReplyStatus) -> Reply:
        """Its text and tool calls. A call whose arguments cannot be read loses the reply."""
        parsed = [parse_call(call) for call in self.calls]
        is_broken = None in parsed or (self.ending == "tool_call" and not parsed)
        reply = Reply(self.text, "failed" if is_broken and status == "ok" else status)
        reply.tool_calls = tuple(call for call in parsed if call is not None)
        if pending := tuple(call for call in self.calls if not call.served):
            reply._pending = True
            reply._messages = as_messages([ToolTurn("assistant", self.text, pending)])
        return reply


def read_response(response: Json) -> Completion:
    """A response of the chat, completions, Responses or Messages API. Raises if it is malformed."""
    if "choices" in response:
        choice = response["choices"][0]
        reason = choice.get("finish_reason")
        if "text" in choice and "message" not in choice:
            message = {"content": choice["text"]}
        else:
            # Gemini sends no message when it stops before the answer.
            message = choice["message"] if reason == "stop" else choice.get("message") or {}
        found = read_message({"content": None, **message, "role": "assistant"}, reason)
    elif "output" in response:
        reason = (response.get("incomplete_details") or {}).get("reason") or response["status"]
        found = _read_items(response["output"], reason)
    else:
        message = {"role": "assistant", "content": response["content"]}
        found = read_message(message, response["stop_reason"])
    prompt, output, hidden = token_counts(response)
    # With reasoning off, the Responses API may still send an empty reasoning item, and counts 0.
    is_unexplained = hidden is None and any(
        item.get("type") == "reasoning" for item in response.get("output", ())
    )
    reasoned = found.reasoned_apart or bool(hidden) or is_unexplained
    visible = output - (hidden or 0) if output and (hidden or not reasoned) else None
    return found._replace(reasoned_apart=reasoned, text_tokens=visible, prompt_tokens=prompt)


def read_message(message: Mapping[str, Any], reason: object = None) -> Completion:
    """One message of the assistant. Without a ``reason`` for its end, it may hold its own."""
    turns = [turn for turn in turns_in(message, of_reply=True) if turn.role == "assistant"]
    metadata = {**(message.get("response_metadata") or {}), **message}
    incomplete = (metadata.get("incomplete_details") or {}).get("reason")
    reason = reason or incomplete or next(filter(None, map(metadata.get, _REASON_FIELDS)), "")
    # Gemini adds a detail after a colon.
    name = str(reason).partition(":")[0].lower()
    known = [ending for ending, names in _ENDINGS.items() if name in names]
    ending: Ending = known[0] if known else "failed"
    reasoned = any(str(message.get(field) or "").strip() for field in _REASONING_FIELDS) or any(
        block.get("type") in REASONING_BLOCKS for block in blocks_in(message)
    )
    if refusal_in(message):
        ending, reason = "refused", reason or "refusal"
    text = "".join(turn.content for turn in turns)
    return Completion(text, ending, str(reason), reasoned, calls=tuple(calls_of(turns)))


def _read_items(items: Iterable[Json], reason: object) -> Completion:
    """The output of the Responses API, as the blocks of one message."""
    blocks: list[Any] = []
    for item in items:
        if item.get("type", "message") == "message":
            blocks += [] if item.get("phase") == "commentary" else blocks_in(item)
        elif item["type"] != "reasoning" or item.get("content"):
            blocks.append(item)
    return read_message({"role": "assistant", "content": blocks}, reason)


def token_counts(response: Json) -> tuple[int, int, int | None]:
    """The input tokens, the output tokens, and those of them that are reasoning, if it says."""
    usage = response.get("usage") or {}
    # Some gateways give one count under two names, so the first that is there wins.
    parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    prompt = int(usage.get("prompt_tokens") or sum(usage.get(part) or 0 for part in parts))
    output = int(usage.get("completion_tokens") or usage.get("output_tokens") or 0)
    details = usage.get("completion_tokens_details") or usage.get("output_tokens_details") or {}
    hidden = details.get("reasoning_tokens", details.get("thinking_tokens"))
    # Gemini and xAI count reasoning in the total, and not among the completion's tokens.
    uncounted = max(0, int(usage.get("total_tokens") or 0) - prompt - output) if prompt else 0
    return prompt, output + uncounted, hidden or uncounted or hidden
