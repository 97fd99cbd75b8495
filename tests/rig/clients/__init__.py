"""The agent clients, one file each."""

from .base import HOME, MODEL_PORT, PROJECT, RECORDER_PORT, Client
from .claude import Claude
from .cline import Cline
from .codex import Codex
from .copilot import Copilot
from .gemini import Gemini
from .openclaw import OpenClaw
from .opencode import Opencode
from .pi import Pi
from .qwen import Qwen

__all__ = ["CLIENTS", "HOME", "MODEL_PORT", "PROJECT", "RECORDER_PORT", "Client"]

# By the name of the command.
CLIENTS: dict[str, type[Client]] = {
    "claude": Claude,
    "cline": Cline,
    "codex": Codex,
    "copilot": Copilot,
    "gemini": Gemini,
    "openclaw": OpenClaw,
    "opencode": Opencode,
    "pi": Pi,
    "qwen": Qwen,
}
