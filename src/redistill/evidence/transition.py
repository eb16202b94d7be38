"""The transition matrix: `transition[c, g]` is the chance that true class c is given label g."""

from collections.abc import Callable

import numpy as np
import scipy

from redistill.arrays import Floats, Ints, copied, host, namespace

SUREST_SHARE = 0.7
PRIOR_STRENGTHS = np.logspace(-1, 5, 19)
# A weak model's own mistakes count as flips, and near a rate of one half that can erase a class.
# From there on only the very surest rows are counted, in classes that have enough of them.
HEAVY_NOISE = 0.48
STRICT_SHARE = 0.25
ENOUGH_ROWS = 100


def estimate_transition(scores: Floats, labels: Ints, weights: Floats | None = None) -> Floats:
    """Count predicted class against given label, where held-out class-major `scores` are surest.

    This is an upper estimate, since an uncertain outcome is counted as a flip too. Maximum
    likelihood would not do: a model of the given labels with no flips explains them as well.
    """
    classes, predicted = len(scores), host(scores.argmax(axis=0))
    sizes = np.bincount(predicted)
    ranks = _ranks_by_margin(scores, predicted, sizes)
    weights = np.ones(len(labels)) if weights is None else weights

    def count(wanted: Floats) -> Floats:
        sure = weights * (ranks < wanted[predicted])
        cells = np.bincount(predicted * classes + labels, sure, classes**2)
        return cells.astype(float).reshape(classes, classes)

    counts = count(SUREST_SHARE * sizes)
    if counts.trace() < (1 - HEAVY_NOISE) * counts.sum():
        counts = count(np.clip(ENOUGH_ROWS, STRICT_SHARE * sizes, SUREST_SHARE * sizes))
    return shrunk_transition(counts)


def _ranks_by_margin(scores: Floats, predicted: Ints, sizes: Ints) -> Ints:
    """Rank the rows within each predicted class, from 0 for the widest margin."""
    rows = np.arange(len(predicted))
    rivals = copied(scores)
    rivals[predicted, rows] = -np.inf
    margins = host(scores[predicted, rows] - namespace(scores).amax(rivals, axis=0))
    order = np.lexsort((-margins, predicted))
    return np.argsort(order) - (sizes.cumsum() - sizes)[predicted]


def shrunk_transition(counts: Floats) -> Floats:
    """Turn (true, given) counts into a transition matrix.

    Each class's rate is shrunk towards the shared rate, and its destinations towards all
    other classes alike. Both priors take the strength that makes the counts likeliest.
    """
    others = len(counts) - 1
    kept = counts.diagonal().astype(float)
    moved = counts - np.diag(kept)
    lost, cells = moved.sum(axis=1), moved[moved > 1e-3]
    rate = (lost.sum() + 0.5) / (counts.sum() + 1)

    a = likeliest_strength(
        lambda a: (
            scipy.special.betaln(lost + a * rate, kept + a * (1 - rate))
            - scipy.special.betaln(a * rate, a * (1 - rate))
        ).sum()
    )
    b = likeliest_strength(
        lambda b: (
            (scipy.special.gammaln(b) - scipy.special.gammaln(lost + b)).sum()
            + (scipy.special.gammaln(cells + b / others) - scipy.special.gammaln(b / others)).sum()
        )
    )
    rates = (lost + a * rate) / (lost + kept + a)
    transition = (moved + b / others) * (rates / (lost + b))[:, None]
    np.fill_diagonal(transition, 1 - rates)
    return transition.astype(np.float32)


def capped(transition: Floats, most_rates: Floats) -> Floats:
    """Scale each class's flips down to at most its rate in `most_rates`."""
    moved = transition - np.diag(transition.diagonal())
    moved *= np.minimum(most_rates / moved.sum(axis=1), 1)[:, None].astype(moved.dtype)
    return moved + np.diag(1 - moved.sum(axis=1))


def likeliest_strength(log_evidence: Callable[[float], float]) -> float:
    """Return the strength of a prior under which the counts are likeliest."""
    return max(PRIOR_STRENGTHS, key=log_evidence)
