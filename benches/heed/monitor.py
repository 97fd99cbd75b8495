"""The real de-monitor, on a port, a store and a home of its own."""

import json
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Monitor:
    url: str

    def send(self, session: str, **event: object) -> str | None:
        """Posts an event, and returns the text to inject."""
        body = json.dumps({"session": session, **event}).encode()
        # A proxy set for the model's address must not get loopback requests.
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.url}/events", body, 60) as reply:
            verdict: dict[str, Any] = json.load(reply)
        return str(verdict["inject"]) if verdict["inject"] else None


@contextmanager
def serve(program: Path, wording: str | None) -> Iterator[Monitor]:
    """Runs the default profile, with `wording` as `wording.stop` if one is given."""
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, "config.toml")
        config.write_text(f"wording.stop = {json.dumps(wording, ensure_ascii=False)}" if wording else "")
        command = [str(program.resolve()), "serve", "--store=memory", "--listen=127.0.0.1:0", f"--config={config}"]
        with subprocess.Popen(command, env={"HOME": home}, cwd=home, stderr=subprocess.PIPE, text=True) as process:
            try:
                first_line = process.stderr.readline() if process.stderr else ""
                if "listening on " not in first_line:
                    raise SystemExit(f"{program} did not start: {first_line.strip()}")
                yield Monitor(first_line.split("listening on ")[1].split()[0])
            finally:
                process.terminate()
