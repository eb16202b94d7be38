"""Pairs of classes whose labels say little of which of the two a row is."""

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints

LEAST_OVERLAP = 0.6
FEWEST_ROWS = 10  # With each label.
LEAST_MASS = 0.5  # Of the rows with either label, the share that is believed to be of the two.


def overlapping_classes(given: Ints, top: Ints, proba: Floats) -> list[tuple[int, int, float]]:
    """Compare the mean posterior of the rows with each label, over the pair's two classes.

    An overlap of 1 says that both labels are given to the same rows, however unevenly. Labels that
    are swapped at a rate r have one of 2r. The rarer class of each pair comes first.

    Args:
        given: (n_samples,), with −1 for no label.
        top: (n_samples, n_top): each row's likeliest classes, whose chances are `proba`.
    """
    rows, count = np.flatnonzero(given >= 0), int(max(given.max(), top.max())) + 1
    sizes = np.bincount(given[rows], minlength=count)
    means = sum(
        sparse.csr_array((proba[rows, rank], (given[rows], top[rows, rank])), (count, count))
        for rank in range(top.shape[1])
    ).toarray()  # type: ignore[union-attr]
    means /= np.maximum(sizes, 1)[:, None]  # Row: given label. Column: true class.
    own = means.diagonal()
    shared, mass = np.minimum(means, own), means + own
    shared, mass = shared + shared.T, (mass + mass.T) / 2
    overlap, is_large = shared / np.maximum(mass, 1e-9), sizes >= FEWEST_ROWS
    is_pair = (overlap >= LEAST_OVERLAP) & (mass >= LEAST_MASS) & np.outer(is_large, is_large)
    pairs = [sorted(pair, key=sizes.__getitem__) for pair in np.argwhere(np.triu(is_pair, 1))]
    found = [(int(first), int(second), float(overlap[first, second])) for first, second in pairs]
    return sorted(found, key=lambda pair: -pair[2])
