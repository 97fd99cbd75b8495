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
# The first to list a model gives its price. Alibaba's `dashscope` also sells the models of those before it.
MAKERS = ("anthropic", "openai", "gemini", "deepseek", "zai", "moonshot", "minimax", "dashscope")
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
TIERS = ("flex", "priority", "ultrafast")
COLUMNS = "model,above,input,cached,cache_write,output,flex,priority,ultrafast,regional"
Rows = dict[str, list[list[str]]]


def download(requirement: str) -> tuple[str, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:"]
        subprocess.run([*pip, "-d", folder, requirement], check=True)
        wheel = next(Path(folder).glob("*.whl"))
        table = zipfile.ZipFile(wheel).read("litellm/model_prices_and_context_window_backup.json")
        return wheel.name.split("-")[1], json.loads(table)


def rates(entry: dict[str, Any]) -> list[tuple[int, list[float | None]]]:
    """Each length of request past which other prices hold, with those prices. The source has two ways to say so."""
    if ranges := entry.get("tiered_pricing"):
        return [(int(part["range"][0]), [part.get(cost) for cost in COSTS]) for part in ranges if "range" in part]
    found = (re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key) for key in entry)
    suffixes = sorted([(0, ""), *((int(match[2]) * 1000, match[1]) for match in found if match)])
    return [(above, [entry.get(cost + suffix, entry.get(cost)) for cost in COSTS]) for above, suffix in suffixes]


def factors(name: str, table: dict[str, Any]) -> list[float | None]:
    """What the flex, priority and ultrafast tiers and a fixed region multiply a model's prices by."""
    entry = table[name]
    own, plain = entry.get("provider_specific_entry", {}), entry.get("input_cost_per_token")
    on_bedrock = re.compile(rf"us\.\w+\.{re.escape(name)}(-\d{{8}})?(-v\d(:0)?)?")
    in_us = next((other.get("input_cost_per_token") for key, other in table.items() if on_bedrock.fullmatch(key)), None)

    def times(cost: float | None) -> float | None:
        return cost / plain if cost and plain and cost != plain else None

    flex, priority, ultrafast = (times(entry.get(f"input_cost_per_token_{tier}")) for tier in TIERS)
    regional = own.get("us") or entry.get("regional_processing_uplift_multiplier_us") or times(in_us)
    return [flex, priority or own.get("fast"), ultrafast, regional]


def rows_of(name: str, table: dict[str, Any]) -> list[list[str]]:
    multipliers = [f"{factor:.4g}" if factor else "" for factor in factors(name, table)]
    rows = [
        [str(above), *(f"{cost * 1e6:.6g}" if cost else "" for cost in costs), *multipliers]
        for above, costs in rates(table[name])
    ]
    # The program cannot read a row without a price for input and for output.
    return [row for row in rows if row[1] and row[4]]


def listed(table: dict[str, Any]) -> Rows:
    rows: Rows = {}
    for provider in MAKERS + RESELLERS:
        for name, entry in table.items():
            model = name.split("/")[-1].split("@")[0].lower()
            is_chat = entry.get("mode") in ("chat", "responses") and not model.startswith("ft:")
            if entry.get("litellm_provider") == provider and is_chat and (priced := rows_of(name, table)):
                rows.setdefault(model, priced)
    return rows


def kept() -> Rows:
    """A model that has left the source keeps its last price."""
    rows: Rows = {}
    for model, *tier in list(csv.reader(TABLE.read_text().splitlines()))[2:]:
        rows.setdefault(model, []).append(tier + [""] * (COLUMNS.count(",") - len(tier)))
    return rows


def main() -> None:
    (version, newest), (_, older) = download("litellm"), download(f"litellm=={OLDER_RELEASE}")
    # The last wins.
    rows = listed(older) | kept() | listed(newest)
    today = datetime.datetime.now(datetime.UTC).date()
    lines = [
        f"# Dollars for a million tokens. From LiteLLM {version} (MIT) on {today}; older models from {OLDER_RELEASE}.",
        COLUMNS,
        *(",".join([model, *tier]) for model in sorted(rows) for tier in rows[model]),
    ]
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
