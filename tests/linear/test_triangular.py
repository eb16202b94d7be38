import numpy as np
import pytest
from numpy.testing import assert_allclose

from redistill.linear.triangular import inverse_root, solve_positive, times_upper


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-9), (np.float32, 1e-3)])
@pytest.mark.parametrize("size", [1, 2, 65, 300])
def test_results_by_bands_are_numpys(size, dtype, atol, order):
    rng = np.random.default_rng(size)
    rows, right = rng.normal(size=(2 * size, size)), rng.normal(size=(3, size))
    system, upper = rows.T @ rows / size + np.eye(size), np.triu(rng.normal(size=(size, size)))

    def own(matrix):
        return np.array(matrix, dtype, order=order)

    solved, root = solve_positive(own(system), own(right)), inverse_root(own(system))

    assert solved.dtype == root.dtype == dtype
    assert_allclose(solved, np.linalg.solve(system, right.T).T, atol=atol)
    assert_allclose(root, np.linalg.inv(np.linalg.cholesky(system)).T, atol=atol)
    assert_allclose(times_upper(own(rows), own(upper)), rows @ upper, atol=atol)


def test_a_system_that_is_not_positive_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        solve_positive(np.diag([1.0, -1.0]), np.ones((1, 2)))


def test_a_nearly_singular_system_is_solved_to_rounding():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 5)) @ rng.normal(size=(5, 200))
    gram, eps = (rows.T @ rows).astype(np.float32), np.finfo(np.float32).eps
    gram[np.diag_indices(200)] += 10 * eps * gram.trace()  # The least penalty of `FoldRidge`.

    solved = solve_positive(gram.copy(), gram[:3])

    assert_allclose(solved.astype(float) @ gram, gram[:3], atol=1e-5 * gram.max())
