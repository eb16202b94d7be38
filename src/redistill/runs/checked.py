"""The checks that a fit starts from, and what it says of them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from redistill.checks.checked_file import read_checked
from redistill.checks.decisions import CHECKED_FILE, DECISIONS
from redistill.checks.ledger import Ledger
from redistill.checks.row_keys import RowFinder
from redistill.data import Dataset
from redistill.progress import Observer
from redistill.runs.lines import relabelled_rows
from redistill.runs.manifest import ROWS
from redistill.runs.reading import remark
from redistill.tables.names import counted, quoted
from redistill.tasks.task import Trusted

DROPPED = "dropped by a person"


def gather_checks(
    dataset: Dataset, checked: Any, out: Path | None
) -> tuple[Ledger | None, list[str]]:
    """Return the decisions of `--checked` and of the run folder, if any, and warnings."""
    if checked is not None:
        finder = RowFinder(dataset)
        imported, warnings = read_checked(checked, finder)
        return _noting_relabelled(Ledger(finder, out, imported), out), warnings
    forgotten = f"The earlier run in {out} was fitted with --checked. Pass it again to use it."
    warnings = [forgotten] * _has_lines(out, CHECKED_FILE)
    if _has_lines(out, DECISIONS):
        return _noting_relabelled(Ledger(RowFinder(dataset), out), out), warnings
    return None, warnings


def _noting_relabelled(ledger: Ledger, out: Path | None) -> Ledger:
    """Find the rows whose label is not the last fit's, unless the sample has met such rows."""
    is_seen = ledger.sampled & {*ledger.conflicts()}
    if out is not None and _has_lines(out, ROWS) and ledger.sampled and not is_seen:
        dataset = ledger.finder.dataset
        rows = relabelled_rows(out, dataset) & ~np.isin(dataset.positions, [*ledger.decided])
        ledger.relabelled = np.union1d(ledger.relabelled, dataset.hashes.keys[rows])
    return ledger


def has_checks(checked: Any, out: Path | None) -> bool:
    return checked is not None or _has_lines(out, DECISIONS)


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
    return dataset, ledger.trusted(dataset, seed) if ledger.labels() else None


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
    return {"notes": [f"{note}."], "warnings": ledger.warnings() + [warning] * bool(new)}


def _has_lines(out: Path | None, name: str) -> bool:
    return out is not None and (out / name).is_file() and (out / name).stat().st_size > 0
