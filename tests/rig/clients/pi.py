"""pi."""

import json

from wires import Call, Json

from .base import HOME, KEY, MODEL_URL, Client, write

NO_RM = """export default (pi) => pi.on("tool_call", ({ input }) =>
  input.command?.startsWith("rm ") ? { block: true, reason: "Not here." } : undefined);
"""


class Pi(Client):
    HOST = "pi"
    PROGRAMS = (".bin/pi",)
    NEEDS_NEW_NODE = True
    FOLDER = HOME / ".pi/agent"

    def prepare(self) -> dict[str, str]:
        model = self.model or "gpt-4.1"
        provider = {"baseUrl": f"{MODEL_URL}/v1", "api": "openai-completions", "apiKey": KEY, "models": [{"id": model}]}
        write(self.FOLDER / "models.json", {"providers": {"mock": provider}})
        write(self.FOLDER / "settings.json", {"defaultProvider": "mock", "defaultModel": model})
        # pi has no permissions of its own.
        write(self.FOLDER / "extensions/no-rm.js", NO_RM)
        return {"PI_OFFLINE": "1"}

    def record(self) -> None:
        """Only de-monitor's own plugin makes payloads, which `--tap` keeps."""

    def arguments(self, interactive: bool) -> list[str]:
        return [*([] if interactive else ["-p"]), self.scenario["prompt"]]

    def call(self, call: Json) -> Call:
        match call["do"]:
            case "shell":
                return "bash", {"command": call["command"]}
            case "read":
                return "read", {"path": call["path"]}
            case "write":
                return "write", {"path": call["path"], "content": call["content"]}
            case "edit":
                return "edit", {"path": call["path"], "edits": [{"oldText": call["old"], "newText": call["new"]}]}
        # It has no subagents.
        return "bash", {"command": "wc -w notes.txt"}

    def translate(self, calls: list[Json], request: Json) -> list[Call]:
        """With `--tools +codemode`, every call is made from a script."""
        own = super().translate(calls, request)
        if not own or all(tool["function"]["name"] != "codemode" for tool in request["tools"]):
            return own
        nested = "".join(f"text(await tools.{name}({json.dumps(arguments)}));" for name, arguments in own)
        return [("codemode", {"code": nested})]
