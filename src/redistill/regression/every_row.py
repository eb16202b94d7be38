"""A regressor of every row: the search on a sample, then ridge from sums over them all.

The sample's model is the teacher. The student is ridge on that model's own features, and its fits
to each half of the rows give the penalty and the verdict.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg, sparse

from redistill.arrays import Floats, Ints, host
from redistill.figures.result import FitResult
from redistill.figures.verdict import FEWEST_ROWS
from redistill.folds.survey import Survey, take
from redistill.input_types import InputTypes
from redistill.intervals import Sample
from redistill.linear.devices import placed
from redistill.linear.nystroem import BLOCK
from redistill.linear.store import Chunk, Store, Sums
from redistill.parallel import blocks
from redistill.progress import Progress
from redistill.regression.features import RidgeModel
from redistill.regression.figures import judge_student, read_posterior
from redistill.regression.posterior import TargetEvidence, TargetPosterior, infer
from redistill.regression.search import method_of, search_regression
from redistill.regression.trees import RidgeAndTrees

JUDGED_TOGETHER = 50_000


def regress_every_row(
    store: Store,
    evidence: TargetEvidence,
    drawn: Sample,
    sample_size: int,
    *,
    types: InputTypes | None,
    groups: Ints | None,
    device: str | None,
    rng: np.random.Generator,
    progress: Progress,
) -> FitResult:
    """Fit rows that are read in chunks. One with no target must have no weight."""
    progress("Reading rows", 0, 1)
    usable = evidence.weights > 0
    survey = Survey.of(store, usable, sample_size, rng, groups=groups, needed=evidence.is_checked)
    some, compared = survey.searched, survey.compared
    sample, apart = take(store, some), None if groups is None else groups[some]
    progress("Reading rows", 1, 1)
    found = search_regression(
        sample,
        evidence.take(some),
        drawn.in_subset(some),
        types=types,
        groups=apart,
        rng=rng,
        progress=progress,
    )
    report = partial(progress, "Fitting every row")
    report(0, 2)
    predicted, scatter = np.hstack(
        store.each(partial(_predict, found.model, found.details.scatter))
    )
    unchecked = ~evidence.is_checked[some]  # A check is weighed against a prediction.
    predicted[some[unchecked]] = found.audit.suggested[unchecked]
    p_wrong, checked = np.zeros(len(usable)), np.flatnonzero(evidence.is_checked)
    for run in survey.runs(usable, JUDGED_TOGETHER):
        rows = np.union1d(run, checked)
        p_wrong[rows] = infer(predicted[rows], [scatter[rows]], evidence.take(rows)).p_wrong
    posterior = TargetPosterior.of(evidence, predicted, p_wrong)
    ours, plain, verdict = found.model, found.plain, found.verdict
    report(1, 2)
    # Sparse rows have too many columns for a Gram matrix, so their model stays the sample's.
    if len(compared) >= FEWEST_ROWS and not sparse.issparse(sample):
        centre = float(np.median(evidence.targets[some]))
        notes = {"targets": evidence.targets - centre, "weights": evidence.weights}
        store.keep(notes | {"part": 2 * posterior.flagged.astype(np.int8) + survey.halves})
        design = _Design.of(ours.ridge, sample, device)
        sums = np.reshape(
            store.total(design), (2, 2, len(design.mean) + 2, -1)
        )  # By flag, by half.
        (our_half, ours), (plain_half, plain) = (
            [replace(blend, ridge=ridge) for ridge in design.fits(grams, centre)]
            for blend, grams in ((ours, sums[0]), (plain, sums.sum(axis=0)))
        )
        unseen, signal = take(store, compared), verdict.signal
        both = our_half.predict(unseen), plain_half.predict(unseen)
        verdict = judge_student(posterior.take(compared), *both, survey.cv_groups(compared, groups))
        verdict = verdict if signal else replace(verdict, outcome="cannot tell", signal=False)
        ours = plain if verdict.plain_kept else ours
    report(2, 2)
    audit, read = read_posterior(posterior, usable & verdict.signal, survey.identical, drawn)
    settings = {"landmarks": found.details.settings["landmarks"], "searched_rows": len(some)}
    method = method_of(ours, verdict) + ", fitted to every row" * (ours is not found.model)
    kept = {"scatter": found.details.scatter, "usual": found.details.usual}
    details = replace(read, method=method, settings=settings, **kept)
    return FitResult(ours, plain, audit, verdict, details)


def _predict(model: RidgeAndTrees, scatter: RidgeAndTrees, chunk: Chunk) -> Floats:
    return np.array([model.predict(chunk.matrix), scatter.predict(chunk.matrix)])


@dataclass(frozen=True, eq=False)
class _Design:
    """The terms that `model` is linear in, less `mean`. As a job, it sums their Gram matrices."""

    model: RidgeModel
    mean: Floats
    device: str | None

    @classmethod
    def of(cls, model: RidgeModel, sample: Floats, device: str | None) -> "_Design":
        return cls(model, np.hstack(model.terms(sample[:BLOCK])).mean(axis=0, dtype=float), device)

    def __call__(self, chunk: Chunk) -> Sums:
        """Each Gram matrix is of the terms, then a one, then the target."""
        notes, grams = chunk.notes, np.zeros((4, len(self.mean) + 2, len(self.mean) + 2))
        for part, gram in enumerate(grams):
            rows = np.flatnonzero((notes["part"] == part) & (notes["weights"] > 0))
            for some in (rows[place] for place in blocks(len(rows), BLOCK)):
                terms = np.hstack(self.model.terms(chunk.matrix[some])) - self.mean
                block = np.column_stack([terms, np.ones(len(some)), notes["targets"][some]])
                block = placed(block * np.sqrt(notes["weights"][some])[:, None], self.device)
                gram += host(block.T @ block)
        return tuple(grams)

    def fits(self, grams: Floats, centre: float) -> list[RidgeModel]:
        """Fit half 0 and then both, at the penalty with which each half best fits the other."""
        basis = np.eye(len(self.model.coef))
        if self.model.nystroem is not None:
            basis = linalg.block_diag(basis / np.sqrt(len(basis)), self.model.nystroem.whitening())
        paths = [_path(gram, basis) for gram in (*grams, grams.sum(axis=0))]
        errors = sum(((grams[1 - half] @ paths[half]) * paths[half]).sum(axis=0) for half in (0, 1))
        return [self._model(path[:, np.argmin(errors)], centre) for path in paths[::2]]

    def _model(self, solution: Floats, centre: float) -> RidgeModel:
        coef, dual = np.split(solution[:-2], [len(self.model.coef)])
        intercept = float(centre + solution[-2] - self.mean @ solution[:-2])
        return replace(self.model, coef=coef, dual=dual if dual.size else None, intercept=intercept)


def _path(gram: Floats, basis: Floats) -> Floats:
    """Return a column for each penalty: the coefficients, the intercept, and −1 for the target."""
    mass = max(gram[-2, -2], 1e-12)
    means = gram[-2] / mass
    scatter = gram - mass * np.outer(means, means)
    strengths, axes = linalg.eigh(basis.T @ scatter[:-2, :-2] @ basis, driver="evd")
    axes, penalties = basis @ axes, np.logspace(-9, 0, 19) * max(strengths[-1], 1e-12)
    coef = axes @ ((scatter[-1, :-2] @ axes)[:, None] / (strengths.clip(0)[:, None] + penalties))
    return np.vstack([coef, means[-1] - means[:-2] @ coef, -np.ones(len(penalties))])
