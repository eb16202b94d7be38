"""What a run keeps in place of a model that is not its own: each row's held-out prediction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Ints
from redistill.data import Dataset
from redistill.data.packed import Texts
from redistill.errors import InputError
from redistill.evidence.kinds import LabelKind
from redistill.inputs.protocol import EncodeOptions
from redistill.runs.model import RowPredictions
from redistill.runs.problems import Found, Problems, places_among
from redistill.storage import codec
from redistill.tasks import LabelFit, fit_for

FILE = "held_out.json"
PROBABILITIES, ESTIMATOR, AUDIT = "probabilities", "estimator", "audit"
METHODS = {
    PROBABILITIES: "your held-out probabilities, calibrated",
    ESTIMATOR: "your estimator's stored held-out probabilities, calibrated",
    AUDIT: "the model of the run that audited these rows",
}
_WITHOUT_MODEL = {
    PROBABILITIES: "was made from --probabilities, and stores no model. Use your own model, or "
    "fit the data without that flag",
    ESTIMATOR: "was fitted with your own estimator, which cannot be stored without pickle. Use "
    "the object that Run.fit returned, or fit the data without an estimator",
    AUDIT: "is the audit of a batch, and stores no model. Pass the run that audited it",
}


@dataclass(frozen=True, eq=False)
class AuditedBatch:
    """What the auditing run made of a batch, which a refit cannot find again."""

    run: str  # Its title.
    noise: Floats  # From `LabelFit.noise_of`.
    drift: Mapping[str, Any]
    problems: Problems
    kind: LabelKind  # That run's.
    unfamiliar: Ints  # The keys of the inputs that its model cannot vouch for.
    originals: Mapping[str, Any] = field(default_factory=dict)  # Of leaks, to show, by their ids.
    agreement: tuple[float, int] | None = None  # That run's with its held-out labels, of so many.

    def marks(self, dataset: Dataset) -> Bools:
        return np.isin(dataset.hashes.keys, self.unfamiliar)

    def is_unfamiliar(self, dataset: Dataset) -> bool:
        """Whether so many rows are, that the model's disputes show nothing of the labels."""
        return bool(self.drift["inputs"]["drifted"] or self.marks(dataset).all())


@dataclass(frozen=True, eq=False)
class StoredPredictions:
    kind: ClassVar[str] = "held out"
    reference: ClassVar[None] = None

    origin: str  # A key of `METHODS`.
    classes: list[str]  # Empty for a numeric target.
    keys: Ints  # From `keys_of`, so that rows may move.
    values: Floats  # (n_items, n_classes), or (n_items, 1).
    described: list[dict[str, Any]] = field(default_factory=list)  # The encoders that were used.
    batch: AuditedBatch | None = None

    def of(self, dataset: Dataset, classes: list[str]) -> Floats:
        """Return the rows' values. A new row gets the mean, and a new class zero."""
        places = places_among(keys_of(dataset), self.keys)
        values = np.where(places[:, None] >= 0, self.values[places], self.values.mean(axis=0))
        if not classes:
            return values
        return (
            pd.DataFrame(values, columns=self.classes)
            .reindex(columns=classes, fill_value=0)
            .to_numpy()
        )

    def refusal(self) -> InputError:
        return InputError(f"This run {_WITHOUT_MODEL[self.origin]}.")

    def predict(
        self, inputs: Mapping[str, Any], fit: LabelFit, how: EncodeOptions
    ) -> RowPredictions:
        raise self.refusal()

    def encoders(self) -> list[dict[str, Any]]:
        return self.described

    def save(self, folder: Path) -> None:
        batch = self.batch and {
            "run": self.batch.run,
            "noise": self.batch.noise,
            "drift": dict(self.batch.drift),
            "kind": vars(self.batch.kind),
            "unfamiliar": self.batch.unfamiliar,
            "originals": dict(self.batch.originals),
            "agreement": self.batch.agreement,
            "compared": self.batch.problems.compared,
            "problems": [_stored(found) for found in self.batch.problems.found],
        }
        stored = {
            "origin": self.origin,
            "classes": self.classes,
            "keys": self.keys,
            "values": self.values,
            "encoders": self.described,
            "batch": batch,
        }
        codec.save_plain(stored, folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> "StoredPredictions":
        stored = codec.load_plain(folder / FILE, noun="record of predictions")
        if batch := stored["batch"]:
            problems = Problems([_found(**one) for one in batch["problems"]], batch["compared"])
            known = (
                LabelKind(**batch.get("kind", {})),
                batch.get("unfamiliar", np.zeros(0, np.uint64)),
            )
            batch = AuditedBatch(
                batch["run"],
                batch["noise"],
                batch["drift"],
                problems,
                *known,
                batch.get("originals", {}),
                batch.get("agreement"),
            )
        names = stored["origin"], stored["classes"]
        return cls(*names, stored["keys"], stored["values"], stored["encoders"], batch)


def keys_of(dataset: Dataset) -> Ints:
    """Name each row by its inputs, and by how many earlier rows have the same.

    If rows hold several items, each of those is named in turn.
    """
    keys, records = dataset.hashes.keys, fit_for(dataset.schema).records(dataset)
    keys = keys + pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64)
    return keys[records.owners] + (records.places.astype(np.uint64) << np.uint64(32))


def _stored(found: Found) -> dict[str, Any]:
    return vars(found) | {"ids": found.ids.tolist(), "other_ids": found.other_ids.tolist()}


def _found(ids: list[str], other_ids: list[str], **rest: Any) -> Found:
    return Found(ids=Texts.of(ids), other_ids=Texts.of(other_ids), **rest)
