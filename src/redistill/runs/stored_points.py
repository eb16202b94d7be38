"""The fitted rows as they are compared, kept so that an audit can find edited copies of them."""

from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from redistill.arrays import Floats, Ints
from redistill.runs.manifest import POINTS, damaged
from redistill.runs.problems import Points
from redistill.similarity.distances import quantised

MOST_KEPT = 50_000


def write_points(folder: Path, points: Points | None) -> None:
    if points is None or not points.has_near_copies:
        (folder / POINTS).touch()  # An empty file removes an earlier run's.
        return
    kept = np.sort(np.argsort(points.dataset.hashes[points.rows].keys)[:MOST_KEPT])
    codes, low, step = quantised(points.values[kept])
    arrays = {"lines": points.rows[kept], "codes": codes, "low": low, "step": step}
    (folder / POINTS).write_bytes(safetensors.numpy.save(arrays))


def read_points(folder: Path, width: int) -> tuple[Ints, Floats] | None:
    """Return some lines of `rows.parquet` with their points, if the run has kept any."""
    if not (folder / POINTS).is_file():
        return None
    try:
        stored = safetensors.numpy.load((folder / POINTS).read_bytes())
        codes = stored["codes"].reshape(len(stored["lines"]), width)
        return stored["lines"], stored["low"] + stored["step"] * codes
    except (SafetensorError, KeyError, ValueError) as error:
        raise damaged(folder, f"{POINTS} is unreadable") from error
