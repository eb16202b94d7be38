"""A regressor of every row: the search on a sample, then ridge from sums over them all.

The sample's model says which targets to leave out. Ridge on the rest of each half, on that
model's own features, then judges the other half.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg, sparse

from redistill.arrays import Bools, Floats, Ints, host
from redistill.figures.result import FitResult
from redistill.figures.verdict import FEWEST_ROWS, fall_back, trails
from redistill.folds.survey import Survey, take
from redistill.input_types import InputTypes
from redistill.linear.devices import placed
from redistill.linear.nystroem import BLOCK
from redistill.linear.store import Chunk, Store, Sums
from redistill.progress import Progress
from redistill.regression.cells import Cells
from redistill.regression.features import RidgeModel
from redistill.regression.gross_errors import find_gross_errors
from redistill.regression.search import (
    audit_targets,
    fair_comparison,
    search_regression,
    weights_of_targets,
)
from redistill.regression.trees import RidgeAndTrees

STAGE = "Fitting every row"
JUDGED_TOGETHER = 50_000
PENALTIES = np.logspace(-9, 0, 19)  # Times the Gram matrix's largest eigenvalue.


def regress_every_row(
    store: Store,
    targets: Floats,
    sample_size: int,
    *,
    types: InputTypes | None,
    weights: Floats | None,
    groups: Ints | None,
    device: str | None,
    rng: np.random.Generator,
    progress: Progress,
    trusted: Bools,
) -> FitResult:
    progress("Reading rows", 0, 1)
    weights = weights_of_targets(targets, weights)
    usable = weights > 0
    survey = Survey.of(store, usable, sample_size, rng, groups=groups)
    some, compared = survey.searched, survey.compared
    sample = take(store, some)
    progress("Reading rows", 1, 1)
    apart = None if groups is None else groups[some]
    found = search_regression(
        sample,
        targets[some],
        types=types,
        weights=weights[some],
        groups=apart,
        rng=rng,
        progress=progress,
        trusted=trusted[some],
    )
    progress(STAGE, 0, 3)
    runs = survey.runs(usable, JUDGED_TOGETHER)
    predicted = np.concatenate(store.each(partial(_predict, [found.model] * 2)))
    predicted[some] = found.audit.suggested
    p_wrong = _doubts(targets, predicted, weights, runs) * ~trusted
    # Sparse rows have too many columns for a Gram matrix, so their model stays the sample's.
    if len(some) < usable.sum() and not sparse.issparse(sample):
        progress(STAGE, 1, 3)
        centre = float(np.median(targets[some]))
        notes = {"targets": targets - centre, "weights": weights, "halves": survey.halves}
        store.keep(notes | {"doubted": p_wrong > 0.5})
        design = _Design(found.model.ridge, sample.mean(axis=0, dtype=float), device)
        sums = np.reshape(store.total(design), (2, 2, design.width + 2, -1))  # By doubt, by half.
        (*teachers, ours), (*others, plain) = (
            [replace(blend, ridge=ridge) for ridge in design.fits(grams, centre)]
            for blend, grams in ((found.model, sums[0]), (found.plain, sums.sum(axis=0)))
        )
        progress(STAGE, 2, 3)
        predicted = np.concatenate(store.each(partial(_predict, teachers)))
        if ours.trees is not None:  # They stay the sample's, and have seen its rows.
            predicted[some] = found.audit.suggested
        p_wrong, verdict = _doubts(targets, predicted, weights, runs) * ~trusted, found.verdict
        if verdict.signal and len(compared) >= FEWEST_ROWS:
            both = np.stack([predicted[compared], others[0].predict(take(store, compared))])
            verdict = fair_comparison(
                targets[compared], both, weights[compared], survey.cv_groups(compared, groups)
            )
        kind = "ridge" if ours.ridge.dual is None else "kernel ridge"
        kind += "" if ours.trees is None else " and boosted trees"
        method = f"{kind} without the gross errors, fitted to every row"
        if trails(verdict):
            ours, method, verdict = plain, f"plain {kind}, fitted to every row", fall_back(verdict)
        search = replace(
            found.details,
            method=method,
            settings={"landmarks": found.details.settings["landmarks"], "searched_rows": len(some)},
            noise_rate=float(np.average(p_wrong[usable], weights=weights[usable])),
            xi=0.0,
        )
        found = replace(found, model=ours, plain=plain, verdict=verdict, details=search)
    progress(STAGE, 3, 3)
    audit = audit_targets(
        survey.identical, targets, predicted, p_wrong, usable & found.verdict.signal
    )
    return replace(found, audit=audit)


def _predict(models: list[RidgeAndTrees], chunk: Chunk) -> Floats:
    """Predict each row by the model of the other half."""
    predicted = np.empty(chunk.matrix.shape[0])
    halves = chunk.notes.get("halves", np.zeros(len(predicted)))
    for half, model in enumerate(models):
        predicted[halves != half] = model.predict(chunk.matrix[halves != half])
    return predicted


def _doubts(targets: Floats, predicted: Floats, weights: Floats, runs: list[Ints]) -> Floats:
    p_wrong = np.zeros(len(targets))
    for rows in runs:
        shares = weights[rows] / weights[rows].mean()
        p_wrong[rows] = find_gross_errors(Cells.of(targets[rows]), predicted[rows], shares).p_wrong
    return p_wrong


@dataclass(frozen=True, eq=False)
class _Design:
    """The features that `model` is linear in. As a job, it sums their Gram matrices."""

    model: RidgeModel
    mean: Floats
    device: str | None

    @property
    def width(self) -> int:
        return len(self.model.coef) + (0 if self.model.dual is None else len(self.model.dual))

    def __call__(self, chunk: Chunk) -> Sums:
        """Each Gram matrix is of the features, then a one, then the target."""
        notes, grams = chunk.notes, []
        for cell in range(4):
            rows = np.flatnonzero(
                (2 * notes["doubted"] + notes["halves"] == cell) & (notes["weights"] > 0)
            )
            grams.append(np.zeros((self.width + 2,) * 2))
            for first in range(0, len(rows), BLOCK):
                some = rows[first : first + BLOCK]
                block = np.column_stack(
                    [
                        *self._features(chunk.matrix[some]),
                        np.ones(len(some)),
                        notes["targets"][some],
                    ]
                )
                block = placed(block * np.sqrt(notes["weights"][some])[:, None], self.device)
                grams[-1] += host(block.T @ block)
        return tuple(grams)

    def fits(self, grams: Floats, centre: float) -> list[RidgeModel]:
        """Fit each half and then both, at the penalty with which each half best fits the other."""
        basis = np.eye(len(self.model.coef))
        if self.model.nystroem is not None:
            basis = linalg.block_diag(basis / np.sqrt(len(basis)), self.model.nystroem.whitening())
        paths = [_path(gram, basis) for gram in (*grams, grams.sum(axis=0))]
        errors = sum(((grams[1 - half] @ paths[half]) * paths[half]).sum(axis=0) for half in (0, 1))
        return [self._model(path[:, np.argmin(errors)], centre) for path in paths]

    def _features(self, rows: Floats) -> list[Floats]:
        model = self.model
        if model.columns is None or model.stretch is None or model.nystroem is None:
            return [rows - self.mean]
        points = model.columns(np.asarray(rows, float))
        return [points, model.nystroem(points * model.stretch)]

    def _model(self, solution: Floats, centre: float) -> RidgeModel:
        coef, dual = np.split(solution[:-2], [len(self.model.coef)])
        if self.model.dual is None:
            return RidgeModel(coef, float(centre + solution[-2] - self.mean @ coef))
        return replace(self.model, coef=coef, dual=dual, intercept=float(centre + solution[-2]))


def _path(gram: Floats, basis: Floats) -> Floats:
    """Return a column for each penalty: the coefficients, the intercept, and −1 for the target."""
    mass = max(gram[-2, -2], 1e-12)
    means = gram[-2] / mass
    scatter = gram - mass * np.outer(means, means)
    strengths, axes = linalg.eigh(basis.T @ scatter[:-2, :-2] @ basis, driver="evd")
    axes, penalties = basis @ axes, PENALTIES * max(strengths[-1], 1e-12)
    coef = axes @ ((scatter[-1, :-2] @ axes)[:, None] / (strengths.clip(0)[:, None] + penalties))
    return np.vstack([coef, means[-1] - means[:-2] @ coef, -np.ones(len(penalties))])
