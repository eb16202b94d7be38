"""A run together with its source, read again as that is now.

Of a streamed or very large run, questions are asked among a random sample of rows. It is the start
of the order in which random questions are drawn from every row, so the estimates are those of the
whole. Doubtful rows are drawn by chance in any run, and lose nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Ints
from redistill.checks.decisions import CHECKED_FILE, Decision, read_log
from redistill.checks.row_keys import RowFinder
from redistill.data import Dataset, Draft, Origin, Schema, Source
from redistill.data.sources import Files, open_source
from redistill.errors import InputError
from redistill.figures.audit import CHECKED
from redistill.progress import Observer
from redistill.runs import demo, manifest
from redistill.runs.checked import Kept
from redistill.runs.executor import Executor
from redistill.runs.folder import reading
from redistill.runs.formats import by_its_rules, read_inputs, read_origin
from redistill.runs.held_out import StoredPredictions
from redistill.runs.lines import beliefs_of, find_lines, read_lines
from redistill.runs.network import NetworkModel
from redistill.runs.options import FitOptions, is_in_memory
from redistill.runs.reading import open_batch, open_training
from redistill.runs.record import FittedRun
from redistill.tables.table import cell_text
from redistill.tasks import cells_for
from redistill.tasks.task import Beliefs, ClassValues

SAMPLED_ROWS, MOST_HELD_ROWS = 10_000, 100_000
_NO_TEST = "The test set {} is not found, so a refit is not scored on it."


@dataclass(frozen=True, eq=False, kw_only=True)
class Reopened:
    """All that a review, a refit or an export starts from."""

    folder: Path
    manifest: dict[str, Any]
    imported: Sequence[Decision]
    class_values: ClassValues
    fitted_classes: Sequence[str]
    data: Any
    options: FitOptions
    draft: Draft
    finder: RowFinder  # Its dataset has every row.
    lines: Ints  # Each row's line of `rows.parquet` as that was at first, or −1.
    warnings: Sequence[str]
    pictures: Sequence[bytes] | None = None  # By position, for rows whose inputs have none.
    finish: Callable[[FittedRun], FittedRun] = lambda run: run
    training: dict[str, Any] | None = None  # The flags of a network that can learn from checks.

    @cached_property
    def dataset(self) -> Dataset:
        """The rows to ask about: all, or a sample with those that are decided."""
        whole = self.finder.dataset
        if not whole.origin.streamed and len(whole) <= MOST_HELD_ROWS:
            return whole
        ledger = self.ledger()
        is_taken = np.isin(whole.positions, list(ledger.decided))
        first = np.argsort(self.finder.draw(whole.positions, self.options.seed), kind="stable")
        is_taken[first[: SAMPLED_ROWS + len(ledger.drawn)]] = True
        return whole.take(np.flatnonzero(is_taken))

    @cached_property
    def record(self) -> pd.DataFrame:
        """Their lines, indexed by position. The run's first stands by for rows that have none."""
        positions = self.dataset.positions
        lines = self.lines[np.searchsorted(self.finder.dataset.positions, positions)]
        return pd.concat(read_lines(self.folder, np.r_[0, lines], np.r_[-1, positions]))

    @property
    def command(self) -> str:
        """The one that made the run, and learns from checks when it is given again."""
        return "fit" if self.training is None else "train"

    def ledger(self) -> Kept:
        ledger = Kept(self.finder, self.folder, self.imported)
        ledger.cohorts = self._cohorts
        return ledger

    @cached_property
    def _cohorts(self) -> Ints:
        return Kept(self.finder, self.folder, self.imported).with_cohorts().cohorts

    def beliefs(self, dataset: Dataset) -> Beliefs:
        """Return what the run believes of some of `self.dataset`."""
        return beliefs_of(dataset, self.record)

    def fitted_answers(self) -> dict[int, str | None]:
        """Return those of the ledger's answers that the stored model has learnt from."""
        record = self.record
        fitted = record[record.status == CHECKED]
        learnt = set(zip(fitted.hash, map(cell_text, fitted.suggested), strict=True))
        kept = set(record.index)
        return {
            at: label
            for at, label in self.ledger().answers().items()
            if (at not in kept if label is None else (self.finder.key(at).hash, label) in learnt)
        }

    def source(self) -> Source | None:
        """Return the table, if its file is still as it was read. None for a folder of pictures."""
        source, options = self.draft.source, self.options
        if source is not None and not isinstance(source, Files):  # Those watch their own files.
            table, dialect = source.sample, source.sample.dialect
            known: dict[str, Any] = {
                "encoding": dialect.encoding,
                "header": dialect.has_header,
                "rules": dialect.rules,
            }
            now = open_source(self.data, expect=options.columns, sheet=options.sheet, **known)
            if now.sample.checksum != table.checksum:
                raise InputError(f"{table.name} changed a moment ago. Give the command again.")
        return source


