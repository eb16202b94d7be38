"""A person's decisions, one JSON object to a line, in a file that only grows."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from redistill.checks.row_keys import RowKey
from redistill.errors import InputError
from redistill.storage.atomic import append_lines

# In a run folder.
CHECKED_FILE = "checked.jsonl"  # All that `--checked` has given its fits.
DECISIONS = "decisions.jsonl"  # From the review page. No fit writes it.
EXAMPLES = "examples.parquet"  # Trusted examples from outside the data.
OPINIONS = "opinions.jsonl"  # From `redistill ask`. No fit writes it.
ASKED = "asked.json"  # The rows that windows and queues hold. Losing it loses no answer.

FORMAT = 3  # Of a line. One that an earlier format could express is written as that.
LABEL, DROP, SKIP = "label", "drop", "skip"
UNDO = "undo"  # Format 1's, which leaves a row with no answer.
REVERT = "revert"  # Takes back one answer, so that the one before it stands.
SAMPLE = "sample"  # The random draw reached a row that was decided already.
# The reasons of rows that a person chose: from the list, as a likely error, or within a filter.
PICKED, SUSPECT, DOUBTFUL = "picked", "suspect", "doubtful"
OVERLAP = "overlap"  # Another reviewer has the row too, and neither sees the other's answer.
DISPUTE = "dispute"  # It is asked again, with the answers that differ, to settle it.
CHOSEN = PICKED, SUSPECT, DOUBTFUL, OVERLAP, DISPUTE


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Decision:
    action: str
    row: RowKey
    label: str | None = None
    reason: str = ""  # Why the row was asked.
    time: str = field(default_factory=now)  # Answers given at once share it, and are one step.
    step: str | None = None  # The time of the answer that is reverted.
    chance: float | None = None  # Its question's, if it was drawn.
    reviewer: str = ""
    has_fingerprint: bool = False  # It came from a line that names its row by content.


@dataclass(frozen=True)
class Log:
    decisions: list[Decision]
    warnings: list[str]


def read_log(path: Path) -> Log:
    """Read the decisions in order. A damaged line costs only itself."""
    decisions, damaged = [], []
    lines = path.read_bytes().splitlines() if path.exists() else []
    for number, line in enumerate(lines, start=1):
        try:
            decisions += [_parse(json.loads(line), path)] if line.strip() else []
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, RecursionError):
            damaged.append(number)
    if not damaged:
        return Log(decisions, [])
    return Log(
        decisions,
        [f"{path} is damaged from line {damaged[0]}. Lines passed over: {len(damaged):,}."],
    )


def append(path: Path, decisions: Iterable[Decision]) -> int:
    return append_lines(path, to_lines(decisions))


def to_lines(decisions: Iterable[Decision]) -> bytes:
    return "".join(json.dumps(_to_json(decision)) + "\n" for decision in decisions).encode()


def _to_json(decision: Decision) -> dict[str, Any]:
    later = {"step": decision.step, "chance": decision.chance}
    added = {name: value for name, value in later.items() if value is not None}
    newest = {"reviewer": decision.reviewer, "has_fingerprint": decision.has_fingerprint}
    named = {name: value for name, value in newest.items() if value}
    return {
        "format": FORMAT if named or decision.row.seen else 2 if added else 1,
        "action": decision.action,
        "row": {k: v for k, v in vars(decision.row).items() if k != "seen" or v},
        "label": decision.label,
        "reason": decision.reason,
        "time": decision.time,
        **added | named,
    }


def _parse(line: Any, path: Path) -> Decision:
    if line["format"] > FORMAT:
        raise InputError(f"{path} was written by a later redistill. Upgrade redistill.")
    action, label = line["action"], line["label"]
    if action not in (LABEL, DROP, SKIP, UNDO, REVERT, SAMPLE) or isinstance(label, str) != (
        action == LABEL
    ):
        raise ValueError(action)
    key = RowKey(**line["row"])
    step = str(line["step"]) if action == REVERT else None
    chance = None if line.get("chance") is None else chance_of(line["chance"])
    named = str(line.get("reviewer", "")), bool(line.get("has_fingerprint"))
    return Decision(
        action, key, label, str(line["reason"]), str(line["time"]), step, chance, *named
    )


def chance_of(value: str | float) -> float:
    if not 0 <= (chance := float(value)) < math.inf:
        raise ValueError(value)
    return chance
