"""The main job: read, encode, search and score."""

from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np

from redistill.arrays import Ints, Labels
from redistill.data import Dataset, Draft
from redistill.data.folders import table_in
from redistill.errors import InputError
from redistill.estimators import result_of
from redistill.estimators.known import SharesWarning
from redistill.input_types import TypedRows
from redistill.inputs import Encoded
from redistill.linear.devices import checked_device
from redistill.linear.store import stacked
from redistill.progress import Observer
from redistill.runs import memory
from redistill.runs.checked import (
    Kept,
    as_corrected,
    dropped_rows,
    gather_checks,
    has_checks,
    with_decisions,
    with_new_classes,
    with_opinions,
)
from redistill.runs.cluster import executor_for
from redistill.runs.examples import examples_for, with_examples, without_examples
from redistill.runs.executor import Executor
from redistill.runs.held_out import ESTIMATOR, StoredPredictions, keys_of
from redistill.runs.judging import judge_rows
from redistill.runs.known import doubts_about_shares, shares_for, what_is_known
from redistill.runs.memory import Budget
from redistill.runs.model import FEATURES, EncodedModel, require_width, rows_for, taken_by
from redistill.runs.options import FitOptions
from redistill.runs.overwriting import require_outside_run
from redistill.runs.preparing import (
    Prepared,
    StreamPlan,
    points_of,
    prepare,
    readable,
)
from redistill.runs.probabilities import read_probabilities
from redistill.runs.problems import Found, Points, find_problems, leaks
from redistill.runs.reading import open_test, open_training, remark, test_folder
from redistill.runs.record import FittedRun, TestResult
from redistill.runs.token_probabilities import read_token_probabilities
from redistill.tasks import LabelFit, fit_for


def fit(data: Any, options: FitOptions, observer: Observer, out: Path | None = None) -> FittedRun:
    """Fit a path or a DataFrame, with the decisions made so far in the run folder `out`.

    The checked rows and the test set are opened first, so that a fault in them shows early.
    """
    checked_device(options.device)
    if out is not None:
        require_outside_run([data, *options.data], out)
    if (table := table_in(data)) is not data:
        if options.test is options.probabilities is None:
            options = replace(options, test=test_folder(data, observer))
        data = table
    budget = Budget.of(options, options.device, data)
    with executor_for(options.cluster, observer) as executor:
        draft = open_training(data, options, observer.progress)
        task, plan = fit_for(draft.schema), None
        _estimator(task, options)
        shares_for(
            draft.schema, options.class_shares, options.label_confidence, draft.schema.classes
        )
        if options.estimator is not None:
            _require_estimator_fits(draft, task)
        if draft.streamed and options.probabilities is None:
            budget = budget.holding(
                memory.bytes_of_checks(draft) * has_checks(options.checked, out)
            )
            plan = StreamPlan.of(draft, budget, options)
            plan.budget.for_estimator(task, len(draft.ids), plan.width, plan.encoder.width)
        dataset, n_rows = executor.read(draft), len(draft.ids)
        del draft
        observer.hear(dataset.notes, dataset.warnings)
        dataset, ledger = gather_checks(dataset, options.checked, out, observer)
        if options.probabilities is not None:
            held, doubts = (
                read_token_probabilities(options.probabilities, dataset)
                if dataset.schema.has_tokens
                else read_probabilities(options.probabilities, dataset, n_rows)
            )
            return judge_rows(
                remark(dataset, observer, warnings=doubts),
                held,
                ledger,
                options,
                observer,
            )
        return fit_rows(data, dataset, plan, ledger, options, executor, observer)


def fit_rows(
    data: Any,
    dataset: Dataset,
    ready: StreamPlan | Prepared | None,
    ledger: Kept | None,
    options: FitOptions,
    executor: Executor,
    observer: Observer,
) -> FittedRun:
    """Fit rows that have been read. They are encoded here, unless they come `Prepared`."""
    schema, streamed = with_new_classes(dataset, ledger).schema, dataset.origin.streamed
    opened = open_test(data, schema, options, observer, stream=streamed)
    if isinstance(ready, StreamPlan):
        budget = ready.budget
        if opened is not None:
            require_width(opened, ready.encoder.width)
            held = memory.bytes_of_rows(opened) + memory.OF_TEST_ROW * len(opened.ids)
            budget = budget.holding(held)
        dataset = dataset.without(dropped_rows(dataset, ledger))  # Stored features can lose no row.
        sizes = len(dataset), ready.width, ready.encoder.width
        allowed = budget.for_estimator(fit_for(schema), *sizes)
    test = None if opened is None else executor.read(opened, "Reading test inputs")
    del opened
    if isinstance(ready, StreamPlan):
        encoded = executor.features(dataset, ready.encoder)
        ready = Prepared(readable(dataset, encoded, observer), ready.encoder, encoded, allowed)
        del encoded
        memory.give_back()
    ready = ready or prepare(dataset, options, observer)
    run = _search(ready, ledger, options, observer)
    assert isinstance(run.model, EncodedModel)
    points = points_of(run.dataset, ready, executor)
    del ready
    problems, reference = find_problems(run.dataset, points)
    run = replace(
        run, problems=problems, points=points, model=replace(run.model, reference=reference)
    )
    if test is not None:
        run = _with_test(run, test, points, options, executor, observer)
    if (proba := run.result.held_out) is None:
        return run
    classes = np.asarray(run.result.model.classes).tolist()
    kept = StoredPredictions(ESTIMATOR, classes, keys_of(run.dataset), proba, run.model.encoders())
    return replace(run, model=kept, unsaved=run.model)


