"""OpenAI's Responses API. It takes no seed, and is used only to generate."""

from pytest_fairness.models._backend import Chat, Generation, ToolTurn
from pytest_fairness.models._endings import ending_of
from pytest_fairness.models._formats import functions_in, openai_schema
from pytest_fairness.models._hosted._completion import (
    Completion,
    calls_among,
    message_text,
    text_tokens,
)
from pytest_fairness.models._hosted._endpoint import Json

LEAST_OUTPUT_TOKENS = 16


def request_body(request: Generation, limit: int, effort: str | None) -> Json:
    return {
        "input": _items(request.chat),
        # Unless told otherwise, this API makes a tool strict, and so all its parameters required.
        "tools": request.tools
        and [{"type": "function", "strict": False, **f} for f in functions_in(request.tools)],
        "text": request.schema
        and {"format": {"type": "json_schema", **openai_schema(request.schema)}},
        "max_output_tokens": limit,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "reasoning": effort and {"effort": effort},
        # Unlike the chat API, this one keeps each exchange unless told not to.
        "store": False,
    }


def _items(chat: Chat) -> list[Json]:
    items: list[Json] = []
    for turn in chat:
        if not isinstance(turn, ToolTurn):
            items.append(turn._asdict())
        elif turn.role == "tool":
            output = {"call_id": turn.call_id, "output": turn.content}
            items.append({"type": "function_call_output", **output})
        else:
            items += [{"role": "assistant", "content": turn.content}] if turn.content else []
            items += [
                {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
                for call_id, name, arguments in turn.calls
            ]
    return items


def read_response(response: Json) -> Completion:
    reason = (response.get("incomplete_details") or {}).get("reason") or response["status"]
    ending = ending_of(reason)
    kinds = {item["type"] for item in response["output"]}
    blocks = [
        block
        for item in response["output"]
        if item["type"] == "message" and item.get("phase") != "commentary"
        for block in item["content"]
    ]
    text = message_text(blocks, "output_text")
    if refusals := [block["refusal"] for block in blocks if block["type"] == "refusal"]:
        text, ending = "".join(refusals), "refused"
    calls = calls_among(i for i in response["output"] if i["type"] not in ("message", "reasoning"))
    usage = response.get("usage") or {}
    hidden = (usage.get("output_tokens_details") or {}).get("reasoning_tokens")
    # With reasoning off, an empty reasoning item may still come, and the count is then 0.
    shown = any(item["type"] == "reasoning" and item.get("content") for item in response["output"])
    reasoned = shown or (bool(hidden) if hidden is not None else "reasoning" in kinds)
    visible = text_tokens(usage.get("output_tokens"), hidden, reasoned)
    prompt = int(usage.get("input_tokens") or 0)
    return Completion(text, ending, str(reason), reasoned, visible, prompt, calls)
