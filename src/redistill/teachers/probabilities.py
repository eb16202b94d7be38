"""Reading any model's held-out probabilities of the given labels."""

from collections.abc import Sequence

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.labels import Evidence
from redistill.linear.model import LinearModel
from redistill.teachers.calibration import Calibrator, Scores

FLOOR = 0.05  # Shared between the classes. Forests and neighbours give exact zeros.
FEWEST_CLOSE_CALLS = 30
TOO_GOOD = 0.9


def with_logs(proba: Floats) -> Floats:
    """Stack class-major probabilities on their logarithms. A reading is linear in the two."""
    return np.vstack([proba, np.log(proba + FLOOR / len(proba))]).astype(np.float32)


def logs_alone(classes: int) -> LinearModel:
    """Return the model that picks the logarithms out of `with_logs`."""
    return _picking(classes, classes)


def calibrator_of(
    proba: Floats, evidence: Evidence, indices: Ints, weights: Floats, bounds: Sequence[int]
) -> Calibrator:
    """`proba` are class-major and held out, for the rows `indices` of the evidence."""
    shares, logs = np.vsplit(with_logs(proba), 2)
    given = Scores(_picking(len(shares), 0), shares)
    return Calibrator(
        evidence, indices, weights, bounds, given, [Scores(logs_alone(len(logs)), logs)]
    )


def looks_fitted(proba: Floats, given: Ints) -> bool:
    """Whether the labels side with the model even where it is least sure, as if it had seen them.

    Held-out probabilities are often wrong in their closest calls, even when labels are clean.
    """
    runner_up, best = np.partition(proba, -2, axis=0)[-2:]
    close = np.argsort(best - runner_up)[: max(len(given) // 10, FEWEST_CLOSE_CALLS)]
    agrees = proba[:, close].argmax(axis=0) == given[close]
    return len(close) >= FEWEST_CLOSE_CALLS and bool(agrees.mean() > TOO_GOOD)


def _picking(classes: int, first: int) -> LinearModel:
    return LinearModel(
        np.eye(classes, 2 * classes, first, np.float32), np.zeros(classes, np.float32)
    )
