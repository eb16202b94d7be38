import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from redistill.input_types import NativeColumns
from redistill.models.boosting import Table, boost


def table_of(x):
    return Table.of(NativeColumns.of(range(x.shape[1])), x, np.arange(len(x)), np.ones(len(x)))


def test_held_out_scores_come_from_trees_that_never_saw_the_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    step, noise = np.sign(x[:, 0]), rng.normal(size=600)

    def squared_error(scores, rows):
        misses = scores - (step + noise)[rows]
        return misses[0] ** 2, misses, np.ones_like(misses)

    folds = [(rows, squared_error) for rows in np.split(np.arange(600), 3)]
    trees, held_out = boost(table_of(x), folds, np.zeros(1), "deep")

    assert np.corrcoef(held_out[0], step)[0, 1] > 0.9
    assert abs(np.corrcoef(held_out[0] - step, noise)[0, 1]) < 0.15
    assert np.corrcoef(trees.scores(x)[0] - step, noise)[0, 1] > 0.3
    assert_allclose(trees._loaded[0].predict(x[:200]), held_out[0, :200], atol=1e-5)


def test_boosters_on_other_threads_print_nothing_and_learn_the_same(capfd):
    x = np.random.default_rng(0).normal(size=(3000, 2)).round()

    def squared_error(scores, rows):
        misses = scores - np.random.default_rng(1).normal(x[:, 0])[rows]
        return misses[0] ** 2, misses, np.ones_like(misses)

    folds, found = [(rows, squared_error) for rows in np.split(np.arange(3000), 3)], []
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="blas"):
            found.append(boost(table_of(x), folds, np.zeros(1), "deep", haste=3)[1])

    assert_array_equal(*found)
    assert capfd.readouterr() == ("", "")


def squared_error_of(targets):
    def loss(scores, rows):
        misses = scores - targets[rows]
        return misses[0] ** 2, misses, np.ones_like(misses)

    return loss


@pytest.mark.parametrize("seed", range(3))
def test_the_saved_trees_are_the_validated_ones_where_rounds_find_no_split(seed):
    """A rare value is in too few rows of some rounds' samples to split on."""
    rng = np.random.default_rng(seed)
    x = 1.0 * (np.arange(300) % 16 == 0)[:, None]
    loss = squared_error_of(3 * x[:, 0] + rng.normal(size=300))
    folds = [(rows, loss) for rows in np.split(np.arange(300), 3)]

    trees, held_out = boost(table_of(x), folds, np.zeros(1), "shallow")

    for booster, (rows, _) in zip(trees._loaded, folds, strict=True):
        assert_allclose(booster.predict(x[rows]), held_out[0, rows], atol=1e-5)


def test_many_small_categories_are_learnt():
    rng = np.random.default_rng(0)
    shops = rng.permutation(np.repeat(np.arange(400), 15))
    effects = rng.normal(size=400)[shops]
    columns = NativeColumns.of(categories=[(0, 400)])
    table = Table(columns, 1.0 * shops[:, None], np.ones(6000))
    loss = squared_error_of(effects + rng.normal(size=6000) / 2)

    _, held_out = boost(
        table, [(r, loss) for r in np.split(np.arange(6000), 5)], np.zeros(1), "deep"
    )

    assert np.corrcoef(held_out[0], effects)[0, 1] > 0.8
