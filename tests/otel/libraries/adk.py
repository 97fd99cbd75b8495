"""Google's Agent Development Kit."""

import os
from collections.abc import AsyncGenerator

from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types

from .hotel import ANSWER, MODEL, PROMPT, SESSION, TOKENS_CACHED, TOKENS_IN, TOKENS_OUT, look_up, tracer_provider


class Scripted(BaseLlm):
    """Like Gemini, it gives its calls no ids."""

    rooms: list[int]

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        part = types.Part(text=ANSWER)
        if self.rooms:
            part = types.Part.from_function_call(name="look_up", args={"room": str(self.rooms.pop(0))})
        usage = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=TOKENS_IN, cached_content_token_count=TOKENS_CACHED, candidates_token_count=TOKENS_OUT
        )
        yield LlmResponse(content=types.Content(role="model", parts=[part]), usage_metadata=usage)


async def run(rooms: list[int], is_private: bool) -> None:
    if not is_private:
        os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
    tracer_provider()
    runner = InMemoryRunner(LlmAgent(name="concierge", model=Scripted(model=MODEL, rooms=rooms), tools=[look_up]))
    await runner.session_service.create_session(app_name=runner.app_name, user_id="guest", session_id=SESSION)
    message = types.Content(role="user", parts=[types.Part(text=PROMPT)])
    async for _ in runner.run_async(user_id="guest", session_id=SESSION, new_message=message):
        pass
