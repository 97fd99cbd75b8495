"""de-monitor for LangChain and LangGraph agents: `create_agent(model, tools, middleware=[DeMonitor()])`."""

from itertools import takewhile
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime
from monitor_client import Event, report, response


def _session(state: AgentState[Any]) -> str:
    """The thread, or for an agent without threads, this one run."""
    return str(get_config().get("configurable", {}).get("thread_id") or state["messages"][0].id)


class DeMonitor(AgentMiddleware):
    """Holds no state, so one instance serves any number of runs, by `invoke` or `ainvoke`."""

    def before_model(self, state: AgentState[Any], runtime: Runtime[None]) -> dict[str, Any] | None:
        """Report what has come since the last response, and add the STOP if there is one."""
        events: list[Event] = []
        for message in takewhile(lambda message: not isinstance(message, AIMessage), reversed(state["messages"])):
            if isinstance(message, ToolMessage):
                # A tool that returns its error as text has the status "success", which so proves nothing.
                error = message.status == "error" or None
                result = {"call_id": message.tool_call_id, "output": message.content, "error": error}
                events.insert(0, {"type": "tool_result", **result})
            elif isinstance(message, HumanMessage):
                events.insert(0, {"type": "user_message", "text": message.text})
        text = report(_session(state), events, can_inject=True)
        return {"messages": [HumanMessage(text, name="de-monitor")]} if text else None

    def after_model(self, state: AgentState[Any], runtime: Runtime[None]) -> None:
        """Report the response and the calls in it."""
        message = state["messages"][-1]
        if isinstance(message, AIMessage):
            usage = message.usage_metadata
            details = usage.get("input_token_details", {}) if usage else {}
            cache = details.get("cache_read", 0), details.get("cache_creation", 0)
            model = message.response_metadata.get("model_name")
            tokens = (usage["input_tokens"], usage["output_tokens"]) if usage else (0, 0)
            calls = [
                {"type": "tool_call", "call_id": call["id"], "tool": call["name"], "input": call["args"]}
                for call in message.tool_calls
            ]
            report(_session(state), [response(message.text, *tokens, *cache, model), *calls])

    def after_agent(self, state: AgentState[Any], runtime: Runtime[None]) -> None:
        """End the turn, so that the wait for the user is not taken for a stall."""
        report(_session(state), [{"type": "turn_end"}])
