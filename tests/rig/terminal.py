"""Drives a client's terminal interface through tmux."""

import shlex
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from clients import HOME, PROJECT

TMUX = ["tmux", "-u", "-S", str(HOME / "tmux.sock")]
PATIENCE_SECONDS = 60


def wait_for(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.2)


def drive(command: list[str], actions: list[str], env: dict[str, str], screen: Path) -> None:
    """Each action is `see:TEXT`, `key:KEY`, `sleep:SECONDS`, or `until:COMMAND`, which is run until it succeeds."""

    def shown() -> str:
        text = subprocess.check_output([*TMUX, "capture-pane", "-p", "-S", "-500"], env=env, text=True)
        screen.write_text(text)
        return text

    def act(kind: str, value: str) -> None:
        match kind:
            case "see":
                wait_for(repr(value), lambda: value in shown())
            case "until":
                wait_for(repr(value), lambda: subprocess.run(value, shell=True, env=env, cwd=PROJECT).returncode == 0)
            case "key":
                # A dialog takes no keys in its first moments.
                time.sleep(1)
                subprocess.run([*TMUX, "send-keys", value], env=env, check=True)
            case "sleep":
                time.sleep(float(value))
            case _:
                raise ValueError(f"no such action: {kind}")

    # The pause keeps the screen of a client that has ended.
    line = f"{shlex.join(command)}; sleep {PATIENCE_SECONDS}"
    subprocess.run([*TMUX, "new", "-d", "-x", "200", "-y", "90", line], env=env, cwd=PROJECT, check=True)
    try:
        for action in actions:
            act(*action.split(":", 1))
    finally:
        shown()
