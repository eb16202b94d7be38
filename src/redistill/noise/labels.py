"""Flip class labels. Each kind is a flip matrix, from which every row draws on its own.

Classes are in sorted order, as in scikit-learn's `classes_`, unless `classes` says otherwise.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.errors import InputError
from redistill.noise.checks import Seed, check_rate, one_per_row

ROW_SUM_TOLERANCE = 1e-3


def flip_random(
    y: ArrayLike, rate: float, *, classes: ArrayLike | None = None, random_state: Seed = None
) -> Labels:
    """With chance `rate`, give a row any one of the other classes.

    >>> flip_random(["cat", "dog", "cat"], 1.0).tolist()
    ['dog', 'cat', 'dog']
    """
    names, codes = _encode(y, classes)
    others = ~np.eye(len(names), dtype=bool)
    return names[_draw(codes, _spread(rate, others), random_state)]


def flip_pairs(
    y: ArrayLike, rate: float, *, classes: ArrayLike | None = None, random_state: Seed = None
) -> Labels:
    """With chance `rate`, give a row the next class. The last class goes to the first.

    >>> flip_pairs([0, 1, 2], 1.0).tolist()
    [1, 2, 0]
    """
    names, codes = _encode(y, classes)
    following = np.roll(np.eye(len(names), dtype=bool), 1, axis=1)
    return names[_draw(codes, _spread(rate, following), random_state)]


def flip_hierarchical(
    y: ArrayLike, rate: float, *, hierarchy: Mapping[Any, Hashable], random_state: Seed = None
) -> Labels:
    """With chance `rate`, give a row another class of its group.

    `hierarchy` maps each class to its group. A class alone in its group keeps its labels.
    """
    names, codes = _encode(y, None)
    missing = [name for name in names.tolist() if name not in hierarchy]
    if missing:
        raise InputError(f"The hierarchy has no group for {_listed(missing)}. Give each class one.")
    groups = [hierarchy[name] for name in names.tolist()]
    siblings = np.array([[group == other for other in groups] for group in groups])
    np.fill_diagonal(siblings, False)
    if not siblings.any():
        raise InputError("No two classes share a group of the hierarchy, so no label can flip.")
    return names[_draw(codes, _spread(rate, siblings), random_state)]


def flip_adversarial(
    y: ArrayLike,
    rate: float,
    *,
    probabilities: ArrayLike,
    hardest: int = 5,
    random_state: Seed = None,
) -> Labels:
    """With chance `rate`, give a row one of the `hardest` classes for its own.

    `probabilities` is `predict_proba` on these rows, from a model fitted to the clean labels.
    A class's hardest classes are the others with the most probability over its rows.
    """
    names, codes = _encode(y, None)
    scores = np.asarray(probabilities, dtype=float)
    if scores.shape != (len(codes), len(names)) or not np.isfinite(scores).all():
        raise InputError(
            f"probabilities must be finite, with a row for each of the {len(codes)} labels and "
            f"a column for each of the {len(names)} classes; its shape is {scores.shape}."
        )
    if not (isinstance(hardest, int | np.integer) and hardest >= 1):
        raise InputError(f"hardest must be a whole number of 1 or more; got {hardest!r}.")
    confusion = np.zeros((len(names), len(names)))
    np.add.at(confusion, codes, scores)
    np.fill_diagonal(confusion, -np.inf)
    ranked = np.argsort(-confusion, axis=1, kind="stable")[:, : min(hardest, len(names) - 1)]
    rivals = np.zeros(confusion.shape, dtype=bool)
    np.put_along_axis(rivals, ranked, True, axis=1)
    return names[_draw(codes, _spread(rate, rivals), random_state)]


def flip_by_matrix(
    y: ArrayLike, matrix: ArrayLike, *, classes: ArrayLike | None = None, random_state: Seed = None
) -> Labels:
    """Give a row of class `i` the class `j` with chance `matrix[i, j]`.

    >>> flip_by_matrix(["a", "b"], [[0, 1], [0, 1]]).tolist()
    ['b', 'b']
    """
    names, codes = _encode(y, classes)
    chances = np.asarray(matrix, dtype=float)
    if chances.shape != (len(names), len(names)):
        raise InputError(
            f"The flip matrix needs a row and a column for each of the {len(names)} classes; "
            f"its shape is {chances.shape}."
        )
    valid = (chances >= 0).all(axis=1) & (abs(chances.sum(axis=1) - 1) <= ROW_SUM_TOLERANCE)
    if not valid.all():
        raise InputError(
            "Each row of the flip matrix must hold chances of 0 or more that add up to 1. "
            f"Mend the row of {_listed(names[~valid].tolist())}."
        )
    return names[_draw(codes, chances, random_state)]


def _encode(y: ArrayLike, classes: ArrayLike | None) -> tuple[Labels, Ints]:
    """Return the classes, and each row's position among them."""
    try:
        seen, codes = np.unique(one_per_row(y), return_inverse=True)
    except TypeError as error:
        raise InputError("y mixes types or has missing labels. Give every row a class.") from error
    if (seen != seen).any():
        raise InputError("y has missing labels (NaN). Give every row a class.")
    names = seen if classes is None else np.asarray(classes)
    position = {name: index for index, name in enumerate(names.tolist())}
    if len(position) < max(len(names), 2):
        raise InputError(f"Flips need two or more distinct classes; got {names.tolist()!r}.")
    missing = [name for name in seen.tolist() if name not in position]
    if missing:
        raise InputError(f"y holds {_listed(missing)}, which the list of classes lacks.")
    return names, np.array([position[name] for name in seen.tolist()])[codes]


def _spread(rate: float, destinations: Bools) -> Floats:
    """Return the flip matrix that shares `rate` evenly among each class's destinations."""
    check_rate(rate)
    moved = rate * destinations / np.maximum(destinations.sum(axis=1, keepdims=True), 1)
    return moved + np.diag(1 - rate * destinations.any(axis=1))


def _draw(codes: Ints, matrix: Floats, random_state: Seed) -> Ints:
    """Draw each row's new class by inverting its class's cumulative chances."""
    draws = np.random.default_rng(random_state).random(len(codes))
    flipped = np.empty_like(codes)
    for code, cumulative in enumerate(matrix.cumsum(axis=1)):
        rows = codes == code
        flipped[rows] = np.searchsorted(cumulative / cumulative[-1], draws[rows], side="right")
    return flipped


def _listed(names: list[Any], most: int = 5) -> str:
    shown = ", ".join(map(repr, names[:most]))
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return f"{'class' if len(names) == 1 else 'classes'} {shown}{rest}"
