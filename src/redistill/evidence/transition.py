"""The transition matrix: `transition[c, g]` is the chance that true class c is given label g.

Likelihood alone cannot identify it, since a model of the given labels with no flips explains them
as well. Its prior is therefore stated here: the rows of which a held-out model is surest are taken
to be of the class that it predicts, and the flips of other rows are like theirs.
"""

from collections.abc import Callable

import numpy as np
import scipy
from scipy import sparse

from redistill.arrays import Floats, Ints, copied, host, namespace
from redistill.evidence.posterior import probabilities

SUREST_SHARE = 0.7
PRIOR_STRENGTHS = np.logspace(-1, 5, 19)
# A weak model's own mistakes count as flips, and near a rate of one half that can erase a class.
# From there on only the very surest rows are counted, in classes that have enough of them.
HEAVY_NOISE = 0.48
STRICT_SHARE = 0.25
ENOUGH_ROWS = 100
EARLIER_ROWS = 20.0  # What the flips of earlier labels count for in a batch's.
EM_STEPS = 30


def estimate_transition(scores: Floats, labels: Ints, weights: Floats | None = None) -> Floats:
    """Count predicted class against given label, where held-out class-major `scores` are surest.

    This is an upper estimate, since an uncertain outcome is counted as a flip too.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    classes, rows = len(scores), np.flatnonzero(weights)
    predicted, margins = margins_of(scores)
    predicted, margins = predicted[rows], margins[rows]
    sizes, ranks = np.bincount(predicted), ranks_within(predicted, margins)

    def count(wanted: Floats) -> Floats:
        sure = weights[rows] * (ranks < wanted[predicted])
        cells = np.bincount(predicted * classes + labels[rows], sure, classes**2)
        return cells.astype(float).reshape(classes, classes)

    counts = count(SUREST_SHARE * sizes)
    if counts.trace() < (1 - HEAVY_NOISE) * counts.sum():
        counts = count(np.clip(ENOUGH_ROWS, STRICT_SHARE * sizes, SUREST_SHARE * sizes))
    return shrunk_transition(counts)


def margins_of(scores: Floats) -> tuple[Ints, Floats]:
    """Return each row's predicted class, and its lead over the next."""
    predicted, rows = host(scores.argmax(axis=0)), np.arange(scores.shape[1])
    rivals = copied(scores)
    rivals[predicted, rows] = -np.inf
    return predicted, host(scores[predicted, rows] - namespace(scores).amax(rivals, axis=0))


def ranks_within(predicted: Ints, margins: Floats) -> Ints:
    """Return each row's place in its predicted class, from 0 for the surest."""
    sizes, order = np.bincount(predicted), np.lexsort((-margins, predicted))
    return np.argsort(order) - (sizes.cumsum() - sizes)[predicted]


def adapted(earlier: Floats, logits: Floats, given: Ints) -> Floats:
    """Fit a batch's own transition matrix, as its labellers may be better or worse, or other.

    The logits are of the true class, so here the likelihood does identify it. EM first mixes three:
    the earlier one, none, and uniform flips. Each class then moves from that mixture as far as its
    rows ask. A class whose row of `earlier` is zero had no flips.
    """
    count, rows, proba = len(earlier), np.arange(len(given)), probabilities(logits)
    unchanged = np.eye(count)
    earlier = np.where(earlier.sum(axis=1, keepdims=True) > 0, earlier, unchanged)
    kinds = np.stack([earlier, unchanged, (1 - unchanged) / (count - 1)])
    fits = np.stack([(proba * kind[:, given]).sum(axis=0) for kind in kinds]) + 1e-12
    shares = imagined = np.array([0.98, 0.01, 0.01])
    for _ in range(10 * EM_STEPS):
        owned = shares * (fits @ (1 / (shares @ fits))) + EARLIER_ROWS * imagined
        shares = owned / owned.sum()
    transition = mixed = np.tensordot(shares, kinds, 1)
    labels = sparse.csr_array((np.ones(len(given)), (rows, given)), (len(given), count))
    for _ in range(EM_STEPS):
        joint = proba * transition[:, given]
        counts = joint / joint.sum(axis=0) @ labels + EARLIER_ROWS * mixed
        transition = counts / counts.sum(axis=1, keepdims=True)
    return np.asarray(transition)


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


def capped(transition: Floats, most_rates: Floats | None) -> Floats:
    """Scale each class's flips down to at most its rate in `most_rates`."""
    if most_rates is None:
        return transition
    moved = transition - np.diag(transition.diagonal())
    moved *= np.minimum(most_rates / moved.sum(axis=1), 1)[:, None].astype(moved.dtype)
    return moved + np.diag(1 - moved.sum(axis=1))


def likeliest_strength(log_evidence: Callable[[float], float]) -> float:
    """Return the strength of a prior under which the counts are likeliest."""
    return max(PRIOR_STRENGTHS, key=log_evidence)
