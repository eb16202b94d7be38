"""A large run opened for review: a random sample of its rows stands for all of them.

The sample is the start of the order in which random questions are drawn from every row, so the
estimates are those of the whole. Doubtful rows are drawn by chance in any run, and lose nothing.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from redistill.data import Dataset, Table
from redistill.data.large import Sheet, Streamed
from redistill.runs.checks.ledger import Ledger
from redistill.runs.checks.opinions import Opinions, opinions_of
from redistill.runs.findings import Findings
from redistill.runs.fitting import Prepared
from redistill.runs.large import memory
from redistill.runs.large.crew import Alone
from redistill.runs.large.finder import SortedFinder
from redistill.runs.large.fitting import Plan, fit_planned, open_data, read_rows, without_dropped
from redistill.runs.large.memory import Budget
from redistill.runs.large.record import lines_of
from redistill.runs.large.tables import part_of
from redistill.runs.observer import Observer
from redistill.runs.reopening import Reopened
from redistill.runs.stored import Stored
from redistill.runs.tables import rows_table

SAMPLED_ROWS = 10_000


@dataclass(frozen=True, eq=False, kw_only=True)
class SampledRun(Reopened):
    """`dataset` and `record` hold the sample and the decided rows. `finder` knows every row."""

    streamed: Streamed

    @property
    def sheet(self) -> Sheet:
        assert self.streamed.sheet is not None
        return self.streamed.sheet

    def rows_beyond(self) -> int:
        return len(self.finder.dataset) - len(self.dataset)

    def table_of(self, dataset: Dataset) -> Table:
        return self.sheet.take(dataset.positions)

    def refit(self, prepared: Prepared, ledger: Ledger, observer: Observer) -> Findings:
        """Fit every row again, on this machine."""
        options, whole = self.options, without_dropped(self.finder.dataset, ledger)
        budget = Budget.of(options.memory, None, None, options.device)
        budget = budget.holding(memory.bytes_of_checks(self.streamed))
        plan = Plan.of(self.streamed.lean(), budget, options)
        return fit_planned(plan, whole, ledger, Alone(observer.progress), options, observer)

    def opinions_after(self, findings: Findings, dataset: Dataset) -> Opinions:
        rows = np.flatnonzero(np.isin(findings.dataset.positions, dataset.positions))
        return opinions_of(dataset, rows_table(part_of(findings, rows)))


def reopen(stored: Stored, observer: Observer) -> SampledRun:
    # A run may come from anyone, so an address in it is never joined.
    options = replace(stored.options, cluster=None)
    streamed = open_data(stored.data, options)
    whole = read_rows(streamed, Alone(observer.progress), "Reading inputs")
    finder = SortedFinder(whole)
    ledger = Ledger(finder, stored.folder, stored.imported)
    is_taken = np.isin(whole.positions, list(ledger.decided))
    first = np.argsort(finder.draw(whole.positions, options.seed), kind="stable")
    is_taken[first[: SAMPLED_ROWS + len(ledger.drawn)]] = True
    rows = np.flatnonzero(is_taken)
    record = [lines for _, lines in lines_of(stored.folder, whole, rows)]
    if not record:
        raise stored.mismatch()
    sample = replace(whole.take(rows).unpacked(), inputs=streamed.store.at(whole.positions[rows]))
    memory.give_back()
    return SampledRun(
        folder=stored.folder,
        manifest=stored.manifest,
        record=pd.concat(record, ignore_index=True),
        imported=stored.imported,
        class_values=stored.class_values,
        data=stored.data,
        options=options,
        dataset=sample,
        finder=finder,
        warnings=stored.warnings_for(whole),
        streamed=streamed,
    )
