"""LangChain and LangGraph off the happy path."""

import asyncio

import pytest
from agents_under_test import chat_model, graph_of, langchain_agent, watched
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelRetryMiddleware, SummarizationMiddleware
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from scripted import HEALTHY, PATIENT, PROMPT, STUCK, book

from de_monitor import _graph_runs
from de_monitor.langchain import DeMonitor

ASKED, THREAD = {"messages": PROMPT}, {"configurable": {"thread_id": "ticket"}}
REMOVE, UNLINK = ("shell", {"command": "rm notes.txt"}), ("shell", {"command": "unlink notes.txt"})


def shell(command: str) -> str:
    """Run a command."""
    return ""


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    if request.param == "sync":
        yield lambda graph, *given: graph.invoke(*given)
    else:
        with asyncio.Runner() as runner:
            yield lambda graph, *given: runner.run(graph.ainvoke(*given))
    assert not _graph_runs._watched and not _graph_runs._links


def test_a_summarised_loop_without_a_thread_is_one_session_and_is_stopped(invoke, server, script):
    model = script(*["closed"] * 20)
    model.obeys = False
    summaries = SummarizationMiddleware(chat_model(model), trigger=("messages", 6), keep=("messages", 2))
    messages = invoke(langchain_agent(model, middleware=[summaries]), ASKED)["messages"]
    assert "summary" in messages[0].text and model.told()
    assert server.counts("status", "calls") == ["idle", 20]


def test_no_step_of_the_graph_is_used_up(invoke, server, script):
    # Eight calls, eight requests for them, the answer, and the step that sees the end.
    assert invoke(langchain_agent(script(*HEALTHY)), ASKED, {"recursion_limit": 18})["messages"][-1].text == "Done."


def test_the_recursion_limit_ends_the_turn(invoke, server, script):
    with pytest.raises(GraphRecursionError):
        invoke(langchain_agent(script(*HEALTHY)), ASKED, {"recursion_limit": 6})
    assert server.counts("status", "calls") == ["idle", 3]


def test_a_tool_that_raises_ends_the_turn(invoke, server, script):
    with pytest.raises(RuntimeError, match="on fire"):
        invoke(langchain_agent(script("on fire")), ASKED)
    assert server.counts("status") == ["idle"]


def test_a_stream_that_is_left_ends_the_turn(server, script):
    for _ in langchain_agent(script(*HEALTHY)).stream(ASKED):
        break
    assert server.counts("status", "calls") == ["idle", 1]


def test_a_tool_that_hangs_is_a_stall(watchful, script):
    def book(room: str) -> str:
        """Book a room."""
        watchful.wait_for("stalled")
        return watchful.session["stall"]

    model = script("a")
    langchain_agent(model, tools=[book]).invoke(ASKED)
    assert model.heard[-1] == "book has not returned."


@pytest.mark.parametrize(
    ("decision", "told"),
    [({"type": "reject"}, [3]), ({"type": "reject", "message": "Use unlink instead"}, []), ({"type": "approve"}, [])],
)
def test_a_refusal_is_reported(decision, told, invoke, server, script):
    model, asks = script(REMOVE, UNLINK), lambda request: request.tool_call["args"] == REMOVE[1]
    asking = HumanInTheLoopMiddleware({"shell": {"allowed_decisions": ["approve", "reject"], "when": asks}})
    agent = langchain_agent(model, tools=[shell], middleware=[asking], checkpointer=InMemorySaver())
    assert invoke(agent, ASKED, THREAD)["__interrupt__"]
    invoke(agent, Command(resume={"decisions": [decision]}), THREAD)
    assert model.told() == told
    assert server.counts("status", "calls") == ["idle", 2]


def test_a_loop_that_pauses_at_every_call_is_stopped(invoke, server, script):
    model = script(*STUCK)
    agent = langchain_agent(model, checkpointer=InMemorySaver(), interrupt_before=["tools"])
    for given in (ASKED, None, None, None, None):
        invoke(agent, given, THREAD)
    assert model.told() == [5]
    assert server.counts("session", "status") == ["ticket", "idle"]


@pytest.mark.parametrize("nested", [False, True])
def test_an_interrupt_is_no_stall(nested, invoke, watchful, script):
    agent = langchain_agent(script("a"), middleware=[HumanInTheLoopMiddleware({"book": True})])
    graph = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile()
    assert invoke(graph if nested else agent, ASKED)["__interrupt__"]
    watchful.assert_no_stall()


def test_the_stop_survives_a_failed_request_and_stays_in_the_history(server, script):
    model = script(*STUCK[:4], 500)
    model.obeys = False
    retrying = ModelRetryMiddleware(initial_delay=0)
    agent = create_agent(chat_model(model), [book], middleware=[retrying, DeMonitor(client=PATIENT)])
    messages = agent.invoke(ASKED)["messages"]
    assert model.told() == [5, 6]
    assert [message.name for message in messages[-3:]] == ["book", "de-monitor", None]


def test_an_agent_in_a_tool_is_a_subagent(invoke, server, script):
    inner, outer = script(*STUCK), script(("helper", {}), "a")

    def helper() -> str:
        """Ask for help."""
        return langchain_agent(inner).invoke(ASKED)["messages"][-1].text

    invoke(langchain_agent(outer, tools=[helper, book]), ASKED)
    assert (inner.told(), outer.told()) == ([5], [])
    assert [agent["steps"] for agent in server.session["agents"]] == [3, 5]
    assert server.counts("status") == ["idle"]


def test_branches_of_one_graph_are_kept_apart(invoke, server, script):
    models = [script(*STUCK), *(script("closed", "closed", "a") for _ in range(3))]

    def worker(model):
        def node(_):
            messages, chat = [HumanMessage(PROMPT)], watched(model)
            while (reply := chat.invoke(messages)).tool_calls:
                messages += [reply, *(ToolMessage(book(**c["args"]), tool_call_id=c["id"]) for c in reply.tool_calls)]

        return node

    graph = StateGraph(MessagesState)
    for number, model in enumerate(models):
        graph.add_node(f"w{number}", langchain_agent(model) if number == 3 else worker(model))
        graph.add_edge(START, f"w{number}")
    invoke(graph.compile(), ASKED)
    assert [model.told() for model in models] == [[5], [], [], []]
    assert server.counts("status", "calls") == ["idle", 13]


def test_a_watched_model_follows_a_prompt(invoke, server, script):
    model = script(*STUCK)
    chain = ChatPromptTemplate([("system", "Be brief."), ("placeholder", "{messages}")]) | watched(model)
    invoke(graph_of(chain | (lambda reply: {"messages": [reply]})), ASKED, THREAD)
    assert model.told() == [5]
    assert server.counts("session", "status") == ["ticket", "idle"]


def test_outside_a_graph_a_model_works_unwatched_and_says_so(server, script, caplog):
    assert watched(script()).invoke(PROMPT).text == "Done."
    assert server.sessions == [] and "outside a LangGraph graph" in caplog.text
