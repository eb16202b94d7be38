"""The job of `redistill export`."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from redistill.data import Dataset, Source
from redistill.errors import InputError
from redistill.evidence.kinds import OPEN
from redistill.export.changes import (
    MERGE,
    MODEL,
    PERSON,
    RETAG,
    VOTES,
    Change,
    as_edits,
    changes_table,
    find_changes,
)
from redistill.export.expectation import expectation
from redistill.export.pictures import copy_pictures
from redistill.export.soft import soft_labels
from redistill.inputs.pictures import is_stored_within
from redistill.progress import Observer
from redistill.runs import demo
from redistill.runs.overwriting import require_replaceable
from redistill.runs.reopening import Reopened
from redistill.storage.atomic import replacing_with_record
from redistill.tables.names import counted
from redistill.tables.spreadsheet import write_csv

_LISTED_TOGETHER = 2**15
_OF_MODELS = (".onnx", ".pkl", ".pickle", ".joblib", ".pt", ".pth", ".safetensors", ".h5", ".bin")


@dataclass(frozen=True)
class Exported:
    out: Path
    record: Path
    changes: list[Change]
    expectation: str = ""  # Of how many of the model's changes are right.

    def __str__(self) -> str:
        counts = Counter((change.kind, change.by) for change in self.changes)
        sources = {PERSON: "by a person", VOTES: "by the majority", MODEL: "by the model"}
        filled = [f"{n:,} {how}" for by, how in sources.items() if (n := counts["fill", by])]
        return (
            f"Labels corrected by a person: {counts['relabel', PERSON]:,}. "
            f"By the model: {counts['relabel', MODEL]:,}. "
            + "".join(
                f"By --{by}: {n:,}. " for by in (MERGE, RETAG) if (n := counts["relabel", by])
            )
            + f"Filled in: {', '.join(filled)}. " * bool(filled)
            + f"Rows dropped: {counts['drop', PERSON]:,}."
            + f" {self.expectation}" * bool(self.expectation)
        )


def export(
    run: Reopened,
    out: Path,
    observer: Observer,
    *,
    threshold: float | None = None,
    soft: bool = False,
) -> Exported:
    """Write the copy and, beside it, the record of its changes. The source is only read."""
    out, record = _places_to_write(run, out)
    _require_settled(run, threshold)
    dataset, ledger, source = run.finder.dataset, run.ledger(), run.source()
    observer.hear(warnings=[*run.warnings, *ledger.warnings()])
    written = dataset.as_read if source is None else ledger.cells.written(source, dataset)
    changes = find_changes(run, ledger, written, threshold)
    changes = _among_familiar_rows(run, changes, observer)
    added = soft_labels(run, ledger, source) if soft else None
    if dataset.origin.path is not None and not Path(dataset.origin.path).is_file():
        if out.exists() and (out.is_file() or any(out.iterdir())):
            raise InputError(f"{out} is not a new or empty folder. Pass a new folder to --out.")
    elif out.is_dir() or (out.exists() and not record.exists()):
        raise InputError(f"{out} exists and is not an earlier export. Pass a new file to --out.")
    with replacing_with_record(out, record) as (copy, listing):
        if source is None:
            paths = copy_pictures(dataset, changes, copy, observer, added)
            write_csv(listing, changes_table(changes).assign(path=paths))
        else:
            edits = replace(as_edits(source, dataset, changes), added=added)
            observer.hear(source.write_copy(edits, copy))
            starts = range(0, max(len(changes), 1), _LISTED_TOGETHER)
            parts = (changes_table(changes[at : at + _LISTED_TOGETHER]) for at in starts)
            write_csv(listing, parts)
    is_elsewhere = out.resolve().parent != Path(dataset.origin.path or "").resolve().parent
    if source is not None and is_elsewhere and _has_paths(source, dataset):
        observer.warn(
            "The pictures' paths are copied as they are: relative ones need the source's folder."
        )
    return Exported(out, record, changes, expectation(run.folder, changes, threshold, observer))


def _require_settled(run: Reopened, threshold: float | None) -> None:
    if threshold and run.manifest.get("basis") == "codebook":
        raise InputError(
            f"The labels of {run.folder} are only matches with its codebook, so --threshold has no "
            "confidence to go by. Check a hundred rows with `redistill review`, and refit."
        )
    if threshold and (run.manifest.get("label_kind") or {}).get("name") == OPEN:
        again = "audit" if run.manifest.get("audited_by") else "fit"
        raise InputError(
            f"{run.folder} leaves it open whether its labels are judged or recorded, so "
            "--threshold could overwrite true outcomes. If people, rules or a model gave the "
            f"labels, {again} again with --label-kind judged; if they are what happened, with "
            f"--label-kind recorded. Or check rows with `redistill review`, and {again} again."
        )


def _among_familiar_rows(run: Reopened, changes: list[Change], observer: Observer) -> list[Change]:
    """A model's confidence means nothing on rows unlike those that it learnt from."""
    batch = getattr(run.options.probabilities, "batch", None)
    if batch is None:
        return changes
    is_odd = batch.marks(run.finder.dataset)
    kept = [change for change in changes if not (change.by == MODEL and is_odd[change.row])]
    if left := len(changes) - len(kept):
        observer.warn(
            f"Left as they are: {counted(left, 'row')} that the model would change, but that have "
            "drifted from those it learnt from. Fit on such rows, or check them."
        )
    return kept


def _has_paths(source: Source, dataset: Dataset) -> bool:
    names = (name for name, kind in dataset.schema.input_kinds.items() if kind.in_files)
    columns = map(source.sample.match, names)
    return any(not (column and is_stored_within(source.sample, column)) for column in columns)


def _places_to_write(run: Reopened, out: Path) -> tuple[Path, Path]:
    """Return where the copy and the record of its changes go."""
    if run.manifest["source"]["kind"] == demo.KIND:
        raise InputError(
            f"{run.folder} is the demo, which has no file to correct. Fit one of yours."
        )
    if out.suffix.lower() in _OF_MODELS:
        raise InputError(
            f"`redistill export` copies the data, so it cannot write {out.name}. For the model, "
            "use `redistill bundle RUN --out FOLDER`."
        )
    out = out.resolve() if out.name in ("", "..") else out
    record = out.with_name(f"{out.name}.changes.csv")
    for path in (out, record):
        require_replaceable(path, [run.finder.dataset.origin.path, *run.options.data], run.folder)
    return out, record
