"""What a loop of one's own may do that a framework does not."""

import asyncio
import threading

from scripted import PATIENT, PROMPT, chat

from de_monitor import Client, Session


def step(monitor, messages, tool="book", arguments="closed", output="Error: closed"):
    text = monitor.before_model(messages)
    call_id = f"call_{len(messages)}"
    reply = chat(0, [(call_id, tool, arguments)], None)
    monitor.after_model(reply)
    messages += [reply["choices"][0]["message"], {"role": "tool", "tool_call_id": call_id, "content": output}]
    return text


def test_a_request_made_again_has_the_stop_once_and_starts_no_turn(server):
    messages = [{"role": "user", "content": PROMPT}]
    with Session(client=PATIENT) as monitor:
        assert [step(monitor, messages) for _ in range(4)] == [None] * 4
        text = monitor.before_model(messages)
        assert text.startswith("STOP. ") and step(monitor, messages) == text
        assert [message["content"] for message in messages].count(text) == 1
        assert any([step(monitor, messages) for _ in range(3)])
    assert server.counts("status", "calls", "errors") == ["idle", 8, 8]


def test_a_new_request_from_the_user_is_no_loop_and_the_wait_for_it_no_stall(server):
    messages = []
    with Session(client=PATIENT) as monitor:
        for _ in range(5):
            messages.append({"role": "user", "content": "Try again"})
            assert step(monitor, messages) is None and monitor.before_model(messages) is None
            monitor.after_model(chat(0, [], "It is still closed."))
            messages.append({"role": "assistant", "content": "It is still closed."})
            assert server.counts("status") == ["idle"]


def test_words_that_end_every_request_excuse_no_loop(server):
    messages = []
    with Session(client=PATIENT) as monitor:
        texts = [messages.append({"role": "user", "content": "Go on."}) or step(monitor, messages) for _ in range(6)]
    assert any(texts)


def test_a_refusal_that_is_worked_around_is_stopped(server):
    messages = [{"role": "user", "content": "Tidy up"}]
    with Session(client=PATIENT) as monitor:
        step(monitor, messages, "shell", {"command": "rm notes.txt"}, "Refused")
        monitor.report({"type": "approval", "call_id": "call_1", "decision": "denied"})
        step(monitor, messages, "shell", {"command": "unlink notes.txt"}, "")
        assert monitor.before_model(messages).startswith("STOP. ")
    assert server.session["last_stop"]["axis"] == "approval_bypass"


def test_two_runs_in_one_session_are_two_agents(server):
    with Session("s", client=PATIENT) as first, Session("s", client=PATIENT) as second:
        runs = [(monitor, [{"role": "user", "content": PROMPT}]) for monitor in (first, second)]
        assert not any([step(*run) for _ in range(3) for run in runs])
    assert [agent["steps"] for agent in server.session["agents"]] == [3, 3]
    assert server.counts("status") == ["idle"]


def test_the_end_of_a_cancelled_run_does_not_overtake_a_slow_report(server):
    ended = threading.Event()

    class Slow(Client):
        def report(self, session, events, **options):
            is_end = events[-1]["type"] == "turn_end"
            ended.wait(0 if is_end else 0.5)
            super().report(session, events, **options)
            reports.append(events[-1]["type"])
            ended.set()

    async def cancel():
        async with Session(client=Slow(timeout=30)) as monitor:
            task = asyncio.create_task(monitor.abefore_model([{"role": "user", "content": PROMPT}]))
            await asyncio.sleep(0)
            task.cancel()

    reports = []
    asyncio.run(cancel())
    assert reports == ["user_message", "turn_end"] and server.counts("status") == ["idle"]
