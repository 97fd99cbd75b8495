"""What each real client logs is found by `report`, and read rightly."""

import json

import pytest

REPORT = "de-monitor report --json --by host"
EXPORT = "opencode export $(opencode session list | grep -o 'ses_[[:alnum:]]*') >export.json 2>/dev/null"


@pytest.mark.parametrize(
    ("client", "host"),
    [
        ("copilot", "copilot-cli"),
        ("qwen", "qwen-code"),
        ("pi", "pi"),
        ("openclaw", "openclaw"),
        ("opencode", "opencode"),
    ],
)
def test_a_clients_own_log_gives_what_its_hooks_gave(rig, client, host):
    exported = f"{EXPORT}; {REPORT} export.json >report.json; " if client == "opencode" else ""
    run = rig(client, "healthy", after=exported + REPORT)
    for report in [run.text("after.txt"), *([run.text("project/report.json")] if exported else [])]:
        [group] = json.loads(report)["groups"]
        assert (group["key"], group["sessions"], group["calls"], group["stops"]) == (host, 1, 9, 0)
        assert group["tokens"] == run.session["tokens"] and group["dollars"] > 0
