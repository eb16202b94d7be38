import numpy as np
import pytest
from numpy.testing import assert_allclose

from redistill.linear.lapack import eigh, inverse_root, solve_positive, times_upper
from redistill.linear.model import LinearModel
from redistill.linear.products import slopes_of


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-9), (np.float32, 1e-3)])
@pytest.mark.parametrize("size", [1, 2, 65, 300])
def test_lapacks_results_are_numpys(size, dtype, atol, order):
    rng = np.random.default_rng(size)
    rows, right = rng.normal(size=(2 * size, size)), rng.normal(size=(3, size))
    system, upper = rows.T @ rows / size + np.eye(size), np.triu(rng.normal(size=(size, size)))

    def own(matrix):
        return np.array(matrix, dtype, order=order)

    solved, root = solve_positive(own(system), own(right)), inverse_root(own(system))
    values, axes = eigh(own(system))

    assert {one.dtype for one in (solved, root, values, axes)} == {np.dtype(dtype)}
    assert_allclose(solved, np.linalg.solve(system, right.T).T, atol=atol)
    assert_allclose(root, np.linalg.inv(np.linalg.cholesky(system)).T, atol=atol)
    assert_allclose(values, np.linalg.eigvalsh(system), atol=atol)
    assert_allclose((axes * values) @ axes.T, system, atol=atol)
    assert_allclose(times_upper(own(rows), own(upper)), rows @ upper, atol=atol)


def test_a_system_that_is_not_positive_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        solve_positive(np.diag([1.0, -1.0]), np.ones((1, 2)))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("classes", [1, 12, 13])
@pytest.mark.parametrize("count", [1, 32, 75])
def test_products_by_strips_are_the_plain_ones(count, classes, order):
    rng = np.random.default_rng(count)
    block, coef = (
        np.array(rng.normal(size=(count, 70)), order=order),
        rng.normal(size=(classes, 70)),
    )

    logits = LinearModel(coef, coef[:, 0]).logits(block)

    assert_allclose(logits, coef @ block.T + coef[:, :1], atol=1e-9)
    assert_allclose(slopes_of(logits, block), logits @ block, atol=1e-9)
