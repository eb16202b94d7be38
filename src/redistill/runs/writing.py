"""A fitted run as files, all but its report. Its tables are written a batch of rows at a time."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from redistill.arrays import Ints
from redistill.checks.decisions import CHECKED_FILE, EXAMPLES, to_lines
from redistill.figures.audit import CHECKED
from redistill.inputs import NUMBER, cache_folder
from redistill.runs import manifest
from redistill.runs.columns import profile
from redistill.runs.disputes import disputes
from redistill.runs.formats import inputs_to_json, origin_to_json
from redistill.runs.manifest import write_json
from redistill.runs.problems import write_points
from redistill.runs.record import FittedRun
from redistill.tables.spreadsheet import LONGEST_CELL, write_csv

BATCH_ROWS = 2**15
TOP_COLUMNS = ("top_classes", "top_probabilities", "predicted", manifest.COHORT)


def write_files(folder: Path, run: FittedRun, summary: Mapping[str, Any]) -> None:
    """Fill an empty folder."""
    dataset, model = run.dataset, folder / manifest.MODEL
    model.mkdir()
    run.model.save(model)
    write_json(model / manifest.INPUTS, inputs_to_json(dataset.schema, run.class_values))
    _write_rows(folder / manifest.ROWS, run)
    write_csv(folder / manifest.LABELS, _labels(run))
    write_csv(folder / manifest.PROBLEMS, _problems(run))
    write_points(folder, run.points)
    skipped = [(row.id, row.reason, "training") for row in dataset.skipped]
    skipped += [(row.id, row.reason, "test") for row in (run.test.skipped if run.test else ())]
    write_csv(folder / manifest.SKIPPED, pd.DataFrame(skipped, columns=["id", "reason", "set"]))
    for name in (manifest.ANNOTATORS, manifest.TOKENS, manifest.STRINGS):
        (folder / name).touch()  # An empty file removes an earlier run's.
    for name, frame in run.view.tables(run).items():
        write_csv(folder / name, frame)
    _write_answers(folder, run.ledger)
    write_json(folder / manifest.SUMMARY, summary)
    entries = {
        "model": run.model.kind,
        **({"audited_by": run.batch.run} if run.batch else {}),
        "options": run.options,
        "label_kind": summary["label_kind"],
        "basis": run.result.verdict and run.result.verdict.basis,
        "agreement": _agreement(run.result.details),
        "columns": profile(dataset),
        "source": origin_to_json(dataset.origin),
        "features": {"cache": cache_folder(), "encoders": run.model.encoders()},
    }
    manifest.write_manifest(folder, entries)


def _agreement(details: Any) -> tuple[float, int] | None:
    rows = getattr(details, "held_rows", 0)
    return (details.agreement, rows) if rows else None


def _write_answers(folder: Path, ledger: Any) -> None:
    """A file that is not written here stays as it is, so a fit can only add to the answers."""
    (folder / manifest.DISPUTES).touch()
    if ledger is None:
        return
    if ledger.added:
        kept = ledger.folder and ledger.folder / CHECKED_FILE
        lines = kept.read_bytes().rstrip(b"\n") if kept and kept.is_file() else b""
        (folder / CHECKED_FILE).write_bytes(lines + b"\n" * bool(lines) + to_lines(ledger.added))
    if ledger.examples is not None:
        ledger.examples.to_parquet(folder / EXAMPLES)
    if len(listed := disputes(ledger)):
        write_csv(folder / manifest.DISPUTES, listed)


def rows_table(run: FittedRun, rows: Ints, *, with_top: bool = True) -> pd.DataFrame:
    """Return some rows' lines of `rows.parquet`."""
    dataset, audit = run.dataset, run.audit
    columns = {
        "id": dataset.ids[rows].tolist(),
        "position": dataset.positions[rows],
        "hash": dataset.hashes[rows].tolist(),
        "given": pd.Series(audit.given[rows]).where(dataset.is_labelled[rows]),
        "suggested": audit.suggested[rows],
        "p_wrong": np.asarray(audit.p_wrong[rows], dtype=np.float64),
        "flagged": audit.flagged[rows],
        "status": audit.status[rows],
    }
    columns |= run.view.columns(run, rows, with_top=with_top)
    if run.batch:
        columns["unfamiliar"] = run.batch.marks(dataset.take(rows))
    if with_top and run.predicted is not None:
        columns["predicted"] = run.predicted[rows]
    if with_top and run.ledger is not None and run.ledger.cohorts.any():
        places = np.searchsorted(run.ledger.finder.dataset.positions, dataset.positions[rows])
        columns[manifest.COHORT] = run.ledger.cohorts[places]
    return pd.DataFrame(columns)


def ranking(p_wrong: Any, is_blank: Any, status: Any) -> Ints:
    """Order rows with the likeliest error first, then unlabelled and checked ones."""
    return np.lexsort((-p_wrong, is_blank, status == CHECKED))


def _batches(rows: Ints) -> Iterator[Ints]:
    return (rows[start : start + BATCH_ROWS] for start in range(0, len(rows), BATCH_ROWS))


def _write_rows(path: Path, run: FittedRun) -> None:
    frames = (rows_table(run, rows) for rows in _batches(np.arange(len(run.dataset))))
    first = pa.Table.from_pandas(next(frames), preserve_index=False).replace_schema_metadata()
    # A batch in which no row has a label would give that column no type.
    given = first.schema.field("suggested").with_name("given")
    schema = first.schema.set(first.schema.get_field_index("given"), given)
    with parquet.ParquetWriter(path, schema) as writer:
        writer.write_table(first.cast(schema))
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, preserve_index=False).cast(schema))


def _labels(run: FittedRun) -> Iterator[pd.DataFrame]:
    """Inputs stand beside the labels unless they are streamed, as this is not the disk's order."""
    dataset, audit = run.dataset, run.audit
    texts, values = (
        ({}, {}) if dataset.origin.streamed else (dataset.texts, dataset.shown_as("value"))
    )
    for rows in _batches(ranking(audit.p_wrong, ~dataset.is_labelled, audit.status)):
        table = rows_table(run, rows, with_top=False).drop(columns=["position", "hash"])
        inputs = {
            name: [cells[row][:LONGEST_CELL] for row in rows] for name, cells in texts.items()
        }
        for name, cells in values.items():
            kind = dataset.schema.input_kinds[name]
            inputs[name] = (
                cells[rows] if kind is NUMBER else [kind.preview(cells[row]) for row in rows]
            )
        named = {f"input {name}" if name in table else name: one for name, one in inputs.items()}
        yield pd.concat([table.round({"p_wrong": 6, "confidence": 6}), pd.DataFrame(named)], axis=1)


def _problems(run: FittedRun) -> Iterator[pd.DataFrame]:
    """Yield the lines of `problems.csv` by kind, each kind's plainest first."""
    columns = ["id", "kind", "other_id", "score"]
    yield pd.DataFrame(columns=columns)
    for found in run.found_problems:
        for rows in _batches(np.argsort(-found.scores, kind="stable")):
            ids, others = found.ids[rows].tolist(), found.other_ids[rows].tolist()
            cells = ids, found.kind, others, found.scores[rows].astype(float).round(4)
            yield pd.DataFrame(dict(zip(columns, cells, strict=True)))
