"""How many rows a sample does not speak for, as they came or were relabelled after its draw."""

from pathlib import Path

import numpy as np
import safetensors.numpy
import scipy
from safetensors import SafetensorError

from redistill.arrays import Bools, Floats, Ints
from redistill.errors import InputError

RELABELLED = "relabelled.safetensors"  # In a run folder.
BY_CHANCE = 0.001


def too_late(draw: Floats, first_draw: Floats, is_drawn: Bools, is_checked: Bools) -> Bools:
    """Mark as many rows as a uniform sample, `is_drawn`, could not have reached.

    Random questions follow the order of `draw`. So of the rows that stand before the last one
    asked, those that were not asked came later, and show what share of all rows did. A sample from
    elsewhere has no such order, but may leave one end of the file bare.

    Args:
        first_draw: What `draw` was before any row was relabelled.
    """
    rows, late = np.flatnonzero(is_drawn), np.zeros(len(draw), bool)
    if not len(rows):
        return late
    last, share = np.minimum(draw, first_draw)[rows].max(), 0.0
    if last ** len(rows) < BY_CHANCE:
        missed = np.count_nonzero((draw < last) & ~is_drawn & ~is_checked)
        share = missed / (missed + len(rows))
    test = scipy.stats.kstest((rows + 0.5) / len(draw), "uniform")
    is_bare = test.pvalue < BY_CHANCE
    share = max(share, test.statistic * is_bare)
    order = np.flatnonzero(~is_checked)[:: 1 if is_bare and test.statistic_sign < 0 else -1]
    order = order[np.argsort(draw[order] == first_draw[order], kind="stable")]
    late[order[: round(share * len(draw))]] = True
    return late


def read_relabelled(folder: Path | None) -> Ints:
    """Return the keys of the inputs of rows whose label changed where no sample saw it."""
    if folder is None or not (folder / RELABELLED).is_file():
        return np.zeros(0, np.uint64)
    try:
        return safetensors.numpy.load((folder / RELABELLED).read_bytes())["keys"]
    except (SafetensorError, KeyError):
        raise InputError(f"{folder / RELABELLED} is damaged. Restore it, or delete it.") from None


def write_relabelled(folder: Path, keys: Ints) -> None:
    """An empty file removes an earlier run's."""
    (folder / RELABELLED).write_bytes(safetensors.numpy.save({"keys": keys}) if len(keys) else b"")
