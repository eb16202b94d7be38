"""The usual models: kernel ridge and a table's trees as the teacher, and one softmax student.

Every score that feeds a row's posterior comes from a fit that left the row's fold out.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from redistill.arrays import Floats, host
from redistill.evidence.checks import Features
from redistill.evidence.inference import Evidence, Posterior, infer
from redistill.evidence.labels import Observed
from redistill.evidence.posterior import probabilities
from redistill.evidence.reading import Reading, Scores, has_signal
from redistill.evidence.stacking import distil_stack, some_rows
from redistill.folds.problem import Problem, Split
from redistill.linear.losses import HardLabels, Loss, SoftTargets
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax
from redistill.models import logistic
from redistill.models.base import Blend, Fit, Lesson, Models
from redistill.models.boosting import SHAPES
from redistill.models.geometry import Geometry, choose_geometry
from redistill.models.lift import Lift
from redistill.models.neighbours import Neighbourhood
from redistill.models.trees import PlainTrees, columns_tell
from redistill.parallel import both, each
from redistill.progress import Progress

SMALL_CELLS = 5_000_000  # Of rows × classes. Each split holds several arrays of that size.
SOFTMAX_PENALTY = 0.2  # Over the ridge penalty that suits the same targets. Its loss curves less.
SHARED_ERRORS = 3.0
LITTLE_NOISE = 0.1  # With more, ridge is the better plain model of the lift.


class BuiltIn(Models):
    """`balanced` says that the plain model is to count every class the same."""

    geometry: Geometry
    _of_labels: tuple[LinearModel, Floats]  # Ridge of the given labels, and its held-out scores.
    _noise_rate: float

    def __init__(
        self, problem: Problem[Observed], progress: Progress, *, balanced: bool, xi_curve: bool
    ) -> None:
        super().__init__(problem)
        self.balanced = balanced
        # With balanced weights, it is fitted to another mix of classes than the rest.
        self.rivals = () if balanced else (logistic.NAME,)
        self.is_small = len(problem) * problem.classes <= SMALL_CELLS and problem.device is None
        self.trees: list[Fit] = []
        self._starts: dict[Split, LinearModel] = {}
        progress("Choosing features", 0, 1)
        trees = PlainTrees(problem)
        _, trial = both(self._choose_features, trees.trial, is_worth_it=self.is_small)
        progress("Choosing features", 1, 1)
        if not problem.is_tiny:
            self.trees = trees.beside(trial, host(self._of_labels[1]), progress)
            scores = [self._of_labels[1], *(fit.logits for fit in self.trees[:1])]
            signals = [has_signal(one, problem.labels, problem.bounds) for one in scores]
            self.has_signal = any(signals)
            if problem.types.is_mixed and not any(signals[1:]):
                self.reads_columns = columns_tell(problem)
            if not self.has_signal:  # Its kernel was tuned on noise.
                self.geometry = Geometry(self.geometry.scaling)
                del self.lift
        progress("Fitting the plain model", 0, 1)
        weights = problem.balanced_weights() if balanced else problem.weights
        probes = logistic.Probes(problem, self.geometry.scaling, weights, tune=self.has_signal)
        self.settings["penalty"] = probes.penalty
        self.logistic = probes.across([] if problem.is_tiny else problem.fifths())
        self.xi_curve = probes.xi_curve() if xi_curve and self.has_signal else {}
        progress("Fitting the plain model", 1, 1)

    def _choose_features(self) -> None:
        self.geometry, self.neighbourhood = choose_geometry(self.problem), None
        if not self.problem.is_tiny:
            self.neighbourhood = Neighbourhood.of(self.problem, self.geometry)
            self._of_labels = self._regress_labels(self.problem.whole)

    @cached_property
    def lift(self) -> Lift:
        return Lift(self.problem, self.geometry, (self.neighbourhood or self.problem).order)

    @property
    def features(self) -> Features:
        return self.lift.standard

    def scores(self) -> Scores:
        if not self.has_signal:
            return Scores()
        return Scores(self._of_labels[1], [fit.logits for fit in (*self.trees, self.logistic)])

    def teach(self, split: Split, evidence: Evidence) -> Lesson:
        """Read ridge's scores of the labels, and then regress on the posterior that they give.

        That returns a row's label to it through its neighbours' targets, which would take the say
        from trees that know the row better. So beside trees there is only the first round.

        Logistic regression joins only the fit to every row, as it has seen a split's held rows.
        """
        lift = self.lift
        if not self.has_signal:
            return Lesson(Scores(), lambda found: self._students(split, found, 1.0, None))
        of_labels, own = self._regress_labels(split) if split.stop else self._of_labels
        others = self.trees + [self.logistic] * (not split.stop)
        scores, of_student = Scores(own, [fit.logits for fit in others]), None
        if not self.trees:
            first = infer(Scores(own), evidence)
            self._starts[split] = _linear_part(first.prior, of_labels, None)
            of_student, student = lift.regress(
                first.if_judged, self._penalty(own, first, split), split
            )
            scores = replace(scores, of_student=student, earlier=first.prior)

        name = "teacher of trees and a kernel" if self.trees else "kernel teacher"

        def as_read(found: Posterior) -> tuple[LinearModel, Fit]:
            model = _linear_part(found.prior, of_labels, of_student)
            return model, self._teacher(
                model, others, found.prior.scales, found.prior.logits, split
            )

        def learn(found: Posterior) -> dict[str, Fit]:
            (model, teacher), penalty = as_read(found), self._penalty(own, found, split)
            return {name: teacher, **self._students(split, found, penalty, model)}

        def review(found: Posterior) -> Lesson:
            penalty, earlier = self._penalty(own, found, split), as_read(found)[1]
            model, student = lift.regress(found.if_judged, penalty, split)
            members = np.stack([host(student), *(fit.logits for fit in others)])
            stack = distil_stack(members, found.if_judged, evidence.weights)
            model = model * stack.shares[0] + LinearModel(0 * model.coef, stack.offsets)
            logits = stack.logits(members)
            teachers = {
                name: earlier,
                "second teacher": self._teacher(model, others, stack.shares[1:], logits, split),
            }
            return Lesson(
                Scores(of_truth=logits),
                lambda again: teachers | self._students(split, again, penalty, model),
            )

        return Lesson(scores, learn, review)

    def plain(self, splits: list[Split]) -> dict[str, Fit]:
        every, fits = [self.problem.whole, *splits], {logistic.NAME: self.logistic}
        fits |= {
            f"plain {shape} trees": fit for shape, fit in zip(SHAPES, self.trees, strict=False)
        }
        fits = {
            name: Fit(fit.scorer, fit.logits[:, : every[-1].stop]) for name, fit in fits.items()
        }
        if self.has_signal:
            kinds = {"plain kernel ridge": self._plain_ridge}
            if self._noise_rate < LITTLE_NOISE:
                kinds["plain kernel regression"] = self._plain_softmax
            for name, kind in kinds.items():
                fits[name] = Fit.across(each(kind, every, is_worth_it=self.is_small))
            self.kernel, self.settings = self.lift.kernel, self.settings | self.lift.settings
            del self.lift, self._of_labels, self.logistic  # A fit of more rows needs the room.
        return fits

    def _regress_labels(self, split: Split) -> tuple[LinearModel, Floats]:
        return self.lift.regress(self.problem.targets(), self.lift.penalty, split)

    def _teacher(
        self, model: LinearModel, others: list[Fit], scales: Any, logits: Floats, split: Split
    ) -> Fit:
        """Join a model of the lift with `others`, at these `scales`."""
        members = zip(scales, (fit.scorer for fit in others), strict=True)
        scorer = Blend.of([(1, self.lift.scorer(model)), *members], 0 * model.intercept)
        return Fit(scorer, host(logits[:, split.held]).copy())

    def _penalty(self, of_labels: Floats, found: Posterior, split: Split) -> float:
        """Compare the scatter of the posterior with that of the given labels.

        The best ridge penalty is in proportion to the variance of the noise in its targets. The
        posterior of a text shares its errors with its neighbours', so they count for more: the
        more so, the fewer classes they can fall on.
        """
        rows = self.problem.indices(split)[some_rows(of_labels)]
        now = found.if_judged[:, rows] - probabilities(host(found.prior.logits[:, rows]))
        then = self.problem.targets(rows) - host(of_labels[:, rows])
        ratio = (now**2).sum() / max((then**2).sum(), 1e-9)
        shared = 1 + self.problem.types.is_rich * SHARED_ERRORS / self.problem.classes
        return self.lift.penalty * shared * float(np.clip(ratio, 0.03, 1))

    def _students(
        self, split: Split, found: Posterior, penalty: float, start: LinearModel | None
    ) -> dict[str, Fit]:
        """Softmax regression on the posterior: self-distillation with a ξ for each row."""
        lift = self.lift
        model = self._softmax(lift.rows, split, SoftTargets(found.if_judged), penalty, start)
        students = {"posterior student": lift.fit_of(model, split)}
        if self.neighbourhood is not None:
            targets = self.neighbourhood.targets(lift.everyone, split, found.if_judged, model)
            model = self._softmax(lift.everyone, split, SoftTargets(targets), penalty, model)
            students["student of the unlabelled rows"] = lift.fit_of(model, split)
        if not split.stop:
            self.settings["lift_penalty"] = SOFTMAX_PENALTY * penalty
            self._noise_rate = 1 - found.prior.noise.transition.diagonal().mean()
        return students

    def _plain_ridge(self, split: Split) -> Fit:
        lift = self.lift
        return lift.fit_of(
            lift.ridge.fit_once(self.problem.targets(), lift.penalty, split.folds), split
        )

    def _plain_softmax(self, split: Split) -> Fit:
        lift, loss = self.lift, HardLabels(self.problem.labels, self.problem.classes)
        model = self._softmax(lift.rows, split, loss, lift.penalty, self._starts.get(split))
        return lift.fit_of(model, split)

    def _softmax(
        self, rows: Rows, split: Split, loss: Loss, penalty: float, start: LinearModel | None
    ) -> LinearModel:
        """Fit without the split's held rows. `penalty` is the one that would suit ridge."""
        rows = rows.without(split.start, split.stop)
        return fit_softmax(
            rows,
            loss,
            SOFTMAX_PENALTY * penalty / len(rows),
            start=start,
            spectrum=self.lift.spectrum,
            tolerance=logistic.SEARCH_TOLERANCE,
            most_passes=logistic.MOST_PASSES,
        ).model


def _linear_part(
    prior: Reading, of_labels: LinearModel, of_student: LinearModel | None
) -> LinearModel:
    """Return the linear part of a reading, as a model of the lift."""
    assert prior.of_labels is not None
    model = of_labels.then(prior.of_labels)
    return model + of_student.then(prior.of_student) if of_student and prior.of_student else model
