"""Whether the labels by themselves show that they are judged, and flipped.

They do if a model all but knows each row's class, and the labels still leave it at one rate in
every class. An outcome can have such flat chances too, but then it follows a simple rule of the
columns, such as a category or a threshold, and not clouds of rows with a gap between them.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy
from scipy import sparse

from redistill.arrays import Bools, Floats, Ints, Matrix, evenly
from redistill.evidence.transition import ranks_within

Inputs: TypeAlias = Callable[[Ints], Matrix | None]  # Gives the columns of some rows, if known.

FEWEST_FLIPS, FEWEST_ROWS = 5, 3  # Among the surer half: of all classes, and of one that counts.
# What disputes may rise by from the surer half of the rows to all: as a share of that half's lead
# over chance, and of its own rate of disputes.
RISE_OF_LEAD, RISE_OF_RATE = 0.2, 0.8
UNEVEN_RATES = 0.12  # Their standard deviation between classes, over their mean.
MOST_ROWS, MOST_LEVELS = 3000, 12
BY_RULE = 0.95  # The share of the predictions that a simple rule gives.
IN_THE_GAP = 0.1  # The share of a class within a quarter of its median distance from the boundary.


def are_scattered_flips(
    predicted: Ints, margins: Floats, disputed: Bools, rows: Ints, inputs: Inputs | None
) -> bool:
    """Judge `rows` by each one's held-out class, its lead, and whether its label differs."""
    predicted, sizes = predicted[rows], np.bincount(predicted[rows])
    surer = ranks_within(predicted, margins[rows]) < sizes[predicted] / 2
    if not (len(rows) and _are_flat(predicted, disputed[rows], surer)):
        return False
    some = evenly(len(rows), MOST_ROWS)
    x = inputs(rows[some]) if inputs else None
    return x is None or not _follow_a_rule(x, predicted[some])


def _are_flat(predicted: Ints, disputed: Bools, surer: Bools) -> bool:
    counts, flips = np.bincount(predicted[surer]), np.bincount(predicted[surer], disputed[surer])
    counts, flips = counts[counts >= FEWEST_ROWS], flips[counts >= FEWEST_ROWS]
    rate = flips.sum() / max(counts.sum(), 1)
    if len(counts) < 2 or not FEWEST_FLIPS <= flips.sum() < counts.sum():
        return False
    rise, error = disputed.mean() - rate, disputed.std() / np.sqrt(len(disputed))
    lead = 1 - rate - ((counts / counts.sum()) ** 2).sum()
    squares = ((flips - rate * counts) ** 2 / counts).sum() / (rate * (1 - rate))
    allowed = scipy.special.chdtri(len(counts) - 1, 0.01 / (len(counts) - 1))
    allowed = max(allowed, len(counts) + UNEVEN_RATES**2 * counts.sum() * rate / (1 - rate))
    return bool(rise + error <= min(RISE_OF_LEAD * lead, RISE_OF_RATE * rate) and squares < allowed)


def _follow_a_rule(x: Matrix, predicted: Ints) -> bool:
    """Try a small tree of all the columns, and a whole one of those that have few values."""
    from sklearn.tree import DecisionTreeClassifier

    if (leaves := 2 * len(np.unique(predicted))) > len(predicted) / 2:  # Too few rows to show one.
        return False
    if sparse.issparse(x):  # A rule needs common columns.
        x = sparse.csc_array(x)
        x = x[:, np.argsort(-np.diff(x.indptr))[:MOST_ROWS]].toarray()
    x = np.asarray(x, np.float32)
    is_few = np.count_nonzero(np.diff(np.sort(x, axis=0), axis=0), axis=0) < MOST_LEVELS
    for columns, most in ((np.flatnonzero(is_few), None), (np.arange(len(is_few)), leaves)):
        if len(columns):
            tree = DecisionTreeClassifier(max_leaf_nodes=most, random_state=0)
            tree.fit(x[::2, columns], predicted[::2])
            if tree.score(x[1::2, columns], predicted[1::2]) >= BY_RULE:
                return most is None or not _have_gaps(x[:, ~is_few], predicted)
    return False


def _have_gaps(x: Floats, predicted: Ints) -> bool:
    """Whether the rows thin out at the boundaries of Fisher's discriminant."""
    codes = np.unique(predicted, return_inverse=True)[1]
    marks = np.eye(codes.max() + 1)[codes]
    means = marks.T @ x / marks.sum(axis=0)[:, None]
    # Only the columns that part the classes best, lest many others do it by chance.
    spreads = (x - means[codes]).std(axis=0) + 1e-9
    best = np.argsort(-means[codes].std(axis=0) / spreads)[: len(x) // 20]
    x, means = x[:, best] / spreads[best], means[:, best] / spreads[best]
    within = x - means[codes]
    pulls = np.linalg.solve(within.T @ within / len(x) + 1e-3 * np.eye(len(best)), means.T)
    scores = x @ pulls - (means * pulls.T).sum(axis=1) / 2
    leads = (scores * marks).sum(axis=1) - np.where(marks > 0, -np.inf, scores).max(axis=1)
    near = [np.mean(own < np.median(own) / 4) for own in (leads[one > 0] for one in marks.T)]
    return bool(np.mean(near) < IN_THE_GAP)
