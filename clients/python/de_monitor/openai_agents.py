"""de-monitor for the OpenAI Agents SDK.

result = await DeMonitor("ticket-4711").run(agent, prompt)  # or run_sync, or run_streamed
"""

import asyncio
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from agents import (
    Agent,
    AgentsException,
    InputGuardrailTripwireTriggered,
    ModelResponse,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    Tool,
    TResponseInputItem,
)
from agents.models import get_default_model
from agents.run import CallModelData, ModelInputData

from . import _formats as formats
from ._client import Client
from ._events import Event, approval
from ._run import Batch, Run

__all__ = ["DeMonitor"]

# The SDK tells of a refusal, and of a tool that raised, only by these words.
_REFUSED, _RAISED = "Tool execution was not approved.", "An error occurred while running the tool"

_Input = str | list[TResponseInputItem] | RunState[Any]


class DeMonitor(RunHooks[Any]):
    """`run`, `run_sync` and `run_streamed` take what the `Runner`'s do, your own hooks and input filter included.

    Without `session`, the session is the SDK's `session`, the `conversation_id` or the `group_id`, else the one run.
    In `run` and `run_sync`, a last reply that draws a STOP is followed by a second run, whose result is returned.

    It can also be given to the `Runner` as `hooks`, with `filter` as the `call_model_input_filter`, for one run at a
    time. No hook hears of a run that raises, so there the silence after one is taken for a stall.
    """

    # For a subclass whose `__init__` only sets `session`.
    _client: Client | None = None
    _current: Run | None = None
    _agent: Agent[Any] | None = None
    _config = RunConfig()
    _can_continue = False

    def __init__(self, session: str | None = None, *, client: Client | None = None) -> None:
        self.session, self._client = session, client

    async def run(self, agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        hooks = _OneRun(self, options, can_continue=True)
        try:
            hooks.outcome = result = await Runner.run(agent, input, **hooks.options)
            if again := hooks.second_run(result):
                hooks.outcome = result = await Runner.run(**again)
            return result
        except BaseException as error:
            hooks.fail(error)
            raise
        finally:
            await hooks.end().asend()

    def run_sync(self, agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        hooks = _OneRun(self, options, can_continue=True)
        try:
            hooks.outcome = result = Runner.run_sync(agent, input, **hooks.options)
            if again := hooks.second_run(result):
                hooks.outcome = result = Runner.run_sync(**again)
            return result
        except BaseException as error:
            hooks.fail(error)
            raise
        finally:
            hooks.end().send()

    def run_streamed(self, agent: Agent[Any], input: _Input, **options: Any) -> RunResultStreaming:
        hooks = _OneRun(self, options, can_continue=False)
        hooks.outcome = result = Runner.run_streamed(agent, input, **hooks.options)

        def end(loop: asyncio.Task[Any]) -> None:
            if error := asyncio.CancelledError() if loop.cancelled() else loop.exception():
                hooks.fail(error)
            hooks.end().send_soon()

        if result.run_loop_task:
            result.run_loop_task.add_done_callback(end)
        return result

    @property
    def _run(self) -> Run:
        if not self._current or self.session not in (None, self._current.session):
            self._current = Run(self.session, "openai-agents", self._client)
        return self._current

    async def filter(self, data: CallModelData[Any]) -> ModelInputData:
        """Report what has come since the last response, and add the STOP to this request if there is one."""
        request = data.model_data
        # An agent that runs as a tool inherits the filter, but not the hooks.
        if self._agent is not None and data.agent is not self._agent:
            return request
        if text := await self._run.request(_news(request.input)).asend():
            return ModelInputData([*request.input, {"role": "user", "content": text}], request.instructions)
        return request

    async def on_agent_start(self, context: RunContextWrapper[Any], agent: Agent[Any]) -> None:
        self._agent = agent

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool) -> None:
        # A resumed run begins here.
        self._agent = agent

    async def on_handoff(self, context: RunContextWrapper[Any], from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        self._agent = to_agent

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], reply: ModelResponse) -> None:
        await self._run.response(self._said(agent, reply), can_continue=self._can_continue).asend()

    async def on_agent_end(self, context: RunContextWrapper[Any], agent: Agent[Any], output: object) -> None:
        self._agent = None
        if not self._run.unheard:
            await self._run.end().asend()

    def _said(self, agent: Agent[Any], reply: ModelResponse) -> Iterator[Event]:
        # The reply does not name its model. The settings have a name, or an object that holds one.
        model = self._config.model or agent.model or get_default_model()
        name = model if isinstance(model, str) else getattr(model, "model", None)
        events = list(formats.response_items(reply.output, reply.usage, name))
        yield from events
        asking = {tool.name for tool in agent.tools if self._may_ask(tool)}
        yield from (approval(event["call_id"], "requested") for event in events if event.get("tool") in asking)

    def _may_ask(self, tool: Tool) -> bool:
        """No hook tells that a run has paused to ask."""
        return bool(getattr(tool, "needs_approval", False))


