"""de-monitor for the OpenAI Agents SDK.

monitor = DeMonitor(session="ticket-4711")
await Runner.run(agent, prompt, hooks=monitor, run_config=RunConfig(call_model_input_filter=monitor.filter))
"""

import asyncio
from typing import Any

from agents import Agent, ItemHelpers, ModelResponse, RunContextWrapper, RunHooks
from agents.run import CallModelData, ModelInputData
from monitor_client import Event, report, response


class DeMonitor(RunHooks[Any]):
    """Hooks can only observe, so the STOP goes in through `filter`."""

    def __init__(self, session: str) -> None:
        self.session = session

    async def filter(self, data: CallModelData[Any]) -> ModelInputData:
        """Report what has come since the last response, and add the STOP to this request if there is one."""
        request = data.model_data
        items: list[Any] = request.input
        events: list[Event] = []
        for item in reversed(items):
            if item.get("type") == "function_call_output":
                events.insert(0, {"type": "tool_result", "call_id": item["call_id"], "output": item["output"]})
            elif item.get("role") == "user":
                events.insert(0, {"type": "user_message", "text": item["content"]})
            else:
                break
        if text := await asyncio.to_thread(report, self.session, events, can_inject=True):
            return ModelInputData([*items, {"role": "user", "content": text}], request.instructions)
        return request

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], reply: ModelResponse) -> None:
        """Report the response and the calls in it."""
        text = "".join(ItemHelpers.extract_last_text(item) or "" for item in reply.output)
        usage, details = reply.usage, reply.usage.input_tokens_details
        cache = details.cached_tokens, details.cache_write_tokens
        # The reply does not name its model. The agent has a name, or an object that holds one.
        model = agent.model if isinstance(agent.model, str) else getattr(agent.model, "model", None)
        said = response(text, usage.input_tokens, usage.output_tokens, *cache, model)
        calls = [
            {"type": "tool_call", "call_id": item.call_id, "tool": item.name, "input": item.arguments}
            for item in reply.output
            if item.type == "function_call"
        ]
        await asyncio.to_thread(report, self.session, [said, *calls])

    async def on_agent_end(self, context: RunContextWrapper[Any], agent: Agent[Any], output: object) -> None:
        """End the turn, so that the wait for the user is not taken for a stall."""
        await asyncio.to_thread(report, self.session, [{"type": "turn_end"}])
