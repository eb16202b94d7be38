"""The main job on a streamed source. The search, the audit and the scores are the usual ones."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from redistill.data import Dataset, Schema
from redistill.data.large import Streamed, hash_batch, open_test, open_training
from redistill.errors import InputError
from redistill.inputs import Encoder
from redistill.runs.checks.gathering import gather_checks, has_checks, with_new_classes
from redistill.runs.checks.ledger import Ledger
from redistill.runs.encoded_model import EncodedModel
from redistill.runs.examples import example_rows
from redistill.runs.findings import Findings
from redistill.runs.fitting import DROPPED, Prepared, find_test, fit_prepared, remark, with_test
from redistill.runs.large import memory
from redistill.runs.large.crew import Crew
from redistill.runs.large.features import fit_on_sample, require_width
from redistill.runs.large.finder import SortedFinder
from redistill.runs.large.joining import crew_for
from redistill.runs.large.memory import Budget
from redistill.runs.large.sources import files_of_inputs, is_streamable
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions
from redistill.tasks import choose_task


@dataclass(frozen=True, eq=False)
class Plan:
    """A source that can be fitted within its budget, before any of its inputs are read."""

    streamed: Streamed
    encoder: Encoder
    budget: Budget
    test: Streamed | None  # None also for a test set that is read whole.

    @classmethod
    def of(cls, streamed: Streamed, budget: Budget, options: FitOptions) -> "Plan":
        choose_task(streamed.schema, options)
        encoder, test = fit_on_sample(streamed, options), _open_test(streamed.schema, options)
        held = memory.bytes_of_rows(streamed) + memory.bytes_of_encoder(encoder)
        if test is not None:
            require_width(test, encoder)
            held += memory.bytes_of_rows(test) + memory.OF_TEST_ROW * len(test.ids)
        budget = budget.holding(held)
        budget.for_estimator(len(streamed.ids), encoder.width, streamed.schema.classes)
        return cls(streamed, encoder, budget, test)


def fit(data: Any, options: FitOptions, observer: Observer, out: Path | None = None) -> Findings:
    """Fit as `redistill.runs.fitting.fit` does, without ever holding every row's inputs."""
    if options.votes is not None or options.multi_label is not None:
        raise InputError(
            "--votes and --multi-label are fitted in memory, from one table. They cannot go with "
            "shards, --memory or --cluster."
        )
    budget = Budget.of(options.memory, data, options.cluster, options.device)
    files = files_of_inputs((data, options.features), (options.test, options.test_features))
    with crew_for(options.cluster, files, observer) as crew:
        streamed = open_data(data, options).lean()
        if has_checks(options.checked, out):
            budget = budget.holding(memory.bytes_of_checks(streamed))
        plan = Plan.of(streamed, budget, options)
        dataset = read_rows(streamed, crew, "Reading inputs")
        observer.hear(dataset.notes, dataset.warnings)
        ledger, warnings = gather_checks(dataset, options.checked, out, SortedFinder)
        dataset = remark(without_dropped(dataset, ledger), observer, warnings=warnings)
        if ledger is not None and ledger.dropped():
            ledger.finder = SortedFinder(dataset)  # The first one would keep a copy of every hash.
        return fit_planned(plan, dataset, ledger, crew, options, observer)


def open_data(data: Any, options: FitOptions) -> Streamed:
    return open_training(data, **options.for_reading())


def read_rows(streamed: Streamed, crew: Crew, stage: str) -> Dataset:
    """Pass over the inputs once, to hash them and to find any fault in them."""
    job = partial(hash_batch, streamed.schema.kinds)
    return streamed.finish(list(crew.each(job, streamed.store, stage)))


def without_dropped(dataset: Dataset, ledger: Ledger | None) -> Dataset:
    rows = np.searchsorted(dataset.positions, sorted(ledger.dropped()) if ledger else [])
    return dataset.without(dict.fromkeys(rows.tolist(), DROPPED))


def fit_planned(
    plan: Plan,
    dataset: Dataset,
    ledger: Ledger | None,
    crew: Crew,
    options: FitOptions,
    observer: Observer,
) -> Findings:
    """`dataset` is without its dropped rows, as features that are streamed cannot lose any."""
    encoder, schema = plan.encoder, with_new_classes(dataset, ledger).schema
    allowed = plan.budget.for_estimator(len(dataset), encoder.width, schema.classes)
    streamed_test = plan.test if schema == dataset.schema else _open_test(schema, options)
    if streamed_test is None:
        test = find_test(None, replace(dataset, schema=schema), options, observer)
    else:
        test = read_rows(streamed_test, crew, "Reading test inputs")
    encoded = crew.features(plan.streamed.store, encoder, dataset)
    note = f"Texts cut short, as the encoder reads only their start: {encoded.cut_short:,}."
    dataset = remark(dataset, observer, notes=[note] * bool(encoded.cut_short))
    memory.give_back()
    prepared = Prepared(dataset, encoder, encoded, allowed)
    findings = fit_prepared(prepared, ledger, None, options, observer)
    del prepared, encoded
    memory.give_back()
    if test is not None:
        encoded = (
            encoder.encode(test.inputs, progress=observer.progress)
            if streamed_test is None
            else crew.features(streamed_test.store, encoder, test)
        )
        findings = with_test(findings, test, encoded, choose_task(schema, options), observer)
    return _ready_to_write(findings, plan.streamed)


def _open_test(schema: Schema, options: FitOptions) -> Streamed | None:
    options.require_use_of_test_features(schema)
    if not is_streamable(options.test, options.test_features):
        return None
    return open_test(options.test, schema, features=options.test_features).lean()


def _ready_to_write(findings: Findings, streamed: Streamed) -> Findings:
    """Fetch the inputs that the report shows, and keep the audit out of the stored model."""
    assert isinstance(findings.model, EncodedModel)
    estimator, dataset = findings.model.estimator, findings.dataset
    del estimator.audit_, estimator.search_
    rows = np.sort(example_rows(findings))
    return replace(findings, dataset=streamed.showing(dataset, rows)) if len(rows) else findings
