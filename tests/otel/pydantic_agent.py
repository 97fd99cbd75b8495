"""A Pydantic AI agent on a scripted model, traced by the real exporter: `pydantic_agent.py SCRIPT [OPTION...]`."""

import asyncio
import sys

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from pydantic_ai import Agent, InstrumentationSettings, ModelRetry
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage

script, *options = sys.argv[1:]
provider = TracerProvider()
provider.add_span_processor((SimpleSpanProcessor if "singly" in options else BatchSpanProcessor)(OTLPSpanExporter()))
Agent.instrument_all(InstrumentationSettings(tracer_provider=provider, include_content="private" not in options))


def scripted(*steps: list[tuple[str, int]]) -> FunctionModel:
    """Each step is its calls, as a tool and a room. One without calls is an answer."""
    responses = iter(steps)

    def respond(_messages: list[ModelMessage], _info: AgentInfo) -> ModelResponse:
        calls = [ToolCallPart(tool, {"room": room}) for tool, room in next(responses)]
        usage = RequestUsage(input_tokens=1000, cache_read_tokens=600, cache_write_tokens=100, output_tokens=50)
        answer = [TextPart("The zanzibar suite is settled.")]
        return ModelResponse(calls or answer, usage=usage)

    return FunctionModel(respond, model_name="claude-sonnet-4-5")


async def book(room: int) -> str:
    # Parallel calls end in another order than they began in.
    await asyncio.sleep(0.03 if room == 1 else 0)
    if room == 13:
        raise ModelRetry("The zanzibar suite is closed.")
    return f"Booked zanzibar suite {room}."


async def inspect(room: int) -> str:
    inspector = Agent(scripted([("book", room)], []), name="inspector", tools=[book])
    return (await inspector.run("Inspect the zanzibar suite.")).output


SCRIPTS = {
    "healthy": [[("book", 1), ("book", 2), ("book", 3)], *[[("book", room)] for room in range(4, 14)], []],
    "delegating": [[("inspect", 1), ("inspect", 2)], [("book", 3)], []],
    "stuck": [*[[("book", 7)]] * 12, []],
    "failing": [*[[("book", 13)]] * 12, []],
    # The same call in each of many turns is no loop.
    "chat": [[("book", 7)], []] * 8,
}
agent = Agent(scripted(*SCRIPTS[script]), name="concierge", tools=[book, inspect], retries=20)
for _ in range(SCRIPTS[script].count([])):
    agent.run_sync("Book the zanzibar suite.", conversation_id="trip" if "named" in options else None)
provider.shutdown()
