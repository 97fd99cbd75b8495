"""Gemini CLI."""

import json

from wires import Call, Json

from .base import HOME, KEY, MODEL_URL, PROJECT, Client, write


class Gemini(Client):
    HOST = "gemini-cli"
    PROGRAMS = (".bin/gemini",)
    HOOKS = ".gemini/settings.json"
    EVENTS = "SessionStart BeforeAgent BeforeModel AfterModel BeforeTool AfterTool Notification AfterAgent SessionEnd"

    def prepare(self) -> dict[str, str]:
        write(
            HOME / self.HOOKS,
            {
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                "privacy": {"usageStatisticsEnabled": False},
                "telemetry": {"enabled": False},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "tools": {"useRipgrep": False},
            },
        )
        rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "rm"\ndecision = "deny"\npriority = 500\n'
        write(HOME / ".gemini/policies/demo.toml", rule)
        return {
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": MODEL_URL,
            "GEMINI_TELEMETRY_ENABLED": "false",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def arguments(self, interactive: bool) -> list[str]:
        prompt = ["-i" if interactive else "-p", self.scenario["prompt"]]
        model = [] if self.model == "default" else ["-m", self.model or "gemini-2.5-pro"]
        return ["--approval-mode", "yolo", *model, *prompt]

    def call(self, call: Json) -> Call:
        path = str(PROJECT / call.get("path", ""))
        match call["do"]:
            case "shell":
                return "run_shell_command", {
                    "command": call["command"],
                    "description": call.get("why", "Run a command"),
                }
            case "read":
                return "read_file", {"file_path": path}
            case "write":
                return "write_file", {"file_path": path, "content": call["content"]}
            case "edit":
                change = {"old_string": call["old"], "new_string": call["new"], "instruction": "Fix the value"}
                return "replace", {"file_path": path, **change}
        return "invoke_agent", {"agent_name": "generalist", "prompt": self.scenario["sub_prompt"]}

    def translate(self, calls: list[Json], request: Json) -> list[Call]:
        # A subagent must finish with this call.
        if not calls and '"name": "complete_task"' in json.dumps(request.get("tools")):
            return [("complete_task", {"result": {"response": "Done."}})]
        return super().translate(calls, request)
