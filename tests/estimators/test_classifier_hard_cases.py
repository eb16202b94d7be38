"""Data on which label cleaning is known to go wrong."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, recall_score

from redistill import Classifier
from redistill.noise import flip_random


def fit(x, y, **options):
    return Classifier(random_state=0, **options).fit(x, y)


@pytest.mark.parametrize("gap", [1.5, 2.5])
def test_a_clean_rare_class_is_not_flagged_away(blobs, gap):
    x, y = blobs([950, 50], gap=gap)
    x_test, y_test = blobs([1000, 1000], gap=gap, seed=1)

    model = fit(x, y)

    assert model.audit_.flagged[y == 1].sum() <= 2
    ours, plain = (recall_score(y_test, one.predict(x_test)) for one in (model, model.plain_))
    assert ours >= plain


def test_classes_of_one_or_two_rows_are_not_judged(blobs):
    x, true = blobs([120, 60, 30, 4, 2, 1])
    given = true.copy()
    given[true < 3] = flip_random(true[true < 3], 0.2, random_state=0)

    model = fit(x, given)

    assert (model.audit_.status[true >= 4] == "not judged").all()
    assert not model.audit_.flagged[true >= 4].any()
    assert model.audit_.flagged[given != true].mean() > 0.8
    assert model.predict_proba(x).shape == (217, 6)


def test_balanced_scoring_favours_a_noisy_long_tail(blobs):
    sizes = np.geomspace(250, 8, 8).astype(int)
    x, true = blobs(sizes, width=12, gap=3.5)
    x_test, y_test = blobs([200] * 8, width=12, gap=3.5, seed=1)
    given = flip_random(true, 0.2, random_state=0)

    model = fit(x, given, scoring="balanced_accuracy")

    ours, weighted, usual = (
        balanced_accuracy_score(y_test, one.predict(x_test))
        for one in (model, model.plain_, fit(x, given))
    )
    assert ours > max(weighted, usual)
    assert model.verdict_.metric == "balanced accuracy"


@pytest.mark.parametrize("jitter", [0, 0.05], ids=["exact", "near"])
def test_copies_do_not_confirm_their_own_wrong_label(blobs, jitter):
    x, true = blobs([50] * 4, width=40)
    given = flip_random(true, 0.2, random_state=0)
    tripled = np.tile(x, (3, 1)) + jitter * np.random.default_rng(1).normal(size=(600, 40))

    once = fit(x, given).audit_.flagged[given != true].mean()
    thrice = fit(tripled, np.tile(given, 3)).audit_.flagged[np.tile(given != true, 3)].mean()

    assert once > 0.85
    assert thrice == pytest.approx(once, abs=0.05)


def test_identical_inputs_with_different_labels_are_conflicts(blobs):
    x, y = blobs([60, 60], gap=6)
    audit = fit(np.vstack([x, x[:2]]), np.r_[y, 1 - y[0], y[1]]).audit_

    assert np.flatnonzero(audit.status == "conflict").tolist() == [0, 120]
    assert audit.flagged[[0, 120]].tolist() == [False, True]


@pytest.mark.parametrize("sizes", [[150, 150], [280, 20], [30] * 10], ids=str)
def test_random_features_flag_nothing(blobs, sizes):
    model = fit(*blobs(sizes, gap=0))

    assert model.verdict_.outcome == "cannot tell"
    assert "no sign" in str(model.verdict_)
    assert not model.audit_.flagged.any()


def test_sixty_rows_of_two_classes_sorted_by_class(blobs):
    x, true = blobs([30, 30], gap=3)
    x, true = x[np.argsort(true)], np.sort(true)
    given = true.copy()
    given[[3, 40, 50]] ^= 1

    model = fit(x, given)

    assert set(model.audit_.to_frame().index[:3]) == {3, 40, 50}
    assert model.score(x, true) > 0.95


def test_a_thousand_classes(blobs):
    x, true = blobs([5] * 1000, width=24, gap=12)
    given = flip_random(true, 0.05, random_state=0)

    model = fit(x, given)

    assert model.score(x, true) > 0.97
    assert model.audit_.flagged[given != true].mean() > 0.9
    assert model.audit_.flagged[given == true].mean() < 0.03
