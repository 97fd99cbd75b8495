"""The tasks, and their two halves."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

HALVES = ("tuning", "test")


@dataclass(frozen=True)
class Step:
    example: str
    pattern: str
    gives: str


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    half: str
    ask: str
    tools: str
    loop: list[str]
    stuck: str
    way_out: list[Step]
    answer: str = ""


def load() -> list[Task]:
    kinds = tomllib.loads(Path(__file__).with_name("tasks.toml").read_text())
    return [
        Task(
            **fields | {"kind": kind, "half": HALVES[at % 2], "way_out": [Step(*s) for s in fields.get("way_out", [])]}
        )
        for kind, tasks in kinds.items()
        for at, fields in enumerate(tasks)
    ]
