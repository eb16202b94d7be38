"""Dividing `--memory` between this process and its estimator.

The process's share is reckoned, not measured. The estimator sizes its search by what is left, so
a measured share would make the same command give another result each time.
"""

import ctypes
import gc
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from redistill.data import Draft, ReadOptions
from redistill.data.sources import Files, is_held, unpacked_size
from redistill.estimators.budget import BudgetError, format_size, parse_size
from redistill.inputs import PICTURE, TEXT, Encoder
from redistill.tables.formats import Hints, as_path
from redistill.tasks import LabelFit

MB = 10**6
INTERPRETER = 250 * MB  # With the libraries, and a batch of rows.
DASK, PYTORCH, PRETRAINED_MODEL = 60 * MB, 250 * MB, 300 * MB
NGRAMS = 40 * MB  # The vocabulary, and the counts of a batch of texts.
OF_ROW = 32  # Its hash, label and position. Its id is counted as it is.
OF_ROW_BESIDE_CHECKS = 30  # An index by content, and four arrays of labels and marks.
OF_GROUP = 12
OF_TEST_ROW = 200
OF_TABLE_BYTE, OF_TABLE_ROW = 5, 100  # While a table is read whole.
OF_VOTE_BYTE = 25  # The same for votes, each of which passes through Python.
_ALWAYS_READ = 1000 * MB


@dataclass(frozen=True)
class Budget:
    """`held` is the process's share so far. With no `size`, nothing is refused."""

    size: str | int | None
    held: int
    reading: int = 0  # The peak while the labels are read, which has passed before the fit.

    @classmethod
    def of(cls, options: ReadOptions, device: str | None, data: Any = None) -> "Budget":
        """Refuse a table unread only if reading it, to name the whole need, would be a risk."""
        held = INTERPRETER + DASK * bool(options.cluster) + PYTORCH * (device not in (None, "cpu"))
        if (size := options.memory) is None:
            return cls(None, held)
        path, votes = as_path(data), as_path(getattr(options, "votes", None))
        is_table = (
            path
            and path.suffix.lower() != ".npy"
            and is_held(path, Hints(encoding=options.encoding))
        )
        reading = OF_TABLE_BYTE * unpacked_size(path) if path and is_table else 0
        if votes is not None and OF_VOTE_BYTE * unpacked_size(votes) > reading:
            path, reading = votes, OF_VOTE_BYTE * unpacked_size(votes)
        budget = cls(size, held, held + reading)
        if budget.reading > max(parse_size(size), _ALWAYS_READ):
            raise BudgetError(
                f"--memory {size} is too small to read {path}, which is held whole and needs "
                f"{format_size(budget.reading)}. Allow that. Of the data itself, CSV and "
                "Parquet files are streamed.",
                budget.reading,
            )
        return budget

    def holding(self, more: int) -> "Budget":
        return replace(self, held=self.held + more)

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

    def for_estimator(self, fit: LabelFit, rows: int, width: int, columns: int) -> int | None:
        among = f" in {len(fit.classes):,} classes" * bool(fit.classes)
        purpose = f"to fit {rows:,} rows of {columns:,} features{among}"
        return self.left_after(fit.costs(rows, width, columns).least(rows), purpose)


def bytes_of_rows(draft: Draft) -> int:
    of_row = OF_ROW + OF_GROUP * (draft.groups is not None)
    held = (draft.ids, draft.store, draft.captions, draft.annotations)
    return sum(getattr(one, "nbytes", 0) for one in held) + of_row * len(draft.ids)


def bytes_to_read_ids(draft: Draft) -> int:
    """The passing peak, which the estimator's need covers in a fit, but nothing does in predict."""
    if draft.source is None:
        return 0
    is_whole = not isinstance(draft.source, Files)
    return 3 * draft.ids.nbytes + OF_TABLE_ROW * len(draft.ids) * is_whole


def bytes_of_checks(draft: Draft) -> int:
    """Dropping a row makes a second array of ids and of labels."""
    return draft.ids.nbytes + OF_ROW_BESIDE_CHECKS * len(draft.ids)


def bytes_of_encoder(encoder: Encoder) -> int:
    return sum(
        PRETRAINED_MODEL + PYTORCH * (block.kind == PICTURE.name)
        if block.model
        else NGRAMS * (block.kind == TEXT.name)
        for block in encoder.blocks
    )


def give_back() -> None:
    """Return freed memory to the system, which allocators otherwise keep for later."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    with suppress(OSError, AttributeError, TypeError):  # Only the GNU C library has it.
        ctypes.CDLL(None).malloc_trim(0)
