"""The job of `redistill export`."""

from dataclasses import dataclass
from pathlib import Path

from redistill.errors import InputError
from redistill.runs.export.changes import MODEL, Change, changes_table, find_changes
from redistill.runs.export.pictures import copy_pictures
from redistill.runs.export.tables import copy_table
from redistill.runs.manifest import RUN_FILES
from redistill.runs.observer import Observer
from redistill.runs.reopening import Reopened
from redistill.runs.spreadsheet import write_csv


@dataclass(frozen=True)
class Exported:
    out: Path
    record: Path
    changes: list[Change]

    def __str__(self) -> str:
        by_model = sum(change.by == MODEL for change in self.changes)
        dropped = sum(change.after is None for change in self.changes)
        return (
            f"Labels corrected by a person: {len(self.changes) - by_model - dropped:,}. "
            f"By the model: {by_model:,}. Rows dropped: {dropped:,}."
        )


def export(
    run: Reopened, out: Path, observer: Observer, *, threshold: float | None = None
) -> Exported:
    """Write the copy and, beside it, the record of its changes. The source is only read."""
    source = run.dataset.source
    if source.path is None:
        raise InputError(
            f"{run.folder} is the demo, which has no file to correct. Fit one of yours."
        )
    out = out.resolve() if out.name in ("", "..") else out
    record = out.with_name(f"{out.name}.changes.csv")
    for path in (out, record):
        _require_not_an_input(path, run)
    ledger = run.ledger()
    observer.hear(warnings=[*run.warnings, *ledger.warnings()])
    changes = find_changes(run, ledger, threshold)
    table = changes_table(changes)
    if source.kind == "folder":
        table["path"] = copy_pictures(run.dataset, changes, out, observer)
    else:
        if out.is_dir() or (out.exists() and not record.exists()):
            raise InputError(
                f"{out} exists and is not an earlier export. Pass a new file to --out."
            )
        copy_table(run.table(), run.dataset, changes, out, observer)
    write_csv(record, table)
    return Exported(out, record, changes)


def _require_not_an_input(path: Path, run: Reopened) -> None:
    options = run.options
    sources = [run.dataset.source.path, options.features, options.test, options.checked]
    for source in (Path(name) for name in sources if name is not None):
        is_same = path.exists() and source.exists() and path.samefile(source)
        if is_same or path.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"{path} would change {source}, which an export never does. Pass another --out."
            )
    if any(path.resolve().is_relative_to(run.folder.resolve() / name) for name in RUN_FILES):
        raise InputError(f"{path} belongs to the run. Pass another --out.")
