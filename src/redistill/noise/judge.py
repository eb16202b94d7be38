"""From held-out opinions and the flips to an audit of each given label."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.noise.audit import CONFLICT, NOT_JUDGED, OK, SUSPECT, Audit
from redistill.noise.posterior import posterior

TOP = 3


@dataclass(frozen=True, eq=False)
class Judgement:
    """An audit in class numbers, with each row's likeliest classes."""

    given: Ints
    p_wrong: Floats
    flagged: Bools
    judged: Bools
    top_classes: Ints  # (n, up to 3), likeliest first
    top_probabilities: Floats

    def spread(self, origin: Ints, given: Ints) -> "Judgement":
        """Repeat each row's judgement wherever `origin` points to it. At −1 there is none."""
        known = origin >= 0
        blank = withheld(given, self.top_classes.shape[1])
        return Judgement(
            given,
            np.where(known, self.p_wrong[origin], 0),
            known & self.flagged[origin],
            known & self.judged[origin],
            np.where(known[:, None], self.top_classes[origin], blank.top_classes),
            np.where(known[:, None], self.top_probabilities[origin], blank.top_probabilities),
        )

    def audit(self, classes: Labels, conflicts: Bools) -> Audit:
        status = np.select(
            [conflicts, ~self.judged, self.flagged], [CONFLICT, NOT_JUDGED, SUSPECT], OK
        )
        suggested = classes[self.top_classes[:, 0]]
        return Audit(classes[self.given], suggested, self.p_wrong, self.flagged, status)


def withheld(given: Ints, classes: int) -> Judgement:
    """Judge no row: each keeps its label."""
    nothing, ranks = np.zeros(len(given), bool), np.arange(min(TOP, classes))
    top = np.where(ranks == given[:, None], 0, ranks)
    top[:, 0] = given
    return Judgement(
        given, np.zeros(len(given)), nothing, nothing, top, 1.0 * (top == given[:, None])
    )


def judge(logits: Floats, flips: Floats, given: Ints, judged: Bools) -> Judgement:
    """Judge the rows in `judged` by their held-out, class-major logits."""
    rows = np.arange(len(given))
    chances = posterior(logits, flips[:, given])
    chances[:, ~judged] = given[~judged] == np.arange(len(flips))[:, None]
    own = chances[given, rows]
    chances[given, rows] = 0
    p_wrong = chances.sum(axis=0, dtype=float).clip(0, 1)  # 1 − own would round small ones away.
    chances[given, rows] = own
    top_classes, top_probabilities = [], []
    for _ in range(min(TOP, len(flips))):
        best = chances.argmax(axis=0)
        top_classes.append(best)
        top_probabilities.append(chances[best, rows].astype(float))
        chances[best, rows] = -1
    flagged = p_wrong > 0.5
    return Judgement(
        given,
        p_wrong,
        flagged,
        judged,
        np.column_stack(top_classes),
        np.column_stack(top_probabilities),
    )


def conflicting(identical: Ints, given: Ints) -> Bools:
    """Mark the rows whose input also appears under another label."""
    pairs = np.unique(np.column_stack([identical, given]), axis=0)
    return np.bincount(pairs[:, 0])[identical] > 1
