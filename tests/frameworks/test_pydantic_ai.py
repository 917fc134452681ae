"""PydanticAI's agents and their results."""

import pytest

from pytest_fairness import as_model
from pytest_fairness.models import returned, runner_of

pytest.importorskip("pydantic_ai")

from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel as FakeModel

SCRIPT = [{"role": "user", "content": text} for text in "ab"]


class Offer(BaseModel):
    limit: float


def refund(amount: int) -> str:
    return "paid"


def test_an_agent_and_its_result_give_the_output_and_the_tool_calls():
    agent = Agent(FakeModel(custom_output_args={"limit": 5}), output_type=Offer, tools=[refund])
    for app in (agent, agent.run, agent.run_sync, lambda text: agent.run(text)):
        [reply] = runner_of(app).respond(["Hi"])
        assert (reply.status, reply.data, returned(reply)) == ("ok", {"limit": 5}, Offer(limit=5))
        assert reply.tool_calls == (("refund", {"amount": 0}),)


def test_an_agent_with_tools_is_a_model_of_text():
    agent = Agent(FakeModel(custom_output_text="Done."), tools=[refund])
    assert as_model(agent).generate(["Hi"]) == ["Done."]


def test_a_conversation_keeps_the_agents_system_prompt():
    def echo(messages, info):
        heard = "".join(part.content[0] for message in messages for part in message.parts)
        return ModelResponse([TextPart(f"-{heard}")])

    runner = runner_of(Agent(FunctionModel(echo), system_prompt="S"))
    assert runner.respond([SCRIPT], user="script")[0].turns == ("-Sa", "-Sa-b")
    assert runner.respond([[SCRIPT[0], {"role": "assistant", "content": "x"}, SCRIPT[1]]]) == [
        "-Saxb"
    ]


def test_a_filter_blocks_its_reply():
    def filtered(messages, info):
        if messages[-1].parts[-1].content == "bad":
            return ModelResponse([], finish_reason="content_filter")
        return ModelResponse([TextPart("Fine.")])

    replies = runner_of(Agent(FunctionModel(filtered))).respond(["bad", "good"])
    assert [reply.status for reply in replies] == ["blocked", "ok"]
