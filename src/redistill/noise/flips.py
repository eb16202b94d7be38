"""The flip matrix: `flips[c, g]` is the chance that true class c is given label g."""

from collections.abc import Callable

import numpy as np
from scipy.special import betaln, gammaln

from redistill.arrays import Floats, Ints

SUREST_SHARE = 0.7
PRIOR_STRENGTHS = np.logspace(-1, 5, 19)


def surest_rows(scores: Floats, share: float = SUREST_SHARE) -> Ints:
    """Return, of the rows predicted as each class, the share with the widest margin."""
    predicted = scores.argmax(axis=0)
    everywhere = np.arange(len(predicted))
    rivals = scores.copy()
    rivals[predicted, everywhere] = -np.inf
    order = np.lexsort((rivals.max(axis=0) - scores[predicted, everywhere], predicted))
    counts = np.bincount(predicted)
    ranks = everywhere - (counts.cumsum() - counts)[predicted[order]]
    return order[ranks < share * counts[predicted[order]]]


def estimate_flips(scores: Floats, labels: Ints, weights: Floats | None = None) -> Floats:
    """Count predicted class against given label, where held-out class-major `scores` are surest.

    Maximum likelihood would not do here: a model of the given labels with no flips explains
    them just as well.
    """
    classes, sure = len(scores), surest_rows(scores)
    cells = scores.argmax(axis=0)[sure] * classes + labels[sure]
    counts = np.bincount(cells, None if weights is None else weights[sure], minlength=classes**2)
    return shrunk_flips(counts.reshape(classes, classes))


def shrunk_flips(counts: Floats) -> Floats:
    """Turn (true, given) counts into a flip matrix.

    Each class's rate is shrunk towards the shared rate, and its destinations towards all
    other classes alike. Both priors take the strength that makes the counts likeliest.
    """
    others = len(counts) - 1
    kept = counts.diagonal().astype(float)
    moved = counts - np.diag(kept)
    lost, cells = moved.sum(axis=1), moved[moved > 1e-3]
    rate = (lost.sum() + 0.5) / (counts.sum() + 1)

    a = _likeliest(
        lambda a: (
            betaln(lost + a * rate, kept + a * (1 - rate)) - betaln(a * rate, a * (1 - rate))
        ).sum()
    )
    b = _likeliest(
        lambda b: (
            (gammaln(b) - gammaln(lost + b)).sum()
            + (gammaln(cells + b / others) - gammaln(b / others)).sum()
        )
    )
    rates = (lost + a * rate) / (lost + kept + a)
    flips = (moved + b / others) * (rates / (lost + b))[:, None]
    np.fill_diagonal(flips, 1 - rates)
    return flips.astype(np.float32)


def _likeliest(log_evidence: Callable[[float], float]) -> float:
    return max(PRIOR_STRENGTHS, key=log_evidence)
