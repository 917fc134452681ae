"""A FastAPI service on loopback."""

import json
import socket
import threading
from collections import defaultdict
from typing import Annotated
from uuid import uuid4

import pytest

from pytest_fairness import FairnessError, load_model
from pytest_fairness.models import runner_of

uvicorn = pytest.importorskip("uvicorn")
pytest.importorskip("fastapi")

from fastapi import Body, Cookie, FastAPI
from fastapi.responses import StreamingResponse

service = FastAPI()
heard = defaultdict(list)


@service.post("/chat")
def chat(message: Annotated[str, Body(embed=True)], chat: Annotated[str, Cookie()] = ""):
    chat = chat or uuid4().hex
    heard[chat].append(message)
    events = (f"data: {json.dumps({'delta': text})}\n\n" for text in heard[chat])
    response = StreamingResponse(events, media_type="text/event-stream")
    response.set_cookie("chat", chat)
    return response


@pytest.fixture(scope="module")
def url():
    server = uvicorn.Server(uvicorn.Config(service, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}/chat"
        server.should_exit = True
        thread.join()


def test_a_streamed_conversation_with_a_cookie(url):
    scripts = [[{"role": "user", "content": text} for text in word] for word in ("abc", "xyz")]
    replies = runner_of(load_model(url, input="message")).respond(scripts, user="script")
    assert [reply.turns for reply in replies] == [("a", "ab", "abc"), ("x", "xy", "xyz")]


def test_a_wrong_field_is_named_and_the_case_is_not_quoted(url):
    with pytest.raises(FairnessError, match=r"body\.message.*input=") as caught:
        load_model(url).generate(["epilepsy"])
    assert "epilepsy" not in str(caught.value)
