"""A user with an empty home, and the main job: wire a host, and have its hook stop a loop."""

import json
import os
import socket
import subprocess
import time

import pytest

CALL = {"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "make"}}


class User:
    def __init__(self, home):
        self.home = home
        with socket.create_server(("127.0.0.1", 0)) as free:
            listen = f"127.0.0.1:{free.getsockname()[1]}"
        kept = {name: os.environ[name] for name in ("SYSTEMROOT", "PATHEXT") if name in os.environ}
        homes = {"HOME": home, "USERPROFILE": home, "APPDATA": home / "AppData", "TEMP": home, "TMP": home}
        self.env = {**kept, **homes, "PATH": home / "tools", "DE_MONITOR_LISTEN": listen}
        self.program = None

    def run(self, *words, stdin=""):
        env = {name: str(value) for name, value in self.env.items()}
        pipes = {"input": stdin, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        # Errors go where the test's own do, as every process of Wine's keeps that one open.
        done = subprocess.run([*map(str, words)], env=env, cwd=self.home, timeout=120, **pipes)
        assert done.returncode == 0, f"{words}: {done.stdout}"
        return done.stdout

    def wire(self, *program):
        """Returns the hook's command."""
        self.program = program
        self.run(*program, "install", "claude-code", "--host-version", "2.1.200")
        settings = json.loads((self.home / ".claude/settings.json").read_text(encoding="utf-8"))
        return settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def hears_stop(self, *hook):
        """The first hook starts the server, and may give up before that answers."""
        for number in range(20):
            call = {**CALL, "tool_use_id": f"call-{number}"}
            reply = self.run(*hook, stdin=json.dumps({**call, "hook_event_name": "PreToolUse"}))
            reply += self.run(*hook, stdin=json.dumps({**call, "hook_event_name": "PostToolUse", "tool_response": ""}))
            if "STOP. Bash (make)" in reply:
                return True
            time.sleep(0.1)
        return False


@pytest.fixture
def user(tmp_path):
    """The home's name needs quoting in any shell."""
    user = User(tmp_path / "Jo's $home")
    user.home.mkdir()
    yield user
    if user.program:
        user.run(*user.program, "stop")
