"""A run folder opened again, to predict with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from redistill.arrays import Floats, Labels
from redistill.data import Dataset, Schema, read_unlabelled
from redistill.progress import Progress
from redistill.runs.class_values import restore
from redistill.runs.documents import read_json
from redistill.runs.encoded_model import EncodedModel
from redistill.runs.folder import reading
from redistill.runs.manifest import INPUTS, MODEL, ROWS, damaged, read_manifest, require_intact
from redistill.runs.models import RunModel

_LISTS = ("top_classes", "top_probabilities")


@dataclass(frozen=True, eq=False)
class Answers:
    """One entry for each input row, in input order. A row that could not be read is left empty."""

    ids: Labels
    predicted: Labels
    confidence: Labels
    warnings: tuple[str, ...] = ()
    chances: Mapping[str, Floats] = field(default_factory=dict)  # Of each of several labels.

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.predicted for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            tuple(warning for part in parts for warning in part.warnings),
            {name: np.concatenate([p.chances[name] for p in parts]) for name in parts[0].chances},
        )

    def to_frame(self) -> pd.DataFrame:
        columns = {"id": self.ids, "predicted": self.predicted, "confidence": self.confidence}
        return pd.DataFrame(columns | {f"p({name})": p for name, p in self.chances.items()})


@dataclass(frozen=True, eq=False)
class SavedRun:
    """A run's model, held in memory, so that a later fit into its folder does not disturb it."""

    schema: Schema
    model: RunModel
    class_values: Mapping[str, bool | float] | None

    def read(self, data: Any, *, sheet: str | None, features: Any, progress: Progress) -> Dataset:
        return read_unlabelled(data, self.schema, features=features, sheet=sheet, progress=progress)

    def answer(self, dataset: Dataset, *, progress: Progress) -> Answers:
        predictions = self.model.predict(dataset, progress=progress)
        dataset = dataset.without(predictions.unreadable)
        confidence = predictions.confidence
        answers = Answers(
            np.array(dataset.ids, dtype=object),
            predictions.predicted,
            np.full(len(dataset), np.nan) if confidence is None else confidence.astype(np.float64),
            dataset.warnings,
            predictions.chances,
        )
        answers = _with_gaps(answers, dataset)
        if self.class_values is None:
            return answers
        return replace(answers, predicted=restore(answers.predicted, self.class_values))


def open_run(folder: Path, *, encoder: Path | None = None, device: str | None = None) -> SavedRun:
    """Load a run's model, after checking that it is whole and of a known format."""
    with reading(folder):
        manifest = read_manifest(folder)
        require_intact(folder, manifest, MODEL)
        model = _load_model(folder, manifest.get("model"), encoder, device)
        schema, class_values = read_inputs(folder)
        return SavedRun(schema, model, class_values)


def read_inputs(folder: Path) -> tuple[Schema, Mapping[str, bool | float] | None]:
    """Return how a run reads its rows, and the values behind its classes."""
    try:
        inputs = read_json(folder / MODEL / INPUTS)
        return Schema.from_json(inputs["schema"]), inputs["class_values"]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise damaged(folder, f"{MODEL}/{INPUTS} is unreadable") from error


def read_rows(folder: Path) -> pd.DataFrame:
    """Return the record of a run's rows in the source's order, without its bulky lists."""
    with reading(folder):
        require_intact(folder, read_manifest(folder), ROWS)
        names = parquet.read_schema(folder / ROWS).names
        return pd.read_parquet(folder / ROWS, columns=[n for n in names if n not in _LISTS])


def _load_model(folder: Path, kind: Any, encoder: Path | None, device: str | None) -> RunModel:
    if kind == EncodedModel.kind:
        return EncodedModel.load(folder / MODEL, encoder=encoder, device=device)
    if kind == "network":
        from redistill.runs.network import NetworkModel  # Needs PyTorch, which is an extra.

        return NetworkModel.load(folder / MODEL, device=device)
    raise damaged(folder, f"its model is of an unknown kind, {kind!r}")


def _with_gaps(answers: Answers, dataset: Dataset) -> Answers:
    """Put an empty answer in the place of each row that was skipped."""
    gaps = [row for row in dataset.skipped if row.position is not None]
    if not gaps:
        return answers
    order = np.array([*dataset.positions, *(row.position for row in gaps)]).argsort()
    blank = np.nan if dataset.schema.task == "regression" else None
    warning = f"Rows without a prediction: {len(gaps):,}. The first, {gaps[0].id}: {gaps[0].reason}"

    def with_gaps(values: Labels, filler: float | None = np.nan) -> Labels:
        return np.concatenate([values, np.full(len(gaps), filler)])[order]

    return Answers(
        np.array([*answers.ids, *(row.id for row in gaps)], dtype=object)[order],
        with_gaps(answers.predicted, blank),
        with_gaps(answers.confidence),
        (*answers.warnings, warning),
        {name: with_gaps(chances) for name, chances in answers.chances.items()},
    )
