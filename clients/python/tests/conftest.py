"""A real de-monitor, a scripted model, and servers that misbehave."""

import json
import os
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from scripted import PATIENT, Model

ROOT = Path(__file__).resolve().parents[3]
os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
PROGRAM = os.environ.get("DE_MONITOR_BIN", ROOT / "target/release/de-monitor")


class Server:
    def __init__(self, url, token):
        self.url, self.token = url, token

    def ask(self, path):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        request = urllib.request.Request(self.url + path, headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    @property
    def sessions(self):
        return self.ask("/sessions")["sessions"]

    @property
    def session(self):
        [only] = self.sessions
        return self.ask(f"/sessions/{only['session']}")

    def counts(self, *fields):
        session = self.session
        return [session[field] for field in fields]

    def wait_for(self, *statuses):
        """For a report that goes out in the background, and for a stall."""
        for _ in range(600):
            if [session["status"] for session in self.sessions] == list(statuses):
                return
            time.sleep(0.05)
        pytest.fail(f"never {statuses}: {self.sessions}")

    def assert_no_stall(self):
        """Of the only session. One that fell silent later shows that the watch has come by."""
        PATIENT.report("hung", [{"type": "user_message"}])
        self.wait_for("stalled", "healthy")
        urllib.request.urlopen(urllib.request.Request(f"{self.url}/sessions/hung", method="DELETE")).close()


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("DE_MONITOR_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts the server with a configuration, and points the package at it."""
    with ExitStack() as stack:

        def start(config="", token=""):
            prices = "prices.scripted = { input = 1000, cached = 100, cache_write = 2000, output = 5000 }"
            (tmp_path / "config.toml").write_text(f"{prices}\n{config}")
            flags = ["--listen", "127.0.0.1:0", "--store", "memory", "--config", tmp_path / "config.toml"]
            env = {"HOME": tmp_path} | ({"DE_MONITOR_TOKEN": token} if token else {})
            process = subprocess.Popen([PROGRAM, "serve", *flags], env=env, stderr=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.terminate)
            url = process.stderr.readline().split("listening on ")[1].split()[0]
            monkeypatch.setenv("DE_MONITOR_URL", url)
            return Server(url, token)

        yield start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def watchful(serve):
    return serve("stall_seconds = 1")


@pytest.fixture
def script():
    """Starts a model that takes the given steps."""
    with ExitStack() as stack:
        yield lambda *steps: stack.enter_context(Model(steps))


@pytest.fixture
def impostor(monkeypatch):
    """Puts a function of a socket in the server's place, and gives the list of the connections made to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:

        def start(behave):
            connections = []

            def answer(connection):
                with suppress(OSError):
                    behave(connection)

            def accept():
                with suppress(OSError):
                    while True:
                        connections.append(stack.enter_context(listener.accept()[0]))
                        threading.Thread(target=answer, args=connections[-1:], daemon=True).start()

            threading.Thread(target=accept, daemon=True).start()
            monkeypatch.setenv("DE_MONITOR_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
            return connections

        yield start
