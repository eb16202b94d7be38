"""The job of `redistill export`."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from redistill.errors import InputError
from redistill.runs.export.changes import (
    MODEL,
    PERSON,
    VOTES,
    Change,
    as_edits,
    changes_table,
    find_changes,
)
from redistill.runs.export.pictures import copy_pictures
from redistill.runs.folder import require_not_of_run
from redistill.runs.observer import Observer
from redistill.runs.reopening import Reopened
from redistill.runs.spool import spooled_csv
from redistill.tables.spreadsheet import write_csv

_LISTED_TOGETHER = 2**15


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
    out, record = _places_to_write(run, out)
    dataset, ledger, source = run.finder.dataset, run.ledger(), run.source()
    observer.hear(warnings=[*run.warnings, *ledger.warnings()])
    written = dataset.labels if source is None else ledger.task.written(source, dataset)
    changes = find_changes(run, ledger, written, threshold)
    if source is None:
        paths = copy_pictures(dataset, changes, out, observer)
        write_csv(record, changes_table(changes).assign(path=paths))
        return Exported(out, record, changes)
    is_file = Path(dataset.origin.path or "").is_file()
    if is_file and (out.is_dir() or (out.exists() and not record.exists())):
        raise InputError(f"{out} exists and is not an earlier export. Pass a new file to --out.")
    observer.hear(source.write_copy(as_edits(source, dataset, changes), out))
    is_elsewhere = out.resolve().parent != Path(dataset.origin.path or "").resolve().parent
    if is_elsewhere and dataset.schema.reads_files:
        observer.warn(
            "The pictures' paths are copied as they are: relative ones need the source's folder."
        )
    starts = range(0, max(len(changes), 1), _LISTED_TOGETHER)
    with spooled_csv(changes_table(changes[at : at + _LISTED_TOGETHER]) for at in starts) as table:
        table.write(record)
    return Exported(out, record, changes)


def _places_to_write(run: Reopened, out: Path) -> tuple[Path, Path]:
    """Return where the copy and the record of its changes go."""
    if run.finder.dataset.origin.path is None:
        raise InputError(
            f"{run.folder} is the demo, which has no file to correct. Fit one of yours."
        )
    out = out.resolve() if out.name in ("", "..") else out
    record = out.with_name(f"{out.name}.changes.csv")
    for path in (out, record):
        _require_not_an_input(path, run)
    return out, record


def _require_not_an_input(path: Path, run: Reopened) -> None:
    options = run.options
    sources = (
        run.finder.dataset.origin.path,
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
