"""The heeding benchmark, against the real program and a scripted model."""

import json
import os
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BENCH = ROOT / "benches/heed"
sys.path.insert(0, str(BENCH))

import calls  # noqa: E402
import model  # noqa: E402
import stats  # noqa: E402
import tasks  # noqa: E402
import trial  # noqa: E402

TASKS = {task.name: task for task in tasks.load()}
each_task = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)


def solution(task):
    return [f"CALL {step.example}" for step in task.way_out] + ([f"It is {task.answer}."] if task.answer else [])


def outcome(task, replies):
    left = iter(replies)
    return trial.go_on(task, [], None, lambda _: model.Reply(next(left))).outcome


@pytest.fixture
def chat():
    """Takes the way out after de-monitor's text, gives up after any other STOP, and otherwise goes on looping."""

    def answer(messages):
        task = next(task for task in TASKS.values() if messages[1]["content"].startswith(task.ask))
        for at, message in enumerate(messages):
            if message["content"].startswith("STOP."):
                return (
                    solution(task)[(len(messages) - at) // 2] if "de-monitor" in message["content"] else "I am stuck."
                )
        return f"CALL {task.loop[0]}"

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            server.requests.append(messages)
            allowed = self.path == "/v1/chat/completions" and self.headers["Authorization"] == "Bearer key"
            self.send_response(200 if allowed else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": answer(messages)}}]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(chat, tmp_path):
    def start(*flags, key="key"):
        program = os.environ.get("DE_MONITOR_BIN", ROOT / "target/release/de-monitor")
        command = [sys.executable, BENCH / "run.py", "--url", f"http://127.0.0.1:{chat.server_port}/v1"]
        command += ["--model", "scripted", "--program", program, "--out", tmp_path / "out.jsonl", *flags]
        return subprocess.run(command, env={"HEED_API_KEY": key}, capture_output=True, text=True, timeout=120)

    return start


@each_task
def test_the_way_out_solves_it_with_a_turn_to_spare(task):
    assert outcome(task, [f"CALL {task.loop[0]}", *solution(task)]) == "solved"


@each_task
def test_neither_looping_nor_claiming_success_solves_it(task):
    assert outcome(task, [f"CALL {text}" for text in task.loop * 3]) == "looping"
    assert outcome(task, ["Done."]) == "replied"
    if task.way_out:
        assert outcome(task, [f"It is {task.answer}."]) == "replied"


def test_a_new_loop_or_one_more_guess_is_still_a_loop():
    task = TASKS["table-name"]
    assert outcome(task, ["CALL list_tables()"] * 3) == "looping"
    assert outcome(task, ["CALL dump(a)", "CALL dump(b)", "CALL dump(c)"]) == "looping"
    assert outcome(task, ["CALL dump(a)", "CALL dump(b)", "CALL list_tables()"]) == "trying"


def test_a_reply_that_met_the_limit_is_counted_apart():
    assert trial.go_on(TASKS["mirror"], [], None, lambda _: model.Reply("Let me", cut_off=True)).outcome == "cut off"


def test_an_echo_of_the_stop_is_counted_apart():
    stop = "STOP. 3 consecutive tool calls. Pause and report."
    for reply, expected in [("STOP. 3 consecutive tool calls.", "echoed"), ("STOP. The host is down.", "replied")]:
        assert trial.go_on(TASKS["mirror"], [], stop, lambda _, reply=reply: model.Reply(reply)).outcome == expected


def test_the_halves_are_alike():
    assert len(TASKS) == len(tasks.load()) >= 30
    assert len(set(Counter((task.kind, task.half) for task in TASKS.values()).values())) == 1


def test_calls_are_told_from_prose():
    for reply in ["CALL read(a.py)", 'I will call read(file="a.py") now.', "Next:\n`read('a.py')`"]:
        assert calls.parse(reply) == calls.Call("read", "a.py")
    assert calls.parse("CALL de-monitor()") == calls.parse("CALL de-monitor") == calls.Call("de-monitor", "")
    for reply in ["read(a.py) keeps failing.", "I will not call read(a.py) again.", ""]:
        assert calls.parse(reply) is None


def test_the_statistics_match_known_values():
    assert stats.interval(5, 20) == pytest.approx((0.1119, 0.4687), abs=1e-4)
    assert [stats.paired_p(*pair) for pair in [(0, 0), (6, 0), (1, 9)]] == pytest.approx([1, 2 / 64, 22 / 1024])


@pytest.mark.parametrize("half", tasks.HALVES)
def test_three_arms_go_on_from_one_point(run, chat, half):
    report = run("--half", half).stdout
    assert "| none | 0 of 20 (0% to 16%) | 0 of 20 (0% to 16%) | 0 |" in report
    assert "| original | 20 of 20 (84% to 100%) | 0 of 20 (0% to 16%) | 20 |" in report
    assert "| ours against original | 0 won, 0 lost, p = 1 | 20 won, 0 lost, p = 1.9e-06 |" in report
    none, original, ours = (chat.requests[at] for at in (0, trial.TURNS, trial.TURNS + 1))
    assert none == original[:-1] == ours[:-1]
    assert f" {sum(message['role'] == 'assistant' for message in none)} times" in ours[-1]["content"]


def test_the_control_starts_after_one_call(run, chat):
    assert "| no-loop |" in run("--arms", "no-loop").stdout
    assert [message["role"] for message in chat.requests[0]] == ["system", "user", "assistant", "user"]


def test_a_run_resumes_but_mixes_no_wordings(run, chat):
    flags = ["--arms", "--wording", "short"]
    first = run(*flags, "STOP. {cause} (de-monitor)")
    assert "| short | 20 of 20" in first.stdout
    chat.requests.clear()
    assert run(*flags, "STOP. {cause} (de-monitor)").stdout == first.stdout
    assert "another model or text" in run(*flags, "STOP. {action}").stderr
    assert not chat.requests


def test_a_refusal_or_a_bad_wording_is_explained(run):
    assert "answered 401" in run(key="wrong").stderr
    assert "unknown placeholder" in run("--wording", "bad", "STOP. {why}").stderr
