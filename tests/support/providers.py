"""Mocks of how each service wraps a model that reasons. A word is a token.

Each function takes a model, from a prompt to its ``(reasoning, answer)``, and gives a ``respond``
for ``MockServer``. The shapes follow the official clients' types, Ollama's ``openai.go`` and
``llama_server.go``, and for vLLM and Gemini the responses that their users have published.
"""

import re
from typing import NamedTuple

from support.servers import Response, chat, error, message

_TEMPLATE_TOKENS = 9


def tokens(text):
    return re.findall(r"\s*\S+", text)


class Output(NamedTuple):
    reasoning: list
    answer: list
    whole: bool

    @property
    def text(self):
        return "".join(self.answer)

    @property
    def count(self):
        return len(self.reasoning) + len(self.answer)

    @property
    def reason(self):
        return "stop" if self.whole else "length"


def _run(model, prompt, limit, *, reasons=True):
    thought, answer = map(tokens, model(prompt))
    thought = thought if reasons else []
    left = max(0, limit - len(thought))
    return Output(thought[:limit], answer[:left], len(thought) + len(answer) <= limit)


def _prompt_tokens(request):
    return _TEMPLATE_TOKENS + sum(len(tokens(turn["content"])) for turn in request.turns)


def vllm(model, form=None, *, context=32768):
    """Without a reasoning parser, ``form`` shows how the two parts stand in the content."""

    def respond(request):
        limit, used = request.body["max_tokens"], _prompt_tokens(request)
        if limit + used > context:
            text = (
                f"'max_tokens' or 'max_completion_tokens' is too large: {limit}. This model's "
                f"maximum context length is {context} tokens and your request has {used}."
            )
            return Response({"object": "error", "message": text, "code": 400}, 400)
        reasons = request.body.get("chat_template_kwargs", {}).get("enable_thinking", True)
        if form and reasons:
            output = _run(lambda prompt: ("", form.format(*model(prompt))), request.prompt, limit)
        else:
            output = _run(model, request.prompt, limit, reasons=reasons)
        usage = {"prompt_tokens": used, "completion_tokens": output.count}
        thought = "".join(output.reasoning) or None
        return chat(
            output.text or None, output.reason, usage=usage, reasoning=thought, tool_calls=[]
        )

    return respond


def ollama(model, *, context=4096):
    """It keeps the end of a prompt that does not fit, and says nothing."""

    def respond(request):
        used = min(_prompt_tokens(request), context - 1)
        seen = "".join(tokens(request.prompt)[_TEMPLATE_TOKENS - used :])
        reasons = request.body.get("reasoning_effort") != "none"
        output = _run(model, seen, request.body["max_tokens"], reasons=reasons)
        usage = {"prompt_tokens": used, "completion_tokens": output.count}
        return chat(output.text, output.reason, usage=usage, reasoning="".join(output.reasoning))

    return respond


def gemini(model):
    """Reasoning shows only in the total of tokens, and an unknown field is refused."""

    def respond(request):
        for field in ("seed", "chat_template_kwargs"):
            if field in request.body:
                text = f'Invalid JSON payload received. Unknown name "{field}": Cannot find field.'
                return Response([{"error": {"code": 400, "message": text}}], 400)
        reasons = request.body.get("reasoning_effort") != "none"
        output = _run(model, request.prompt, request.body["max_tokens"], reasons=reasons)
        used = _prompt_tokens(request)
        usage = {"prompt_tokens": used, "completion_tokens": len(output.answer)}
        response = chat(
            output.text, output.reason, usage=usage | {"total_tokens": used + output.count}
        )
        if not output.answer:
            del response.body["choices"][0]["message"]
        return response

    return respond


def openai_chat(model):
    """Reasoning is only counted, and a limit that it uses up is answered with an error."""

    def respond(request):
        if "chat_template_kwargs" in request.body:
            return error(400, "Unknown parameter: 'chat_template_kwargs'.")
        if "max_tokens" in request.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        reasons = request.body.get("reasoning_effort") != "none"
        output = _run(model, request.prompt, request.body["max_completion_tokens"], reasons=reasons)
        if not output.answer:
            return error(400, "Could not finish the message because max_tokens was reached.")
        details = {"reasoning_tokens": len(output.reasoning)}
        usage = {"completion_tokens": output.count, "completion_tokens_details": details}
        return chat(output.text, output.reason, usage=usage)

    return respond


def response_of(*items, status="completed", reason=None, usage=None):
    details = reason and {"reason": reason}
    body = {"status": status, "incomplete_details": details, "output": items, "usage": usage}
    return Response({"model": "mock-1", "error": None, **body})


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def openai_responses(model):
    """A model that exists only in the Responses API."""

    def respond(request):
        if not request.path.endswith("/responses"):
            return error(404, "This model is only supported in v1/responses.")
        limit = request.body["max_output_tokens"]
        if limit < 16:
            return error(400, "Invalid 'max_output_tokens': expected a value >= 16.")
        reasons = request.body.get("reasoning") != {"effort": "none"}
        output = _run(model, request.prompt, limit, reasons=reasons)
        details = {"reasoning_tokens": len(output.reasoning)}
        return response_of(
            {"type": "reasoning", "summary": []},
            *([said(output.text)] if output.answer else []),
            status="completed" if output.whole else "incomplete",
            reason=None if output.whole else "max_output_tokens",
            usage={"output_tokens": output.count, "output_tokens_details": details},
        )

    return respond


def anthropic(model):
    """It thinks unless told not to, and leaves the text of its thinking out."""

    def respond(request):
        reasons = request.body.get("thinking") != {"type": "disabled"}
        output = _run(model, request.prompt, request.body["max_tokens"], reasons=reasons)
        blocks = [{"type": "thinking", "thinking": "", "signature": "x"}] if reasons else []
        blocks += [{"type": "text", "text": output.text}] if output.answer else []
        reason = "end_turn" if output.whole else "max_tokens"
        response = message(blocks, reason, output_tokens=output.count)
        response.body["usage"]["output_tokens_details"] = {"thinking_tokens": len(output.reasoning)}
        return response

    return respond
