"""Extending a search on a sample to every row, with a noise-aware teacher.

One teacher is fitted to each half of the rows, to judge the other half. Their mean starts the
fit to both.
"""

from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Floats, Ints, Matrix, host
from redistill.candidates.base import Blend, Scorer
from redistill.candidates.logistic import AWARE_PENALTY, NoiseAware, Plain
from redistill.evidence.labels import BLANK, Evidence
from redistill.evidence.stacking import fit_stack
from redistill.figures.gain import compare_held_out
from redistill.figures.verdict import Verdict, fall_back, trails
from redistill.folds.problem import Problem
from redistill.folds.survey import Survey
from redistill.intervals import Sample
from redistill.linear.model import LinearModel
from redistill.linear.store import Store
from redistill.progress import Progress
from redistill.search.checks import with_checks
from redistill.search.classes import ClassSearch
from redistill.search.correction import Corrected
from redistill.search.large.every_row import Family
from redistill.search.large.passes import held_out_logits, logits_beside
from redistill.teachers.base import ClassTeacher
from redistill.teachers.calibration import some_rows
from redistill.teachers.trees import TreeScorer

STAGE = "Fitting every row"
STEPS = 6
LEAST_SCALE = 0.05


@dataclass(frozen=True, eq=False)
class Extension:
    store: Store
    teacher: ClassTeacher
    survey: Survey
    counts: Ints  # Of each half's usable rows.
    progress: Progress

    @property
    def problem(self) -> Problem[Evidence]:
        return self.teacher.problem

    @property
    def halves(self) -> Ints:
        """The half of each of the problem's rows."""
        return self.survey.halves[self.survey.searched][self.problem.order]

    def extend(
        self,
        found: ClassSearch,
        unseen: Matrix,
        given: Ints,
        weights: Floats,
        groups: Ints | None,
        rng: np.random.Generator,
    ) -> tuple[ClassSearch, list[Scorer], Floats]:
        """Return the search for every row, each half's teacher, and the transition matrix."""
        problem, store, total = self.problem, self.store, int(self.counts.sum())
        self.teacher.release()
        balanced = self.teacher.balanced
        sizes = np.bincount(problem.labels, problem.weights, problem.classes) + 1e-3
        class_weight = (
            (sizes.mean() / np.maximum(sizes, 1)).astype(np.float32) if balanced else None
        )
        penalty = float(found.summary.settings["penalty"])
        family = Family(problem, self.teacher.geometry.scaling, None, penalty, None, class_weight)
        self.progress(STAGE, 0, STEPS)
        half = family.on_store(
            store, family.on_sample(self.halves == 0), half=0, count=self.counts[0]
        ).model
        self.progress(STAGE, 1, STEPS)
        plain_of_half = family.scorer(half)
        plain = family.scorer(family.on_store(store, half, half=None, count=total).model)
        if not found.verdict.signal:
            return replace(found, model=plain, plain=plain), [plain] * 2, found.noise.transition

        self.progress(STAGE, 2, STEPS)
        family, first = self._first_teacher(found, rng)
        compared, unseen = self.survey.compared, problem.placed(unseen)

        def compare(ours: Scorer, rival: Scorer) -> Verdict:
            return compare_held_out(
                host(logits_beside(ours, unseen)),
                host(logits_beside(rival, unseen).argmax(axis=0)),
                given[compared],
                found.noise.transition,
                weights=weights[compared],
                cv_groups=self.survey.cv_groups(compared, groups),
                balanced=balanced,
                rng=rng,
            )

        # Trees need their rows in memory, and may do more with a sample than a line does with all.
        has_trees = any(isinstance(one, TreeScorer) for one in getattr(found.model, "scorers", ()))
        if has_trees and (
            not len(compared) or trails(compare(family.scorer(first, found.balance), found.model))
        ):
            return found, [found.model] * 2, found.noise.transition

        self.progress(STAGE, 3, STEPS)
        models = [first, self._on_half(family, 1)]
        self.progress(STAGE, 4, STEPS)
        # The penalty that ranks classes best leaves the logits too small, or too large.
        logits = self._logits([family.scorer(one) for one in models])
        some = some_rows(logits)
        likelihood = found.noise.likelihood(some)
        stack = fit_stack(logits[None, :, some], likelihood, problem.weights[some], offsets=False)
        scale = max(float(stack.shares[0]), LEAST_SCALE)
        teachers: list[Scorer] = [family.scorer(one * scale) for one in models]
        logits *= scale
        transition = problem.explain(logits).transition
        solution = family.on_store(store, (models[0] + models[1]) * 0.5, half=None, count=total)

        verdict = found.verdict
        if len(compared):
            verdict = compare(family.scorer(models[0] * scale, found.balance), plain_of_half)
        kind = NoiseAware.name + ("" if family.kernel is None else " on a kernel lift")
        # Twice the rows leave half of that shrinkage.
        model: Scorer = family.scorer(solution.model * ((1 + scale) / 2), found.balance)
        # It is the better bet until it trails by more than a standard error.
        if trails(verdict):
            kind, model, verdict = Plain.name, plain, fall_back(verdict)
        settings: dict[str, float | int | str] = {
            "penalty": penalty,
            "searched_rows": len(problem),
            "objective": solution.objective,
        }
        summary = replace(
            found.summary, method=f"the {kind}, fitted to every row", settings=settings
        )
        whole = replace(
            found, model=model, plain=plain, verdict=verdict, summary=summary, oof_logits=logits
        )
        return whole, teachers, transition

    def _on_half(self, family: Family, half: int) -> LinearModel:
        start = family.on_sample(self.halves == half)
        return family.on_store(self.store, start, half=half, count=self.counts[half]).model

    def _first_teacher(
        self, found: ClassSearch, rng: np.random.Generator
    ) -> tuple[Family, LinearModel]:
        """Use the kernel only if, on the sample, it beats a straight fit to all of the same half.

        A kernel's pass costs far more, and on the sample alone a straight model may lose merely
        for want of rows.
        """
        problem, settings, transition = self.problem, found.summary.settings, found.noise.transition
        penalty, kernel = AWARE_PENALTY * float(settings["penalty"]), self.teacher.kernel
        scorers = found.model.scorers if isinstance(found.model, Blend) else []
        straight = Family(problem, self.teacher.geometry.scaling, None, penalty, transition)
        model, held = self._on_half(straight, 0), self.halves == 1
        if not (held.any() and any(getattr(one, "kernel", None) for one in scorers)):
            return straight, model
        curved = replace(straight, kernel=kernel, penalty=float(settings["lift_penalty"]))
        verdict = compare_held_out(
            curved.sample_logits(curved.on_sample(~held))[:, held],
            straight.sample_logits(model)[:, held].argmax(axis=0),
            problem.labels[held],
            transition,
            weights=problem.weights[held],
            cv_groups=problem.cv_groups[held],
            balanced=False,
            rng=rng,
        )
        if verdict.outcome == "helped":
            return curved, self._on_half(curved, 0)
        return straight, model

    def checked(
        self,
        whole: ClassSearch,
        found: ClassSearch,
        corrected: Corrected,
        trusted: Ints,
        sample: Sample,
        teachers: list[Scorer],
        transition: Floats,
    ) -> tuple[ClassSearch, list[Scorer], Floats]:
        """Keep the sample's corrected model only if it foresaw more checks than that of all rows.

        More rows with the same consistent errors are worth less than a correction of them.
        """
        known = np.flatnonzero(trusted != BLANK)
        hits = [
            (one.predicted[self.problem.origin[known]] == trusted[known]).sum()
            for one in (corrected, whole)
        ]
        if corrected.model is not found.model and (whole is found or hits[0] > hits[1]):
            whole, teachers = replace(found, plain=whole.plain), [corrected.model] * 2
            transition = self.problem.transition(corrected.oof_proba)
        else:
            oof_logits = whole.oof_logits + whole.balance[:, None]
            corrected = replace(corrected, model=whole.model, oof_logits=oof_logits)
        return (
            with_checks(whole, corrected, trusted, sample),
            teachers,
            transition,
        )

    def _logits(self, teachers: list[Scorer]) -> Floats:
        problem, halves = self.problem, self.survey.halves[self.survey.searched]
        features = problem.placed(problem.features)
        return host(held_out_logits(teachers, features, halves, problem.classes)[:, problem.order])
