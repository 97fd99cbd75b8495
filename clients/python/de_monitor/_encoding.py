"""Turns events that may hold any object into a body that the server takes.

One bad value would make it refuse the whole batch. Values that differ must stay different, or they pass for a loop.
"""

import dataclasses
import hashlib
import json
import math
import time
import uuid
from collections.abc import Mapping, Sequence, Set

from ._events import Event

# The server's limit for these fields.
NAMES, NAME_BYTES = ("session", "agent", "call_id", "tool"), 256
# Well under the server's limits: 128 levels, and 32 MiB for a batch.
DEPTH, TEXT_CHARACTERS = 64, 1 << 20


def encode(events: Sequence[Event], deadline: float) -> bytes:
    """Raises `TimeoutError` at `deadline`, on the monotonic clock."""

    def plain(value: object, parents: tuple[int, ...]) -> object:
        if time.monotonic() > deadline:
            raise TimeoutError
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return shortened(value)
        if isinstance(value, int):
            return value if value.bit_length() <= 64 else hex(value)
        if isinstance(value, float):
            return value if math.isfinite(value) else str(value)
        if id(value) in parents:
            return "(circular)"
        try:
            return container(value, (*parents, id(value))) if len(parents) < DEPTH else uuid.uuid4().hex
        except TimeoutError:
            raise
        except Exception:  # Its own code has failed. What cannot be read is like nothing else.
            return uuid.uuid4().hex

    def container(value: object, parents: tuple[int, ...]) -> object:
        if isinstance(value, bytes | bytearray | memoryview):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, Mapping):
            return {str(key): plain(item, parents) for key, item in value.items()}
        if isinstance(value, Set):
            return sorted((plain(item, parents) for item in value), key=str)
        if isinstance(value, Sequence):
            return [plain(item, parents) for item in value]
        if dataclasses.is_dataclass(value):
            return {field.name: plain(getattr(value, field.name), parents) for field in dataclasses.fields(value)}
        return plain(value.model_dump() if hasattr(value, "model_dump") else str(value), parents)

    named = [event | {key: name(event[key]) for key in NAMES if event.get(key) is not None} for event in events]
    return json.dumps(plain(named, ())).encode()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def shortened(text: str) -> str:
    half = TEXT_CHARACTERS // 2
    return text if len(text) <= TEXT_CHARACTERS else f"{text[:half]}\n{digest(text)}\n{text[-half:]}"


def name(value: object) -> str:
    text = str(value)
    return text if len(text.encode(errors="surrogatepass")) <= NAME_BYTES else f"{text[:40]}-{digest(text)}"
