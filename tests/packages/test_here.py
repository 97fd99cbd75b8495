"""The wheel that is installed beside these tests, on whatever system this is."""

import shutil
import sys

SHELL = [shutil.which("powershell"), "-NoProfile", "-Command"] if sys.platform == "win32" else ["/bin/sh", "-c"]


def test_a_hook_starts_the_server_and_stops_a_loop(user):
    program = [sys.executable, "-m", "de_monitor"]
    assert user.hears_stop(*SHELL, user.wire(*program))
    assert "Restarted" in user.run(*program, "restart")
    assert '"claude-code"' in user.run(*program, "sessions", "--json", "--stopped")
