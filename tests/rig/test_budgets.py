"""Dollars from real clients, and `de-monitor run` around them."""

import shlex

import pytest

HEADLESS = ["claude", "codex"]
# In millionths of a dollar, two responses each of Opus 4.5 and Haiku 4.5: plain, cached, written and output tokens.
TWO_MODELS = 2 * (12 * 5 + 9700 * 0.5 + 288 * 6.25 + 100 * 25) + 2 * (12 * 1 + 9700 * 0.1 + 288 * 1.25 + 100 * 5)


def supervised(flags, script=None):
    """`script` runs the client as "$@"."""
    return f"de-monitor run {flags} --" + (f" sh -c {shlex.quote(script)} batch" if script else "")


def told_to_wrap_up(run):
    return ["WRAP UP. This run" in request for request in run.requests()]


@pytest.mark.parametrize("client", HEADLESS)
def test_an_agent_that_ignores_its_budget_is_told_and_then_ended(rig, client):
    wrap = supervised("--budget steps=5 --end-on budget --summary summary.md")
    run = rig(client, "deaf", wrap=wrap, no_server=True)
    told = told_to_wrap_up(run)
    assert (run.status, told.index(True)) == (3, 4)
    assert 5 + 3 < len(told) < 30
    assert f"`{client}` was ended after" in run.text("project/summary.md")


@pytest.mark.parametrize("client", HEADLESS)
def test_an_agent_that_ignores_stops_is_told_and_then_ended(rig, client):
    run = rig(client, "deaf", wrap=supervised("--end-on ignored"))
    told = told_to_wrap_up(run)
    assert run.status == 3 and any(told) and len(told) < 40
    assert "as a session has ignored two STOPs" in run.text("output.txt")


@pytest.mark.parametrize("client", [*HEADLESS, "gemini", "opencode"])
def test_short_sessions_share_one_budget_in_dollars_and_without_end_on_all_run(rig, client):
    # Each costs a dollar, all of it in its only response.
    config = 'prices."*" = { input = 0, output = 10000 }'
    wrap = supervised("--budget dollars=3", '"$@"; "$@"; "$@"')
    run = rig(client, "one-liners", config=config, wrap=wrap)
    assert (run.status, told_to_wrap_up(run)) == (0, [False, False, True])
    assert "dollars $3.00 of $3.00" in run.text("output.txt")


# The other clients have no default of their own: the user picks a provider and a model.
@pytest.mark.parametrize("client", [*HEADLESS, "gemini"])
def test_a_clients_default_model_has_a_price(rig, client):
    session = rig(client, "one-liners", model="default").session
    assert session["dollars"] > 0 and session["unpriced_models"] == [], session["model"]


def test_a_subagent_on_another_model_has_its_price(rig):
    run = rig("claude", "two-models", model="claude-opus-4-5", env="CLAUDE_CODE_SUBAGENT_MODEL=claude-haiku-4-5")
    assert run.session["dollars"] == pytest.approx(TWO_MODELS / 1e6)
    assert (run.session["model"], run.session["unpriced_models"]) == ("claude-opus-4-5", [])


def test_an_opencode_subagent_on_another_model_has_its_price(rig):
    agents = '{"agent":{"general":{"model":"anthropic/claude-haiku-4-5"}}}'
    run = rig("opencode", "two-models", model="claude-opus-4-5", env=f"OPENCODE_CONFIG_CONTENT={agents}")
    assert run.session["dollars"] == pytest.approx(TWO_MODELS / 1e6)


def test_claudes_terminal_interface_works_in_a_run(rig):
    steps = ["see:It needs none", "key:/exit", "key:Enter", "see:claude exited 0", "see:1 session: steps 1"]
    assert rig("claude", "one-liners", wrap=supervised("--budget steps=9"), do=steps).session["status"] == "ended"
