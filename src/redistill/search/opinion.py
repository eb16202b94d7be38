"""One held-out opinion of every row, pooled from several teachers, for the audit."""

import numpy as np

from redistill.arrays import Floats
from redistill.noise.blend import fit_blend
from redistill.noise.evidence import Evidence, Flips
from redistill.search.problem import Problem
from redistill.search.reader import some_rows


def pooled_opinion(
    problem: Problem[Evidence], opinions: list[Floats], flips: Flips
) -> tuple[Floats, Flips]:
    """Return class-major logits of the true class, and the flips that they imply."""
    some = some_rows(opinions[0])
    sample = np.stack([opinion[:, some] for opinion in opinions])
    blend = fit_blend(sample, flips.likelihood(some), problem.weights[some], offsets=False)
    logits = np.zeros_like(opinions[0])
    for share, opinion in zip(blend.shares, opinions, strict=True):
        logits += share * opinion
    return logits, problem.evidence.explain(logits, np.arange(len(problem)), problem.weights)
