"""A language model's replies, one JSON object to a line, in a file that only grows."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from redistill.checks.decisions import OPINIONS
from redistill.data import Dataset
from redistill.storage.atomic import append_lines

REFUSED, CUT_OFF, UNREADABLE = "refused", "cut off", "unreadable"


@dataclass(frozen=True)
class Reply:
    """It holds no text of the row, and nothing of the server but the model's name."""

    request: str  # A hash of the model's name and of all that it was shown.
    model: str
    row: str  # The hash of the row's inputs.
    column: str | None  # Of the label.
    label: str | None = None
    fault: str | None = None  # Why there is no label.
    confidence: float | None = None
    tokens_in: int = 0
    tokens_out: int = 0


def read_replies(path: Path) -> dict[str, Reply]:
    """Return each request's reply. A damaged line is left out, and so is asked again."""
    replies = {}
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError, TypeError):
            reply = Reply(**json.loads(line))
            replies[reply.request] = reply
    return replies


def keep_reply(path: Path, reply: Reply) -> None:
    append_lines(path, json.dumps(asdict(reply)).encode() + b"\n")


def second_opinions(folder: Path | None, dataset: Dataset) -> pd.DataFrame | None:
    """Return a column of labels for each model that a run has asked about the dataset's rows."""
    by_model: dict[str, dict[str, str]] = {}
    replies: Mapping[str, Reply] = {} if folder is None else read_replies(folder / OPINIONS)
    for reply in replies.values():
        if reply.label and reply.column == dataset.schema.label:
            by_model.setdefault(reply.model, {})[reply.row] = reply.label
    if not by_model:
        return None
    hashes = pd.Series(dataset.hashes.tolist())
    opinions = pd.DataFrame({name: hashes.map(labels) for name, labels in by_model.items()})
    opinions = opinions.astype(object).dropna(axis=1, how="all")
    return opinions if opinions.shape[1] else None
