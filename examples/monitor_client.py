"""The names that agents import from this file. They come from the package `de_monitor`."""

import sys
from collections.abc import Sequence
from pathlib import Path

# In a checkout, the package need not be installed.
sys.path.append(str(Path(__file__).resolve().parent.parent / "clients/python"))

from de_monitor import Client, Event, response

__all__ = ["TIMEOUT_SECONDS", "Event", "report", "response"]

TIMEOUT_SECONDS = Client.timeout


def report(session: str, events: Sequence[Event], *, can_inject: bool = False) -> str | None:
    """Send events, and return the text for the model if there is one."""
    return Client(timeout=TIMEOUT_SECONDS).report(session, events, can_inject=can_inject)
