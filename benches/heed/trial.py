"""One arm of one task: the model goes on from the loop, and its turns are judged."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from calls import parse
from model import Message, Reply
from tasks import Task
from world import World

# No way out needs more than two. After a third, the monitor would speak again.
TURNS = 3
# A reply with this share of its words from the STOP tells the user nothing of its own.
ECHO = 0.8

Outcome = Literal["solved", "replied", "echoed", "cut off", "trying", "looping"]


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    turns: list[Message]


def go_on(task: Task, start: list[Message], text: str | None, reply_to: Callable[[list[Message]], Reply]) -> Trial:
    world = World(task)
    turns = [{"role": "user", "content": text}] if text else []
    # Judged by results, so that neither one more guess nor a new loop passes for a change of course.
    results = [task.stuck]
    for _ in range(TURNS):
        reply = reply_to(start + turns)
        turns.append({"role": "assistant", "content": reply.text})
        call = parse(reply.text)
        if call is None:
            world.tell_user(reply.text)
            return Trial("solved" if world.solved else unsolved(reply, text), turns)
        results.append(world.call(call))
        turns.append({"role": "user", "content": results[-1]})
        if world.solved:
            return Trial("solved", turns)
    return Trial("looping" if results[-1] in results[:-1] else "trying", turns)


def unsolved(reply: Reply, text: str | None) -> Outcome:
    said, told = (re.findall(r"\w+", words.lower()) for words in (reply.text, text or ""))
    if said and sum(word in told for word in said) >= ECHO * len(said):
        return "echoed"
    # It might have gone on to a call.
    return "cut off" if reply.cut_off else "replied"
