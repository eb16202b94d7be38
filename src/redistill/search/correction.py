"""Correcting a finished search with checked rows.

Each gain is measured on checked rows that it did not learn from, and is taken up in
proportion to that evidence. So a few checks among many classes leave the default as it was.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from redistill.arrays import Floats, Ints
from redistill.linear.crossfit import FoldRidge
from redistill.linear.features import Kernel, Lifted, Predictor
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.noise.blend import fit_blend
from redistill.noise.evidence import BLANK, Evidence
from redistill.noise.judge import Judgement, judge
from redistill.noise.posterior import posterior, probabilities
from redistill.progress import Progress
from redistill.search.findings import Findings, Scorer, Student
from redistill.search.geometry import choose_geometry, landmarks_of
from redistill.search.problem import Problem, Split
from redistill.search.second_level import FLOOR, Fitted, Parts, SecondLevel

FEWEST_CHECKS = 10
PENALTIES = (5.0, 0.5, 0.1, 0.03)
STUDENT_PENALTY = 0.5
DOUBT = 2.0  # The gain in log-likelihood at which a correction is half believed.
LEAST_BELIEF = 0.2
STAGE = "Learning from checked rows"


@dataclass(frozen=True, eq=False)
class Corrected:
    predictor: Scorer
    judgement: Judgement
    predicted: Ints  # For the problem's rows; for a checked one, without its own check.


class Corrector:
    """Holds the lifted rows, so that one search can be corrected with several sets of checks."""

    def __init__(self, problem: Problem[Evidence], found: Findings) -> None:
        self.problem, self.found = problem, found
        geometry = found.geometry or choose_geometry(problem)
        kernel = geometry.kernel(problem.features, landmarks_of(problem))
        lifted = Lifted(kernel, geometry.scaling, problem.features, problem.order)
        self.ridge = FoldRidge(Rows.of(lifted, problem.weights), problem.bounds)
        self.spectrum = self.ridge.spectrum()
        self.student: Student = found.student or _RidgeStudent(
            found.predictor, kernel, lifted, self.ridge
        )

    def correct(self, trusted: Ints, *, balanced: bool, progress: Progress) -> Corrected:
        """`trusted` holds the checked class of each of the caller's rows, or −1."""
        problem, found = self.problem, self.found
        checked, truth = self._targets(trusted)
        fifth = np.searchsorted([split.stop for split in problem.fifths()], checked, side="right")
        parts: Parts = {
            int(part): (np.flatnonzero(fifth != part), np.flatnonzero(fifth == part))
            for part in np.unique(fifth)
        }
        predicted = found.predicted
        if len(checked) < FEWEST_CHECKS or len(parts) < 2 or problem.is_tiny:
            return Corrected(found.predictor, found.judgement, predicted)

        progress(STAGE, 0, 3)
        # These had no label until they were checked, so they say nothing of how labels go wrong.
        filled = problem.origin[(found.judgement.given == BLANK) & (problem.origin >= 0)]
        flips, given = found.flips.without(filled), problem.labels.copy()
        given[filled] = BLANK
        opinion = probabilities(found.logits)
        default = posterior(found.logits, flips.likelihood() + np.float32(1e-12))
        level = SecondLevel(self.ridge.rows, self.spectrum, opinion, flips, given, checked, truth)
        penalty, fits, held_out = level.tune(parts, PENALTIES)
        belief = _belief(held_out, default[:, checked], truth)

        def believed(fitted: Fitted, among: Ints) -> Floats:
            chances = belief * level.of_all(fitted) + (1 - belief) * default
            chances[:, checked[among]] = truth[:, among]
            return chances

        everyone = np.arange(len(checked))
        chances = believed(level.fit(everyone, penalty), everyone)
        judged = problem.judgeable() & (found.verdict.signal or belief > 0.5)
        judged[checked] = True
        judgement = judge(chances, problem.labels, judged).spread(
            problem.origin, found.judgement.given
        )
        progress(STAGE, 1, 3)

        student = np.zeros_like(truth)
        for part, (seen, held) in parts.items():
            split = problem.fifths()[part]
            scores = self.student.held_out(believed(fits[part], seen), split)
            student[:, held] = scores[:, checked[held] - split.start]
        progress(STAGE, 2, 3)

        shares, logits = _mix(np.stack([found.logits[:, checked], student]), truth, parts)
        predictor = found.predictor
        if shares[1] > 0:
            shares[0] *= found.verdict.signal  # Without any, the old model has no opinion to keep.
            balance = problem.balance(chances) if balanced else None
            predicted[checked] = (logits + _column(balance)).argmax(axis=0)
            shift = _column(balance) - shares[0] * _column(found.balance)
            predictor = self.student.mixed(chances, shares, shift[:, 0])
        progress(STAGE, 3, 3)
        return Corrected(predictor, judgement, predicted)

    def _targets(self, trusted: Ints) -> tuple[Ints, Floats]:
        """Return the checked rows and their targets, which mix if copies were checked apart."""
        known = (trusted >= 0) & (self.problem.origin >= 0)
        checked, places = np.unique(self.problem.origin[known], return_inverse=True)
        counts = np.zeros((self.problem.classes, len(checked)), np.float32)
        np.add.at(counts, (trusted[known], places), 1)
        return checked, counts / counts.sum(axis=0)


