"""Checked rows, as the likelihood of the correction. So each check moves every row.

Rows share an error as far as they share a given label, a prior and their features. The checks also
say how far to trust the prior and the label at all, and whether errors run from the common classes
to the rare ones. Those are single numbers, so a few checks settle them even among many classes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import scipy

from redistill.arrays import Bools, Floats, Ints
from redistill.evidence.correction import corrected, fit_correction
from redistill.evidence.labels import BLANK
from redistill.evidence.posterior import probabilities
from redistill.intervals import Sample
from redistill.parallel import blocks

# From some rows to their (n_samples, n_features) features, centred, with a total variance of one.
Features: TypeAlias = Callable[[Ints], Floats]

# The prior standard deviations of the correction's terms, in logits.
OFFSET_SD, LABEL_SD, PRIOR_SD, FEATURE_SD = 0.3, 1.0, 1.0, 2.0
TRUST_SD, EVEN_SD = 0.6, 1.0
ALL_CHANGED = 0.9
FEW_CHECKS = 15


@dataclass(frozen=True, eq=False)
class Checked:
    """Rows whose true class is known.

    Attributes:
        truth: (n_classes, len(rows)). It is a mix where copies of a row were checked apart.
        is_telling: False for a list of corrections, which says nothing of how often labels are
            right, and so cannot speak for other rows.
        is_stale: Whether many rows have come or changed since the sample was drawn.
        worth: What each counts for, which is less if its reviewer is known to err.
    """

    rows: Ints
    truth: Floats
    is_telling: bool = True
    is_stale: bool = False
    worth: Floats | float = 1.0

    @classmethod
    def of(
        cls, rows: Ints, trusted: Ints, given: Ints, errors: Floats, classes: int, sample: Sample
    ) -> "Checked":
        """Each argument has an entry for each check. `errors` are their chances of being wrong."""
        distinct, places = np.unique(rows, return_inverse=True)
        counts = np.zeros((classes, len(distinct)), np.float32)
        np.add.at(counts, (trusted, places), 1)
        changed = np.count_nonzero((trusted != given) & (given != BLANK))
        is_telling = len(sample) or changed < ALL_CHANGED * len(rows)
        worth = np.bincount(places, (1 - errors * classes / (classes - 1)).clip(0) ** 2)
        truth, worth = counts / counts.sum(axis=0), worth / counts.sum(axis=0)
        return cls(distinct, truth, bool(is_telling), sample.is_stale, worth.astype(np.float32))

    def among(self, rows: Bools) -> "Checked":
        kept = rows[self.rows]
        worth = np.broadcast_to(self.worth, len(kept))[kept]
        return replace(self, rows=self.rows[kept], truth=self.truth[:, kept], worth=worth)


def with_checks(
    prior: Floats,
    label: Floats,
    marks: Callable[[Ints], Floats],
    checked: Checked,
    features: Features | None,
    *,
    rivals: bool = True,
) -> Floats:
    """Correct the log-posterior `prior + label`.

    Args:
        marks: Gives the class-major labels of some rows.
        rivals: Whether a row has one class. If not, each label has a sigmoid of its own.
    """
    link = probabilities if rivals else scipy.special.expit
    proba = link(prior)
    mean = proba.mean(axis=1, keepdims=True)
    even = -EVEN_SD * np.log(mean + 1e-3)

    # One or two surprises are not left to turn every row like them.
    reach = (len(checked.rows) / (len(checked.rows) + FEW_CHECKS)) ** 0.5

    def terms(rows: Ints) -> tuple[Floats, list[Floats], Floats]:
        basis = [
            np.full((len(rows), 1), OFFSET_SD, np.float32),
            LABEL_SD * marks(rows).T,
            PRIOR_SD * (proba[:, rows] - mean).T,
            *([] if features is None else [FEATURE_SD * features(rows)]),
        ]
        own = prior[:, rows], label[:, rows]
        tied = [reach * TRUST_SD * one for one in own]
        return own[0] + own[1], [*tied, even], reach * np.hstack(basis)

    def loss(logits: Floats) -> tuple[float, Floats]:
        chances, truth = link(logits), checked.truth
        fits = truth * np.log(chances + 1e-30)
        if not rivals:
            fits += (1 - truth) * np.log(link(-logits) + 1e-30)
        return -float((fits * checked.worth).sum()), (chances - truth) * checked.worth

    weights, rows = fit_correction(*terms(checked.rows), loss), np.arange(prior.shape[1])
    return np.hstack([corrected(*terms(rows[at]), *weights) for at in blocks(len(rows), 1024)])
