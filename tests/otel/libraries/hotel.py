"""What all the agents have in common: the task, the tool, and the exporter."""

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

SESSION, MODEL = "trip", "claude-sonnet-4-5"
PROMPT, ANSWER = "Find me a free room in the zanzibar wing.", "That is all that I found."
TOKENS_IN, TOKENS_CACHED, TOKENS_OUT = 1000, 600, 50
VIEWS = ["garden", "harbour", "street", "yard", "pool", "park", "hills", "market", "river", "beach"]


def look_up(room: str) -> str:
    """Tells whether a room is free."""
    return f"Room {room} of the zanzibar wing looks out on the {VIEWS[int(room) - 101]}, and is taken."


def tracer_provider() -> TracerProvider:
    """It sends its last spans when the program ends."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider
