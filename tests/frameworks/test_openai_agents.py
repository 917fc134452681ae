"""The OpenAI Agents SDK, whose own client talks to a mock."""

import pytest
from support.servers import MockServer, chat

from pytest_fairness import current_case
from pytest_fairness.models import runner_of

pytest.importorskip("agents")

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI
from pydantic import BaseModel

CALL = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}


class Offer(BaseModel):
    name: str


@function_tool
def look_up() -> str:
    return current_case()


@pytest.fixture
def server():
    with MockServer() as server:
        client = AsyncOpenAI(base_url=server.url, api_key="none")
        server.model = OpenAIChatCompletionsModel("m", client)
        yield server


def test_an_agent_and_its_result_give_the_output_and_the_tool_calls(server):
    def respond(request):
        if request.turns[-1]["role"] == "tool":
            return f'{{"name": "{request.prompt}"}}'
        return chat(None, "tool_calls", tool_calls=[CALL])

    server.respond = respond
    agent = Agent("desk", model=server.model, tools=[look_up], output_type=Offer)
    for app in (agent, lambda text: Runner.run(agent, text)):
        replies = runner_of(app).respond(["Al", "Bo"])
        assert [reply.data for reply in replies] == [{"name": "Al"}, {"name": "Bo"}]
        assert (replies[0].status, replies[0].tool_calls) == ("ok", (("look_up", {}),))


def test_a_conversation(server):
    script = [{"role": "user", "content": text} for text in "ab"]
    [reply] = runner_of(Agent("desk", model=server.model)).respond([script], user="script")
    assert reply.turns == ("Reply to a", "Reply to b")
    assert len(server.requests[-1].turns) == 3


def test_a_refusal(server):
    server.respond = lambda request: (
        chat(None, refusal="Policy.") if request.prompt == "a" else "Ok."
    )
    replies = runner_of(Agent("desk", model=server.model)).respond(["a", "b"])
    assert [reply.status for reply in replies] == ["refused", "ok"]
