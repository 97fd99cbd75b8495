#!/usr/bin/env python3
"""Rewrites src/engine/config/prices.csv from LiteLLM's price table. Needs pip."""

import csv
import datetime
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parent.parent / "src/engine/config/prices.csv"
MAKERS = ("anthropic", "openai", "gemini")
# A model that its maker has retired may still be sold here at the same price, and is still in people's logs.
RESELLERS = ("vertex_ai-anthropic_models", "vertex_ai-language-models")
# The source drops retired models. This release still has those of 2025.
OLDER_RELEASE = "1.81.16"
COSTS = (
    "input_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "output_cost_per_token",
)
Rows = dict[str, list[list[str]]]


def download(requirement: str) -> tuple[str, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:"]
        subprocess.run([*pip, "-d", folder, requirement], check=True)
        wheel = next(Path(folder).glob("*.whl"))
        table = zipfile.ZipFile(wheel).read("litellm/model_prices_and_context_window_backup.json")
        return wheel.name.split("-")[1], json.loads(table)


def tiers(entry: dict[str, Any]) -> list[list[str]]:
    found = (re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key) for key in entry)
    rows = []
    for above, suffix in sorted([(0, ""), *((int(match[2]) * 1000, match[1]) for match in found if match)]):
        costs = (entry.get(cost + suffix, entry.get(cost)) for cost in COSTS)
        rows.append([str(above), *(f"{cost * 1e6:.6g}" if cost else "" for cost in costs)])
    # The program cannot read a row without a price for input and for output.
    return [row for row in rows if row[1] and row[4]]


def listed(table: dict[str, Any]) -> Rows:
    rows: Rows = {}
    for provider in MAKERS + RESELLERS:
        for name, entry in table.items():
            model = name.split("/")[-1] if provider in MAKERS else name.split("/")[-1].split("@")[0]
            is_priced = entry.get("input_cost_per_token") and entry.get("output_cost_per_token")
            is_chat = entry.get("mode") in ("chat", "responses") and not model.startswith("ft:")
            if entry.get("litellm_provider") == provider and is_priced and is_chat:
                rows.setdefault(model, tiers(entry))
    return rows


def kept() -> Rows:
    """A model that has left the source keeps its last price."""
    rows: Rows = {}
    for model, *tier in list(csv.reader(TABLE.read_text().splitlines()))[2:]:
        rows.setdefault(model, []).append(tier)
    return rows


def main() -> None:
    (version, newest), (_, older) = download("litellm"), download(f"litellm=={OLDER_RELEASE}")
    # The last wins.
    rows = listed(older) | kept() | listed(newest)
    today = datetime.datetime.now(datetime.UTC).date()
    lines = [
        f"# Dollars for a million tokens. From LiteLLM {version} (MIT) on {today}; older models from {OLDER_RELEASE}.",
        "model,above,input,cached,cache_write,output",
        *(",".join([model, *tier]) for model in sorted(rows) for tier in rows[model]),
    ]
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
