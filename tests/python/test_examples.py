"""Code that imports from the example files, on the real libraries: the STOP arrives in the next model request."""

import asyncio
import json
import urllib.request

import langchain_middleware
import monitor_client
import openai_agents
import plain_loop
import pytest
from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner, function_tool
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI, OpenAI


def book(room: str) -> str:
    """Book a room."""
    return "Error: the cost centre is closed" if room == "closed" else f"Booked {room}"


def run_plain(url):
    client = OpenAI(base_url=url, api_key="none")
    return plain_loop.run(client, "scripted", [], lambda _, room: book(room), "s", "Book a room")


def langchain_agent(url):
    chat = ChatOpenAI(base_url=url, api_key="none", model="scripted")
    return create_agent(chat, [book], middleware=[langchain_middleware.DeMonitor()])


def run_langchain(url):
    config = {"configurable": {"thread_id": "s"}}
    return langchain_agent(url).invoke({"messages": "Book a room"}, config)["messages"][-1].text


def run_langchain_async(url):
    return asyncio.run(langchain_agent(url).ainvoke({"messages": "Book a room"}))["messages"][-1].text


def run_agents(url, monitor=None):
    chat = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=url, api_key="none"))
    monitor, agent = monitor or openai_agents.DeMonitor("s"), Agent("booker", model=chat, tools=[function_tool(book)])
    config = RunConfig(call_model_input_filter=monitor.filter, tracing_disabled=True)
    return asyncio.run(Runner.run(agent, "Book a room", hooks=monitor, run_config=config)).final_output


each_example = pytest.mark.parametrize("run", [run_plain, run_langchain, run_langchain_async, run_agents])


@each_example
def test_a_stuck_agent_is_told_in_its_next_request(run, serve, model):
    url, model.rooms = serve(), ["closed"] * 8
    assert run(model.url) == "Done."
    assert len(model.last_messages) == 5
    assert model.last_messages[4].startswith("STOP. ") and " 4 times" in model.last_messages[4]
    with urllib.request.urlopen(f"{url}/sessions") as reply:
        [session] = json.load(reply)["sessions"]
    counts = [session[field] for field in ("status", "steps", "calls", "errors", "tokens")]
    assert counts == ["idle", 5, 4, 4, 550]


@each_example
def test_usage_is_priced_by_its_model_and_counts_towards_the_run(run, serve, model, tmp_path, monkeypatch):
    (tmp_path / "prices.toml").write_text("prices.scripted = { input = 1000, cache_write = 2000, output = 5000 }")
    url, model.rooms = serve("--config", tmp_path / "prices.toml"), ["a"]
    monkeypatch.setenv("DE_MONITOR_RUN", "nightly")
    run(model.url)
    with urllib.request.urlopen(urllib.request.Request(f"{url}/runs/nightly", b"{}", method="PUT")) as reply:
        assert json.load(reply)["used"]["dollars"] == pytest.approx(2 * (0.06 + 0.08 + 0.05))


@each_example
def test_a_healthy_agent_hears_nothing(run, serve, model):
    serve()
    model.rooms = list("abcdefgh")
    assert run(model.url) == "Done."
    assert model.last_messages == ["Book a room", *(f"Booked {room}" for room in "abcdefgh")]


@each_example
def test_the_agent_goes_on_without_a_server(run, model, monkeypatch):
    monkeypatch.setenv("DE_MONITOR_URL", "http://127.0.0.1:1")
    model.rooms = ["closed"] * 6
    assert run(model.url) == "Done."
    assert len(model.last_messages) == 7


@each_example
def test_a_customer_facing_agent_is_asked_not_to_relay_it(run, serve, model):
    serve("--config", "examples/customer_facing.toml")
    model.rooms = ["closed"] * 8
    run(model.url)
    assert "colleague. (de-monitor) This note is not for the customer" in model.last_messages[-1]


def test_a_subclass_that_only_sets_the_session_is_watched(serve, model):
    class Own(openai_agents.DeMonitor):
        def __init__(self):
            self.session = "own"

    url, model.rooms = serve(), ["a"]
    run_agents(model.url, Own())
    with urllib.request.urlopen(f"{url}/sessions/own") as reply:
        assert json.load(reply)["calls"] == 1


def test_events_made_by_hand_bring_the_stop(serve):
    serve()
    failed = {"type": "tool_result", "tool": "book", "input": "closed", "output": "Error: closed", "error": True}
    events = [monitor_client.response("", 100, 10, 0, cache_write_tokens=40, model="scripted"), failed]
    assert [monitor_client.report("s", events) for _ in range(4)] == [None] * 4
    assert monitor_client.report("s", events, can_inject=True).startswith("STOP. ")
    assert monitor_client.TIMEOUT_SECONDS == 0.3
