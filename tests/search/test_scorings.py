import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss, roc_auc_score

from redistill import Classifier
from redistill.figures.scorings import compare_probabilities, probability_scores, row_aucs


def drawn(seed, rows=300):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    targets = np.eye(3)[y].T
    models = [softmax((lift * targets + rng.normal(size=(3, rows))).round(), 0) for lift in (2, 1)]
    return y, targets, models


def test_both_figures_are_scikit_learns_even_with_ties():
    y, targets, (proba, _) = drawn(0)

    assert probability_scores(proba, targets) == pytest.approx(
        {"roc_auc": roc_auc_score(y, proba.T, multi_class="ovr"), "log_loss": log_loss(y, proba.T)}
    )


def test_weights_count_in_the_auc():
    y, targets, (proba, _) = drawn(1)
    weights = 1.0 + np.arange(len(y)) % 4

    assert np.average(row_aucs(proba, targets, weights), weights=weights) == pytest.approx(
        roc_auc_score(y, proba.T, multi_class="ovr", sample_weight=weights)
    )


def test_a_test_set_of_one_class_has_no_auc():
    y, targets, (proba, _) = drawn(2)

    assert set(probability_scores(proba[:, y == 0], targets[:, y == 0])) == {"log_loss"}


@pytest.mark.parametrize("scoring", ["roc_auc", "log_loss"])
def test_the_interval_of_a_gain_covers(scoring):
    def verdict(seed, rows):
        _, targets, models = drawn(seed, rows)
        return compare_probabilities(scoring, *models, targets, basis="test set")

    truth = verdict(999, 100_000).gain
    verdicts = [verdict(seed, 300) for seed in range(200)]

    assert 0.9 <= np.mean([one.low <= truth <= one.high for one in verdicts]) <= 0.99


@pytest.mark.parametrize("seed", range(3))
def test_flips_do_not_move_the_balanced_cut_between_two_classes(seed):
    """Unit Gaussians two apart are best cut midway, whatever their shares, for Φ(1) = 84.1%."""
    rng = np.random.default_rng(seed)
    true = rng.random(4000) < 0.12
    x = rng.normal(size=(4000, 3)) + np.outer(true, [2, 0, 0])
    model = Classifier(scoring="balanced_accuracy", label_kind="judged", random_state=seed)

    model.fit(x, true ^ (rng.random(4000) < 0.2))

    new = rng.normal(size=(5000, 3))
    assert (
        model.predict(new + np.array([2, 0, 0])).mean() + 1 - model.predict(new).mean()
    ) / 2 > 0.825
