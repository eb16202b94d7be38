"""A run folder opened again, and its answers for new rows, a batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from redistill.arrays import Bools, Labels
from redistill.data import Draft, ReadOptions, Schema
from redistill.data.apply_schema import open_unlabelled
from redistill.data.dataset import MOST_WARNINGS_OF_BATCHES
from redistill.data.stores import Batch, HeldInputs
from redistill.errors import InputError
from redistill.figures.promise import Promise, promise
from redistill.figures.summary import Checks
from redistill.inputs import row_hashes
from redistill.inputs.protocol import EncodeOptions
from redistill.progress import Observer
from redistill.runs import memory
from redistill.runs.bundled import BundledModel, is_bundle
from redistill.runs.cluster import executor_for
from redistill.runs.folder import reading
from redistill.runs.formats import inputs_from_json, read_inputs
from redistill.runs.held_out import StoredPredictions
from redistill.runs.manifest import MODEL, ROWS, damaged, identity_of, read_manifest, require_intact
from redistill.runs.model import EncodedModel, RunModel, require_width
from redistill.runs.writing import TOP_COLUMNS
from redistill.similarity.distances import as_points
from redistill.similarity.reference import FEWEST_ROWS
from redistill.tasks import cells_for, fit_for
from redistill.tasks.class_values import restore
from redistill.tasks.task import ClassValues

_WORKING_BYTES, _BYTES_OF_CLASS = 100 * memory.MB, 400_000  # For one batch.


@dataclass(frozen=True)
class Extras:
    """The columns that a prediction has only on request."""

    probabilities: bool = False
    unfamiliar: bool = False


NO_EXTRAS = Extras()


@dataclass(frozen=True, eq=False)
class Answers:
    """Columns of shape (n_rows,), in input order. A row that could not be read is left empty."""

    columns: Mapping[str, Labels]
    warnings: Sequence[str] = ()
    unreadable: Mapping[int, str] = field(default_factory=dict)  # The reasons, by position.

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        columns = {n: np.concatenate([part.columns[n] for part in parts]) for n in parts[0].columns}
        unreadable = {at: reason for part in parts for at, reason in part.unreadable.items()}
        return cls(columns, [warning for part in parts for warning in part.warnings], unreadable)

    def accepting(self, promise: Promise | None) -> "Answers":
        """Add the column `accepted`, if there is a promise."""
        if promise is None:
            return self
        accepted = promise.accepts(self.columns["confidence"])
        return replace(self, columns={**self.columns, "accepted": accepted})

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns)


@dataclass(frozen=True, eq=False)
class SavedRun:
    """A run's model, held in memory, so that a later fit into its folder does not disturb it."""

    schema: Schema
    model: RunModel
    class_values: ClassValues
    identity: Mapping[str, str] = field(default_factory=dict)  # From `identity_of`.

    @classmethod
    def open(
        cls, folder: Path, *, encoder: Path | None = None, device: str | None = None
    ) -> "SavedRun":
        """Load a run's model or a bundle, once it is found whole and of a known format."""
        if is_bundle(folder):
            return cls._of_bundle(folder)
        with reading(folder):
            manifest = read_manifest(folder)
            require_intact(folder, manifest, MODEL)
            model = _load_model(folder, manifest.get("model"), encoder, device)
            schema, class_values = read_inputs(folder, manifest)
            return cls(schema, model, class_values, identity_of(folder, manifest))

    @classmethod
    def _of_bundle(cls, folder: Path) -> "SavedRun":
        try:
            model = BundledModel.load(folder)
            schema, class_values = inputs_from_json(model.described["reading"])
            return cls(schema, model, class_values, model.described["run"])
        except InputError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"The bundle {folder} is damaged ({error}). Make it again.") from error

    @property
    def checks(self) -> Checks | None:
        if not isinstance(self.model, EncodedModel):
            return getattr(self.model, "checks", None)
        fitted = vars(self.model.estimator)  # A streamed run keeps no more of its search.
        return fitted["search_"].checks if fitted.get("search_") else fitted.get("checks_")

    @property
    def width(self) -> int | None:
        """That of the embeddings that it takes, if it takes any."""
        model = self.model.encoder if isinstance(self.model, EncodedModel) else self.model
        return getattr(model, "width", None) if self.schema.is_embedded else None

    def promise(self, accuracy: float) -> Promise:
        """Return the confidence from which `accuracy` holds, by the rows checked before the fit."""
        self.require_model()
        if not 0 < accuracy < 1:
            raise InputError(
                f"--accuracy is {accuracy:g}. Give a share between 0 and 1, such as 0.95."
            )
        if not (
            isinstance(self.model, EncodedModel | BundledModel)
            and cells_for(self.schema).form == "class"
        ):
            raise InputError(
                "--accuracy is for a run of `redistill fit` with one class a row. Leave it out."
            )
        checks = self.checks or Checks(0, 0, 0)
        return promise(checks.thresholds, accuracy, checks.sampled)

    @property
    def class_names(self) -> list[str]:
        """In the order of the columns of probabilities: by their values, if all are numbers."""
        try:
            return sorted(fit_for(self.schema).classes, key=float)
        except ValueError:
            return fit_for(self.schema).classes

    @property
    def classes(self) -> Labels:
        """The same, as they were given."""
        return restore(np.array(self.class_names, dtype=object), self.class_values)

    def predict(
        self,
        data: Any,
        options: ReadOptions,
        observer: Observer,
        device: str | None = None,
        extras: Extras = NO_EXTRAS,
    ) -> Iterator[Answers]:
        """Yield the answers for all the rows, in one part or in several."""
        self._require_able(extras)
        budget = memory.Budget.of(options, device, data)
        with executor_for(options.cluster, observer) as executor:
            draft = open_unlabelled(data, self.schema, options)
            executor.require_sight(draft)
            self._require_room(draft, budget)
            ids, store, positions = draft.ids, draft.store, draft.positions
            warnings = [*draft.warnings, *draft.about_repeats(ids)]
            # A service that answers one request at a time should not fill a disk cache with them.
            how = EncodeOptions(cache=draft.path is not None)
            if draft.streamed or not isinstance(store, HeldInputs):
                del draft
                memory.give_back()
                job, pieces = partial(self._answer, how, extras), store.pieces(positions)
                parts = executor.each(job, pieces, stage="Predicting", rows=len(positions))
            else:
                how = replace(how, progress=observer.progress)
                parts = iter([self._answer(how, extras, Batch(positions, store.at(positions)))])
            done, room, gaps = 0, MOST_WARNINGS_OF_BATCHES, dict[int, str]()
            for answers in parts:
                rows = slice(done, done := done + len(answers.columns["predicted"]))
                warnings += answers.warnings[:room]
                room, gaps = max(room - len(answers.warnings), 0), gaps | {**answers.unreadable}
                if gaps and done == len(positions):
                    first, count = min(gaps), f"Rows without a prediction: {len(gaps):,}."
                    warnings.append(f"{count} The first, {ids[first]}: {gaps[first]}")
                names = np.array(ids[rows].tolist(), dtype=object)
                yield Answers({"id": names, **answers.columns}, warnings, answers.unreadable)
                warnings = []

    def require_model(self) -> None:
        if isinstance(self.model, StoredPredictions):
            raise self.model.refusal()

    def _require_able(self, extras: Extras) -> None:
        self.require_model()
        if extras.probabilities and not self.schema.classes:
            raise InputError("The run predicts a number, so it has no probabilities of classes.")
        if extras.unfamiliar and self.model.reference is None:
            if isinstance(self.model, BundledModel):
                raise InputError("A bundle cannot tell unfamiliar rows. Pass the run for that.")
            raise InputError(
                "The run keeps no sample of its rows, by which to tell an unfamiliar one. "
                f"`redistill fit` keeps one, given {FEWEST_ROWS} distinct rows or more. Fit again."
            )

    def _require_room(self, draft: Draft, budget: memory.Budget) -> None:
        held = draft.ids.nbytes + (0 if budget.size is None else draft.store.nbytes)
        require_width(draft, self.width)
        if isinstance(self.model, EncodedModel):
            held += memory.bytes_of_encoder(self.model.encoder)
        budget = replace(budget, reading=budget.reading + memory.bytes_to_read_ids(draft))
        working = _WORKING_BYTES + _BYTES_OF_CLASS * len(self.schema.classes)
        budget.holding(held).left_after(working, f"to predict {len(draft.ids):,} rows")

    def _answer(self, how: EncodeOptions, extras: Extras, batch: Batch) -> Answers:
        """Ids stay with the caller."""
        positions, inputs, gaps = batch.positions, batch.inputs, dict[int, str]()
        if self.schema.reads_files:  # Only their hashing is wary of pipes and devices.
            faults = row_hashes(inputs, self.schema.kinds, how.progress)[1]
            gaps = {int(positions[row]): reason for row, reason in faults.items()}
            positions = np.delete(positions, list(faults))
            inputs = HeldInputs(inputs, batch.positions).at(positions)
        predictions = self.model.predict(inputs, fit := fit_for(self.schema), how)
        names = "predicted", "confidence", *fit.further_columns
        columns = {name: predictions.columns[name] for name in names}
        if extras.unfamiliar and (reference := self.model.reference):
            marks = np.zeros(0, bool)
            if predictions.points is not None:
                marks = reference.is_unfamiliar(as_points(predictions.points))
            columns["unfamiliar"] = marks
        if extras.probabilities or fit.cells.form == "set":
            never = np.zeros(len(columns["predicted"]))  # For a class whose rows were all dropped.
            columns |= {
                f"p({c})": predictions.columns.get(f"p({c})", never) for c in self.class_names
            }
        gaps |= {int(positions[row]): reason for row, reason in predictions.unreadable.items()}
        is_read = ~np.isin(batch.positions, list(gaps))
        columns = {name: _with_gaps(one, is_read) for name, one in columns.items()}
        columns["predicted"] = restore(columns["predicted"], self.class_values)
        columns["confidence"] = columns["confidence"].astype(np.float64)
        return Answers(columns, batch.warnings, gaps)


def read_rows(folder: Path) -> pd.DataFrame:
    """Return the record of a run's rows in the source's order, without its bulky lists."""
    with reading(folder):
        require_intact(folder, read_manifest(folder), ROWS)
        names = parquet.read_schema(folder / ROWS).names
        return pd.read_parquet(folder / ROWS, columns=[n for n in names if n not in TOP_COLUMNS])


def _load_model(folder: Path, kind: Any, encoder: Path | None, device: str | None) -> RunModel:
    if kind == EncodedModel.kind:
        return EncodedModel.load(folder / MODEL, encoder=encoder, device=device)
    if kind == StoredPredictions.kind:
        return StoredPredictions.load(folder / MODEL)
    if kind == "network":
        from redistill.runs.network import NetworkModel  # Needs PyTorch, which is an extra.

        return NetworkModel.load(folder / MODEL, device=device)
    raise damaged(folder, f"its model is of an unknown kind, {kind!r}")


def _with_gaps(values: Labels, is_read: Bools) -> Labels:
    if is_read.all():
        return values
    filled = np.full(len(is_read), np.nan if values.dtype.kind == "f" else None)
    filled[is_read] = values
    return filled
