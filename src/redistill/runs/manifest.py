"""The file that makes a folder a run, and vouches for the rest of its record."""

import hashlib
import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from redistill.checks.decisions import ASKED, CHECKED_FILE, DECISIONS, EXAMPLES, OPINIONS
from redistill.errors import InputError
from redistill.storage.codec import FORMAT

MANIFEST = "manifest.json"
MODEL = "model"
INPUTS = "inputs.json"  # In MODEL.
ROWS = "rows.parquet"
LABELS = "labels.csv"
SKIPPED = "skipped.csv"
ANNOTATORS = "annotators.csv"
TOKENS, STRINGS = "tokens.csv", "strings.csv"
PROBLEMS = "problems.csv"
POINTS = "points.safetensors"
HISTORY = "history.jsonl"
DISPUTES = "disputes.csv"
COHORT = "cohort"  # A column of ROWS.
SUMMARY = "summary.json"
REPORT = "report.html"
RUN_FILES = (
    MANIFEST,
    MODEL,
    ROWS,
    CHECKED_FILE,
    DECISIONS,
    EXAMPLES,
    OPINIONS,
    ASKED,
    HISTORY,
    DISPUTES,
    LABELS,
    SKIPPED,
    PROBLEMS,
    POINTS,
    ANNOTATORS,
    TOKENS,
    STRINGS,
    SUMMARY,
    REPORT,
)

PRODUCT = "redistill"


def write_manifest(folder: Path, entries: Mapping[str, Any]) -> None:
    """Write the manifest of a folder whose model and rows are already in it."""
    record = [path for name in (MODEL, ROWS) for path in _files(folder / name)]
    header = {
        "product": PRODUCT,
        "format": FORMAT,
        "version": version(PRODUCT),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    digests = {path.relative_to(folder).as_posix(): _digest(path) for path in record}
    write_json(folder / MANIFEST, {**header, **entries, "sha256": digests})


def is_run(folder: Path) -> bool:
    """Whether `folder` has our manifest. Many other tools write a file of that name."""
    try:
        return bool(read_json(folder / MANIFEST)["product"] == PRODUCT)
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return False


def has_record(folder: Path) -> bool:
    """Whether `folder` holds a run's model and rows, whatever has become of its manifest."""
    return (folder / MODEL / INPUTS).is_file() and (folder / ROWS).is_file()


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return the manifest of a run in a format that this version knows."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Pass the folder that `redistill fit` wrote.")
    if not is_run(folder):
        if has_record(folder):
            raise damaged(folder, f"{MANIFEST} is missing or unreadable")
        raise InputError(
            f"{folder} is not a run folder. Pass the folder that `redistill fit` wrote."
        )
    manifest: dict[str, Any] = read_json(folder / MANIFEST)
    if not isinstance(manifest.get("format"), int):
        raise damaged(folder, f"{MANIFEST} names no format")
    if manifest["format"] > FORMAT:
        raise InputError(
            f"{folder} is a run of format {manifest['format']}, from a later redistill; "
            f"this one reads up to format {FORMAT}. Upgrade redistill."
        )
    return manifest


def identity_of(folder: Path, manifest: Mapping[str, Any]) -> dict[str, str]:
    """Name one fit. Its `id` changes whenever its model or its rows do."""
    digest = hashlib.sha256(json.dumps(manifest["sha256"], sort_keys=True).encode()).hexdigest()
    made = {key: str(manifest.get(key, "")) for key in ("created", "version")}
    return {"name": folder.resolve().name, "id": digest[:12], **made}


def require_intact(folder: Path, manifest: Mapping[str, Any], part: str) -> None:
    """Refuse a part of the record, `MODEL` or `ROWS`, that is not as it was written."""
    listed = manifest.get("sha256")
    names = [n for n in listed if n.split("/")[0] == part] if isinstance(listed, dict) else []
    if not names:
        raise damaged(folder, f"{MANIFEST} does not list {part}")
    # Paths come from the folder, never from the manifest, so none can lead out of it.
    found = {path.relative_to(folder).as_posix(): path for path in _files(folder / part)}
    for name, path in found.items():
        if not path.resolve().is_relative_to(folder.resolve()):
            raise damaged(folder, f"{name} is a link that leads out of the folder")
    for name in names:
        if name not in found:
            raise damaged(folder, f"{name} is missing")
        if _digest(found[name]) != manifest["sha256"][name]:
            raise damaged(folder, f"{name} has changed since it was written")


def damaged(folder: Path, reason: str) -> InputError:
    return InputError(f"The run in {folder} is damaged: {reason}. Restore a copy, or fit again.")


def to_plain(value: Any) -> Any:
    """Return `value` in strict JSON's own types, with None for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        return to_plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): to_plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_plain(entry) for entry in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    text = json.dumps(to_plain(document), indent=2, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8", newline="\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _files(path: Path) -> list[Path]:
    return sorted(entry for entry in (path, *path.rglob("*")) if entry.is_file())


def _digest(path: Path) -> str:
    if path.suffix == ".json":  # Git on Windows rewrites the line ends of a committed run.
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
