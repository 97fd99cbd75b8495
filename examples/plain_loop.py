"""An agent loop of your own, on any chat completions API, with de-monitor watching it."""

import json
from collections.abc import Callable
from typing import Any

import monitor_client  # noqa: F401 - finds the package in a checkout
from openai import OpenAI

from de_monitor import Session


def run(client: OpenAI, model: str, tools: list[Any], execute: Callable[..., str], session: str, prompt: str) -> str:
    """Work on `prompt` until the model answers. `execute(name, **arguments)` runs one of `tools`."""
    messages: list[Any] = [{"role": "user", "content": prompt}]
    with Session(session) as monitor:
        while True:
            monitor.before_model(messages)
            completion = client.chat.completions.create(model=model, messages=messages, tools=tools)
            monitor.after_model(completion)
            message = completion.choices[0].message
            messages.append(message)
            calls = [call for call in message.tool_calls or [] if call.type == "function"]
            if not calls:
                return message.content or ""
            for call in calls:
                output = execute(call.function.name, **json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
