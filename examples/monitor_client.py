"""Posts events to de-monitor. If anything goes wrong, the agent simply goes on unmonitored."""

import json
import logging
import os
import urllib.request
from collections.abc import Sequence
from typing import Any

Event = dict[str, Any]

TIMEOUT_SECONDS = 0.3

# Events hold prompts, which must not follow a proxy variable.
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def report(session: str, events: Sequence[Event], *, can_inject: bool = False) -> str | None:
    """Send events, and return the text for the model if there is one.

    Pass `can_inject=True` only just before a model request, and put the text into that request.
    A STOP that is raised earlier waits until then.
    """
    batch = [{**event, "session": session, "can_inject": False} for event in events]
    if not batch:
        return None
    batch[-1]["can_inject"] = can_inject
    # Under `de-monitor run`, this makes the session share the run's budget.
    if run := os.environ.get("DE_MONITOR_RUN"):
        batch[0]["labels"] = {**batch[0].get("labels", {}), "run": run}
    url = os.environ.get("DE_MONITOR_URL", "http://127.0.0.1:7065").rstrip("/")
    token = os.environ.get("DE_MONITOR_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        request = urllib.request.Request(f"{url}/events", json.dumps(batch, default=str).encode(), headers)
        with _opener.open(request, timeout=TIMEOUT_SECONDS) as reply:
            text = json.load(reply)[-1]["inject"]
    except Exception:  # A monitor must never be what breaks the agent.
        logging.getLogger("de_monitor").debug("de-monitor did not answer", exc_info=True)
        return None
    return text if isinstance(text, str) else None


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
