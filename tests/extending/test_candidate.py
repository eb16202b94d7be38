"""A new model is one file and one line."""

import numpy as np
from numpy.testing import assert_array_equal
from redistill.teachers import geometry

import redistill
from redistill import candidates
from tests.extending.toy_candidate import NearestRow


def test_a_toy_candidate_is_blended_saved_and_reopened(monkeypatch, tmp_path):
    monkeypatch.setattr(candidates, "CANDIDATES", (*candidates.CANDIDATES, NearestRow()))
    monkeypatch.setattr(geometry, "MOST_LANDMARKS", 30)  # Too few for the kernel to see it all.
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(900, 2))
    y = np.floor(4 * x).sum(axis=1) % 2  # A chessboard, which suits neighbours.

    model = redistill.Classifier(random_state=0).fit(x, y)
    redistill.save(model, tmp_path)

    assert "nearest row" in model.search_.method
    assert_array_equal(redistill.load(tmp_path).predict_proba(x), model.predict_proba(x))
