"""`de-monitor run` and `install` under an interactive shell on a real terminal."""

import os
import pty
import select
import signal
import termios
import time

import pytest
from conftest import ROOT

PROMPT = "prompt> "
# Each word that a test waits for is computed, so that the echo of the command does not hold it.
READER = """sh -c 'echo asks$((1+1)); read line; echo "got $line"'"""


class Shell:
    def __init__(self, env):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.execve("/bin/dash", ["dash", "-i"], env)
        self.unread = ""
        self.expect(PROMPT)

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def expect(self, text):
        deadline = time.monotonic() + 30
        while text not in self.unread:
            assert time.monotonic() < deadline, f"no {text!r} in {self.unread!r}"
            if select.select([self.terminal], [], [], 1)[0]:
                self.unread += os.read(self.terminal, 4096).decode()
        self.unread = self.unread.split(text, 1)[1]

    def expect_status(self, status):
        self.expect(PROMPT)
        self.type("echo status=$?\n")
        self.expect(f"status={status}\r\n")

    def modes(self):
        return termios.tcgetattr(self.terminal)


@pytest.fixture
def shell(serve, tmp_path):
    """Dash, as it never mends the terminal's modes by itself. `$RUN` is the command under test."""
    program = os.environ.get("DE_MONITOR_BIN", ROOT / "target/release/de-monitor")
    env = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(tmp_path),
        "PS1": PROMPT,
        "RUN": f"{program} run",
        "PROGRAM": str(program),
    }
    shell = Shell(env | {"DE_MONITOR_URL": serve()})
    yield shell
    os.close(shell.terminal)
    os.kill(shell.pid, signal.SIGKILL)
    os.waitpid(shell.pid, 0)


@pytest.mark.parametrize("rest", ["", " | cat"])
def test_the_command_reads_the_terminal_and_then_the_shell_does(shell, rest):
    shell.type(f"$RUN -- {READER}{rest}\n")
    shell.expect("asks2")
    shell.type("this\n")
    shell.expect("got this")
    shell.expect_status(0)


def test_a_script_gets_the_terminal_back(shell):
    shell.type("""sh -c '$RUN -- true; echo asks$((1+1)); read line; echo "got $line"'\n""")
    shell.expect("asks2")
    shell.type("this\n")
    shell.expect("got this")


@pytest.mark.parametrize("rest", ["", " </dev/null"])
def test_ctrl_c_reaches_the_command_and_the_summary_is_still_printed(shell, rest):
    shell.type(f"""$RUN -- sh -c 'trap "exit 9" INT; echo waits$((1+1)); while :; do sleep 0.1; done'{rest}\n""")
    shell.expect("waits2")
    shell.type("\x03")
    shell.expect("sh exited 9")
    shell.expect_status(9)


def test_the_modes_are_restored_after_a_command_that_is_killed_in_raw_mode(shell):
    before = shell.modes()
    shell.type("$RUN -- sh -c 'stty raw -echo; kill -KILL $$'\n")
    shell.expect("\x1b[?25h")
    shell.expect_status(137)
    assert shell.modes() == before


def test_ctrl_z_suspends_the_run_and_fg_brings_it_back_with_its_modes(shell):
    before = shell.modes()
    shell.type("""$RUN -- sh -c 'stty -echo; echo asks$((1+1)); read line; echo "got $line"; read line'\n""")
    shell.expect("asks2")
    quiet = shell.modes()
    shell.type("\x1a")
    shell.expect(PROMPT)
    assert shell.modes() == before != quiet
    shell.type("fg\nthis\n")
    shell.expect("got this")
    assert shell.modes() == quiet
    shell.type("\n")
    shell.expect_status(0)


def test_install_asks_about_each_host_that_it_finds(shell, tmp_path):
    for logs in (".copilot/session-state", ".pi/agent/sessions", ".qwen/projects"):
        (tmp_path / logs).mkdir(parents=True)
    shell.type("PATH= $PROGRAM install\n")
    # A word that is no answer gets the question again, and the end of the input is a no.
    for host, keys in [("Copilot CLI", "what\n"), ("Copilot CLI", "N\n"), ("pi", "\n"), ("Qwen Code", "\x04")]:
        shell.expect(f"Found {host}. Wire it? [Y/n] ")
        shell.type(keys)
    shell.expect_status(0)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [tmp_path / ".pi/agent/extensions/de-monitor.js"]
