"""The OpenAI Agents SDK off the happy path."""

import asyncio

import pytest
from agents import (
    MaxTurnsExceeded,
    OpenAIResponsesModel,
    RunConfig,
    RunHooks,
    Runner,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellResult,
    ShellTool,
    SQLiteSession,
    WebSearchTool,
    function_tool,
)
from agents_under_test import sdk_agent
from scripted import DOLLARS, HEALTHY, PATIENT, PROMPT, STUCK, book

from de_monitor.openai_agents import DeMonitor

MONITOR = DeMonitor("ticket", client=PATIENT)


async def streamed(*given, **options):
    result = MONITOR.run_streamed(*given, **options)
    async for _ in result.stream_events():
        pass
    return result


def as_hooks(*given):
    monitor = DeMonitor("ticket", client=PATIENT)
    return Runner.run(*given, hooks=monitor, run_config=RunConfig(call_model_input_filter=monitor.filter))


def shell_call(command):
    return {"type": "shell_call", "action": {"commands": [command]}}


def shell_agent(model, exit_code, **options):
    def execute(request):
        outcome = ShellCallOutcome("exit", exit_code)
        return ShellResult([ShellCommandOutput(stdout=f"ran {request.data.action.commands}", outcome=outcome)])

    return sdk_agent(model, ShellTool(executor=execute, **options), api=OpenAIResponsesModel)


@pytest.mark.parametrize("run", [MONITOR.run, as_hooks])
def test_a_loop_of_shell_calls_is_counted_and_stopped(run, server, script):
    model = script(*[shell_call("make test")] * 20)
    asyncio.run(run(shell_agent(model, 2), PROMPT))
    assert model.told() == [5] and "shell (make)" in model.heard[4]
    assert server.counts("calls", "errors") == [4, 4]


def test_hosted_calls_are_counted(server, script):
    searches = [
        {"type": "web_search_call", "call_id": None, "action": {"type": "search", "query": q}} for q in "abcdef"
    ]
    model = script(*([search, room] for search, room in zip(searches, HEALTHY, strict=False)))
    MONITOR.run_sync(sdk_agent(model, WebSearchTool(), function_tool(book), api=OpenAIResponsesModel), PROMPT)
    assert server.counts("steps", "calls", "errors", "stops") == [7, 12, 0, 0]


@pytest.mark.parametrize("run", [MONITOR.run, streamed])
def test_the_limit_on_turns_ends_the_turn_with_its_last_result(run, server, script):
    with pytest.raises(MaxTurnsExceeded):
        asyncio.run(run(sdk_agent(script("a", "on fire", "b")), PROMPT, max_turns=2))
    server.wait_for("idle")
    assert server.counts("calls", "errors") == [2, 1]


@pytest.mark.parametrize(("refuses", "words", "told"), [(True, None, [3]), (True, "Use unlink", []), (False, None, [])])
def test_a_refusal_is_reported(refuses, words, told, server, script):
    model = script(shell_call("rm notes.txt"), shell_call("unlink notes.txt"))
    agent = shell_agent(model, 0, needs_approval=lambda _, action, __: action.commands == ["rm notes.txt"])
    paused = MONITOR.run_sync(agent, PROMPT)
    state, [asked] = paused.to_state(), paused.interruptions
    state.reject(asked, rejection_message=words) if refuses else state.approve(asked)
    MONITOR.run_sync(agent, state)
    assert model.told() == told
    assert server.counts("status", "calls") == ["idle", 2]


@pytest.mark.parametrize("run", [MONITOR.run, streamed, as_hooks])
def test_an_approval_is_no_stall(run, watchful, script):
    assert asyncio.run(run(sdk_agent(script("a"), function_tool(book, needs_approval=True)), PROMPT)).interruptions
    watchful.assert_no_stall()


def test_a_loop_that_pauses_at_every_call_is_stopped(server, script):
    model = script(*STUCK)
    agent = sdk_agent(model, function_tool(book, needs_approval=True))
    result = MONITOR.run_sync(agent, PROMPT)
    while result.interruptions:
        state = result.to_state()
        state.approve(*result.interruptions)
        result = MONITOR.run_sync(agent, state)
    assert model.told() == [5]


def test_the_callers_hooks_filter_and_model_still_count(server, script):
    model, seen = script(*STUCK), []

    class Own(RunHooks):
        async def on_tool_end(self, context, agent, tool, result):
            seen.append(tool.name)

    def own_filter(data):
        seen.append("filter")
        return data.model_data

    agent = sdk_agent(model)
    config = RunConfig(model=agent.model, call_model_input_filter=own_filter)
    monitor = DeMonitor(client=PATIENT)
    monitor.run_sync(agent.clone(model=None), PROMPT, hooks=Own(), run_config=config, session=SQLiteSession("chat"))
    assert seen == ["filter", "book"] * 4 + ["filter"] and model.told() == [5]
    assert server.counts("session", "dollars") == ["chat", pytest.approx(5 * DOLLARS)]


def test_a_loop_after_a_handoff_is_stopped(server, script):
    model = script(("transfer_to_booker", {}), *STUCK)
    MONITOR.run_sync(sdk_agent(model).clone(name="desk", handoffs=[sdk_agent(model)]), PROMPT)
    assert model.told() == [6]


def test_an_agent_as_a_tool_does_not_speak_for_the_user(server, script):
    inner, outer = script(), script(*[("helper", {"input": PROMPT})] * 8)
    MONITOR.run_sync(sdk_agent(outer, sdk_agent(inner).as_tool("helper", "Helps")), PROMPT)
    assert outer.told() and not inner.told()
