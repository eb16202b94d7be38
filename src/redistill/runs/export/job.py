"""The job of `redistill export`."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from redistill.errors import InputError
from redistill.runs.export.changes import MODEL, PERSON, VOTES, Change, changes_table, find_changes
from redistill.runs.export.pictures import copy_pictures
from redistill.runs.export.tables import copy_table, written_labels
from redistill.runs.fitting import labels_of
from redistill.runs.folder import require_not_of_run
from redistill.runs.observer import Observer
from redistill.runs.reopening import Reopened
from redistill.tables.spreadsheet import write_csv


@dataclass(frozen=True)
class Exported:
    out: Path
    record: Path
    changes: list[Change]

    def __str__(self) -> str:
        counts = Counter((change.kind, change.by) for change in self.changes)
        sources = {PERSON: "by a person", VOTES: "by the majority", MODEL: "by the model"}
        filled = [f"{n:,} {how}" for by, how in sources.items() if (n := counts["fill", by])]
        return (
            f"Labels corrected by a person: {counts['relabel', PERSON]:,}. "
            f"By the model: {counts['relabel', MODEL]:,}. "
            + f"Filled in: {', '.join(filled)}. " * bool(filled)
            + f"Rows dropped: {counts['drop', PERSON]:,}."
        )


def export(
    run: Reopened, out: Path, observer: Observer, *, threshold: float | None = None
) -> Exported:
    """Write the copy and, beside it, the record of its changes. The source is only read."""
    source = run.dataset.source
    out, record = places_to_write(run, out)
    ledger = run.ledger()
    observer.hear(warnings=[*run.warnings, *ledger.warnings()])
    dataset, table = run.dataset, None if source.kind == "folder" else run.table()
    written = labels_of(dataset) if table is None else written_labels(table, dataset)
    changes = find_changes(dataset, written, run.opinions(dataset), ledger, threshold)
    listing = changes_table(changes)
    if table is None:
        listing["path"] = copy_pictures(dataset, changes, out, observer)
    else:
        require_replaceable(out, record)
        copy_table(table, dataset, changes, out, observer)
    write_csv(record, listing)
    return Exported(out, record, changes)


def places_to_write(run: Reopened, out: Path) -> tuple[Path, Path]:
    """Return where the copy and the record of its changes go."""
    if run.dataset.source.path is None:
        raise InputError(
            f"{run.folder} is the demo, which has no file to correct. Fit one of yours."
        )
    out = out.resolve() if out.name in ("", "..") else out
    record = out.with_name(f"{out.name}.changes.csv")
    for path in (out, record):
        _require_not_an_input(path, run)
    return out, record


def require_replaceable(out: Path, record: Path) -> None:
    if out.is_dir() or (out.exists() and not record.exists()):
        raise InputError(f"{out} exists and is not an earlier export. Pass a new file to --out.")


def _require_not_an_input(path: Path, run: Reopened) -> None:
    options = run.options
    sources = (
        run.dataset.source.path,
        options.features,
        options.votes,
        options.test,
        options.checked,
    )
    for source in (Path(name) for name in sources if name is not None):
        is_same = path.exists() and source.exists() and path.samefile(source)
        if is_same or path.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"{path} would change {source}, which an export never does. Pass another --out."
            )
    require_not_of_run(path, run.folder)
