"""The posterior of rows that have any number of labels. Arrays are (n_labels, n_samples)."""

import numpy as np
import scipy

from redistill.arrays import Floats, Ints
from redistill.evidence.checks import Checked, Features, with_checks
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.labels import FEWEST_ROWS_OF_CLASS
from redistill.evidence.rates import fit_rates


def infer_sets(logits: Floats, sets: LabelSets, weights: Floats) -> Floats:
    """Judge each given label by its held-out logit, and by how many others the row has.

    A row with no label has probably lost one, and one with more than expected has gained one.
    Every row must have an answer or a check. A check counts only where there is no answer.
    """
    marks = np.where(sets.is_labelled, sets.marks, sets.checks)
    sets = LabelSets(marks, np.full_like(marks, np.nan))
    rates = fit_rates(logits[None], sets, weights).as_shown(logits[None], sets, weights)
    expected = scipy.special.expit(logits)
    surprises = scipy.special.expit(logits + rates.log_odds(sets)) - expected
    shortfall = surprises - surprises.sum(axis=0)
    rivals = [shortfall.clip(-1, 0), shortfall.clip(0, 1), expected - expected.sum(axis=0)]
    members = np.stack([logits, *rivals])
    # The rates stay as the features showed them. Free, they would call every second label spurious.
    rates = fit_rates(members, sets, weights, keeping=rates)
    # Two labels that each speak against the other are not both wrong. The likelier is spared.
    is_spared = (marks == 1) & (logits == np.where(marks == 1, logits, -np.inf).max(axis=0))
    members[1, is_spared] = 0
    proba = scipy.special.expit(rates.logits(members) + rates.log_odds(sets))
    # Nor can a row have lost more labels than it was expected to have.
    lost = (proba * (marks == 0)).sum(axis=0) / np.maximum(expected.sum(axis=0), 1)
    proba /= np.where(marks == 0, np.maximum(lost, 1), 1)
    counts = marks.sum(axis=1)
    rare = np.minimum(counts, len(weights) - counts) <= FEWEST_ROWS_OF_CLASS
    proba[rare] = marks[rare]
    return proba


def with_checked_sets(
    proba: Floats,
    logits: Floats,
    sets: LabelSets,
    features: Features | None,
    hidden: slice = slice(0),
) -> Floats:
    """Correct `infer_sets` by the checks, but for those of the rows `hidden`."""
    is_heard = sets.is_checked.copy()
    is_heard[hidden] = False
    if len(rows := np.flatnonzero(is_heard & sets.is_labelled)):

        def marks(some: Ints) -> Floats:
            return np.nan_to_num(sets.marks[:, some])

        label = scipy.special.logit(proba.clip(1e-3, 1 - 1e-3)) - logits
        checked = Checked(rows, sets.checks[:, rows])
        proba = scipy.special.expit(
            with_checks(logits, label, marks, checked, features, rivals=False)
        )
    return np.where(is_heard, sets.checks, proba).astype(np.float32)
