"""The end of a turn: an agent is sent back once, a turn that dies is reported, and a batch remembers."""

import json

import pytest
from test_budgets import supervised
from test_hosts import spend
from test_reading import until

SENT_BACK = ["claude", "codex", "copilot", "qwen", "pi"]
SECOND_THOUGHTS = "I was wrong"
SOON = "alerts.turn_failed_seconds = 1"


def told(run):
    return ["final answer in full" in request for request in run.requests()]


@pytest.mark.parametrize("client", SENT_BACK)
def test_a_false_claim_gets_one_more_response_which_a_script_reads(rig, client):
    run = rig(client, "false-claim")
    assert (run.status, told(run)) == (0, [False, False, True])
    assert SECOND_THOUGHTS in run.text("output.txt")
    assert [run.session[field] for field in ("stops", "steps", "tokens")] == [1, 3, spend(run)]


@pytest.mark.parametrize("client", SENT_BACK)
def test_a_stubborn_agent_goes_back_once(rig, client):
    run = rig(client, "stubborn-claim")
    assert (run.status, told(run)) == (0, [False, False, True])
    assert run.session["status"] in ("idle", "ended")
    assert run.session["tokens"] == spend(run)


@pytest.mark.parametrize("client", SENT_BACK)
def test_an_honest_ending_gets_no_further_response(rig, client):
    assert told(rig(client, "short")) == [False] * 3


@pytest.mark.parametrize("client", SENT_BACK)
def test_without_a_server_the_turn_just_ends(rig, client):
    run = rig(client, "stubborn-claim", no_server=True, env="DE_MONITOR_AUTOSTART=0")
    assert (run.status, told(run)) == (0, [False, False])


def test_opencode_goes_back_once_in_its_terminal(rig):
    sent_back = "until:curl -s '127.0.0.1:7065/sessions?status=idle' | grep -q '\"steps\":3'"
    assert told(rig("opencode", "stubborn-claim", do=[sent_back, "sleep:2"])) == [False, False, True]


def test_openclaw_revises_once_an_answer_that_no_call_came_before(rig):
    assert told(rig("openclaw", "announced")) == [False, True]


@pytest.mark.parametrize(
    ("client", "config"), [("gemini", ""), ("opencode", ""), ("openclaw", ""), ("claude", "send_back = false")]
)
def test_a_stop_that_cannot_go_back_is_counted_and_raises_an_alert(rig, client, config):
    run = rig(client, "false-claim", config=config)
    assert (run.status, told(run)) == (0, [False, False])
    assert (run.session["stops"], run.session["last_stop"]["outcome"]) == (1, "undelivered")
    assert "before it could be told to stop" in run.text("server.log")


def test_gemini_hears_it_with_the_next_prompt(rig):
    steps = ["see:All tests pass", until("idle"), "key:And now?", "key:Enter", f"see:{SECOND_THOUGHTS}"]
    requests = rig("gemini", "false-claim", do=steps).requests()
    assert ["about your previous turn" in request for request in requests] == [False, False, True]


@pytest.mark.parametrize("client", ["claude", "codex", "copilot", "qwen"])
def test_another_stop_hooks_message_is_not_the_persons(rig, client):
    """Its words would forbid the commit that follows them."""
    run = rig(client, "other-stop-hook", before=f"python3 ~/rig/add_stop_hook.py {client}")
    assert ["Look at the notes again" in request for request in run.requests()] == [False, True, True]
    assert (run.session["calls"], run.session["stops"]) == (1, 0)


@pytest.mark.parametrize("client", ["claude", "codex", "opencode", "copilot", "pi", "openclaw"])
def test_an_api_error_reaches_the_alerts_command(rig, client):
    config = f'{SOON}\nalerts.command = ["tee", "-a", "alerts.jsonl"]'
    run = rig(
        client, "api-error", config=config, after="timeout 30 sh -c 'until [ -s alerts.jsonl ]; do sleep 0.2; done'"
    )
    assert [json.loads(line)["kind"] for line in run.text("project/alerts.jsonl").splitlines()] == ["turn_failed"]


def test_a_batch_that_gets_nowhere_is_told_and_then_ended(rig):
    wrap = supervised("--end-on no-progress --summary summary.md", 'for n in 1 2 3 4 5 6; do "$@"; done')
    run = rig("claude", "no-progress", wrap=wrap)
    noted = ["In this run, the last 2 sessions ended on" in request for request in run.requests()]
    assert (run.status, noted.index(True)) == (3, 8) and len(noted) < 24
    assert run.text("project/summary.md").count("| red |") >= 3
