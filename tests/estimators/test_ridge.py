import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from redistill import InputError, SelfDistilledRidge
from redistill.estimators import ridge


def problem(rows=40, columns=6):
    rng = np.random.default_rng(7)
    X = rng.normal(size=(rows, columns)) / np.arange(1, columns + 1)
    return X, X[:, 0] + X[:, 1] + rng.normal(2, 0.5, rows)


@parametrize_with_checks([SelfDistilledRidge(), SelfDistilledRidge(1.0, [0.5, 1.5], rounds=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize("xi", [-2.0, 0.0, 1.0, 3.5])
def test_the_student_is_equation_8(shape, xi):
    X, y = problem(*shape)
    inverse = np.linalg.inv(X.T @ X + 2 * np.eye(shape[1]))
    teacher = inverse @ X.T @ y

    model = SelfDistilledRidge(2.0, xi, fit_intercept=False).fit(X, y)

    assert_allclose(model.teacher_.coef_, teacher, atol=1e-12)
    assert_allclose(model.coef_, xi * inverse @ X.T @ X @ teacher + (1 - xi) * teacher, atol=1e-12)


@pytest.mark.parametrize("shape", [(40, 6), (8, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize("route", ["dense", "sparse", "iterative"])
def test_rounds_weights_and_targets_match_repeated_ridge(shape, route, monkeypatch):
    X, y = problem(*shape)
    y, weights = np.column_stack([y, y**2]), np.linspace(0, 3, len(y))
    teacher = student = Ridge(0.7).fit(X, y, weights)
    for xi in (1.5, -0.5):
        student = Ridge(0.7).fit(X, xi * student.predict(X) + (1 - xi) * y, weights)
    if route == "iterative":
        monkeypatch.setattr(ridge, "ITERATE_ABOVE", 0)

    model = SelfDistilledRidge(0.7, [1.5, -0.5], rounds=2)
    model.fit(X if route == "dense" else sparse.csr_matrix(X), y, weights)

    assert_allclose(model.predict(X), student.predict(X), atol=1e-7)
    assert_allclose(model.teacher_.predict(X), teacher.predict(X), atol=1e-7)


def test_with_zero_xi_the_choice_is_that_of_ridge_cv():
    X, y = problem()
    alphas = np.logspace(-2, 2, 9)
    peer, model = RidgeCV(alphas).fit(X, y), SelfDistilledRidge(alphas, 0.0).fit(X, y)
    assert model.alpha_ == peer.alpha_
    assert model.loo_error_ == pytest.approx(-peer.best_score_)


def test_each_round_lowers_the_error_that_refitting_confirms():
    X, y = problem(30, 20)
    models = [SelfDistilledRidge(rounds=rounds).fit(X, y) for rounds in (1, 2, 3)]
    errors = [SelfDistilledRidge(xi=0).fit(X, y).loo_error_, *(m.loo_error_ for m in models)]
    assert errors == sorted(errors, reverse=True)
    for model in models:
        chosen = SelfDistilledRidge(model.alpha_, model.xi_, model.rounds)
        predicted = cross_val_predict(chosen, X, y, cv=LeaveOneOut())
        assert model.loo_error_ == pytest.approx(np.mean((y - predicted) ** 2), rel=1e-6)


def test_a_tiny_column_beside_a_huge_one_is_still_learned():
    X = np.random.default_rng(0).normal(size=(100, 2)) * [1e9, 1e-1]
    assert SelfDistilledRidge().fit(X, X[:, 1]).score(X, X[:, 1]) > 0.999


def test_constant_columns_give_the_mean():
    model = SelfDistilledRidge().fit(np.full((7, 2), 0.1), np.arange(7))
    assert_allclose(model.predict([[5.0, 1.0]]), 3)


def test_the_teacher_knows_the_column_names():
    X, y = problem(columns=2)
    model = SelfDistilledRidge().fit(pd.DataFrame(X, columns=["a", "b"]), y)
    with pytest.raises(ValueError, match="feature names"):
        model.teacher_.predict(pd.DataFrame(X, columns=["b", "a"]))


def test_a_search_too_large_to_decompose_is_refused():
    with pytest.raises(InputError, match="Give numbers for alpha and xi"):
        SelfDistilledRidge().fit(sparse.eye_array(20_001, format="csr"), np.arange(20_001))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("alpha", bad) for bad in (0, -1.0, np.inf, [], [1, 0], "best", None)],
        *[("xi", bad) for bad in (np.nan, np.inf, [1, 2], "best")],
        *[("rounds", bad) for bad in (0, 1.5)],
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        SelfDistilledRidge(**{name: value}).fit(*problem())


def test_a_missing_target_is_placed():
    with pytest.raises(InputError, match="row 1 "):
        SelfDistilledRidge().fit(np.eye(3), [0, np.nan, 1])


def test_weights_stay_with_their_rows_when_none_is_repeated():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(40, 3)), rng.normal(size=40), rng.uniform(0.1, 5, 40)

    ours = SelfDistilledRidge(alpha=2.0, xi=0.0).fit(X, y, weights)

    assert_allclose(ours.coef_, Ridge(alpha=2.0).fit(X, y, weights).coef_, atol=1e-8)
