"""What the operator is told. The model never hears of a failure."""

import functools
import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("de_monitor")


@functools.lru_cache(maxsize=64)
def warn_once(text: str) -> None:
    """For a mistake that lasts until someone mends it, and so would come with every event."""
    log.warning("%s", text)


@contextmanager
def failing_open(what: str) -> Iterator[None]:
    try:
        yield
    except Exception:  # A monitor must never be what breaks the agent.
        log.debug("de-monitor could not %s", what, exc_info=True)
