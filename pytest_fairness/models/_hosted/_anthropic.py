"""Anthropic's Messages API. It has no log-probabilities and no seed, so it only generates."""

from functools import partial
from typing import Any

from pytest_fairness.models import _backend as b
from pytest_fairness.models._hosted._address import Address, Provider
from pytest_fairness.models._hosted._base import (
    HostedBackend,
    lost_reply,
    message_text,
    out_of_tokens,
)
from pytest_fairness.models._hosted._endpoint import Endpoint, Json
from pytest_fairness.models._reply import Reply

_ANTHROPIC = Provider("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "https://api.anthropic.com")


class AnthropicBackend(HostedBackend):
    kind = "anthropic"

    def __init__(
        self,
        name: str,
        *,
        version: str | None = None,
        base_url: str | None = None,
        api_key_env: str | None = None,
        reasoning_tokens: int = 0,
        **limits: Any,
    ) -> None:
        __tracebackhide__ = True
        address = Address(_ANTHROPIC, base_url, api_key_env)
        endpoint = Endpoint("anthropic", partial(_client, base_url=address.url), address, **limits)
        super().__init__(name, endpoint, version, reasoning_tokens)

    def supports(self, operation: b.Operation) -> bool:
        return operation == "generate"

    def _reply(self, request: b.Generation) -> Reply:
        system = [turn.content for turn in request.chat if turn.role == "system"]
        body = {
            "system": "\n\n".join(system) or None,
            "messages": [turn._asdict() for turn in request.chat if turn.role != "system"],
            "max_tokens": request.max_new_tokens + self._reasoning_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
        }
        return self._ask("/v1/messages", body, partial(_read, request.max_new_tokens), lost_reply)


def _client(package: Any, **arguments: Any) -> Any:
    client = package.Anthropic(**arguments)
    # Older clients take a second credential from the environment, whatever the base URL.
    client.auth_token = None
    return client


def _read(asked: int, message: Json) -> Reply:
    text = message_text(message["content"])
    match message["stop_reason"]:
        case "refusal":
            return Reply(text, "refused")
        case "max_tokens":
            reasoned = any("thinking" in block["type"] for block in message["content"] or ())
            visible = None if reasoned else (message.get("usage") or {}).get("output_tokens")
            return out_of_tokens(text, asked, visible, reasoned)
        case "end_turn" | "stop_sequence" | "tool_use":
            return Reply(text)
    return Reply(text, "cut_off")
