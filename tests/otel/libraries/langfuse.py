"""Langfuse."""

from langfuse import Langfuse, propagate_attributes
from langfuse.langchain import CallbackHandler
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from .hotel import SESSION, tracer_provider
from .langchain_agent import ask


async def run(rooms: list[int], is_private: bool) -> None:
    Langfuse(
        public_key="none",
        secret_key="none",
        tracer_provider=tracer_provider(),
        # In place of Langfuse's own server.
        span_exporter=InMemorySpanExporter(),
        mask=(lambda **_: "[hidden]") if is_private else None,
    )
    with propagate_attributes(session_id=SESSION):
        ask(rooms, [CallbackHandler()])
