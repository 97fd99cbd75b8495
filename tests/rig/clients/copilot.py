"""GitHub Copilot CLI."""

from wires import Call, Json

from .base import HOME, MODEL_URL, PROJECT, RECORDER_URL, Client, write


class Copilot(Client):
    HOST = "copilot-cli"
    PROGRAMS = ("@github/copilot-*/copilot",)
    HOOKS = ".copilot/hooks/recorder.json"
    EVENTS = """sessionStart userPromptSubmitted preToolUse permissionRequest notification postToolUse
        postToolUseFailure subagentStart subagentStop agentStop errorOccurred preCompact sessionEnd"""

    def prepare(self) -> dict[str, str]:
        write(HOME / ".copilot/config.json", {"trustedFolders": [str(PROJECT)]})
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{MODEL_URL}/v1",
            "COPILOT_MODEL": self.model or "gpt-4.1",
            # It unpacks 235 MB of itself, which each run would do again.
            "COPILOT_PKG_CACHE_HOME": str(self.folder / "unpacked"),
        }

    def record(self) -> None:
        """Its payloads do not name their event."""
        post = f"curl -sf -m 2 --data-binary @- {RECORDER_URL} 2>/dev/null || true"
        named = """sed '1s/^{/{"hook_event_name":"%s",/' | """
        hooks = {event: [{"type": "command", "bash": named % event + post}] for event in self.EVENTS.split()}
        write(HOME / self.HOOKS, {"version": 1, "hooks": hooks})

    def arguments(self, interactive: bool) -> list[str]:
        return ["-i" if interactive else "-p", self.scenario["prompt"], "--allow-all-tools", "--deny-tool=shell(rm)"]

    def call(self, call: Json) -> Call:
        path = str(PROJECT / call.get("path", ""))
        match call["do"]:
            case "shell":
                return "bash", {"command": call["command"], "description": call.get("why", "Run a command")}
            case "read":
                return "view", {"path": path}
            case "write":
                return "create", {"path": path, "file_text": call["content"]}
            case "edit":
                return "edit", {"path": path, "old_str": call["old"], "new_str": call["new"]}
        brief = {"name": "help", "description": "Help", "agent_type": "general-purpose"}
        return "task", {**brief, "prompt": self.scenario["sub_prompt"], "mode": "sync"}
