"""Linear softmax models of the scaled features: the plain teacher and those that start from it."""

from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.linear.curvature import Spectrum
from redistill.linear.features import Scaling
from redistill.linear.losses import HardLabels, Likelihood, Loss, SoftTargets
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK, fit_softmax
from redistill.noise.evidence import Evidence, Flips, SingleLabels
from redistill.noise.posterior import probabilities
from redistill.search.problem import Problem, Split
from redistill.search.verdict import mean_and_error

PENALTIES = 10.0 ** np.arange(1, -5.1, -0.5)  # On the summed loss, strongest first.
USUAL_PENALTY = 1.0
AWARE_PENALTY = 1 / 4
XIS = (0.0, 0.5, 1.0, 1.5, 2.0)
SEARCH_TOLERANCE = 3e-3
FINAL_TOLERANCE = 3e-4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model for each split, and their logits on the rows they were not fitted to."""

    models: list[LinearModel]
    held_out: Floats
    hits: Floats  # 1 where the prediction is the given label.
    agreement: float
    loss: float


class Probes:
    """`emphasis` weights the rows when fitting or scoring against the given labels."""

    def __init__(self, problem: Problem[Evidence], scaling: Scaling, emphasis: Floats) -> None:
        self.problem, self.splits = problem, problem.splits()
        self.rows = Rows.of(scaling.take(problem.features, problem.order), emphasis, problem.device)
        self.spectrum = Spectrum.of(self.rows)
        self.labels = HardLabels(problem.labels, problem.classes)
        held = slice(0, self.splits[-1].stop)
        self.given, self.shares = problem.labels[held], emphasis[held] / emphasis[held].sum()

    def fit(
        self,
        split: Split,
        loss: Loss,
        penalty: float,
        start: LinearModel | None,
        rows: Rows | None = None,
    ) -> LinearModel:
        rows = (self.rows if rows is None else rows).without(split.start, split.stop)
        return fit_softmax(
            rows,
            loss,
            penalty / len(rows),
            start=start,
            spectrum=self.spectrum,
            tolerance=SEARCH_TOLERANCE if split.stop else FINAL_TOLERANCE,
            most_passes=100,
        ).model

    def tune_plain(self) -> tuple[float, Candidate]:
        """Weaken the penalty until neither held-out agreement nor log-loss still improves.

        Agreement is noisy, so log-loss decides among those within a standard error of the best.
        """
        starts: list[LinearModel | None] = [None] * len(self.splits)
        path: list[Candidate] = []
        for penalty in PENALTIES:
            pairs = zip(self.splits, starts, strict=True)
            found = self._judge(
                [self.fit(split, self.labels, penalty, one) for split, one in pairs]
            )
            agrees_more = all(found.agreement > one.agreement for one in path)
            if not (agrees_more or all(found.loss < one.loss - 1e-3 for one in path)):
                break
            path.append(found)
            starts = list(found.models)
        best = max(path, key=lambda one: one.agreement)

        def rank(step: int) -> tuple[bool, float]:
            behind, error = mean_and_error(best.hits - path[step].hits, weights=self.shares)
            return behind > error, path[step].loss

        step = min(range(len(path)), key=rank)
        return float(PENALTIES[step]), path[step]

    def distil(
        self, split: Split, teacher: LinearModel, xi: float, penalty: float, start: LinearModel
    ) -> LinearModel:
        """Fit the paper's student, to ξ · teacher + (1 − ξ) · given label."""
        targets = SingleLabels(self.problem.labels, self.problem.classes).shares(slice(None))
        targets *= 1 - xi
        for place, block in self.rows.blocks(BLOCK):
            targets[:, place] += xi * teacher.probabilities(block)
        return self.fit(split, SoftTargets(targets), penalty, start)

    def students(self, plain: Candidate, penalty: float) -> list[Candidate]:
        """Return the paper's student at each of `XIS`."""
        path = [plain]
        for xi in XIS[1:]:
            # The solution moves almost in a straight line with ξ.
            pairs = zip(path[-1].models, path[max(-2, -len(path))].models, strict=True)
            starts = [last * 2 + earlier * -1 for last, earlier in pairs]
            fits = zip(self.splits, plain.models, starts, strict=True)
            path.append(self._judge([self.distil(s, t, xi, penalty, at) for s, t, at in fits]))
        return path

    def expect_flips(
        self, split: Split, flips: Flips, penalty: float, start: LinearModel | None
    ) -> LinearModel:
        """Fit the noise-aware teacher, whose loss passes its opinion through the flips.

        Args:
            penalty: The plain teacher's. Part of that only held the noise down.
        """
        loss = Likelihood(flips.table, flips.observed)
        rows = replace(self.rows, weights=self.problem.weights)
        return self.fit(split, loss, AWARE_PENALTY * penalty, start, rows)

    def noise_aware(self, plain: Candidate, flips: list[Flips], penalty: float) -> Candidate:
        fits = zip(self.splits, flips, plain.models, strict=True)
        return self._judge([self.expect_flips(s, one, penalty, start) for s, one, start in fits])

    def aware_of_every_row(self, aware: Candidate, flips: Flips, penalty: float) -> Floats:
        """Extend the noise-aware teacher's held-out logits to the rows that no split holds."""
        logits = [aware.held_out]
        for split in self.problem.fifths()[len(self.splits) :]:
            # A warm start would remember the rows that this fit must not have seen.
            model = self.expect_flips(split, flips, penalty, None)
            logits.append(model.logits(self.rows.matrix[split.held]))
        return np.hstack(logits)

    def plain_of_every_row(self, penalty: float) -> Ints:
        """Return the plain model's held-out class for each row."""
        fits = ((self.fit(one, self.labels, penalty, None), one) for one in self.problem.fifths())
        return np.concatenate(
            [fit.logits(self.rows.matrix[one.held]).argmax(0) for fit, one in fits]
        )

    def _judge(self, models: list[LinearModel]) -> Candidate:
        pairs = zip(self.splits, models, strict=True)
        logits = np.hstack([model.logits(self.rows.matrix[split.held]) for split, model in pairs])
        hits = 1.0 * (logits.argmax(axis=0) == self.given)
        chances = probabilities(logits)[self.given, np.arange(len(hits))]
        loss = -float(self.shares @ np.log(chances))
        return Candidate(models, logits, hits, float(self.shares @ hits), loss)
