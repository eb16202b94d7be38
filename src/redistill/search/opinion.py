"""One held-out opinion of every row, pooled from several teachers, for the audit."""

import numpy as np

from redistill.arrays import Floats
from redistill.noise.blend import fit_blend
from redistill.noise.flips import estimate_flips
from redistill.search.problem import Problem
from redistill.search.teacher import BLEND_CELLS


def pooled_opinion(
    problem: Problem, opinions: list[Floats], flips: Floats
) -> tuple[Floats, Floats]:
    """Return class-major logits of the true class, and the flips that they imply."""
    some = slice(None, None, max(1, opinions[0].size // BLEND_CELLS))
    sample = np.stack([opinion[:, some] for opinion in opinions])
    blend = fit_blend(sample, flips[:, problem.labels[some]], problem.weights[some], offsets=False)
    logits = np.zeros_like(opinions[0])
    for share, opinion in zip(blend.shares, opinions, strict=True):
        logits += share * opinion
    return logits, estimate_flips(logits, problem.labels, problem.weights)
