"""Arrow batches from which any few rows are taken at once, however many there are."""

import mmap
import tempfile
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from redistill.arrays import Ints


class ArrowBatches:
    """With `on_disk` they are mapped from a temporary file, and need not fit in memory."""

    def __init__(self, batches: Iterable[pa.RecordBatch], *, on_disk: bool) -> None:
        self.each = _mapped(batches) if on_disk else list(batches)
        self._starts = np.cumsum([0, *map(len, self.each)])

    def take(self, rows: Ints) -> list[pa.RecordBatch]:
        """Return some rows, which ascend, as a batch for each batch that holds any."""
        groups = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        parts = zip(self.each, groups, self._starts, strict=False)
        return [batch.take(own - start) for batch, own, start in parts if len(own)]


def _mapped(batches: Iterable[pa.RecordBatch]) -> list[pa.RecordBatch]:
    with tempfile.TemporaryFile() as file:
        places = [(file.tell(), file.write(batch.serialize()), batch.schema) for batch in batches]
        file.flush()
        whole = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return [pa.ipc.read_record_batch(whole.slice(at, size), schema) for at, size, schema in places]