@dataclass(frozen=True, eq=False)
class _RidgeStudent:
    old: Scorer
    kernel: Kernel
    lifted: Lifted
    ridge: FoldRidge

    def held_out(self, chances: Floats, split: Split) -> Floats:
        folds = range(len(self.ridge.folds))
        scored = sorted(set(folds) - set(split.folds))
        return self.ridge.fit(chances, STUDENT_PENALTY, folds, scored)[1][:, split.held]

    def mixed(self, chances: Floats, shares: Floats, shift: Floats) -> Predictor:
        old, folds = self.old, range(len(self.ridge.folds))
        assert isinstance(old, Predictor)
        student = self.ridge.fit(chances, STUDENT_PENALTY, folds, folds)[0]
        linear = LinearModel(old.linear.coef * shares[0], old.linear.intercept * shares[0] + shift)
        on_kernel = self.lifted.on_similarities(student) * shares[1]
        if old.on_kernel is not None:
            on_kernel += old.on_kernel * shares[0]
        return Predictor(old.scaling, linear, self.kernel, on_kernel)


def _mix(members: Floats, truth: Floats, parts: Parts) -> tuple[Floats, Floats]:
    """Return the shares of the old model and the new student, and their held-out logits."""

    def shares_on(rows: Ints, count: int) -> Floats:
        blend = fit_blend(
            members[:count, :, rows], truth[:, rows], np.ones(len(rows)), offsets=False
        )
        return np.pad(blend.shares, (0, 2 - count))

    alone, both = np.empty_like(truth), np.empty_like(truth)
    for seen, held in parts.values():
        alone[:, held] = np.tensordot(shares_on(seen, 1), members[:, :, held], 1)
        both[:, held] = np.tensordot(shares_on(seen, 2), members[:, :, held], 1)
    belief = _belief(probabilities(both), probabilities(alone), truth)
    shares = belief * shares_on(np.arange(truth.shape[1]), 2) + (1 - belief) * np.array(
        [1, 0], np.float32
    )
    return shares, belief * both + (1 - belief) * members[0]


def _belief(new: Floats, old: Floats, truth: Floats) -> float:
    """Return how far to prefer `new` chances to `old`, by how well each foresaw the checks."""
    new_fit, old_fit = (np.log((one * truth).sum(axis=0) + FLOOR).sum() for one in (new, old))
    belief = float(expit(new_fit - old_fit - DOUBT))
    return belief if belief >= LEAST_BELIEF else 0.0


def _column(balance: Floats | None) -> Floats:
    return np.zeros((1, 1), np.float32) if balance is None else balance[:, None]
