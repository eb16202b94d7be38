"""A run from held-out predictions that are already made: the caller's, or another run's."""

from dataclasses import replace
from warnings import catch_warnings

import numpy as np

from redistill.arrays import Floats, Labels
from redistill.data import Dataset
from redistill.estimators.known import SharesWarning
from redistill.evidence.kinds import LabelKind
from redistill.figures.audit import CHECKED, CONFLICT, conflicting
from redistill.intervals import Estimate
from redistill.progress import Observer
from redistill.runs.checked import Kept, as_corrected, with_decisions
from redistill.runs.examples import require_no_examples
from redistill.runs.held_out import METHODS, StoredPredictions
from redistill.runs.known import doubts_about_shares, what_is_known
from redistill.runs.options import FitOptions
from redistill.runs.preparing import MOST_COMPARED, is_worth_encoding, prepare
from redistill.runs.problems import Points, distinct_rows, find_problems
from redistill.runs.reading import remark
from redistill.runs.record import FittedRun
from redistill.similarity.distances import as_points
from redistill.tasks import LabelFit, fit_for
from redistill.tasks.task import Earlier


def judge_rows(
    dataset: Dataset,
    held: StoredPredictions,
    ledger: Kept | None,
    options: FitOptions,
    observer: Observer,
) -> FittedRun:
    """Judge the labels, and find the problems that need no pretrained model."""
    run = judged(dataset, held, ledger, options, observer)
    if held.batch is not None:
        return replace(run, problems=held.batch.problems)
    points = None
    if is_worth_encoding(dataset.schema, options):
        rows = distinct_rows(run.dataset, MOST_COMPARED if dataset.origin.streamed else None)
        encoded = prepare(run.dataset.take(rows), options, Observer(observer.progress)).encoded
        points = Points(
            run.dataset, np.delete(rows, list(encoded.unreadable)), as_points(encoded.points)
        )
    return replace(run, problems=find_problems(run.dataset, points)[0])


def judged(
    dataset: Dataset,
    held: StoredPredictions,
    ledger: Kept | None,
    options: FitOptions,
    observer: Observer,
) -> FittedRun:
    """Judge the labels alone."""
    require_no_examples(ledger, "a run that fits no model")
    whole, (dataset, trusted) = dataset, with_decisions(dataset, ledger, options.seed, observer)
    fit, is_only_rich = fit_for(dataset.schema), dataset.schema.is_only_rich
    items = fit.records(whole).items_of(np.searchsorted(whole.positions, dataset.positions))
    values = held.of(whole, fit.classes)[items]
    arguments = fit.fit_arguments(dataset, trusted)
    if held.batch is None:
        how, more = what_is_known(dataset, options.class_shares, options.label_kind)
        how |= {"scoring": options.scoring, "random_state": options.seed}
        arguments |= more | {"progress": observer.progress}
        with catch_warnings(action="ignore", category=SharesWarning):
            result = fit.judge_probabilities(values, arguments, is_only_rich=is_only_rich, **how)
        dataset = remark(dataset, observer, warnings=doubts_about_shares(result))
    else:
        kind = LabelKind.stated(options.label_kind) if options.label_kind else held.batch.kind
        kind = replace(kind, is_rich=is_only_rich).judged_by("inputs", if_so=is_only_rich)
        batch = held.batch
        agreement = Estimate.wilson(*batch.agreement) if batch.agreement else None
        earlier = Earlier(batch.noise, held.classes, kind, batch.is_unfamiliar(dataset), agreement)
        result = fit.judge_batch(values, arguments, earlier)
    result = as_corrected(result, trusted)
    result = replace(result, details=replace(result.details, method=METHODS[held.origin]))
    audit = fit.audit(result, dataset.labels)
    if fit.classes:
        inputs = np.unique(dataset.hashes.keys, return_inverse=True)[1]
        labels = np.where(
            dataset.is_labelled, np.unique(dataset.labels, return_inverse=True)[1], -1
        )
        is_disputed = conflicting(inputs, labels) & (audit.status != CHECKED)
        audit = replace(audit, status=np.where(is_disputed, CONFLICT, audit.status))
    return FittedRun(
        *(dataset, result, audit),
        model=held,
        options=options.to_json(),
        ledger=ledger,
        predicted=_predicted(fit, values),
    )


def _predicted(fit: LabelFit, values: Floats) -> Labels | None:
    if fit.cells.form == "class":
        return np.array(fit.classes, dtype=object)[values.argmax(axis=1)]
    return values[:, 0] if fit.cells.form == "number" else None
