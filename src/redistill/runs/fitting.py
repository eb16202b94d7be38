"""The main job: read, encode, search and score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Labels
from redistill.data import Dataset, read_test, read_training, split_folders
from redistill.errors import InputError
from redistill.inputs import Encoded, Encoder, fit_encoder
from redistill.runs.checks.gathering import gather_checks, remarks_on, with_new_classes
from redistill.runs.checks.ledger import Ledger
from redistill.runs.encoded_model import EncodedModel
from redistill.runs.findings import Findings
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions
from redistill.tasks import Task, choose_task

DROPPED = "dropped by a person"


@dataclass(frozen=True, eq=False)
class Prepared:
    """Rows with their features, which can be fitted again as more of them are checked."""

    dataset: Dataset
    encoder: Encoder
    encoded: Encoded
    memory: int | None = None  # What the estimator may allocate, in bytes.


def fit(data: Any, options: FitOptions, observer: Observer, out: Path | None = None) -> Findings:
    """Fit a path or a DataFrame, with the decisions made so far in the run folder `out`.

    The checked rows and the test set are read first, so that a fault in them shows early.
    """
    dataset = read_data(data, options, observer)
    choose_task(dataset.schema, options)
    ledger, warnings = gather_checks(dataset, options.checked, out)
    dataset = remark(dataset, observer, warnings=warnings)
    test = find_test(data, with_new_classes(dataset, ledger), options, observer)
    return fit_prepared(prepare(dataset, options, observer), ledger, test, options, observer)


def read_data(data: Any, options: FitOptions, observer: Observer) -> Dataset:
    dataset = read_training(
        data,
        **options.for_reading(),
        votes=options.votes,
        multi_label=options.multi_label,
        progress=observer.progress,
    )
    observer.hear(dataset.notes, dataset.warnings)
    return dataset


def prepare(dataset: Dataset, options: FitOptions, observer: Observer) -> Prepared:
    """Encode the rows. Embeddings made before come from the cache."""
    encoder, encoded = fit_encoder(
        dataset.inputs,
        dataset.schema.kinds,
        name=options.encoder,
        device=options.device,
        progress=observer.progress,
    )
    dataset = remark(dataset.without(encoded.unreadable), observer, notes=encoded.notes)
    return Prepared(dataset, encoder, encoded)


def fit_prepared(
    prepared: Prepared,
    ledger: Ledger | None,
    test: Dataset | None,
    options: FitOptions,
    observer: Observer,
) -> Findings:
    dataset, features = prepared.dataset, prepared.encoded.features
    if ledger is not None:
        is_dropped = np.isin(dataset.positions, list(ledger.dropped()))
        features = features[np.flatnonzero(~is_dropped)] if is_dropped.any() else features
        dataset = dataset.without(dict.fromkeys(np.flatnonzero(is_dropped).tolist(), DROPPED))
        dataset = remark(with_new_classes(dataset, ledger), observer, **remarks_on(ledger))
    task = choose_task(dataset.schema, options)
    estimator = task.estimator().set_params(memory=prepared.memory, device=options.device)
    estimator.fit(features, **_about_rows(task, dataset, ledger), progress=observer.progress)
    model = EncodedModel(prepared.encoder, estimator)
    findings = Findings(
        dataset=dataset,
        model=model,
        audit=task.audit(estimator, labels_of(dataset)),
        verdict=estimator.verdict_,
        method=estimator.search_.method,
        options=options.to_json(),
        settings=estimator.search_.settings,
        noise_rate=estimator.search_.noise_rate,
        imported=ledger.imported if ledger else (),
        encoders=prepared.encoder.describe(),
        cut_short=prepared.encoded.cut_short,
    )
    findings = task.explain(findings, estimator)
    if test is None:
        return findings
    encoded = model.encoder.encode(test.inputs, progress=observer.progress)
    return with_test(findings, test, encoded, task, observer)


def _about_rows(task: Task, dataset: Dataset, ledger: Ledger | None) -> dict[str, Any]:
    groups = None if dataset.groups is None else np.unique(dataset.groups, return_inverse=True)[1]
    labels = task.labels(dataset, ledger.trusted(dataset) if ledger and ledger.labels() else None)
    return labels | {"groups": groups}


def find_test(
    data: Any, dataset: Dataset, options: FitOptions, observer: Observer
) -> Dataset | None:
    options.require_use_of_test_features(dataset.schema)
    source = options.test
    if source is None and isinstance(data, str | PathLike) and (folders := split_folders(data)):
        source = folders[1]
        observer.note(f"Test set: {source}.")
    if source is None:
        return None
    return read_test(
        source, dataset.schema, features=options.test_features, progress=observer.progress
    )


def with_test(
    findings: Findings, test: Dataset, encoded: Encoded, task: Task, observer: Observer
) -> Findings:
    """Score both models on the test set, whose verdict then leads."""
    assert isinstance(findings.model, EncodedModel)
    test = test.without(encoded.unreadable)
    if not len(test):
        last = test.skipped[-1]
        raise InputError(f"No picture of the test set could be read. {last.id}: {last.reason}")
    estimator = findings.model.estimator
    scores, verdict = task.score(estimator, encoded.features, labels_of(test))
    warnings = [*test.warnings, *doubts_about_test(test, findings.dataset)]
    return replace(
        findings,
        dataset=remark(findings.dataset, observer, warnings=warnings),
        test=scores,
        # That the features carry no signal is the first thing to say, whatever the test shows.
        verdict=verdict if estimator.verdict_.signal else estimator.verdict_,
        held_out_verdict=estimator.verdict_,
        test_skipped=test.skipped,
    )


def doubts_about_test(test: Dataset, training: Dataset) -> list[str]:
    warnings = []
    if test.skipped:
        warnings.append(f"Left out of the test set: {len(test.skipped):,}. See skipped.csv.")
    seen = set(test.hashes).intersection(training.hashes)
    shared = sum(content in seen for content in test.hashes)
    if shared > len(test) / 5:
        warnings.append(
            f"{shared:,} of {len(test):,} test rows have the same inputs as a training row, "
            "so the test scores may flatter both models."
        )
    return warnings


def remark(
    dataset: Dataset, observer: Observer, *, notes: Sequence[str] = (), warnings: Sequence[str] = ()
) -> Dataset:
    """Say something now, and keep it for the report."""
    observer.hear(notes, warnings)
    return replace(dataset, notes=(*dataset.notes, *notes), warnings=(*dataset.warnings, *warnings))


def labels_of(dataset: Dataset) -> Labels:
    assert dataset.labels is not None
    return dataset.labels
