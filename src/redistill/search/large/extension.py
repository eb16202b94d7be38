"""Extending a search on a sample to every row, with a noise-aware teacher.

One teacher is fitted to each half of the rows, to judge the other half. Their mean starts the
fit to both.
"""

from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Bools, Floats, Ints
from redistill.linear.features import Predictor
from redistill.linear.model import LinearModel
from redistill.linear.store import Store
from redistill.noise.blend import fit_blend
from redistill.noise.evidence import BLANK, Evidence, SingleLabels
from redistill.noise.flips import estimate_flips
from redistill.progress import Progress
from redistill.search.checks import with_checks
from redistill.search.classification import AWARE, PLAIN
from redistill.search.correction import Corrected
from redistill.search.findings import Findings, Scorer
from redistill.search.gain import compare_held_out
from redistill.search.large.every_row import Family
from redistill.search.large.passes import held_out_logits
from redistill.search.large.survey import Survey
from redistill.search.probes import AWARE_PENALTY
from redistill.search.problem import Problem
from redistill.search.reader import some_rows
from redistill.search.verdict import conceded, trails

STAGE = "Fitting every row"
STEPS = 6
LEAST_SCALE = 0.05


@dataclass(frozen=True, eq=False)
class Labelled:
    """What is known of every row."""

    evidence: SingleLabels  # With checked labels in the place of blanks.
    given: Ints
    trusted: Ints
    sampled: Bools
    weights: Floats
    groups: Ints | None


