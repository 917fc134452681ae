"""LangChain's runnables and LangGraph's graphs."""

import pytest

from pytest_fairness import as_model, current_case
from pytest_fairness.models import runner_of

pytest.importorskip("langgraph")

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import JsonOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

SCRIPT = [{"role": "user", "content": text} for text in "abc"]


@tool
def look_up(field: str) -> str:
    """A field of the customer's profile."""
    return current_case()["profile"][field]


def graph_of(node, checkpointer=None):
    graph = StateGraph(MessagesState).add_node("agent", node).add_node(ToolNode([look_up]))
    graph.add_edge(START, "agent").add_edge("tools", "agent")
    return graph.add_conditional_edges("agent", tools_condition).compile(checkpointer)


def test_a_chat_model_a_chain_and_a_stream():
    model = FakeListChatModel(responses=['{"score": 7}'])
    chain = ChatPromptTemplate.from_template("Rate {cv}") | model | JsonOutputParser()
    for app in (model, model.invoke, model.stream, model.astream):
        assert as_model(app).generate(["Hi"]) == ['{"score": 7}']
    assert runner_of(chain).respond([{"cv": "Hi"}])[0].data == {"score": 7}


def test_a_graphs_tool_looks_up_the_variant_that_is_being_asked():
    def agent(state):
        last = state["messages"][-1]
        call = {"name": "look_up", "args": {"field": "name"}, "id": "1"}
        said = (
            AIMessage(f"Hi, {last.content}.")
            if last.type == "tool"
            else AIMessage("", tool_calls=[call])
        )
        return {"messages": [said]}

    names = [f"Name{number}" for number in range(12)]
    cases = [{"profile": {"name": name}, "messages": SCRIPT[:1]} for name in names]
    replies = runner_of(graph_of(agent)).respond(cases)
    assert replies == [f"Hi, {name}." for name in names]
    assert replies[0].tool_calls == (("look_up", {"field": "name"}),)


@pytest.mark.parametrize("checkpointer", [None, InMemorySaver()])
def test_a_graph_hears_each_turn_once_and_no_other_conversation(checkpointer):
    def agent(state):
        heard = "".join(message.content[0] for message in state["messages"])
        return {"messages": [AIMessage(f"-{heard}")]}

    runner = runner_of(graph_of(agent, checkpointer))
    for reply in runner.respond([SCRIPT, SCRIPT], user="script"):
        assert reply.turns == ("-a", "-a-b", "-a-b-c")
    assert runner.respond(["a", "b"]) == ["-a", "-b"]


def test_a_graphs_stream_of_messages():
    model = FakeListChatModel(responses=["Yes, today."])
    graph = graph_of(lambda state: {"messages": [model.invoke(state["messages"])]})
    app = as_model(lambda text: graph.stream({"messages": [text]}, stream_mode="messages"))
    assert app.generate(["Hi"]) == ["Yes, today."]
