"""One POST, under one deadline.

A socket's timeout is for each read, so a server that drips bytes would never meet it, and it does not cover looking up
a name. So the exchange has a thread, which the caller gives up on. `http.client` knows no proxy and no redirect.
"""

import http.client
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from urllib.parse import urlsplit

# More than the verdicts of the largest batch.
REPLY_BYTES = 16 << 20
CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}


def trace_header() -> dict[str, str]:
    """Names the caller's span, if it traces with OpenTelemetry, so that an exported STOP is tied to it."""
    tracing = sys.modules.get("opentelemetry.trace")
    span = tracing.get_current_span().get_span_context() if tracing else None
    if not (span and span.is_valid):
        return {}
    return {"traceparent": f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}"}


def post(url: str, token: str | None, body: Callable[[], bytes], deadline: float) -> tuple[int, bytes]:
    """The reply's status and body. Raises on any failure, and at `deadline` on the monotonic clock."""
    answer: Future[tuple[int, bytes]] = Future()
    sockets: list[socket.socket] = []
    trace = trace_header()

    def left() -> float:
        if (seconds := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds

    def exchange() -> tuple[int, bytes]:
        address, data = urlsplit(url), body()
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        with closing(CONNECTIONS[address.scheme](address.netloc, timeout=left())) as connection:
            connection.connect()
            sockets.append(connection.sock)
            # Events that came late would be out of order.
            left()
            connection.request("POST", address.path, data, headers | trace)
            with connection.getresponse() as reply:
                return reply.status, reply.read(REPLY_BYTES)

    def work() -> None:
        try:
            answer.set_result(exchange())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=work, name="de-monitor", daemon=True).start()
    try:
        return answer.result(left())
    finally:
        # This ends a thread that is still reading.
        for open_socket in sockets:
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)
