"""What a run needs of its model, and the usual one: an encoder followed by an estimator."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd

from redistill.arrays import Labels, Matrix
from redistill.data import Draft, Schema
from redistill.errors import InputError
from redistill.estimators import storage
from redistill.inputs import TEXT, Encoded, Encoder, load_encoder, save_encoder
from redistill.inputs.protocol import EncodeOptions
from redistill.linear.devices import checked_device
from redistill.similarity.reference import Reference
from redistill.storage import codec
from redistill.tasks import LabelFit

ESTIMATOR_FOLDER = "estimator"
FEATURES, TEXTS, TABLE = "features", "texts", "table"
REFERENCE = "reference/reference.json"


@dataclass(frozen=True, eq=False)
class RowPredictions:
    """The columns of `LabelFit.predict`, for each row that is not `unreadable`."""

    columns: Mapping[str, Labels]
    unreadable: Mapping[int, str]
    points: Matrix | None = None  # What the model's `reference` judges.


class RunModel(Protocol):
    """A model that takes raw rows and can write itself into a run's `model/`."""

    kind: ClassVar[str]

    @property
    def reference(self) -> Reference | None:
        """What the fitted rows were like, if that is known."""

    def save(self, folder: Path) -> None: ...

    def encoders(self) -> list[dict[str, Any]]: ...

    def predict(
        self, inputs: Mapping[str, Any], fit: LabelFit, how: EncodeOptions
    ) -> RowPredictions: ...


@dataclass(frozen=True, eq=False)
class EncodedModel:
    """The model that `redistill fit` makes."""

    kind: ClassVar[str] = "estimator"

    encoder: Encoder
    estimator: Any
    reference: Reference | None = None
    takes: str = FEATURES  # What the estimator is given. Only the caller's own takes another.

    def save(self, folder: Path) -> None:
        save_encoder(self.encoder, folder)
        storage.save(self.estimator, folder / ESTIMATOR_FOLDER)
        if self.reference is not None:
            codec.save_plain(asdict(self.reference), folder / REFERENCE)

    @classmethod
    def load(cls, folder: Path, *, encoder: Path | None, device: str | None) -> "EncodedModel":
        loaded = load_encoder(folder, local_copy=encoder, device=device)
        if not loaded.is_pretrained:
            checked_device(device)
        reference = None
        if (folder / REFERENCE).exists():
            reference = Reference(**codec.load_plain(folder / REFERENCE, noun="reference"))
        return cls(loaded, storage.load_predictor(folder / ESTIMATOR_FOLDER), reference)

    def encoders(self) -> list[dict[str, Any]]:
        return self.encoder.describe()

    def predict(
        self, inputs: Mapping[str, Any], fit: LabelFit, how: EncodeOptions
    ) -> RowPredictions:
        encoded = self.encoder.encode(inputs, progress=how.progress, cache=how.cache)
        if encoded.features.shape[0]:
            columns = fit.predict(self.estimator, rows_for(self.takes, inputs, encoded))
            return RowPredictions(columns, encoded.unreadable, encoded.points)
        if self.takes != FEATURES:
            return RowPredictions(dict.fromkeys(["predicted", "confidence"], np.zeros(0)), {})
        # An estimator refuses no rows, so one row of zeros shows what the columns would be.
        columns = fit.predict(self.estimator, np.zeros((1, self.encoder.width), np.float32))
        return RowPredictions({name: one[:0] for name, one in columns.items()}, encoded.unreadable)


def require_width(draft: Draft, width: int | None) -> None:
    """Refuse later embeddings of another model, before any work is done."""
    if draft.schema.is_embedded and width:
        [vectors] = draft.store.at(draft.positions[:1]).values()
        if vectors.shape[1] != width:
            raise InputError(
                f"{draft.features_path or draft.name} has embeddings of {vectors.shape[1]:,} "
                f"numbers, but the run was fitted on {width:,}. Make them with the same "
                "model."
            )


def taken_by(estimator: Any, schema: Schema) -> str:
    """Tell from its first step whether the caller's estimator reads the raw inputs itself."""
    if estimator is None:
        return FEATURES
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import FeatureUnion, Pipeline
    from sklearn.utils import get_tags

    while isinstance(estimator, Pipeline | FeatureUnion):
        estimator = (
            estimator.steps if isinstance(estimator, Pipeline) else estimator.transformer_list
        )[0][1]
    is_known = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    tags = get_tags(estimator).input_tags if is_known else None
    if isinstance(estimator, ColumnTransformer):
        form, is_fit = TABLE, not (schema.reads_files or schema.is_embedded)
    elif tags and tags.string and not tags.two_d_array:
        form, is_fit = TEXTS, list(schema.kinds.values()) == [TEXT.name]
    else:
        return FEATURES
    if not is_fit:
        raise InputError(
            f"The estimator starts with a {type(estimator).__name__}, which cannot read these "
            "inputs. Name one column with text=, or pass an estimator that takes features."
        )
    return form


def rows_for(form: str, inputs: Mapping[str, Any], encoded: Encoded) -> Any:
    if form == FEATURES:
        return encoded.fitted
    return pd.DataFrame(dict(inputs)) if form == TABLE else list(*inputs.values())
