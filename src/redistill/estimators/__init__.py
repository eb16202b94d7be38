"""Thin scikit-learn estimators over the search and the solvers."""

from typing import Any

from redistill.figures.result import FitResult


def result_of(estimator: Any) -> FitResult:
    """Return what a fitted `Classifier` or `Regressor` found."""
    found = estimator.audit_, estimator.verdict_, estimator.search_
    optional = (getattr(estimator, name, None) for name in ("annotators_", "_held_out"))
    return FitResult(estimator._model, estimator.plain_, *found, *optional)
