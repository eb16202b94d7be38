"""Exact-match entity F1. A sentence is one draw, however many entities it has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Floats
from redistill.figures.verdict import Basis, Verdict, verdict_of
from redistill.intervals import Estimate, Sample
from redistill.spans import Entity

METRIC = "entity F1"


@dataclass(frozen=True, eq=False)
class Matches:
    """For each sentence: how many entities were found, are true, and are both."""

    found: Floats
    true: Floats
    both: Floats

    @classmethod
    def of(cls, found: Sequence[Sequence[Entity]], true: Sequence[Sequence[Entity]]) -> "Matches":
        counts = [(len(a), len(b), len({*a} & {*b})) for a, b in zip(found, true, strict=True)]
        return cls(*np.array(counts, float).T)

    def scores(self) -> dict[str, float]:
        found, true, both = (float(one.sum()) for one in (self.found, self.true, self.both))
        return {
            "f1": 2 * both / max(found + true, 1),
            "precision": both / max(found, 1),
            "recall": both / max(true, 1),
        }

    def estimate(self, sample: Sample) -> Estimate:
        """F1 is the mean of the sentences' own, each weighted by its entities on both sides."""
        sizes = self.found + self.true
        if not len(sample := sample.within(sizes > 0)):
            return Estimate(0.0, 0.0, 1.0)
        sample = replace(sample, weights=sample.weights * sizes[sample.rows], is_finite=False)
        return sample.share(2 * self.both / sizes.clip(1), 0 * sizes)

    def influence(self, sample: Sample) -> Floats:
        """Return terms whose mean over the sample is its F1, and whose scatter is that of F1."""
        sizes = self.found + self.true
        both, size = (
            np.average(x[sample.rows], weights=sample.weights) for x in (self.both, sizes)
        )
        f1 = 2 * both / max(size, 1e-9)
        return f1 + (2 * self.both - f1 * sizes) / max(size, 1e-9)


def compare_taggers(ours: Matches, plain: Matches, sample: Sample, basis: Basis) -> Verdict:
    gains = ours.influence(sample) - plain.influence(sample)
    gain, error = replace(sample, is_finite=False).mean(gains, 0 * gains)
    return verdict_of(gain, error, basis=basis, metric=METRIC, rows=len(sample))
