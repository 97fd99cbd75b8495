"""Strands Agents."""

import json
import os
from collections.abc import AsyncGenerator
from typing import Any, NoReturn

from strands import Agent, tool
from strands.models import Model

from .hotel import ANSWER, MODEL, PROMPT, SESSION, TOKENS_CACHED, TOKENS_IN, TOKENS_OUT, look_up, tracer_provider


class Scripted(Model):
    def __init__(self, rooms: list[int]) -> None:
        self.rooms = rooms
        self.config: dict[str, object] = {"model_id": MODEL}

    def get_config(self) -> dict[str, object]:
        return self.config

    def update_config(self, **config: object) -> None:
        self.config |= config

    def structured_output(self, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError

    async def stream(self, *_: object, **__: object) -> AsyncGenerator[Any, None]:
        yield {"messageStart": {"role": "assistant"}}
        reason = "tool_use" if self.rooms else "end_turn"
        if self.rooms:
            call = {"name": "look_up", "toolUseId": f"call_{len(self.rooms)}"}
            yield {"contentBlockStart": {"start": {"toolUse": call}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps({"room": str(self.rooms.pop(0))})}}}}
        else:
            yield {"contentBlockDelta": {"delta": {"text": ANSWER}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": reason}}
        usage = {"inputTokens": TOKENS_IN, "outputTokens": TOKENS_OUT, "cacheReadInputTokens": TOKENS_CACHED}
        yield {"metadata": {"usage": {**usage, "totalTokens": TOKENS_IN + TOKENS_OUT}, "metrics": {"latencyMs": 1}}}


async def run(rooms: list[int], is_private: bool) -> None:
    if is_private:
        os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_unredacted_attributes="
    tracer_provider()
    agent = Agent(
        Scripted(rooms), tools=[tool(look_up)], trace_attributes={"session.id": SESSION}, callback_handler=None
    )
    await agent.invoke_async(PROMPT)
