"""What the regression search chose."""

from dataclasses import dataclass

from redistill.arrays import Floats


@dataclass(frozen=True, eq=False)
class RegressionSearch:
    """The chosen model, and the evidence for its xi.

    Attributes:
        method: The model, in plain words.
        settings: Its `alpha`, `xi` and number of `landmarks` (0 without a lift).
        noise_rate: The estimated share of targets that are gross errors.
        xi: The imitation parameter of the final student.
        xi_grid: The values of xi that were tried.
        xi_errors: The held-out RMSE at each, over the targets that are probably sound.
    """

    method: str
    settings: dict[str, float]
    noise_rate: float
    xi: float
    xi_grid: Floats
    xi_errors: Floats
