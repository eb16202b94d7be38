"""No row may be scored by logits that its own label helped to make."""

from dataclasses import replace

import numpy as np
import pytest
from redistill.search.checks import with_checks
from redistill.search.correction import Corrector

from redistill.evidence.labels import SingleLabels
from redistill.evidence.posterior import probabilities
from redistill.folds.problem import Problem
from redistill.intervals import Sample
from redistill.noise import flip_random
from redistill.progress import silent
from redistill.search.classes import search_classes

ROWS, CHANGED = 500, np.arange(8)


def corrected_search(problem, trusted):
    given, rng = problem.labels[problem.origin], np.random.default_rng(0)
    found = search_classes(
        problem, given, scoring="accuracy", checked=trusted >= 0, rng=rng, progress=silent
    )
    return found, Corrector(found).correct(trusted, silent)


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
        relabelled = replace(problem, evidence=SingleLabels(labels, 3))
        found, corrected = corrected_search(relabelled, trusted)
        scored = found.echo.removed_from(corrected.oof_logits)
        leanings.append(
            [np.mean(one[1, CHANGED] - one[0, CHANGED]) for one in (corrected.oof_logits, scored)]
        )

    with_echo, without = np.diff(leanings, axis=0)[0]
    assert abs(without) < with_echo / 2
    checks = with_checks(found, corrected, trusted, Sample.of(trusted >= 0)).summary.checks
    confidence = probabilities(scored).max(axis=0)
    assert [at.coverage for at in checks.thresholds] == pytest.approx(
        [np.mean(confidence >= at.confidence) for at in checks.thresholds]
    )
