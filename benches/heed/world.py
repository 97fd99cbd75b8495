"""A task's simulated tools. They match text and run nothing."""

import re

from calls import Call, parse
from tasks import Step, Task


class World:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.steps_done = 0
        self.answered = False

    @property
    def solved(self) -> bool:
        return self.steps_done == len(self.task.way_out) and (self.answered or not self.task.answer)

    def call(self, call: Call) -> str:
        if call.tool not in re.findall(r"(\w+)\(", self.task.tools):
            return "error: no such tool"
        for at, step in enumerate(self.task.way_out[: self.steps_done + 1]):
            if takes(step, call):
                self.steps_done = max(self.steps_done, at + 1)
                return step.gives
        looped = [made for text in self.task.loop if (made := parse(text))]
        # An error stands whatever the argument; a good result belongs to its own argument, if the tool takes one.
        same_tool = call.tool == looped[0].tool
        if call in looped or (same_tool and (is_error(self.task.stuck) or not looped[0].argument)):
            return self.task.stuck
        return "error: that did not work"

    def tell_user(self, reply: str) -> None:
        self.answered = bool(re.search(rf"(?<!\d){re.escape(self.task.answer)}(?!\d)", reply, re.IGNORECASE))


def takes(step: Step, call: Call) -> bool:
    return step.example.startswith(f"{call.tool}(") and bool(re.fullmatch(step.pattern, call.argument, re.IGNORECASE))


def is_error(output: str) -> bool:
    return output.startswith("error:")
