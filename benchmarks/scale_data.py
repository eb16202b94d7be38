"""A large set with known true labels, written in blocks so that it need not fit in memory.

    python -m benchmarks.scale_data FOLDER [--rows N] [--shards N]

Each class is a unit Gaussian about its own centre. With 50 classes, the best possible accuracy
is about 90%.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

CENTRE_NORM = 3.7
BLOCK_ROWS = 20_000


def generate(folder, rows=2_000_000, width=384, classes=50, wrong=0.3, test_rows=20_000, seed=0):
    """Write `X.npy`, `labels.csv` and `true.npy`, and the clean `X_test.npy` and `test.csv`.

    A wrong label is any other class. `true.npy` holds numbers: 7 stands for the label `c007`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    centres = rng.standard_normal((classes, width), dtype=np.float32)
    centres *= CENTRE_NORM / np.linalg.norm(centres, axis=1, keepdims=True)
    test, true = rng.integers(classes, size=test_rows), rng.integers(classes, size=rows)
    moved = (true + rng.integers(1, classes, size=rows)) % classes
    _write_rows(folder / "X_test.npy", centres, test, rng)
    _write_labels(folder / "test.csv", test)
    _write_rows(folder / "X.npy", centres, true, rng)
    np.save(folder / "true.npy", true)
    _write_labels(folder / "labels.csv", np.where(rng.random(rows) < wrong, moved, true))


def shard(folder, count):
    """Copy `X.npy` and `labels.csv` into `count` Parquet files in `shards`."""
    table, rows = csv.read_csv(folder / "labels.csv"), np.load(folder / "X.npy", mmap_mode="r")
    edges = np.linspace(0, len(rows), count + 1).astype(int)
    (folder / "shards").mkdir(exist_ok=True)
    for number in range(count):
        start, stop = edges[number : number + 2]
        vectors = pa.FixedSizeListArray.from_arrays(rows[start:stop].ravel(), rows.shape[1])
        part = table[start:stop].append_column("embedding", vectors)
        path = folder / "shards" / f"part-{number:05}.parquet"
        parquet.write_table(part, path, use_dictionary=["label"])


def class_names(codes):
    return np.array([f"c{code:03}" for code in range(codes.max() + 1)], dtype=object)[codes]


def _write_rows(path, centres, classes, rng):
    header = {"descr": "<f4", "fortran_order": False, "shape": (len(classes), centres.shape[1])}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, len(classes), BLOCK_ROWS):
            block = centres[classes[start : start + BLOCK_ROWS]]
            file.write(block + rng.standard_normal(block.shape, dtype=np.float32))


def _write_labels(path, codes):
    table = pa.table({"id": np.arange(1, len(codes) + 1), "label": class_names(codes)})
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--shards", type=int, help="Also write this many Parquet shards.")
    arguments = parser.parse_args()
    generate(arguments.folder, arguments.rows)
    if arguments.shards:
        shard(arguments.folder, arguments.shards)
