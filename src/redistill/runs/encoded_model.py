"""A run's usual model: an encoder followed by an estimator."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from redistill.data import Dataset
from redistill.data.label_sets import as_sets
from redistill.estimators import storage
from redistill.inputs import Encoder, load_encoder, save_encoder
from redistill.linear.devices import checked_device
from redistill.progress import Progress
from redistill.runs.models import Predictions

ESTIMATOR_FOLDER = "estimator"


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

    def predict(self, dataset: Dataset, *, progress: Progress) -> Predictions:
        # A service that answers one request at a time should not fill a disk cache with them.
        cache = dataset.source.kind != "memory"
        encoded = self.encoder.encode(dataset.inputs, progress=progress, cache=cache)
        if len(encoded.unreadable) == len(dataset):
            return Predictions(np.empty(0), None, encoded.unreadable)
        if dataset.schema.task == "regression":
            return Predictions(self.estimator.predict(encoded.features), None, encoded.unreadable)
        probabilities = self.estimator.predict_proba(encoded.features)
        if (separator := dataset.schema.separator) is not None:
            names = self.estimator.classes_.tolist()
            return Predictions(
                as_sets(probabilities > 0.5, names, separator),
                np.maximum(probabilities, 1 - probabilities).prod(axis=1),
                encoded.unreadable,
                dict(zip(names, probabilities.T, strict=True)),
            )
        predicted = self.estimator.classes_[probabilities.argmax(axis=1)]
        return Predictions(predicted, probabilities.max(axis=1), encoded.unreadable)