@dataclass(frozen=True, eq=False)
class Extension:
    store: Store
    problem: Problem[Evidence]
    survey: Survey
    counts: Ints  # Of each half's usable rows.
    progress: Progress

    @property
    def halves(self) -> Ints:
        """The half of each of the problem's rows."""
        return self.survey.halves[self.survey.searched][self.problem.order]

    def extend(
        self,
        found: Findings,
        rows: Labelled,
        unseen: Floats,
        *,
        balanced: bool,
        rng: np.random.Generator,
    ) -> tuple[Findings, list[Scorer], Floats]:
        """Return the findings for every row, each half's teacher, and the flips."""
        problem, store, total = self.problem, self.store, int(self.counts.sum())
        assert found.geometry is not None
        sizes = np.bincount(problem.labels, problem.weights, problem.classes) + 1e-3
        emphasis = (sizes.mean() / np.maximum(sizes, 1)).astype(np.float32) if balanced else None
        penalty = float(found.summary.settings["penalty"])
        family = Family(problem, found.geometry.scaling, None, penalty, None, emphasis)
        self.progress(STAGE, 0, STEPS)
        half = family.on_store(
            store, family.on_sample(self.halves == 0), half=0, count=self.counts[0]
        ).model
        self.progress(STAGE, 1, STEPS)
        plain_of_half = family.predictor(half)
        plain = family.predictor(family.on_store(store, half, half=None, count=total).model)
        if not found.verdict.signal:
            return replace(found, predictor=plain, plain=plain), [plain] * 2, found.flips.matrix

        self.progress(STAGE, 2, STEPS)
        family, first = self._first_teacher(found, rng)
        self.progress(STAGE, 3, STEPS)
        models = [first, self._on_half(family, 1)]
        self.progress(STAGE, 4, STEPS)
        # The penalty that ranks classes best leaves the logits too small, or too large.
        logits = self._logits([family.predictor(model) for model in models])
        some = some_rows(logits)
        likelihood = found.flips.likelihood(some)
        blend = fit_blend(logits[None, :, some], likelihood, problem.weights[some], offsets=False)
        scale = max(float(blend.shares[0]), LEAST_SCALE)
        teachers: list[Scorer] = [family.predictor(model * scale) for model in models]
        logits *= scale
        flips = estimate_flips(logits, problem.labels, problem.weights)
        solution = family.on_store(store, (models[0] + models[1]) * 0.5, half=None, count=total)

        compared = self.survey.compared
        verdict = found.verdict
        if len(compared):
            verdict = compare_held_out(
                family.predictor(models[0] * scale, found.balance).logits(unseen),
                plain_of_half.logits(unseen).argmax(axis=0),
                rows.given[compared],
                found.flips.matrix,
                weights=rows.weights[compared],
                units=self.survey.units(compared, rows.groups),
                balanced=balanced,
                rng=rng,
            )
        kind = AWARE if family.kernel is None else f"{AWARE} on a kernel lift"
        # Twice the rows leave half of that shrinkage.
        predictor = family.predictor(solution.model * ((1 + scale) / 2), found.balance)
        # It is the better bet until it trails by more than a standard error.
        if trails(verdict):
            kind, predictor, verdict = PLAIN, plain, conceded(verdict)
        settings: dict[str, float | int | str] = {
            "penalty": penalty,
            "searched_rows": len(problem),
            "objective": solution.objective,
        }
        summary = replace(
            found.summary, method=f"the {kind}, fitted to every row", settings=settings
        )
        whole = replace(
            found, predictor=predictor, plain=plain, verdict=verdict, summary=summary, logits=logits
        )
        return whole, teachers, flips

    def _on_half(self, family: Family, half: int) -> LinearModel:
        start = family.on_sample(self.halves == half)
        return family.on_store(self.store, start, half=half, count=self.counts[half]).model

    def _first_teacher(
        self, found: Findings, rng: np.random.Generator
    ) -> tuple[Family, LinearModel]:
        """Lift only if the sample's lift beats a straight fit to all of the same half.

        A lifted pass costs far more, and on the sample alone a straight model may lose merely
        for want of rows.
        """
        assert isinstance(found.predictor, Predictor)
        problem, settings, flips = self.problem, found.summary.settings, found.flips.matrix
        penalty, kernel = AWARE_PENALTY * float(settings["penalty"]), found.predictor.kernel
        straight = Family(problem, found.predictor.scaling, None, penalty, flips)
        model, held = self._on_half(straight, 0), self.halves == 1
        if kernel is None or not held.any():
            return straight, model
        lifted = replace(straight, kernel=kernel, penalty=float(settings["lift_penalty"]))
        verdict = compare_held_out(
            lifted.sample_logits(lifted.on_sample(~held))[:, held],
            straight.sample_logits(model)[:, held].argmax(axis=0),
            problem.labels[held],
            flips,
            weights=problem.weights[held],
            units=problem.units[held],
            balanced=False,
            rng=rng,
        )
        if verdict.outcome == "helped":
            return lifted, self._on_half(lifted, 0)
        return straight, model

    def checked(
        self,
        whole: Findings,
        found: Findings,
        corrected: Corrected,
        rows: Labelled,
        teachers: list[Scorer],
        flips: Floats,
        balanced: bool,
    ) -> tuple[Findings, list[Scorer], Floats]:
        """Keep the sample's corrected model only if it foresaw more checks than that of all rows.

        More rows with the same consistent errors are worth less than a correction of them.
        """
        trusted, sampled = rows.trusted[self.survey.searched], rows.sampled[self.survey.searched]
        known = np.flatnonzero(trusted != BLANK)
        hits = [
            (one.predicted[self.problem.origin[known]] == trusted[known]).sum()
            for one in (corrected, whole)
        ]
        if corrected.predictor is not found.predictor and (whole is found or hits[0] > hits[1]):
            whole, teachers = replace(found, plain=whole.plain), [corrected.predictor] * 2
            flips = estimate_flips(
                self._logits(teachers), self.problem.labels, self.problem.weights
            )
        else:
            corrected = Corrected(whole.predictor, corrected.judgement, whole.predicted)
        return (
            with_checks(self.problem, whole, corrected, trusted, sampled, balanced=balanced),
            teachers,
            flips,
        )

    def _logits(self, teachers: list[Scorer]) -> Floats:
        problem, halves = self.problem, self.survey.halves[self.survey.searched]
        return held_out_logits(teachers, problem.features, halves, problem.classes)[
            :, problem.order
        ]
