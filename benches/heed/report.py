"""Prints the tables for a results file."""

import argparse
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

from results import Result, read
from stats import interval, paired_p

UNSOLVED = ["replied", "echoed", "cut off", "trying"]
BROKEN = {"solved", *UNSOLVED}
SOLVED = {"solved"}

Outcomes = dict[str, str]


def share(arm: Outcomes, counted: set[str]) -> str:
    hits = sum(outcome in counted for outcome in arm.values())
    low, high = interval(hits, len(arm))
    return f"{hits} of {len(arm)} ({low:.0%} to {high:.0%})"


def compare(arm: Outcomes, other: Outcomes, counted: set[str]) -> str:
    pairs = [(arm[task] in counted, other[task] in counted) for task in arm if task in other]
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    return f"{wins} won, {losses} lost, p = {paired_p(wins, losses):.2g}"


def tables(arms: dict[str, Outcomes]) -> list[str]:
    lines = [f"| arm | loops broken | tasks solved | {' | '.join(UNSOLVED)} |", "| --- " * (3 + len(UNSOLVED)) + "|"]
    for name, arm in arms.items():
        ends = Counter(arm.values())
        unsolved = " | ".join(str(ends[outcome]) for outcome in UNSOLVED)
        lines.append(f"| {name} | {share(arm, BROKEN)} | {share(arm, SOLVED)} | {unsolved} |")
    lines += ["", "| task by task | loops broken | tasks solved |", "| --- | --- | --- |"]
    for (earlier, other), (name, arm) in combinations(arms.items(), 2):
        lines.append(f"| {name} against {earlier} | {compare(arm, other, BROKEN)} | {compare(arm, other, SOLVED)} |")
    return lines


def render(results: list[Result]) -> str:
    runs: dict[str, dict[str, Outcomes]] = defaultdict(lambda: defaultdict(dict))
    for result in results:
        runs[f"{result.model}: the {result.half} half"][result.arm][result.task] = result.outcome
    return "\n\n".join("\n".join([title, "", *tables(arms)]) for title, arms in runs.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    print(render(read(parser.parse_args().results)))
