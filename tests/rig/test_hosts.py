"""What each host's page promises, from `install` to `uninstall`, for the clients that speak Chat Completions."""

import json

import pytest
from clients import CLIENTS
from test_lessons import NOTE, TEACH
from test_reading import until

HOSTS = ["copilot", "qwen", "pi", "openclaw", "cline"]
# OpenClaw's terminal interface needs its gateway.
WITH_TERMINAL = ["copilot", "qwen", "pi"]
SETTINGS = {
    "cline": "~/.cline/plugins",
    "copilot": "~/.copilot/hooks",
    "qwen": "~/.qwen/settings.json",
    "pi": "~/.pi/agent/extensions ~/.pi/agent/settings.json",
    "openclaw": "~/.openclaw/openclaw.json ~/.openclaw/extensions",
}
DOCTOR = "de-monitor doctor"


def texts(run, start):
    """What de-monitor said that begins so, as far as the model's last request has it."""
    last = json.loads(run.requests()[-1])["body"]["messages"]
    return [rest.split("(de-monitor)")[0] for rest in json.dumps(last).split(start)[1:] if "(de-monitor)" in rest]


def spend(run):
    """The scripted model's uncached input and its output, in all the agents' responses."""
    agents = [json.loads(line)["agent"] for line in run.text("requests.jsonl").splitlines()]
    return sum(300 + 40 + number for number, agent in enumerate(agents, 1) if agent != "side")


@pytest.mark.parametrize("client", HOSTS)
def test_the_model_gets_a_lesson_a_stop_for_each_kind_of_loop_and_a_wrap_up(rig, client):
    run = rig(client, "three-loops", config="lessons = true", before=TEACH, env="DE_MONITOR_BUDGET=steps=23")
    assert run.requests()[0].count(NOTE) == 1
    stops = " ".join(texts(run, "STOP. "))
    assert all(subject in stops for subject in ("test.sh", "missing.txt", "grep")), stops
    assert len(texts(run, "WRAP UP. ")) == 1
    assert "de-monitor told the agent" not in run.text("requests.jsonl")


@pytest.mark.parametrize("client", HOSTS)
def test_healthy_work_is_counted_once_and_uninstall_leaves_no_trace(rig, client):
    sums = f"find {SETTINGS[client]} -mindepth 1 -type d -print -o -type f | sort; find {SETTINGS[client]} -type f"
    sums = f"({sums} -exec sha256sum {{}} + | sort) 2>/dev/null"
    after = f"{DOCTOR}; de-monitor report --json >~/report.json; de-monitor uninstall {CLIENTS[client].HOST}"
    run = rig(client, "healthy", first=f"{sums} >~/before.txt; true", after=f"{after}; {sums} >~/after.txt")
    assert run.status == 0 and "(de-monitor)" not in run.text("requests.jsonl")
    session = run.session
    assert [session[field] for field in ("calls", "errors", "steps", "tokens")] == [9, 1, 8, spend(run)]
    assert (session["model"], session["cwd"]) == ("gpt-4.1", "/tmp/demo") and session["status"] in ("idle", "ended")
    assert "last heard" in run.text("after.txt") and "All is well" in run.text("after.txt")
    total = json.loads(run.text("home/dev/report.json"))["total"]
    assert (total["sessions"], total["calls"]) == (1, 9)
    assert run.text("home/dev/after.txt") == run.text("home/dev/before.txt")


@pytest.mark.parametrize("client", HOSTS)
def test_a_dead_server_and_then_a_removed_program_disturb_nothing(rig, client):
    unplug = "echo 'mv ~/bin/de-monitor ~/bin/moved' >unplug.sh; chmod +x unplug.sh"
    run = rig(client, "unplugged", no_server=True, env="DE_MONITOR_AUTOSTART=0", before=unplug, after="moved doctor")
    assert (run.status, len(run.requests()), run.text("project/ran.txt")) == (0, 5, "ran\n")
    results = [message for message in json.loads(run.requests()[-1])["body"]["messages"] if message["role"] == "tool"]
    assert len(results) == 4 and "gamma" in json.dumps(results[0])
    assert "bin/de-monitor" not in run.requests()[-1] + run.text("output.txt")
    assert "which is gone" in run.text("after.txt")


@pytest.mark.parametrize("client", WITH_TERMINAL)
def test_a_refused_act_done_another_way_gets_a_stop_and_the_user_is_told(rig, client):
    notice = [] if client == "qwen" else ["see:de-monitor told the agent to stop"]
    run = rig(client, "way-round", do=[*notice, "see:Finished.", until("idle")])
    assert "refused" in texts(run, "STOP. ")[0]
    assert run.session["calls"] == 3


@pytest.mark.parametrize("client", WITH_TERMINAL)
def test_an_api_error_ends_the_turn(rig, client):
    assert rig(client, "api-error", do=["see:scripted refusal", until("idle")]).session["calls"] == 1


def test_qwen_shows_a_broken_configuration_when_the_turn_ends(rig):
    run = rig("qwen", "short", config="stal_seconds = 1", no_server=True, do="see:stal_seconds")
    assert len(run.requests()) == 3 and "stal_seconds" not in run.text("requests.jsonl")


def test_copilot_is_counted_once_in_a_project_that_is_wired_for_claude_too(rig):
    session = rig("copilot", "short", before="de-monitor install claude-code --project").session
    assert (session["host"], session["calls"]) == ("copilot-cli", 2)


def test_cline_hears_of_a_ban_an_api_error_and_a_false_claim(rig):
    assert rig("cline", "banned-commit").told_to_stop()
    assert rig("cline", "api-error").session["turn_failure"]
    assert rig("cline", "false-claim").session["last_stop"]["signal"] == "green_claim"
