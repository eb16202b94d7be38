"""A Gaussian process on what the posterior missed at the checked rows.

Rows share an error as far as they share a given label, a held-out opinion and their features. The
prior mean is zero, so every check moves the posterior, and by as much as its evidence bears.
Targets and probabilities are class-major: (n_classes, n_samples).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints

# The variance of each term of the kernel: alone, and again between rows of the same given label.
CONSTANT, OPINION, FEATURES = (0.01, 0.12), (0.12, 0.15), (0.15, 0.1)
NOISES = 0.5 * 2.0 ** np.arange(-1, 7)  # Under a log-normal prior about 0.5.
FEW_CHECKS = 10  # So few cannot show their own noise, which is taken to be twice as large.
MOST_WITNESSES = 2000  # The process costs their cube. Further checks are still exact targets.
LEAST_KEPT = 0.05  # Of a class's chance, however strongly the checks speak against it.
BLOCK = 1024  # Rows whose kernel with the checks is held at a time.
MOST_OUTPUTS = 4  # The residuals of many classes are mostly zero, and are not that many witnesses.


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Some rows, as the kernel sees them."""

    features: Floats  # (n_samples, n_features), centred, with a total variance of one.
    opinions: Floats  # The held-out probabilities.
    given: Ints  # Equal where the same label was given.

    def kernel(self, others: "Witnesses") -> Floats:
        opinions, features = self.opinions.T @ others.opinions, self.features @ others.features.T
        alone, within = (
            CONSTANT[at] + OPINION[at] * opinions + FEATURES[at] * features for at in (0, 1)
        )
        return alone + within * (self.given[:, None] == others.given)


class ResidualProcess:
    """`residuals` are the checked rows' true targets less what was expected of them."""

    def __init__(self, checked: Witnesses, residuals: Floats) -> None:
        self.checked, self.residuals = checked, residuals
        self.covariance = checked.kernel(checked).astype(float)
        noise, count = _likeliest_noise(self.covariance, residuals), len(checked.given)
        self.covariance += noise * (1 + FEW_CHECKS / max(count, 1)) * np.eye(count)

    def predict(self, among: Ints, witnesses: Callable[[slice], Witnesses], rows: int) -> Floats:
        """Return the residual of each of `rows` rows, from the checks numbered in `among`."""
        coef, system = np.zeros_like(self.residuals), self.covariance[np.ix_(among, among)]
        coef[:, among] = np.linalg.solve(system, self.residuals[:, among].T).T
        blocks = (witnesses(slice(first, first + BLOCK)) for first in range(0, rows, BLOCK))
        return np.hstack([coef @ self.checked.kernel(block) for block in blocks])

    def leave_one_out(self) -> Floats:
        """Return each checked row's residual as the other checks foresee it."""
        precision = np.linalg.inv(self.covariance)
        return self.residuals - self.residuals @ precision / precision.diagonal()


def _likeliest_noise(kernel: Floats, residuals: Floats) -> float:
    """Return the geometric mean of the noise's posterior, with the overall scale profiled out."""
    spectrum, axes = np.linalg.eigh(kernel)
    power, totals = ((residuals @ axes) ** 2).sum(axis=0), spectrum.clip(0) + NOISES[:, None]
    misfit = np.log(totals).sum(axis=1) + len(kernel) * np.log((power / totals).sum(axis=1) + 1e-30)
    outputs = np.clip(len(residuals) - 1, 1, MOST_OUTPUTS)
    fit = -(outputs * misfit + np.log(2 * NOISES) ** 2) / 2
    return float(np.exp(np.average(np.log(NOISES), weights=np.exp(fit - fit.max()))))
