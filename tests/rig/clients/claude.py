"""Claude Code."""

from wires import Call, Json

from .base import HOME, KEY, MODEL_URL, PROJECT, Client, write


class Claude(Client):
    HOST = "claude-code"
    PROGRAMS = ("@anthropic-ai/claude-code-*/claude", "@anthropic-ai/claude-code/cli.js")
    HOOKS = ".claude/settings.json"
    EVENTS = """SessionStart UserPromptSubmit MessageDisplay PreToolUse PermissionRequest PermissionDenied PostToolUse
        PostToolUseFailure PostToolBatch Notification SubagentStart SubagentStop Stop StopFailure Interrupt PreCompact
        PostCompact SessionEnd"""

    def prepare(self) -> dict[str, str]:
        commands = [f"Bash({name}:*)" for name in ("ls", "./test.sh", "wc", "grep", "cat")]
        allowed = [*commands, "Read", "Edit", "Write", "Agent", "Workflow"]
        write(HOME / self.HOOKS, {"permissions": {"allow": allowed, "deny": ["Bash(rm:*)"]}})
        write(
            HOME / ".claude.json",
            {
                "hasCompletedOnboarding": True,
                "theme": "dark",
                "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
                "projects": {str(PROJECT): {"hasTrustDialogAccepted": True}},
            },
        )
        switches = (
            "DISABLE_TELEMETRY",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_AUTOUPDATER",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
        )
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": MODEL_URL, **dict.fromkeys(switches, "1")}

    def arguments(self, interactive: bool) -> list[str]:
        headless = [] if interactive else ["-p", "--output-format", "stream-json", "--verbose"]
        return [self.scenario["prompt"], "--permission-mode", "default", "--model", self.model or "sonnet", *headless]

    def call(self, call: Json) -> Call:
        path = str(PROJECT / call.get("path", ""))
        match call["do"]:
            case "shell":
                return "Bash", {"command": call["command"], "description": call.get("why", "Run a command")}
            case "read":
                return "Read", {"file_path": path}
            case "write":
                return "Write", {"file_path": path, "content": call["content"]}
            case "edit":
                return "Edit", {"file_path": path, "old_string": call["old"], "new_string": call["new"]}
        brief = {"description": "Help", "subagent_type": "general-purpose", "prompt": self.scenario["sub_prompt"]}
        return "Agent", {**brief, "run_in_background": False}
