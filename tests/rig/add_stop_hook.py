"""Gives a client a stop hook beside de-monitor's, which sends the agent back once. It runs inside the rig."""

import json
import sys
from pathlib import Path

REPLY = json.dumps({"decision": "block", "reason": "Do not commit anything. Look at the notes again."})
COMMAND = "sh /tmp/demo/stop.sh"


def add_to_settings(file: Path) -> None:
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": COMMAND}]})
    file.write_text(json.dumps(settings))


def main(client: str) -> None:
    Path("stop.sh").write_text(f"[ -e once ] || {{ touch once; echo '{REPLY}'; }}\n")
    folder = Path.home() / f".{client}"
    if client == "copilot":
        hooks = {"agentStop": [{"type": "command", "bash": COMMAND}]}
        (folder / "hooks/other.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
    else:
        add_to_settings(folder / ("hooks.json" if client == "codex" else "settings.json"))


if __name__ == "__main__":
    main(sys.argv[1])
