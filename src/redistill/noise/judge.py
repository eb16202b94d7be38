"""From the posterior of each row's true class to an audit of each given label."""

from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.noise.audit import Audit, statuses
from redistill.noise.evidence import BLANK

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

    @classmethod
    def of(
        cls, given: Ints, p_wrong: Floats, judged: Bools, top: Ints, chances: Floats
    ) -> "Judgement":
        """Flag the `judged` rows that are worth a look. A blank is given its likeliest class."""
        p_wrong, labelled = p_wrong * judged, given != BLANK
        flagged = p_wrong > flag_threshold(float(p_wrong[labelled].mean()))
        other = np.where(top[:, 0] == given, top[:, 1], top[:, 0])
        suggested = np.where(flagged | ~labelled, other, given)
        return cls(given, suggested, p_wrong, flagged, judged, top, chances)

    @property
    def noise_rate(self) -> float:
        """The estimated share of wrong labels, among the rows that have one."""
        return float(self.p_wrong[self.given != BLANK].mean())

    def chances(self, classes: int) -> Floats:
        """Return the class-major posterior, with what the likeliest classes leave spread evenly."""
        left = np.maximum(1 - self.top_probabilities.sum(axis=1), 0)
        chances = np.tile(left / max(classes - TOP, 1), (classes, 1))
        np.put_along_axis(chances, self.top_classes.T, self.top_probabilities.T, axis=0)
        return chances

    def suggesting(self, rows: Ints, chances: Floats) -> "Judgement":
        """Give unlabelled `rows` the classes that a model's class-major `chances` favour."""
        top, sure = _likeliest(chances)
        nothing = np.zeros(len(rows), bool)
        return self.replaced(
            rows, Judgement(self.given[rows], top[:, 0], 0.0 * nothing, nothing, nothing, top, sure)
        )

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
        rows = np.flatnonzero(checked != BLANK)
        sure, given = withheld(checked[rows], self.top_classes.shape[1]), self.given[rows]
        changed = (sure.given != given) & (given != BLANK)
        return self.replaced(rows, replace(sure, p_wrong=1.0 * changed, judged=self.judged[rows]))

    def replaced(self, rows: Ints, other: "Judgement") -> "Judgement":
        """Take `other` as the judgement of `rows`."""
        if not len(rows):
            return self
        fields = {name: values.copy() for name, values in vars(self).items() if name != "given"}
        for name, values in fields.items():
            values[rows] = getattr(other, name)
        return replace(self, **fields)

    def audit(self, classes: Labels, conflicts: Bools, checked: Bools | bool = False) -> Audit:
        status = statuses(self.judged, self.flagged, conflicts, checked)
        given = classes[self.given]
        if (self.given == BLANK).any():
            given = given.astype(object)
            given[self.given == BLANK] = None
        return Audit(given, classes[self.suggested], self.p_wrong, self.flagged, status)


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
    chances[given, rows] = own
    return Judgement.of(given, p_wrong, judged, *_likeliest(chances))


def _likeliest(chances: Floats) -> tuple[Ints, Floats]:
    """Return each row's likeliest classes and their chances. This overwrites `chances`."""
    rows, classes, found = np.arange(chances.shape[1]), [], []
    for _ in range(min(TOP, len(chances))):
        best = chances.argmax(axis=0)
        classes.append(best)
        found.append(chances[best, rows].astype(float))
        chances[best, rows] = -1
    return np.column_stack(classes), np.column_stack(found)


def flag_threshold(noise_rate: float) -> float:
    """Return the `p_wrong` above which a row is flagged.

    Errors that follow from the input are mostly invisible, so where a little noise is seen
    there is usually much more, and `p_wrong` runs low. Rows at twice the average are then
    worth a look. Labels that look clean get the benefit of the doubt.
    """
    return 0.5 if noise_rate < CLEAN_RATE else min(2 * noise_rate, 0.4)


def conflicting(identical: Ints, given: Ints) -> Bools:
    """Mark the rows whose input also appears under another label."""
    labelled = given != BLANK
    largest = np.full(identical.max() + 1, BLANK, given.dtype)
    np.maximum.at(largest, identical, given)
    disputed = np.zeros(len(largest), bool)
    disputed[identical[labelled & (given < largest[identical])]] = True
    return labelled & disputed[identical]
