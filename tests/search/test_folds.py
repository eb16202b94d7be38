import numpy as np
import pytest
from scipy import sparse

from redistill.evidence.labels import SingleLabels
from redistill.folds.assignment import assign_folds, cv_groups_of
from redistill.folds.duplicates import fingerprints, identical_rows
from redistill.folds.problem import Problem


def cv_groups(x, **options):
    return cv_groups_of(x, identical_rows(x), np.random.default_rng(0), **options)


def test_identical_rows_are_those_that_numpy_finds():
    x = np.random.default_rng(0).integers(-1, 2, (500, 5)).astype(float)
    x[::2] *= -1  # Makes negative zeros.
    ours, theirs = identical_rows(x), np.unique(x + 0.0, axis=0, return_inverse=True)[1]

    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()
    assert (fingerprints(sparse.csr_array(x)) == fingerprints(x.astype(np.float32))).all()


@pytest.mark.parametrize("width", [10, 200])
def test_near_copies_share_a_unit_and_other_rows_do_not(width):
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(400, width)), 3, axis=0) + 0.03 * rng.normal(size=(1200, width))

    found = cv_groups(x).reshape(400, 3)

    assert (found == found[:, :1]).all(axis=1).mean() > 0.97
    assert len(np.unique(found[:, 0])) > 395


def test_a_small_tight_class_is_not_taken_for_copies():
    rng = np.random.default_rng(0)
    labels = np.repeat(range(20), 5)
    x = 30 * rng.normal(size=(20, 8))[labels] + rng.normal(size=(100, 8))

    assert len(np.unique(cv_groups(x, labels=labels))) > 90


def test_groups_that_share_a_copy_stay_together():
    x = np.random.default_rng(0).normal(size=(200, 9))
    x[199] = x[0]
    groups = np.arange(200) // 10

    folds = assign_folds(cv_groups(x, groups=groups), 5, np.random.default_rng(0)).reshape(20, 10)

    assert (folds == folds[:, :1]).all()
    assert folds[0, 0] == folds[19, 0]
    assert np.bincount(folds.ravel()).tolist() == [40] * 5


def test_each_class_is_shared_out_evenly():
    labels = np.repeat([0, 1, 2], [100, 20, 5])
    folds = assign_folds(np.arange(125), 5, np.random.default_rng(0), labels=labels)

    assert (np.bincount(labels * 5 + folds) == np.repeat([20, 4, 1], 5)).all()


def test_a_problem_points_every_row_to_its_own_content():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 4, (300, 3)).astype(float), rng.integers(0, 3, 300)
    weights = rng.integers(0, 3, 300).astype(float)

    problem = Problem.of(x, SingleLabels(y, 3), rng, weights=weights)

    used, origin = weights > 0, problem.origin[weights > 0]
    assert (problem.origin[~used] == -1).all()
    assert (x[problem.order][origin] == x[used]).all()
    assert (problem.labels[origin] == y[used]).all()
    totals = np.bincount(origin, weights[used])
    np.testing.assert_allclose(problem.weights, totals / totals.mean(), rtol=1e-6)
