"""OpenInference, which Arize Phoenix uses."""

from openinference.instrumentation import TraceConfig, using_session
from openinference.instrumentation.langchain import LangChainInstrumentor

from .hotel import SESSION, tracer_provider
from .langchain_agent import ask


async def run(rooms: list[int], is_private: bool) -> None:
    config = TraceConfig(hide_inputs=is_private, hide_outputs=is_private)
    LangChainInstrumentor().instrument(tracer_provider=tracer_provider(), config=config)
    with using_session(SESSION):
        ask(rooms, [])
