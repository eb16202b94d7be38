from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression

from redistill.linear.lbfgs import objective_and_gradient
from redistill.linear.losses import HardLabels, Likelihood, SoftTargets
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax, gradient_means

CLASSES = 4


def problem(rows=200, width=7):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(rows, width)) * rng.uniform(0.2, 3, width) + 1
    y = (x @ rng.normal(size=(width, CLASSES)) + 3 * rng.gumbel(size=(rows, CLASSES))).argmax(1)
    y[:CLASSES] = range(CLASSES)
    return x, y, rng


def losses(y, rng):
    one_hot = np.eye(CLASSES)[:, y]
    return {
        "hard": HardLabels(y, CLASSES),
        "negative": SoftTargets(1.8 * rng.dirichlet([5] * CLASSES, len(y)).T - 0.8 * one_hot),
        "flips": Likelihood(0.6 * np.eye(CLASSES) + 0.4 * rng.dirichlet([1] * CLASSES, CLASSES), y),
    }


def by_definition(flat, x, loss, weights, penalty):
    coef = flat.reshape(CLASSES, -1)
    log_p = special.log_softmax(x @ coef[:, :-1].T + coef[:, -1], axis=1)
    if isinstance(loss, HardLabels):
        each = -log_p[np.arange(len(x)), loss.labels]
    elif isinstance(loss, SoftTargets):
        each = -(log_p * loss.targets.T).sum(axis=1)
    else:
        each = -np.log((np.exp(log_p) @ loss.table)[np.arange(len(x)), loss.observed])
    return np.average(each, weights=weights) + penalty / 2 * (coef[:, :-1] ** 2).sum()


@pytest.mark.parametrize("penalty", [1e-3, 0.1, 10])
@pytest.mark.parametrize("shape", [(200, 7), (30, 80)], ids=["tall", "wide"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_optimum_is_scikit_learns(form, shape, penalty):
    x, y, rng = problem(*shape)
    weights = rng.uniform(0, 2, len(y))
    peer = LogisticRegression(C=1 / (penalty * weights.sum()), solver="newton-cg", tol=1e-10)
    peer.fit(x, y, sample_weight=weights)

    rows, loss = Rows.of(form(x), weights), HardLabels(y, CLASSES)
    ours = fit_softmax(rows, loss, penalty, tolerance=1e-15, most_passes=2000)

    assert ours.converged
    assert_allclose(ours.model.coef, peer.coef_, atol=1e-4)
    assert_allclose(ours.model.probabilities(x).T, peer.predict_proba(x), atol=1e-5)


@pytest.mark.parametrize("kind", ["hard", "negative", "flips"])
def test_gradient_matches_finite_differences(kind):
    x, y, rng = problem()
    loss, weights = losses(y, rng)[kind], rng.uniform(0, 2, len(y))
    at = 0.3 * rng.normal(size=(CLASSES, x.shape[1] + 1))

    means = partial(gradient_means, Rows.of(x, weights), loss)
    value, gradient = objective_and_gradient(means, 0.2, at)

    assert value == pytest.approx(by_definition(at.ravel(), x, loss, weights, 0.2))
    expected = optimize.approx_fprime(at.ravel(), by_definition, 1e-7, x, loss, weights, 0.2)
    assert_allclose(gradient.ravel(), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["negative", "flips"])
def test_other_losses_reach_scipys_optimum(kind):
    x, y, rng = problem()
    loss = losses(y, rng)[kind]
    peer = optimize.minimize(by_definition, np.zeros(CLASSES * 8), (x, loss, None, 0.05))

    assert fit_softmax(Rows.of(x), loss, 0.05, tolerance=1e-10).objective == pytest.approx(
        peer.fun, abs=1e-7
    )


def test_float32_stays_float32_and_agrees_with_float64():
    x, y, _ = problem()
    single, double = (
        fit_softmax(Rows.of(x.astype(dtype)), HardLabels(y, CLASSES), 0.01, tolerance=1e-12)
        for dtype in (np.float32, np.float64)
    )
    assert single.converged
    assert single.model.coef.dtype == np.float32
    assert single.objective == pytest.approx(double.objective, abs=1e-6)


def test_a_cut_short_fit_says_so_and_a_warm_start_finishes_it():
    x, y, _ = problem()
    rows, loss = Rows.of(x), HardLabels(y, CLASSES)
    short = fit_softmax(rows, loss, 0.01, most_passes=3)
    done = fit_softmax(rows, loss, 0.01, start=short.model, tolerance=1e-9)

    assert not short.converged
    assert done.converged
    assert fit_softmax(rows, loss, 0.01, start=done.model).passes == 1


def test_leaving_rows_out_is_fitting_the_rest():
    x, y, _ = problem()
    kept = np.r_[0:50, 90:200]
    part = fit_softmax(Rows.of(x).without(50, 90), HardLabels(y, CLASSES), 0.1, tolerance=1e-12)
    copy = fit_softmax(Rows.of(x[kept]), HardLabels(y[kept], CLASSES), 0.1, tolerance=1e-12)

    assert_allclose(part.model.coef, copy.model.coef, atol=1e-6)


def test_sparse_rows_too_wide_to_hold_densely():
    y = np.arange(20_000) % 2
    x = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), 299_999 * y)))  # 48 GB if dense.

    solution = fit_softmax(Rows.of(x), HardLabels(y, 2), 0.01, tolerance=1e-3)

    assert (solution.model.logits(x).argmax(axis=0) == y).all()
