"""Models of rows that have any number of labels, with one sigmoid for each label."""

from itertools import pairwise

import numpy as np

from redistill.arrays import Floats, host
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.rates import SURE, fit_rates
from redistill.evidence.reading import LEAST_SIGNAL
from redistill.folds.problem import Problem, Split
from redistill.linear.crossfit import descend
from redistill.linear.curvature import Spectrum
from redistill.linear.features import LinearScorer
from redistill.linear.losses import Sigmoids
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK, fit_softmax
from redistill.models.base import Fit
from redistill.models.geometry import choose_geometry
from redistill.models.lift import Lift
from redistill.models.logistic import USUAL_PENALTY
from redistill.models.trees import columns_tell


class LabelSetModels:
    """Each fit has out-of-fold logits for every row.

    Attributes:
        plain: Logistic regression on the given labels.
        teachers: Kernel ridge, and models whose loss allows for the rates that it and the plain
            model show. There are none if the inputs carry no signal.
    """

    def __init__(self, problem: Problem[LabelSets]) -> None:
        geometry, targets = choose_geometry(problem), problem.targets()
        scaled = geometry.scaling.take(problem.features, problem.order)
        rows = Rows.of(scaled, problem.weights, problem.device)
        linear, has_signal = (problem, rows, Spectrum.of(rows)), False
        self.teachers: dict[str, Fit] = {}
        types = problem.types
        self.reads_columns = columns_tell(problem) if types.is_mixed else not types.is_only_rich
        if not problem.is_tiny:
            self.lift = lift = Lift(problem, geometry, problem.order)
            ridge, scores = lift.regress(targets, lift.penalty, problem.whole)
            has_signal = _has_signal(problem, scores := host(scores))
        path = _Path(*linear, Sigmoids(SURE * (2 * targets - 1)))
        penalty, model, logits = (
            path.tuned(USUAL_PENALTY)
            if has_signal
            else (USUAL_PENALTY, path.fit(problem.whole, USUAL_PENALTY, None), 0 * targets)
        )
        self.plain = Fit(LinearScorer(geometry.scaling, None, model), logits)
        self.settings: dict[str, float | int | str] = {"penalty": penalty}
        if has_signal:
            rates = fit_rates(np.stack([scores, logits]), problem.observed, problem.weights)
            loss = Sigmoids(rates.log_odds(problem.observed))
            _, model, logits = _Path(*linear, loss).tuned(penalty / 2)
            _, lifted, curved = _Path(problem, lift.rows, lift.spectrum, loss).tuned(0.1)
            self.settings |= lift.settings
            self.teachers = {
                "noise-aware teacher": Fit(LinearScorer(geometry.scaling, None, model), logits),
                "noise-aware kernel teacher": Fit(lift.scorer(lifted), curved),
                "kernel teacher": Fit(lift.scorer(ridge), scores),
            }


def _has_signal(problem: Problem[LabelSets], scores: Floats) -> bool:
    """Whether held-out scores favour the given labels by more than chance would."""
    favour = variance = 0.0
    for start, stop in pairwise(problem.bounds):
        ours, marks = scores[:, start:stop], problem.targets(slice(start, stop))
        ours, marks = (one - one.mean(axis=1, keepdims=True) for one in (ours, marks))
        favour += float((ours * marks).sum())
        # The spread is that of shuffled rows, doubled because each row also trains the others.
        variance += 2 * float(((ours @ ours.T) * (marks @ marks.T)).sum()) / (stop - start)
    return bool(favour >= LEAST_SIGNAL * np.sqrt(variance + 1e-12))


class _Path:
    """Fits of one loss to one set of features, each of which starts from its split's last."""

    def __init__(
        self, problem: Problem[LabelSets], rows: Rows, spectrum: Spectrum, loss: Sigmoids
    ) -> None:
        self.problem, self.rows, self.spectrum, self.loss = problem, rows, spectrum, loss
        self.latest: dict[Split, LinearModel] = {}

    def fit(self, split: Split, penalty: float, start: LinearModel | None) -> LinearModel:
        rows = self.rows.without(split.start, split.stop)
        if start is None:
            marks = self.problem.targets(rows.indices())
            odds = (marks.sum(axis=1) + 0.5) / ((1 - marks).sum(axis=1) + 0.5)
            start = LinearModel(np.zeros((len(odds), rows.width), rows.dtype), np.log(odds))
        return fit_softmax(
            rows,
            self.loss,
            penalty / len(rows),
            start=start,
            spectrum=self.spectrum,
            tolerance=1e-3,
            most_passes=40,
        ).model

    def tuned(self, usual: float) -> tuple[float, LinearModel, Floats]:
        """Choose the penalty by held-out loss. Return it, the fit, and its held-out logits."""

        def cost(penalty: float) -> float:
            logits = self._held_out(self.problem.splits(), penalty)
            held = slice(0, logits.shape[1])
            return float(self.loss(logits, held) @ self.problem.weights[held])

        penalty, fifths = descend(cost, usual, 2.0, most=8), self.problem.fifths()
        logits = self._held_out(fifths, penalty)
        model = self.fit(self.problem.whole, penalty, self.latest[fifths[0]])
        return penalty, model, logits

    def _held_out(self, splits: list[Split], penalty: float) -> Floats:
        logits = []
        for split in splits:
            model = self.latest[split] = self.fit(split, penalty, self.latest.get(split))
            blocks = self.rows.within(split.start, split.stop).blocks(BLOCK)
            logits += [model.logits(block) for _, block in blocks]
        return np.hstack(logits)
