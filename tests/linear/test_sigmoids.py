import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression

from redistill.linear.losses import Sigmoids
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax


def test_sure_labels_give_one_logistic_regression_for_each():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 5))
    y = rng.random((3, 300)) < special.expit(rng.normal(size=(3, 5)) @ x.T - 1)

    fit = fit_softmax(Rows.of(x), Sigmoids(np.where(y, 40.0, -40.0)), 1 / 300, tolerance=1e-12)

    assert fit.converged
    for label, marks in enumerate(y):
        peer = LogisticRegression(tol=1e-10).fit(x, marks)
        assert_allclose(fit.model.coef[label], peer.coef_[0], atol=1e-4)
        assert fit.model.intercept[label] == pytest.approx(peer.intercept_[0], abs=1e-4)


def test_the_gradient_is_that_of_the_likelihood():
    odds, logits = np.random.default_rng(0).normal(size=(2, 3, 4))

    def by_definition(flat):
        present = special.expit(flat.reshape(3, 4))
        return -np.log(present * np.exp(odds) + 1 - present).sum()

    gradient = logits.copy()
    Sigmoids(odds)(gradient, slice(None))

    assert_allclose(
        gradient.ravel(), optimize.approx_fprime(logits.ravel(), by_definition), atol=1e-5
    )
