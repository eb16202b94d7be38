"""The headline figures of each fit into a folder, one JSON object to a line."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from redistill.intervals import Estimate
from redistill.runs.manifest import HISTORY


def accuracy_of(summary: Mapping[str, Any], source: str) -> Estimate | None:
    """Return the accuracy by a summary's "test" or "checks", if it has one."""
    found = (summary.get(source) or {}).get("accuracy")
    if found is None or source == "checks":
        return found and Estimate(**found)
    return Estimate.wilson(found, summary["test"]["rows"])


def with_latest(folder: Path | None, summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the folder's earlier entries, and then this summary's. A damaged line is left out."""
    entries, checks = [], summary["checks"] or {}
    for line in (
        (folder / HISTORY).read_bytes().splitlines()
        if folder and (folder / HISTORY).is_file()
        else []
    ):
        with suppress(ValueError, TypeError, KeyError):
            entry = json.loads(line)
            entries += [entry] * (len(entry["noise_range"]) == 2)
    accuracy = accuracy_of(summary, "test") or accuracy_of(summary, "checks")
    latest = {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        **{key: summary[key] for key in ("label", "rows", "flagged", "noise_rate", "noise_range")},
        "checked": checks.get("checked", 0),
        "is_measured": checks.get("noise_rate") is not None,
        "accuracy": accuracy and asdict(accuracy),
        "test": summary["test"],
    }
    return [*entries, latest]


def scores_without_checks(folder: Path, summary: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the scores, on the same test set, of the latest fit that had no checks."""
    for entry in reversed(with_latest(folder, summary)):
        test, own = entry.get("test") or {}, summary["test"] or {}
        if not entry.get("checked") and entry.get("label") == summary["label"]:
            return (
                test if test.keys() == own.keys() and test.get("rows") == own.get("rows") else None
            )
    return None


def write_history(folder: Path, entries: list[dict[str, Any]]) -> None:
    (folder / HISTORY).write_bytes("".join(json.dumps(entry) + "\n" for entry in entries).encode())
