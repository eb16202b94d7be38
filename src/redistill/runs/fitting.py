"""The main job: read, encode, search and score."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np
from scipy import sparse

from redistill.arrays import evenly
from redistill.data import Dataset, Draft
from redistill.data.sources import SAMPLED_ROWS
from redistill.errors import InputError
from redistill.estimators import result_of
from redistill.estimators.known import SharesWarning
from redistill.inputs import TEXT, Encoded, Encoder, fit_encoder
from redistill.inputs.text_views import SAMPLE_ROWS as TEXT_ROWS
from redistill.linear.devices import checked_device
from redistill.linear.store import dense_width
from redistill.runs import memory
from redistill.runs.checks.gathering import gather_checks, has_checks, remarks_on, with_new_classes
from redistill.runs.checks.ledger import Ledger
from redistill.runs.cluster import executor_for
from redistill.runs.executor import Executor
from redistill.runs.known import shares_for
from redistill.runs.memory import Budget
from redistill.runs.model import EncodedModel
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions
from redistill.runs.overwriting import require_outside_run
from redistill.runs.reading import open_test, open_training
from redistill.runs.record import FittedRun, TestResult
from redistill.runs.view_weights import weigher
from redistill.tasks import task_of

DROPPED = "dropped by a person"
# How many streamed rows the encoder is fitted to. That of pictures has only to be chosen.
_RICH_ROWS, _PLAIN_ROWS, _MOST_SPARSE_ROWS, _MOST_NONZEROS = 256, 2000, 50_000, 4_000_000


@dataclass(frozen=True, eq=False)
class Prepared:
    """Rows with their features, which can be fitted again as more of them are checked."""

    dataset: Dataset
    encoder: Encoder
    encoded: Encoded
    memory: int | None = None  # What the estimator may allocate, in bytes.


@dataclass(frozen=True, eq=False)
class StreamPlan:
    """The encoder of streamed rows, and their budget."""

    encoder: Encoder
    width: int  # The size of a row's features, as a number of dense ones.
    budget: Budget

    @classmethod
    def of(cls, draft: Draft, budget: Budget, options: FitOptions) -> "StreamPlan":
        """Refuse too small a budget, having read only a sample of the inputs."""
        is_rich = all(kind.is_rich for kind in draft.schema.input_kinds.values())
        size = 1 if draft.schema.is_embedded else _RICH_ROWS if is_rich else _PLAIN_ROWS
        size = TEXT_ROWS if TEXT.name in draft.schema.kinds.values() else size
        encoder, sample = _fit_to_sample(draft, size, options)
        width = encoder.width
        if sparse.issparse(sample.features):  # A vocabulary needs many more rows.
            size = min(2 * _MOST_NONZEROS // dense_width(sample.features), _MOST_SPARSE_ROWS)
            encoder, sample = _fit_to_sample(draft, size, options)
            width = dense_width(sample.features)
        # The last note counts the sample's texts that are cut short, as every row's are later.
        draft.notes += sample.notes[: len(sample.notes) - bool(sample.cut_short)]
        budget = budget.holding(memory.bytes_of_rows(draft) + memory.bytes_of_encoder(encoder))
        return cls(encoder, width, budget)


def fit(data: Any, options: FitOptions, observer: Observer, out: Path | None = None) -> FittedRun:
    """Fit a path or a DataFrame, with the decisions made so far in the run folder `out`.

    The checked rows and the test set are opened first, so that a fault in them shows early.
    """
    checked_device(options.device)
    if out is not None:
        require_outside_run([data, *options.data], out)
    budget = Budget.of(options, options.device, data)
    with executor_for(options.cluster, observer) as executor:
        draft = open_training(data, options)
        task, plan = task_of(draft.schema), None
        task.estimator(options.scoring)
        shares_for(
            draft.schema, options.class_shares, options.label_confidence, draft.schema.classes
        )
        if draft.streamed:
            budget = budget.holding(
                memory.bytes_of_checks(draft) * has_checks(options.checked, out)
            )
            plan = StreamPlan.of(draft, budget, options)
            plan.budget.for_estimator(task, len(draft.ids), plan.width)
        dataset = executor.read(draft)
        del draft
        observer.hear(dataset.notes, dataset.warnings)
        ledger, warnings = gather_checks(dataset, options.checked, out)
        dataset = remark(dataset, observer, warnings=warnings)
        return fit_rows(data, dataset, plan, ledger, options, executor, observer)


def fit_rows(
    data: Any,
    dataset: Dataset,
    ready: StreamPlan | Prepared | None,
    ledger: Ledger | None,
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
            require_width(opened, ready.encoder)
            held = memory.bytes_of_rows(opened) + memory.OF_TEST_ROW * len(opened.ids)
            budget = budget.holding(held)
        dataset = dataset.without(_dropped(dataset, ledger))  # Stored features can lose no row.
        allowed = budget.for_estimator(task_of(schema), len(dataset), ready.width)
    test = None if opened is None else executor.read(opened, "Reading test inputs")
    del opened
    if isinstance(ready, StreamPlan):
        encoded = executor.features(dataset, ready.encoder)
        ready = Prepared(_readable(dataset, encoded, observer), ready.encoder, encoded, allowed)
        del encoded
        memory.give_back()
    run = _search(ready or prepare(dataset, options, observer), ledger, options, observer)
    del ready
    return run if test is None else _with_test(run, test, options, executor, observer)


def prepare(dataset: Dataset, options: FitOptions, observer: Observer) -> Prepared:
    """Fit the encoder to rows that fit in memory. Embeddings made before come from the cache."""
    encoder, encoded = fit_encoder(
        dataset.inputs,
        dataset.schema.kinds,
        name=options.encoder,
        device=options.device,
        weigh_views=weigher(dataset.labels, task_of(dataset.schema)),
        progress=observer.progress,
    )
    return Prepared(_readable(dataset, encoded, observer), encoder, encoded)


def require_width(draft: Draft, encoder: Encoder) -> None:
    """Refuse later embeddings of another model, before any work is done."""
    if draft.schema.is_embedded:
        [vectors] = draft.store.at(draft.positions[:1]).values()
        if vectors.shape[1] != encoder.width:
            raise InputError(
                f"{draft.features_path or draft.name} has embeddings of {vectors.shape[1]:,} "
                f"numbers, but the run was fitted on {encoder.width:,}. Make them with the same "
                "model."
            )


def doubts_about_test(test: Dataset, training: Dataset) -> list[str]:
    warnings = list(test.warnings)
    if test.skipped:
        warnings.append(f"Left out of the test set: {len(test.skipped):,}. See skipped.csv.")
    shared = int(np.isin(test.hashes.keys, training.hashes.keys).sum())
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


def _fit_to_sample(draft: Draft, size: int, options: FitOptions) -> tuple[Encoder, Encoded]:
    positions = draft.positions
    if draft.source is not None:
        spread = draft.source.spread(max(size, SAMPLED_ROWS))
        positions = np.intersect1d(positions, spread, assume_unique=True)
    positions = positions[evenly(len(positions), size)]
    inputs, kinds = draft.store.at(positions), draft.schema.kinds
    labels = draft.labels[np.searchsorted(draft.positions, positions)]
    weigh_views = weigher(labels, task_of(draft.schema))
    # A worker has another working folder, so a local model goes by its whole path.
    name = options.to_json()["encoder"]
    return fit_encoder(inputs, kinds, name=name, device=options.device, weigh_views=weigh_views)


def _readable(dataset: Dataset, encoded: Encoded, observer: Observer) -> Dataset:
    return remark(dataset.without(encoded.unreadable), observer, notes=encoded.notes)


def _dropped(dataset: Dataset, ledger: Ledger | None) -> dict[int, str]:
    is_dropped = np.isin(dataset.positions, list(ledger.dropped()) if ledger else [])
    return dict.fromkeys(np.flatnonzero(is_dropped).tolist(), DROPPED)


def _search(
    prepared: Prepared, ledger: Ledger | None, options: FitOptions, observer: Observer
) -> FittedRun:
    dataset, features, trusted = prepared.dataset, prepared.encoded.features, None
    if dropped := _dropped(dataset, ledger):
        features = features[np.delete(np.arange(len(dataset)), list(dropped))]
    if ledger is not None:
        dataset = with_new_classes(dataset.without(dropped), ledger)
        dataset = remark(dataset, observer, **remarks_on(ledger))
        trusted = ledger.trusted(dataset) if ledger.labels() else None
    task = task_of(dataset.schema)
    estimator = task.estimator(options.scoring)
    estimator.set_params(memory=prepared.memory, device=options.device, random_state=options.seed)
    arguments = task.fit_arguments(dataset, trusted)
    if (shares := shares_for(dataset.schema, options.class_shares, None, [])) is not None:
        estimator.set_params(class_shares=shares)
    if dataset.confidence is not None:
        arguments["label_confidence"] = dataset.confidence[dataset.positions]
    with catch_warnings(action="ignore", category=SharesWarning):
        estimator.fit(features, **arguments, groups=dataset.groups, progress=observer.progress)
    result = result_of(estimator)
    if (disputed := getattr(result.details, "disputed_share", None)) is not None:
        said = str(SharesWarning.about(result.model.classes, disputed))
        dataset = remark(dataset, observer, warnings=[said])
    if dataset.origin.streamed:  # Its stored model should not grow with the rows.
        estimator = copy(estimator)
        del estimator.audit_, estimator.search_
    return FittedRun(
        dataset,
        result,
        task.audit(result, dataset.labels),
        model=EncodedModel(prepared.encoder, estimator),
        options=options.to_json(),
        imported=ledger.imported if ledger else (),
        cut_short=prepared.encoded.cut_short,
    )


def _with_test(
    run: FittedRun, test: Dataset, options: FitOptions, executor: Executor, observer: Observer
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
    scored = run.task.score(run.result, encoded.features, test.labels, options.scoring)
    dataset = remark(run.dataset, observer, warnings=doubts_about_test(test, run.dataset))
    return replace(run, dataset=dataset, test=TestResult(*scored, test.skipped))
