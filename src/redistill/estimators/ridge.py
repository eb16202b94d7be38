"""The paper's self-distilled ridge regression, as a scikit-learn estimator."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.linear_model import Ridge
from sklearn.utils import Tags

from redistill.arrays import Floats, Matrix
from redistill.errors import InputError
from redistill.estimators.paper_checks import (
    checked_penalties,
    checked_rounds,
    checked_targets,
    checked_xis,
    share_input_description,
)
from redistill.estimators.validation import checked_features, checked_weights
from redistill.folds.duplicates import distinct_rows
from redistill.linear.ridge import RidgeSpectrum
from redistill.linear.ridge_loo import best_xis, error_moments, squared_error

# Limits on the shorter side of sparse input, whose decomposition is dense.
ITERATE_ABOVE = 2_000
MOST_DECOMPOSED = 20_000
UNEVEN_COLUMNS = 1e3


class SelfDistilledRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Ridge regression, refitted to xi · (its own predictions) + (1 − xi) · y.

    Args:
        alpha: The penalty, as in scikit-learn's `Ridge`; a list to choose from; or `"auto"`.
        xi: Any real number; one for each round; or `"auto"`. Zero gives the teacher.
        rounds: How many students are fitted, each taught by the one before.
        fit_intercept: Whether to fit an unpenalised intercept.

    Whatever is left open is chosen by exact leave-one-out, with one choice for all targets.
    Repeats of a row with the same target leave together.

    Attributes:
        coef_: The last student's coefficients, (features,) or (targets, features).
        intercept_: Its intercept.
        alpha_: The penalty used.
        xi_: The xi used: a float for one round, or else an array.
        loo_error_: The leave-one-out mean squared error, or None if nothing was left open.
        teacher_: The plain ridge at `alpha_`, as an estimator whose own `teacher_` is None.

    >>> model = SelfDistilledRidge(alpha=2.0, xi=1.0).fit([[-1.0], [1.0]], [-1.0, 1.0])
    >>> model.teacher_.coef_.round(3), model.coef_.round(3)
    (array([0.5]), array([0.25]))
    """

    def __init__(
        self,
        alpha: ArrayLike | Literal["auto"] = "auto",
        xi: ArrayLike | Literal["auto"] = "auto",
        rounds: int = 1,
        fit_intercept: bool = True,
    ) -> None:
        self.alpha = alpha
        self.xi = xi
        self.rounds = rounds
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the teacher and each round's student."""
        rounds = checked_rounds(self.rounds)
        alphas = None if _auto(self.alpha) else checked_penalties("alpha", self.alpha, several=True)
        xis = None if _auto(self.xi) else checked_xis(self.xi, rounds)
        X = checked_features(self, X, fitting=True)
        y = checked_targets(y, X.shape[0], several=True)
        distinct = distinct_rows(X, y, checked_weights(sample_weight, len(y)))
        X, targets, weights = distinct.of(X), distinct.of(y.reshape(len(y), -1)), distinct.weights
        self.loo_error_: float | None = None
        spectrum: RidgeSpectrum | None
        if xis is None or alphas is None or len(alphas) > 1:
            spectrum = self._decompose(X, weights)
            alpha, xis, self.loo_error_ = _choose(spectrum, targets, alphas, xis, rounds)
        else:
            large = sparse.issparse(X) and min(X.shape) > ITERATE_ABOVE
            alpha, spectrum = alphas[0], None if large else self._decompose(X, weights)
        if spectrum is None:
            teacher, student = self._iterate(X, targets, weights, alpha, xis)
        else:
            teacher, student = (spectrum.solve(targets, alpha, used) for used in ((), xis))
        self._keep(student, alpha, xis, flat=y.ndim == 1)
        self.teacher_ = clone(self).set_params(alpha=self.alpha_, xi=0.0, rounds=1)
        self.teacher_._keep(teacher, alpha, np.zeros(1), flat=y.ndim == 1)
        self.teacher_.teacher_ = self.teacher_.loo_error_ = None
        share_input_description(self, self.teacher_)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the last student's predictions."""
        return checked_features(self, X, fitting=False) @ self.coef_.T + self.intercept_

    def _decompose(self, X: Matrix, weights: Floats) -> RidgeSpectrum:
        if not sparse.issparse(X):
            sizes = np.ptp(X, axis=0) if self.fit_intercept else abs(X).max(axis=0)
            uneven = sizes.max() > UNEVEN_COLUMNS * sizes.min(initial=np.inf, where=sizes > 0)
            return RidgeSpectrum.of(X, weights, intercept=self.fit_intercept, careful=uneven)
        if min(X.shape) > MOST_DECOMPOSED:
            raise InputError(
                f"Leave-one-out on sparse X of shape {X.shape} needs a dense matrix of "
                f"{min(X.shape):,} squared. Give numbers for alpha and xi, or use fewer columns."
            )
        return RidgeSpectrum.of(X, weights, intercept=self.fit_intercept)

    def _iterate(
        self, X: Matrix, targets: Floats, weights: Floats, alpha: float, xis: Floats
    ) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
        """Fit round by round with conjugate gradients, which keep large input sparse."""
        solver = Ridge(alpha, fit_intercept=self.fit_intercept, solver="sparse_cg", tol=1e-10)
        fits, predicted = [], targets
        for xi in (0, *xis):
            solver.fit(X, xi * predicted + (1 - xi) * targets, weights)
            predicted = solver.predict(X).reshape(targets.shape)
            intercept = np.broadcast_to(solver.intercept_, targets.shape[1]).copy()
            fits.append((np.atleast_2d(solver.coef_).T, intercept))
        return fits[0], fits[-1]

    def _keep(self, fit: tuple[Floats, Floats], alpha: float, xis: Floats, *, flat: bool) -> None:
        coef, intercept = fit
        self.coef_ = coef[:, 0] if flat else coef.T
        self.intercept_ = float(intercept[0]) if flat else intercept
        self.alpha_ = float(alpha)
        self.xi_ = float(xis[0]) if len(xis) == 1 else xis

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _auto(setting: Any) -> bool:
    return isinstance(setting, str) and setting == "auto"


def _choose(
    spectrum: RidgeSpectrum, targets: Floats, alphas: Floats | None, xis: Floats | None, rounds: int
) -> tuple[float, Floats, float]:
    """Return the alpha and xis of the least leave-one-out error, and that error."""
    if len(targets) < 2:
        raise InputError(
            "Leave-one-out needs more than 1 sample. Add rows, or give numbers for alpha and xi."
        )
    alphas = spectrum.penalties() if alphas is None else alphas
    all_moments = error_moments(spectrum, targets, alphas, rounds=rounds)
    options = []
    for alpha, moments in zip(alphas, all_moments, strict=True):
        used = best_xis(moments) if xis is None else xis
        options.append((alpha, used, squared_error(moments, used)))
    return min(options, key=lambda option: option[2])
