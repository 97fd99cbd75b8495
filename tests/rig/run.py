#!/usr/bin/env python3
"""Runs a real agent client against the scripted model, with de-monitor installed or with its hooks recorded.

A run has its own network, mount and PID namespaces: only loopback exists, the home and project folders are private,
and no process outlives it. So runs can go in parallel.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import loopback
import model
import terminal
from clients import CLIENTS, HOME, MODEL_PORT, PROJECT, RECORDER_PORT, Client

RIG = Path(__file__).resolve().parent
LIMIT_SECONDS = 240
# Codex's sockets and OpenClaw's locks are here whatever TMPDIR says, so runs would find each other's.
FIXED_FOLDERS = [Path("/tmp", name) for name in ("codex-daemon-0", "openclaw", "openclaw-state-locks-0")]


def options() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("client", help="a name in clients.txt")
    add("scenario", help="a name in scenarios/")
    add("--clients", type=path, required=True, help="where install.sh put the clients")
    add("--out", type=path, required=True, help="a new folder for the results")
    add("--program", type=path, help="de-monitor; without it, the hooks are recorded in hooks.jsonl")
    add("--tap", action="store_true", help="keep what the installed hooks are given in hooks.jsonl")
    add("--config", default="", help="the text of de-monitor's configuration file")
    add("--no-server", action="store_true", help="leave starting the server to the hooks")
    add(
        "--model",
        help="the model that the client is told to use; `default` leaves it to Claude Code, Codex or Gemini CLI",
    )
    add("--env", action="append", default=[], metavar="NAME=VALUE")
    add("--first", help="a shell command to run before `install`")
    add("--before", help="a shell command to run after `install`")
    add("--after", help="a shell command to run after the client; its output goes to after.txt")
    add("--wrap", type=shlex.split, default=[], help="words to put before the client's command")
    add("--arg", action="append", default=[], help="a further argument for the client (--arg=--flag)")
    add("--do", action="append", default=[], help="run in a terminal, and do this: see terminal.py")
    return parser.parse_args()


def isolate(out: Path) -> None:
    """Starts this program again as the first process of new namespaces, and there sets them up."""
    if os.getpid() != 1:
        out.mkdir(parents=True)
        PROJECT.mkdir(exist_ok=True)
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        namespaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        os.execvp("unshare", ["unshare", *as_root, *namespaces, sys.executable, "-B", *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # Before the mounts, which may hide the checkout.
    shutil.copytree(RIG / "project", out / "project")
    shutil.copytree(RIG, out / "home/dev/rig", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("tmp", "bin", ".config/de-monitor"):
        (out / "home/dev" / name).mkdir(parents=True)
    subprocess.run(["mount", "--bind", out / "project", PROJECT], check=True)
    subprocess.run(["mount", "--bind", out / "home", HOME.parent], check=True)
    for folder in FIXED_FOLDERS:
        folder.mkdir(mode=0o700, exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=700", "tmpfs", folder], check=True)


def environment(client: Client, command: str, opts: argparse.Namespace) -> dict[str, str]:
    """Puts the client, Node and de-monitor on a PATH of their own."""
    modules = client.folder / "node_modules"
    found = [file for pattern in client.PROGRAMS for file in sorted(modules.glob(pattern))]
    if not found:
        sys.exit(f"{opts.client} is not in {opts.clients}; run install.sh")
    node = next(opts.clients.glob("node/node_modules/**/bin/node")) if client.NEEDS_NEW_NODE else shutil.which("node")
    for name, program in {command: found[0], "node": node, "de-monitor": opts.program}.items():
        if program:
            (HOME / "bin" / name).symlink_to(program)
    usual = {
        "HOME": str(HOME),
        "TMPDIR": str(HOME / "tmp"),
        "PATH": f"{HOME}/bin:/usr/bin:/bin",
        "USER": "dev",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        # Or each run would compile the client's JavaScript again.
        "NODE_COMPILE_CACHE": str(client.folder / "compiled"),
    }
    return usual | client.prepare() | dict(pair.split("=", 1) for pair in opts.env)


def tap(program: Path, log: Path) -> None:
    """Puts a script in the installed program's place, which keeps each payload and passes it on."""
    real, kept = shlex.quote(str(program)), shlex.quote(str(log))
    script = HOME / "bin/de-monitor"
    script.unlink()
    script.write_text(f"""#!/bin/sh
[ "$1" = hook ] || exec {real} "$@"
printf '%s\\n' "$(head -n 1)" | tee -a {kept} | {real} "$@"
""")
    script.chmod(0o755)


def main() -> int:
    opts = options()
    scenario = json.loads((RIG / "scenarios" / f"{opts.scenario}.json").read_text())
    isolate(opts.out)
    command = next(name for name in CLIENTS if opts.client.startswith(name))
    client = CLIENTS[command](scenario, opts.model, opts.clients / opts.client)
    env = environment(client, command, opts)

    def shell(line: str, log: str) -> int:
        with (opts.out / log).open("a") as output:
            return subprocess.run(
                line,
                shell=True,
                cwd=PROJECT,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=LIMIT_SECONDS,
            ).returncode

    shell("git init -q -b main", "setup.txt")
    if opts.first and shell(opts.first, "setup.txt"):
        sys.exit(f"--first failed; see {opts.out}/setup.txt")
    model.start(MODEL_PORT, scenario, client.translate, opts.out / "requests.jsonl")
    if not opts.program:
        client.record()
        loopback.record(RECORDER_PORT, opts.out / "hooks.jsonl")
    else:
        (HOME / ".config/de-monitor/config.toml").write_text(opts.config)
        shell(f"de-monitor install {client.HOST}", "setup.txt")
    if opts.program and not opts.no_server:
        # A run's variables must reach the server through its hooks alone.
        unset = "env -u DE_MONITOR_MODE -u DE_MONITOR_BUDGET -u DE_MONITOR_PROFILE"
        shell(f"{unset} de-monitor serve --store memory &", "server.log")
        terminal.wait_for("the server", lambda: "listening" in (opts.out / "server.log").read_text())
    if opts.tap:
        tap(opts.program, opts.out / "hooks.jsonl")
    if opts.before and shell(opts.before, "setup.txt"):
        sys.exit(f"--before failed; see {opts.out}/setup.txt")

    words, status = [*opts.wrap, command, *client.arguments(interactive=bool(opts.do)), *opts.arg], 0
    if opts.do:
        terminal.drive(words, opts.do, env, opts.out / "output.txt")
    else:
        status = shell(shlex.join(words), "output.txt")
    if opts.program:
        shell('curl -s -H "Authorization: Bearer $DE_MONITOR_TOKEN" 127.0.0.1:7065/sessions', "sessions.json")
    if opts.after:
        shell(opts.after, "after.txt")
    return status


if __name__ == "__main__":
    sys.exit(main())
