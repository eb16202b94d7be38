"""Classes for rows that have no labels, from phrases that describe the classes.

A phrase lies far from the texts that it stands for, so its matches are only a start. They are
spread along the graph of nearest neighbours, and joined by each row's likeness to the other rows
of each class. Arrays are (n_samples, n_classes).
"""

from collections.abc import Sequence

import numpy as np
import scipy
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix, evenly
from redistill.parallel import blocks

SHARPNESS, NEIGHBOURS, STEPS, OWN_SHARE = 4.0, 10, 12, 0.25
MOST_NEIGHBOURS_SOUGHT, WIDTH = 10_000, 256


def best_matches(views: Sequence[tuple[Matrix, Matrix]], owners: Ints) -> Ints:
    """Each view has the features of the rows, and of the phrases of the classes `owners`."""
    marks = (owners == np.arange(owners.max() + 1)[:, None]).astype(np.float32)
    marks /= marks.sum(axis=1, keepdims=True)
    dense = [_dense(*view) for view in views]
    each = [_standard(_centred(rows) @ _centred(marks @ said).T) for rows, said in dense]
    beliefs = first = scipy.special.softmax(_evened(SHARPNESS * np.mean(each, axis=0)), axis=1)
    links = _links(points := _centred(dense[0][0]))
    for _ in range(STEPS):
        beliefs = OWN_SHARE * first + (1 - OWN_SHARE) * (links @ beliefs)
    logits = _evened(np.log(beliefs + 1e-6))
    members = scipy.special.softmax(3 * logits, axis=1)
    sums = members.T @ points
    inner = points @ sums.T
    lengths = (sums**2).sum(axis=1) - members * (2 * inner - members)
    likeness = (inner - members) / np.sqrt(np.maximum(lengths, 1e-6))
    return (_standard(logits) + _standard(likeness)).argmax(axis=1)


def _dense(rows: Matrix, phrases: Matrix) -> tuple[Floats, Floats]:
    if not sparse.issparse(rows):
        return rows, phrases
    from sklearn.utils.extmath import randomized_svd

    axes = randomized_svd(rows, WIDTH, random_state=0)[2].T
    return rows @ axes, phrases @ axes


def _centred(rows: Floats) -> Floats:
    rows = rows - rows.mean(axis=0)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def _standard(scores: Floats) -> Floats:
    return scores / max(scores.std(), 1e-9)


def _evened(logits: Floats) -> Floats:
    """Some phrases are near to every text. Go half of the way to classes of one size."""
    offsets = np.zeros(logits.shape[1], np.float32)
    for _ in range(STEPS):
        shares = scipy.special.softmax(logits + offsets, axis=1).mean(axis=0)
        offsets -= np.log(shares * len(shares) + 1e-9)
    return logits + offsets / 2


def _links(points: Floats) -> sparse.csr_array:
    """Return the matrix that takes the mean over each row's neighbours, either way."""
    among, count = evenly(len(points), MOST_NEIGHBOURS_SOUGHT), len(points)
    others, wanted, nearest = points[among], min(NEIGHBOURS, len(among) - 1), []
    for block in blocks(count, 2048):
        near = points[block] @ others.T
        near[np.arange(count)[block, None] == among] = -np.inf
        nearest.append(among[np.argpartition(-near, wanted, axis=1)[:, :wanted]])
    ends = np.arange(count).repeat(wanted), np.vstack(nearest).ravel()
    links = sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), (count, count))
    links = links + links.T
    return sparse.csr_array(links / np.maximum(links.sum(axis=1), 1)[:, None])
