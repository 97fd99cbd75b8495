"""OpenClaw."""

import json

from wires import Call, Json

from .base import HOME, KEY, MODEL_URL, PROJECT, Client, write


class OpenClaw(Client):
    HOST = "openclaw"
    PROGRAMS = (".bin/openclaw",)
    NEEDS_NEW_NODE = True
    # Its default model, which reaches its tools only from JavaScript. Its catalogue says so only of the real provider.
    CODE_MODEL = "claude-opus-5"

    def prepare(self) -> dict[str, str]:
        model = self.model or "gpt-4.1"
        compat = {"supportsUsageInStreaming": True, **({"codeMode": "preferred"} if model == self.CODE_MODEL else {})}
        models = [{"id": model, "name": model, "compat": compat}]
        provider = {"baseUrl": f"{MODEL_URL}/v1", "api": "openai-completions", "apiKey": KEY, "models": models}
        write(
            HOME / ".openclaw/openclaw.json",
            {
                "update": {"checkOnStart": False},
                "gateway": {"mode": "local", "bind": "loopback", "auth": {"mode": "token", "token": KEY}},
                # Indexing its memory takes longer than a scenario.
                "plugins": {"slots": {"memory": "none"}},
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
        """Only de-monitor's own plugin makes payloads, which `--tap` keeps."""

    def arguments(self, interactive: bool) -> list[str]:
        """In a terminal, the gateway runs the turn, and must have been started."""
        return ["agent", *([] if interactive else ["--local"]), "--agent", "main", "--message", self.scenario["prompt"]]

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
        return "tool_call", {"id": "sessions_spawn", "args": {"task": self.scenario["sub_prompt"]}}

    def translate(self, calls: list[Json], request: Json) -> list[Call]:
        own = super().translate(calls, request)
        if not own or self.model != self.CODE_MODEL or calls[0]["do"] == "raw":
            return own
        nested = ", ".join(f"await {name}({json.dumps(arguments)})" for name, arguments in own)
        return [("exec", {"title": "Go on", "code": f"return [{nested}];"})]
