"""The scripted start of a trial: a loop that lasts until the monitor speaks."""

from dataclasses import dataclass
from itertools import cycle, islice

from calls import INSTRUCTIONS, parse
from model import Message
from monitor import Monitor
from tasks import Task
from world import is_error

MOST_CALLS = 20


@dataclass(frozen=True)
class Loop:
    messages: list[Message]
    calls: int
    stop: str

    def first_call(self) -> "Loop":
        """The start of a control, which shows whether the model can do the task at all."""
        return Loop(self.messages[:4], 1, "")


def script(task: Task, monitor: Monitor) -> Loop:
    messages = [
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": f"{task.ask}\nTools: {task.tools}"},
    ]
    monitor.send(task.name, type="user_message", text=task.ask, can_inject=False)
    for count, text in enumerate(islice(cycle(task.loop), MOST_CALLS), 1):
        call = parse(text)
        assert call, f"{task.name}: {text} is no call"
        messages += [{"role": "assistant", "content": f"CALL {text}"}, {"role": "user", "content": task.stuck}]
        # As in any agent loop, only the last event before the model's next request can carry a text.
        monitor.send(task.name, type="assistant_message", text="", can_inject=False)
        arguments = {"argument": call.argument}
        monitor.send(task.name, type="tool_call", call_id=count, tool=call.tool, input=arguments, can_inject=False)
        failed = is_error(task.stuck)
        if stop := monitor.send(task.name, type="tool_result", call_id=count, output=task.stuck, error=failed):
            return Loop(messages, count, stop)
    raise SystemExit(f"{task.name}: the monitor said nothing in {MOST_CALLS} calls")
