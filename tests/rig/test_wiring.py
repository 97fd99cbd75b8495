"""`install` disturbs no client, hooks get their own run's settings, and the user hears when they cannot."""

import pytest

DOCTOR = "de-monitor doctor"
CODEX_DAEMON = (
    "sed -i /daemon_auto_start/d ~/.codex/config.toml;"
    "DE_MONITOR_MODE=observe DE_MONITOR_LABELS=job=first codex app-server daemon start"
)


@pytest.mark.parametrize("client", ["claude", "claude-2.1.0", "claude-2.1.100", "codex", "gemini", "opencode"])
def test_a_stuck_agent_is_told_to_stop(rig, client):
    run = rig(client, "stuck", after=DOCTOR)
    assert run.told_to_stop()
    assert "All is well" in run.text("after.txt")


@pytest.mark.parametrize("client", ["claude", "claude-2.1.100", "codex"])
def test_healthy_work_is_counted_and_left_alone(rig, client):
    run = rig(client, "healthy")
    assert not run.told_to_stop()
    assert (run.session["calls"], run.session["errors"]) == (9, 1)


def test_an_old_claude_keeps_the_users_deny_rules(rig):
    run = rig("claude-2.1.100", "deny-rule", arg="--permission-mode=acceptEdits")
    assert (run.out / "project/notes.txt").exists()
    assert run.session["calls"] == 1


def test_doctor_notices_hooks_that_cost_an_old_claude_its_deny_rules(rig):
    newer = "de-monitor install claude-code --host-version 2.1.358"
    run = rig("claude-2.1.100", "deny-rule", arg="--permission-mode=acceptEdits", before=newer, after=DOCTOR)
    assert not (run.out / "project/notes.txt").exists()
    assert "2.1.100 does not know" in run.text("after.txt")


def test_a_claude_without_the_interrupt_hook_opens_on_no_warning(rig):
    run = rig("claude-2.1.200", "deny-rule", do="see:Finished.")
    assert "Settings Warning" not in run.text("output.txt")
    assert run.session["calls"] == 1


def test_gemini_in_github_actions_passes_on_the_runs_settings(rig):
    env = ["GITHUB_SHA=1", "DE_MONITOR_MODE=observe", "DE_MONITOR_BUDGET=steps=99", "DE_MONITOR_TOKEN=a-token"]
    run = rig("gemini", "stuck", env=env)
    assert (run.session["mode"], run.session["budget"]["limit"]["steps"]) == ("observe", 99)
    assert run.session["stops"] > 0 and not run.told_to_stop()


def test_a_codex_session_does_not_take_the_settings_of_the_daemons_first(rig):
    trust = ["see:Hooks need review", "key:Down", "key:Enter"]
    run = rig("codex", "short", trusted=False, before=CODEX_DAEMON, do=[*trust, "see:still fails"], after=DOCTOR)
    assert (run.session["mode"], run.session["labels"]) == ("inject", {})
    assert run.text("output.txt").count("de-monitor ignores variables") == 1
    assert "--no-daemon" in run.text("after.txt") and "does not trust" not in run.text("after.txt")


def test_a_codex_session_outside_the_daemon_has_its_own_settings(rig):
    run = rig(
        "codex", "short", before=CODEX_DAEMON, env="DE_MONITOR_LABELS=job=own", arg="--no-daemon", do="see:still fails"
    )
    assert run.session["labels"] == {"job": "own"}


def test_doctor_fails_where_codex_skips_hooks_that_nobody_has_trusted(rig):
    run = rig("codex", "short", trusted=False, after=f"{DOCTOR} || echo FAILED")
    assert run.requests() and not run.sessions
    assert "does not trust the hooks" in run.text("after.txt") and "FAILED" in run.text("after.txt")


@pytest.mark.parametrize(
    ("client", "switch", "cause"),
    [
        (
            "claude",
            """mkdir .claude; echo '{"disableAllHooks":true}' >.claude/settings.local.json""",
            "disableAllHooks",
        ),
        ("gemini", """mkdir .gemini; echo '{"hooksConfig":{"enabled":false}}' >.gemini/settings.json""", "hooksConfig"),
        ("codex", "sed -i '/^apps/a hooks = false' ~/.codex/config.toml", "features.hooks"),
        ("codex", r"sed -i '1s/^/\xef\xbb\xbf/' ~/.codex/hooks.json", "byte order mark"),
    ],
    ids=["claude", "gemini", "codex", "codex-mark"],
)
def test_doctor_names_what_keeps_the_hooks_from_running(rig, client, switch, cause):
    run = rig(client, "short", before=switch, after=DOCTOR)
    assert run.requests() and not run.sessions
    assert cause in run.text("after.txt")


@pytest.mark.parametrize("client", ["claude", "codex", "gemini", "opencode"])
def test_the_user_sees_that_the_configuration_is_broken_and_the_model_does_not(rig, client):
    run = rig(client, "short", config="stal_seconds = 1", no_server=True, do=["see:stal_seconds", "see:still fails"])
    assert run.text("output.txt").count("de-monitor is not watching") <= 1
    assert "stal_seconds" not in run.text("requests.jsonl")


@pytest.mark.parametrize(
    ("client", "host"), [("claude", "claude-code"), ("qwen", "qwen-code"), ("copilot", "copilot-cli")]
)
def test_the_status_line_shows_the_session_and_explain_finds_its_log(rig, client, host):
    before = f"de-monitor install {host} --statusline"
    run = rig(client, "stuck", before=before, do=["see:I give up", "see:k context · "], after="de-monitor explain")
    assert "health 0." in run.text("output.txt") or "health 1.00" in run.text("output.txt")
    assert "test.sh" in run.text("after.txt") and "The agent was told" in run.text("after.txt")
