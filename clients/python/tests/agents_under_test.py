"""An agent on each framework, in each way that it can be run. Each takes a model and a client, and gives the answer."""

import asyncio
import json

import agents
import anthropic
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from scripted import PATIENT, PROMPT, book

import de_monitor.langchain
import de_monitor.openai_agents
import de_monitor.pydantic_ai
from de_monitor import Session

TOOLS = [{"name": "book"}]


def answer_calls(messages, message):
    messages.append(message)
    for call in message.tool_calls or []:
        output = book(**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
    return message.content


def plain(model, client):
    api, messages = openai.OpenAI(**model.access), [{"role": "user", "content": PROMPT}]
    with Session(client=client) as monitor:
        while True:
            monitor.before_model(messages)
            reply = api.chat.completions.create(model="scripted", messages=messages, tools=TOOLS)
            stop = monitor.after_model(reply, can_continue=True)
            if (answer := answer_calls(messages, reply.choices[0].message)) and not stop:
                return answer


async def plain_async(model, client):
    messages = [{"role": "user", "content": PROMPT}]
    async with openai.AsyncOpenAI(**model.access) as api, Session(client=client) as monitor:
        while True:
            await monitor.abefore_model(messages)
            reply = await api.chat.completions.create(model="scripted", messages=messages, tools=TOOLS)
            stop = await monitor.aafter_model(reply, can_continue=True)
            if (answer := answer_calls(messages, reply.choices[0].message)) and not stop:
                return answer


def plain_responses(model, client):
    api, items = openai.OpenAI(**model.access), [{"role": "user", "content": PROMPT}]
    with Session(client=client) as monitor:
        while True:
            monitor.before_model(items)
            reply = api.responses.create(model="scripted", input=items, tools=TOOLS)
            monitor.after_model(reply)
            if reply.output_text:
                return reply.output_text
            items += reply.output
            for call in reply.output:
                output = book(**json.loads(call.arguments))
                items.append({"type": "function_call_output", "call_id": call.call_id, "output": output})


def plain_anthropic(model, client):
    api, messages = anthropic.Anthropic(**model.access), [{"role": "user", "content": PROMPT}]
    with Session(client=client) as monitor:
        while True:
            monitor.before_model(messages)
            reply = api.messages.create(model="scripted", max_tokens=100, messages=messages, tools=TOOLS)
            monitor.after_model(reply)
            if reply.content[0].type == "text":
                return reply.content[0].text
            results = [{"type": "tool_result", "tool_use_id": c.id, "content": book(**c.input)} for c in reply.content]
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def chat_model(model):
    return ChatOpenAI(model="scripted", **model.access)


def langchain_agent(model, client=PATIENT, *, tools=(book,), middleware=(), **options):
    monitor = de_monitor.langchain.DeMonitor(client=client)
    return create_agent(chat_model(model), tools, middleware=[monitor, *middleware], **options)


def langchain(model, client):
    return langchain_agent(model, client).invoke({"messages": PROMPT})["messages"][-1].text


async def langchain_async(model, client):
    return (await langchain_agent(model, client).ainvoke({"messages": PROMPT}))["messages"][-1].text


def langchain_streamed(model, client):
    stream = langchain_agent(model, client).stream({"messages": PROMPT}, stream_mode="messages")
    return "".join(message.text for message, _ in stream if isinstance(message, AIMessage))


def graph_of(node, **options):
    graph = StateGraph(MessagesState).add_node("model", node).add_node("tools", ToolNode([book]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile(**options)


def watched(model, client=PATIENT):
    return de_monitor.langchain.DeMonitor(client=client).watch(chat_model(model).bind_tools([book]), can_continue=True)


def langgraph(model, client):
    chat = watched(model, client)
    graph = graph_of(lambda state: {"messages": [chat.invoke(state["messages"])]})
    return graph.invoke({"messages": PROMPT})["messages"][-1].text


async def langgraph_async(model, client):
    chat = watched(model, client)

    async def node(state):
        return {"messages": [await chat.ainvoke(state["messages"])]}

    return (await graph_of(node).ainvoke({"messages": PROMPT}))["messages"][-1].text


def sdk_agent(model, *tools, api=agents.OpenAIChatCompletionsModel):
    chat = api("scripted", openai.AsyncOpenAI(**model.access))
    return agents.Agent("booker", model=chat, tools=list(tools) or [agents.function_tool(book)])


def sdk(model, client):
    return de_monitor.openai_agents.DeMonitor(client=client).run_sync(sdk_agent(model), PROMPT).final_output


async def sdk_async(model, client):
    agent = sdk_agent(model, api=agents.OpenAIResponsesModel)
    return (await de_monitor.openai_agents.DeMonitor(client=client).run(agent, PROMPT)).final_output


async def sdk_streamed(model, client):
    result = de_monitor.openai_agents.DeMonitor(client=client).run_streamed(sdk_agent(model), PROMPT)
    async for _ in result.stream_events():
        pass
    return result.final_output


def pydantic_model(model):
    return OpenAIChatModel("scripted", provider=OpenAIProvider(openai_client=openai.AsyncOpenAI(**model.access)))


def pydantic_agent(model, client=PATIENT, *, tools=(book,), capabilities=(), session=None, **options):
    monitor = de_monitor.pydantic_ai.DeMonitor(session, client=client)
    return pydantic_ai.Agent(pydantic_model(model), tools=tools, capabilities=[monitor, *capabilities], **options)


def pydantic(model, client):
    return pydantic_agent(model, client).run_sync(PROMPT).output


async def pydantic_async(model, client):
    return (await pydantic_agent(model, client).run(PROMPT)).output


async def pydantic_streamed(model, client):
    async with pydantic_agent(model, client).run_stream(PROMPT) as result:
        return await result.get_output()


ASYNC = [plain_async, langchain_async, langgraph_async, sdk_async, sdk_streamed, pydantic_async, pydantic_streamed]
SYNC = [plain, plain_responses, plain_anthropic, langchain, langchain_streamed, langgraph, sdk, pydantic]


def run(agent, model, client=PATIENT):
    return asyncio.run(agent(model, client)) if agent in ASYNC else agent(model, client)
