"""The running server against its own description, and its metrics against Prometheus's parser."""

import json
import urllib.error
import urllib.request

import jsonschema
import openapi_spec_validator
from conftest import ROOT
from prometheus_client.openmetrics.parser import text_string_to_metric_families

EVENTS = [json.loads(line) for line in (ROOT / "tests/scenarios/loops/stop-edit-revert.jsonl").read_text().splitlines()]
SESSION = f"/sessions/{EVENTS[0]['session']}"
FAILED_CALL = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": "Exit code 2"}
BATCH = {"session_id": "h", "hook_event_name": "PostToolBatch", "tool_calls": [FAILED_CALL]}


def export(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": [{}] * spans}]}]}


EXCHANGES = [
    ("post", "/events", "/events", [{**EVENTS[0], "type": "session_start", "cwd": "/srv"}]),
    ("post", "/events", "/events", EVENTS),
    ("post", "/events", "/events", EVENTS[0]),
    ("post", "/events", "/events", {}),
    ("post", "/events", "/events", [{}] * 10_001),
    *[("post", "/hooks/{host}", "/hooks/claude-code", BATCH)] * 6,
    ("post", "/hooks/{host}", "/hooks/other", {}),
    *[("post", "/v1/traces", "/v1/traces", body) for body in (export(1), export(10_001), {"resourceSpans": 1}, None)],
    ("patch", "/sessions/{id}", SESSION, {"muted": True, "budget": {"steps": 90}}),
    ("patch", "/sessions/{id}", SESSION, {"muted": 1}),
    ("put", "/runs/{id}", "/runs/r", {"budget": {"dollars": 5}}),
    ("put", "/runs/{id}", "/runs/r", {"budgets": {}}),
    *[("delete", "/runs/{id}", "/runs/r", None)] * 2,
    ("get", "/report", "/report", None),
    ("get", "/report", "/report?by=day", None),
    ("get", "/report", "/report?by=colour", None),
    *[(method, "/lessons", f"/lessons{query}", None) for method in ("get", "delete") for query in ("", "?cwd=/srv")],
    ("get", "/sessions", "/sessions?limit=1", None),
    ("get", "/sessions", "/sessions?limit=0", None),
    *[("get", f"/sessions/{{id}}{tail}", SESSION + tail, None) for tail in ("", "/timeline")],
    *[("delete", "/sessions/{id}", SESSION, None)] * 2,
    *[("get", f"/sessions/{{id}}{tail}", SESSION + tail, None) for tail in ("", "/timeline")],
    ("patch", "/sessions/{id}", SESSION, {}),
    *[("get", path, path, None) for path in ("/", "/config", "/healthz", "/metrics", "/openapi.json", "/stream")],
]


def send(url, method="get", body=None, **headers):
    data = None if body is None else json.dumps(body).encode()
    headers |= {} if body is None else {"Content-Type": "application/json"}
    try:
        return urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method.upper()))
    except urllib.error.HTTPError as refusal:
        return refusal


def test_every_described_reply_is_given_and_fits_its_schema(serve, tmp_path):
    (tmp_path / "few.toml").write_text("limits.connections = 16")
    url, seen = serve("--config", tmp_path / "few.toml"), set()
    api = json.load(send(f"{url}/openapi.json"))
    openapi_spec_validator.validate(api)

    def check(value, content):
        jsonschema.validate(value, {**content["application/json"]["schema"], "components": api["components"]})

    for method, route, path, body in EXCHANGES:
        operation = api["paths"][route][method]
        with send(url + path, method, body) as reply:
            seen.add((method, route, str(reply.status)))
            content = operation["responses"][str(reply.status)].get("content", {})
            assert reply.status == 204 or reply.headers.get_content_type() in content
            if "application/json" in content:
                check(json.load(reply), content)
            if body is not None and reply.status == 200:
                check(body, operation["requestBody"]["content"])
    readers = [send(f"{url}/stream") for _ in range(9)]
    check(json.load(readers[-1]), api["paths"]["/stream"]["get"]["responses"]["503"]["content"])
    seen.add(("get", "/stream", str(readers[-1].status)))
    (tmp_path / "team.toml").write_text("tokens.lead = {token = 't', role = 'viewer'}")
    team = serve("--config", tmp_path / "team.toml")
    for route in ("/events", "/hooks/{host}"):
        reply = send(team + route.format(host="codex"), "post", {}, Authorization="Bearer t")
        check(json.load(reply), api["paths"][route]["post"]["responses"][str(reply.status)]["content"])
        seen.add(("post", route, str(reply.status)))
    assert seen == {
        (method, route, status)
        for route, operations in api["paths"].items()
        for method, operation in operations.items()
        for status in operation["responses"]
    }


def test_metrics_are_valid_openmetrics(serve):
    url = serve()
    send(f"{url}/events", "post", EVENTS)
    families = text_string_to_metric_families(send(f"{url}/metrics").read().decode())
    samples = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert samples["de_monitor_events_total",] == len(EVENTS)
    assert samples["de_monitor_stops_total", "loop_risk"] > 0
    assert samples["de_monitor_signal_stops_total", "edit_revert"] > 0
    assert samples["de_monitor_dollars_total", "other"] == 0
    assert samples["de_monitor_sessions", "degraded"] == 1
