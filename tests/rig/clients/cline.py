"""Cline."""

from wires import Call, Json

from .base import HOME, KEY, MODEL_URL, PROJECT, Client, write


class Cline(Client):
    HOST = "cline"
    PROGRAMS = ("@cline/cli-*/bin/cline",)

    def prepare(self) -> dict[str, str]:
        provider = "openai-compatible"
        settings = {"provider": provider, "apiKey": KEY, "model": self.model or "gpt-4.1", "baseUrl": f"{MODEL_URL}/v1"}
        entry = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
        providers = {"version": 1, "lastUsedProvider": provider, "providers": {provider: entry}}
        write(HOME / ".cline/data/settings/providers.json", providers)
        return {"CLINE_NO_AUTO_UPDATE": "1"}

    def record(self) -> None:
        """Only de-monitor's own plugin makes payloads, which `--tap` keeps."""

    def arguments(self, interactive: bool) -> list[str]:
        return [*(["-i"] if interactive else []), self.scenario["prompt"]]

    def call(self, call: Json) -> Call:
        path = str(PROJECT / call.get("path", ""))
        match call["do"]:
            case "shell":
                # Cline ends the run itself at five calls in a row with the very same input.
                return "run_commands", {"commands": [call["command"]], "description": call.get("why", "Run it")}
            case "read":
                return "read_files", {"files": [{"path": path}]}
            case "write":
                return "editor", {"path": path, "new_text": call["content"]}
            case "edit":
                return "editor", {"path": path, "old_text": call["old"], "new_text": call["new"]}
        return "spawn_agent", {"systemPrompt": "Help.", "task": self.scenario["sub_prompt"]}

    def translate(self, calls: list[Json], request: Json) -> list[Call]:
        """Where it offers a tool for ending, it asks again until that is called."""
        offered = [tool["function"]["name"] for tool in request.get("tools", [])]
        if not calls and "submit_and_exit" in offered:
            return [("submit_and_exit", {"summary": "This is as far as I got.", "verified": False})]
        return super().translate(calls, request)
