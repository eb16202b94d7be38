"""From held-out opinions and the flips to an audit of each given label."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.noise.audit import CONFLICT, NOT_JUDGED, OK, SUSPECT, Audit
from redistill.noise.posterior import posterior

TOP = 3
CLEAN_RATE = 0.02


@dataclass(frozen=True, eq=False)
class Judgement:
    """An audit in class numbers, with each row's likeliest classes."""

    given: Ints
    suggested: Ints  # The likeliest other class if the row is flagged, or else its own.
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
            np.where(known, self.suggested[origin], given),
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
        suggested = classes[self.suggested]
        return Audit(classes[self.given], suggested, self.p_wrong, self.flagged, status)


def withheld(given: Ints, classes: int) -> Judgement:
    """Judge no row: each keeps its label."""
    nothing, ranks = np.zeros(len(given), bool), np.arange(min(TOP, classes))
    top = np.where(ranks == given[:, None], 0, ranks)
    top[:, 0] = given
    return Judgement(
        given, given, np.zeros(len(given)), nothing, nothing, top, 1.0 * (top == given[:, None])
    )


def judge(logits: Floats, flips: Floats, given: Ints, judged: Bools) -> Judgement:
    """Judge the rows in `judged` by their held-out, class-major logits."""
    rows = np.arange(len(given))
    chances = posterior(logits, flips[:, given])
    chances[:, ~judged] = given[~judged] == np.arange(len(flips))[:, None]
    own = chances[given, rows]
    chances[given, rows] = 0
    # Each form keeps the order of the values at its own end.
    p_wrong = np.where(own < 0.5, 1 - own.astype(float), chances.sum(axis=0, dtype=float))
    runner_up = chances.argmax(axis=0)
    chances[given, rows] = own
    top_classes, top_probabilities = [], []
    for _ in range(min(TOP, len(flips))):
        best = chances.argmax(axis=0)
        top_classes.append(best)
        top_probabilities.append(chances[best, rows].astype(float))
        chances[best, rows] = -1
    flagged = p_wrong > flag_threshold(float(p_wrong.mean()))
    return Judgement(
        given,
        np.where(flagged, runner_up, given),
        p_wrong,
        flagged,
        judged,
        np.column_stack(top_classes),
        np.column_stack(top_probabilities),
    )


def flag_threshold(noise_rate: float) -> float:
    """Return the `p_wrong` above which a row is flagged.

    Errors that follow from the input are mostly invisible, so where a little noise is seen
    there is usually much more, and `p_wrong` runs low. Rows at twice the average are then
    worth a look. Labels that look clean get the benefit of the doubt.
    """
    return 0.5 if noise_rate < CLEAN_RATE else min(2 * noise_rate, 0.4)


def conflicting(identical: Ints, given: Ints) -> Bools:
    """Mark the rows whose input also appears under another label."""
    pairs = np.unique(np.column_stack([identical, given]), axis=0)
    return np.bincount(pairs[:, 0])[identical] > 1
