"""What each view of a text gains, on the training rows that the views are weighed by.

Kernel ridge is fitted to the given labels, or to the true ones, and each row's leave-one-out
prediction is scored against its true label. No test row is read.
"""

from collections.abc import Sequence

import numpy as np

from benchmarks.measuring import Scores
from benchmarks.real_errors.sets import RealSet
from redistill.arrays import Floats, Ints
from redistill.inputs import TEXT, fit_encoder
from redistill.inputs.text_views import VIEWS

_PENALTY = 2.0


def ablate_views(data: RealSet) -> Scores:
    results: Scores = {}

    def score(grams: Sequence[Floats], rows: Ints, usual: Floats) -> Floats:
        weighed = data.weigh_views(grams, rows, usual)
        mixes = {
            "The embedding alone": np.eye(len(VIEWS))[0],
            "N-grams alone": usual * [0, 0, 0, 1, 1],
            "No n-grams": usual * [1, 1, 1, 0, 0],
            "No inner layers": usual * [1, 0, 0, 1, 1],
            "All, at their usual weights": usual,
            "All, weighed for the set": weighed,
        }
        given, true = data.train["label"].to_numpy()[rows], data.true.to_numpy()[rows]
        classes = np.unique(np.r_[given, true])
        for name, weights in mixes.items():
            kernel = 1 + np.tensordot(weights / weights.sum(), grams, 1)
            inverse = np.linalg.inv(kernel + _PENALTY * np.eye(len(rows)))
            results[name] = {}
            for measure, labels in (("given", given), ("true", true)):
                targets = (labels[:, None] == classes).astype(float)
                held_out = targets - inverse @ targets / np.diag(inverse)[:, None]
                results[name][measure] = float(np.mean(classes[held_out.argmax(axis=1)] == true))
        return weighed

    texts = TEXT.from_items(data.train["text"].tolist())
    fit_encoder({"text": texts}, {"text": TEXT.name}, weigh_views=score)
    return results
