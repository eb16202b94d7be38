"""Features that the user made elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from redistill.arrays import Floats
from redistill.errors import InputError
from redistill.inputs.protocol import Encoded, Job


@dataclass(frozen=True)
class EmbeddingCoder:
    """Passes an array through, once its width is known to be right."""

    width: int

    @classmethod
    def fit(cls, columns: Sequence[Floats]) -> "EmbeddingCoder":
        return cls(columns[0].shape[1])

    def state(self) -> dict[str, Any]:
        return {"width": self.width}

    def encode(self, columns: Sequence[Floats], job: Job) -> Encoded:
        (vectors,) = columns
        if vectors.shape[1] != self.width:
            raise InputError(
                f"These embeddings have {vectors.shape[1]} columns, but the run was fitted on "
                f"{self.width}. Make them with the same model."
            )
        return Encoded(np.asarray(vectors, dtype=np.float32))
