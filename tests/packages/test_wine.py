"""The build for Windows in DE_MONITOR_EXE, under Wine."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def windows(user, tmp_path):
    """The user, with the program in a folder whose name needs quoting."""
    prefix = tmp_path / "wine"
    # Wine sets its own.
    for name in ("USERPROFILE", "APPDATA", "TEMP", "TMP"):
        del user.env[name]
    user.env |= {"PATH": "/usr/bin", "WINEPREFIX": prefix, "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml="}
    user.env["CLAUDE_CONFIG_DIR"] = "Z:" + str(user.home / ".claude").replace("/", "\\")
    prefix.mkdir()
    # Wine's own background processes keep the output of whatever starts them.
    for words in (["wineserver", "--persistent"], ["wineboot", "--init"]):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(words, env={name: str(value) for name, value in user.env.items()}, check=True, **quiet)
    folder = prefix / "drive_c/Jo's tools"
    folder.mkdir()
    shutil.copy(os.environ["DE_MONITOR_EXE"], folder)
    source = Path(__file__).with_name("bcryptprimitives.c")
    subprocess.run(["x86_64-w64-mingw32-gcc", "-shared", "-o", folder / "bcryptprimitives.dll", source], check=True)
    yield user
    user.program = None
    user.run("wineserver", "--kill")


def test_hooks_start_a_server_that_stops_a_loop_and_can_be_stopped(windows):
    program = ["wine", r"C:\Jo's tools\de-monitor.exe"]
    line = windows.wire(*program)
    assert line == """C:/Jo"'"s' 'tools/de-monitor.exe hook claude-code ; exit 0"""
    assert windows.hears_stop("wine", *shlex.split(line)[:3])
    assert "last heard" in windows.run(*program, "doctor")
    assert "Restarted" in windows.run(*program, "restart")
    assert '"claude-code"' in windows.run(*program, "sessions", "--json", "--stopped")
    windows.run(*program, "install", "qwen-code", "--project")
    [[hook]] = (
        group["hooks"] for group in json.loads((windows.home / ".qwen/settings.json").read_text())["hooks"]["Stop"]
    )
    assert hook["shell"] == "powershell"
    windows.run(*program, "uninstall", "qwen-code", "--project")
    assert "Stopped the server" in windows.run(*program, "uninstall", "claude-code")
    assert "No server is running" in windows.run(*program, "stop")
