"""A LangChain agent, which three of the libraries trace."""

from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from .hotel import ANSWER, MODEL, PROMPT, SESSION, TOKENS_CACHED, TOKENS_IN, TOKENS_OUT, look_up


class Scripted(GenericFakeChatModel):
    model: str = MODEL

    def bind_tools(self, tools: object, **_: object) -> Self:
        return self


def response(text: str, calls: list[dict[str, Any]]) -> AIMessage:
    usage = {
        "input_tokens": TOKENS_IN,
        "output_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + TOKENS_OUT,
        "input_token_details": {"cache_read": TOKENS_CACHED},
    }
    return AIMessage(text, tool_calls=calls, usage_metadata=usage, response_metadata={"model_name": MODEL})


def ask(rooms: list[int], callbacks: list[Any]) -> None:
    calls = [{"name": "look_up", "args": {"room": str(room)}, "id": f"call_{n}"} for n, room in enumerate(rooms)]
    script = [*(response("", [call]) for call in calls), response(ANSWER, [])]
    agent = create_agent(Scripted(messages=iter(script)), [look_up])
    config: RunnableConfig = {"configurable": {"thread_id": SESSION}, "callbacks": callbacks}
    agent.invoke({"messages": [{"role": "user", "content": PROMPT}]}, config)
