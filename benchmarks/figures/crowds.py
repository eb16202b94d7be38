"""Each annotator's accuracy as it is inferred without checks, on simulated tables."""

import numpy as np

import redistill
from benchmarks.figures.draws import Figures

ROWS, CLASSES, TURNOUT = 500, 3, 0.7
ACCURACIES = np.array([0.95, 0.8, 0.7, 0.6])


def of_crowd(seed: int) -> Figures:
    """The annotators err apart, and the classes overlap much or little by turns."""
    rng, shape = np.random.default_rng(seed), (ROWS, len(ACCURACIES))
    true = rng.integers(CLASSES, size=(ROWS, 1))
    x = (1 + seed % 2) * np.eye(CLASSES)[true[:, 0]] + rng.normal(size=(ROWS, CLASSES))
    slips = (rng.random(shape) > ACCURACIES) * rng.integers(1, CLASSES, shape)
    is_cast = rng.random(shape) < TURNOUT
    votes = np.where(is_cast, (true + slips) % CLASSES, np.nan)
    table = redistill.Classifier(annotators=True, random_state=seed).fit(x, votes).annotators_
    right = np.mean(slips == 0, axis=0, where=is_cast)
    errors = table["accuracy"].to_numpy() - right
    return {
        "annotators covered": float(np.mean((table["low"] <= right) & (right <= table["high"]))),
        "annotators off": float(errors.mean()),
        "best off": float(errors[0]),
    }
