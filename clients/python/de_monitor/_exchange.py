"""One POST, under one deadline.

A socket's timeout is for each read, so a server that drips bytes would never meet it, and it does not cover looking up
a name. So the exchange has a thread, which the caller gives up on. `http.client` knows no proxy and no redirect.
"""

import http.client
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from urllib.parse import urlsplit

# More than the verdicts of the largest batch.
REPLY_BYTES = 16 << 20
CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}


def post(url: str, token: str | None, body: Callable[[], bytes], deadline: float) -> tuple[int, bytes]:
    """The reply's status and body. Raises on any failure, and at `deadline` on the monotonic clock."""
    answer: Future[tuple[int, bytes]] = Future()
    sockets: list[socket.socket] = []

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
            connection.request("POST", address.path, data, headers)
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
