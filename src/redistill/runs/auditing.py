"""The job of `redistill audit`: a run's judgement of labelled rows that it never saw."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from redistill.arrays import Bools, Floats, Ints, evenly
from redistill.data import Dataset
from redistill.data.packed import Digests, Texts
from redistill.data.stores import Batch, HeldInputs
from redistill.errors import InputError
from redistill.evidence.kinds import OPEN, LabelKind
from redistill.inputs.protocol import EncodeOptions
from redistill.progress import Observer
from redistill.runs import manifest
from redistill.runs.checked import gather_checks
from redistill.runs.columns import moved_columns
from redistill.runs.drift import drift_of, with_columns
from redistill.runs.folder import reading
from redistill.runs.held_out import AUDIT, AuditedBatch, StoredPredictions, keys_of
from redistill.runs.judging import judge_rows
from redistill.runs.lines import BATCH_ROWS, read_lines
from redistill.runs.model import require_width
from redistill.runs.options import FitOptions
from redistill.runs.overwriting import require_outside_run
from redistill.runs.preparing import MOST_COMPARED
from redistill.runs.problems import (
    LEAK,
    MOST_SHOWN,
    UNFAMILIAR,
    Found,
    Points,
    distinct_rows,
    find_problems,
    places_among,
    read_points,
)
from redistill.runs.reading import open_batch, remark
from redistill.runs.record import FittedRun
from redistill.runs.saved import SavedRun
from redistill.similarity.distances import as_points
from redistill.similarity.near_copies import near_copies
from redistill.tables.spreadsheet import from_text
from redistill.tasks import fit_for
from redistill.tasks.class_values import extended

_MOST_EARLIER_ROWS = 50_000
_NOT_INPUTS = "status", "unfamiliar", "confidence", "votes", "add", "remove", "errors"


def audit_batch(
    saved: SavedRun, folder: Path, data: Any, options: FitOptions, observer: Observer, out: Path
) -> FittedRun:
    """Judge `data` by the run in `folder`, with the decisions made so far in `out`."""
    saved.require_model()
    manifest.read_manifest(folder)
    _require_no_model(out)
    require_outside_run([data, *options.data], out)
    draft = open_batch(data, saved.schema, options)
    require_width(draft, saved.width)
    dataset = draft.finish(observer.progress)
    observer.hear(dataset.notes, dataset.warnings)
    dataset, ledger = gather_checks(dataset, options.checked, out, observer)
    dataset, values, points, is_odd = _predicted(saved, dataset, observer)

    earlier, leaks = _record(folder, dataset, points)
    if exact := np.count_nonzero(leaks.scores == 1):
        seen = (
            f"{exact:,} of {len(dataset):,} rows were in the run's training data, so it "
            "may only repeat the labels that they had there. problems.csv lists them as leaks."
        )
        dataset = remark(dataset, observer, warnings=[seen])
    reference, fit = saved.model.reference, fit_for(saved.schema)
    problems = find_problems(dataset, points, reference)[0].plus(leaks)
    compare = partial(drift_of, fit.cells, earlier.given.dropna().to_numpy(), reference=reference)
    drift = rest = compare(dataset, points)
    if points is not None and is_odd.any() and (dataset.is_labelled & ~is_odd).any():
        usual = ~is_odd[points.rows]
        rest = compare(
            dataset.take(np.flatnonzero(~is_odd)),
            replace(points, rows=points.rows[usual], values=points.values[usual])
            if usual.any()
            else None,
        )
    # Other shares of the classes leave a sure prediction as it is. Other targets do not.
    is_odd |= bool(rest["inputs"]["drifted"] or (rest["labels"]["drifted"] and not fit.classes))
    stored = manifest.read_manifest(folder)
    drift["inputs"] = with_columns(
        drift["inputs"], moved_columns(stored.get("columns", {}), dataset)
    )
    if is_odd.any():
        rows = np.flatnonzero(is_odd)
        nobody = Texts.of([""] * len(rows))
        problems = problems.plus(
            Found(
                UNFAMILIAR, dataset.ids[rows], nobody, np.ones(len(rows)), dataset.positions[rows]
            )
        )
    kind = stored.get("label_kind") or {"name": OPEN, "basis": None}
    batch = AuditedBatch(
        *(folder.resolve().name, fit.noise_of(earlier, saved.model), drift, problems),
        LabelKind(kind["name"], kind["basis"]),
        np.unique(dataset.hashes.keys[is_odd]),
        _originals(folder, leaks),
        stored.get("agreement"),
    )
    held = StoredPredictions(
        AUDIT, fit.classes, keys_of(dataset), values, saved.model.encoders(), batch
    )
    run = judge_rows(dataset, held, ledger, options, observer)
    return replace(run, class_values=extended(saved.class_values, run.dataset))


def _require_no_model(out: Path) -> None:
    if manifest.is_run(out) and not manifest.read_manifest(out).get("audited_by"):
        raise InputError(
            f"{out} holds a fitted run, which the audit would replace. Pass a new folder to --out."
        )


def _predicted(
    saved: SavedRun, dataset: Dataset, observer: Observer
) -> tuple[Dataset, Floats, Points | None, Bools]:
    """Return the rows that can be read, their predictions, some to compare, and the unfamiliar."""
    fit, store, positions = fit_for(saved.schema), dataset.store, dataset.positions
    compared = positions[distinct_rows(dataset, MOST_COMPARED if dataset.origin.streamed else None)]
    how = EncodeOptions(observer.progress, cache=dataset.origin.path is not None)
    batches = (batch for piece in store.pieces(positions) for batch in piece.batches())
    values, points, odd, faults = [], [], [], dict[int, str]()
    for batch in [Batch(positions, dataset.inputs)] if isinstance(store, HeldInputs) else batches:
        found = saved.model.predict(batch.inputs, fit, how)
        rows = np.searchsorted(positions, batch.positions)
        faults |= {int(rows[at]): reason for at, reason in found.unreadable.items()}
        never = np.zeros(len(found.columns["predicted"]), np.float32)
        columns = [found.columns.get(f"p({name})", never) for name in fit.classes]
        numbers = [one for name, one in found.columns.items() if name in ("predicted", "scatter")]
        values.append(fit.matrix(columns or numbers))
        if found.points is not None and (reference := saved.model.reference) is not None:
            odd.append(reference.is_unfamiliar(as_points(found.points)))
        if found.points is not None:
            is_compared = np.isin(np.delete(batch.positions, list(found.unreadable)), compared)
            points.append(as_points(found.points[np.flatnonzero(is_compared)]))
    if not (dataset := dataset.without(faults)).is_labelled.any():
        raise InputError(f"No labelled picture could be read: {next(iter(faults.values()))}")
    rows = np.flatnonzero(np.isin(dataset.positions, compared))
    stacked = np.vstack(values, dtype=np.float32 if fit.classes else float)
    is_odd = np.concatenate(odd) if odd else np.zeros(len(dataset), bool)
    return dataset, stacked, Points(dataset, rows, np.vstack(points)) if points else None, is_odd


def _record(folder: Path, dataset: Dataset, points: Points | None) -> tuple[pd.DataFrame, Found]:
    """Return a sample of the run's lines, and the batch's rows that copy one of the run's."""
    others, keys = np.full(len(dataset), None), dataset.hashes.keys
    with reading(folder):
        manifest.require_intact(folder, manifest.read_manifest(folder), manifest.ROWS)
        near_lines, scores = _near_leaks(folder, dataset, points)
        with parquet.ParquetFile(folder / manifest.ROWS) as file:
            lines, start = evenly(file.metadata.num_rows, _MOST_EARLIER_ROWS), 0
            for block in file.iter_batches(BATCH_ROWS, columns=["hash", "id"]):
                hashes = Digests.joined([bytes.fromhex("".join(block["hash"].to_pylist()))])
                exact = places_among(keys, hashes.keys)
                scores[exact >= 0] = 1
                places = np.where(exact >= 0, exact, near_lines - start)
                rows = np.flatnonzero((places >= 0) & (places < len(block)))
                others[rows], start = block["id"].take(places[rows]).to_pylist(), start + len(block)
    rows = np.flatnonzero(pd.notna(others))
    ids, other_ids = dataset.ids[rows], Texts.of(others[rows].tolist())
    leaks = Found(LEAK, ids, other_ids, scores[rows], dataset.positions[rows])
    return pd.concat(read_lines(folder, lines, lines)), leaks


