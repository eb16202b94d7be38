"""The lines of a run's `rows.parquet`, matched to its source as that is now."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from redistill.arrays import Ints
from redistill.checks.row_keys import RowFinder
from redistill.data import Dataset
from redistill.data.packed import Digests
from redistill.figures.audit import CHECKED, NOT_JUDGED
from redistill.runs.folder import reading
from redistill.runs.manifest import COHORT, ROWS
from redistill.tasks import view_for
from redistill.tasks.task import Beliefs

BATCH_ROWS = 2**15
_ROUNDING = 1e-6


def find_lines(folder: Path, dataset: Dataset, *, is_changed: bool) -> Ints:
    """Return each row's line, or −1. In a changed source it has the row's inputs and label."""
    if not is_changed:
        with reading(folder), parquet.ParquetFile(folder / ROWS, pre_buffer=False) as file:
            recorded = file.read(["position"], use_threads=False)["position"].to_numpy()
        return _last_places(recorded, dataset.positions)
    by_inputs, by_label, by_id, *_ = _places(folder, dataset)
    if (by_inputs < 0).all():
        raise LookupError
    return np.where(by_id >= 0, by_id, by_label)


def cohorts_of(folder: Path, finder: RowFinder, checked: Collection[int]) -> Ints:
    """Return each row's cohort: the one that it has in a run, or else a new one.

    A row that is `checked` keeps its own when it is mended. A record that knows none of the rows,
    or is damaged, makes them all one.
    """
    dataset = finder.dataset
    try:
        by_inputs, by_label, _, by_name, by_both = _places(folder, dataset)
        stored = parquet.read_table(
            folder / ROWS,
            columns=[COHORT] if COHORT in parquet.read_schema(folder / ROWS).names else [],
        )
    except (OSError, ValueError, KeyError):
        return np.zeros(len(dataset), np.int16)
    if finder.has_own_ids:
        by_inputs, by_label = (
            np.where(by_name >= 0, by_name, by_inputs),
            np.where(by_name >= 0, by_both, by_label),
        )
    lines = np.where(np.isin(dataset.positions, [*checked]) & (by_label < 0), by_inputs, by_label)
    earlier = (
        stored[COHORT].to_numpy() if stored.num_columns else np.zeros(lines.max() + 2, np.int16)
    )
    newest = earlier.max() // 2 * 2 + 2 + 2 * (earlier.max() % 2)
    cohorts = np.where(lines >= 0, earlier[lines], newest - (by_inputs >= 0))
    return cohorts.astype(np.int16) * bool((lines >= 0).any())


def _places(folder: Path, dataset: Dataset) -> list[Ints]:
    with reading(folder), parquet.ParquetFile(folder / ROWS, pre_buffer=False) as file:
        blocks = file.iter_batches(BATCH_ROWS, columns=["hash", "given", "id"], use_threads=False)
        stored = np.hstack([_keys_of_lines(block) for block in blocks])
    spans = (slice(start, start + BATCH_ROWS) for start in range(0, len(dataset), BATCH_ROWS))
    wanted = np.hstack([_keys(dataset.hashes[s], dataset.labels[s], dataset.ids[s]) for s in spans])
    return [*map(_last_places, stored, wanted)]


def read_lines(
    folder: Path, lines: Ints, positions: Ints, least_p_wrong: float = 0.0
) -> Iterator[pd.DataFrame]:
    """Yield some lines in batches, indexed by the present `positions` of their rows.

    The line of a labelled row is passed over if its `p_wrong` is too low.
    """
    order = np.argsort(lines, kind="stable")
    lines, positions, start = lines[order], positions[order], 0
    with reading(folder), parquet.ParquetFile(folder / ROWS, pre_buffer=False) as file:
        for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
            own = slice(*np.searchsorted(lines, [start, start + len(batch)]))
            found, start = batch.take(lines[own] - start), start + len(batch)
            is_blank = found["given"].is_null().to_numpy(zero_copy_only=False)
            is_due = is_blank | (found["p_wrong"].to_numpy() >= least_p_wrong - _ROUNDING)
            if is_due.any():
                yield found.filter(is_due).to_pandas().set_index(positions[own][is_due])


def beliefs_of(dataset: Dataset, lines: pd.DataFrame) -> Beliefs:
    """`lines` is indexed by position, and has at least one."""
    places = lines.index.get_indexer(pd.Index(dataset.positions))
    found = lines.iloc[places].assign(is_found=places >= 0)
    is_open = (found.is_found & (found.status != CHECKED)).to_numpy()
    is_judged = is_open & ((found.status != NOT_JUDGED).to_numpy() | ~dataset.is_labelled)
    p_wrong = np.where(is_judged, found.p_wrong, 0.0)
    suggested = np.where(is_judged, found.suggested.to_numpy(), dataset.labels)
    plain = Beliefs(is_judged, p_wrong, suggested, [], np.empty((len(dataset), 0)))
    return view_for(dataset.schema).beliefs(plain, dataset.labels, found)


def _keys_of_lines(block: Any) -> Ints:
    hashes = Digests.joined([bytes.fromhex("".join(block["hash"].to_pylist()))])
    given = block["given"].to_numpy(zero_copy_only=False)
    given = np.where(pd.isna(given), "", given) if given.dtype == object else given
    return _keys(hashes, given, block["id"].to_pylist())


def _keys(hashes: Digests, labels: Any, ids: Any) -> Ints:
    """Number each row by its inputs, with its label, with its id too; by id, and with its label."""
    labels, ids = (np.array([str(cell) for cell in one], dtype=object) for one in (labels, ids))
    labels, ids = (pd.util.hash_array(one, categorize=False) for one in (labels, ids))
    with_label = pd.util.hash_array(hashes.keys ^ labels)
    return np.array(
        [hashes.keys, with_label, with_label ^ ids, ids, pd.util.hash_array(ids) ^ labels]
    )


def _last_places(stored: Ints, wanted: Ints) -> Ints:
    order = np.argsort(stored, kind="stable")
    places = order[np.searchsorted(stored[order], wanted, side="right") - 1]
    return np.where(stored[places] == wanted, places, -1)
