"""What an earlier session in the folder was stopped for reaches the next one's model."""

import json
import shlex

import pytest
from clients import PROJECT

FAILED = {"type": "tool_result", "tool": "Bash", "input": {"command": "make"}, "output": "no rule", "error": True}
OPENING = [{"type": "session_start", "cwd": str(PROJECT)}, {"type": "user_message", "text": "Fix the build."}]
EARLIER = [{"session": "earlier", **event} for event in [*OPENING, *[FAILED] * 6]]
TEACH = f"curl -sf 127.0.0.1:7065/events -d {shlex.quote(json.dumps(EARLIER))}"
NOTE = "NOTE. An earlier session in this project was stopped"


@pytest.mark.parametrize("client", ["claude", "codex", "gemini", "opencode"])
def test_the_model_has_the_lesson_before_its_first_step(rig, client):
    run = rig(client, "short", config="lessons = true", before=TEACH, after="de-monitor lessons")
    assert run.requests()[0].count(NOTE) == 1
    assert "Bash (make)" in run.text("after.txt")


@pytest.mark.parametrize(("wrap", "is_told"), [("", False), ("de-monitor run --", True)])
def test_a_run_turns_lessons_on(rig, wrap, is_told):
    run = rig("claude", "short", before=TEACH, wrap=wrap)
    assert (NOTE in run.requests()[0]) == is_told
