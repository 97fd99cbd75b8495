"""A real de-monitor, and a scripted model behind the chat completions API."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "examples"))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts the server with some flags, points the examples at it, and returns its address."""
    processes = []

    def start(*flags):
        program = os.environ.get("DE_MONITOR_BIN", ROOT / "target/release/de-monitor")
        command = [program, "serve", "--listen", "127.0.0.1:0", "--store", "memory", *flags]
        processes.append(subprocess.Popen(command, env={"HOME": tmp_path}, cwd=ROOT, stderr=subprocess.PIPE, text=True))
        url = processes[-1].stderr.readline().split("listening on ")[1].split()[0]
        monkeypatch.setenv("DE_MONITOR_URL", url)
        return url

    yield start
    for process in processes:
        process.terminate()
        process.communicate()


@pytest.fixture
def model():
    """Calls `book` with each of `rooms` in turn and then answers, or answers at once when told to stop."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.last_messages.append(str(request["messages"][-1]["content"]))
            message = {"role": "assistant", "content": "Done."}
            if server.rooms and not server.last_messages[-1].startswith("STOP."):
                function = {"name": "book", "arguments": json.dumps({"room": server.rooms.pop(0)})}
                call = {"id": f"call_{len(server.last_messages)}", "type": "function", "function": function}
                message = {"role": "assistant", "content": None, "tool_calls": [call]}
            usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
            usage["prompt_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 40}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            reply = {"id": f"r{len(server.last_messages)}", "model": "scripted", "choices": [choice], "usage": usage}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.rooms, server.last_messages, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
