import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import redistill
from redistill import Classifier, InputError
from redistill.estimators.own_estimator import EstimatorLearner
from redistill.linear.losses import SoftTargets
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax
from redistill.noise import flip_pairs

ROWS, RATE = 900, 0.3
FLIPS = (1 - RATE) * np.eye(3) + RATE * np.roll(np.eye(3), 1, axis=1)


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    true = rng.integers(3, size=ROWS)
    x = 3 * np.eye(3)[true] + rng.normal(size=(ROWS, 3))
    return x, true, flip_pairs(true, RATE, random_state=0)


def test_the_audit_of_exact_probabilities_is_near_the_exact_posterior(noisy):
    x, _, given = noisy
    prior = softmax(3 * x, axis=1)
    exact = prior * FLIPS[:, given].T
    exact /= exact.sum(axis=1, keepdims=True)

    audit = redistill.audit(given, prior @ FLIPS)

    assert np.abs(audit.soft_targets - exact).mean() < 0.02
    assert_allclose(audit.p_wrong, 1 - audit.soft_targets[np.arange(ROWS), given], atol=1e-5)


def test_columns_are_matched_by_name_and_blanks_get_a_suggestion(noisy):
    x, true, given = noisy
    names = np.array(["z", "a", "m"], object)
    labels = pd.Series(names[given], index=np.arange(ROWS) * 2).mask(np.arange(ROWS) < 50)
    table = pd.DataFrame(softmax(3 * x, axis=1) @ FLIPS, columns=names)

    audit = redistill.audit(labels, table)

    assert list(audit.classes) == ["z", "a", "m"]
    assert np.mean(audit.suggested[:50] == names[true[:50]]) > 0.85
    assert set(audit.to_frame().index) == set(labels.index)


@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(), RandomForestClassifier(20, random_state=0)], ids=str
)
def test_fitted_probabilities_draw_a_warning_and_held_out_ones_do_not(noisy, model, recwarn):
    x, _, given = noisy
    redistill.audit(given, cross_val_predict(model, x, given, method="predict_proba"))
    assert not recwarn

    with pytest.warns(UserWarning, match="as if the model had seen these rows"):
        redistill.audit(given, model.fit(x, given).predict_proba(x))


def test_probabilities_in_another_order_judge_nothing(noisy):
    x, _, given = noisy

    with pytest.warns(UserWarning, match="no better than chance"):
        assert not redistill.audit(given, softmax(x[::-1], axis=1)).flagged.any()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([0.2, 0.5, 0.9], r"shape \(3,\)"),
        ([[0.5, 0.5]] * 2, "probabilities has 2 rows"),
        ([[0.2, 0.3, 0.5]] * 3, "3 columns, but there are 2 classes"),
        ([[0.5, 0.5], [0.5, 0.7], [0.5, 0.5]], "Row 1 .* sums to 1.2"),
        ([[0.5, 0.5], [0.5, 0.5], [np.nan, 1]], "Row 2 .* negative or missing"),
    ],
)
def test_bad_probabilities_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        redistill.audit(["a", "b", "a"], table)


def test_weighted_copies_are_soft_targets(noisy):
    x = noisy[0]
    targets = 0.15 + 0.55 * np.eye(3)[:, noisy[2]]

    learner = EstimatorLearner(LogisticRegression(tol=1e-9), x, seed=0)
    fitted = learner.fit(np.arange(ROWS), targets, np.ones(ROWS))

    exact = fit_softmax(Rows.of(x), SoftTargets(targets), 1 / ROWS, tolerance=1e-12).model
    assert_allclose(fitted(x), exact.probabilities(x), atol=1e-4)


@pytest.mark.parametrize(
    "estimator", [RandomForestClassifier(10), KNeighborsClassifier(), LinearSVC()], ids=str
)
def test_any_classifier_is_improved(noisy, estimator):
    x, true, given = noisy

    model = Classifier(estimator=estimator, random_state=0).fit(x[:600], given[:600])

    plain = np.mean(model.plain_.predict(x[600:]) == true[600:])
    assert model.score(x[600:], true[600:]) > max(plain, 0.88)
    assert "your estimator" in model.verdict_.plain
    assert not hasattr(estimator, "classes_")


def test_a_pipeline_reads_raw_texts_and_learns_from_checks():
    rng = np.random.default_rng(0)
    words = rng.integers(2, size=(400, 2))
    texts = [f"{['cat', 'dog'][a]} {['red', 'blue'][b]} n{row}" for row, (a, b) in enumerate(words)]
    true, by_rule = words[:, 0], words[:, 0] * words[:, 1]
    model = Classifier(estimator=make_pipeline(CountVectorizer(), MultinomialNB()), random_state=0)

    assert_array_equal(model.fit(texts, by_rule).predict(texts), by_rule)
    model.fit(texts, by_rule, checked=np.where(np.arange(400) < 80, true, None))
    assert model.score(texts, true) > 0.95


def test_saving_is_refused_with_the_cure(noisy, tmp_path):
    model = Classifier(estimator=KNeighborsClassifier()).fit(noisy[0][:100], noisy[2][:100])

    with pytest.raises(InputError, match=r"KNeighborsClassifier.*skops"):
        redistill.save(model, tmp_path / "model")
    assert not (tmp_path / "model").exists()
