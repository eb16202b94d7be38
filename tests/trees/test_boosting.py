import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

from redistill.models.boosting import Table, boost
from redistill.models.columns import NativeColumns, is_rich


def test_categories_and_gaps_are_read_back_from_their_coding():
    rng = np.random.default_rng(0)
    codes, amounts, gap = rng.integers(4, size=300), rng.normal(size=300), rng.random(300) < 0.2
    coded = np.column_stack([np.eye(4)[codes], np.where(gap, 0.5, amounts), gap])
    native = np.column_stack([np.where(gap, np.nan, amounts), gap, codes])

    for matrix in (coded, sparse.csr_array(coded)):
        columns = NativeColumns.of(matrix)
        assert_array_equal(columns(matrix), native)
        assert columns.categorical == [2]


def test_an_embedding_is_told_from_a_table_of_the_same_width():
    embedding = np.random.default_rng(0).normal(size=(300, 100))

    assert is_rich(embedding)
    assert not is_rich(np.column_stack([embedding[:, 1:], embedding[:, 0] > 0]))
    assert not is_rich(embedding[:, :10])


def test_held_out_scores_come_from_trees_that_never_saw_the_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    step, noise = np.sign(x[:, 0]), rng.normal(size=600)

    def squared_error(scores, rows):
        misses = scores - (step + noise)[rows]
        return misses[0] ** 2, misses, np.ones_like(misses)

    folds = [(rows, squared_error) for rows in np.split(np.arange(600), 3)]
    trees, held_out = boost(Table.of(x, np.arange(600), np.ones(600)), folds, np.zeros(1), "deep")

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
            table = Table.of(x, np.arange(3000), np.ones(3000))
            found.append(boost(table, folds, np.zeros(1), "deep", haste=3)[1])

    assert_array_equal(*found)
    assert capfd.readouterr() == ("", "")
