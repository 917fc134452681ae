"""Anthropic's Messages API. It has no log-probabilities and no seed, so it only generates."""

import json
from functools import partial
from importlib import import_module
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.models import _backend as b
from pytest_fairness.models._endings import ending_of
from pytest_fairness.models._formats import functions_in
from pytest_fairness.models._hosted._address import Address, Provider
from pytest_fairness.models._hosted._base import HostedBackend
from pytest_fairness.models._hosted._completion import (
    Completion,
    calls_among,
    message_text,
    text_tokens,
)
from pytest_fairness.models._hosted._endpoint import Json, tokens_used
from pytest_fairness.models._hosted._transport import ClientTransport
from pytest_fairness.models._messages import parse_call
from pytest_fairness.models._reasoning import EFFORTS

_ANTHROPIC = Provider(
    "anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "https://api.anthropic.com", "x-api-key"
)
_ADAPTIVE = {"type": "adaptive"}
_THINKING_BLOCKS = {"thinking", "redacted_thinking"}


class AnthropicBackend(HostedBackend):
    kind = "anthropic"

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        headers_env: str | None = None,
        **options: Any,
    ) -> None:
        __tracebackhide__ = True
        address = Address(_ANTHROPIC, base_url, api_key_env, headers_env)
        transport = ClientTransport("anthropic", partial(_client, base_url=address.url), address)
        super().__init__(name, transport, {}, **options)

    def supports(self, operation: b.Operation) -> bool:
        return operation == "generate"

    def _send(self, request: b.Generation, limit: int) -> Completion:
        system = [turn.content for turn in request.chat if turn.role == "system"]
        body: Json = {
            "system": "\n\n".join(system) or None,
            "messages": [_message(turn) for turn in request.chat if turn.role != "system"],
            "max_tokens": limit,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "tools": request.tools and [_tool(**tool) for tool in functions_in(request.tools)],
        }
        if self._reasoning:
            body["thinking"] = {"type": "disabled"} if self._reasoning == "off" else _ADAPTIVE
        config: Json = {"effort": self._reasoning} if self._reasoning in EFFORTS else {}
        if request.schema:
            config["format"] = {"type": "json_schema", "schema": _schema(request.schema)}
        body["output_config"] = config or None
        return self._ask_completion("/v1/messages", body, _read, request, limit)

    def _adapted(self, body: Json, refused: set[str]) -> Json:
        body = super()._adapted(body, refused)
        if "adaptive thinking" in refused and body.get("thinking") == _ADAPTIVE:
            body["thinking"] = {"type": "enabled", "budget_tokens": self._room}
        return body

    def _field_refused(self, sent: Json, message: str) -> str | None:
        # The error about a temperature mentions adaptive thinking too.
        field = super()._field_refused(sent, message)
        if field is None and sent.get("thinking") == _ADAPTIVE and "adaptive" in message:
            return "adaptive thinking"
        return field


def _message(turn: b.Turn | b.ToolTurn) -> Json:
    if not isinstance(turn, b.ToolTurn):
        return turn._asdict()
    if turn.role == "tool":
        result = {"type": "tool_result", "tool_use_id": turn.call_id, "content": turn.content}
        return {"role": "user", "content": [result]}
    blocks: list[Json] = [{"type": "text", "text": turn.content}] if turn.content else []
    for call in turn.calls:
        if (parsed := parse_call(call)) is None:
            raise InputError(f"A case calls {call.name} with arguments that are not a JSON object.")
        blocks.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": parsed.arguments}
        )
    return {"role": "assistant", "content": blocks}


def _tool(parameters: Json, **fields: Any) -> Json:
    return {**fields, "input_schema": parameters}


def _schema(schema: str) -> Json:
    """The API lacks keywords such as ``maximum``, so the client moves them to descriptions."""
    try:
        return dict(import_module("anthropic").transform_schema(json.loads(schema)))
    except (ValueError, AssertionError) as error:
        raise InputError(f"Anthropic cannot take this schema= ({error}). Simplify it.") from None


def _client(package: Any, **arguments: Any) -> Any:
    client = package.Anthropic(**arguments)
    # Older clients take a second credential from the environment, whatever the base URL.
    client.auth_token = None
    return client


def _read(message: Json) -> Completion:
    content, reason = message["content"], message["stop_reason"]
    kinds = {block["type"] for block in content} if isinstance(content, list) else set()
    calls = calls_among(block for block in content if "tool_use" in block["type"]) if kinds else ()
    usage = message.get("usage") or {}
    thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens")
    reasoned = bool(thinking or kinds & _THINKING_BLOCKS)
    visible = text_tokens(usage.get("output_tokens"), thinking, reasoned)
    prompt = tokens_used(message)["input_tokens"]
    text = message_text(content)
    return Completion(text, ending_of(reason), str(reason), reasoned, visible, prompt, calls)
