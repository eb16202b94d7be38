"""A corrected copy of a large run's table or shards. Only the rows that may change are unpacked."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from redistill.data.large import Shard, Shards
from redistill.errors import InputError
from redistill.runs.checks.ledger import Ledger
from redistill.runs.checks.opinions import opinions_of
from redistill.runs.export.changes import Change, changes_table, find_changes
from redistill.runs.export.job import Exported, places_to_write, require_replaceable
from redistill.runs.export.tables import copy_table
from redistill.runs.fitting import labels_of
from redistill.runs.large import memory
from redistill.runs.large.features import between
from redistill.runs.large.record import lines_of
from redistill.runs.large.reopening import SampledRun
from redistill.runs.large.spool import spooled_csv
from redistill.runs.observer import Observer
from redistill.tables.edit_parquet import edited_column
from redistill.tables.edits import Edits

_LISTED_TOGETHER, _COPIED_TOGETHER = 2**15, 2**13


def export(
    run: SampledRun, out: Path, observer: Observer, *, threshold: float | None = None
) -> Exported:
    """Write the copy and, beside it, the record of its changes. The source is only read."""
    out, record = places_to_write(run, out)
    whole, shards, ledger = run.finder.dataset, run.sheet.shards, run.ledger()
    if shards is None or shards.path.is_file():
        require_replaceable(out, record)
    observer.hear(warnings=[*run.warnings, *ledger.warnings()])
    changes = sorted(_changes(run, ledger, threshold), key=lambda change: change.row)
    memory.give_back()
    if shards is None:
        copy_table(run.table(), whole, changes, out, observer)
    else:
        after = {int(whole.positions[change.row]): change.after for change in changes}
        _copy_shards(shards, shards.stored_names[whole.schema.label or ""], after, out)
    starts = range(0, max(len(changes), 1), _LISTED_TOGETHER)
    with spooled_csv(
        changes_table(changes[at : at + _LISTED_TOGETHER]) for at in starts
    ) as listing:
        listing.write(record)
    return Exported(out, record, changes)


def _changes(run: SampledRun, ledger: Ledger, threshold: float | None) -> Iterator[Change]:
    whole = run.finder.dataset
    is_answered = np.isin(whole.positions, list(ledger.answers()))
    batches = [(np.flatnonzero(is_answered), run.record)] if is_answered.any() else []
    doubted = (
        lines_of(run.folder, whole, np.flatnonzero(~is_answered), threshold) if threshold else ()
    )
    for rows, lines in chain(batches, doubted):
        part = whole.take(rows).unpacked()
        for change in find_changes(
            part, labels_of(part), opinions_of(part, lines), ledger, threshold
        ):
            yield replace(change, row=int(rows[change.row]))


def _copy_shards(shards: Shards, column: str, after: dict[int, object], out: Path) -> None:
    """Write a folder for a folder and a file for a file, whole or not at all."""
    source, is_folder = shards.path.absolute(), shards.path.is_dir()
    if is_folder and out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists. Pass a new folder to --out, for the corrected shards.")
    if out.suffix.lower() in (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".gz"):
        cure = "Pass a new folder to --out." if is_folder else "End --out in .parquet."
        raise InputError(f"The copy of {shards.path} stays Parquet, so not {out.name}. {cure}")
    positions, partial = (
        np.array([*after], int),
        out.with_name(f".{out.name}.{os.getpid()}.partial"),
    )
    try:
        for shard, start in zip(shards.shards, shards.starts.tolist(), strict=False):
            copy = partial / shard.path.relative_to(source.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            own = between(positions, start, start + len(shard)).tolist()
            _copy_shard(shard, column, {at - start: after[at] for at in own}, copy)
        if is_folder and out.exists():
            out.rmdir()
        (partial / source.name).replace(out)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _copy_shard(shard: Shard, column: str, after: dict[int, object], out: Path) -> None:
    """`after` holds the new label of each changed row, in order, or None to drop it."""
    if not after:
        shutil.copyfile(shard.path, out)
        return
    rows, place = np.array([*after]), shard.schema.get_field_index(column)
    codec = parquet.read_metadata(shard.path).row_group(0).column(0).compression
    with parquet.ParquetWriter(
        out, shard.schema, compression=codec.replace("UNCOMPRESSED", "NONE")
    ) as writer:
        for start, batch in shard.batches(shard.schema.names, _COPIED_TOGETHER):
            own = {
                at - start: after[at] for at in between(rows, start, start + len(batch)).tolist()
            }
            typed = {row: str(label) for row, label in own.items() if label is not None}
            try:
                labels = edited_column(batch[column], Edits(column, {}, typed, set()))
            except pa.ArrowException as error:
                raise InputError(
                    f"{shard.path}: a new label does not fit the type of {column!r}, which is "
                    f"{batch[column].type}. Store that column as text, and export again."
                ) from error
            kept = np.delete(np.arange(len(batch)), [*own.keys() - typed.keys()])
            writer.write_batch(
                batch.set_column(place, shard.schema.field(place), labels).take(kept)
            )
