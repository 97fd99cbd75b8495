"""Qwen Code."""

from wires import Call, Json

from .base import HOME, KEY, MODEL_URL, PROJECT, Client, write


class Qwen(Client):
    HOST = "qwen-code"
    PROGRAMS = (".bin/qwen",)
    NEEDS_NEW_NODE = True
    HOOKS = ".qwen/settings.json"
    EVENTS = """SessionStart UserPromptSubmit MessageDisplay PreToolUse PermissionRequest PermissionDenied PostToolUse
        PostToolUseFailure PostToolBatch Notification SubagentStart SubagentStop Stop StopFailure PreCompact PostCompact
        SessionEnd"""

    def prepare(self) -> dict[str, str]:
        write(
            HOME / self.HOOKS,
            {
                "$version": 4,
                "general": {"enableAutoUpdate": False},
                "privacy": {"usageStatisticsEnabled": False},
                "security": {"auth": {"selectedType": "openai"}},
                "memory": {"enableManagedAutoMemory": False},
                # Without a pseudo-terminal, it drops what it has not read when a command exits, so on a busy machine
                # the results of a loop would differ.
                "tools": {"useRipgrep": False, "shell": {"enableInteractiveShell": True}},
                "permissions": {"deny": ["Bash(rm *)"]},
            },
        )
        return {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{MODEL_URL}/v1", "OPENAI_MODEL": self.model or "gpt-4.1"}

    def arguments(self, interactive: bool) -> list[str]:
        return ["-i" if interactive else "-p", self.scenario["prompt"], "--approval-mode", "yolo"]

    def call(self, call: Json) -> Call:
        path = str(PROJECT / call.get("path", ""))
        match call["do"]:
            case "shell":
                return "run_shell_command", {"command": call["command"], "description": call.get("why", "Run it")}
            case "read":
                return "read_file", {"file_path": path}
            case "write":
                return "write_file", {"file_path": path, "content": call["content"]}
            case "edit":
                return "edit", {"file_path": path, "old_string": call["old"], "new_string": call["new"]}
        brief = {"description": "Help", "subagent_type": "general-purpose", "prompt": self.scenario["sub_prompt"]}
        return "agent", {**brief, "run_in_background": False}
