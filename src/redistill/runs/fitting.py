"""The main job: read, encode, search and score."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from redistill.arrays import Labels
from redistill.encoders import fit_encoder
from redistill.errors import InputError
from redistill.readers import Dataset, read_test, read_training, split_folders
from redistill.runs.encoded_model import EncodedModel
from redistill.runs.findings import Findings
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions
from redistill.runs.tasks import Task, choose_task


def fit(data: Any, options: FitOptions, observer: Observer) -> Findings:
    """Fit a path or a DataFrame. The test set is read first, so that a fault in it shows early."""
    dataset = read_training(
        data,
        label=options.label,
        text=options.text,
        id=options.id,
        group=options.group,
        ignore=options.ignore,
        features=options.features,
        sheet=options.sheet,
        task=options.task,
        progress=observer.progress,
    )
    observer.hear(dataset.notes, dataset.warnings)
    test = find_test(data, dataset, options, observer)
    return fit_dataset(dataset, test, options, observer)


def fit_dataset(
    dataset: Dataset, test: Dataset | None, options: FitOptions, observer: Observer
) -> Findings:
    """Fit rows that are already read. Embeddings made before come from the cache."""
    task = choose_task(dataset.schema.task, options)
    encoder, encoded = fit_encoder(
        dataset.inputs,
        dataset.schema.kinds,
        name=options.encoder,
        device=options.device,
        progress=observer.progress,
    )
    dataset = remark(dataset.without(encoded.unreadable), observer, notes=encoded.notes)
    groups = None if dataset.groups is None else np.unique(dataset.groups, return_inverse=True)[1]
    estimator = task.estimator().fit(
        encoded.features, labels_of(dataset), groups=groups, progress=observer.progress
    )
    model = EncodedModel(encoder, estimator)
    findings = Findings(
        dataset=dataset,
        model=model,
        audit=estimator.audit_,
        verdict=estimator.verdict_,
        method=estimator.search_.method,
        options=options.to_json(),
        settings=estimator.search_.settings,
        noise_rate=estimator.search_.noise_rate,
        encoders=encoder.describe(),
        cut_short=encoded.cut_short,
    )
    findings = task.explain(findings, estimator)
    return findings if test is None else _test(findings, model, test, task, observer)


def find_test(
    data: Any, dataset: Dataset, options: FitOptions, observer: Observer
) -> Dataset | None:
    source = options.test
    if source is None and isinstance(data, str | PathLike) and (folders := split_folders(data)):
        source = folders[1]
        observer.note(f"Test set: {source}.")
    if source is None:
        return None
    return read_test(
        source, dataset.schema, features=options.test_features, progress=observer.progress
    )


def _test(
    findings: Findings, model: EncodedModel, test: Dataset, task: Task, observer: Observer
) -> Findings:
    """Score both models on the test set, whose verdict then leads."""
    encoded = model.encoder.encode(test.inputs, progress=observer.progress)
    test = test.without(encoded.unreadable)
    if not len(test):
        last = test.skipped[-1]
        raise InputError(f"No picture of the test set could be read. {last.id}: {last.reason}")
    estimator = model.estimator
    scores, verdict = task.score(
        labels_of(test),
        estimator.predict(encoded.features),
        estimator.plain_.predict(encoded.features),
    )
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
    seen = set(training.hashes)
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
