"""The plugin, installed by each real client from this repository's marketplace."""

import shutil
from pathlib import Path

import pytest
from clients import CLIENTS

ROOT = Path(__file__).parents[2]
INSTALL = {
    "claude": "claude plugin marketplace add {0} && claude plugin install de-monitor@de-monitor",
    "codex": "sed -i '/^plugins/d' ~/.codex/config.toml && "
    "codex plugin marketplace add {0} && codex plugin add de-monitor@de-monitor",
    "copilot": "copilot plugin marketplace add {0} && copilot plugin install de-monitor@de-monitor",
    "qwen": "qwen extensions install --consent {0}/clients/plugin",
}
each_client = pytest.mark.parametrize("client", INSTALL)


@pytest.fixture
def add_plugin(tmp_path):
    """A copy, as a run cannot see home folders."""
    for folder in (".claude-plugin", "clients/plugin"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return lambda client: INSTALL[client].format(tmp_path)


def uninstall(client):
    return f"de-monitor uninstall {CLIENTS[client].HOST}"


@each_client
def test_the_plugin_alone_stops_a_stuck_agent(rig, add_plugin, client):
    run = rig(client, "stuck", no_server=True, before=f"{uninstall(client)} && {add_plugin(client)}")
    assert run.told_to_stop()
    assert (run.session["host"], run.session["calls"], run.session["blind"]) == (CLIENTS[client].HOST, 10, [])


@each_client
def test_the_plugin_beside_install_counts_each_event_once(rig, add_plugin, client):
    total = "$(curl -s 127.0.0.1:7065/metrics | awk '/^de_monitor_hook_payloads_total/ {n += $2} END {print n + 0}')"
    # Claude Code's own `plugin` command fires a hook.
    start, count = f"echo {total} >~/start", f"echo $(({total} - $(cat ~/start)))"
    alone, both = (
        rig(client, "short", before=f"{one} && {start}", after=count) for one in ("true", add_plugin(client))
    )
    assert int(both.text("after.txt")) == int(alone.text("after.txt")) > 0
    assert both.session["calls"] == 2


@each_client
def test_without_the_program_the_person_is_told_and_the_agent_is_not(rig, add_plugin, client):
    before = f"{uninstall(client)} && {add_plugin(client)} && rm ~/bin/de-monitor"
    run = rig(client, "short", no_server=True, before=before, do=["see:needs the de-monitor", "see:still fails"])
    assert run.text("project/ran.txt") == "ran\n" and "not watching" not in run.text("requests.jsonl")


def test_where_only_plugins_may_have_hooks_doctor_says_so_and_the_plugin_reports(rig, add_plugin):
    # Only this run's own mount namespace sees the overlay.
    folder = "~/etc/claude-code/managed-settings.d"
    policy = (
        f"""mkdir -p {folder} && echo '{{"strictPluginOnlyCustomization":["hooks"]}}' >{folder}/10.json && """
        "mount -t overlay none -o lowerdir=$HOME/etc:/etc /etc"
    )
    run = rig("claude", "short", before=f"{policy} && {add_plugin('claude')}", after="de-monitor doctor")
    assert run.session["calls"] == 2 and "strictPluginOnlyCustomization" in run.text("after.txt")
