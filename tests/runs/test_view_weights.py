"""The views of a text are weighed by the given labels, on every route."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from redistill import Run
from redistill.inputs import load_encoder
from redistill.inputs.text_views import USUAL_WEIGHTS
from redistill.runs.view_weights import loo_errors, weigher
from redistill.tasks.classes import Classes
from redistill.tasks.numbers import Numbers
from tests.inputs.conftest import bert, randomised, text_model, word_vectors  # noqa: F401

EVEN = np.full(3, 1 / 3)


def views(seed, rows=200):
    """Three views of unit variance, and a score that only the second holds."""
    blocks = np.random.default_rng(seed).normal(size=(3, rows, 60)).astype(np.float32) / 60**0.5
    return [block @ block.T for block in blocks], blocks[1].sum(axis=1)


def test_the_errors_are_those_of_refitting_without_each_row():
    grams, score = views(0, 30)
    weights, targets = np.array([0.5, 0.3, 0.2]), score[:, None]
    kernel = 1 + sum(weight * gram for weight, gram in zip(weights, grams, strict=True))

    ridge = KernelRidge(alpha=0.7, kernel="precomputed")
    refitted = cross_val_predict(ridge, kernel, targets, cv=LeaveOneOut())

    expected = np.square(refitted - targets).ravel()
    assert_allclose(loo_errors(grams, weights, targets, 0.7), expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_view_that_predicts_the_labels_gains(seed):
    grams, score = views(seed)
    names, targets = np.where(score > 0, "a", "b").astype(object), score.astype(float)
    names[:40], targets[:40], targets[40] = "", np.nan, 1e9
    rows = np.random.default_rng(seed).permutation(200)

    for labels, task in ((names, Classes(["a", "b"], {})), (targets, Numbers([], {}))):
        weights = weigher(labels[np.argsort(rows)], task)(grams, rows, EVEN)
        assert weights[1] > 0.45
        assert weights.sum() == pytest.approx(1)


def test_random_labels_seldom_move_the_weights_and_a_few_labels_never():
    task, rows, moved = Classes(["a", "b"], {}), np.arange(200), 0
    for seed in range(10):
        grams, score = views(seed)
        labels = np.random.default_rng(seed).choice(np.array(["a", "b"], object), 200)
        moved += not np.allclose(weigher(labels, task)(grams, rows, EVEN), EVEN)
    few = np.where(rows < 40, np.where(score > 0, "a", "b"), "").astype(object)

    assert moved <= 3
    assert_allclose(weigher(few, task)(grams, rows, EVEN), EVEN)


def test_streamed_rows_get_the_features_that_rows_in_memory_get(bert, tmp_path):  # noqa: F811
    rng, folder = np.random.default_rng(0), bert()[0]
    known = rng.choice(["card", "was", "late", "the", "shop", "refund"], (400, 5))
    unknown = rng.choice(["kyau", "muni", "gari", "ruwa"], 400)  # All one token to the network.
    texts = [" ".join([*words, last]) for words, last in zip(known, unknown, strict=True)]
    table = pd.DataFrame({"text": texts, "label": np.where(unknown < "l", "a", "b")})
    table.to_parquet(tmp_path / "rows.parquet")

    Run.fit(table, encoder=folder, out=tmp_path / "held")
    Run.fit(tmp_path / "rows.parquet", encoder=folder, memory="2GB", out=tmp_path / "streamed")

    held, streamed = (load_encoder(tmp_path / name / "model") for name in ("held", "streamed"))
    (projection,) = streamed.blocks[0].encoder.projections
    assert sum(projection.weights[3:]) > 1.5 * sum(USUAL_WEIGHTS[3:])
    assert_allclose(*(one.encode({"text": texts}).features for one in (held, streamed)), atol=1e-4)
