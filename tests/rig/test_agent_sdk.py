"""The npm package on the Claude Agent SDK. It needs `npm ci --prefix clients/npm`."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGE, SDK = ROOT / "clients/npm", "node_modules/@anthropic-ai/claude-agent-sdk"


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    """Outside the checkout, as a run cannot see home folders."""
    folder = tmp_path_factory.mktemp("app")
    installed = folder / "node_modules/de-monitor"
    subprocess.run([PACKAGE / "node_modules/.bin/tsc", "-p", PACKAGE, "--outDir", installed / "dist"], check=True)
    shutil.copy(PACKAGE / "package.json", installed)
    shutil.copytree(PACKAGE / SDK, folder / SDK)
    snippets = re.findall(r"```js\n(.*?)```", (ROOT / "docs/own-agents.md").read_text(), re.DOTALL)
    [snippet] = [text for text in snippets if "de-monitor/claude-agent-sdk" in text]
    (folder / "snippet.mjs").write_text(snippet)
    return shutil.copy(ROOT / "tests/rig/sdk_agent.mjs", folder)


@pytest.fixture
def sdk(rig, app):
    def run(scenario, options=None, before="de-monitor uninstall claude-code", **flags):
        return rig(
            "claude", scenario, wrap=shlex.join(["node", app, json.dumps(options or {})]), before=before, **flags
        )

    return run


def messages(run, kind):
    lines = [json.loads(line) for line in run.text("output.txt").splitlines() if line.startswith("{")]
    return [message for message in lines if message["type"] == kind]


def test_a_stuck_agent_is_told_to_stop_and_keeps_its_own_hooks(sdk):
    run = sdk("stuck")
    assert run.status == 0 and run.told_to_stop()
    assert len(messages(run, "own hook")) == 10 and not messages(run, "stream_event")


def test_healthy_work_is_counted_and_left_alone(sdk):
    run = sdk("healthy", {"includePartialMessages": True})
    [result] = messages(run, "result")
    spent = sum(result["usage"][key] for key in ("input_tokens", "cache_creation_input_tokens", "output_tokens"))
    assert not run.told_to_stop() and messages(run, "stream_event")
    assert [run.session[key] for key in ("status", "calls", "errors", "tokens")] == ["ended", 9, 1, spent]
    assert run.session["model"] in result["modelUsage"]


def test_beside_the_installed_hooks_a_call_counts_once(sdk):
    run = sdk("healthy", before="true")
    assert not run.told_to_stop() and (run.session["calls"], run.session["errors"]) == (9, 1)


def test_a_chat_keeps_the_querys_methods_and_may_be_left(sdk):
    run = sdk("short", {"chat": True})
    assert run.status == 0 and messages(run, "models")[0]["count"] > 0
    assert run.session["status"] == "ended"


def test_the_limit_on_turns_ends_the_session_and_its_error_reaches_the_caller(sdk):
    run = sdk("stuck", {"maxTurns": 2}, env="DE_MONITOR_LABELS=job=a")
    assert run.status != 0 and "maximum number of turns" in run.text("output.txt")
    assert [run.session[key] for key in ("status", "calls", "labels")] == ["ended", 2, {"job": "a"}]


def test_a_subagents_work_is_its_own(sdk):
    run = sdk("full", after="curl -s 127.0.0.1:7065/sessions/$(ls ~/.claude/projects/* | grep -v jsonl | grep -- -)")
    agents = json.loads(run.text("after.txt"))["agents"]
    assert [agent["steps"] for agent in agents] == [len(run.requests()), len(run.requests("sub"))]


def test_a_dead_server_disturbs_nothing(sdk):
    run = sdk("short", no_server=True)
    assert run.status == 0 and messages(run, "result")[0]["subtype"] == "success"
    assert not any("de-monitor" in request or "hook failed" in request for request in run.requests())


def test_a_stubborn_agent_goes_back_once_and_a_callback_has_the_verdicts(sdk):
    run = sdk("stubborn-claim", {"chat": True})
    assert ["final answer in full" in request for request in run.requests()] == [False, False, True]
    assert "green_claim" in {finding["signal"] for told in messages(run, "verdict") for finding in told["findings"]}
    assert (run.session["steps"], run.session["turn_failure"]) == (3, None)
