import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from redistill import InputError, SelfDistilledLogistic
from redistill.estimators import logistic


def problem(classes):
    return make_blobs(90, 4, centers=classes, cluster_std=2, center_box=(-2, 3), random_state=0)


@parametrize_with_checks([SelfDistilledLogistic()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_teacher_is_scikit_learns_model(classes, intercept):
    X, y = problem(classes)
    peer = LogisticRegression(C=1 / (90 * 0.05), fit_intercept=intercept, tol=1e-10).fit(X, y)
    teacher = SelfDistilledLogistic(0.05, fit_intercept=intercept).fit(X, y).teacher_
    assert_allclose(teacher.coef_, peer.coef_, atol=1e-5)
    assert_allclose(teacher.predict_proba(X), peer.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("xi", [-1.0, 0.5, 3.0])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_last_student_is_stationary_for_the_papers_objective(classes, xi, form):
    X, y = problem(classes)
    weights = np.linspace(0.5, 2, 90)
    before = SelfDistilledLogistic(0.05, 1.2).fit(X, y, weights)
    targets = xi * before.predict_proba(X) + (1 - xi) * np.eye(classes)[y]

    model = SelfDistilledLogistic(0.05, [1.2, xi], rounds=2).fit(form(X), y, weights)

    slopes = (model.predict_proba(X) - targets).T * weights / weights.sum()
    assert_allclose(slopes[-len(model.coef_) :] @ X + 0.05 * model.coef_, 0, atol=1e-5)
    assert_allclose(slopes.sum(axis=1), 0, atol=1e-5)


def test_single_precision_far_from_the_origin_agrees_with_double():
    X, y = problem(4)
    far = (X + 1e3).astype(np.float32)
    single, double = SelfDistilledLogistic().fit(far, y), SelfDistilledLogistic().fit(X, y)
    assert_allclose(single.predict_proba(far), double.predict_proba(X), atol=5e-3)


def test_an_unfinished_fit_warns(monkeypatch):
    monkeypatch.setattr(logistic, "MOST_PASSES", 2)
    with pytest.warns(ConvergenceWarning, match="weight_decay"):
        SelfDistilledLogistic().fit(*problem(4))


@pytest.mark.parametrize(
    ("name", "value"),
    [("weight_decay", 0), ("weight_decay", [1, 2]), ("xi", np.inf), ("xi", "auto"), ("rounds", 0)],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        SelfDistilledLogistic(**{name: value}).fit(*problem(2))