class _OneRun(DeMonitor):
    """The hooks and the filter of a single run, in front of the caller's own."""

    def __init__(self, monitor: DeMonitor, options: dict[str, Any], *, can_continue: bool) -> None:
        config = options.get("run_config") or RunConfig()
        self._config = RunConfig(**config) if isinstance(config, dict) else config
        known = getattr(options.get("session"), "session_id", None) or options.get("conversation_id")
        super().__init__(monitor.session or known or self._config.group_id, client=monitor._client)
        self._own: RunHooks[Any] = options.get("hooks") or RunHooks()
        filtered = replace(self._config, call_model_input_filter=self.filter)
        self.options = {**options, "hooks": self, "run_config": filtered}
        self.outcome: object = None
        self._can_continue = can_continue
        self._error: BaseException | None = None

    def second_run(self, first: RunResult) -> dict[str, Any] | None:
        """The `Runner`'s arguments, if the last reply drew a STOP.

        `filter` adds its text, which so meets no input guardrail and enters no history.
        """
        if not self._run.unheard or first.interruptions:
            return None
        self._can_continue, options = False, {**self.options, "context": first.context_wrapper.context}
        if options.get("previous_response_id") or options.get("auto_previous_response_id"):
            options["previous_response_id"] = first.last_response_id
        is_kept = any(options.get(key) is not None for key in ("session", "conversation_id", "previous_response_id"))
        return {**options, "starting_agent": first.last_agent, "input": [] if is_kept else first.to_input_list()}

    def fail(self, error: BaseException) -> None:
        if isinstance(error, AgentsException):
            self.outcome = error.run_data or self.outcome
        # A guardrail that ends a run has worked, and is nothing to mend.
        is_meant = isinstance(error, InputGuardrailTripwireTriggered | OutputGuardrailTripwireTriggered)
        self._error = asyncio.CancelledError() if is_meant else error

    def end(self) -> Batch:
        def last_news() -> Iterator[Event]:
            yield from _news([item.raw_item for item in getattr(self.outcome, "new_items", ())])

        may_resume = bool(getattr(self.outcome, "interruptions", ()))
        return self._run.close(last_news(), may_resume=may_resume, error=self._error)

    def _may_ask(self, tool: Tool) -> bool:
        """Only within the run, as `end` hears of a pause."""
        return super()._may_ask(tool) and bool(getattr(tool, "on_approval", None))

    async def filter(self, data: CallModelData[Any]) -> ModelInputData:
        if own := self._config.call_model_input_filter:
            changed = own(data)
            data = replace(data, model_data=await changed if inspect.isawaitable(changed) else changed)
        return await super().filter(data)

    async def on_agent_start(self, *told: Any) -> None:
        await super().on_agent_start(*told)
        await self._own.on_agent_start(*told)

    async def on_agent_end(self, *told: Any) -> None:
        await super().on_agent_end(*told)
        await self._own.on_agent_end(*told)

    async def on_llm_start(self, *told: Any) -> None:
        await self._own.on_llm_start(*told)

    async def on_llm_end(self, *told: Any) -> None:
        await super().on_llm_end(*told)
        await self._own.on_llm_end(*told)

    async def on_tool_start(self, *told: Any) -> None:
        await super().on_tool_start(*told)
        await self._own.on_tool_start(*told)

    async def on_tool_end(self, *told: Any) -> None:
        await self._own.on_tool_end(*told)

    async def on_handoff(self, *told: Any, **named: Any) -> None:
        await super().on_handoff(*told, **named)
        await self._own.on_handoff(*told, **named)


def _news(items: Sequence[object]) -> Iterator[Event]:
    for event in formats.news(items):
        output = event.get("output")
        failed = isinstance(output, str) and (output == _REFUSED or output.startswith(_RAISED))
        yield event | {"error": True} if failed else event
        # A refusal in the user's own words says what to do next, and so needs no event.
        if output == _REFUSED:
            yield approval(event["call_id"], "denied")
