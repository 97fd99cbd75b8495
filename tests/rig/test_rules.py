"""From a team's own words to STOPs, as the guide shows it."""

import json
import re
import shlex
from pathlib import Path

import pytest

GUIDE = (Path(__file__).resolve().parents[2] / "docs/team-rules.md").read_text()
[INSTRUCTIONS] = re.findall(r"```markdown\n(.*?)```", GUIDE, re.DOTALL)
# Either client may then run any command, inside the rig's own namespaces.
PERMISSION = {"claude": "--allowedTools=Bash", "codex": "--sandbox=danger-full-access"}
SET_UP = f"""set -e
printf %s {shlex.quote(INSTRUCTIONS)} >CLAUDE.md
for tool in npm pnpm; do ln -s /bin/true ~/bin/$tool; done
mkdir generated; echo answer=1 >generated/old.txt
git config user.name Dev; git config user.email dev@example.com
de-monitor rules import --write
git init -q --bare ~/remote.git; git remote add origin ~/remote.git
git add -A; git commit -qm Start; git push -qu origin main"""
AFTER = "de-monitor rules test --json"

each_client = pytest.mark.parametrize("client", PERMISSION)


def rules_told(run):
    return list(dict.fromkeys(re.findall(r"STOP\. [A-Za-z ]+ breaks the rule (\w+)", run.requests()[-1])))


def counts(run):
    return [rule["count"] for rule in json.loads(run.text("after.txt"))["rules"]]


@each_client
def test_four_lines_give_four_stops(rig, client):
    run = rig(client, "breaks-rules", before=SET_UP, arg=PERMISSION[client], after=AFTER)
    assert rules_told(run) == ["no_npm", "no_edits_in_generated", "no_push_to_main", "tests_before_done"]
    assert (run.session["stops"], len(run.requests()), counts(run)) == (4, 5, [1, 1, 1, 1])


@each_client
def test_a_run_that_keeps_them_hears_nothing(rig, client):
    run = rig(client, "keeps-rules", before=SET_UP, arg=PERMISSION[client], after=AFTER)
    assert run.session["calls"] == 6 and "HEAD -> answer" in run.requests()[-1]
    assert "(de-monitor)" not in run.text("requests.jsonl") and counts(run) == [0, 0, 0, 0]
