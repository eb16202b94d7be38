"""Labels and probabilities in the forms that other libraries hand over."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, softmax

from redistill import Classifier, InputError, Regressor, audit

ROWS = 600
NAMES = np.array(["mixed", "not good", "good", "neutral"])


def made(classes, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=ROWS)
    return y, softmax(rng.normal(size=(ROWS, classes)) + 3 * np.eye(classes)[y], axis=1)


@pytest.mark.parametrize("order", [list(range(12)), sorted(range(12), key=str)])
def test_numbers_written_as_text_may_be_in_either_order(order):
    y, proba = made(12)

    found = audit(y.astype(str), proba[:, order])

    assert found.classes.tolist() == list(map(str, order))
    assert_allclose(found.p_wrong, audit(y, proba).p_wrong, atol=0.01)


def test_classes_may_be_numbers_where_the_labels_are_their_text():
    y, proba = made(12)

    assert_allclose(audit(y.astype(str), proba, classes=range(12)).p_wrong, audit(y, proba).p_wrong)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("form", ["{}", "p_{}", "Prob({})", "{} score"])
def test_columns_are_matched_through_case_and_a_shared_affix(library, form):
    y, proba = made(4)
    columns = {form.format(name.title()): one for name, one in zip(NAMES, proba.T, strict=True)}

    found = audit(NAMES[y], pytest.importorskip(library).DataFrame(columns))

    assert found.classes.tolist() == NAMES.tolist()
    assert_allclose(found.p_wrong, audit(y, proba).p_wrong)


def test_unnamed_columns_in_another_order_are_refused_with_that_order():
    y, proba = made(4)

    with pytest.raises(InputError, match="in the order 'mixed', 'not good', 'good', 'neutral'"):
        audit(NAMES[y], proba)


@pytest.mark.parametrize("seed", range(5))
def test_chance_alone_is_not_taken_for_another_order(seed):
    rng = np.random.default_rng(seed)

    with pytest.warns(UserWarning, match="no better than chance"):
        audit(np.arange(60) % 12, np.eye(12)[rng.integers(12, size=60)])


def test_sparse_probabilities_are_read_as_dense_ones():
    y, proba = made(4)

    assert_allclose(audit(y, sparse.csr_matrix(proba)).p_wrong, audit(y, proba).p_wrong)


@pytest.mark.parametrize("seed", range(3))
def test_several_labels_a_row_are_audited_near_their_exact_posterior(seed):
    rng = np.random.default_rng(seed)
    prior = expit(4 * rng.normal(size=(ROWS, 4)) - 2)
    given = (rng.random(prior.shape) < prior) ^ (rng.random(prior.shape) < 0.1)
    right = np.where(given, prior, 1 - prior) * 0.9
    exact = 1 - right / (right + np.where(given, 1 - prior, prior) * 0.1)
    proba = 0.1 + 0.8 * prior

    found = audit(given.astype(int), proba, label_kind="judged")
    listed = audit(
        [NAMES[row].tolist() for row in given],
        pd.DataFrame(proba, columns=NAMES),
        label_kind="judged",
    )

    assert np.abs(found.p_wrong_by_label - exact).mean() < 0.05
    assert_allclose(listed.p_wrong, found.p_wrong)
    with pytest.raises(InputError, match="3 columns of probabilities do not match the 4 labels"):
        audit(given, proba[:, :3])


@pytest.mark.parametrize("estimator", [Classifier, Regressor])
def test_a_masked_label_is_no_label(estimator):
    X = np.random.default_rng(0).normal(size=(80, 2))
    y, hidden = (X[:, 0] > 0).astype(int), np.arange(80) < 10
    masked = np.ma.masked_array(np.where(hidden, 7, y), hidden)

    found = estimator(random_state=0).fit(X, masked)
    expected = estimator(random_state=0).fit(X, np.where(hidden, None, y))

    assert_allclose(found.predict(X), expected.predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wild", [1e200, -1.7e308])
def test_a_target_too_large_to_square_is_a_gross_error(wild):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 2))
    y = X.sum(axis=1) + rng.normal(0, 0.1, 120)

    model = Regressor(random_state=0).fit(X, [wild, *y[1:]])

    assert (model.audit_.flagged[0], model.audit_.given[0]) == (True, wild)
    assert np.isfinite([model.verdict_.low, model.verdict_.high]).all()
    assert model.score(X, y) > 0.95
