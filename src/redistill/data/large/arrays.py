"""Embeddings in a .npy file, read without keeping its pages."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.data.large.pieces import BATCH_BYTES, PIECE_BYTES, Batch, rows_in
from redistill.errors import InputError
from redistill.inputs.arrays import COLUMN, finite_vectors, open_embeddings
from redistill.tables.formats import as_path


@dataclass(frozen=True)
class ArrayPiece:
    store: "ArrayStore"
    start: int
    stop: int

    def batches(self) -> Iterator[Batch]:
        step = rows_in(BATCH_BYTES, self.store.shape[1])
        for start in range(self.start, self.stop, step):
            stop = min(start + step, self.stop)
            vectors = finite_vectors(self.store.mapped()[start:stop], str(self.store.path), start)
            yield Batch(start, stop, {COLUMN: vectors})


@dataclass(frozen=True)
class ArrayStore:
    path: Path
    shape: tuple[int, ...]

    @classmethod
    def open(cls, features: Any, rows: int | None, table_name: str) -> "ArrayStore":
        path = as_path(features)
        if path is None:
            raise InputError(
                "Features are streamed from a file, and these are an array. Pass the path of "
                "their .npy file, or give the array to redistill.Classifier or Regressor."
            )
        return cls(path.absolute(), open_embeddings(path, rows, table_name).shape)

    def mapped(self) -> Any:
        """Map the file anew. The pages that were read leave memory when the map is dropped."""
        stored = open_embeddings(self.path, None, "")
        if stored.shape != self.shape:
            raise InputError(f"{self.path} changed while it was read. Give the command again.")
        return stored

    def pieces(self) -> list[ArrayPiece]:
        rows, step = self.shape[0], rows_in(PIECE_BYTES, self.shape[1])
        return [ArrayPiece(self, at, min(at + step, rows)) for at in range(0, rows, step)]

    def at(self, positions: Ints) -> dict[str, Floats]:
        edges = np.searchsorted(positions, [piece.start for piece in self.pieces()[1:]])
        parts = [self.mapped()[some] for some in np.split(positions, edges)]
        return {COLUMN: np.concatenate(parts, dtype=np.float32)}
