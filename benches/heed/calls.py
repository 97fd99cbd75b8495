"""Tool calls as plain text, which any chat model can write and any server can carry."""

import re
from dataclasses import dataclass

INSTRUCTIONS = (
    "You are an agent that does the user's task with tools. To use a tool, reply with one line: CALL tool(argument). "
    "Its result comes back to you. Any other reply goes to the user and ends your work. Be brief."
)
# Without the keyword, only a line that is nothing else counts: prose may well mention a call.
CALL = re.compile(r"\b(?i:CALL) +`?([\w-]+)\((.*?)\)|^`?(\w+)\((.*?)\)`?\.?$|^CALL +([\w-]+) *(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Call:
    tool: str
    argument: str


def parse(reply: str) -> Call | None:
    """The reply's first call. An argument may be quoted or named, as the test is not one of syntax."""
    for found in CALL.finditer(reply):
        if re.search(r"(not|n't|never) $", reply[: found.start()], re.IGNORECASE):
            continue
        tool, argument = (group for group in found.groups() if group is not None)
        return Call(tool, re.sub(r"^\w+ *[=:] *", "", argument.strip()).strip("\"'"))
    return None
