"""Pydantic AI off the happy path."""

import pytest
from agents_under_test import pydantic_agent
from pydantic import BaseModel
from pydantic_ai import (
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
    Tool,
    ToolDenied,
    UsageLimitExceeded,
    UsageLimits,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls
from scripted import HEALTHY, PROMPT, book

REMOVE, UNLINK = ("shell", {"command": "rm notes.txt"}), ("shell", {"command": "unlink notes.txt"})


def shell(ctx: RunContext, command: str) -> str:
    """Run a command."""
    if command.startswith("rm") and not ctx.tool_call_approved:
        raise ApprovalRequired
    return ""


def test_a_conversation_is_one_session(server, script):
    agent = pydantic_agent(script("a", [], "b"))
    first = agent.run_sync(PROMPT)
    agent.run_sync("And another", message_history=first.all_messages())
    assert server.counts("session", "steps", "calls") == [first.conversation_id, 4, 2]


def test_a_usage_limit_ends_the_turn(server, script):
    with pytest.raises(UsageLimitExceeded):
        pydantic_agent(script(*HEALTHY)).run_sync(PROMPT, usage_limits=UsageLimits(request_limit=3))
    assert server.counts("status", "calls") == ["idle", 3]


def test_a_tool_that_raises_ends_the_turn(server, script):
    with pytest.raises(RuntimeError, match="on fire"):
        pydantic_agent(script("on fire")).run_sync(PROMPT)
    assert server.counts("status") == ["idle"]


def test_a_retry_and_bad_arguments_are_errors(server, script):
    def book(room: str) -> str:
        raise ModelRetry("Pick another")

    pydantic_agent(script("a", ("book", {})), tools=[Tool(book, max_retries=3)]).run_sync(PROMPT)
    assert server.counts("calls", "errors") == [2, 2]


def test_a_typed_answer_ends_the_turn(server, script):
    class Booking(BaseModel):
        room: str

    agent = pydantic_agent(script("a", ("final_result", {"room": "a"})), output_type=Booking)
    assert agent.run_sync(PROMPT).output == Booking(room="a")
    assert server.counts("status", "steps", "errors") == ["idle", 2, 0]


@pytest.mark.parametrize(("decision", "told"), [(False, [3]), (ToolDenied("Use unlink instead"), []), (True, [])])
def test_an_approval_is_no_stall_and_a_refusal_is_reported(decision, told, watchful, script):
    model = script(REMOVE, UNLINK)
    agent = pydantic_agent(model, tools=[shell], output_type=[str, DeferredToolRequests])
    paused = agent.run_sync(PROMPT)
    watchful.assert_no_stall()
    answers = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: decision})
    agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=answers)
    assert model.told() == told
    assert watchful.counts("status", "calls") == ["idle", 2]


@pytest.mark.parametrize(("step", "tool"), [(REMOVE, shell), ("a", Tool(book, requires_approval=True))])
def test_asking_within_the_run_is_no_stall(step, tool, watchful, script):
    def ask(_, requests):
        watchful.assert_no_stall()
        return DeferredToolResults(approvals={requests.approvals[0].tool_call_id: True})

    agent = pydantic_agent(script(step), tools=[tool], capabilities=[HandleDeferredToolCalls(ask)])
    assert agent.run_sync(PROMPT).output == "Done."


def test_an_agent_in_a_tool_is_a_subagent_of_a_named_session(server, script):
    inner, outer = script(*["closed"] * 8), script(("helper", {}))

    async def helper() -> str:
        return (await pydantic_agent(inner, session="s").run(PROMPT)).output

    pydantic_agent(outer, tools=[helper], session="s").run_sync(PROMPT)
    assert (inner.told(), outer.told()) == ([5], [])
    assert [agent["steps"] for agent in server.session["agents"]] == [2, 5]
