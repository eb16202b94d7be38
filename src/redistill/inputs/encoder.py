"""All of a dataset's inputs to one matrix, a block of features for each kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from redistill.arrays import Matrix
from redistill.inputs.protocol import Coder, Encoded, Job
from redistill.inputs.vectors import side_by_side
from redistill.progress import Progress, silent


@dataclass(frozen=True)
class Block:
    """The columns of one kind, and their place in the matrix."""

    kind: str  # A kind of input, or "ngrams" for texts that are counted and not embedded.
    columns: list[str]
    coder: Coder
    width: int
    scale: float


@dataclass(frozen=True)
class Encoder:
    """Gives later rows the features that it gave the rows it was fitted on."""

    blocks: tuple[Block, ...]

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    def encode(
        self, inputs: Mapping[str, Any], *, progress: Progress = silent, cache: bool = True
    ) -> Encoded:
        """Return features for every row but the unreadable pictures."""
        if len(inputs[self.blocks[0].columns[0]]) == 0:
            return Encoded(self._no_rows())
        job = Job(progress, cache)
        return self.join(
            [b.coder.encode([inputs[name] for name in b.columns], job) for b in self.blocks]
        )

    def join(self, parts: Sequence[Encoded]) -> Encoded:
        """Scale each block's features and set them side by side."""
        unreadable = {row: reason for part in parts for row, reason in part.unreadable.items()}
        matrices = []
        for block, part in zip(self.blocks, parts, strict=True):
            features = part.features
            if unreadable and not part.unreadable:
                features = features[np.delete(np.arange(features.shape[0]), list(unreadable))]
            matrices.append(features if block.scale == 1 else features * np.float32(block.scale))
        return Encoded(
            side_by_side(matrices) if matrices[0].shape[0] else self._no_rows(),
            unreadable=unreadable,
            cut_short=sum(part.cut_short for part in parts),
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    def describe(self) -> list[dict[str, Any]]:
        """Return each block's kind, columns and width, and a pretrained model's identity."""
        described = []
        for block in self.blocks:
            model = block.coder.state() if block.kind in ("text", "image") else {}
            described.append(
                {"kind": block.kind, "columns": block.columns, "width": block.width, **model}
            )
        return described

    def _no_rows(self) -> Matrix:
        return np.empty((0, self.width), dtype=np.float32)
