"""The jobs that a classifier sends to the rows. Their notes are `given`, `weights` and `halves`."""

import threading
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from redistill.arrays import Floats, Ints, Matrix, is_tensor, like, zeros_beside
from redistill.evidence.labels import BLANK
from redistill.evidence.posterior import posterior
from redistill.figures.audit import CodedAudit, audit_rows
from redistill.linear import devices
from redistill.linear.features import Kernel, Scaling
from redistill.linear.losses import HardLabels, Likelihood
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import gradient_sums
from redistill.linear.store import Chunk, Store, Sums
from redistill.models.base import Scorer, logits_beside

BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class _Features:
    """Some rows of a chunk, scaled and mapped as read. A block lasts until its thread's next."""

    matrix: Matrix
    rows: Ints
    scaling: Scaling | None
    kernel: Kernel | None
    _own: threading.local = field(default_factory=threading.local)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self[0:0].shape[1]

    def _buffer(self, rows: int) -> Floats:
        # On Dask's workers, each large temporary is mapped afresh, which costs more than using it.
        if not hasattr(self._own, "buffer") or len(self._own.buffer) < rows:
            self._own.buffer = np.empty((rows, self.matrix.shape[1]), self.matrix.dtype)
        return self._own.buffer[:rows]

    def __getitem__(self, place: slice) -> Matrix:
        rows = self.rows[place]
        if len(self.rows) == self.matrix.shape[0]:
            block = self.matrix[place]
        elif not isinstance(self.matrix, np.ndarray):
            block = self.matrix[like(rows, self.matrix)]
        else:
            block = np.take(self.matrix, rows, axis=0, out=self._buffer(len(rows)), mode="clip")
        block = block if self.scaling is None else self.scaling(block)
        return block if self.kernel is None else self.kernel(block)


@dataclass(frozen=True, eq=False)
class Gradient:
    """Sums the loss and its gradient over one half of the rows, or over both."""

    model: LinearModel
    scaling: Scaling | None  # None if the model is of the rows as they are.
    kernel: Kernel | None
    half: int | None
    table: Floats | None  # Of a `NoiseModel`. None takes the labels at their word.
    class_weight: Floats | None  # A factor on the weight of each class's rows.

    def __call__(self, chunk: Chunk) -> Sums:
        notes, classes = chunk.notes, len(self.model.coef)
        rows = np.flatnonzero(
            (notes["weights"] > 0) & (self.half is None or notes["halves"] == self.half)
        )
        given, weights = notes["given"][rows].astype(np.int64), notes["weights"][rows]
        if self.class_weight is not None:
            weights = weights * self.class_weight[given]
        loss = HardLabels(given, classes) if self.table is None else Likelihood(self.table, given)
        features = _Features(chunk.matrix, rows, self.scaling, self.kernel)
        source = Rows(features, weights, ((0, len(rows)),))
        total, slopes, offsets = gradient_sums(source, loss, self.model, beside=features[0:0])
        return total, slopes, offsets, weights.sum(dtype=float)


def logits_of(model: Scorer, store: Store) -> Floats:
    """Return (n_classes, n_samples) for every row."""
    return np.hstack(store.each(partial(_logits, model)))


def _logits(model: Scorer, chunk: Chunk) -> Floats:
    return model.logits(chunk.matrix).astype(np.float32)


def held_out_logits(models: list[Scorer], matrix: Matrix, halves: Ints, classes: int) -> Floats:
    """Score each row by the model of the other half, on the device of the rows."""
    single = matrix[:0].float() if is_tensor(matrix) else np.float32(0)
    logits = zeros_beside(single, classes, len(halves))
    for half, model in enumerate(models):
        if len(rows := np.flatnonzero(halves != half)):
            logits[:, rows] = logits_beside(model, matrix[like(rows, matrix)])
    return logits


@dataclass(frozen=True, eq=False)
class AuditRows:
    """Audits each row by the model of the other half."""

    models: list[Scorer]
    final: Scorer  # For the rows with no label, which no model has seen.
    table: Floats  # Of a `NoiseModel`.

    def __call__(self, chunk: Chunk) -> CodedAudit:
        table, classes, found = like(self.table, chunk.matrix), len(self.table), []
        size = devices.BLOCK if is_tensor(chunk.matrix) else max(BLOCK_CELLS // classes, 1)
        for first in range(0, chunk.matrix.shape[0], size):
            matrix = chunk.matrix[first : first + size]
            given, halves = (chunk.notes[name][first:][:size] for name in ("given", "halves"))
            logits = held_out_logits(self.models, matrix, halves, classes)
            if len(blank := np.flatnonzero(given == BLANK)):
                logits[:, blank] = logits_beside(self.final, matrix[like(blank, matrix)])
            proba = posterior(logits, table[:, given.astype(np.int64)])
            found.append(audit_rows(proba, given, np.ones(len(given), bool)))
        audit = CodedAudit.joined(found)
        return replace(  # In the least room, since every row's is kept.
            audit,
            top_classes=audit.top_classes.astype(np.int32),
            top_probabilities=audit.top_probabilities.astype(np.float32),
        )
