"""A run's `DE_MONITOR_*` variables, read as `hook` reads them.

The server refuses a whole batch over one bad setting, so a mistake is left out here, and costs only its own part.
"""

import math
import os
import re
from collections.abc import Iterator, Mapping

from ._log import warn_once

RESOURCES = ("steps", "tool_calls", "seconds", "tokens", "files", "dollars")
LABELS, LABEL_BYTES = 16, 256
UNIT_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
SPAN_PART = re.compile(
    r"(\d+(?:\.\d+)?) *(w(?:eeks?|ks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
)


def variable(name: str) -> str | None:
    return os.environ.get(f"DE_MONITOR_{name}") or None


def leave_out(mistake: str) -> None:
    warn_once(f"de-monitor left out a setting. {mistake}.")


def pairs(name: str) -> Iterator[tuple[str, str]]:
    for pair in filter(str.strip, (variable(name) or "").split(",")):
        key, equals, value = pair.partition("=")
        if equals:
            yield key.strip(), value.strip()
        else:
            leave_out(f"DE_MONITOR_{name} must be pairs such as a=1,b=2, and has {pair!r}")


def amount(resource: str, text: str) -> float:
    if resource == "seconds" and text and not SPAN_PART.sub("", text):
        return sum(float(count) * UNIT_SECONDS[unit[0]] for count, unit in SPAN_PART.findall(text))
    try:
        return float(text.lstrip("$") if resource == "dollars" else text)
    except ValueError:
        return math.nan


def budget(own: Mapping[str, float | str]) -> dict[str, float] | None:
    limits = {}
    for resource, text in [*own.items(), *pairs("BUDGET")]:
        if resource not in RESOURCES:
            leave_out(f"A budget has no {resource!r}; the keys are {', '.join(RESOURCES)}")
        elif 0 <= (limit := amount(resource, str(text))) <= 1e15:
            limits[resource] = limit
        else:
            leave_out(f"The budget's {resource} must be a number from 0 to 10^15, and is {text!r}")
    return limits or None


def mode(own: str | None) -> str | None:
    chosen = variable("MODE") or own
    if chosen in (None, "inject", "observe"):
        return chosen
    leave_out("DE_MONITOR_MODE must be inject or observe")
    return None


def profile() -> str | None:
    """Only a built-in one, which every server knows. A file is for a server to load."""
    chosen = variable("PROFILE")
    return chosen if chosen in ("calibrated", "classic") else None


def labels(own: Mapping[str, str]) -> dict[str, str]:
    # A run's budget depends on its label, so that one comes first and gives way to no other.
    run = {"run": name} if (name := variable("RUN")) else {}
    kept: dict[str, str] = {}
    for key, value in {**run, **own, **dict(pairs("LABELS")), **run}.items():
        if any(len(str(text).encode(errors="surrogatepass")) > LABEL_BYTES for text in (key, value)):
            leave_out(f"A label's key or value is longer than {LABEL_BYTES} bytes")
        elif len(kept) == LABELS:
            leave_out(f"A session may have {LABELS} labels")
        else:
            kept[key] = str(value)
    return kept
