"""Reads the messages of three APIs: Chat Completions, OpenAI's Responses and Anthropic's Messages.

They may be dictionaries or the vendors' objects.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from ._events import Event, call, response, result, user_message

# What a call that the provider ran itself has in place of arguments.
HOSTED_INPUTS = ("action", "actions", "queries", "code", "revised_prompt")


def get(value: object, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else getattr(value, key, None)
    return value


def kind(item: object) -> str:
    return get(item, "type") or ""


def text_of(content: str | Sequence[object] | None) -> str:
    if isinstance(content, str):
        return content
    return "".join(get(part, "text") or get(part, "refusal") or "" for part in content or [])


def news(messages: Sequence[object] | str) -> Iterator[Event]:
    """The results and the user's words that follow the model's last response."""

    def is_news(item: object) -> bool:
        return get(item, "role") != "assistant" and not kind(item).endswith("_call")

    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    for item in reversed(list(takewhile(is_news, reversed(messages)))):
        role, content = get(item, "role"), get(item, "content")
        if role == "tool":
            yield result(get(item, "tool_call_id"), content)
        elif kind(item).endswith("_call_output"):
            yield output_item(item)
        elif role == "user":
            blocks = [] if isinstance(content, str) else [block for block in content if kind(block) == "tool_result"]
            for block in blocks:
                yield result(get(block, "tool_use_id"), get(block, "content"), failed=bool(get(block, "is_error")))
            if (text := text_of(content)) or not blocks:
                yield user_message(text)


def said(reply: object) -> Iterator[Event]:
    """A response, and the calls in it."""
    model, usage = get(reply, "model"), get(reply, "usage")
    if choices := get(reply, "choices"):
        yield from chat_completion(get(choices[0], "message"), usage, model)
    elif (output := get(reply, "output")) is not None:
        yield from response_items(output, usage, model)
    else:
        yield from anthropic_message(get(reply, "content"), usage, model)


def counts(usage: object, *keys: str) -> list[int]:
    return [get(usage, key) or 0 for key in keys]


def chat_completion(message: object, usage: object, model: str | None) -> Iterator[Event]:
    tokens_in, tokens_out = counts(usage, "prompt_tokens", "completion_tokens")
    read, written = counts(get(usage, "prompt_tokens_details"), "cached_tokens", "cache_write_tokens")
    text = text_of(get(message, "content") or get(message, "refusal"))
    yield response(text, tokens_in, tokens_out, read, written, model)
    for made in get(message, "tool_calls") or []:
        tool = get(made, "function") or get(made, "custom")
        yield call(get(made, "id"), get(tool, "name"), get(tool, "arguments") or get(tool, "input"))


def anthropic_message(content: Sequence[object], usage: object, model: str | None) -> Iterator[Event]:
    plain, tokens_out = counts(usage, "input_tokens", "output_tokens")
    read, written = counts(usage, "cache_read_input_tokens", "cache_creation_input_tokens")
    event = response(text_of(content), plain + read + written, tokens_out, read, written, model)
    [for_an_hour] = counts(get(usage, "cache_creation"), "ephemeral_1h_input_tokens")
    rates = {
        "cache_write_1h_tokens": for_an_hour,
        "tier": get(usage, "speed") == "fast" and "fast",
        "regional": get(usage, "inference_geo") == "us",
    }
    if isinstance(tokens := event["usage"], dict):
        tokens.update({name: value for name, value in rates.items() if value})
    yield event
    for block in content:
        if kind(block).endswith("tool_use"):
            yield call(get(block, "id"), get(block, "name"), get(block, "input"))
    for block in content:
        if kind(block).endswith("_tool_result"):
            yield result(get(block, "tool_use_id"), get(block, "content"), failed=bool(get(block, "is_error")))


def response_items(items: Sequence[object], usage: object, model: str | None) -> Iterator[Event]:
    tokens_in, tokens_out = counts(usage, "input_tokens", "output_tokens")
    read, written = counts(get(usage, "input_tokens_details"), "cached_tokens", "cache_write_tokens")
    text = "".join(text_of(get(item, "content")) for item in items if kind(item) == "message")
    yield response(text, tokens_in, tokens_out, read, written, model)
    yield from (call_item(item) for item in items if kind(item).endswith("_call"))
    for item in items:
        if kind(item).endswith("_call_output"):
            yield output_item(item)
        elif kind(item).endswith("_call") and not get(item, "call_id"):
            # The provider ran it, and may not say what came of it.
            output = get(item, "error") or get(item, "output") or get(item, "outputs") or get(item, "results")
            yield result(get(item, "id"), output, failed=bool(get(item, "error")) or get(item, "status") == "failed")
        elif kind(item) == "compaction":
            yield {"type": "compaction"}


def call_item(item: object) -> Event:
    call_id, tool = get(item, "call_id") or get(item, "id"), get(item, "name") or kind(item).removesuffix("_call")
    if commands := get(item, "action", "commands"):
        milliseconds = get(item, "action", "timeout_ms")
        return call(call_id, tool, {"command": "\n".join(commands), "timeout_ms": milliseconds})
    given = (get(item, key) for key in ("arguments", "input", "operation", *HOSTED_INPUTS))
    # Calls whose input is not told must not pass for the same call.
    return call(call_id, tool, next((value for value in given if value is not None), call_id))


def output_item(item: object) -> Event:
    call_id, output, failed = get(item, "call_id"), get(item, "output"), get(item, "status") == "failed"
    if kind(item) != "shell_call_output" or isinstance(output, str):
        return result(call_id, output, failed=failed)
    text = "\n".join(filter(None, (get(command, stream) for command in output for stream in ("stdout", "stderr"))))
    # As of a script, the last command's code is the whole call's.
    outcome = get(output[-1], "outcome") if output else None
    return result(call_id, text, failed=failed or kind(outcome) == "timeout") | {"exit_code": get(outcome, "exit_code")}
