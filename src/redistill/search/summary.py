"""What a search found, for reports."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Summary:
    """Classes are numbered as in `classes_`.

    Attributes:
        method: The model that was kept, in words.
        settings: What the search chose.
        flips: The chance that a true class (row) is given a label (column).
        noise_rate: The estimated share of wrong labels.
        class_noise: The same among the rows with each given label.
        recall: Our held-out recall of each given label; NaN if no such row was held out.
        plain_recall: The plain model's.
        xi: The values of ξ at which the paper's student was tried.
        xi_agreement: Its held-out agreement with the given labels at each.
        top_classes: Each row's likeliest true classes, up to three.
        top_probabilities: Their chances.
    """

    method: str
    settings: dict[str, float | int | str]
    flips: Floats
    noise_rate: float
    class_noise: Floats
    recall: Floats
    plain_recall: Floats
    xi: Floats
    xi_agreement: Floats
    top_classes: Ints
    top_probabilities: Floats


def mean_by_class(values: Floats, labels: Ints, classes: int) -> Floats:
    counts = np.bincount(labels, minlength=classes)
    return np.bincount(labels, values, minlength=classes) / np.where(counts, counts, np.nan)
