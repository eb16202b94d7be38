"""Generated numeric targets. Each is a function of six standard normal columns, and is clean."""

import numpy as np
from scipy.special import expit

from redistill import noise


def normal(rng, x, scale=1.0):
    return scale * rng.normal(size=x.shape[1])


def happens(rng, x, chance):
    return rng.random(x.shape[1]) < chance


CLEAN = {
    "gaussian": lambda r, x: 3 * x[0] + 2 * np.sin(2 * x[1]) + normal(r, x, 0.5),
    "weak": lambda r, x: 0.5 * x[0] + normal(r, x),
    "weak and uniform": lambda r, x: 0.3 * x[0] + r.uniform(-2, 2, x.shape[1]),
    "heavy tails": lambda r, x: 3 * x[0] + r.standard_t(2, x.shape[1]),
    "skewed scatter": lambda r, x: 5 * x[0] + r.lognormal(0, 1, x.shape[1]),
    "lognormal": lambda r, x: np.exp(3 + x[0] + normal(r, x, 0.7)),
    "counts": lambda r, x: r.negative_binomial(1, expit(-1.5 - x[0])),
    "rare counts": lambda r, x: r.poisson(np.exp(x[0] - 1)),
    "ratings": lambda r, x: np.round(3.8 + x[0] + normal(r, x, 0.8)).clip(1, 5),
    "zeros": lambda r, x: happens(r, x, expit(x[1] + 1)) * (100 + 10 * x[0] + normal(r, x, 5)),
    "claims": lambda r, x: happens(r, x, expit(x[1] - 2)) * r.gamma(2, 500 * np.exp(x[0] / 2)),
    "two modes": lambda r, x: 2 * x[0] + 8 * happens(r, x, 0.3) + normal(r, x, 0.5),
    "two lines": lambda r, x: np.where(happens(r, x, expit(x[1])), 20 + 4 * x[0], normal(r, x)),
    "uneven scatter": lambda r, x: 3 * x[0] + normal(r, x, np.where(x[1] > 1, 10, 0.5)),
    "capped": lambda r, x: (50 + 20 * x[0] + normal(r, x, 8)).clip(max=70),
    "a dear segment": lambda r, x: (20 + 3 * x[0] + normal(r, x)) * np.where(x[1] > 1.6, 50, 1),
}
ERRORS = {
    "swapped": lambda r, y: noise.swap_targets(y, 0.2, random_state=r),
    "a few swapped": lambda r, y: noise.swap_targets(y, 0.04, random_state=r),
    "gross": lambda r, y: noise.add_gross_errors(y, 0.1, random_state=r),
    "sentinels": lambda r, y: np.where(r.random(len(y)) < 0.08, -999, y),
    "many sentinels": lambda r, y: np.where(r.random(len(y)) < 0.25, 99_999, y),
    "slipped units": lambda r, y: np.where(r.random(len(y)) < 0.05, 1000 * y, y),
}


def generated(target, rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, rows))
    return x.T, target(rng, x).astype(float)
