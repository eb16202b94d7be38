"""Clocks, tables, and results kept on disk so that a long benchmark can resume."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")
Scores = dict[str, dict[str, float]]  # By who was run, then by measure.


def timed(work: Callable[[], T], threads: int) -> tuple[T, float]:
    """Return the result and its seconds: of CPU at one thread, where other work cannot add any."""
    clock = time.process_time if threads == 1 else time.perf_counter
    start = clock()
    result = work()
    return result, clock() - start


def kept(path: Path, measure: Callable[[], Any]) -> Any:
    """Return the result stored at `path`, measuring it first if there is none."""
    if not path.exists():
        result = measure()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(result, indent=1))
        partial.replace(path)
    return json.loads(path.read_text())


def markdown(frame: pd.DataFrame, digits: int) -> str:
    def cell(value: Any) -> str:
        return value if isinstance(value, str) else "" if np.isnan(value) else f"{value:.{digits}f}"

    rows = [["Case", *frame.columns], ["---"] * (frame.shape[1] + 1)]
    rows += [[str(name), *map(cell, row)] for name, row in frame.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
