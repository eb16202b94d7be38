"""The checks that a fit starts from, and what it says of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from redistill.checks.decisions import (
    ASKED,
    CHECKED_FILE,
    DECISIONS,
    EXAMPLES,
    OPINIONS,
    Decision,
    Log,
    read_log,
)
from redistill.checks.examples import with_kept
from redistill.checks.importing import import_checked, sources_of
from redistill.checks.ledger import Ledger
from redistill.checks.replies import second_opinions
from redistill.checks.row_keys import RowFinder
from redistill.checks.trusting import trusted_by
from redistill.data import Dataset
from redistill.figures.result import FitResult
from redistill.intervals import Estimate
from redistill.progress import Observer
from redistill.runs.lines import cohorts_of
from redistill.runs.manifest import ROWS
from redistill.runs.reading import remark
from redistill.tables.names import counted, quoted
from redistill.tasks.task import Trusted

DROPPED = "dropped by a person"


class Kept(Ledger):
    """A ledger with all else that a run keeps of people's work.

    Attributes:
        added: Those of `imported` that the folder does not have yet.
        examples: The cells of trusted examples from outside the data.
    """

    def __init__(
        self,
        finder: RowFinder,
        folder: Path | None,
        kept: Sequence[Decision],
        added: Sequence[Decision] = (),
        examples: Sequence[pd.DataFrame] = (),
    ) -> None:
        super().__init__(finder, folder, [*kept, *added])
        self.added, self.examples = added, with_kept(folder, examples, finder.dataset.schema)

    def with_cohorts(self) -> "Kept":
        if self.folder is not None and _has_lines(self.folder, ROWS):
            self.cohorts = cohorts_of(self.folder, self.finder, self.labels().keys())
        return self


def gather_checks(
    dataset: Dataset, checked: Any, out: Path | None, observer: Observer
) -> tuple[Dataset, Kept | None]:
    """Return the dataset with any remarks, and the answers of `--checked` and of the run folder."""
    if not has_checks(checked, out):
        return dataset, None
    finder, log = RowFinder(dataset), Log([], []) if out is None else read_log(out / CHECKED_FILE)
    new = import_checked(checked, finder, log.decisions)
    ledger = Kept(finder, out, log.decisions, new.decisions, new.examples).with_cohorts()
    return remark(dataset, observer, notes=new.notes, warnings=log.warnings + new.warnings), ledger


def has_checks(checked: Any, out: Path | None) -> bool:
    kept = CHECKED_FILE, DECISIONS, EXAMPLES, OPINIONS, ASKED
    return bool(sources_of(checked)) or any(_has_lines(out, name) for name in kept)


def as_corrected(result: FitResult, trusted: Trusted | None) -> FitResult:
    """A fit sees a mended row with its first label. The share of errors is of today's labels."""
    if trusted is None or not trusted.mended:
        return result
    details, less = result.details, trusted.mended

    def lowered(value: float, low: float, high: float) -> tuple[float, float, float]:
        return max(value - less, 0), max(low - less - trusted.relabelled, 0), max(high - less, 0)

    rate, *ends = lowered(details.noise_rate, *details.noise_range)
    checks = details.checks
    if checks and checks.noise_rate:
        checks = replace(checks, noise_rate=Estimate(*lowered(*vars(checks.noise_rate).values())))
    details = replace(details, noise_rate=rate, noise_range=tuple(ends), checks=checks)
    return replace(result, details=details)


def dropped_rows(dataset: Dataset, ledger: Ledger | None) -> dict[int, str]:
    is_dropped = np.isin(dataset.positions, list(ledger.dropped()) if ledger else [])
    return dict.fromkeys(np.flatnonzero(is_dropped).tolist(), DROPPED)


def with_decisions(
    dataset: Dataset, ledger: Ledger | None, seed: int, observer: Observer
) -> tuple[Dataset, Trusted | None]:
    """Return the rows that are not dropped, and their checks."""
    if ledger is None:
        return dataset, None
    dataset = with_new_classes(dataset.without(dropped_rows(dataset, ledger)), ledger)
    dataset = remark(dataset, observer, **remarks_on(ledger))
    return dataset, trusted_by(ledger, dataset, seed) if ledger.labels() else None


def with_opinions(
    dataset: Dataset, ledger: Ledger | None, observer: Observer
) -> tuple[Dataset, dict[str, Any]]:
    """Return the argument of a fit for any second opinions that the run keeps."""
    if ledger is None or ledger.cells.form != "class":
        return dataset, {}
    if (opinions := second_opinions(ledger.folder, dataset)) is None:
        return dataset, {}
    opinions = opinions.replace(dict(dataset.schema.merges))
    notes = [
        f"Second opinions from {quoted([str(model)])}: {counted(said.count(), 'row')}, of which "
        f"{np.sum(said.notna() & (said != dataset.labels)):,} differ from the given label."
        for model, said in opinions.items()
    ]
    return remark(dataset, observer, notes=notes), {"second_opinions": opinions}


def with_new_classes(dataset: Dataset, ledger: Ledger | None) -> Dataset:
    if ledger is None:
        return dataset
    classes = sorted({*dataset.schema.classes, *ledger.new_classes()})
    return replace(dataset, schema=replace(dataset.schema, classes=classes))


def remarks_on(ledger: Ledger) -> dict[str, list[str]]:
    """Return notes and warnings."""
    checked, dropped, new = len(ledger.labels()), len(ledger.dropped()), ledger.new_classes()
    note = f"Checked: {counted(checked, 'row')}" + f", and {dropped:,} dropped" * bool(dropped)
    warning = f"Checked rows name classes that the given labels lack: {quoted(new)}."
    return {
        "notes": [f"{note}."] * bool(ledger.decided),
        "warnings": ledger.warnings() + [warning] * bool(new),
    }


def _has_lines(out: Path | None, name: str) -> bool:
    return out is not None and (out / name).is_file() and (out / name).stat().st_size > 0