def reopen(
    folder: Path,
    observer: Observer,
    *,
    data: Any = None,
    features: Any = None,
    votes: Any = None,
    encoding: str | None = None,
    test: Any = None,
    test_features: Any = None,
) -> Reopened:
    """Read a run's source again. The keywords say where some data is now, or how it is saved."""
    with reading(folder):
        stored = manifest.read_manifest(folder)
        manifest.require_intact(folder, stored, manifest.ROWS)
        (schema, class_values), origin = read_inputs(folder, stored), read_origin(stored)
        imported, held = read_log(folder / CHECKED_FILE), None
        if stored.get("model") == StoredPredictions.kind or has_teachers(stored):
            manifest.require_intact(folder, stored, manifest.MODEL)
            held = StoredPredictions.load(folder / manifest.MODEL)
    warnings, extras = list(imported.warnings), dict[str, Any]()
    if origin.kind == demo.KIND:
        digits = demo.Digits()
        data, options = digits.table, digits.options
        extras = {"pictures": digits.pictures, "finish": digits.finish}
    else:
        data = _stored_path(folder, origin.path, "--data") if data is None else data
        if votes is None and origin.path and stored["options"].get("votes") == origin.path:
            votes = data
        moved = {"features": features, "votes": votes, "encoding": encoding, "probabilities": held}
        flags = stored["options"] | {"estimator": None}
        if held is None:
            moved |= {"test": test, "test_features": test_features}
        else:  # There is no model to score.
            flags |= {"test": None, "test_features": None}
        options = _options(folder, flags, schema, origin, moved, warnings)
        if has_teachers(stored):
            training = dict(stored["options"])
            if training["test"] and not Path(training["test"]).exists():
                warnings.append(_NO_TEST.format(training["test"]))
                training["test"] = None
            extras = {"training": training}
    encoding = encoding or (origin.dialect.encoding if origin.dialect else None)
    header = origin.dialect.has_header if origin.dialect else None
    if held and held.batch:
        known = schema if schema.has_tokens else replace(schema, classes=held.classes)
        draft = open_batch(data, known, replace(options, encoding=encoding, header=header))
    else:
        recorded = {"encoding": encoding, "header": header, "rules": schema.rules}
        draft = open_training(data, options, observer.progress, **recorded, stream=origin.streamed)
    dataset = by_its_rules(Executor(observer.progress).read(draft))
    is_changed = dataset.origin.digest != origin.digest
    try:
        lines = find_lines(folder, dataset, is_changed=is_changed)
    except LookupError:
        raise InputError(
            f"{data} has none of the rows that {folder} was fitted on, or its columns differ. Pass "
            f"the right file as --data, name its --encoding, or fit it again with --out {folder}."
        ) from None
    if is_changed and origin.kind != demo.KIND:
        warnings.append(
            f"{data} has changed since the run was fitted. Its rows were found again by their "
            "content; the model has no opinion of a new or edited row until it is fitted again."
        )
    return Reopened(
        folder=folder,
        manifest=stored,
        imported=imported.decisions,
        class_values=class_values,
        fitted_classes=schema.classes,
        data=data,
        # A run may come from anyone, so an address in it is never joined.
        options=replace(options, cluster=None),
        draft=draft,
        finder=RowFinder(dataset),
        lines=lines,
        warnings=warnings,
        **extras,
    )


def has_teachers(stored: Mapping[str, Any]) -> bool:
    is_network = stored.get("model") == NetworkModel.kind
    return is_network and stored["options"].get("method") == "posterior"


def _stored_path(folder: Path, path: str | None, flag: str) -> Path:
    if path is None or is_in_memory(path):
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
    folder: Path,
    stored: Mapping[str, Any],
    schema: Schema,
    origin: Origin,
    moved: Mapping[str, Any],
    warnings: list[str],
) -> FitOptions:
    """Return the flags of the fit, held to what it found, less a test set that is gone."""
    flags = {flag.name: stored[flag.name] for flag in fields(FitOptions) if flag.name in stored}
    if moved["votes"] is not None and not flags.get("votes"):
        raise InputError(f"{folder} was fitted without votes. To use them, fit again with --votes.")
    if schema.is_embedded and schema.embedding is None and moved["features"] is None:
        flags["features"] = _stored_path(folder, origin.features_path, "--features")
    if flags.get("votes") and moved["votes"] is None:
        flags["votes"] = _stored_path(folder, flags["votes"], "--votes")
    flags |= {name: value for name, value in moved.items() if value is not None}
    paths = (flags.get(name) for name in ("test", "test_features"))
    if not all(Path(path).exists() for path in paths if isinstance(path, str)):
        warnings.append(_NO_TEST.format(flags["test"]))
        flags |= {"test": None, "test_features": None}
    cells = cells_for(schema)
    flags.update(id=schema.id, task=cells.option)
    if cells.labels_in_table:
        flags["label"] = schema.label
    return FitOptions(**flags)
