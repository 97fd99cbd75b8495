"""An agent loop of your own, on any chat completions API, with de-monitor watching it."""

import json
from collections.abc import Callable
from typing import Any

from monitor_client import Event, report, response
from openai import OpenAI


def run(client: OpenAI, model: str, tools: list[Any], execute: Callable[..., str], session: str, prompt: str) -> str:
    """Work on `prompt` until the model answers. `execute(name, **arguments)` runs one of `tools`."""
    messages: list[Any] = [{"role": "user", "content": prompt}]
    news: list[Event] = [{"type": "user_message", "text": prompt}]
    while True:
        if text := report(session, news, can_inject=True):
            messages.append({"role": "user", "content": text})
        completion = client.chat.completions.create(model=model, messages=messages, tools=tools)
        message, usage = completion.choices[0].message, completion.usage
        messages.append(message)
        details = usage.prompt_tokens_details if usage else None
        cache = (details.cached_tokens or 0, details.cache_write_tokens or 0) if details else (0, 0)
        tokens = (usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)
        said = response(message.content or "", *tokens, *cache, completion.model)
        calls = [call for call in message.tool_calls or [] if call.type == "function"]
        if not calls:
            report(session, [said, {"type": "turn_end"}])
            return message.content or ""
        announced = [
            {"type": "tool_call", "call_id": call.id, "tool": call.function.name, "input": call.function.arguments}
            for call in calls
        ]
        report(session, [said, *announced])
        news = []
        for call in calls:
            output = execute(call.function.name, **json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
            news.append({"type": "tool_result", "call_id": call.id, "output": output})
