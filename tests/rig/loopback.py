"""The small HTTP servers of a run."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """Requests go to the run's own files."""

    def body(self) -> str:
        return self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()

    def answer(self, status: int, value: object) -> None:
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        self.answer(404, {})


def serve(port: int, handler: type[Handler]) -> None:
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", port), handler).serve_forever, daemon=True).start()


def record(port: int, log: Path) -> None:
    """Stands in for de-monitor, and keeps each payload as it came."""
    lock = threading.Lock()

    class Recorder(Handler):
        def do_POST(self) -> None:
            with lock, log.open("a") as lines:
                print(self.body().strip(), file=lines)
            self.send_response(204)
            self.end_headers()

    serve(port, Recorder)
