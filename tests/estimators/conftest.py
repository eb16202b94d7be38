import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """Draw Gaussian classes of the given sizes. Calls with one shape share their centres."""

    def draw(sizes, *, width=8, gap=4.0, seed=0):
        centres = np.random.default_rng(99).normal(size=(len(sizes), width))
        centres *= gap / np.linalg.norm(centres, axis=1, keepdims=True)
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.repeat(range(len(sizes)), sizes))
        return centres[y] + rng.normal(size=(len(y), width)), y

    return draw
