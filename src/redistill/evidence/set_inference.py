"""The posterior of rows that have any number of labels. Arrays are (n_labels, n_samples)."""

import numpy as np
import scipy

from redistill.arrays import Floats, Ints
from redistill.evidence.checks import ALL_CHANGED, Checked, Features, with_checks
from redistill.evidence.kinds import LabelKind
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.labels import FEWEST_ROWS_OF_CLASS
from redistill.evidence.rates import Rates, fit_rates
from redistill.evidence.scattered import Inputs, are_scattered_flips
from redistill.evidence.settling import by_checks
from redistill.intervals import Sample

SWAP_STEPS = 20
FEWEST_ROWS = 5  # What the usual rate of labels counts for, beside that among rows of one count.


def infer_sets(logits: Floats, sets: LabelSets, weights: Floats) -> tuple[Floats, Rates]:
    """Judge each label by its held-out logit, and the row's labels as a whole.

    A row with fewer labels than expected has probably lost one. Many labels count against a
    row only as far as spurious ones explain how common such rows are. Every row must have an answer
    or a check, which counts only in its place.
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
    fitted = fit_rates(members, sets, weights, keeping=rates)
    alone = rates.logits(logits[None])
    priors = np.where(marks == 1, alone + _room(marks, rates, weights), fitted.logits(members))
    proba = scipy.special.expit(priors + rates.log_odds(sets))
    # A row cannot have lost more labels than it was expected to have.
    lost = (proba * (marks == 0)).sum(axis=0) / np.maximum(expected.sum(axis=0), 1)
    proba /= np.where(marks == 0, np.maximum(lost, 1), 1)
    prior = scipy.special.expit(alone)
    proba += _swapped(prior, marks, rates, weights) * (prior - proba)
    counts = marks.sum(axis=1)
    rare = np.minimum(counts, len(weights) - counts) <= FEWEST_ROWS_OF_CLASS
    proba[rare] = marks[rare]
    return proba, rates


def _room(marks: Floats, rates: Rates, weights: Floats) -> Floats:
    """Return the logarithm of how much likelier than usual a row's last label is to be true.

    Among rows with k − 1 labels, one more comes at the rate k·N(k) / N(k − 1), spurious or not.
    """
    counts, spurious = marks.sum(axis=0).astype(int), rates.spurious.sum()
    usual = np.average(counts, weights=weights)
    rows = np.bincount(counts, weights)
    arrivals = (counts * rows[counts] + FEWEST_ROWS * usual) / (rows[counts - 1] + FEWEST_ROWS)
    true = np.maximum(arrivals - spurious, arrivals / 4)
    return np.log(true / max(usual - spurious, usual / 4)).astype(np.float32)


def _swapped(prior: Floats, marks: Floats, rates: Rates, weights: Floats) -> Floats:
    """Return each row's chance that all of its labels are another row's."""
    given = rates.spurious[:, None] + (1 - rates.missed - rates.spurious)[:, None] * prior
    usual = np.average(marks, axis=1, weights=weights)[:, None]
    own, other = (np.log(np.abs(1 - marks - one) + 1e-9).sum(axis=0) for one in (given, usual))
    # Where the inputs say little, any row might be another's, so only clear cases count.
    odds, share = other - own, 0.01
    for _ in range(SWAP_STEPS):
        chances = scipy.special.expit(odds + scipy.special.logit(share))
        share = float(np.average(chances * (chances > 0.5), weights=weights)) + 1e-6
    return chances.astype(np.float32)


def kind_of_sets(
    kind: LabelKind,
    logits: Floats,
    proba: Floats,
    sets: LabelSets,
    sample: Sample,
    inputs: Inputs | None,
) -> LabelKind:
    """Settle the kind as for classes, each set being one. `proba` is from `infer_sets`."""
    if kind.is_open:
        predicted = np.unique(logits > 0, axis=1, return_inverse=True)[1].ravel()
        disputed, some = ((logits > 0) != sets.marks).any(axis=0), np.flatnonzero(sets.is_labelled)
        shown = are_scattered_flips(predicted, np.abs(logits).min(axis=0), disputed, some, inputs)
        kind = kind.judged_by("labels", if_so=shown)
    rows = sets.is_checked & sets.is_labelled
    changed = (sets.checks != sets.marks).any(axis=0)[rows]
    if not rows.any() or (not len(sample) and changed.mean() >= ALL_CHANGED):
        return kind
    p_wrong = 1 - np.prod(1 - np.abs(proba - sets.marks)[:, rows], axis=0)
    return by_checks(kind, p_wrong, changed, sample.is_stale)


def tempered_sets(proba: Floats, sets: LabelSets, kind: LabelKind) -> Floats:
    """Believe as much of each given label's doubt as the kind of label allows."""
    rows = sets.is_labelled & ~sets.is_checked
    doubts = (proba - sets.marks)[:, rows]
    surprises = float((1 - np.prod(1 - np.abs(doubts), axis=0)).sum())
    proba[:, rows] -= (1 - kind.credence(surprises, rows.sum())) * doubts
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
