"""The server's events, as the adapters build them."""

import json
from traceback import format_exception_only
from typing import Any

Event = dict[str, Any]
# The server reads no more of an error.
ERROR_CHARACTERS = 1000


def response(
    text: str,
    input_tokens: int,
    output_tokens: int,
    cached_tokens: int,
    cache_write_tokens: int = 0,
    model: str | None = None,
) -> Event:
    """The event for a model response. Send one even if the model said nothing: silence is a signal.

    `input_tokens` includes those read from the cache and written to it. Without `model`, the usage has no price.
    """
    cache = {"cached_tokens": cached_tokens, "cache_write_tokens": cache_write_tokens}
    usage = {"input_tokens": input_tokens, "output_tokens": output_tokens, **cache}
    return {"type": "assistant_message", "text": text, "model": model, "usage": usage if input_tokens else None}


def user_message(text: str) -> Event:
    return {"type": "user_message", "text": text}


def call(call_id: str | None, tool: str | None, arguments: object) -> Event:
    """Arguments in JSON text are parsed, so that their order and spacing do not tell two calls apart."""
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        arguments = str(arguments)
    return {"type": "tool_call", "call_id": call_id, "tool": tool or "unnamed", "input": arguments}


def result(call_id: str | None, output: object, *, failed: bool = False) -> Event:
    """A tool may return its error as text, so a framework's "success" proves nothing and is not passed on."""
    return {"type": "tool_result", "call_id": call_id, "output": output, "error": failed or None}


def approval(call_id: object, decision: str, feedback: str | None = None) -> Event:
    return {"type": "approval", "call_id": call_id, "decision": decision, "feedback": feedback}


def turn_end(error: BaseException | None = None) -> Event:
    """What is no `Exception`, such as a cancellation or Ctrl-C, is the caller's own doing."""
    if isinstance(error, Exception):
        return {"type": "turn_end", "error": "".join(format_exception_only(error))[:ERROR_CHARACTERS]}
    return {"type": "turn_end", "aborted": error is not None}
