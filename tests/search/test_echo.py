"""No row may be scored by logits that its own label helped to make."""

from dataclasses import replace

import numpy as np
import pytest

from redistill.evidence.labels import SingleLabels
from redistill.folds.problem import Problem
from redistill.intervals import Sample
from redistill.models.builtin import BuiltIn
from redistill.noise import flip_random
from redistill.progress import silent
from redistill.search.classes import ClassSearch
from redistill.search.labels import EncodedLabels

ROWS, CHANGED = 500, np.arange(8)


def searched(problem, trusted):
    labels = EncodedLabels(np.arange(3), SingleLabels(problem.labels[problem.origin], 3), trusted)
    models = BuiltIn(problem, silent, balanced=False, xi_curve=False)
    return ClassSearch(lambda *_: models, labels, Sample.of(trusted >= 0), "accuracy", silent)


@pytest.mark.parametrize("seed", range(2))
def test_a_rows_label_does_not_move_the_logits_that_it_is_scored_by(seed):
    rng = np.random.default_rng(seed)
    true = rng.integers(3, size=ROWS)
    x = rng.normal(size=(ROWS, 300)) + 3 * np.eye(3, 300)[true]
    given = flip_random(true, 0.2, random_state=seed)
    trusted = np.where(np.arange(ROWS) < 60, true, -1)
    problem, leanings = Problem.of(x, SingleLabels(given, 3), rng), []
    for label in (0, 1):  # The same folds, with a few rows labelled one way and then the other.
        labels = problem.labels.copy()
        labels[CHANGED] = label
        ours = searched(replace(problem, observed=SingleLabels(labels, 3)), trusted).learnt.ours
        both = ours.scorer.logits(x[problem.order[CHANGED]]), ours.logits[:, CHANGED]
        leanings.append([np.mean(logits[1] - logits[0]) for logits in both])

    as_fitted, held_out = np.diff(leanings, axis=0)[0]
    assert abs(held_out) < as_fitted / 4
