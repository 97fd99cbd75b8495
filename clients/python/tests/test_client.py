"""The exchange with the server, whatever the server, the events and the variables are."""

import asyncio
import dataclasses
import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from scripted import PATIENT

import de_monitor
from de_monitor import Client, Session, areport, report

END = [{"type": "turn_end"}]


def reply(body, status="200 OK", headers=""):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(data)}\r\n{headers}\r\n"
    return lambda connection: connection.recv(65536) and connection.sendall(head.encode() + data)


def drip(head):
    def behave(connection):
        connection.sendall(head)
        while True:
            connection.sendall(b" ")
            time.sleep(0.02)

    return behave


def repeats(values):
    """Whether calls with these inputs, and one output, are taken for one call made again."""
    calls = [{"type": "tool_result", "tool": "book", "input": value, "output": "Closed"} for value in values]
    return any("was called" in (PATIENT.report("s", [call], can_inject=True) or "") for call in calls)


def test_importing_needs_no_framework():
    folder = Path(de_monitor.__file__).parents[1]
    subprocess.run(
        [sys.executable, "-S", "-B", "-c", "import de_monitor; de_monitor.Session()"], cwd=folder, check=True
    )


@pytest.mark.parametrize(
    "behave",
    [
        lambda _: None,
        lambda connection: connection.shutdown(socket.SHUT_RDWR),
        lambda connection: connection.sendall(b"\xff\x00 no HTTP\r\n\r\n"),
        drip(b"HTTP/1.1 200 OK\r\nSlow: "),
        drip(b"HTTP/1.1 200 OK\r\n\r\n"),
        *map(reply, [b"<html>", b"[" * 100000, [], {}, [None], [{"inject": 7}], [{"inject": "x" * 5000}]]),
        reply([{"inject": "STOP."}], "500 Oops"),
        reply(b"", "400 Bad"),
    ],
)
def test_a_server_that_misbehaves_is_given_up_on(behave, impostor):
    impostor(behave)
    assert report("s", END, can_inject=True) is None
    assert asyncio.run(areport("s", END, can_inject=True)) is None
    for thread in threading.enumerate():
        if thread.name.startswith("de-monitor"):
            thread.join(20)
            assert not thread.is_alive()


def test_a_name_that_never_resolves_is_given_up_on(monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: over.wait() and [])
    assert Client(url="http://localhost:1").report("s", END) is None
    over.set()


@pytest.mark.parametrize("url", ["ftp://127.0.0.1:1", "http://", "http://[", "127.0.0.1:port"])
def test_an_address_that_is_none_raises_nothing(url):
    assert Client(url=url).report("s", END) is None


def test_no_redirect_is_followed(server, impostor):
    connections = impostor(reply(b"", "307 Moved", f"Location: {server.url}/events\r\n"))
    assert PATIENT.report("s", END) is None
    assert len(connections) == 1 and server.sessions == []


def test_no_proxy_is_used(server, impostor, monkeypatch):
    connections = impostor(reply([]))
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, de_monitor._variables.variable("URL"))
    Client(url=server.url, timeout=30).report("s", END)
    assert len(server.sessions) == 1 and not connections


def test_the_token_is_sent_and_a_wrong_one_is_told_of(serve, monkeypatch, caplog):
    server = serve(token="a-long-enough-token")
    PATIENT.report("s", END)
    assert server.sessions == [] and "wants another token" in caplog.text
    monkeypatch.setenv("DE_MONITOR_TOKEN", server.token)
    PATIENT.report("s", END)
    assert len(server.sessions) == 1


def test_a_refused_event_is_told_of(server, caplog):
    PATIENT.report("s", [{"type": "tool_call"}])
    assert "`tool` is missing" in caplog.text


class Unprintable:
    def __str__(self):
        raise RuntimeError


@dataclasses.dataclass
class Room:
    number: int


def circular(number):
    value = [number]
    value.append(value)
    return value


def deep(number):
    value = number
    for _ in range(5000):
        value = [value]
    return value


READABLE = [
    circular,
    Room,
    lambda n: {(1, n): float("nan")},
    lambda n: {n, "a"},
    lambda n: bytes([255, n]),
    lambda n: f"\ud800{n}",
    lambda n: 10**5000 + n,
    lambda n: f"{'x' * 2**20}{n}{'x' * 2**25}",
]


@pytest.mark.parametrize("make", [*READABLE, deep, lambda _: Unprintable()])
def test_values_that_json_lacks_are_counted_and_are_no_repeats(make, server):
    assert not repeats(map(make, range(6)))
    assert server.counts("calls") == [6]


@pytest.mark.parametrize("make", READABLE[:-1])
def test_equal_values_that_json_lacks_are_repeats(make, server):
    assert repeats(map(make, [1] * 6))


def test_long_names_are_kept_apart(server):
    for session in ("я" * 200 + "1", "я" * 200 + "2"):
        PATIENT.report(session, [{"type": "tool_call", "tool": "t" * 300, "call_id": "c" * 300}])
    assert [session["calls"] for session in server.sessions] == [1, 1]


def test_a_runs_variables_beat_the_clients_terms(server, monkeypatch):
    variables = {"BUDGET": "seconds=1h30m, dollars=$2", "LABELS": "job=a,run=b", "MODE": "observe", "RUN": "nightly"}
    for name, value in {**variables, "PROFILE": "classic"}.items():
        monkeypatch.setenv(f"DE_MONITOR_{name}", value)
    client = Client(timeout=30, budget={"steps": 9, "dollars": 5}, labels={"job": "x", "team": "y"}, mode="inject")
    client.report("s", END)
    labels = {"job": "a", "team": "y", "run": "nightly"}
    assert server.counts("mode", "profile", "labels") == ["observe", "classic", labels]
    remaining = server.session["budget"]["remaining"]
    assert [remaining[key] for key in ("steps", "seconds", "dollars")] == [9, 5400, 2]


def test_a_mistake_in_a_variable_costs_only_its_own_part(server, monkeypatch, caplog):
    monkeypatch.setenv("DE_MONITOR_BUDGET", "step=1,tokens=lots,files=-1,oops,steps=7")
    monkeypatch.setenv("DE_MONITOR_LABELS", ",".join([f"long={'x' * 300}", *(f"k{n}=v" for n in range(20))]))
    monkeypatch.setenv("DE_MONITOR_MODE", "quiet")
    monkeypatch.setenv("DE_MONITOR_RUN", "nightly")
    PATIENT.report("s", END)
    session = server.session
    assert {key: left for key, left in session["budget"]["remaining"].items() if left is not None} == {"steps": 7}
    assert len(session["labels"]) == 16 and session["labels"]["run"] == "nightly"
    assert all(word in caplog.text for word in ("'step'", "'lots'", "'-1'", "'oops'", "256 bytes", "16 labels", "MODE"))


def test_messages_that_cannot_be_read_raise_nothing(server):
    with Session(client=PATIENT) as monitor:
        assert monitor.before_model([{"role": "user", "content": 7}]) is None
        assert monitor.before_model(None) is None
        monitor.after_model(object())
