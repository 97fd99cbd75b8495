"""Each Python snippet of the manual, run as it is written, stops a stuck agent."""

import ast
import asyncio
import inspect
import json
import re

import openai
import pydantic_ai
import pytest
from agents_under_test import TOOLS, chat_model, graph_of, pydantic_model, sdk_agent
from conftest import ROOT
from langchain.agents import create_agent
from scripted import PROMPT, STUCK, book

SNIPPETS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-agents.md").read_text(), re.DOTALL)


def execute(snippet, **names):
    outcome = eval(compile(snippet, "own-agents.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if inspect.iscoroutine(outcome):
        asyncio.run(outcome)
    return names


def langchain(snippet, model):
    names = execute(snippet, create_agent=create_agent, model=chat_model(model), tools=[book])
    names["agent"].invoke({"messages": PROMPT})


def langgraph(snippet, model):
    chat = execute(snippet, model=chat_model(model), tools=[book])["model"]
    graph_of(lambda state: {"messages": [chat.invoke(state["messages"])]}).invoke({"messages": PROMPT})


def sdk(snippet, model):
    execute(snippet, agent=sdk_agent(model), prompt=PROMPT)


def pydantic(snippet, model):
    execute(snippet, Agent=pydantic_ai.Agent, model=pydantic_model(model), tools=[book])["agent"].run_sync(PROMPT)


def plain(snippet, model):
    def run_tool(call):
        return {"role": "tool", "tool_call_id": call.id, "content": book(**json.loads(call.function.arguments))}

    client, messages = openai.OpenAI(**model.access), [{"role": "user", "content": PROMPT}]
    execute(snippet, client=client, model="scripted", messages=messages, tools=TOOLS, run_tool=run_tool)


@pytest.mark.parametrize(
    ("run", "snippet"), list(zip([langchain, langgraph, sdk, pydantic, plain], SNIPPETS, strict=True))
)
def test_a_snippet_stops_a_stuck_agent(run, snippet, server, script):
    model = script(*STUCK * 2)
    run(snippet, model)
    assert model.told()
