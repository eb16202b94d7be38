"""Every figure describes the model that is delivered and the one posterior."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import redistill
from redistill import Classifier
from redistill.noise import flip_random

ROWS = 900
seeds = pytest.mark.parametrize("seed", range(2))


def clouds(seed, classes=3, gap=3.0):
    """Return training rows, their classes, and as many fresh ones."""
    rng = np.random.default_rng(seed)
    true = rng.integers(classes, size=4 * ROWS)
    x = rng.normal(size=(4 * ROWS, 80)) + gap * np.eye(classes, 80)[true]
    return x[:ROWS], true[:ROWS], (x[ROWS:], true[ROWS:])


def by_a_rule(x, true):
    """Wherever the last column is positive, the rule calls class 1 class 0."""
    return np.where((true == 1) & (x[:, -1] > -0.5), 0, true)


def checks_of(true, count):
    return np.where(np.arange(len(true)) < count, true, None)


def gain(model, test):
    return model.score(*test) - np.mean(model.plain_.predict(test[0]) == test[1])


def evidence_of(kind, true):
    return {
        "labels": ({}, {}),
        "shares": ({"class_shares": "equal"}, {}),
        "checks": ({}, {"checked": checks_of(true, 15)}),
        "confidence": ({}, {"label_confidence": np.linspace(0, 1, len(true))}),
    }[kind]


@pytest.mark.parametrize("kind", ["labels", "shares", "checks", "confidence"])
def test_each_figure_can_be_recomputed_from_the_posterior(kind):
    x, true, _ = clouds(0)
    given = flip_random(true, 0.25, random_state=0)
    parameters, arguments = evidence_of(kind, true)

    model = Classifier(random_state=0, **parameters).fit(x, given, **arguments)

    audit, summary, posterior = model.audit_, model.search_, model.audit_.soft_targets
    counts, is_other = posterior.T @ np.eye(3)[given], given[:, None] != np.arange(3)
    assert_allclose(audit.p_wrong, (posterior * is_other).sum(axis=1), atol=1e-5)
    assert_allclose(summary.noise_rate, audit.p_wrong.mean())
    assert_allclose(summary.flips, counts / counts.sum(axis=1, keepdims=True), atol=1e-5)
    assert_allclose(summary.class_noise, 1 - counts.diagonal() / counts.sum(axis=0), atol=1e-5)
    assert summary.noise_range[0] <= summary.noise_rate <= summary.noise_range[1]
    flagged, unchecked = audit.flagged, audit.status != "checked"
    assert_array_equal(audit.suggested[flagged], (posterior * is_other).argmax(axis=1)[flagged])
    assert audit.p_wrong[flagged].min() > audit.p_wrong[~flagged & unchecked].max()


@seeds
@pytest.mark.parametrize(
    "nothing",
    [
        {"checked": [None] * ROWS},
        {"checked": [None] * ROWS, "sampled": np.zeros(ROWS, bool)},
        {"label_confidence": np.full(ROWS, np.nan)},
        {"sample_weight": np.ones(ROWS)},
    ],
    ids=lambda arguments: "+".join(arguments),
)
def test_empty_evidence_changes_nothing(nothing, seed):
    x, true, test = clouds(seed)
    given = flip_random(true, 0.2, random_state=seed)

    bare, told = (Classifier(random_state=0).fit(x, given, **one) for one in ({}, nothing))

    assert_array_equal(told.audit_.p_wrong, bare.audit_.p_wrong)
    assert_array_equal(told.predict_proba(test[0]), bare.predict_proba(test[0]))
    assert told.verdict_ == bare.verdict_


@pytest.mark.parametrize("classes", [2, 4])
def test_an_audit_with_no_check_is_the_audit_without_checks(classes):
    x, true, _ = clouds(0, classes)
    given = flip_random(true, 0.2, random_state=0)
    proba = cross_val_predict(LogisticRegression(C=0.01), x, given, method="predict_proba")

    told = redistill.audit(given, proba, checked=[None] * ROWS)

    assert_array_equal(told.p_wrong, redistill.audit(given, proba).p_wrong)


@seeds
def test_wrong_shares_are_never_said_to_have_helped(seed):
    x, true, test = clouds(seed, gap=2.0)
    given = flip_random(true, 0.3, random_state=seed)

    model = Classifier(class_shares={0: 0.9, 1: 0.05, 2: 0.05}, random_state=0).fit(x, given)

    assert gain(model, test) < -0.05
    assert model.verdict_.outcome != "helped"
    assert model.verdict_.low <= gain(model, test) <= model.verdict_.high


@seeds
def test_the_confusions_and_recalls_have_heard_the_checks(seed):
    x, true, test = clouds(seed)
    given, drawn = by_a_rule(x, true), np.arange(ROWS) < 150

    model = Classifier(random_state=0).fit(x, given, checked=checks_of(true, 150), sampled=drawn)

    assert model.search_.flips[1, 0] == pytest.approx(np.mean(given[true == 1] == 0), abs=0.12)
    for found, predicted in [
        (model.search_.recall, model.predict(test[0])),
        (model.search_.plain_recall, model.plain_.predict(test[0])),
    ]:
        assert found[1] == pytest.approx(np.mean(predicted[test[1] == 1] == 1), abs=0.12)


@seeds
def test_checks_that_measure_nothing_leave_the_verdict_open(seed):
    x, true, test = clouds(seed)

    model = Classifier(random_state=0).fit(x, by_a_rule(x, true), checked=checks_of(true, 100))

    assert gain(model, test) > 0.1
    assert model.verdict_.outcome == "cannot tell"
    assert model.verdict_.low <= gain(model, test) <= model.verdict_.high


@seeds
def test_the_accuracy_without_checks_is_of_a_model_that_never_saw_them(seed):
    x, true, test = clouds(seed, classes=4)
    given = np.where((np.arange(ROWS) >= ROWS - 20) & (true < 2), true, None)
    drawn = np.arange(ROWS) < 150

    model = Classifier(random_state=0).fit(x, given, checked=checks_of(true, 150), sampled=drawn)

    unchecked = model.search_.checks.unchecked_accuracy
    assert unchecked.high < 0.65 < model.score(*test)
