"""For each client: its settings for running offline, its command line, and its names for a scenario's calls."""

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
    # The file of its hooks, under the home folder, and the events to record.
    HOOKS: ClassVar[str]
    EVENTS: ClassVar[str]

    def __init__(self, scenario: Json, model: str | None) -> None:
        self.scenario, self.model = scenario, model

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


class Codex(Client):
    HOST = "codex"
    PROGRAMS = ("@openai/codex-*/vendor/*/*/codex",)
    HOOKS = ".codex/hooks.json"
    EVENTS = """SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse PreCompact PostCompact
        SubagentStart SubagentStop Stop Interrupt SessionEnd"""
    # Newer models reach their tools only from JavaScript, through one `exec` call.
    PLAIN_MODEL = "gpt-5.5"

    def prepare(self) -> dict[str, str]:
        write(HOME / ".codex/rules/demo.rules", 'prefix_rule(pattern=["rm"], decision="forbidden")\n')
        write(
            HOME / ".codex/config.toml",
            f"""model = "{self.model or self.PLAIN_MODEL}"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
sandbox_mode = "workspace-write"
[analytics]
enabled = false
[feedback]
enabled = false
[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
multi_agent_v2 = true
[notice.model_migrations]
"{self.PLAIN_MODEL}" = "gpt-6-sol"
[model_providers.mock]
name = "mock"
base_url = "{MODEL_URL}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
[projects."{PROJECT}"]
trust_level = "trusted"
""",
        )
        return {"MOCK_API_KEY": KEY}

    def arguments(self, interactive: bool) -> list[str]:
        return [*([] if interactive else ["exec"]), self.scenario["prompt"]]

    def call(self, call: Json) -> Call:
        match call["do"]:
            case "shell":
                return "exec_command", {"cmd": call["command"]}
            case "read":
                return "exec_command", {"cmd": f"cat {call['path']}"}
            case "write":
                lines = "".join(f"+{line}\n" for line in call["content"].splitlines())
                return "apply_patch", f"*** Begin Patch\n*** Add File: {call['path']}\n{lines}*** End Patch\n"
            case "edit":
                hunk = f"@@\n-{call['old']}\n+{call['new']}\n"
                return "apply_patch", f"*** Begin Patch\n*** Update File: {call['path']}\n{hunk}*** End Patch\n"
        brief = {"task_name": "help", "message": self.scenario["sub_prompt"], "fork_turns": "none"}
        return "collaboration.spawn_agent", brief

    def translate(self, calls: list[Json], request: Json) -> list[Call]:
        own = super().translate(calls, request)
        if any(call["do"] == "delegate" for call in calls):
            return [*own, ("collaboration.wait_agent", {"timeout_ms": 20000})]
        if own and self.model not in (None, self.PLAIN_MODEL) and calls[0]["do"] != "raw":
            nested = ", ".join(f"tools.{name}({json.dumps(arguments)})" for name, arguments in own)
            return [("exec", f"for (const r of await Promise.all([{nested}])) text(r);")]
        return own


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
        return ["--approval-mode", "yolo", "-m", self.model or "gemini-2.5-pro", *prompt]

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
        write(self.FOLDER / "plugins/recorder.js", Path(__file__).with_name("recorder.js").read_text())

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


# By the name of the command.
CLIENTS: dict[str, type[Client]] = {"claude": Claude, "codex": Codex, "gemini": Gemini, "opencode": Opencode}
