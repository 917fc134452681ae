"""Anthropic's Messages API. It has no log-probabilities and no seed, so it only generates."""

from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.models import _backend as b
from pytest_fairness.models._completion import Completion
from pytest_fairness.models._generation import anthropic_schema, functions_in
from pytest_fairness.models._hosted._base import HostedBackend
from pytest_fairness.models._hosted._http import Address, Provider
from pytest_fairness.models._messages import Json, parse_call
from pytest_fairness.models._reasoning import EFFORTS

_ANTHROPIC = Provider(
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_KEY",
    "https://api.anthropic.com",
    "x-api-key",
    "ANTHROPIC_CUSTOM_HEADERS",
    fixed_headers=(("anthropic-version", "2023-06-01"),),
)
_ADAPTIVE = {"type": "adaptive"}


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
        super().__init__(name, address, {}, **options)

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
            config["format"] = {"type": "json_schema", "schema": anthropic_schema(request.schema)}
        body["output_config"] = config or None
        return self._ask_completion("/v1/messages", body, request, limit)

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


def _message(turn: b.AnyTurn) -> Json:
    if not isinstance(turn, b.ToolTurn):
        return turn._asdict()
    if turn.role == "tool":
        result = {"type": "tool_result", "tool_use_id": turn.call_id, "content": turn.content}
        return {"role": "user", "content": [result | ({"is_error": True} if turn.is_error else {})]}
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
