"""A loopback server that speaks the OpenAI and Anthropic protocols, and fails on request."""

import json
import math
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def turns(self):
        return self.body.get("input") or self.body["messages"]

    @property
    def prompt(self):
        return self.body.get("prompt") or self.turns[-1]["content"]


@dataclass
class Response:
    """A body of ``None`` drops the connection."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    drip: bytes = b""
    """Sent over and over after the headers, in place of the body."""


def error(status, message="Something went wrong", headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


def chat(content, finish_reason="stop", *, logprobs=None, usage=None, **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
        "logprobs": logprobs,
    }
    return _openai(choice, usage)


def completion(text, *, logprobs=None, usage=None):
    return _openai({"index": 0, "text": text, "finish_reason": "stop", "logprobs": logprobs}, usage)


def _openai(choice, usage):
    usage = {"prompt_tokens": 7, "completion_tokens": 3, **(usage or {})}
    return Response(
        {"model": "mock-1", "system_fingerprint": "fp_1", "choices": [choice], "usage": usage}
    )


def message(content, stop_reason="end_turn", *, output_tokens=3):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    usage = {"input_tokens": 7, "output_tokens": output_tokens}
    return Response(
        {"model": "mock-1", "content": blocks, "stop_reason": stop_reason, "usage": usage}
    )


def likeliest(*steps):
    """A chat reply with ``top_logprobs``. Each step maps tokens to probabilities."""
    content = [
        {
            "token": max(step, key=step.get),
            "logprob": math.log(max(step.values())),
            "top_logprobs": [
                {"token": token, "logprob": math.log(p) if p else -9999.0}
                for token, p in step.items()
            ],
        }
        for step in steps
    ]
    return chat("".join(entry["token"] for entry in content), logprobs={"content": content})


def echoed(request, *, start=("<s>",), split=r"\s*\S+"):
    """The prompt echoed as vLLM does it. A token's log-probability is minus its length."""
    prompt = [*start, *re.findall(split, request.prompt)]
    tokens = [*prompt, " generated"]
    values = [None, *(-float(len(token)) for token in tokens[1:])]
    return completion(
        request.prompt + " generated",
        logprobs={"tokens": tokens, "token_logprobs": values},
        usage={"prompt_tokens": len(prompt), "completion_tokens": 1},
    )


class MockServer:
    """Answers with ``script`` until it runs out, and then with ``respond(request)``.

    A text is sent as a plain reply in the request's protocol.
    """

    def __init__(self, respond=None, *, latency=0.0):
        self.respond = respond or (lambda request: f"Reply to {request.prompt}")
        self.latency = latency
        self.script = []
        self.requests = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self):
        """The variables that point both clients here."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "AZURE_OPENAI_ENDPOINT": self.url,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            response = self.script.pop(0) if self.script else None
        response = response or self.respond(request)
        if isinstance(response, str):
            shape = chat if "messages" in request.body else completion
            response = (message if request.path.endswith("/messages") else shape)(response)
        self.closing.wait(self.latency + response.delay)
        with self._lock:
            self._at_once -= 1
        return response


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # A client that has timed out is no longer listening.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.mock.answer(Request(self.path, headers, body, time.monotonic()))
        if response.body is None:
            self.close_connection = True
            return
        if response.drip:
            self.drip(response)
            return
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        sent = {"Content-Type": "application/json", "Content-Length": len(text.encode())}
        for name, value in (sent | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def drip(self, response):
        self.close_connection = True
        self.send_response(response.status)
        self.end_headers()
        while not self.server.mock.closing.wait(0.02):
            self.wfile.write(response.drip)

    def log_message(self, *arguments):
        pass
