"""Models with one sigmoid for each label, and their held-out logits for every row."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from redistill.arrays import Floats
from redistill.linear.curvature import Spectrum
from redistill.linear.losses import Sigmoids
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK, fit_softmax
from redistill.noise.label_sets import LabelSets
from redistill.search.climb import descend
from redistill.search.problem import Problem, Split
from redistill.search.reader import LEAST_SIGNAL, Scores

TOLERANCE = 1e-3
MOST_PASSES = 40


@dataclass(frozen=True, eq=False)
class Family:
    """Fits on one set of features of the problem's rows."""

    problem: Problem[LabelSets]
    rows: Rows
    spectrum: Spectrum

    def fit(
        self, split: Split, loss: Sigmoids, penalty: float, start: LinearModel | None = None
    ) -> LinearModel:
        rows = self.rows.without(split.start, split.stop)
        if start is None:
            marks = self.problem.targets(rows.places())
            odds = (marks.sum(axis=1) + 0.5) / ((1 - marks).sum(axis=1) + 0.5)
            start = LinearModel(np.zeros((len(odds), rows.width), rows.dtype), np.log(odds))
        return fit_softmax(
            rows,
            loss,
            penalty / len(rows),
            start=start,
            spectrum=self.spectrum,
            tolerance=TOLERANCE,
            most_passes=MOST_PASSES,
        ).model

    def tuned(self, loss: Sigmoids, usual: float) -> tuple[float, Scores]:
        """Choose the penalty by held-out loss. Return it, and the fit to all rows."""
        latest: dict[Split, LinearModel] = {}

        def held_out(splits: list[Split], penalty: float) -> Floats:
            logits = []
            for split in splits:
                model = latest[split] = self.fit(split, loss, penalty, latest.get(split))
                blocks = self.rows.within(split.start, split.stop).blocks(BLOCK)
                logits += [model.logits(block) for _, block in blocks]
            return np.hstack(logits)

        def cost(penalty: float) -> float:
            logits = held_out(self.problem.splits(), penalty)
            held = slice(0, logits.shape[1])
            return float(loss(logits, held) @ self.problem.weights[held])

        penalty, fifths = descend(cost, usual, 2.0, most=8), self.problem.fifths()
        logits = held_out(fifths, penalty)
        return penalty, Scores(
            self.fit(self.problem.whole, loss, penalty, latest[fifths[0]]), logits
        )


def has_signal(problem: Problem[LabelSets], scores: Floats) -> bool:
    """Whether held-out scores favour the given labels by more than chance would."""
    favour = variance = 0.0
    for start, stop in pairwise(problem.bounds):
        ours, marks = scores[:, start:stop], problem.targets(slice(start, stop))
        ours, marks = (one - one.mean(axis=1, keepdims=True) for one in (ours, marks))
        favour += float((ours * marks).sum())
        # The spread is that of shuffled rows, doubled because each row also trains the others.
        variance += 2 * float(((ours @ ours.T) * (marks @ marks.T)).sum()) / (stop - start)
    return bool(favour >= LEAST_SIGNAL * np.sqrt(variance + 1e-12))
