"""Reading a large run's `rows.parquet` a batch at a time, beside the source as it is now."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import parquet

from redistill.arrays import Ints
from redistill.data import Dataset
from redistill.data.large import Digests
from redistill.runs.folder import reading
from redistill.runs.manifest import ROWS

_BATCH_ROWS = 2**15


def lines_of(
    folder: Path, dataset: Dataset, rows: Ints, threshold: float = 0.0
) -> Iterator[tuple[Ints, pd.DataFrame]]:
    """Yield those of `rows` that the run knows, in batches, each with its line.

    A labelled row whose chance of being wrong is below `threshold` is passed over.
    """
    with reading(folder), parquet.ParquetFile(folder / ROWS, pre_buffer=False) as file:
        lines = _lines(file, dataset, rows)
        order = np.argsort(lines, kind="stable")
        lines, rows, start = lines[order], rows[order], 0
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            own = slice(*np.searchsorted(lines, [start, start + len(batch)]))
            found, start = batch.take(lines[own] - start), start + len(batch)
            is_blank = found["given"].is_null().to_numpy(zero_copy_only=False)
            is_due = is_blank | (found["p_wrong"].to_numpy() >= threshold)
            if is_due.any():
                yield rows[own][is_due], found.filter(is_due).to_pandas()


def _lines(file: parquet.ParquetFile, dataset: Dataset, rows: Ints) -> Ints:
    """Return the line with each row's content, by choice the one at its position, or else −1."""
    assert isinstance(dataset.hashes, Digests)
    blocks = file.iter_batches(_BATCH_ROWS, columns=["hash"], use_threads=False)
    hashes = Digests.joined(bytes.fromhex("".join(block["hash"].to_pylist())) for block in blocks)
    recorded, wanted = hashes.values[:, 0], dataset.hashes.values[rows, 0]
    positions = file.read(["position"], use_threads=False)["position"].to_numpy()
    lines = np.searchsorted(positions, dataset.positions[rows]).clip(max=len(positions) - 1)
    if (is_moved := recorded[lines] != wanted).any():
        order = np.argsort(recorded, kind="stable")
        places = np.searchsorted(recorded[order], wanted[is_moved])
        lines[is_moved] = order[places.clip(max=len(order) - 1)]
    return np.where(recorded[lines] == wanted, lines, -1)
