"""de-monitor for LangChain and LangGraph.

agent = create_agent(model, tools, middleware=[DeMonitor()])
model = DeMonitor().watch(model.bind_tools(tools))  # for the nodes of a graph of your own
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, TypeVar

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, ensure_config

from ._client import Client
from ._events import Event, approval, call, response, result, user_message
from ._graph_runs import run_of
from ._log import warn_once
from ._run import Run

__all__ = ["DeMonitor"]

_NAME = "de-monitor"
_Reply = TypeVar("_Reply")


class DeMonitor(AgentMiddleware[Any, Any]):
    """The session is the `thread_id`, else the one run. One instance serves any number of runs.

    It only wraps the model's call. Other hooks would be nodes, and use up the graph's `recursion_limit`.
    A last reply that draws a STOP is asked for again, and only the second enters the graph's state.
    """

    # For a subclass that does not call `__init__`.
    _client: Client | None = None

    def __init__(self, *, client: Client | None = None) -> None:
        self._client = client

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        if not (run := self._run()):
            return handler(request)
        added = _note(run.request(_news(request.messages), _summary(request.messages)).send())
        reply = handler(request.override(messages=[*request.messages, *added]))
        if stop := _note(run.response(_said(reply.result), can_continue=True).send()):
            reply = handler(request.override(messages=[*request.messages, *added, *_replies(reply.result), *stop]))
            run.response(_said(reply.result)).send()
        return replace(reply, result=[*added, *reply.result])

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        if not (run := self._run()):
            return await handler(request)
        added = _note(await run.request(_news(request.messages), _summary(request.messages)).asend())
        reply = await handler(request.override(messages=[*request.messages, *added]))
        if stop := _note(await run.response(_said(reply.result), can_continue=True).asend()):
            reply = await handler(
                request.override(messages=[*request.messages, *added, *_replies(reply.result), *stop])
            )
            await run.response(_said(reply.result)).asend()
        return replace(reply, result=[*added, *reply.result])

    def watch(
        self, model: Runnable[LanguageModelInput, _Reply], *, can_continue: bool = False
    ) -> Runnable[LanguageModelInput, _Reply]:
        """The model, with its tools already bound, for the nodes of a graph of your own.

        Pass `can_continue` if its reply without calls is the graph's answer. One that draws a STOP is asked for again.
        """

        def invoke(prompt: LanguageModelInput, config: RunnableConfig, **options: Any) -> _Reply:
            if not (run := self._run(config)):
                return model.invoke(prompt, config, **options)
            messages = _messages(prompt)
            added = _note(run.request(_news(messages), _summary(messages)).send())
            reply = model.invoke([*messages, *added], config, **options)
            if stop := _note(run.response(_said([reply]), can_continue=can_continue).send()):
                reply = model.invoke([*messages, *added, *_replies([reply]), *stop], config, **options)
                run.response(_said([reply])).send()
            return reply

        async def ainvoke(prompt: LanguageModelInput, config: RunnableConfig, **options: Any) -> _Reply:
            if not (run := self._run(config)):
                return await model.ainvoke(prompt, config, **options)
            messages = _messages(prompt)
            added = _note(await run.request(_news(messages), _summary(messages)).asend())
            reply = await model.ainvoke([*messages, *added], config, **options)
            if stop := _note(await run.response(_said([reply]), can_continue=can_continue).asend()):
                reply = await model.ainvoke([*messages, *added, *_replies([reply]), *stop], config, **options)
                await run.response(_said([reply])).asend()
            return reply

        return RunnableLambda(invoke, ainvoke, name=_NAME)

    def _run(self, config: RunnableConfig | None = None) -> Run | None:
        if not (run := run_of(ensure_config(config), self._client, _news)):
            warn_once("de-monitor is not watching a model that was called outside a LangGraph graph.")
        return run


def _messages(prompt: LanguageModelInput) -> list[BaseMessage]:
    if isinstance(prompt, PromptValue):
        return prompt.to_messages()
    return convert_to_messages([prompt] if isinstance(prompt, str) else prompt)


def _note(text: str | None) -> list[HumanMessage]:
    return [HumanMessage(text, name=_NAME, additional_kwargs={"lc_source": _NAME})] if text else []


def _replies(messages: Iterable[object]) -> list[AIMessage]:
    return [message for message in messages if isinstance(message, AIMessage)]


def _source(message: BaseMessage) -> object:
    """Set on a message that the harness wrote."""
    return message.additional_kwargs.get("lc_source")


def _summary(messages: Sequence[BaseMessage]) -> object:
    # A system message may come before it.
    return next((message.id for message in messages[:2] if _source(message) == "summarization"), None)


def _news(messages: Sequence[BaseMessage]) -> Iterator[Event]:
    for message in reversed(list(takewhile(lambda message: not isinstance(message, AIMessage), reversed(messages)))):
        if isinstance(message, ToolMessage):
            failed = message.status == "error"
            refused = failed and _source(message) == "hitl_interrupt_decision"
            # The "do not retry" in LangChain's words for a refusal would be read as a remedy.
            yield result(message.tool_call_id, None if refused else message.content, failed=failed)
            if refused:
                yield approval(message.tool_call_id, "denied", message.text.partition(" with reason: ")[2] or None)
        elif isinstance(message, HumanMessage) and message.name != _NAME and _source(message) != "summarization":
            yield user_message(message.text) | {"synthetic": bool(_source(message))}


def _said(messages: Iterable[object]) -> Iterator[Event]:
    for message in _replies(messages):
        usage: Any = message.usage_metadata or {}
        details: dict[str, int] = usage.get("input_token_details") or {}
        # OpenAI's keys may begin with the service tier, and Anthropic's writes may be told by lifetime alone.
        read = sum(count or 0 for key, count in details.items() if key.endswith("cache_read"))
        written = sum(count or 0 for key, count in details.items() if key.endswith("cache_creation"))
        written = written or sum(count or 0 for key, count in details.items() if key.startswith("ephemeral_"))
        model = message.response_metadata.get("model_name") or message.response_metadata.get("model")
        yield response(message.text, usage.get("input_tokens", 0), usage.get("output_tokens", 0), read, written, model)
        yield from (call(made["id"], made["name"], made["args"]) for made in message.tool_calls)
        yield from (call(made["id"], made["name"], made["args"]) for made in message.invalid_tool_calls)
