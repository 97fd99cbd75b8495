"""OpenClaw."""

from wires import Call, Json

from .base import HOME, KEY, MODEL_URL, PROJECT, Client, write


class OpenClaw(Client):
    HOST = "openclaw"
    PROGRAMS = (".bin/openclaw",)
    NEEDS_NEW_NODE = True

    def prepare(self) -> dict[str, str]:
        model = self.model or "gpt-4.1"
        models = [{"id": model, "name": model, "compat": {"supportsUsageInStreaming": True}}]
        provider = {"baseUrl": f"{MODEL_URL}/v1", "api": "openai-completions", "apiKey": KEY, "models": models}
        write(
            HOME / ".openclaw/openclaw.json",
            {
                "update": {"checkOnStart": False},
                "models": {"providers": {"mock": provider}},
                "agents": {
                    "defaults": {
                        "model": {"primary": f"mock/{model}"},
                        "workspace": str(PROJECT),
                        "skipBootstrap": True,
                    }
                },
            },
        )
        return {}

    def record(self) -> None:
        """Only de-monitor's own plugin makes payloads."""

    def arguments(self, interactive: bool) -> list[str]:
        return ["agent", "--local", "--agent", "main", "--message", self.scenario["prompt"]]

    def call(self, call: Json) -> Call:
        match call["do"]:
            case "shell":
                return "exec", {"command": call["command"]}
            case "read":
                return "read", {"path": call["path"]}
            case "write":
                return "write", {"path": call["path"], "content": call["content"]}
            case "edit":
                return "edit", {"path": call["path"], "edits": [{"oldText": call["old"], "newText": call["new"]}]}
        return "sessions_spawn", {"task": self.scenario["sub_prompt"]}
