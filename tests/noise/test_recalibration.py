import numpy as np
import pytest
from redistill.evidence.recalibration import recalibrated
from scipy.special import expit


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("hidden", [0.0, 0.15])
def test_the_surest_rows_end_as_sure_as_they_are_right(hidden, seed):
    rng = np.random.default_rng(seed)
    stated = expit(rng.normal(0, 6, 4000))
    true = (rng.random(4000) < stated) ^ (rng.random(4000) < hidden)
    proba, given, checked = np.stack([1 - stated, stated]), 1 * (stated > 0.5), np.arange(500)

    found = recalibrated(proba, given, checked, np.eye(2)[:, 1 * true[checked]])

    sure = proba.max(axis=0) > 0.99
    assert found.max(axis=0)[sure].mean() == pytest.approx(np.mean((given == true)[sure]), abs=0.05)
    assert (np.diff(found[1, np.argsort(stated)]) >= -1e-6).all()
    assert found.sum(axis=0) == pytest.approx(1)
