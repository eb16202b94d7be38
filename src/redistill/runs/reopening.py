"""A run together with its source, read again as that is now."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from redistill.errors import InputError
from redistill.noise import audit
from redistill.readers import Dataset, Schema, Table, read_table
from redistill.runs import demo
from redistill.runs.checks.decisions import Decision, read_log
from redistill.runs.checks.ledger import Ledger
from redistill.runs.checks.opinions import Opinions, opinions_of
from redistill.runs.checks.row_keys import RowFinder
from redistill.runs.encoded_model import EncodedModel
from redistill.runs.findings import Findings
from redistill.runs.fitting import read_data
from redistill.runs.folder import reading
from redistill.runs.manifest import CHECKED, ROWS, read_manifest, require_intact
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions, is_in_memory
from redistill.runs.saved import read_inputs


@dataclass(frozen=True, eq=False)
class Reopened:
    """All that a review, a refit or an export starts from."""

    folder: Path
    manifest: dict[str, Any]
    record: pd.DataFrame  # `rows.parquet`.
    imported: Sequence[Decision]
    class_values: Mapping[str, bool | float] | None
    data: Any
    options: FitOptions
    dataset: Dataset
    finder: RowFinder
    warnings: Sequence[str]
    pictures: Sequence[bytes] | None = None  # By position, for rows whose inputs have none.
    finish: Callable[[Findings], Findings] = lambda findings: findings

    def ledger(self) -> Ledger:
        return Ledger(self.finder, self.folder, self.imported)

    def opinions(self, dataset: Dataset) -> Opinions:
        return opinions_of(dataset, self.record)

    def fitted_answers(self) -> dict[int, str | None]:
        """Return those of the ledger's answers that the stored model has learnt from."""
        record = self.record
        fitted = record[record.status == audit.CHECKED]
        learnt, kept = set(zip(fitted.hash, fitted.suggested, strict=True)), set(record.position)
        return {
            at: label
            for at, label in self.ledger().answers().items()
            if (at not in kept if label is None else (self.finder.key(at).hash, label) in learnt)
        }

    def table(self) -> Table:
        schema, options = self.dataset.schema, self.options
        named = [schema.label, schema.id, schema.group, *options.text, *options.ignore]
        table = read_table(self.data, sheet=options.sheet, expect=filter(None, named))
        if table.checksum != self.dataset.source.checksum:
            raise InputError(f"{table.name} changed a moment ago. Give the command again.")
        return table


def require_reviewable(folder: Path) -> None:
    with reading(folder):
        if read_manifest(folder).get("model") != EncodedModel.kind:
            raise InputError(
                f"{folder} holds a network from `redistill train`, which cannot learn from checked "
                "rows. Run `redistill fit` on the same pictures, and review that run."
            )
        if read_inputs(folder)[0].task != "classification":
            raise InputError(
                f"{folder} predicts a number, and a review is for classes. Check its likeliest "
                "errors in labels.csv, and correct them in the data itself."
            )


def reopen(
    folder: Path,
    observer: Observer,
    *,
    data: Path | None = None,
    features: Path | None = None,
    votes: Path | None = None,
) -> Reopened:
    """Read a run's source again. The keywords say where each file is, if it has moved."""
    with reading(folder):
        manifest = read_manifest(folder)
        require_intact(folder, manifest, ROWS)
        schema, class_values = read_inputs(folder)
        record, imported = pd.read_parquet(folder / ROWS), read_log(folder / CHECKED)
    stored = folder, manifest, record, imported.decisions, class_values
    if manifest["source"]["kind"] == demo.KIND:
        digits = demo.Digits()
        dataset = read_data(digits.table, digits.options, Observer())
        read = digits.table, digits.options, dataset, RowFinder(dataset), imported.warnings
        return Reopened(*stored, *read, digits.pictures, digits.finish)
    data = data or _stored_path(folder, manifest["source"]["path"], "--data")
    if "embedding" in schema.kinds.values():
        features = features or _stored_path(
            folder, manifest["source"]["features_path"], "--features"
        )
    if voted := manifest["options"].get("votes"):
        votes = votes or _stored_path(folder, None if is_in_memory(voted) else voted, "--votes")
    elif votes is not None:
        raise InputError(f"{folder} was fitted without votes. To use them, fit again with --votes.")
    options, warnings = _options(manifest["options"], schema, features, votes)
    dataset = read_data(data, options, Observer(observer.progress))
    if set(dataset.hashes).isdisjoint(record["hash"]):
        raise InputError(
            f"{data} has none of the rows that {folder} was fitted on, or its columns differ. "
            f"Pass the right file as --data, or fit it again with --out {folder}."
        )
    if dataset.source.digest != manifest["source"]["digest"]:
        warnings.append(
            f"{data} has changed since the run was fitted. Its rows were found again by their "
            "content; the model has no opinion of a new or edited row until it is fitted again."
        )
    return Reopened(
        *stored, data, options, dataset, RowFinder(dataset), [*imported.warnings, *warnings]
    )


def _stored_path(folder: Path, path: str | None, flag: str) -> Path:
    if path is None:
        raise InputError(
            f"{folder} was fitted on data in memory, which a run does not keep. "
            f"Save that data to a file, and pass it as {flag}."
        )
    if not Path(path).exists():
        raise InputError(
            f"{folder} was fitted on {path}, which is gone. Pass its new place as {flag}."
        )
    return Path(path)


def _options(
    stored: dict[str, Any], schema: Schema, features: Path | None, votes: Path | None
) -> tuple[FitOptions, list[str]]:
    """Return the flags of the fit, held to what it found, less a test set that is gone."""
    flags = {flag.name: stored[flag.name] for flag in fields(FitOptions) if flag.name in stored}
    flags |= {name: tuple(flags.get(name, ())) for name in ("text", "ignore")}
    warnings = []
    if not all(Path(flags[name]).exists() for name in ("test", "test_features") if flags.get(name)):
        warnings.append(
            f"The test set {flags['test']} is not found, so a refit is not scored on it."
        )
        flags |= {"test": None, "test_features": None}
    flags.update(features=features, votes=votes, id=schema.id, task=schema.task)
    if votes is None:  # With votes, the data need have no such column.
        flags["label"] = schema.label
    return FitOptions(**flags), warnings
