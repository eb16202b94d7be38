"""The softmax, the loss and its gradient in one compiled pass over a block of float32 logits.

Each lane is one row of the data. Its classes are read once, kept in the nearest cache through the
exponentials and their sum, and written once. `losses.py` has the same arithmetic for any array.
"""

from functools import cache, partial
from typing import Literal, TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.linear.lanes import WIDTH, Compiled, Lanes, Size, Vector

Form: TypeAlias = Literal["labels", "targets", "likelihood"]


def of_labels(logits: Floats, labels: Ints) -> Floats:
    return _run("labels", logits, logits, _codes(labels, logits, len(logits)))


def of_targets(logits: Floats, targets: Floats) -> Floats:
    targets = np.broadcast_to(targets, logits.shape)
    if targets.dtype != np.float32 or targets.strides[1] != 4 or not targets.flags["A"]:
        targets = np.array(targets, np.float32, order="C")
    return _run("targets", logits, targets, np.zeros(0, np.int32))


def of_likelihood(logits: Floats, table: Floats, observed: Ints) -> Floats:
    codes = _codes(observed, logits, table.shape[1])
    if table.dtype != np.float32 or not table.flags["C"] or len(table) != len(logits):
        return _run("likelihood", logits, *_own_columns(logits, table[:, codes]))
    return _run("likelihood", logits, table, codes)


def _own_columns(logits: Floats, columns: Floats) -> tuple[Floats, Ints]:
    table = np.array(np.broadcast_to(columns, logits.shape), np.float32, order="C")
    return table, np.arange(table.shape[1], dtype=np.int32)


def _codes(indices: Ints, logits: Floats, count: int) -> Ints:
    """Return one index for each column, all within `count`. Negative ones count from the end."""
    codes = indices.reshape(logits.shape[1]).astype(np.int32)
    is_within = codes.view(np.uint32).max(initial=0) < count
    return codes if is_within else np.arange(count, dtype=np.int32)[indices]


def _run(form: Form, logits: Floats, given: Floats, codes: Ints) -> Floats:
    classes, count = logits.shape
    losses, ratios = np.empty((2, count), np.float32)
    room = np.empty((2 * classes + 1) * WIDTH, np.float32)
    kept = room[-room.ctypes.data % 64 // 4 :][: 2 * classes * WIDTH].reshape(2, -1)  # Aligned.
    stride = given.strides[0] // 4
    _compiled(form)(count, classes, logits, given, stride, codes, losses, ratios, *kept)
    return losses + np.log(ratios)


@cache
def _compiled(form: Form) -> Compiled:
    return Compiled(partial(_kernel, form), arguments=10)


def _kernel(
    form: Form,
    lanes: Lanes,
    count: Size,
    classes: Size,
    logits: Size,
    given: Size,
    stride: Size,
    codes: Size,
    losses: Size,
    ratios: Size,
    powers: Size,
    targets: Size,
) -> None:
    """Leave the loss as `losses + log(ratios)`. The last two matrices are the lanes' own."""
    observed = None if form == "targets" else lanes.codes(codes)

    def find_top(k: Size, top: Vector) -> list[Vector]:
        logit = lanes.read(lanes.row(logits, k, count))
        lanes.write(lanes.row(powers, k), logit, own=True)
        return [logit.at_least(top)]

    def exponentiate(k: Size, total: Vector, own: Vector) -> list[Vector]:
        shifted = lanes.read(lanes.row(powers, k), own=True) - top
        power, row = shifted.at_least(-60.0).exp(), lanes.row(given, k, stride)
        if form == "likelihood":
            target = lanes.take(row, observed) * power
            own += target
        else:
            target = lanes.read(row) if form == "targets" else lanes.equal(observed, k)
            own -= target * shifted
        lanes.write(lanes.row(powers, k), power, own=True)
        lanes.write(lanes.row(targets, k), target, own=True)
        return [total + power, own]

    def subtract(k: Size) -> list[Vector]:
        power, target = (lanes.read(lanes.row(one, k), own=True) for one in (powers, targets))
        lanes.write(lanes.row(logits, k, count), power * per_total - target * per_evidence)
        return []

    (top,) = lanes.fold(classes, find_top, -np.inf)
    total, own = lanes.fold(classes, exponentiate, 0.0, 0.0)
    per_total = lanes.of(1.0) / total
    per_evidence = lanes.of(1.0)
    if form == "likelihood":
        per_evidence, own = per_evidence / own.at_least(total * 1e-35), lanes.of(0.0)
    lanes.write(losses, own)
    lanes.write(ratios, total * per_evidence)
    lanes.fold(classes, subtract)
