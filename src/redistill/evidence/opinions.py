"""Second opinions of some rows' classes, each weighed by what its source proves to be worth.

A source either names the true class, or repeats the given label, or names any class. How often it
does each is learnt by EM, against a posterior that has not heard it. So a source that guesses, or
that shares the first labeller's errors, counts for next to nothing.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from redistill.arrays import Floats, Ints, host
from redistill.evidence.labels import BLANK, NoiseModel, SingleLabels
from redistill.evidence.posterior import probabilities

STEPS = 20
PRIOR = np.array([6.0, 2.0, 2.0])  # As so many opinions of each of the three kinds.
HEDGE = 0.5  # On the log-posterior, which is too sure, as it cannot see consistent errors.


@dataclass(frozen=True, eq=False)
class Seconded(SingleLabels):
    """`opinions` is (n_sources, n_samples), with `BLANK` where a source gave none."""

    opinions: Ints = field(kw_only=True)

    def patterns(self) -> Ints:
        return np.unique([self.given, *self.opinions], axis=1, return_inverse=True)[1].ravel()

    def take(self, rows: Ints) -> "Seconded":
        return replace(self, given=self.given[rows], opinions=self.opinions[:, rows])

    def explain(self, logits: Floats, weights: Floats, most_rates: Floats | None) -> NoiseModel:
        first = super().explain(logits, weights, most_rates)
        asked = np.flatnonzero((self.opinions != BLANK).any(axis=0) & (self.given != BLANK))
        table = first.likelihood(asked)
        belief = probabilities(HEDGE * (host(logits[:, asked]) + np.log(table)))
        for said in self.opinions[:, asked]:
            table *= _likelihood(said, self.given[asked], belief, weights[asked])
        observed = self.given.copy()
        observed[asked] = self.classes + np.arange(len(asked))
        return NoiseModel.of(first.transition, observed, np.hstack([first.transition, table]))


def _likelihood(said: Ints, given: Ints, belief: Floats, weights: Floats) -> Floats:
    """Return the class-major chance of one source's opinions."""
    classes, rows, weights = len(belief), np.arange(len(said)), weights * (said != BLANK)
    kinds = np.array([belief[said, rows], said == given, np.full(len(rows), 1 / classes)])
    shares = PRIOR / PRIOR.sum()
    for _ in range(STEPS):
        counts = shares * (kinds @ (weights / (shares @ kinds))) + PRIOR
        shares = counts / counts.sum()
    chances = shares[0] * (said == np.arange(classes)[:, None]) + shares[1:] @ kinds[1:]
    return np.where(said == BLANK, 1, chances / chances.max(axis=0))
