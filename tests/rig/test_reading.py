"""What a client does off its usual path is read rightly."""

import pytest

IMPATIENT = "stall_seconds = 3"
DOCTOR = "de-monitor doctor"


def until(status):
    return f"until:curl -s '127.0.0.1:7065/sessions?status={status}' | grep -q last_seen"


def test_a_subagent_in_the_background_spends_seconds_and_can_stall(rig):
    run = rig("claude", "bg-agent", config="stall_seconds = 5", env="DE_MONITOR_BUDGET=seconds=1000")
    assert run.stalled
    # Its model alone takes 13 seconds.
    assert run.session["budget"]["remaining"]["seconds"] <= 1000 - 13


def test_a_codex_turn_that_another_stop_hook_resumes_is_open_again(rig):
    before = "python3 ~/rig/add_stop_hook.py codex"
    run = rig("codex", "resumed", config=IMPATIENT, env="DE_MONITOR_BUDGET=seconds=1000", before=before)
    assert run.stalled and run.session["calls"] == 2
    assert run.session["budget"]["remaining"]["seconds"] <= 1000 - 5


@pytest.mark.parametrize("scenario", ["workflow", "workflow-control"])
def test_the_tokens_of_a_workflows_agent_count_like_any_subagents(rig, scenario):
    assert rig("claude", scenario).session["tokens"] > 5 * 5000


def test_failed_mcp_calls_in_codex_are_errors(rig):
    server = 'command = "python3"\nargs = ["/home/dev/rig/failing_mcp_server.py"]'
    table = f'[mcp_servers.crm]\n{server}\ndefault_tools_approval_mode = "approve"'
    run = rig("codex", "mcp-codex", before=f"echo '{table}' >>~/.codex/config.toml")
    assert (run.session["calls"], run.session["errors"]) == (10, 10)
    assert run.told_to_stop()


def test_a_stop_goes_to_the_agent_and_not_to_opencodes_summariser(rig):
    run = rig("opencode", "compaction")
    assert any("missing.txt" in request for request in run.requests("side"))
    assert run.told_to_stop() and not run.told_to_stop("side")


def test_an_approved_call_that_hangs_in_opencode_is_a_stall(rig):
    waited = "until:curl -s 127.0.0.1:7065/sessions >asking.json"
    steps = ["see:Allow once", "sleep:5", waited, "key:Enter", until("stalled")]
    run = rig("opencode", "approved-hang", config=IMPATIENT, do=steps)
    assert '"status":"healthy"' in run.text("project/asking.json")
    assert "has not returned" in run.session["stall"]


def test_doctor_warns_that_claude_does_not_tell_of_an_approval(rig):
    steps = ["see:Do you want to proceed", "key:Enter", "until:test -e x", "sleep:5"]
    run = rig("claude", "approved-hang", config=IMPATIENT, do=steps, after=DOCTOR)
    assert run.session["status"] == "healthy"
    assert "one that then hangs is no stall" in run.text("after.txt")


def test_an_api_error_ends_claudes_turn(rig):
    run = rig("claude", "api-error", do=["see:scripted refusal", until("idle")])
    assert run.session["calls"] == 1


def test_doctor_warns_that_codex_does_not_tell_of_an_api_error(rig):
    run = rig("codex", "api-error", config=IMPATIENT, do=["see:scripted refusal", until("stalled")], after=DOCTOR)
    assert "an API error ended a turn" in run.text("after.txt")


def test_esc_ends_geminis_turn_and_its_call_counts_once(rig):
    run = rig("gemini", "esc-in-tool", do=["until:pgrep -f '^sleep 40'", "key:Escape", until("idle")])
    assert run.session["calls"] == 1


def test_the_rig_records_a_clients_hooks_for_a_capture(rig):
    assert rig("claude", "short", program=[]).text("hooks.jsonl").count('"PostToolBatch"') == 2
