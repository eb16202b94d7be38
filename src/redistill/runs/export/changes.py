"""Which labels an export changes, and on whose word."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Labels
from redistill.data import Dataset
from redistill.data.dataset import has_label
from redistill.data.label_sets import joined, names_in
from redistill.runs.checks.ledger import Ledger
from redistill.runs.checks.opinions import Opinions
from redistill.runs.fitting import labels_of

PERSON, MODEL, VOTES = "person", "model", "votes"


@dataclass(frozen=True)
class Change:
    row: int  # In the dataset.
    id: str
    before: Any  # None for a row that had no label.
    after: Any  # None for a row that is dropped.
    by: str
    p_wrong: float | None = None  # Of `before`.
    confidence: float | None = None  # In `after`, where `before` was not judged.
    time: str | None = None

    @property
    def kind(self) -> str:
        return "drop" if self.after is None else "fill" if self.before is None else "relabel"


def find_changes(
    dataset: Dataset, written: Labels, opinions: Opinions, ledger: Ledger, threshold: float | None
) -> list[Change]:
    """A person's word stands, even where it keeps a label that the model doubts.

    `written` holds the labels that the source has, which with votes need not be the dataset's.
    """
    answers = ledger.answers() if dataset.schema.task == "classification" else {}
    befores = np.where(has_label(written) | bool(dataset.schema.separator), written, np.array(None))
    givens = np.where(dataset.is_labelled, labels_of(dataset), np.array(None))
    changes = []
    for row, at in enumerate(dataset.positions.tolist()):
        before, given = befores[row], givens[row]
        start = row, dataset.ids[row], before
        if at in answers:
            changes.append(Change(*start, answers[at], PERSON, time=ledger.decided[at].time))
        elif threshold and (found := _proposal(dataset, opinions, row, before, given, threshold)):
            changes.append(Change(*start, by=MODEL, **found))
        elif before is None and given is not None:
            changes.append(Change(*start, given, VOTES))
    return [change for change in changes if change.after is None or change.after != change.before]


def changes_table(changes: list[Change]) -> pd.DataFrame:
    lines = [
        (c.id, c.kind, c.before, c.after, c.by, _chance(c.p_wrong), _chance(c.confidence), c.time)
        for c in changes
    ]
    columns = ["id", "change", "before", "after", "by", "p_wrong", "confidence", "time"]
    return pd.DataFrame(lines, columns=columns, dtype=object)


def _proposal(
    dataset: Dataset, opinions: Opinions, row: int, before: Any, given: Any, threshold: float
) -> dict[str, Any] | None:
    """Return the model's label for a row with how sure it is, if that is sure enough."""
    p_wrong, likeliest = opinions.p_wrong[row], opinions.likeliest[row]
    if opinions.chances is not None:
        separator = dataset.schema.separator or ""
        own = set(names_in(given, separator))
        doubts = {name: abs((name in own) - p) for name, p in opinions.chances[row].items()}
        wrong = {name for name, doubt in doubts.items() if doubt >= threshold}
        return {"after": joined(own ^ wrong, separator), "p_wrong": p_wrong}
    if dataset.schema.task == "regression":
        is_due = not np.isnan(likeliest) if given is None else p_wrong >= threshold
        # An expected target has no claim to sixteen digits.
        found = {"after": float(f"{likeliest:.7g}"), "p_wrong": None if given is None else p_wrong}
        return found if is_due else None
    if given is not None and before in (given, None):
        return {"after": likeliest, "p_wrong": p_wrong} if p_wrong >= threshold else None
    confidence = opinions.top_probabilities[row, 0]
    is_sure = likeliest != "" and confidence >= threshold
    return {"after": likeliest, "confidence": confidence} if is_sure else None


def _chance(share: float | None) -> float | None:
    return None if share is None else round(float(share), 6)
