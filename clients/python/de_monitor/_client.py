"""Posts events, and reads the text for the model from the reply."""

import asyncio
import contextvars
import json
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _variables as variables
from ._encoding import encode
from ._events import Event
from ._exchange import post
from ._log import failing_open, warn_once

DEFAULT_URL = "http://127.0.0.1:7065"
# Longer than any wording that the server's configuration allows.
TEXT_BYTES = 4000


@dataclass(frozen=True, kw_only=True)
class Client:
    """Where the server is, and the terms of the sessions that it is told of.

    `url` and `token` default to `DE_MONITOR_URL` and `DE_MONITOR_TOKEN`. `DE_MONITOR_BUDGET`, `DE_MONITOR_LABELS` and
    `DE_MONITOR_MODE` are set for one run, and so beat what is given here. `timeout` is a whole exchange's seconds.
    `on_verdict` gets the server's verdict on each event. In async code, it is called in another thread.
    """

    url: str | None = None
    token: str | None = field(default=None, repr=False)
    timeout: float = 0.3
    budget: Mapping[str, float | str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    mode: Literal["inject", "observe"] | None = None
    on_verdict: Callable[[dict[str, Any]], object] | None = None

    def report(self, session: str, events: Sequence[Event], *, can_inject: bool = False) -> str | None:
        """Send events, and return the text for the model if there is one. It never raises.

        Pass `can_inject=True` only just before a model request, and put the text into that request.
        A STOP that is raised earlier waits until then.
        """
        with failing_open("report"):
            # A tenth is kept back for waking the caller.
            deadline = time.monotonic() + 0.9 * self.timeout
            if not events:
                return None
            batch = [{**event, "session": session, "can_inject": False} for event in self._with_terms(events)]
            batch[-1]["can_inject"] = can_inject
            url = (self.url or variables.variable("URL") or DEFAULT_URL).rstrip("/")
            url = url if "://" in url else f"http://{url}"
            token = self.token or variables.variable("TOKEN")
            verdicts = _verdicts_of(*post(f"{url}/events", token, lambda: encode(batch, deadline), deadline))
            for event, verdict in zip(batch, verdicts, strict=False):
                if event.get("type") != "session_start":
                    self._pass_on(verdict)
            text = verdicts[-1]["inject"] if verdicts else None
            return text if isinstance(text, str) and 0 < len(text.encode()) <= TEXT_BYTES else None
        return None

    async def areport(self, session: str, events: Sequence[Event], *, can_inject: bool = False) -> str | None:
        """`report` without blocking the loop. The events still go out if the task is cancelled."""
        return await outcome_of(begin(lambda: self.report(session, events, can_inject=can_inject)))

    def _pass_on(self, verdict: dict[str, Any]) -> None:
        try:
            if self.on_verdict:
                self.on_verdict(verdict)
        except Exception as error:  # It must cost the agent neither its run nor its STOP.
            warn_once(f"de-monitor's on_verdict raised {error!r:.300}")

    def _with_terms(self, events: Sequence[Event]) -> list[Event]:
        """The terms go with every batch, so that a server which missed the first has them all the same."""
        budget = variables.budget(self.budget)
        terms = {"budget": budget, "mode": variables.mode(self.mode), "profile": variables.profile()}
        first, *rest = events
        first = {**first, "labels": variables.labels({**self.labels, **(first.get("labels") or {})})}
        if not (given := {key: value for key, value in terms.items() if value}):
            return [first, *rest]
        if first.get("type") != "session_start":
            return [{"type": "session_start", **given}, first, *rest]
        limits = {**(first.get("budget") or {}), **(budget or {})}
        return [{**first, **given, "budget": limits or None}, *rest]


def begin(send: Callable[[], str | None]) -> Future[str | None] | None:
    """In a thread of its own: the loop's may all be busy with tools. The process waits for it before it exits."""
    with failing_open("start a thread"):
        pool = ThreadPoolExecutor(1, "de-monitor")
        future = pool.submit(contextvars.copy_context().run, send)
        pool.shutdown(wait=False)
        return future
    return None


async def outcome_of(sending: Future[str | None] | None) -> str | None:
    return await asyncio.shield(asyncio.wrap_future(sending)) if sending else None


def _verdicts_of(status: int, body: bytes) -> list[dict[str, Any]]:
    if status == 401:
        warn_once("de-monitor is not watching: the server wants another token in DE_MONITOR_TOKEN.")
    elif status in (400, 403, 413):
        warn_once(f"de-monitor refused events: {json.loads(body)['error']!r:.300}")
    return list(json.loads(body)) if status == 200 else []


report, areport = Client().report, Client().areport
