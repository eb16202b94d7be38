"""From the posterior of each row's true class to an audit of each given label."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.noise.audit import CHECKED, CONFLICT, NOT_JUDGED, OK, SUSPECT, Audit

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

    def settled(self, checked: Ints) -> "Judgement":
        """Defer to each checked label. At −1 there is none."""
        known = checked >= 0
        sure = withheld(np.maximum(checked, 0), self.top_classes.shape[1])
        return Judgement(
            self.given,
            np.where(known, checked, self.suggested),
            np.where(known, checked != self.given, self.p_wrong),
            self.flagged & ~known,
            self.judged,
            np.where(known[:, None], sure.top_classes, self.top_classes),
            np.where(known[:, None], sure.top_probabilities, self.top_probabilities),
        )

    def audit(self, classes: Labels, conflicts: Bools, checked: Bools | bool = False) -> Audit:
        cases = [np.broadcast_to(checked, len(conflicts)), conflicts, ~self.judged, self.flagged]
        status = np.select(cases, [CHECKED, CONFLICT, NOT_JUDGED, SUSPECT], OK)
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


def judge(chances: Floats, given: Ints, judged: Bools) -> Judgement:
    """Judge the rows in `judged` by the class-major posterior of their true class."""
    rows = np.arange(len(given))
    chances = np.where(judged, chances, given == np.arange(len(chances))[:, None])
    own = chances[given, rows]
    chances[given, rows] = 0
    # Each form keeps the order of the values at its own end.
    p_wrong = np.where(own < 0.5, 1 - own.astype(float), chances.sum(axis=0, dtype=float))
    runner_up = chances.argmax(axis=0)
    chances[given, rows] = own
    top_classes, top_probabilities = [], []
    for _ in range(min(TOP, len(chances))):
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
