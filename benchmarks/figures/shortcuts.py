"""What every draw of one case would compute alike, computed once. No result changes."""

from collections.abc import Callable
from functools import cache

import numpy as np
from redistill.teachers.base import ClassTeacher

from redistill.arrays import Floats
from redistill.folds.problem import Split
from redistill.linear.features import Kernel, LinearScorer, Scaling
from redistill.models.base import Blend, Scorer


def student_by_hat_matrix(teacher: ClassTeacher) -> Callable[[Floats, Split], Floats]:
    """Return the same as `teacher.student_logits`, which is linear in its targets."""
    solve, targets = teacher.student_logits, teacher.problem.targets()
    identity = np.eye(targets.shape[1], dtype=np.float32)
    hats = {split: solve(identity, split) for split in teacher.problem.fifths()}
    for split, hat in hats.items():
        np.testing.assert_allclose(targets @ hat, solve(targets, split), atol=2e-3)
    return lambda targets, split: targets @ hats[split]


def logits_on(features: Floats) -> Callable[[Scorer], Floats]:
    """Return a scorer of `features` that remembers their similarities, and the trees' logits."""

    @cache
    def similarities(scaling: Scaling, kernel: Kernel) -> Floats:
        return kernel(scaling(features, features.dtype))

    remembered = cache(lambda scorer: scorer.logits(features))

    def logits(scorer: Scorer) -> Floats:
        if isinstance(scorer, Blend):
            pairs = zip(scorer.weights, scorer.scorers, strict=True)
            terms = (weight[:, None] * logits(one) for weight, one in pairs)
            return sum(terms, scorer.offsets[:, None])
        if not isinstance(scorer, LinearScorer):
            return remembered(scorer)
        if scorer.kernel is None:
            return scorer.logits(features)
        return scorer.model.logits(similarities(scorer.scaling, scorer.kernel))

    return logits
