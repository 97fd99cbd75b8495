"""What holds on every framework, sync and async."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from agents_under_test import ASYNC, SYNC, run
from scripted import DOLLARS, HEALTHY, PATIENT, STUCK, TOKENS

from de_monitor import Client

each_agent = pytest.mark.parametrize("agent", SYNC + ASYNC)


@each_agent
def test_a_stuck_run_is_told_in_its_next_request(agent, server, script):
    model = script(*STUCK)
    assert run(agent, model) == "Done."
    assert model.told() == [5] and " 4 times" in model.heard[4]
    assert server.counts("status", "steps", "calls", "errors", "stops") == ["idle", 5, 4, 4, 1]


@each_agent
def test_a_healthy_run_hears_nothing_and_is_counted(agent, server, script):
    model = script(*HEALTHY, ["x", "y", "y"])
    assert run(agent, model) == "Done."
    assert len(model.heard) == 10 and not any("de-monitor" in text for text in model.heard)
    assert server.counts("status", "steps", "calls", "errors", "stops", "tokens") == ["idle", 10, 11, 0, 0, 10 * TOKENS]
    assert server.session["dollars"] == pytest.approx(10 * DOLLARS)


@each_agent
def test_results_and_errors_reach_the_model_unchanged(agent, server, script):
    model = script("a", "closed")
    run(agent, model)
    assert "Booked a" in model.heard[1] and "Error: the cost centre is closed" in model.heard[2]


@each_agent
def test_a_dead_server_disturbs_nothing(agent, script):
    model = script(*STUCK)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert run(agent, model, Client(url=f"127.0.0.1:{unused.getsockname()[1]}")) == "Done."
    assert len(model.heard) == 9


@each_agent
def test_a_deaf_server_disturbs_nothing(agent, script, impostor):
    connections, model = impostor(lambda _: None), script("a")
    assert run(agent, model, Client()) == "Done."
    assert len(model.heard) == 2 and connections


@each_agent
def test_a_model_that_fails_ends_the_turn(agent, server, script):
    with pytest.raises(Exception, match="scripted failure"):
        run(agent, script("a", 429))
    server.wait_for("idle")
    assert server.counts("calls", "turn_failure") == [1, "The turn ended on a rate or usage limit."]


@each_agent
def test_a_budget_from_the_environment_winds_the_run_up(agent, server, script, monkeypatch):
    monkeypatch.setenv("DE_MONITOR_BUDGET", "steps=4")
    model = script(*HEALTHY)
    run(agent, model)
    assert model.told("WRAP UP. ") == [4]


@each_agent
def test_runs_side_by_side_are_kept_apart(agent, server, script):
    models = [script(*STUCK), *(script("closed", *HEALTHY) for _ in range(4))]

    async def together():
        await asyncio.gather(*(agent(model, PATIENT) for model in models))

    if agent in ASYNC:
        asyncio.run(together())
    else:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda model: run(agent, model), models))
    assert [model.told() for model in models] == [[5], [], [], [], []]
    assert sorted(session["calls"] for session in server.sessions) == [4, 9, 9, 9, 9]


@pytest.mark.parametrize("agent", ASYNC)
def test_the_loop_runs_while_the_server_thinks(agent, script, impostor):
    """The server answers only once the loop has done something for it."""
    loop, waits = asyncio.new_event_loop(), []

    def answer_when_the_loop_has_run(connection):
        ran = threading.Event()
        loop.call_soon_threadsafe(ran.set)
        waits.append(ran.wait(20))
        connection.shutdown(socket.SHUT_RDWR)

    impostor(answer_when_the_loop_has_run)
    assert loop.run_until_complete(agent(script("a"), PATIENT)) == "Done."
    loop.close()
    assert len(waits) >= 4 and all(waits)


@pytest.mark.parametrize("agent", ASYNC)
def test_a_cancelled_run_ends_its_turn(agent, server, script):
    model = script(*map(str, range(1000)))

    async def cancel():
        task = asyncio.create_task(agent(model, PATIENT))
        while len(model.heard) < 2:
            await asyncio.sleep(0.001)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    server.wait_for("idle")
    assert server.counts("turn_failure") == [None]
