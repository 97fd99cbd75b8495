"""OpenLLMetry, which Traceloop uses."""

import os

from opentelemetry.instrumentation.langchain import LangchainInstrumentor

from .hotel import tracer_provider
from .langchain_agent import ask


async def run(rooms: list[int], is_private: bool) -> None:
    if is_private:
        os.environ["TRACELOOP_TRACE_CONTENT"] = "false"
    LangchainInstrumentor().instrument(tracer_provider=tracer_provider())
    ask(rooms, [])
