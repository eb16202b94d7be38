"""What one fit believes of every row, as arrays to filter and sort by."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from redistill.arrays import Bools, Ints
from redistill.figures.audit import CHECKED, CONFLICT, NOT_JUDGED
from redistill.review.batches import ArrowBatches
from redistill.runs.folder import reading
from redistill.runs.lines import BATCH_ROWS, beliefs_of
from redistill.runs.manifest import ROWS
from redistill.runs.reopening import Reopened
from redistill.runs.writing import TOP_COLUMNS
from redistill.tasks import cells_for
from redistill.tasks.task import Beliefs

_COLUMNS = ("suggested", "p_wrong", "flagged", "status", *TOP_COLUMNS)


class Opinions:
    """Arrays have shape (n_samples,), for all the rows of the source as it is now.

    Attributes:
        labels: The distinct labels, given or suggested, in order.
        given: Indices into `labels`. A missing target is −1.
        suggested: The same, for a flagged or unlabelled row, and otherwise −1.
        p_wrong: NaN where the fit has no opinion of a label.
    """

    def __init__(self, run: Reopened, lines: Ints, table: pd.DataFrame | None = None) -> None:
        """`lines` are those of the run's `rows.parquet`, or of a `table` like it."""
        self.dataset, self._lines = run.finder.dataset, lines
        self.cells = cells_for(self.dataset.schema)
        if table is None:
            self._batches = _stored(run)
        else:
            own = pa.Table.from_pandas(table.filter(_COLUMNS), preserve_index=False)
            self._batches = ArrowBatches(own.to_batches(), on_disk=False)
        codes, statuses = pd.factorize(self._column("status").to_pandas())

        def has(*wanted: str) -> Bools:
            return np.asarray(statuses.isin(wanted)[codes][lines] & (lines >= 0))

        is_open, is_labelled = (lines >= 0) & ~has(CHECKED), self.dataset.is_labelled
        is_judged = is_open & is_labelled & ~has(NOT_JUDGED)
        self.conflict = has(CONFLICT)
        self.flagged = self._column("flagged").to_numpy()[lines] & is_open
        self.p_wrong = np.where(is_judged, self._column("p_wrong").to_numpy()[lines], np.nan)
        self._code(np.flatnonzero(self.flagged | (is_open & ~is_labelled)))
        self._orders = {"": np.lexsort((-self.p_wrong, ~self.flagged))}

    def beliefs(self, rows: Ints) -> Beliefs:
        """`rows` ascend."""
        return beliefs_of(self.dataset.take(rows), self.lines_of(rows))

    def lines_of(self, rows: Ints) -> pd.DataFrame:
        """Return the lines of those that have one, indexed by position, after one at −1."""
        known = rows[self._lines[rows] >= 0]
        # The first line stands by, as `beliefs_of` needs one.
        lines, places = np.unique(np.r_[0, self._lines[known]], return_inverse=True)
        frame = pa.Table.from_batches(self._batches.take(lines)).to_pandas().iloc[places]
        return frame.set_index(np.r_[-1, self.dataset.positions[known]])

    def order(self, name: str) -> Ints:
        """Return all rows by one of `SORTS`, and among equals the likeliest error first."""
        if name not in self._orders:
            worst = self._orders[""]
            self._orders[name] = worst[np.argsort(SORTS[name](self)[worst], kind="stable")]
        return self._orders[name]

    @cached_property
    def sets_of(self) -> dict[str, list[int]]:
        """The indices of the `labels` that name each class."""
        sets: dict[str, list[int]] = {}
        for code, label in enumerate(self.labels if self.cells.classes else ()):
            for name in self.cells.classes_in([label]):
                sets.setdefault(name, []).append(code)
        return sets

    def _column(self, name: str) -> pa.ChunkedArray:
        return pa.chunked_array([batch[name] for batch in self._batches.each])

    def _code(self, rows: Ints) -> None:
        given = self.dataset.labels
        suggested = self._column("suggested").take(self._lines[rows]).to_numpy()
        codes, self.labels = pd.factorize(np.concatenate([given, suggested]), sort=True)
        codes = codes.astype(np.min_scalar_type(-2 * len(self.labels) - 1))
        self.given, self.suggested = codes[: len(given)], np.full(len(given), -1, codes.dtype)
        self.suggested[rows] = codes[len(given) :]


def _stored(run: Reopened) -> ArrowBatches:
    with reading(run.folder), parquet.ParquetFile(run.folder / ROWS, pre_buffer=False) as file:
        names = [name for name in _COLUMNS if name in file.schema_arrow.names]
        stored = file.iter_batches(BATCH_ROWS, columns=names, use_threads=False)
        return ArrowBatches(stored, on_disk=run.finder.dataset.origin.streamed)


def _by_chance(opinions: Opinions) -> Any:
    """Race the rows, so that each comes next with a chance in proportion to its doubt."""
    doubt = np.nan_to_num(np.minimum(opinions.p_wrong, 1 - opinions.p_wrong))
    doubt[~opinions.dataset.is_labelled] = 0.5
    return -np.log((opinions.dataset.hashes.keys + 1.0) / 2**64) / (doubt + 1e-6)


UNSURE = "unsure"
SORTS: dict[str, Any] = {
    "": None,
    "-doubt": lambda opinions: opinions.p_wrong,
    "place": lambda opinions: opinions.dataset.positions,
    "given": lambda opinions: np.where(opinions.given < 0, len(opinions.labels), opinions.given),
    "-given": lambda opinions: -opinions.given,
    "suggested": lambda opinions: opinions.suggested % (len(opinions.labels) + 1),
    UNSURE: _by_chance,
}
