"""Real frameworks and tracing libraries, against a real de-monitor."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
TOKEN = "a-token-of-some-length"
PYDANTIC, VERCEL = [sys.executable, "pydantic_agent.py"], ["node", "vercel_agent.js"]
# They need an older OpenTelemetry SDK than Pydantic AI, and so an environment of their own.
LIBRARY = [os.environ.get("DE_MONITOR_LIBRARIES_PYTHON", sys.executable), "library_agent.py"]
each_library = pytest.mark.parametrize("library", ["openinference", "openllmetry", "langfuse", "adk", "strands"])
both = pytest.mark.parametrize("agent", [PYDANTIC, VERCEL], ids=["pydantic", "vercel"])


@pytest.fixture
def run(tmp_path):
    """Runs an agent to its end, and returns the one session that it made and the server's log."""
    program = os.environ.get("DE_MONITOR_BIN", HERE.parents[1] / "target/release/de-monitor")
    command = [program, "serve", "--listen", "127.0.0.1:0", "--store", tmp_path / "store.db"]
    env = {"HOME": tmp_path, "DE_MONITOR_TOKEN": TOKEN}
    server = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
    url = server.stderr.readline().split("listening on ")[1].split()[0]

    def run_agent(agent, words, compression="none", **more):
        env = {
            "PATH": os.environ["PATH"],
            "HOME": tmp_path,
            "OTEL_SERVICE_NAME": "hotel",
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{url}/v1/traces",
            "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{TOKEN}",
            "OTEL_EXPORTER_OTLP_COMPRESSION": compression,
            **more,
        }
        subprocess.run([*agent, *words.split()], env=env, cwd=HERE, check=True)
        request = urllib.request.Request(f"{url}/sessions", headers={"Authorization": f"Bearer {TOKEN}"})
        [session] = json.load(urllib.request.urlopen(request))["sessions"]
        server.terminate()
        log = server.communicate()[1]
        assert "zanzibar" not in log and b"zanzibar" not in (tmp_path / "store.db").read_bytes()
        assert (session["status"], session["labels"]["service.name"]) == ("idle", "hotel")
        return session, log

    yield run_agent
    server.kill()
    server.wait()


def assert_totals(session, steps, calls):
    assert (session["steps"], session["calls"], session["model"]) == (steps, calls, "claude-sonnet-4-5")
    # Each response has 300 tokens of plain input, 600 read from the cache, 100 written to it, and 50 of output.
    assert (session["tokens"], session["dollars"]) == (steps * 450, pytest.approx(steps * 0.002205))


def assert_stopped(session, log):
    assert_totals(session, 13, 12)
    assert (session["last_stop"]["outcome"], session["last_stop"]["text"]) == ("withheld", None)
    assert "book" in session["last_stop"]["detail"]
    assert log.count('alert="stop"') == session["stops"] > 0


@both
@pytest.mark.parametrize("options", ["", "singly private"])
def test_a_healthy_run_is_counted_and_left_alone(run, agent, options):
    session, _ = run(agent, f"healthy {options}", compression="gzip")
    assert_totals(session, 12, 13)
    assert (session["last_stop"], session["errors"]) == (None, 1)
    assert session["labels"]["gen_ai.agent.name"] == "concierge"


@both
@pytest.mark.parametrize("words", ["stuck", "failing singly"])
def test_a_stuck_run_alerts_the_operator(run, agent, words):
    assert_stopped(*run(agent, words))


@both
def test_calls_without_arguments_are_no_loop(run, agent):
    session, _ = run(agent, "failing private")
    assert_totals(session, 13, 12)
    assert (session["min_health"], session["errors"]) == (1, 12)


@both
def test_a_conversations_turns_are_one_session(run, agent):
    session, _ = run(agent, "chat named")
    assert_totals(session, 16, 8)
    assert (session["session"], session["min_health"]) == ("trip", 1)


@both
def test_subagents_are_kept_apart(run, agent):
    session, _ = run(agent, "delegating")
    assert_totals(session, 7, 5)
    agents = sorted(((one["agent"] or "").split("-")[0], one["steps"]) for one in session["agents"])
    assert agents == [("", 3), ("inspector", 2), ("inspector", 2)]


@pytest.mark.parametrize("options", ["streaming", "legacy", "legacy streaming"])
def test_the_vercel_sdks_other_ways(run, options):
    assert_stopped(*run(VERCEL, f"stuck {options}"))


def test_only_a_web_servers_span_names_the_conversation(run):
    session, _ = run(VERCEL, "chat wrapped singly")
    assert_totals(session, 16, 8)
    assert (session["session"], session["min_health"], len(session["agents"])) == ("trip", 1, 1)


@each_library
def test_a_librarys_loop_is_caught(run, library):
    session, _ = run(LIBRARY, f"{library} stuck")
    assert (session["session"], session["steps"], session["calls"], session["blind"]) == ("trip", 11, 10, [])
    assert (session["last_stop"]["signal"], session["tokens"], len(session["agents"])) == ("same_call", 11 * 450, 1)


@each_library
def test_a_librarys_varied_work_is_left_alone_though_each_span_comes_by_itself(run, library):
    session, _ = run(LIBRARY, f"{library} healthy", OTEL_BSP_MAX_EXPORT_BATCH_SIZE="1")
    assert (session["calls"], session["stops"], session["min_health"], session["blind"]) == (10, 0, 1, [])


@each_library
def test_a_library_that_records_no_arguments_is_blind_and_the_log_says_so_once(run, library):
    session, log = run(LIBRARY, f"{library} stuck private", OTEL_BSP_MAX_EXPORT_BATCH_SIZE="8")
    assert (session["calls"], session["stops"], session["blind"][0]) == (10, 0, "arguments")
    assert log.count("it has no arguments") == 1 and session["blind_advice"].split(". ")[-1] in log


def test_strands_in_the_latest_conventions(run):
    session, _ = run(LIBRARY, "strands stuck", OTEL_SEMCONV_STABILITY_OPT_IN="gen_ai_latest_experimental")
    assert (session["session"], session["last_stop"]["signal"], session["blind"]) == ("trip", "same_call", [])
