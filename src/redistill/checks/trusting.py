"""From a ledger to what a fit is told: the checked labels, and what each drawn one stands for."""

from collections.abc import Iterable

import numpy as np

from redistill.arrays import Bools, Floats, Ints
from redistill.checks.ledger import Ledger
from redistill.checks.sampling import by_cohort, is_relabelled, missed_share
from redistill.data import Dataset
from redistill.figures.questions import inclusion_chances
from redistill.figures.verdict import FEWEST_ROWS
from redistill.tasks.task import Trusted


def trusted_by(ledger: Ledger, dataset: Dataset, seed: int) -> Trusted:
    """`dataset` is the ledger's, less any rows that are left out."""
    standing, cells, positions = ledger.standing, ledger.cells, dataset.positions
    given, classes = dataset.labels.copy(), cells.classes_in(dataset.labels)
    checked, errors, mended = np.full(len(given), None), np.zeros(len(given), np.float32), 0
    for row in np.flatnonzero(np.isin(positions, list(standing.labels))):
        at = int(positions[row])
        checked[row], errors[row] = cells.value(standing.labels[at]), standing.errors[at]
        # After an export the checked rows are all right, and would hide the others' errors.
        first = ledger.decided[at].row.given
        if checked[row] == given[row] and cells.classes_in([first]) <= classes:
            given[row] = cells.value(first)
            mended += bool(first and given[row] != checked[row])
    cohorts = ledger.cohorts[np.searchsorted(ledger.finder.dataset.positions, positions)]
    labelled = max(int(dataset.is_labelled.sum()), 1)
    shares = mended / labelled, bool(mended) * float(is_relabelled(cohorts).sum() / labelled)
    return Trusted(given, checked, _chances(ledger, dataset, cohorts, seed), errors, *shares)


def _chances(ledger: Ledger, dataset: Dataset, cohorts: Ints, seed: int) -> Floats:
    positions, standing = dataset.positions, ledger.standing

    def marked(some: Iterable[int]) -> Bools:
        return np.isin(positions, list(some))

    moved = ledger.moved()
    drawn, sampled = ledger.sampled - moved, np.zeros(len(positions), np.float32)
    rows = np.flatnonzero(marked(drawn & standing.labels.keys()))
    chances = np.array([ledger.chances.get(at, np.nan) for at in positions[rows].tolist()])
    is_random, is_decided = marked(ledger.drawn - moved), marked(ledger.decided)
    sampled[rows] = inclusion_chances(is_random[rows], chances, len(positions))
    if len(rows) < FEWEST_ROWS:
        return sampled
    draw, is_aside = ledger.finder.draw(positions, seed), marked(drawn & standing.aside.keys())
    was_reached, unmeasured = is_decided | is_random | marked(ledger.leases.held(ever=True)), {}
    for cohort in np.unique(cohorts[rows]).tolist():
        own = cohorts == cohort
        answered = np.count_nonzero(sampled[own])
        measured = 1 - missed_share(draw[own], is_random[own], was_reached[own])
        unmeasured[cohort] = 1 - measured * answered / (answered + is_aside[own].sum())
    return by_cohort(sampled, cohorts, unmeasured, sampled == 0)
