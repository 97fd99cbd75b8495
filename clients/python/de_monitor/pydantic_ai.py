"""de-monitor for Pydantic AI: `Agent(model, capabilities=[DeMonitor()])`."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import takewhile
from typing import Any

from pydantic_ai import AgentRunResult, ApprovalRequired, RetryModelRequest, RunContext, ToolDefinition, ToolDenied
from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler, WrapToolExecuteHandler
from pydantic_ai.messages import (
    BaseToolCallPart,
    BaseToolReturnPart,
    CompactionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextContent,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from . import _events as events
from ._client import Client
from ._events import Event
from ._run import Run

__all__ = ["DeMonitor"]


@dataclass
class DeMonitor(AbstractCapability[Any]):
    """Without `session`, the session is the conversation. One instance serves any number of runs."""

    session: str | None = None
    _: KW_ONLY
    client: Client | None = None
    _run: Run = field(init=False, repr=False, compare=False)
    # The reply that drew a STOP, and that STOP. They are in one request only, and never in the history.
    _sent_back: Sequence[ModelMessage] = field(default=(), init=False, repr=False, compare=False)

    async def for_run(self, ctx: RunContext[Any]) -> "DeMonitor":
        own = copy(self)
        own._run = Run(self.session or ctx.conversation_id, "pydantic-ai", self.client)
        return own

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        messages = ctx.messages
        try:
            outcome = await handler()
        except BaseException as error:
            await self._run.close(_news(messages), error=error).asend()
            raise
        await self._run.close(_news(outcome.all_messages()), may_resume=True).asend()
        return outcome

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        messages = request_context.messages
        if text := await self._run.request(_news(messages), _summary(messages)).asend():
            return replace(request_context, messages=[*messages, ModelRequest([UserPromptPart(text)])])
        return request_context

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        return replace(request_context, messages=[*request_context.messages, *self._sent_back])

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        self._sent_back = ()
        said = _said(response, request_context.model_request_parameters.function_tools)
        # A stream has reached its reader already.
        if text := await self._run.response(said, can_continue=not request_context.streaming).asend():
            self._sent_back = (response, ModelRequest([UserPromptPart(text)]))
            raise RetryModelRequest
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        """A handler may ask the user within the run. That wait is no stall, but a call that then hangs is one."""
        if ctx.tool_call_approved:
            await self._run.tell([events.approval(call.tool_call_id, "granted")]).asend()
        try:
            return await handler(args)
        except ApprovalRequired:
            await self._run.tell([events.approval(call.tool_call_id, "requested")]).asend()
            raise


def _summary(messages: Sequence[ModelMessage]) -> object:
    parts = (part for message in reversed(messages) for part in message.parts if isinstance(part, CompactionPart))
    return next(((part.id, part.content) for part in parts), None)


def _result(part: BaseToolReturnPart) -> Iterator[Event]:
    ran = part.outcome not in ("interrupted", "skipped")
    failed = ran and part.outcome != "success"
    yield events.result(part.tool_call_id, part.content if ran else None, failed=failed)
    if part.outcome == "denied":
        feedback = None if part.content == ToolDenied().message else str(part.content)
        yield events.approval(part.tool_call_id, "denied", feedback)


def _news(messages: Sequence[ModelMessage]) -> Iterator[Event]:
    requests = takewhile(lambda message: isinstance(message, ModelRequest), reversed(messages))
    for part in (part for request in reversed(list(requests)) for part in request.parts):
        if isinstance(part, BaseToolReturnPart):
            yield from _result(part)
        elif isinstance(part, UserPromptPart):
            items = [part.content] if isinstance(part.content, str) else part.content
            texts = (item.content if isinstance(item, TextContent) else item for item in items)
            yield events.user_message("\n".join(text for text in texts if isinstance(text, str)))


def _said(reply: ModelResponse, tools: Sequence[ToolDefinition]) -> Iterator[Event]:
    usage = reply.usage
    cache = usage.cache_read_tokens, usage.cache_write_tokens
    yield events.response(reply.text or "", usage.input_tokens, usage.output_tokens, *cache, reply.model_name)
    calls = [part for part in reply.parts if isinstance(part, BaseToolCallPart)]
    yield from (events.call(part.tool_call_id, part.tool_name, part.args) for part in calls)
    asking = {tool.name for tool in tools if tool.kind == "unapproved"}
    yield from (events.approval(part.tool_call_id, "requested") for part in calls if part.tool_name in asking)
    # The provider ran these.
    for part in reply.parts:
        if isinstance(part, BaseToolReturnPart):
            yield from _result(part)
