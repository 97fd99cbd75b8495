"""Runs the rig for a test, and reads what it leaves."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

RIG = Path(__file__).parent


@dataclass
class Run:
    out: Path
    status: int

    def text(self, name):
        return (self.out / name).read_text()

    @property
    def sessions(self):
        return json.loads(self.text("sessions.json"))["sessions"]

    @property
    def session(self):
        [only] = self.sessions
        return only

    @property
    def stalled(self):
        return "has been silent" in self.text("server.log")

    def requests(self, agent="main"):
        """What the model was sent, each request as one text."""
        lines = self.text("requests.jsonl").splitlines()
        return [line for line in lines if json.loads(line)["agent"] == agent]

    def told_to_stop(self, agent="main"):
        return any("STOP. " in request and "(de-monitor)" in request for request in self.requests(agent))


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """A copy, as a run cannot see home folders."""
    built = os.environ.get("DE_MONITOR_BIN", RIG.parents[1] / "target/release/de-monitor")
    return shutil.copy(built, tmp_path_factory.mktemp("bin") / "de-monitor")


@pytest.fixture
def rig(program, tmp_path_factory):
    """Keywords are the flags of run.py. A list repeats its flag."""
    clients = os.environ.get("DE_MONITOR_CLIENTS") or pytest.fail("set DE_MONITOR_CLIENTS; see docs/contributing.md")

    def run(client, scenario, *, trusted=True, **flags):
        out = tmp_path_factory.mktemp(client) / "out"
        words = ["--arg=--dangerously-bypass-hook-trust"] if client == "codex" and trusted else []
        for name, values in {"clients": clients, "out": out, "program": program, **flags}.items():
            flag = "--" + name.replace("_", "-")
            values = values if isinstance(values, list) else [values]
            words += [flag if value is True else f"{flag}={value}" for value in values]
        command = [sys.executable, "-B", RIG / "run.py", client, scenario, *words]
        env = {"PATH": os.environ["PATH"]}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        assert (out / "sessions.json").exists() or not flags.get("program", program), f"{done.stderr}\nsee {out}"
        return Run(out, done.returncode)

    return run
