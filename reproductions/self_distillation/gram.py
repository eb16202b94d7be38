"""Tables 3 and 4: logistic regression on a random Gram matrix, beside Assumption 3.

The classes are orthogonal, so one class's block K of the Gram matrix is the whole problem.
The dual coordinates a of a model with targets t solve λ̂·a = t − sigmoid(K a). K is never
stored: its factor Z is drawn again, a block at a time, for each product.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from redistill import theory
from redistill.arrays import Floats
from reproductions.self_distillation.output import Output, table

NUMBERS_AT_ONCE = 2**20
SETTLED = 2e-5
MOST_STEPS = 50


@dataclass(frozen=True)
class Setting:
    name: str
    from_uniform: Callable[[Floats], Floats]
    c: float
    lambda_hat: float
    shares: tuple[float, ...]

    def factor(self, n: int) -> Iterator[Floats]:
        """Yield the rows of Zᵀ in blocks, the same ones each time."""
        rng, step = np.random.default_rng(0), max(NUMBERS_AT_ONCE // n, 1)
        for first in range(0, n, step):
            yield self.from_uniform(rng.random((min(step, n - first), n), dtype=np.float32))


TABLE_3 = Setting("uniform", np.asarray, 0.25, 0.75, (0.45, 0.35))
TABLE_4 = Setting("bernoulli", lambda u: (u < 0.8).astype(np.float32), 0.64, 0.72, (0.3, 0.2))


def mean_predictions(setting: Setting, n: int) -> Floats:
    """Return, for each p: the teacher's means on bad and good rows, then the student's."""
    good = np.arange(n) >= np.round(np.array(setting.shares) * n)[:, None]
    gram_times = _gram_product(setting, n)
    duals, logits = np.zeros((2, 2, *good.shape))
    last = np.zeros((4, len(good)))
    for _ in range(MOST_STEPS):
        predicted = good.astype(float)
        for model in range(2):  # The student's targets are the teacher's latest predictions.
            residuals = predicted - expit(logits[model]) - setting.lambda_hat * duals[model]
            duals[model] += _newton_step(setting, logits[model], residuals)
            predicted -= setting.lambda_hat * duals[model]
        fitted = good - setting.lambda_hat * duals.cumsum(axis=0)
        means = np.array([one.mean(axis=1, where=rows) for one in fitted for rows in (~good, good)])
        if abs(means - last).max() < SETTLED:
            return means.T
        logits, last = gram_times(duals.reshape(-1, n)).reshape(duals.shape), means
    raise RuntimeError(f"The fit with n = {n} did not converge.")


def gram_table(setting: Setting, sizes: Sequence[int], folder: Path) -> Output:
    """Compare the fits at each size with the exact and the linearised fixed points."""
    folder.mkdir(parents=True, exist_ok=True)
    fitted = {}
    for n in sizes:
        path = folder / f"{setting.name}-{n}.npy"
        if not path.exists():
            np.save(path, mean_predictions(setting, n))
        fitted[n] = np.load(path)
    rows = []
    for place, p in enumerate(setting.shares):
        for n, means in fitted.items():
            gap = abs(means[place] - _fixed_points(setting, p, n=n)).max()
            rows.append([str(p), f"{n:,}", *_digits(means[place]), f"{gap:.4f}"])
        for name, linearised in (("∞, exact", False), ("∞, linearised (paper)", True)):
            limit = _fixed_points(setting, p, linearised=linearised)
            rows.append([str(p), name, *_digits(limit), ""])
    models = ["Teacher, bad", "Teacher, good", "Student, bad", "Student, good"]
    return Output(table(["p", "n", *models, "Largest gap to equations 20–24"], rows))


def _gram_product(setting: Setting, n: int) -> Callable[[Floats], Floats]:
    """Return v -> v K, where K is Z Zᵀ / n with ones put on its diagonal."""
    diagonal = sum(np.einsum("kn,kn->n", b, b).astype(float) for b in setting.factor(n)) / n

    def times(vectors: Floats) -> Floats:
        single = vectors.astype(np.float32)
        product = sum((single @ b.T @ b).astype(float) for b in setting.factor(n))
        return product / n + (1 - diagonal) * vectors

    return times


def _newton_step(setting: Setting, logits: Floats, residuals: Floats) -> Floats:
    """Steer by Assumption 3's Gram matrix, whose Jacobian is a diagonal plus one outer product."""
    slopes = expit(logits) * expit(-logits)
    diagonal = setting.lambda_hat + (1 - setting.c) * slopes
    direct, shared = residuals / diagonal, setting.c * slopes / diagonal
    return direct - shared * (direct.sum(axis=1) / (1 + shared.sum(axis=1)))[:, None]


def _fixed_points(
    setting: Setting, p: float, *, n: float = np.inf, linearised: bool = False
) -> Floats:
    points = theory.logistic_fixed_points(
        p, c=setting.c, lambda_hat=setting.lambda_hat, n=n, linearised=linearised
    )
    return np.ravel([(model.bad, model.good) for model in (points.teacher, points.student)])


def _digits(values: Floats) -> list[str]:
    return [f"{value:.4f}" for value in values]
