"""Which labels an export changes, and on whose word."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from redistill.runs.checks.ledger import Ledger
from redistill.runs.fitting import labels_of
from redistill.runs.reopening import Reopened

PERSON, MODEL = "person", "model"


@dataclass(frozen=True)
class Change:
    row: int  # In the dataset.
    id: str
    before: Any
    after: Any  # None for a row that is dropped.
    by: str
    p_wrong: float | None = None
    time: str | None = None


def find_changes(run: Reopened, ledger: Ledger, threshold: float | None) -> list[Change]:
    """A person's word stands, even where it keeps a label that the model doubts."""
    dataset, opinions = run.dataset, run.opinions(run.dataset)
    answers = ledger.answers() if dataset.schema.task == "classification" else {}
    changes = []
    for row, (at, given) in enumerate(
        zip(dataset.positions.tolist(), labels_of(dataset), strict=True)
    ):
        start = row, dataset.ids[row], given
        if at in answers:
            changes.append(Change(*start, answers[at], PERSON, time=ledger.decided[at].time))
        elif threshold is not None and opinions.p_wrong[row] >= threshold:
            chance = round(float(opinions.p_wrong[row]), 6)
            changes.append(Change(*start, _rounded(opinions.likeliest[row]), MODEL, chance))
    return [change for change in changes if change.after != change.before]


def changes_table(changes: list[Change]) -> pd.DataFrame:
    lines = [
        (c.id, "drop" if c.after is None else "relabel", c.before, c.after, c.by, c.p_wrong, c.time)
        for c in changes
    ]
    columns = ["id", "change", "before", "after", "by", "p_wrong", "time"]
    return pd.DataFrame(lines, columns=columns, dtype=object)


def _rounded(label: Any) -> Any:
    """An expected target has no claim to sixteen digits."""
    return label if isinstance(label, str) else float(f"{label:.7g}")