def without_leaks(
    run: FittedRun, test: Dataset, leaked: Found, observer: Observer
) -> tuple[FittedRun, Ints]:
    """Return the run with what is amiss in its test set, and the test rows that may be scored."""
    kept = np.flatnonzero(~np.isin(test.positions, np.asarray(leaked.positions)))
    warnings = list(test.warnings)
    if test.skipped:
        warnings.append(f"Left out of the test set: {len(test.skipped):,}. See skipped.csv.")
    if len(leaked.ids):
        warnings.append(
            f"{len(leaked.ids):,} of {len(test):,} test rows are not scored, as each equals a "
            "training row, is very like one, or shares its group. problems.csv lists them as leaks."
        )
    dataset = remark(run.dataset, observer, warnings=warnings)
    return replace(
        run, dataset=dataset, problems=replace(run.problems.plus(leaked), test=test)
    ), kept


def _require_estimator_fits(draft: Draft, task: LabelFit) -> None:
    if task.cells.form != "class" or draft.streamed:
        raise InputError(
            "estimator= takes a classifier, for rows that fit in memory and have one class each. "
            "Leave it out."
        )


def _estimator(task: LabelFit, options: FitOptions) -> Any:
    estimator = task.estimator(options.scoring)
    if not options.xi_curve:
        return estimator
    if task.cells.form != "class" or not (options.estimator is options.probabilities is None):
        raise InputError("--xi-curve is for our own models of one class a row. Leave it out.")
    return estimator.set_params(xi_curve=True)


def _search(
    prepared: Prepared, ledger: Kept | None, options: FitOptions, observer: Observer
) -> FittedRun:
    dataset, trusted = with_decisions(prepared.dataset, ledger, options.seed, observer)
    dataset, examples = examples_for(dataset, ledger, options, observer)
    task, takes, features = fit_for(dataset.schema), FEATURES, prepared.encoded.fitted
    if len(dataset) < len(prepared.dataset):
        features = features[np.searchsorted(prepared.dataset.positions, dataset.positions)]
    estimator = _estimator(task, options)
    if options.estimator is not None:
        estimator.set_params(estimator=options.estimator)
        takes = taken_by(options.estimator, dataset.schema)
        features = rows_for(takes, dataset.inputs, Encoded(features))
    estimator.set_params(memory=prepared.memory, device=options.device, random_state=options.seed)
    arguments = task.fit_arguments(dataset, trusted)
    parameters, more = what_is_known(dataset, options.class_shares, options.label_kind)
    estimator.set_params(**parameters)
    dataset, opinions = with_opinions(dataset, ledger, observer)
    arguments, rows = arguments | more | opinions, TypedRows(features, prepared.encoder.types)
    if examples is not None:
        arguments = with_examples(task, dataset, trusted, arguments, examples)
        extra = prepared.encoder.encode(examples.inputs)
        rows = rows._replace(
            rows=features + extra.items if extra.items else stacked([features, extra.features])
        )
    with catch_warnings(action="ignore", category=SharesWarning):
        estimator.fit(rows, **arguments, progress=observer.progress)
    result = as_corrected(without_examples(result_of(estimator), len(dataset)), trusted)
    result = task.claims(result)
    predicted = None if dataset.origin.streamed else task.predict(estimator, features)["predicted"]
    dataset = remark(dataset, observer, warnings=doubts_about_shares(result))
    if dataset.origin.streamed or prepared.encoded.items:  # A stored model should stay small.
        estimator = copy(estimator)
        del estimator.audit_, estimator.search_
        estimator.checks_ = getattr(result.details, "checks", None)
    return FittedRun(
        dataset,
        result,
        task.audit(result, dataset.labels),
        model=EncodedModel(prepared.encoder, estimator, takes=takes),
        options=options.to_json(),
        ledger=ledger,
        predicted=predicted,
        cut_short=prepared.encoded.cut_short,
    )


def _with_test(
    run: FittedRun,
    test: Dataset,
    points: Points,
    options: FitOptions,
    executor: Executor,
    observer: Observer,
) -> FittedRun:
    assert isinstance(run.model, EncodedModel)
    if test.origin.streamed:
        memory.give_back()
        encoded = executor.features(test, run.model.encoder)
    else:
        encoded = run.model.encoder.encode(test.inputs, progress=observer.progress)
    if not len(test := test.without(encoded.unreadable)):
        last = test.skipped[-1]
        raise InputError(f"No picture of the test set could be read. {last.id}: {last.reason}")
    takes = run.model.takes
    both = points_of(test, Prepared(test, run.model.encoder, encoded), executor), points
    run, kept = without_leaks(run, test, leaks(test, run.dataset, both), observer)
    if not len(kept):
        return run
    rows = rows_for(takes, {} if takes == FEATURES else test.inputs, encoded)
    result = run.result
    if encoded.items:
        rows = rows[kept]
    else:
        result = replace(result, model=_Some(result.model, kept), plain=_Some(result.plain, kept))
    scored = fit_for(run.dataset.schema).score(result, rows, test.labels[kept], options.scoring)
    return replace(run, test=TestResult(*scored, test.skipped))


@dataclass(frozen=True, eq=False)
class _Some:
    """A model that answers only for some rows. Stored features cannot lose a row themselves."""

    model: Any
    rows: Ints

    @property
    def classes(self) -> Labels:
        return self.model.classes

    def predict(self, features: Any) -> Labels:
        return self.model.predict(features)[self.rows]

    def predict_proba(self, features: Any) -> Labels:
        return self.model.predict_proba(features)[self.rows]
