"""A run together with its source, read again as that is now."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from redistill.data import Dataset, Table, read_table
from redistill.errors import InputError
from redistill.noise import audit
from redistill.runs import demo
from redistill.runs.checks.decisions import Decision
from redistill.runs.checks.gathering import with_new_classes
from redistill.runs.checks.ledger import Ledger
from redistill.runs.checks.opinions import Opinions, opinions_of
from redistill.runs.checks.row_keys import RowFinder
from redistill.runs.encoded_model import EncodedModel
from redistill.runs.findings import Findings
from redistill.runs.fitting import Prepared, find_test, fit_prepared, read_data
from redistill.runs.folder import reading
from redistill.runs.manifest import ROWS, read_manifest
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions
from redistill.runs.saved import read_inputs
from redistill.runs.stored import Stored
from redistill.runs.tables import rows_table


@dataclass(frozen=True, eq=False)
class Reopened:
    """All that a review, a refit or an export starts from."""

    folder: Path
    manifest: dict[str, Any]
    record: pd.DataFrame  # `rows.parquet`.
    imported: Sequence[Decision]
    class_values: Mapping[str, bool | float] | None
    data: Any
    options: FitOptions
    dataset: Dataset
    finder: RowFinder
    warnings: Sequence[str]
    pictures: Sequence[bytes] | None = None  # By position, for rows whose inputs have none.
    finish: Callable[[Findings], Findings] = lambda findings: findings

    def ledger(self) -> Ledger:
        return Ledger(self.finder, self.folder, self.imported)

    def opinions(self, dataset: Dataset) -> Opinions:
        return opinions_of(dataset, self.record)

    def fitted_answers(self) -> dict[int, str | None]:
        """Return those of the ledger's answers that the stored model has learnt from."""
        record = self.record
        fitted = record[record.status == audit.CHECKED]
        learnt, kept = set(zip(fitted.hash, fitted.suggested, strict=True)), set(record.position)
        return {
            at: label
            for at, label in self.ledger().answers().items()
            if (at not in kept if label is None else (self.finder.key(at).hash, label) in learnt)
        }

    def rows_beyond(self) -> int:
        """Count the source's rows that `dataset` leaves out, where it is only a sample."""
        return 0

    def refit(self, prepared: Prepared, ledger: Ledger, observer: Observer) -> Findings:
        test = find_test(self.data, with_new_classes(self.dataset, ledger), self.options, observer)
        return self.finish(fit_prepared(prepared, ledger, test, self.options, observer))

    def opinions_after(self, findings: Findings, dataset: Dataset) -> Opinions:
        return opinions_of(dataset, rows_table(findings))

    def table_of(self, dataset: Dataset) -> Table:
        return self.table().take(dataset.positions.tolist())

    def table(self) -> Table:
        schema, options = self.dataset.schema, self.options
        named = [schema.label, schema.id, schema.group, *options.text, *options.ignore]
        table = read_table(self.data, sheet=options.sheet, expect=filter(None, named))
        if table.checksum != self.dataset.source.checksum:
            raise InputError(f"{table.name} changed a moment ago. Give the command again.")
        return table


def require_reviewable(folder: Path) -> None:
    with reading(folder):
        if read_manifest(folder).get("model") != EncodedModel.kind:
            raise InputError(
                f"{folder} holds a network from `redistill train`, which cannot learn from checked "
                "rows. Run `redistill fit` on the same pictures, and review that run."
            )
        if read_inputs(folder)[0].task != "classification":
            raise InputError(
                f"{folder} predicts a number, and a review is for classes. Check its likeliest "
                "errors in labels.csv, and correct them in the data itself."
            )


def reopen(stored: Stored, observer: Observer) -> Reopened:
    """Read a run's source again, whole."""
    with reading(stored.folder):
        record = pd.read_parquet(stored.folder / ROWS)
    kept = stored.folder, stored.manifest, record, stored.imported, stored.class_values
    if stored.data is None:
        digits = demo.Digits()
        dataset = read_data(digits.table, digits.options, Observer())
        read = digits.table, digits.options, dataset, RowFinder(dataset), stored.warnings
        return Reopened(*kept, *read, digits.pictures, digits.finish)
    dataset = read_data(stored.data, stored.options, Observer(observer.progress))
    if set(dataset.hashes).isdisjoint(record["hash"]):
        raise stored.mismatch()
    warnings = stored.warnings_for(dataset)
    return Reopened(*kept, stored.data, stored.options, dataset, RowFinder(dataset), warnings)
