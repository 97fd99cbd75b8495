"""Codex."""

import json

from wires import Call, Json

from .base import HOME, KEY, MODEL_URL, PROJECT, Client, write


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
        model = "" if self.model == "default" else f'model = "{self.model or self.PLAIN_MODEL}"'
        write(
            HOME / ".codex/config.toml",
            f"""{model}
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
