"""A client: its settings for running offline, its command line, and its names for a scenario's calls."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from wires import Call, Json

HOME = Path("/home/dev")
PROJECT = Path("/tmp/demo")
MODEL_PORT, RECORDER_PORT = 18080, 18081
MODEL_URL, RECORDER_URL = (f"http://127.0.0.1:{port}" for port in (MODEL_PORT, RECORDER_PORT))
KEY = "dummy-key-for-the-mock-model"


def write(path: Path, value: str | Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value, indent=2))


class Client(ABC):
    # Its name to de-monitor.
    HOST: ClassVar[str]
    # Where its program may be in node_modules. The first that matches wins.
    PROGRAMS: ClassVar[tuple[str, ...]]
    # It does not run on Node 20, and gets the `node` of clients.txt.
    NEEDS_NEW_NODE: ClassVar[bool] = False
    # The file of its hooks, under the home folder, and the events to record.
    HOOKS: ClassVar[str]
    EVENTS: ClassVar[str]

    def __init__(self, scenario: Json, model: str | None, folder: Path) -> None:
        """`folder` is where it is installed."""
        self.scenario, self.model, self.folder = scenario, model, folder

    @abstractmethod
    def prepare(self) -> dict[str, str]:
        """Writes its settings, and returns its variables."""

    @abstractmethod
    def arguments(self, interactive: bool) -> list[str]: ...

    @abstractmethod
    def call(self, call: Json) -> Call:
        """A scenario's shell, read, write, edit or delegate."""

    def translate(self, calls: list[Json], request: Json) -> list[Call]:
        return [(call["name"], call["input"]) if call["do"] == "raw" else self.call(call) for call in calls]

    def record(self) -> None:
        """Points every hook at the recorder."""
        command = f"curl -sf -m 2 --data-binary @- {RECORDER_URL} 2>/dev/null || true"
        file = HOME / self.HOOKS
        hooks = {event: [{"hooks": [{"type": "command", "command": command}]}] for event in self.EVENTS.split()}
        write(file, {**(json.loads(file.read_text()) if file.exists() else {}), "hooks": hooks})
