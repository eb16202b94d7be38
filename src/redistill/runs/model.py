"""What a run needs of its model, and the usual one: an encoder followed by an estimator."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from redistill.arrays import Labels
from redistill.estimators import storage
from redistill.inputs import Encoder, load_encoder, save_encoder
from redistill.inputs.protocol import EncodeOptions
from redistill.linear.devices import checked_device
from redistill.tasks import Task

ESTIMATOR_FOLDER = "estimator"


@dataclass(frozen=True, eq=False)
class Predictions:
    """The columns of `Task.predict`, for each row that is not `unreadable`."""

    columns: Mapping[str, Labels]
    unreadable: Mapping[int, str]


class RunModel(Protocol):
    """A model that takes raw rows and can write itself into a run's `model/`."""

    kind: ClassVar[str]

    def save(self, folder: Path) -> None: ...

    def encoders(self) -> list[dict[str, Any]]: ...

    def predict(self, inputs: Mapping[str, Any], task: Task, how: EncodeOptions) -> Predictions: ...


@dataclass(frozen=True, eq=False)
class EncodedModel:
    """The model that `redistill fit` makes."""

    kind: ClassVar[str] = "estimator"

    encoder: Encoder
    estimator: Any

    def save(self, folder: Path) -> None:
        save_encoder(self.encoder, folder)
        storage.save(self.estimator, folder / ESTIMATOR_FOLDER)

    @classmethod
    def load(cls, folder: Path, *, encoder: Path | None, device: str | None) -> "EncodedModel":
        loaded = load_encoder(folder, local_copy=encoder, device=device)
        if not loaded.is_pretrained:
            checked_device(device)
        return cls(loaded, storage.load(folder / ESTIMATOR_FOLDER))

    def encoders(self) -> list[dict[str, Any]]:
        return self.encoder.describe()

    def predict(self, inputs: Mapping[str, Any], task: Task, how: EncodeOptions) -> Predictions:
        encoded = self.encoder.encode(inputs, progress=how.progress, cache=how.cache)
        if encoded.features.shape[0]:
            return Predictions(task.predict(self.estimator, encoded.features), encoded.unreadable)
        # An estimator refuses no rows, so one row of zeros shows what the columns would be.
        columns = task.predict(self.estimator, np.zeros((1, self.encoder.width), np.float32))
        return Predictions({name: one[:0] for name, one in columns.items()}, encoded.unreadable)
