"""What is read from a posterior: the audit, the share of errors and its range, and the verdict."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from redistill.arrays import Bools, Floats, Ints
from redistill.evidence.kinds import FEWEST_SLIPS, LabelKind
from redistill.evidence.scattered import FEWEST_FLIPS
from redistill.figures.audit import Audit, statuses
from redistill.figures.summary import Checks, noise_figures
from redistill.figures.verdict import (
    FEWEST_ROWS,
    NEGLIGIBLE_SHARE_OF_ERROR,
    Basis,
    Verdict,
    decide,
    fall_back,
)
from redistill.intervals import Estimate, Sample, mean_and_error
from redistill.regression.posterior import TargetPosterior
from redistill.regression.trees import RidgeAndTrees

# Folds share training rows, so chance alone passes the usual 2 standard errors too often.
SIGNAL_Z = 3.0
# So many sound targets may be flagged for no better reason than that the mixture is inexact.
FALSE_FLAGS = 0.03


@dataclass(frozen=True, eq=False)
class RegressionSearch:
    """The model that was delivered, and how many of the targets are wrong.

    Attributes:
        method: The model, in plain words.
        settings: Its `alpha` and number of `landmarks` (0 without a lift).
        noise_rate: The estimated share of targets that are gross errors.
        checks: What the checked rows show, if there were any.
        noise_range: What that share may be: by random checks, its 95% interval.
        scatter: Predicts a number that rises with how far a row's sound target may stray.
        usual: What a later batch is compared with. For some rows, the given target, its held-out
            prediction and scatter, and the checked target: (4, n_rows).
        kind: The kind of label, and what settled it.
    """

    method: str
    settings: dict[str, float]
    noise_rate: float
    checks: Checks | None = None
    noise_range: tuple[float, float] | None = None
    scatter: RidgeAndTrees | None = None
    usual: Floats | None = None
    kind: LabelKind | None = None


def read_posterior(
    posterior: TargetPosterior, judged: Bools, inputs: Ints, drawn: Sample
) -> tuple[Audit, RegressionSearch]:
    """Return the audit and its summary. `inputs` is equal for rows with the same input."""
    evidence, flagged = posterior.evidence, posterior.flagged & judged
    given, is_checked, p_wrong = evidence.given, evidence.is_checked, posterior.p_wrong
    # Repeated measurements always differ a little, so only a flagged one is a conflict.
    largest = np.full(len(given), np.nan)
    np.fmax.at(largest, inputs, given)
    disputed = np.bincount(inputs, given < largest[inputs])[inputs] > 0
    status = statuses(judged, flagged, flagged & disputed, is_checked)
    audit = Audit(given.copy(), posterior.expected, p_wrong, flagged, status)

    labelled, checks, bounds, kind = ~np.isnan(given), None, (0.0, 1.0), evidence.kind
    if is_checked.any():
        changed, usable = is_checked & (p_wrong > 0), drawn.within(labelled)
        # The fit saw the checks, so it has no opinion of those rows to sharpen the estimate with.
        share = usable.share(changed, np.zeros(len(given))) if len(usable) >= FEWEST_ROWS else None
        checks = Checks(
            int(is_checked.sum()),
            len(drawn),
            int(changed.sum()),
            share,
            unmeasured=drawn.unmeasured,
        )
        is_shown = changed.sum() >= max(FEWEST_SLIPS, FALSE_FLAGS * is_checked.sum())
        kind = kind.judged_by("checks", if_so=is_shown)
    if (rows := judged & labelled & ~is_checked).any():
        shown = float(np.mean((p_wrong * flagged)[rows]))
        least = shown - FALSE_FLAGS**2 / shown if shown > FALSE_FLAGS else 0.0
        bounds = least, most_swapped(given[rows], posterior.expected[rows])
        kind = kind.judged_by("targets", if_so=least > 0 and flagged.sum() >= FEWEST_FLIPS)
    weights = evidence.weights * labelled
    figures = noise_figures(float(weights @ p_wrong / (weights.sum() or 1)), bounds, checks, kind)
    return audit, RegressionSearch("", {}, checks=checks, **figures)


def most_swapped(targets: Floats, predicted: Floats) -> float:
    """Return the largest share of errors that held-out predictions leave room for.

    Another row's target would be far from the prediction on a share of rows that shuffling shows.
    Were every far target such an error, they would be that share of all the errors.
    """
    order = np.lexsort((predicted, targets))  # The caller's order of rows must not matter.
    others = np.random.default_rng(0).permutation(targets[order])
    misses, shuffled = np.abs(targets - predicted), np.abs(others - predicted[order])
    most = [
        Estimate.wilson(np.mean(misses > far), len(misses)).high / np.mean(shuffled > far)
        for far in np.quantile(misses, 1 - np.geomspace(0.02, 0.5, 6))
        if (shuffled > far).any()
    ]
    return float(min([*most, 1.0]))


def has_signal(targets: Floats, predicted: Floats, weights: Floats, cv_groups: Ints) -> bool:
    """Whether held-out predictions rank the targets better than chance."""
    ranks = scipy.stats.rankdata([targets, predicted], axis=1) / (len(targets) + 1) - 0.5
    mean, error = mean_and_error(ranks[0] * ranks[1], weights=weights, groups=cv_groups)
    return mean > SIGNAL_Z * error


def judge_student(
    posterior: TargetPosterior, ours: Floats, plain: Floats, cv_groups: Ints
) -> Verdict:
    """Compare held-out predictions of the trusted targets, and keep the plain model unless it lost.

    The student chose which targets to trust, so a small gain is no proof.
    """
    weights = posterior.evidence.weights * posterior.trust
    rows = np.flatnonzero(weights)
    compared = posterior.evidence.targets[rows], ours[rows], plain[rows]
    verdict = compare_errors(
        *compared, basis="given labels", weights=weights[rows], groups=cv_groups[rows]
    )
    if verdict.gain > (verdict.high - verdict.gain) / 2:
        return verdict
    outcome = decide(0, 0, rows=verdict.rows, negligible=0)
    return fall_back(replace(verdict, outcome=outcome, gain=0.0, low=0.0, high=0.0))


def compare_errors(
    targets: Floats,
    ours: Floats,
    plain: Floats,
    *,
    basis: Basis,
    weights: Floats | None = None,
    groups: Ints | None = None,
) -> Verdict:
    """Compare two regressors' predictions by RMSE, with a paired 95% interval."""
    squares = [(np.asarray(targets, dtype=float) - model) ** 2 for model in (ours, plain)]
    our_error, plain_error = (float(np.average(one, weights=weights)) ** 0.5 for one in squares)
    saved, error = mean_and_error(squares[1] - squares[0], weights=weights, groups=groups)
    draws = len(targets) if groups is None else len(np.unique(groups))
    # a − b = (a² − b²) / (a + b) turns a difference of mean squares into one of their roots.
    total = our_error + plain_error or 1.0
    gain = saved / total
    reach = float(scipy.special.stdtrit(max(draws - 1, 1), 0.975)) * error / total
    low, high = gain - reach, gain + reach
    negligible = NEGLIGIBLE_SHARE_OF_ERROR * plain_error
    outcome = decide(low, high, rows=len(targets) if draws > 1 else 0, negligible=negligible)
    return Verdict(outcome, basis, "RMSE", gain, low, high, len(targets))
