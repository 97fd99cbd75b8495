"""STOPs and alerts, exported to a real collector. It passes on what it has understood to a sink here."""

import asyncio
import gzip
import json
import os
import queue
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.sdk.trace import TracerProvider

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "clients/python"))
from de_monitor import Client  # noqa: E402

CALL = {"type": "tool_call", "tool": "book", "input": {"room": "zanzibar"}}


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def values(attributes):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in attributes}


@pytest.fixture
def collector(tmp_path):
    """Its address, and a queue of each record with its resource."""
    records = queue.Queue()

    class Sink(BaseHTTPRequestHandler):
        def do_POST(self):
            body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
            for logs in ExportLogsServiceRequest.FromString(body).resource_logs:
                for record in (record for scope in logs.scope_logs for record in scope.log_records):
                    records.put((record, values(logs.resource.attributes)))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink:
        threading.Thread(target=sink.serve_forever, args=(0.01,), daemon=True).start()
        address = free_address()
        flags = f"""start --otlp-http-endpoint {address} --otlp-grpc-endpoint {free_address()}
            --otlp-exporter-protocol http --otlp-exporter-endpoint http://127.0.0.1:{sink.server_port}"""
        command = [files("rotel") / "rotel-agent", *flags.split()]
        with subprocess.Popen(command, env={"HOME": tmp_path}, stdout=subprocess.DEVNULL) as process:
            yield f"http://{address}", records
            process.kill()
        sink.shutdown()


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(endpoint, **variables):
        program = os.environ.get("DE_MONITOR_BIN", ROOT / "target/release/de-monitor")
        env = {"HOME": tmp_path, "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, **variables}
        command = [program, "serve", "--listen", "127.0.0.1:0", "--store", "memory"]
        servers.append(subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True))
        return next(line for line in servers[-1].stderr if "listening on" in line).split("listening on ")[1].split()[0]

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.mark.parametrize(
    "variables", [{}, {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}, {"OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}]
)
def test_a_stop_and_an_alert_arrive_tied_to_the_clients_span(collector, serve, variables):
    endpoint, records = collector
    client = Client(url=serve(endpoint, **variables), timeout=9, budget={"steps": 5}, labels={"team": "web"})
    with TracerProvider().get_tracer("hotel").start_as_current_span("turn") as span:
        asyncio.run(client.areport("trip", [{"type": "session_start", "user": "dev1"}, *[CALL] * 5], can_inject=True))
        # The first reply had room only for the WRAP UP.
        client.report("trip", [CALL], can_inject=True)
    arrived = [records.get(timeout=20) for _ in range(2)]
    by_kind = {values(record.attributes)["de_monitor.kind"]: record for record, _ in arrived}
    stop, told = by_kind["stop"], values(by_kind["stop"].attributes)
    assert (stop.event_name, by_kind["budget_spent"].event_name) == ("de_monitor.stop", "de_monitor.alert")
    assert [told["gen_ai.conversation.id"], told["user.name"], told["de_monitor.label.team"]] == ["trip", "dev1", "web"]
    assert (
        told["de_monitor.health"] < 0.65 and told["de_monitor.signal"] and "book was called" in stop.body.string_value
    )
    ids = span.get_span_context()
    assert (stop.trace_id.hex(), stop.span_id.hex()) == (f"{ids.trace_id:032x}", f"{ids.span_id:016x}")
    assert arrived[0][1]["service.name"] == "de-monitor" and "zanzibar" not in str(arrived)


def test_the_npm_client_names_its_span(collector, serve):
    endpoint, records = collector
    subprocess.run(["npm", "run", "-s", "--prefix", ROOT / "clients/npm", "build"], check=True)
    command = ["node", ROOT / "tests/otel/traced_client.js", ROOT / "clients/npm/dist/index.js"]
    ids = subprocess.check_output(
        command, env={"PATH": os.environ["PATH"], "DE_MONITOR_URL": serve(endpoint)}, text=True
    )
    stop, _ = records.get(timeout=20)
    assert [stop.trace_id.hex(), stop.span_id.hex()] == ids.split()


def test_a_hook_names_its_hosts_span(collector, serve, tmp_path):
    endpoint, records = collector
    env = {"HOME": tmp_path, "DE_MONITOR_URL": serve(endpoint), "TRACEPARENT": f"00-{'a' * 32}-{'b' * 16}-01"}
    program = os.environ.get("DE_MONITOR_BIN", ROOT / "target/release/de-monitor")
    for number in range(9):
        call = {
            "tool_name": "Bash",
            "tool_use_id": f"t{number}",
            "tool_input": {"command": "make"},
            "tool_response": "",
        }
        payload = json.dumps({"hook_event_name": "PostToolBatch", "session_id": "s", "tool_calls": [call]})
        subprocess.run([program, "hook", "claude-code"], input=payload.encode(), env=env, capture_output=True)
    assert records.get(timeout=20)[0].trace_id.hex() == "a" * 32


def test_a_receiver_that_hangs_holds_up_no_verdict_and_the_loss_is_counted(serve):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = serve(f"http://127.0.0.1:{silent.getsockname()[1]}", OTEL_EXPORTER_OTLP_TIMEOUT="200")
        assert Client(url=url, timeout=9).report("trip", [CALL] * 5, can_inject=True).startswith("STOP.")
        for _ in range(300):
            if b'dropped_total{where="otlp"} 1' in urllib.request.urlopen(f"{url}/metrics").read():
                return
            time.sleep(0.1)
    pytest.fail("the lost STOP was not counted")
