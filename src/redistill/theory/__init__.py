"""The papers' closed forms and bounds, as functions to call."""

from redistill.theory.growth import (
    empirical_generalization_bound,
    generalization_bound,
    growth_bound,
)
from redistill.theory.logistic import logistic_fixed_points, theorem_5_range, winning_range
from redistill.theory.ridge import RidgeProblem, theorem_4_problem

__all__ = [
    "RidgeProblem",
    "empirical_generalization_bound",
    "generalization_bound",
    "growth_bound",
    "logistic_fixed_points",
    "theorem_4_problem",
    "theorem_5_range",
    "winning_range",
]
