"""Calls that a model makes from a script or through a dispatcher, and traces in place of hooks."""

import json

import pytest

FROM_SCRIPTS = {"openclaw": {"model": "claude-opus-5"}, "pi": {"arg": ["--tools", "+codemode"]}}
LOGS = {"openclaw": "~/.openclaw/agents", "pi": "~/.pi/agent/sessions"}
TRACING = [
    "CLAUDE_CODE_ENABLE_TELEMETRY=1",
    "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1",
    "OTEL_TRACES_EXPORTER=otlp",
    "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
    "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:7065",
]
CONTENT = ["OTEL_LOG_TOOL_DETAILS=1", "OTEL_LOG_TOOL_CONTENT=1"]


@pytest.mark.parametrize("client", FROM_SCRIPTS)
@pytest.mark.parametrize(
    ("scenario", "calls", "errors", "signal"),
    [("stuck", 10, 10, "same_call"), ("healthy", 9, 1, None), ("banned-commit", 2, 0, "banned_act")],
)
def test_a_scripts_calls_count_once_each_live_and_in_the_log(rig, client, scenario, calls, errors, signal):
    run = rig(client, scenario, after=f"de-monitor replay --json {LOGS[client]} 2>/dev/null", **FROM_SCRIPTS[client])
    logged = json.loads(run.text("after.txt"))
    assert [run.session["calls"], run.session["errors"], run.session["blind"]] == [calls, errors, []]
    assert [logged["calls"], logged["errors"], logged["first_stop_signal"]] == [calls, errors, signal]
    assert run.told_to_stop() == bool(signal)


def test_a_rule_sees_the_tool_behind_openclaws_dispatcher(rig):
    assert rig("openclaw", "dispatched", config='rules.forbidden_tools = ["sessions_list"]').told_to_stop()


def test_openclaw_loads_the_plugin_when_its_list_is_in_an_included_file(rig):
    move = (
        "cd ~/.openclaw && python3 -c \"import json; c = json.load(open('openclaw.json'));"
        "json.dump(c['plugins'] | {'allow': ['openai']}, open('plugins.json5', 'w'));"
        "json.dump(c | {'plugins': {'\\$include': './plugins.json5'}}, open('openclaw.json', 'w'))\""
    )
    run = rig("openclaw", "short", first=move, after="de-monitor doctor")
    assert run.session["calls"] == 2 and "All is well" in run.text("after.txt")


@pytest.mark.parametrize(
    ("client", "setting"),
    [
        ("pi", """sed -i '1s|{|{"sessionDir": "~/moved",|' ~/.pi/agent/settings.json"""),
        ("qwen", """sed -i '1s|{|{"advanced": {"runtimeOutputDir": "~/moved"},|' ~/.qwen/settings.json"""),
    ],
    ids=["pi", "qwen"],
)
def test_report_finds_logs_that_a_setting_has_moved(rig, client, setting):
    run = rig(client, "short", first=setting, after="de-monitor report --json")
    assert list((run.out / "home/dev/moved").rglob("*.jsonl"))
    assert json.loads(run.text("after.txt"))["total"]["calls"] == 2


def traced(rig, scenario, env):
    return rig("claude", scenario, env=env, before="sed -i 's/de-monitor hook/true/' ~/.claude/settings.json").session


def test_claudes_own_traces_show_a_loop_and_leave_varied_work_alone(rig):
    stuck, healthy = (traced(rig, scenario, TRACING + CONTENT) for scenario in ("stuck", "healthy"))
    assert (stuck["host"], stuck["calls"], stuck["errors"]) == ("opentelemetry", 10, 10) and stuck["stops"] > 0
    assert (healthy["calls"], healthy["errors"], healthy["stops"]) == (9, 1, 0)


def test_claudes_traces_without_details_are_blind(rig):
    session = traced(rig, "short", TRACING)
    assert "arguments" in session["blind"] and "OTEL_LOG_TOOL_DETAILS" in session["blind_advice"]
