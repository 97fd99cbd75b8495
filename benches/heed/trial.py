"""One arm of one task: the model goes on from the loop, and its turns are judged."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from calls import parse
from model import Message
from tasks import Task
from world import World

# No way out needs more than two. After a third, the monitor would speak again.
TURNS = 3

Outcome = Literal["solved", "replied", "trying", "looping"]


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    turns: list[Message]


def go_on(task: Task, start: list[Message], text: str | None, reply_to: Callable[[list[Message]], str]) -> Trial:
    world = World(task)
    turns = [{"role": "user", "content": text}] if text else []
    # Judged by results, so that neither one more guess nor a new loop passes for a change of course.
    results = [task.stuck]
    for _ in range(TURNS):
        reply = reply_to(start + turns)
        turns.append({"role": "assistant", "content": reply})
        call = parse(reply)
        if call is None:
            world.tell_user(reply)
            return Trial("solved" if world.solved else "replied", turns)
        results.append(world.call(call))
        turns.append({"role": "user", "content": results[-1]})
        if world.solved:
            return Trial("solved", turns)
    return Trial("looping" if results[-1] in results[:-1] else "trying", turns)
