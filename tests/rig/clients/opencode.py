"""opencode."""

from wires import Call, Json

from .base import HOME, KEY, MODEL_URL, PROJECT, RECORDER_URL, Client, write


class Opencode(Client):
    HOST = "opencode"
    PROGRAMS = ("opencode-*/bin/opencode",)
    FOLDER = HOME / ".config/opencode"

    def prepare(self) -> dict[str, str]:
        # Without these, it tries to install a package as it starts.
        (self.FOLDER / "node_modules").mkdir(parents=True)
        dependencies = {"dependencies": {"@opencode-ai/plugin": "*"}}
        write(self.FOLDER / "package.json", dependencies)
        write(self.FOLDER / "package-lock.json", {"lockfileVersion": 3, "packages": {"": dependencies}})
        write(
            self.FOLDER / "opencode.json",
            {
                "model": "anthropic/" + (self.model or "claude-sonnet-4-5"),
                "autoupdate": False,
                "share": "disabled",
                "snapshot": False,
                "provider": {"anthropic": {"options": {"baseURL": f"{MODEL_URL}/v1", "apiKey": KEY}}},
                "permission": {"bash": {"*": "allow", "rm *": "deny", "tail *": "ask"}, "external_directory": "deny"},
            },
        )
        switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE", "SHARE")
        return {"RECORDER_URL": RECORDER_URL, **{f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}}

    def record(self) -> None:
        write(self.FOLDER / "plugins/recorder.js", (HOME / "rig/recorder.js").read_text())

    def arguments(self, interactive: bool) -> list[str]:
        return ["--prompt" if interactive else "run", self.scenario["prompt"]]

    def call(self, call: Json) -> Call:
        path = str(PROJECT / call.get("path", ""))
        match call["do"]:
            case "shell":
                return "bash", {"command": call["command"], "description": call.get("why", "Run a command")}
            case "read":
                return "read", {"filePath": path}
            case "write":
                return "write", {"filePath": path, "content": call["content"]}
            case "edit":
                return "edit", {"filePath": path, "oldString": call["old"], "newString": call["new"]}
        return "task", {"description": "Help", "subagent_type": "general", "prompt": self.scenario["sub_prompt"]}
