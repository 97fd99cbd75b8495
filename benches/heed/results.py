"""The results file: one line a trial, written as it comes so that a run can resume."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from model import Message
from trial import Outcome


@dataclass(frozen=True)
class Result:
    model: str
    half: str
    kind: str
    task: str
    arm: str
    scripted_calls: int
    text: str | None
    outcome: Outcome
    turns: list[Message]


def read(path: Path) -> list[Result]:
    return [Result(**json.loads(line)) for line in path.read_text().splitlines()]


def append(path: Path, result: Result) -> None:
    with path.open("a") as file:
        file.write(json.dumps(asdict(result)) + "\n")
