"""Dividing `--memory` between this process and its estimator.

The process's share is reckoned, not measured. The estimator sizes its search by what is left, so
a measured share would make the same command give another result each time.
"""

import ctypes
import gc
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from redistill.data.large import Streamed, is_parquet
from redistill.estimators.budget import BudgetError, Costs, format_size, parse_size
from redistill.inputs import Encoder
from redistill.tables.formats import as_path

MB = 10**6
INTERPRETER = 250 * MB  # With the libraries, and a batch of rows.
DASK, PYTORCH, TEXT_ENCODER = 60 * MB, 250 * MB, 300 * MB
OF_ROW = 32  # Its hash, label and position. Its id is counted as it is.
OF_ROW_BESIDE_CHECKS = 30  # An index by content, and four arrays of labels and marks.
OF_GROUP = 12
OF_TEST_ROW = 200
OF_TABLE_BYTE, OF_TABLE_ROW = 5, 100  # While a table that is not Parquet is read.
_ALWAYS_READ = 1000 * MB


@dataclass(frozen=True)
class Budget:
    """`held` is the process's share so far. With no `size`, nothing is refused."""

    size: str | int | None
    held: int
    reading: int = 0  # The peak while the labels are read, which has passed before the fit.

    @classmethod
    def of(cls, size: str | int | None, data: Any, cluster: Any, device: Any) -> "Budget":
        """Refuse a table unread only if reading it, to name the whole need, would be a risk."""
        held = INTERPRETER + DASK * (cluster is not None) + PYTORCH * (device not in (None, "cpu"))
        path = as_path(data)
        budget = cls(size, held, held + OF_TABLE_BYTE * _table_bytes(path))
        if size is not None and budget.reading > max(parse_size(size), _ALWAYS_READ):
            raise BudgetError(
                f"--memory {size} is too small to read {path}, which is held whole and needs "
                f"{format_size(budget.reading)}. Allow that, keep only its ids and labels, or "
                "save it as Parquet.",
                budget.reading,
            )
        return budget

    def holding(self, more: int) -> "Budget":
        return Budget(self.size, self.held + more, self.reading)

    def left_after(self, needed: int, purpose: str) -> int | None:
        """Return the bytes beyond the process's share, which must be at least `needed`."""
        if self.size is None:
            return None
        total = max(self.held + needed, self.reading)
        if parse_size(self.size) < total:
            raise BudgetError(
                f"--memory {self.size} is too small {purpose}. "
                f"Pass --memory {format_size(total)} or more.",
                total,
            )
        return parse_size(self.size) - self.held

    def for_estimator(self, rows: int, width: int, classes: Sequence[str]) -> int | None:
        costs = (
            Costs.of_classes(rows, width, len(classes))
            if classes
            else Costs.of_targets(rows, width)
        )
        needed = costs.least(rows)
        among = f" in {len(classes):,} classes" * bool(classes)
        return self.left_after(needed, f"to fit {rows:,} rows of {width:,} features{among}")


def bytes_of_rows(streamed: Streamed) -> int:
    of_row = OF_ROW + OF_GROUP * (streamed.draft.groups is not None)
    cells = streamed.sheet.nbytes if streamed.sheet else 0
    return cells + streamed.ids.nbytes + of_row * len(streamed.ids)


def bytes_to_read_ids(streamed: Streamed) -> int:
    """The passing peak, which the estimator's need covers in a fit, but nothing does in predict."""
    if streamed.sheet is None:
        return 0
    return 3 * streamed.ids.nbytes + OF_TABLE_ROW * len(streamed.ids) * (not streamed.sheet.shards)


def bytes_of_checks(streamed: Streamed) -> int:
    """Dropping a row makes a second array of ids and of labels."""
    return streamed.ids.nbytes + OF_ROW_BESIDE_CHECKS * len(streamed.ids)


def bytes_of_encoder(encoder: Encoder) -> int:
    return TEXT_ENCODER * any(block.kind == "text" for block in encoder.blocks)


def give_back() -> None:
    """Return freed memory to the system, which allocators otherwise keep for later."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    with suppress(OSError, AttributeError, TypeError):  # Only the GNU C library has it.
        ctypes.CDLL(None).malloc_trim(0)


def _table_bytes(path: Path | None) -> int:
    is_table = path is not None and path.is_file() and path.suffix.lower() != ".npy"
    return path.stat().st_size if path and is_table and not is_parquet(path) else 0