def _originals(folder: Path, leaks: Found) -> dict[str, dict[str, str]]:
    """Return the label and the cells that the run's labels.csv has for the plainest leaks."""
    wanted = {*leaks.other_ids[np.argsort(-leaks.scores, kind="stable")[:MOST_SHOWN]]}
    found: dict[str, dict[str, str]] = {}
    with suppress(OSError, ValueError, KeyError):  # A view, which may be deleted.
        how: dict[str, Any] = {"dtype": str, "keep_default_na": False, "encoding": "utf-8-sig"}
        for lines in (
            pd.read_csv(folder / manifest.LABELS, chunksize=BATCH_ROWS, **how) if wanted else ()
        ):
            lines = lines[lines["id"].map(from_text).isin(wanted)].map(from_text)
            own = [name for name in lines.loc[:, "status":] if name not in _NOT_INPUTS]
            for line in lines.to_dict("records"):
                found[line["id"]] = {
                    "label": line["given"],
                    "inputs": " · ".join(line[name] for name in own),
                }
    return found


def _near_leaks(folder: Path, dataset: Dataset, points: Points | None) -> tuple[Ints, Floats]:
    """Return the run's line that each row nearly copies, or −1, and how closely."""
    lines, scores = np.full(len(dataset), -1), np.zeros(len(dataset))
    if points is not None and (stored := read_points(folder, points.values.shape[1])):
        near = near_copies(stored[1], points.values)
        rows = points.rows[near.rows]
        lines[rows], scores[rows] = stored[0][near.originals], near.closeness
    return lines, scores
