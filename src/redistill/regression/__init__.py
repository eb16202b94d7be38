"""The search behind `Regressor`: the lift, gross errors, the penalty, xi and the verdict."""

from redistill.regression.comparison import compare_errors
from redistill.regression.search import search_regression

__all__ = ["compare_errors", "search_regression"]
