"""One model response as each provider's API streams it."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Json = dict[str, Any]
# A tool's name and its arguments.
Call = tuple[str, Any]


class Response(NamedTuple):
    number: int
    model: str
    text: str
    calls: list[Call]
    tokens_in: int
    tokens_out: int


def halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def anthropic(response: Response) -> Iterator[Json]:
    n, model, text, calls, tokens_in, tokens_out = response
    usage = {
        "input_tokens": 12,
        "cache_creation_input_tokens": 288,
        "cache_read_input_tokens": tokens_in - 300,
        "output_tokens": 1,
    }
    yield {
        "type": "message_start",
        "message": {
            "id": f"msg_{n:03}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": usage,
        },
    }
    blocks: list[tuple[Json, list[Json]]] = []
    if text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in halves(text)]))
    for i, (name, args) in enumerate(calls):
        blocks.append(
            (
                {"type": "tool_use", "id": f"toolu_{n:03}_{i}", "name": name, "input": {}},
                [{"type": "input_json_delta", "partial_json": json.dumps(args)}],
            )
        )
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "usage": {"output_tokens": tokens_out},
        "delta": {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None},
    }
    yield {"type": "message_stop"}


def responses(response: Response) -> Iterator[Json]:
    n, model, text, calls, tokens_in, tokens_out = response
    yield {"type": "response.created", "response": {"id": f"resp_{n:03}", "model": model}}
    if text:
        item: Json = {
            "type": "message",
            "id": f"msg_{n:03}",
            "role": "assistant",
            "content": [],
            "phase": "commentary" if calls else "final_answer",
        }
        yield {"type": "response.output_item.added", "item": item}
        for delta in halves(text):
            yield {"type": "response.output_text.delta", "delta": delta}
        yield {
            "type": "response.output_item.done",
            "item": {**item, "content": [{"type": "output_text", "text": text}]},
        }
    for i, (name, args) in enumerate(calls):
        namespace, _, name = name.rpartition(".")
        item = {"call_id": f"call_{n:03}_{i}", "name": name}
        if namespace:
            item["namespace"] = namespace
        if isinstance(args, str):
            item.update(type="custom_tool_call", input=args)
        else:
            item.update(type="function_call", arguments=json.dumps(args))
        yield {"type": "response.output_item.done", "item": item}
    yield {
        "type": "response.completed",
        "response": {
            "id": f"resp_{n:03}",
            "usage": {
                "input_tokens": tokens_in,
                "input_tokens_details": {"cached_tokens": tokens_in - 300},
                "output_tokens": tokens_out,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": tokens_in + tokens_out,
            },
        },
    }


def gemini(response: Response) -> Iterator[Json]:
    n, model, text, calls, tokens_in, tokens_out = response
    chunks: list[list[Json]] = [[{"text": t}] for t in halves(text)] if text else []
    if calls:
        chunks.append([{"functionCall": {"name": name, "args": args}} for name, args in calls])
    for parts in chunks:
        chunk: Json = {
            "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}],
            "modelVersion": model,
            "responseId": f"resp_{n:03}",
        }
        if parts is chunks[-1]:
            chunk["candidates"][0]["finishReason"] = "STOP"
            chunk["usageMetadata"] = {
                "promptTokenCount": tokens_in,
                "cachedContentTokenCount": tokens_in - 300,
                "candidatesTokenCount": tokens_out,
                "totalTokenCount": tokens_in + tokens_out,
            }
        yield chunk


def chat_completions(response: Response) -> Iterator[Json | str]:
    n, model, text, calls, tokens_in, tokens_out = response
    chunk = {"id": f"chatcmpl-{n:03}", "object": "chat.completion.chunk", "created": int(time.time()), "model": model}
    deltas: list[Json] = [{"role": "assistant", "content": ""}, *({"content": t} for t in halves(text) if t)]
    for i, (name, args) in enumerate(calls):
        start = {"index": i, "id": f"call_{n:03}_{i}", "type": "function", "function": {"name": name, "arguments": ""}}
        pieces = [{"index": i, "function": {"arguments": piece}} for piece in halves(json.dumps(args))]
        deltas += [{"tool_calls": [part]} for part in (start, *pieces)]
    for delta in deltas:
        yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]}
    usage = {
        "prompt_tokens": tokens_in,
        "prompt_tokens_details": {"cached_tokens": tokens_in - 300},
        "completion_tokens": tokens_out,
        "total_tokens": tokens_in + tokens_out,
    }
    yield {**chunk, "choices": [], "usage": usage}
    yield "[DONE]"


# By a part of the request's path.
WIRES: dict[str, Callable[[Response], Iterator[Any]]] = {
    "/messages": anthropic,
    "/responses": responses,
    "enerateContent": gemini,
    "/chat/completions": chat_completions,
}
